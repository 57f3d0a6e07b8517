package argocd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

// The schemas that each release of the lab installs are the truth about its fields.
func TestSchemaAgreesWithInstalledCRDs(t *testing.T) {
	installs, _ := filepath.Glob(filepath.Join(os.Getenv("ARGO_WHY_LAB_HOME"), "argocd-*", "install.yaml"))
	if len(installs) == 0 {
		t.Skip("the lab is not installed; make test runs this")
	}
	for _, install := range installs {
		version, err := ParseVersion(strings.TrimPrefix(filepath.Base(filepath.Dir(install)), "argocd-"))
		if err != nil {
			t.Fatal(err)
		}
		documents, _, err := manifests.Read([]string{install}, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		compared := 0
		for _, document := range documents {
			if ours := Schema(document.Object.Text("spec", "names", "kind")); ours != nil {
				theirs := document.Object.Map("spec", "versions", "0", "schema", "openAPIV3Schema",
					"properties", "spec")
				compareFields(t, version, object.At("spec"), ours.Child("spec"), theirs)
				compared++
			}
		}
		if compared != 2 {
			t.Errorf("%s has %d of the two CRDs", install, compared)
		}
	}
}

func compareFields(t *testing.T, version Version, path object.Path, ours *Field, theirs object.Object) {
	switch {
	case ours == nil || !version.Has(ours.Exists):
		t.Errorf("%s has %s, which would be flagged", version, path)
	case ours.Shape == Free:
	case theirs.Map("items") != nil:
		compareFields(t, version, path.Item(0), ours.Item, theirs.Map("items"))
	default:
		for name := range theirs.Map("properties") {
			compareFields(t, version, path.Child(name), ours.Child(name), theirs.Map("properties", name))
		}
		for name, field := range ours.Fields {
			if version.Has(field.Exists) && theirs.Map("properties", name) == nil {
				t.Errorf("%s lacks %s, which would pass", version, path.Child(name))
			}
		}
	}
}

func TestVersionsCompare(t *testing.T) {
	for text, want := range map[string]bool{
		"2.14.21": false, "v3.3.12": false, "3.3": true, "3.4.4": false, "v3.4.5+abc": true, "3.6.0-rc1": true,
	} {
		if version, err := ParseVersion(text); err != nil || version.Has(RestoresUnignored) != want {
			t.Errorf("%s: %v, %v", text, version, err)
		}
	}
	if _, err := ParseVersion("latest"); err == nil {
		t.Error("a tag passed for a version")
	}
}
