package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/argoproj/argo-cd/v2/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

const (
	// mostFields bounds the memory of a watch, and mostRivals that of one field.
	mostFields = 4096
	mostRivals = 8
	// manyChanges is the count from which a field may be a storm, and lull the pause that starts the count again.
	manyChanges = 8
	lull        = 2 * time.Minute
)

// fieldID names a field of an object, or with no path the object itself. A list item keeps it when it moves.
type fieldID struct {
	cluster string
	key     object.Key
	path    string
}

func idOf(w *write, path object.Path) fieldID {
	return fieldID{w.Cluster, w.Key, path.JQ(func(step object.Step) string {
		if step.Identity == nil {
			return "[" + step.Name + "]"
		}
		return object.JSON(step.Identity)
	})}
}

func (id fieldID) compare(other fieldID) int {
	return cmp.Or(id.key.Compare(other.key), strings.Compare(id.cluster, other.cluster),
		strings.Compare(id.path, other.path))
}

// field is what is remembered of a field that has changed.
type field struct {
	// app is the Application that it is followed for, and refreshes the one that Argo CD reconciles when it changes.
	app, refreshes object.Key
	touched        time.Time
	// standing is the edit that a revert would undo.
	standing *edit
	reverts  []*snapshot.Revert
	churn    snapshot.Churn
	runs     []*run
	// replaced is an object that a running sync has deleted.
	replaced object.Object
}

func (f *field) notable() bool { return len(f.reverts) > 0 || f.churn.Changes >= manyChanges }

func (t *Timeline) field(w *write, path object.Path) *field {
	id := idOf(w, path)
	if t.fields[id] == nil {
		if len(t.fields) >= mostFields {
			t.forget()
		}
		t.fields[id] = &field{app: w.App}
	}
	return t.fields[id]
}

// forget drops the quarter of the fields that has least to tell.
func (t *Timeline) forget() {
	ids := slices.SortedFunc(maps.Keys(t.fields), func(a, b fieldID) int {
		switch x, y := t.fields[a], t.fields[b]; {
		case x.notable() == y.notable():
			return x.touched.Compare(y.touched)
		case x.notable():
			return 1
		}
		return -1
	})
	for _, id := range ids[:mostFields/4] {
		if t.fields[id].notable() {
			t.forgotten++
		}
		delete(t.fields, id)
	}
}

// count notes a change that makes Argo CD reconcile, unless a rule says otherwise.
func (f *field) count(w *write, path object.Path) {
	// These follow a rollout, which ends by itself or has a cause of its own.
	if rollout := w.Key.Group == "apps" && (path[0].Name == "status" || path.Equal(rolloutCount)); rollout ||
		!w.refreshes() {
		return
	}
	churn := &f.churn
	if churn.Changes < manyChanges && w.At.Sub(churn.Last) > lull {
		*churn = snapshot.Churn{Key: w.Key, First: w.At}
	}
	churn.Last, f.refreshes = w.At, w.TrackedBy
	if churn.Changes++; churn.Changes == manyChanges {
		churn.Path, churn.Before, churn.After = path, w.Before, w.After
		churn.Writer = w.writerOf(object.Difference{Path: path})
	}
}

var (
	deletionTimestamp = object.At("metadata", "deletionTimestamp")
	rolloutCount      = argocd.AnnotationPath("deployment.kubernetes.io/revision")
	bookkeeping       = []object.Path{
		object.At("status"), object.At("metadata", "deletionGracePeriodSeconds"),
		argocd.AnnotationPath(object.LastApplied),
		rolloutCount, argocd.AnnotationPath("notified.notifications.argoproj.io"),
	}
	// requests are how clients ask things of Argo CD, which removes them when it has acted.
	requests = []object.Path{
		object.At("operation"), argocd.AnnotationPath(argocd.AnnotationRefresh),
		argocd.AnnotationPath("argocd.argoproj.io/hydrate"),
		argocd.AnnotationPath(common.AnnotationApplicationSetRefresh),
	}
)

// isNoise reports whether a field is one that controllers keep for themselves.
func (w *write) isNoise(d object.Difference) bool {
	path := d.Path
	switch {
	case argocd.IsApplication(w.Key) && !d.Right.Present && object.Equal(d.Left.Data, map[string]any{}):
		return !path.Equal(argocd.PathAutomated) // the controller drops the other empty maps
	case path.Equal(deletionTimestamp):
		// The garbage collector holds an object only for as long as its dependents take to go.
		return w.Hook ||
			slices.Equal(w.After.Unstructured().GetFinalizers(), []string{metav1.FinalizerDeleteDependents})
	case path.HasPrefix(object.At("metadata", "finalizers")):
		return w.Hook || w.After.Has(deletionTimestamp)
	}
	return slices.ContainsFunc(bookkeeping, path.HasPrefix) ||
		(w.Key.Group == argocd.Group && slices.ContainsFunc(requests, path.HasPrefix))
}
