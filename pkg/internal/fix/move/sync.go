package move

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/commands"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/jsonpatch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/steps"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// deliver takes the syncs that bring a change to the cluster where none starts by itself, parents first. before is the
// state before that change.
func (r *run) deliver(before *analysis.Model) error {
	looked := sets.New[object.Key]()
	for {
		waiting := parentsFirst(r.model, sets.KeySet(r.changed).Difference(looked))
		if len(waiting) == 0 {
			return nil
		}
		key := waiting[0]
		looked.Insert(key)
		if r.model.App(key) == nil {
			continue
		}
		app := r.model.Analyze(key)
		applied, pruned := r.undelivered(app, before)
		if len(applied)+len(pruned) == 0 {
			continue
		}
		request := argocd.SyncRequest{Resources: slices.Concat(applied, pruned), Prune: len(pruned) > 0}
		if err := r.sync(app, request, "", r.seesChange(key, applied, pruned)); err != nil {
			return err
		}
	}
}

// undelivered lists what a change has left for a sync of an Application to apply and to prune. That is the
// Applications and ApplicationSets, on which the later steps depend, and for a paused one all that it would have
// synced.
func (r *run) undelivered(app *analysis.App, before *analysis.Model) (applied, pruned []object.Key) {
	isPaused := r.paused.Has(app.Key)
	wouldPrune := isPaused && r.base.Analyze(app.Key).Forecast.Prune
	for _, resource := range app.Where((*drift.Resource).OutOfSync) {
		key := resource.Key
		place := analysis.Place{Cluster: app.App.Cluster, Key: key}
		var old *drift.Resource
		if before.App(app.Key) != nil {
			old = before.Analyze(app.Key).Resource(key)
		}
		switch {
		case old != nil && object.Equal(old.Target, resource.Target):
		case resource.Presence != drift.Extra:
			if argocd.IsOwner(key) || (isPaused && (old != nil || !r.survivors.Has(place))) {
				applied = append(applied, key)
			}
		case r.survivors.Has(place) || r.goal.releases.Has(place) || len(r.renderers()[place]) > 0:
		case wouldPrune || (argocd.IsOwner(key) && r.mustGo(key)):
			pruned = append(pruned, key)
		}
	}
	return applied, pruned
}

// mustGo reports whether an Application or an ApplicationSet that has left Git is to be pruned even though its parent
// does not prune. It is, if it would otherwise keep objects that move. The first round tries that with all.
func (r *run) mustGo(key object.Key) bool {
	return r.outcome == nil || r.outcome.leaving.Has(key) || !r.goal.isBranch
}

// needsHandover reports whether an object must get another tracking ID. A CRD has none.
func (m move) needsHandover() bool {
	return m.to != (object.Key{}) && m.to != m.from && m.Key.GroupKind() != kinds.CRD
}

// handOver is the stage in which the new owners write their tracking IDs. Automated sync cannot be relied on for that,
// because before Argo CD 3.4.6 a stale tracking annotation does not show in the diff.
func (r *run) handOver() error {
	r.begin("give the objects their new owner", "none is needed; the steps back hand them over again")
	if len(r.outcome.byNewOwner()) == 0 {
		r.stage().Title = "take the tracking ID off"
		r.stage().Undo = "a sync of the reverted commit writes it again"
	}
	for _, owner := range r.outcome.byNewOwner() {
		var keys []object.Key
		for _, m := range r.outcome.moves {
			if m.to == owner.app && m.needsHandover() && !r.retagged.Has(m.Place) {
				keys = append(keys, m.Key)
			}
		}
		if len(keys) == 0 {
			continue
		}
		request := argocd.SyncRequest{Resources: keys}
		summary := fmt.Sprintf("sync %s in %s", phrase.List(keys), owner.app.Name)
		if err := r.sync(r.model.Analyze(owner.app), request, summary, r.renders(owner.app, keys)); err != nil {
			return err
		}
	}
	for _, m := range r.outcome.moves {
		isReleased := m.to == (object.Key{}) && !r.outcome.deleted.Has(m.from)
		if !isReleased && !r.retagged.Has(m.Place) {
			continue
		}
		if err := r.retag(m); err != nil {
			return err
		}
	}
	return r.awaitLettingGo()
}

// awaitLettingGo waits until the old owners that stay no longer list what they have lost, and so cannot prune it.
func (r *run) awaitLettingGo() error {
	var conditions []condition
	for _, old := range r.outcome.byOldOwner() {
		conditions = append(conditions, r.listsNone(old.app, old.keys))
	}
	r.await(conditions...)
	return r.play(func(sim *simulate.Simulation) error {
		for _, m := range r.outcome.moves {
			if r.model.App(m.from) == nil || m.from == m.to || !r.isHandedOver(m) {
				continue
			}
			if left := r.model.Analyze(m.from).Resource(m.Key); left != nil && left.Presence == drift.Extra {
				sim.DeleteLive(m.from, m.Key) // it only leaves that Application's list
			}
		}
		return nil
	})
}

// isHandedOver reports whether an object has its new owner's tracking ID.
func (r *run) isHandedOver(m move) bool {
	if r.model.App(m.to) == nil {
		return false
	}
	app := r.model.Analyze(m.to)
	resource := app.Resource(m.Key)
	if resource == nil || resource.Live == nil {
		return false
	}
	owner, _ := app.Install.Tracking(resource.Live).TrackedBy(resource.Live)
	return owner == m.to
}

// sync takes the step that waits until an Application is ready, syncs some of its objects, and waits for the end. The
// revision is not named, since the plan's commits have none yet.
func (r *run) sync(app *analysis.App, request argocd.SyncRequest, summary string, ready condition) error {
	if windows := app.Forecast.Windows; windows.Closed && !windows.Manual {
		return fmt.Errorf("%s must be synced, and %s", app.Key.Name, windows)
	}
	on := remote(r.base, app.Key)
	request.SyncOptions = app.Spec.SyncPolicy.SyncOptions
	id := steps.SyncID(request, r.statusAsRead(app.Key), len(r.steps()))
	patch := []report.Operation{
		jsonpatch.Test(jsonpatch.PathOperation, nil),
		jsonpatch.Add(jsonpatch.PathOperation, steps.Operation(request, id)),
		// Argo CD merges a new operation's state into the old one.
		jsonpatch.Add(jsonpatch.PathOperationState, nil),
	}
	start := commands.Patch(on, patch)
	if on.Cluster.Login {
		var err error
		if start, err = commands.ArgocdSync(app, request, false, id); err != nil {
			return err
		}
	}
	idle := condition{on: app.Key, until: on.JQ(".operation == null")}
	wait := r.waitFor(ready, idle)
	r.afterCommitWaitFor(wait)
	r.add(report.Step{
		Summary: summary,
		Target:  owners.Ref(app.Key, jsonpatch.PathOperation),
		Patch:   patch,
		Command: commands.SyncWhenReady(on, wait, start, id),
		Done:    commands.Synced(on, id),
	})
	return r.play(func(sim *simulate.Simulation) error {
		if request.DryRun {
			sim.DryRun(app.Key, request.Resources)
		} else {
			sim.Sync(app.Key, sync.Request{Resources: request.Resources, Prune: request.Prune})
		}
		return nil
	})
}

func (r *run) statusAsRead(key object.Key) argocd.Status {
	if app := r.base.App(key); app != nil {
		return app.Status
	}
	return argocd.Status{}
}
