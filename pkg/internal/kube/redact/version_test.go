package redact

import (
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

func TestVersionsOfASecretDifferOnlyWhereTheirValuesDo(t *testing.T) {
	version := func(value string) object.Object {
		secret := object.Object{
			"apiVersion": "v1", "kind": "Secret", "data": map[string]any{"same": "c2FtZQ==", "word": value},
			"metadata": map[string]any{"annotations": map[string]any{"copy": "c2FtZQ=="}},
		}
		Version(secret)
		return secret
	}
	before, after := version("b25l"), version("dHdv")
	differences := object.Diff(before, after)
	if len(differences) != 1 || differences[0].Path.Pointer() != "/data/word" {
		t.Errorf("they differ in %v", differences)
	}
	if text := object.JSON(after); strings.Contains(text, "dHdv") || strings.Contains(text, "c2FtZQ") {
		t.Errorf("a value is left in %s", text)
	}
}
