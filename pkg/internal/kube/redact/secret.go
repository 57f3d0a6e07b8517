package redact

import (
	"strings"

	"github.com/argoproj/gitops-engine/pkg/diff"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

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

// SecretLike masks a Secret's manifest so that it can stand in for an earlier one, of which masked is the masked
// form: a value that has not changed keeps its mask, and one that has gets a mask of its own. Those two may be nil.
func SecretLike(manifest, earlier, masked object.Object) object.Object {
	now, before := Secret(manifest, earlier)
	for _, section := range [][]string{{"data"}, {"metadata", "annotations"}} {
		for name, mask := range now.Map(section...) {
			switch known := masked.Map(section...)[name]; {
			case section[0] == "metadata" && PlainAnnotation(name):
			case mask == before.Map(section...)[name] && known != nil:
				now.Map(section...)[name] = known
			default:
				now.Map(section...)[name] = strings.Repeat("+", 64)
			}
		}
	}
	return now
}

// Hides reports whether masks are all that a difference has to show: it is in a Secret's values, or lies wholly
// in a masked credential.
func Hides(key object.Key, d object.Difference) bool {
	if !key.IsSecret() {
		printable := func(value object.Value) string { return string(Printable([]byte(object.JSON(value.Data)))) }
		return Masked(d.Left.Data) && !d.Left.Equal(d.Right) && printable(d.Left) == printable(d.Right)
	}
	if annotations := object.At("metadata", "annotations"); d.Path.Overlaps(annotations) {
		return len(d.Path) <= len(annotations) || !PlainAnnotation(d.Path[len(annotations)].Name)
	}
	return d.Path[0].Name == "data" || d.Path[0].Name == "stringData"
}
