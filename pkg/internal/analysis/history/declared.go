package history

import (
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// declaration is an Application or an ApplicationSet as its owner wrote it, from a moment on.
type declaration struct {
	since time.Time
	// doc is nil once the owner has dropped it.
	doc object.Object
}

// adopt notes that an owner has had an Application or an ApplicationSet below it.
func (h *history) adopt(owner, child object.Key) {
	if !slices.Contains(h.children[owner], child) {
		h.children[owner] = append(h.children[owner], child)
		h.parents[child] = owner
	}
}

func (h *history) putDeclaration(key object.Key, since time.Time, doc object.Object) {
	all := append(h.declarations[key], declaration{since: since, doc: doc})
	slices.SortStableFunc(all, func(a, b declaration) int { return a.since.Compare(b.since) })
	h.declarations[key] = all
}

// declaredAt returns what the owner had last written at a moment, or nil. One that the owner has dropped stays as it
// was.
func (h *history) declaredAt(key object.Key, moment time.Time) (doc object.Object) {
	for _, d := range h.declarations[key] {
		if !d.since.After(moment) && d.doc != nil {
			doc = d.doc
		}
	}
	return doc
}

func (h *history) lastDeclared(key object.Key) object.Object {
	return h.declaredAt(key, h.model.Now().Add(time.Hour))
}

// declare follows a parent's write to an Application or an ApplicationSet. cause is the entry of that write, and is nil
// for the oldest sync in reach.
func (h *history) declare(parent *subject, change analysis.ObjectChange, by step, cause *Entry, blame *analysis.Blame) {
	if !argocd.IsOwner(change.Key) || parent.cluster != argocd.InCluster {
		return
	}
	h.adopt(parent.key, change.Key)
	var since time.Time
	if by.operation != nil {
		since = by.start
	} else {
		since = cause.Time
	}
	h.putDeclaration(change.Key, since, change.After)
	stays := change.After == nil && cause.Type != report.EventDeleted
	if !argocd.IsApplicationSet(change.Key) || stays {
		return
	}
	files := h.checkoutsAt(parent, by)
	regeneration{
		history: h, set: change.Key, since: since, cause: cause,
		before: h.generate(change.Before, files), after: h.generate(change.After, files),
		blame: func(holds func(generation) bool) *checkout.Commit {
			if blame == nil {
				return cause.commit()
			}
			return blame.Commit(func(at analysis.Rendering) bool {
				return holds(h.generate(at.Targets[change.Key], files))
			})
		},
	}.add()
}

// checkoutsAt returns the checkouts as a sync saw them, for the git generators of the sets that it applied.
func (h *history) checkoutsAt(parent *subject, by step) []*checkout.Checkout {
	files := slices.Clone(h.model.Checkouts)
	if by.operation == nil {
		return files
	}
	for _, from := range parent.app.AtSync(by.RevisionHistory).Sources() {
		for i, tree := range h.model.Checkouts {
			if !tree.Serves(from.RepoURL()) {
				continue
			}
			if then, err := tree.At(from.Resolved); err == nil {
				files[i] = then
			}
		}
	}
	return files
}
