package timeline

import (
	"cmp"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/managedfields"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

const (
	applicationController = "argocd-application-controller"
	setController         = "argocd-applicationset-controller"
)

// write is an update, with what it takes to tell who made it.
type write struct {
	Update
	timeline      *Timeline
	differences   func() []object.Difference
	before, after func() *managedfields.Ownership
	author        func() snapshot.Writer
}

func newWrite(t *Timeline, u Update) *write {
	w := &write{Update: u, timeline: t}
	w.differences = sync.OnceValue(func() []object.Difference {
		return object.Diff(unversioned(u.Before), unversioned(u.After))
	})
	w.before = sync.OnceValue(func() *managedfields.Ownership { return managedfields.Of(u.Before) })
	w.after = sync.OnceValue(func() *managedfields.Ownership { return managedfields.Of(u.After) })
	w.author = sync.OnceValue(w.findAuthor)
	return w
}

// unversioned is an object without what changes on every write.
func unversioned(o object.Object) object.Object {
	bare, _ := o.With(object.RemoveAt(object.At("metadata", "resourceVersion")), // removing cannot fail
		object.RemoveAt(object.At("metadata", "generation")), object.RemoveAt(object.At("metadata", "managedFields")))
	return bare
}

// refreshes reports whether Argo CD would reconcile an Application for a change to the object. A hook is left
// out, since it changes only while a sync runs.
func (w *write) refreshes() bool { return w.TrackedBy.Name != "" && w.TrackedBy != w.Key && !w.Hook }

// writerOf tells who changed a field. Kubernetes records nobody for a removal, but one write has one author, who
// may show in another field.
func (w *write) writerOf(d object.Difference) snapshot.Writer {
	if owner, found := w.ownerOf(d.Path); found {
		return w.writer(owner)
	}
	if w.Arrival == Merged {
		return snapshot.Writer{}
	}
	return w.author()
}

// ownerOf finds who holds a field now, or the atomic list that it was taken out of.
func (w *write) ownerOf(path object.Path) (metav1.ManagedFieldsEntry, bool) {
	owners := w.after().Owners(path)
	if _, inList := path.FirstList(); inList && !w.After.Has(path) {
		owners = slices.DeleteFunc(w.after().OwnersIn(w.Before, path), func(owner managedfields.Owner) bool {
			return owner.Extent != managedfields.Above
		})
	}
	return latest(owners)
}

func latest(owners []managedfields.Owner) (metav1.ManagedFieldsEntry, bool) {
	if len(owners) == 0 {
		return metav1.ManagedFieldsEntry{}, false
	}
	return slices.MaxFunc(owners, func(a, b managedfields.Owner) int {
		return cmp.Or(int(a.Extent-b.Extent), a.WrittenAt().Compare(b.WrittenAt()))
	}).ManagedFieldsEntry, true
}

func (w *write) findAuthor() snapshot.Writer {
	for _, entry := range w.after().Entries {
		if !slices.ContainsFunc(w.before().Entries, func(old metav1.ManagedFieldsEntry) bool {
			return old.Manager == entry.Manager && old.Operation == entry.Operation &&
				old.Subresource == entry.Subresource && old.Time.Equal(entry.Time)
		}) {
			return w.writer(entry)
		}
	}
	// An entry's time is in whole seconds, and so may not have moved.
	for _, d := range w.differences() {
		if owner, found := w.ownerOf(d.Path); found {
			return w.writer(owner)
		}
	}
	return snapshot.Writer{}
}

// creator is the earliest writer of a new object, whose controller may have written to it already.
func (w *write) creator() snapshot.Writer {
	entries := slices.DeleteFunc(slices.Clone(w.after().Entries), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource != "" || entry.Time == nil
	})
	if len(entries) == 0 {
		return snapshot.Writer{}
	}
	return w.writer(slices.MinFunc(entries, func(a, b metav1.ManagedFieldsEntry) int {
		return a.Time.Compare(b.Time.Time)
	}))
}

// writer adds, where the manager is one of Argo CD's, what it wrote for and why.
func (w *write) writer(entry metav1.ManagedFieldsEntry) snapshot.Writer {
	writer := snapshot.Writer{Manager: entry.Manager, Scale: entry.Subresource == "scale"}
	switch set, generated := w.generatedBy(); {
	case entry.Manager == setController && generated:
		writer.For, writer.Trigger = set, snapshot.Generator
	case entry.Manager == applicationController && argocd.IsApplication(w.Key):
		// It keeps the Application itself, and that is no sync of a parent.
	case KindOf(writer) == drift.ArgoCD:
		writer.For = cmp.Or(w.TrackedBy, w.App) // a CRD carries no mark
		writer.Trigger = w.timeline.triggerOf(writer.For, w.Update)
	}
	return writer
}

func (w *write) generatedBy() (object.Key, bool) {
	if !argocd.IsApplication(w.Key) || w.After == nil {
		return object.Key{}, false
	}
	return (&argocd.Application{Doc: w.After, Key: w.Key}).ApplicationSet()
}

// KindOf tells what sort of client a writer is.
func KindOf(writer snapshot.Writer) drift.WriterKind {
	return drift.WriterNamed(writer.Manager, writer.Scale).Kind
}

// same leaves aside what made Argo CD write.
func same(a, b snapshot.Writer) bool {
	return a.For == b.For && (a.Manager == b.Manager || a.For.Name != "")
}
