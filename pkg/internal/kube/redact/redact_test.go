package redact

import (
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		"https://user:hunter2@example.com/a.git":     "https://REDACTED@example.com/a.git",
		"https://token@example.com and a@b":          "https://REDACTED@example.com and a@b",
		`"postgres://u:p@ss\u0026word@db/x"`:         `"postgres://REDACTED@db/x"`,
		"ssh://git@example.com/a.git":                "ssh://git@example.com/a.git",
		"oci://example.com/chart@sha256:0123":        "oci://example.com/chart@sha256:0123",
		`{"url":"https://example.com","by":"a@b.c"}`: `{"url":"https://example.com","by":"a@b.c"}`,
	} {
		if got := Text(text); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestSecretLeavesNoValue(t *testing.T) {
	const applied = `"kubectl.kubernetes.io/last-applied-configuration": `
	for name, rest := range map[string]string{
		"data":                 `"metadata": {"name": "a"}, "data": {"k": "aHVudGVyMg=="}`,
		"malformed stringData": `"metadata": {"name": "a"}, "stringData": {"k": "hunter2", "n": [1]}`,
		"data that is no map":  `"metadata": {"name": "a"}, "data": "hunter2"`,
		"last applied": `"metadata": {"annotations": {` + applied +
			`"{\"apiVersion\":\"v1\",\"kind\":\"Secret\",\"stringData\":{\"k\":\"hunter2\"}}"}}`,
		"broken last applied":   `"metadata": {"annotations": {` + applied + `"{hunter2"}}`,
		"another tool's record": `"metadata": {"annotations": {"example.com/original": "hunter2"}}`,
	} {
		secret, err := object.Decode([]byte(`{"apiVersion": "v1", "kind": "Secret", ` + rest + `}`))
		if err != nil {
			t.Fatal(name, err)
		}
		target, live := Secret(secret, secret)
		if text := object.JSON(target) + object.JSON(live); strings.Contains(text, "hunter2") ||
			strings.Contains(text, "aHVudGVyMg") {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestMessageDropsQuotedSecrets(t *testing.T) {
	for _, message := range []string{
		`error when applying patch: {"stringData":{"k":"hunter2"}} ` +
			`to: Resource: "/v1, Resource=secrets": it is immutable`,
		`Secret "a" is invalid: data[k]: Invalid value: "hunter2": it is immutable`,
		`error for Secret &{map[data:map[k:hunter2] kind:Secret]}: it is immutable`,
	} {
		if got := Message(message); strings.Contains(got, "hunter2") || !strings.HasSuffix(got, "it is immutable") {
			t.Errorf("got %s", got)
		}
	}
}

func TestCredentialsOutsideSecrets(t *testing.T) {
	for _, text := range []string{
		"https://example.com/a.git?ref=main&access_token=hunter2", "https://bot:hun/ter#2@example.com",
		"db:\n  password: hunter2\n", "--api-key=hunter2", `{"clientSecret": "hunter2"}`,
	} {
		if masked := object.JSON(Copy(object.Object{"data": map[string]any{"file": text}})); strings.Contains(masked,
			"hun") {
			t.Errorf("%q became %s", text, masked)
		}
	}
	for _, text := range []string{"existingSecret: db", "password: {{ .Values.password }}", "token: $TOKEN"} {
		if masked := Copy(object.Object{"file": text}).Text("file"); masked != text {
			t.Errorf("%q became %q", text, masked)
		}
	}
}

func TestErrorsQuoteNoValue(t *testing.T) {
	for _, message := range []string{
		`.stringData.password: expected string, got &value.valueUnstructured{Value:7357735773}`,
		"yaml: unmarshal errors:\n line 4: cannot unmarshal !!str `7357735773` into map[string]string",
	} {
		if masked := Message(message); strings.Contains(masked, "7357735773") {
			t.Errorf("got %s", masked)
		}
	}
}
