package history

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// cascade adds what the deletion of the Application did to its objects. next is the first sync after it, or nil.
func (r *replay) cascade(deletion *Entry, next *operation) {
	held := r.held
	doc := r.declaredAt(r.key, deletion.Time.Add(-time.Second))
	if doc == nil && !r.exists {
		doc = r.app.Doc
	}
	if held == nil && doc != nil {
		held = r.assumeSynced(doc, deletion)
	}
	r.previous = step{}
	r.held = nil
	r.doubt = nil
	if doc == nil {
		return
	}
	for _, key := range slices.SortedFunc(maps.Keys(held), object.Key.Compare) {
		manifest := held[key]
		now := r.presence(key, manifest.GVK().Version)
		app := r.as(doc, liveOnly(manifest))
		e := Entry{
			Time: deletion.Time, Key: key, By: deletion.By, Type: report.EventLeft,
			manifest: manifest, cause: deletion, blame: deletion.commit,
		}
		// argocd-server adds or removes the finalizer as it is asked to, so the declaration does not tell.
		byPerson := deletion.byHand
		replaced := next != nil && now.exists && next.covers(now.created)
		resource := app.Resource(key)
		switch {
		case now.survived(deletion.Time):
			e.Message = "its Application was deleted, and it was not"
			if !r.exists && !now.created.IsZero() && !argocd.IsOwner(key) {
				r.addCreation(key, now.created)
			}
		case byPerson && (replaced || (next == nil && now.known && !now.exists)),
			!byPerson && resource != nil && sync.OnDelete(app, resource).Verb == sync.Delete:
			e.Type = report.EventDeleted
			e.Message = "with its Application " + r.key.Name
			r.gone.Insert(key)
		default:
			e.Message = "its Application was deleted; nothing shows that it was too"
		}
		added := r.add(e)
		if now.known && !now.exists {
			r.absent.Insert(added)
		}
		r.declare(r.subject, analysis.ObjectChange{Key: key, Before: manifest}, step{}, added, nil)
	}
}

// assumeSynced returns the manifests of an Application whose syncs have left no record. Only with automated sync do
// they follow from Git: they are those of the last commit before its deletion.
func (r *replay) assumeSynced(doc object.Object, deletion *Entry) map[object.Key]object.Object {
	app := r.as(doc)
	_, automated := app.Automated(app.Install.Version)
	if !r.model.HasFiles() || len(r.operations) > 0 && r.operations[0].end.Before(deletion.Time) && !automated {
		return nil
	}
	if !automated {
		r.miss("the objects of "+r.key.String(), "it was synced by hand, and no record of those syncs is left")
		return nil
	}
	guilty := deletion.commit()
	rendering, err := app.Render(func(from argocd.Source, tree *checkout.Checkout) (*checkout.Checkout, error) {
		for _, commit := range tree.Log(from.TargetRevision(), mostCommits) {
			if guilty != nil && commit.ID == guilty.ID && len(commit.Parents) > 0 {
				return tree.At(string(commit.Parents[0]))
			}
			if commit.Time.Before(deletion.Time) {
				return tree.At(string(commit.ID))
			}
		}
		return nil, errors.New("the checkout has no commit from before the deletion")
	})
	if err != nil {
		r.miss("the objects of "+r.key.String(), err.Error())
	}
	return rendering.Targets
}
