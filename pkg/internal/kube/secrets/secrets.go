// Package secrets gives a Secret the form in which Argo CD caches and compares it. In that form each value is a row of
// plus signs, and values that were equal stay equal.
package secrets

import (
	"maps"
	"slices"
	"strings"

	"github.com/argoproj/gitops-engine/pkg/diff"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Hide replaces the values on both sides of a Secret, in its last-applied annotation too. Either side may be nil.
func Hide(target, live object.Object) (hiddenTarget, hiddenLive object.Object) {
	annotations := map[string]bool{}
	for _, side := range []object.Object{target, live, live.LastApplied()} {
		for name := range side.Map("metadata", "annotations") {
			if !isPlainAnnotation(name) && name != object.LastApplied {
				annotations[name] = true
			}
		}
	}
	t, l, err := diff.HideSecretData(target.Unstructured(), live.Unstructured(), annotations)
	if err != nil {
		return identity(target), identity(live)
	}
	return withoutLeftovers(object.From(t)), withoutLeftovers(object.From(l))
}

// isPlainAnnotation reports whether an annotation of a Secret is known to contain none of its data.
// Tools other than kubectl keep their own copies of an object in annotations.
func isPlainAnnotation(name string) bool {
	return strings.HasPrefix(name, "argocd.argoproj.io/") || strings.HasPrefix(name, "helm.sh/")
}

// withoutLeftovers drops what Argo CD's HideSecretData passes over in a malformed Secret.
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

// HideLike hides a Secret's manifest so that it can stand in for an earlier one, of which cached is the hidden form.
// A value that has not changed keeps its plus signs, and one that has gets a row of its own. earlier and cached may
// be nil.
func HideLike(manifest, earlier, cached object.Object) object.Object {
	now, before := Hide(manifest, earlier)
	for _, section := range [][]string{{"data"}, {"metadata", "annotations"}} {
		for name, hidden := range now.Map(section...) {
			switch known := cached.Map(section...)[name]; {
			case section[0] == "metadata" && isPlainAnnotation(name):
			case hidden == before.Map(section...)[name] && known != nil:
				now.Map(section...)[name] = known
			default:
				now.Map(section...)[name] = strings.Repeat("+", 64)
			}
		}
	}
	return now
}

// IsValue reports whether a path leads to the values of a Secret, or to annotations that may repeat them.
func IsValue(key object.Key, path object.Path) bool {
	if !key.IsSecret() || len(path) == 0 {
		return false
	}
	if annotations := object.At("metadata", "annotations"); path.Overlaps(annotations) {
		return len(path) <= len(annotations) || !isPlainAnnotation(path[len(annotations)].Name)
	}
	return path[0].Name == "data" || path[0].Name == "stringData"
}

// StringDataKeys returns the keys that a manifest has under stringData. It is never nil, which would mean not known.
func StringDataKeys(manifest object.Object) []string {
	return append([]string{}, slices.Sorted(maps.Keys(manifest.Map("stringData")))...)
}
