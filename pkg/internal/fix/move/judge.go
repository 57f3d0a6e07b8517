package move

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/harm"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// checkKnown returns an error if the simulation does not know what the goal's change leads to. An object that an
// unrendered Application is to take would look like one that is meant to be deleted.
func (r *run) checkKnown() error {
	if r.unrendered != nil {
		return r.unrendered
	}
	for _, unknown := range r.log.Unknowns {
		if r.concerns(unknown) {
			return fmt.Errorf("the effect on %s cannot be computed: %w", cmp.Or(unknown.App.Name, "other Applications"),
				unknown.Err)
		}
	}
	return nil
}

// concerns reports whether something unknown may hide a move or a deletion.
func (r *run) concerns(unknown simulate.Unknown) bool {
	if r.outcome.deleted.Has(unknown.App) && unknown.Topic == simulate.OfManifests {
		return false // its folder may have gone with it
	}
	return unknown.Topic != simulate.OfEffect || r.changed[unknown.App] || argocd.IsApplicationSet(unknown.App)
}

// checkWorks returns an error if the plan would not reach its goal, whatever harm the user accepts.
func (r *run) checkWorks() error {
	checks := []func() error{r.checkKnown, r.checkSyncs, r.checkDeleteHooks, r.checkAsked, r.checkOwners}
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// checkSyncs refuses a plan that depends on a sync that fails or waits.
func (r *run) checkSyncs() error {
	for _, failure := range r.log.Failures {
		if r.changed[failure.By] {
			return fmt.Errorf("a sync of %s would fail on %s, because %w", failure.By.Name, failure.Key,
				failure.Refusal)
		}
	}
	if len(r.log.Deadlocks) > 0 {
		first := r.log.Deadlocks[0]
		return fmt.Errorf("a sync of %s would never end: %s", first.By.Name, first.Deadlock)
	}
	for _, key := range sorted(sets.KeySet(r.log.Stalled)) {
		if r.model.Set(key) != nil {
			return fmt.Errorf("%s would stop generating, because %w", key, r.log.Stalled[key])
		}
	}
	for _, w := range r.log.Writes {
		if w.Held != nil && r.changed[w.Held.Key] {
			return fmt.Errorf("the plan needs a sync of %s, and %s", w.Held.Key.Name, w.Held.Forecast.Reason())
		}
		if w.Wait == sync.ForApproval && argocd.IsOwner(w.Key) {
			return fmt.Errorf("the deletion of %s would wait for someone to confirm it", w.Key)
		}
	}
	for _, key := range r.outcome.involved() {
		if app := r.base.App(key); app != nil && (app.HasOperation() || app.Deleting()) {
			return fmt.Errorf("%s is being synced or deleted; ask again when that has ended", key.Name)
		}
	}
	return nil
}

func (r *run) checkDeleteHooks() error {
	for _, deletion := range r.log.Deletions {
		if r.outcome.leaving.Has(deletion.App.Key) && len(deletion.Hooks) > 0 {
			return fmt.Errorf("deleting %s runs its %s hooks, which may clean up after objects that are to stay; "+
				"first take those out of its source", deletion.App.Key.Name, deletion.Hooks[0].Phase)
		}
	}
	return nil
}

// checkAsked refuses a plan that does not move what the user named.
func (r *run) checkAsked() error {
	for _, asked := range r.goal.transfers {
		if !slices.Contains(r.outcome.moves, asked) {
			return fmt.Errorf("%s would not leave %s for %s; it must exist, and both must follow the branch that "+
				"gets the commit", asked.Key, asked.from.Name, cmp.Or(asked.to.Name, "good"))
		}
	}
	if a := r.goal.adoption; a != nil && len(r.outcome.moves) == 0 {
		return a.whyNothingMoves(r.model)
	}
	if !r.goal.isBranch && r.goal.transfers == nil && r.goal.adoption == nil && r.outcome.deleted.Len() == 0 {
		return errors.New("the change would not delete the old one; its parent may keep it, or follow another branch")
	}
	return nil
}

// checkOwners refuses a plan after which an object has two owners, or not the one that it is meant to have.
func (r *run) checkOwners() error {
	renderers := r.renderers()
	for _, m := range r.outcome.moves {
		others := slices.DeleteFunc(renderers[m.Place], func(app object.Key) bool { return app == m.to })
		if len(others) > 0 && m.Key.GroupKind() != kinds.CRD {
			return fmt.Errorf("%s would also be in the manifests of %s, so that they fight over it", m.Key,
				names(others))
		}
		if m.needsHandover() && !r.isHandedOver(m) {
			return fmt.Errorf("%s would not get the tracking ID of %s", m.Key, m.to.Name)
		}
	}
	return nil
}

// judge finds the harm that any plan is judged for.
func (r *run) judge() []harm.Harm {
	fix := harm.Fix{Base: r.base, Superseded: slices.Concat(r.meantToGo(), r.replacedOwners())}
	intent := harm.Intent{Siblings: true, Restores: true, Moves: true}
	if r.goal.adoption != nil {
		fix.App = r.goal.adoption.app
		intent.Release = true
	}
	all := harm.Judge(fix, &simulate.Simulation{Log: r.log, Model: r.model, Changed: r.changed}, intent)
	// The hooks of an adopted release have run already.
	return slices.DeleteFunc(all, func(h harm.Harm) bool { return h.Kind == harm.SkipsHooks && h.App() == fix.App })
}

// replacedOwners lists the Applications and ApplicationSets whose deletion is the point of the plan.
func (r *run) replacedOwners() []object.Key {
	gone := r.outcome.leaving
	if len(r.outcome.moves) == 0 && !r.goal.isBranch {
		gone = r.outcome.deleted
	}
	return slices.DeleteFunc(sorted(gone), func(key object.Key) bool { return r.survivors.Has(inHub(key)) })
}

// meantToGo lists what the user's own branch deletes, and loses no data by.
func (r *run) meantToGo() (keys []object.Key) {
	for _, w := range r.log.Writes {
		isAsked := r.goal.isBranch && w.Verb == sync.Delete && !w.Incidental && !r.survivors.Has(placeOf(w))
		if isAsked && sync.LostWith(w.Key) == "" && !r.outcome.leaving.Has(w.Key) {
			keys = append(keys, w.Key)
		}
	}
	return keys
}

// harms says what the plan deletes, restarts or changes that it should not.
func (r *run) harms() []string {
	all := phrase.Strings(r.judge())
	for _, m := range r.outcome.moves {
		changes := slices.DeleteFunc(r.changesOf(m), isMetadata)
		if kinds.ChangesPods(m.Key, changes) {
			all = append(all, fmt.Sprintf("%s renders %s with another %s, so its pods restart", m.to.Name, m.Key,
				phrase.List(object.PathsOf(changes))))
		} else if len(changes) > 0 && !r.goal.isBranch {
			all = append(all,
				fmt.Sprintf("%s renders %s with another %s", m.to.Name, m.Key, phrase.List(object.PathsOf(changes))))
		}
		if label, selects := r.selectsByTrackingLabel(m); selects {
			all = append(all,
				fmt.Sprintf("%s selects by the label %s, which Argo CD sets to the new owner's name", m.Key, label))
		}
	}
	return append(all, r.secondCopies()...)
}

func isMetadata(d object.Difference) bool { return d.Path[0].Name == "metadata" }

// changesOf lists how the new owner's manifest of an object differs from the old one's, beyond the tracking ID. For an
// object that had no owner, it is what the syncs change.
func (r *run) changesOf(m move) (changes []object.Difference) {
	if m.to == (object.Key{}) {
		return nil
	}
	app := r.model.Analyze(m.to)
	now := app.Resource(m.Key)
	tracking := app.Install.Tracking(now.Live)
	if m.from != (object.Key{}) {
		was := r.base.Analyze(m.from).Resource(m.Key).Target
		changes = analysis.ObjectChange{Key: m.Key, Before: was, After: now.Target}.Fields()
	}
	if m.from == (object.Key{}) || r.base.Analyze(m.from).Resource(m.Key).Target == nil {
		changes = nil
		for _, w := range r.log.Writes {
			if placeOf(w) == m.Place {
				changes = append(changes, w.Changes...)
			}
		}
	}
	return slices.DeleteFunc(changes, func(d object.Difference) bool {
		return slices.ContainsFunc(tracking.Paths(), d.Path.Overlaps)
	})
}

// selectsByTrackingLabel reports whether an object picks others by the old owner's tracking label. Argo CD rewrites
// that label on the objects that it applies, and not on pods.
func (r *run) selectsByTrackingLabel(m move) (label string, selects bool) {
	picksPods := []string{"Service", "PodDisruptionBudget", "PodMonitor", "NetworkPolicy"}
	if !m.needsHandover() || kinds.WorkloadOf(m.Key).PodTemplate != nil || slices.Contains(picksPods, m.Key.Kind) {
		return "", false
	}
	app := r.model.Analyze(m.to)
	resource := app.Resource(m.Key)
	tracking := app.Install.Tracking(resource.Live)
	if !slices.ContainsFunc(tracking.Paths(), object.At("metadata", "labels", tracking.LabelKey).Equal) {
		return "", false
	}
	object.Walk(resource.Target, func(path object.Path, value any) {
		isSelector := path.Last() == tracking.LabelKey && path.Parent().Last() == "matchLabels"
		selects = selects || (isSelector && value != app.Install.InstanceName(m.to))
	})
	return tracking.LabelKey, selects
}

// secondCopies finds the objects that a new Application renders under other names than the old one did. They would be
// created anew, beside or in place of those that run.
func (r *run) secondCopies() (found []string) {
	var fresh []object.Key
	for _, key := range sorted(sets.KeySet(r.changed)) {
		if r.model.App(key) == nil || (r.base.App(key) != nil && !r.outcome.deleted.Has(key)) {
			continue
		}
		app := r.model.Analyze(key)
		fresh = append(fresh, analysis.Keys(app.Where(func(resource *drift.Resource) bool {
			return !r.survivors.Has(analysis.Place{Cluster: app.App.Cluster, Key: resource.Key})
		}))...)
	}
	for _, app := range sorted(r.outcome.deleted) {
		if r.base.App(app) == nil {
			continue
		}
		for _, old := range r.dropped(app) {
			at := slices.IndexFunc(fresh, func(key object.Key) bool { return key.GroupKind() == old.GroupKind() })
			if at >= 0 {
				found = append(found,
					fmt.Sprintf("%s would give way to a new %s, as when a Helm release or a namespace is named "+
						"after the Application", old, fresh[at]))
				break
			}
		}
	}
	return found
}

// cautions says what else the user should know.
func (r *run) cautions() []string {
	cautions := slices.Clone(r.goal.cautions)
	if deleted := r.meantToGo(); len(deleted) > 0 {
		cautions = append(cautions, "as the branch asks, it deletes "+phrase.List(deleted))
	}
	var hooks, created, relabelled []object.Key
	for _, w := range r.log.Writes {
		if w.Verb == sync.RunHook {
			hooks = append(hooks, w.Key)
		} else if w.Verb == sync.Create && !argocd.IsOwner(w.Key) && !r.goal.isBranch && r.changed[w.By] {
			created = append(created, w.Key)
		}
	}
	for _, m := range r.outcome.moves {
		if m.from != (object.Key{}) && slices.ContainsFunc(r.changesOf(m), isMetadata) {
			relabelled = append(relabelled, m.Key)
		}
	}
	say := func(format string, keys []object.Key) {
		if len(keys) > 0 {
			cautions = append(cautions, fmt.Sprintf(format, phrase.List(keys)))
		}
	}
	say("automated sync runs the hooks %s", hooks)
	say("automated sync also creates %s", created)
	say("the new owner gives %s other labels or annotations", relabelled)
	for _, key := range sorted(r.paused) {
		rendering, _ := r.model.Analyze(key).Render(analysis.AsOnDisk) // without one, no hook is known
		if r.goal.isBranch && len(rendering.Hooks) > 0 && r.log.Synced[key] != nil {
			cautions = append(cautions, "the plan's syncs of "+key.Name+" run none of its hooks")
		}
	}
	if r.goal.releases.Len() == 0 {
		say("the sync history of %s is not carried over",
			slices.DeleteFunc(r.replacedOwners(), argocd.IsApplicationSet))
	}
	for _, unknown := range r.log.Unknowns {
		if !r.outcome.deleted.Has(unknown.App) {
			cautions = append(cautions, fmt.Sprintf("in %s, %v", unknown.App.Name, unknown.Err))
		}
	}
	return slices.Compact(cautions)
}
