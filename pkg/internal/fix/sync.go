package fix

import (
	"errors"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// lastOperation is read only in part, so a patch cannot test its value.
var lastOperation = object.At("status", "operationState")

// sync adds the step that starts a sync, and plays it on the copy. intended lists the causes that it
// is meant to clear; anything else that it would ship becomes a caution.
func (d *draft) sync(request checks.Sync, intended []*checks.Code) {
	app := d.model.Analyze(d.app)
	if err := syncBlocker(app); err != nil {
		d.block(err)
		d.caution("%v", err)
	}
	if pause := app.Forecast.Pause; pause != nil {
		d.caution("%s is %s, and this sync goes ahead all the same", app.Key.Name, pause)
	}
	covered := app.Where(func(r *drift.Resource) bool {
		return len(request.Resources) == 0 || slices.Contains(request.Resources, r.Key)
	})
	for _, resource := range covered {
		d.cautionAbout(app, resource, intended)
	}
	if len(request.Resources) > 0 && len(app.Where(func(r *drift.Resource) bool { return r.Status.Hook })) > 0 {
		d.caution("a sync of some objects runs no hooks")
	}
	// The revision is the one that was compared, so that a later commit is not shipped unseen. An
	// operation that is patched in has only the options that it lists.
	operation := object.SetTo(object.At("operation"), map[string]any{
		"initiatedBy": map[string]any{"username": "kubectl argo-why"},
		"sync": argocd.SyncRequest{
			RevisionSet: app.Status.Sync.RevisionSet, Prune: request.Prune, Resources: request.Resources,
			SyncOptions: app.Spec.SyncPolicy.SyncOptions,
		},
	})
	// Argo CD merges a new operation's state into the old one, and so its own API clears that first.
	before, edits := app.Doc, []object.Edit{operation}
	if last := app.Status.OperationState; last != nil {
		before, _ = before.Apply(object.SetTo(lastOperation.Child("phase"), last.Phase))
		edits = append(edits, object.RemoveAt(lastOperation))
	}
	d.writes = append(d.writes, write{
		Change: checks.Change{Key: d.app, Layer: checks.Direct, Edits: edits}, before: before,
	})
	d.affected[d.app] = true
	d.playSync(covered, request.Prune)
}

func syncBlocker(app *analysis.App) error {
	_, broken := app.Status.ComparisonError()
	switch windows := app.Forecast.Windows; {
	case app.HasOperation():
		return errors.New("a sync is running, and another cannot start until it ends")
	case broken || app.Forecast.State == report.AutoSyncSkipped:
		return errors.New("the controller cannot sync this Application now")
	case windows.Closed && !windows.Manual:
		return errors.New(windows.String())
	}
	return nil
}

func (d *draft) cautionAbout(app *analysis.App, resource *drift.Resource, intended []*checks.Code) {
	var besides []object.Path
	for i, outcome := range app.Forecast.Fates(resource, resource.Fields...) {
		field := resource.Fields[i]
		meant := field.State == report.Drifted && slices.ContainsFunc(intended, func(c *checks.Code) bool {
			return c.Name == string(field.Cause)
		})
		if outcome.Overwritten() && !meant {
			besides = append(besides, field.Path)
		}
	}
	if len(besides) > 0 {
		d.caution("the sync also sets %s on %s as Git has it", phrase.List(besides), resource.Key)
	}
	if resource.Presence == drift.Paired && resource.Inferred() && resource.SourceMoved() {
		d.caution("the sync also ships whatever revision %s changes in it, which inferred evidence cannot see",
			phrase.Revisions(app.Status.Sync.All()))
	}
	if resource.Presence == drift.Paired && resource.Options.Has(syncoptions.Replace) &&
		resource.Options.Has(syncoptions.Force) {
		d.destructive = true
		d.caution("the sync deletes %s and creates it again", resource.Key)
	}
	if users := app.UsedBy(resource.Key); resource.Presence == drift.Extra && len(users) > 0 {
		d.caution("%s is still used by %s", resource.Key, phrase.List(users))
	}
}

func (d *draft) playSync(covered []*drift.Resource, prune bool) {
	app := d.editApp()
	for _, resource := range covered {
		if resource.Presence == drift.Extra && prune && !resource.Options.Has(syncoptions.PruneFalse) {
			forget(app, resource.Key)
		}
		if resource.Presence == drift.Extra || resource.Presence == drift.Uncompared {
			continue
		}
		after, err := resource.AfterSync()
		at := slices.IndexFunc(app.Resources, func(r snapshot.Resource) bool { return r.Key == resource.Key })
		if err != nil || at < 0 || (resource.Inferred() && resource.SourceMoved()) {
			d.unverified = d.unverified || resource.OutOfSync()
			continue
		}
		app.Resources[at].Live, app.Resources[at].Recorded = after, nil
		if kinds.IsBuiltIn(after.GVK()) {
			app.Resources[at].Live = kinds.Stored(after, nil)
		}
		for i := range app.Status.Resources {
			if app.Status.Resources[i].Key == resource.Key {
				app.Status.Resources[i].Status = argocd.Synced
			}
		}
	}
}
