package kinds

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
)

// oldestKubernetes is the oldest minor release that any known Argo CD supports.
const oldestKubernetes = 28

// lifecycle is how the Go type of an alpha or beta API says when it ends.
type lifecycle interface{ APILifecycleRemoved() (major, minor int) }

// WhyGone says why no cluster that Argo CD supports serves a built-in type. It returns "" if one may.
func WhyGone(gvk schema.GroupVersionKind) string { return WhyGoneIn(gvk, oldestKubernetes) }

// WhyGoneIn says why a minor release of Kubernetes does not serve a built-in type. It returns "" if it may.
func WhyGoneIn(gvk schema.GroupVersionKind, release int) string {
	typed, _ := clientscheme.Scheme.New(gvk) // nil for any other type
	if ending, ends := typed.(lifecycle); ends {
		if major, minor := ending.APILifecycleRemoved(); minor <= release {
			return fmt.Sprintf("Kubernetes %d.%d removed %s from %s", major, minor, gvk.Kind, gvk.GroupVersion())
		}
	}
	return ""
}

// In returns the catalog without the API versions that a minor release of Kubernetes has removed.
func (c Catalog) In(release int) Catalog {
	var kept []Kind
	for _, kind := range c.Kinds {
		versions := slices.DeleteFunc(append([]string{kind.Version}, kind.OtherVersions...), func(version string) bool {
			return WhyGoneIn(kind.GroupKind().WithVersion(version), release) != ""
		})
		if len(versions) > 0 {
			kind.Version = versions[0]
			kind.OtherVersions = versions[1:]
			kept = append(kept, kind)
		}
	}
	c.Kinds = kept
	return c
}
