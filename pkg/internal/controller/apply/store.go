package apply

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

var (
	resourceVersion = object.At("metadata", "resourceVersion")
	uid             = object.At("metadata", "uid")
)

// store returns what the API server keeps of an object, once any patch has been merged into it, or a Refusal as the
// error.
// Mirrors Store.Update in k8s.io/apiserver/pkg/registry/generic/registry/store.go.
func (r Request) store(sent object.Object) (object.Object, error) {
	stored, err := kinds.Saved(sent, r.Schema)
	if err != nil {
		return nil, wrongType(sent)
	}
	if refusal := r.conflict(stored); refusal != nil {
		return nil, refusal
	}
	stored = r.withNewerFields(sent, stored)
	r.keepServerFields(stored)
	r.generate(sent, stored)
	if refusal := r.validate(sent, stored); refusal != nil {
		return nil, refusal
	}
	return stored, nil
}

// conflict refuses an update whose resourceVersion or UID is not the live one, or that lacks a resourceVersion that it
// needs.
func (r Request) conflict(stored object.Object) *Refusal {
	if r.Live == nil {
		return nil
	}
	for _, path := range []object.Path{resourceVersion, uid} {
		if stored.Has(path) && !stored.ValueAt(path).Equal(r.Live.ValueAt(path)) {
			return &Refusal{Reason: ServerOwned, Path: path}
		}
	}
	if r.Live.Has(resourceVersion) && !stored.Has(resourceVersion) && needsResourceVersion(stored.GVK()) {
		return &Refusal{Reason: StaleLastApplied, Path: resourceVersion}
	}
	return nil
}

// needsResourceVersion reports whether an update of a kind must have a resourceVersion. It is the opposite of the
// kind's AllowUnconditionalUpdate.
func needsResourceVersion(gvk schema.GroupVersionKind) bool {
	return !kinds.IsBuiltIn(gvk) ||
		slices.Contains([]string{"policy", "admissionregistration.k8s.io", "node.k8s.io"}, gvk.Group)
}

// withNewerFields puts back the fields that the Go types here dropped and that the live object has. The cluster is
// newer than those types, and evidently keeps them.
func (r Request) withNewerFields(sent, stored object.Object) object.Object {
	if r.Live == nil || !kinds.HasGoType(sent.GVK()) {
		return stored
	}
	var edits []object.Edit
	for _, lost := range object.Diff(r.Live, kinds.Stored(r.Live, nil)) {
		if value := sent.ValueAt(lost.Path); !lost.Right.Present && value.Present {
			edits = append(edits, object.Become(lost.Path, value))
		}
	}
	return stored.WithFitting(edits...)
}

// keepServerFields carries over what a write cannot change, and what the server allocated.
func (r Request) keepServerFields(stored object.Object) {
	metadata := stored.Map("metadata")
	for _, name := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "selfLink",
		"deletionTimestamp"} {
		carry(metadata, r.Live.Map("metadata"), name)
	}
	if metadata["managedFields"] == nil {
		carry(metadata, r.Live.Map("metadata"), "managedFields")
	}
	if stored["status"] == nil || kinds.HasGoType(stored.GVK()) || r.hasStatusSubresource() {
		carry(stored, r.Live, "status")
	}
	if r.Live != nil && stored.Key().GroupKind().String() == "Namespace" {
		carry(stored, r.Live, "spec")
	}
}

func (r Request) hasStatusSubresource() bool {
	return slices.ContainsFunc(r.Live.List("metadata", "managedFields"), func(entry any) bool {
		return object.Identifies(map[string]any{"subresource": "status"}, entry)
	})
}

// carry gives a key the value that it has in from, or removes it.
func carry(to, from object.Object, name string) {
	delete(to, name)
	if from[name] != nil {
		to[name] = from[name]
	}
}
