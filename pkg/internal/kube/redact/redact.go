// Package redact takes Secret values and credentials out of what was read, before anything else
// sees it.
package redact

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/argoproj/gitops-engine/pkg/diff"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Mask stands where a credential stood.
const Mask = "REDACTED"

// userInfo also matches inside JSON, where & < and > may be written as \u escapes.
var userInfo = regexp.MustCompile(`://(?:[^/?#\s"\\]|\\+u00[0-9a-f]{2})+@`)

// URLs masks the user and password of every URL in text or JSON. A user without a password is a
// token over HTTP, and only a login name elsewhere.
func URLs(data []byte) []byte {
	if bytes.IndexByte(data, '@') < 0 {
		return data
	}
	var out []byte
	done := 0
	for _, at := range userInfo.FindAllIndex(data, -1) {
		scheme, info := bytes.ToLower(data[max(at[0]-5, 0):at[0]]), data[at[0]+len("://"):at[1]]
		if bytes.Contains(scheme, []byte("http")) || bytes.IndexByte(info, ':') >= 0 {
			out = append(append(out, data[done:at[0]]...), "://"+Mask+"@"...)
			done = at[1]
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[done:]...)
}

// Text is URLs for a string.
func Text(text string) string { return string(URLs([]byte(text))) }

// Masked reports whether a value lost a credential, and so must not be written back.
func Masked(value any) bool { return strings.Contains(object.JSON(value), "://"+Mask+"@") }

var (
	secretDump   = regexp.MustCompile(`(?s)(\{|map\[).*\b(data|stringData)\\*"?:.*[}\]]`)
	invalidValue = regexp.MustCompile(`(Invalid value: )("(?:[^"\\]|\\.)*"|\[\]byte\{[^}]*\})`)
)

// Message removes the objects and values that kubectl quotes in its errors about Secrets.
func Message(message string) string {
	if !strings.Contains(strings.ToLower(message), "secret") {
		return message
	}
	return invalidValue.ReplaceAllString(secretDump.ReplaceAllString(message, Mask), "${1}"+Mask)
}

// Secret masks both sides of a Secret, in its last-applied annotation too. Values that were equal
// stay equal. Either side may be nil.
func Secret(target, live object.Object) (maskedTarget, maskedLive object.Object) {
	applied := live.LastApplied()
	hidden := map[string]bool{}
	for _, side := range []object.Object{target, live, applied} {
		for name := range side.Map("metadata", "annotations") {
			if !PlainAnnotation(name) && name != object.LastApplied {
				hidden[name] = true
			}
		}
	}
	t, l, err := diff.HideSecretData(target.Unstructured(), live.Unstructured(), hidden)
	if err != nil {
		return identity(target), identity(live)
	}
	return withoutLeftovers(object.From(t)), withoutLeftovers(object.From(l))
}

// PlainAnnotation reports whether an annotation of a Secret is known to hold none of its data.
// Tools other than kubectl keep their own copies of an object in annotations.
func PlainAnnotation(name string) bool {
	return strings.HasPrefix(name, "argocd.argoproj.io/") || strings.HasPrefix(name, "helm.sh/")
}

// withoutLeftovers drops what Argo CD's masking passes over in a malformed Secret.
func withoutLeftovers(secret object.Object) object.Object {
	for name, value := range secret {
		_, isMap := value.(map[string]any)
		switch name {
		case "apiVersion", "kind", "metadata", "type", "immutable":
		default:
			if name != "data" || !isMap {
				delete(secret, name)
			}
		}
	}
	annotations := secret.Map("metadata", "annotations")
	if applied := secret.LastApplied(); applied.Key().IsSecret() {
		delete(applied.Map("metadata", "annotations"), object.LastApplied)
		annotations[object.LastApplied] = object.JSON(withoutLeftovers(applied))
	} else {
		delete(annotations, object.LastApplied)
	}
	return secret
}

func identity(secret object.Object) object.Object {
	if secret == nil {
		return nil
	}
	key := secret.Key()
	return object.Object{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"namespace": key.Namespace, "name": key.Name},
	}
}
