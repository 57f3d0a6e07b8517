package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// canary marks a credential, at both of its ends.
const canary = "zq9"

func secretHolding(section, value string) object.Object {
	if section == "data" {
		value = base64.StdEncoding.EncodeToString([]byte(value))
	}
	secret := object.Object{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "s"},
		section: map[string]any{"k": value},
	}
	secret.Map("metadata")["annotations"] = map[string]any{
		object.LastApplied: object.JSON(secret), "example.com/copy": value,
	}
	return secret
}

// hiddenAnywhere puts any text where a credential may be any text.
func hiddenAnywhere(t *testing.T, text string) {
	credential := canary + text + canary
	target, live := Secret(secretHolding("stringData", credential), secretHolding("data", credential))
	manifest := Copy(object.Object{"kind": "Application", "spec": map[string]any{
		"valuesObject": map[string]any{"db": map[string]any{"password": credential}},
		"parameters":   []any{map[string]any{"name": "auth.apiKey", "value": credential}},
	}})
	shown := []string{object.JSON(target), object.JSON(live),
		Message(fmt.Sprintf(`Secret "s" is invalid: data[k]: Invalid value: %q: too long`, credential))}
	if !isPlaceholder(credential) {
		shown = append(shown, object.JSON(manifest))
	}
	for _, output := range shown {
		if strings.Contains(output, canary) ||
			strings.Contains(output, base64.StdEncoding.EncodeToString([]byte(canary))) {
			t.Fatalf("%q shows in %s", credential, output)
		}
	}
}

func TestNoCredentialSurvives(t *testing.T) {
	pieces := []string{"a", "7", "/", "#", "?", "@", ":", "&", "=", "%2F", "!", "<", "ü", "+", ";", "'"}
	for seed := range uint64(1000) {
		random, text := rand.New(rand.NewPCG(seed, 0)), ""
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		hiddenAnywhere(t, text+[]string{"", "\n", `"`, `\`, " }"}[random.IntN(5)])
		url := "https://bot:" + canary + text + canary + "@example.com/a.git"
		encoded, _ := json.Marshal(url)
		if shown := Text(url) + string(Printable(encoded)); strings.Contains(shown, canary) {
			t.Fatalf("%s shows as %s", url, shown)
		}
	}
}

func TestMasksDifferWhereCredentialsDo(t *testing.T) {
	masked := func(password string) []byte { return URLs([]byte("postgres://api:" + password + "@db/api")) }
	if one, two := masked("one"), masked("two"); string(one) == string(two) || string(one) != string(masked("one")) ||
		string(Printable(one)) != string(Printable(two)) {
		t.Errorf("got %s and %s", one, two)
	}
}

func FuzzCredentials(f *testing.F) {
	f.Add("hunter2\"}")
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) {
			hiddenAnywhere(t, text)
		}
	})
}

func FuzzMaskedJSONStaysJSON(f *testing.F) {
	f.Add("https://u:p@h/?access_token=t&x=1 and password: p")
	f.Fuzz(func(t *testing.T, text string) {
		encoded, _ := json.Marshal(map[string]string{"text": text})
		if masked := Printable(encoded); !json.Valid(masked) {
			t.Fatalf("%s became %s", encoded, masked)
		}
	})
}
