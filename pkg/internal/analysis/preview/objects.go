package preview

import (
	"cmp"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/autosync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Object is what a merge does to one object of an Application.
type Object struct {
	Key object.Key
	// Effect is what happens. Manual is the effect of a sync with pruning, where that is another.
	Effect, Manual report.Effect
	// Lands is empty where no cluster was read, and nothing in the files holds the change back.
	Lands report.Landing
	// Timing is what the write waits for.
	Timing  simulate.Timing
	Changes []object.Difference
	// Removal says why an object that has left Git, or whose Application has, is deleted or stays.
	Removal *sync.Result
	// Unwritten is why no sync writes its change in Git.
	Unwritten sync.Reason
	// Reverts lists the live edits that go.
	Reverts []drift.Field
	// Ignored lists the changes in Git that a rule keeps out.
	Ignored []Ignored
	Refusal *sync.Refusal
	// Restarts is set when its pods are replaced, and Frozen names the setting that keeps them from that.
	Restarts bool
	Frozen   string
	// Stale lists the workloads that keep its old data.
	Stale []object.Key
	// With is the object whose deletion takes this one along, if one does.
	With object.Key
	// Incidental is set when any merge would do this.
	Incidental bool
	// InGit is set when its manifest changes.
	InGit bool
	// Replaces is set on a new object that takes the place of another, which then has ReplacedBy. Superseded is set on
	// that other one if it was only generated anew.
	Replaces   *Predecessor
	ReplacedBy object.Key
	Superseded bool
	// Withheld says why nothing of the live object is shown, where that is so.
	Withheld string
}

// Ignored is a changed field that a rule covers.
type Ignored struct {
	Path object.Path
	Rule ignorediff.Rule
}

// effectOf names a verb as a preview does. What a merge changes is updated, where a sync alone would overwrite it.
func effectOf(verb sync.Verb) report.Effect {
	if verb == sync.Update {
		return report.EffectUpdate
	}
	return verb.Effect()
}

// Landing says when a write happens.
func (p *Preview) Landing(timing simulate.Timing) report.Landing {
	switch {
	case timing.Raced:
		return report.LandsMaybe
	case timing.Held != nil:
		return landingOfHeld(timing.Held.Forecast.Decision)
	case timing.Wait == sync.ForApproval:
		return report.LandsManualSync
	case timing.Wait == sync.ForHealth:
		return report.LandsLater
	case !p.Simulation.Model.KnowsLiveState():
		return ""
	case timing.Doubtful:
		return report.LandsUnknown
	}
	return report.LandsAtOnce
}

func landingOfHeld(decision autosync.Decision) report.Landing {
	switch decision {
	case autosync.PolicyOff, autosync.SourcesEditedAlone, autosync.AlreadySynced:
		return report.LandsManualSync
	case autosync.WindowClosed:
		return report.LandsWindow
	}
	return report.LandsLater
}

// written describes an object that a sync writes.
func (p *Preview) written(app *Application, write simulate.Write) *Object {
	o := &Object{
		Key: write.Key, Effect: effectOf(write.Verb), Lands: p.Landing(write.Timing), Timing: write.Timing,
		Changes: write.Changes, With: write.With, Incidental: write.Incidental,
	}
	syncing := cmp.Or(p.Simulation.Synced[app.Key], app.App)
	resource := syncing.Resource(write.Key)
	change := p.changeInGit(app.Key, write.Key)
	o.InGit = change != nil
	// Only Git tells what is in a new object, in a hook, and in one that is merely assumed to be live.
	assumed := !p.Simulation.Model.KnowsLiveState() && write.Verb == sync.Update
	switch {
	case write.Trigger == simulate.GarbageCollection:
	case write.Verb == sync.Delete && resource != nil && resource.Presence == drift.Extra:
		o.Removal = new(sync.PruneImpact(syncing, resource).Next)
		o.Effect = report.EffectPrune
		o.Removal.Taken = sync.PruneImpact(syncing, resource).Manual.Taken
		if o.Removal.Effect() == report.EffectWait {
			o.Effect = report.EffectWait
			o.Lands = report.LandsManualSync
		}
	case change != nil && (write.Verb == sync.Create || write.Verb == sync.RunHook || assumed):
		o.Changes = change.Shown(app.Install.Tracking(change.After))
	}
	o.noteReverts(write.Lost, app.Resource(o.Key), change)
	if write.Verb == sync.Update || write.Verb == sync.Recreate {
		o.notePods(syncing, write)
	}
	return o
}

// changeInGit returns what the merge does to the manifest of an Application's object or hook, or nil.
func (p *Preview) changeInGit(app, key object.Key) *analysis.ObjectChange {
	manifests := p.Simulation.Manifests[app]
	if manifests == nil {
		return nil
	}
	if at := slices.IndexFunc(manifests.Hooks, func(c analysis.ObjectChange) bool { return c.Key == key }); at >= 0 {
		return &manifests.Hooks[at]
	}
	return manifests.Of(key)
}

// noteReverts sorts the live values that the sync overwrites. was is the object before the merge, or nil.
func (o *Object) noteReverts(lost []drift.Field, was *drift.Resource, change *analysis.ObjectChange) {
	var edits []drift.Field
	if was != nil {
		edits = slices.DeleteFunc(slices.Clone(was.Fields), func(f drift.Field) bool { return !f.IsEdit() })
	}
	edited := object.NewPathSet(drift.Paths(edits)...)
	var merged, reverted, backlog object.PathSet
	isHeld := o.Timing.Held != nil && change != nil && !o.Key.IsSecret()
	if isHeld {
		merged = *object.NewPathSet(object.PathsOf(change.Fields())...)
	}
	for _, field := range lost {
		switch {
		case edited.Overlaps(field.Path):
			reverted.Add(field.Path)
		case was != nil && !was.Compared && field.IsEdit() && field.Writer.IsForeign():
			// Where the object could not be compared before, only the base's rendering shows the edit.
			o.Reverts = append(o.Reverts, field)
		case isHeld && field.Cause.FromGit() && !merged.Overlaps(field.Path):
			// A change that the merge does not make was waiting for that sync already.
			backlog.Add(field.Path)
		}
	}
	o.Reverts = append(o.Reverts,
		slices.DeleteFunc(edits, func(f drift.Field) bool { return !reverted.Overlaps(f.Path) })...)
	o.Changes = slices.DeleteFunc(slices.Clone(o.Changes), func(d object.Difference) bool {
		return backlog.Covers(d.Path)
	})
}

// notePods finds the pods that a write restarts, and those that it leaves with old data.
func (o *Object) notePods(app *analysis.App, write simulate.Write) {
	r := app.Resource(o.Key)
	if write.Verb == sync.Recreate {
		o.Restarts = kinds.KeepsPods(o.Key)
	} else if r != nil && kinds.ChangesPods(o.Key, write.Changes) {
		o.Frozen = kinds.WhyRolloutPaused(r.Sync().Object)
		o.Restarts = o.Frozen == ""
	}
	for _, workload := range app.ReadersAtStart(o.Key, write.Changes) {
		own := app.Resource(workload.Key())
		restartsAnyway := own != nil && kinds.ChangesPods(own.Key, own.Sync().Changes)
		if !kinds.IsReloaded(workload) && !restartsAnyway {
			o.Stale = append(o.Stale, workload.Key())
		}
	}
}

// addDeletion lists the objects of an Application that the merge deletes.
func (p *Preview) addDeletion(deletion simulate.Deletion) {
	app := p.application(deletion.App.Key)
	if app == nil || app.Own == nil {
		return
	}
	lands := p.Landing(app.Own.Timing)
	for _, result := range deletion.Results {
		o := &Object{Key: result.Key, Effect: result.Effect(), Removal: &result}
		if result.Verb != sync.Leave {
			o.Lands = lands
			o.Timing = app.Own.Timing
		}
		app.Objects = append(app.Objects, o)
	}
	for _, hook := range deletion.Hooks {
		if hook.Key.Kind != "" {
			app.Objects = append(app.Objects, &Object{Key: hook.Key, Effect: report.EffectRun, Lands: lands})
		}
	}
}

// find returns the entry of an object that is there whichever way a race goes, or nil.
func (a *Application) find(key object.Key) *Object {
	for _, o := range slices.Backward(a.Objects) {
		if o.Key == key && o.Lands != report.LandsMaybe {
			return o
		}
	}
	return nil
}

// addFailure lists an object that a sync fails on, even though the merge does not change it.
func (p *Preview) addFailure(failure simulate.Failure) {
	if failure.Refusal.By == sync.InvalidSpec {
		return
	}
	app := p.application(failure.By)
	if app != nil && app.find(failure.Key) == nil {
		app.Objects = append(app.Objects, &Object{
			Key: failure.Key, Effect: report.EffectUpdate, Lands: report.LandsNever, Refusal: failure.Refusal,
		})
	}
}

// addUnwritten accounts for each change in Git that no write carries, wholly or in part.
func (p *Preview) addUnwritten(app *Application) {
	now := p.Simulation.Synced[app.Key]
	if now == nil {
		now = p.Simulation.Model.Analyze(app.Key)
	}
	written := map[object.Key]*Object{}
	for _, o := range app.Objects {
		if o.Lands != report.LandsMaybe {
			written[o.Key] = o
		}
	}
	for _, change := range slices.Concat(app.Manifests.Objects, app.Manifests.Hooks) {
		o := written[change.Key]
		if o == nil {
			o = p.unwritten(now, change)
			app.Objects = append(app.Objects, o)
		}
		r := now.Resource(change.Key)
		isApplied := o.Refusal == nil && (o.Unwritten == sync.NoReason || o.Unwritten == sync.AlreadyLive)
		if isApplied && r != nil && r.Presence == drift.Paired {
			o.noteIgnored(r, change)
		}
	}
}

// noteIgnored finds the changes in Git that an ignore rule keeps out of the cluster.
func (o *Object) noteIgnored(r *drift.Resource, change analysis.ObjectChange) {
	if !r.HasRules() {
		return
	}
	written := object.NewPathSet(object.PathsOf(o.Changes)...)
	for _, d := range change.Fields() {
		live := r.Live.ValueAt(d.Path)
		rule, hidden := r.HiddenBy(drift.Field{Path: d.Path, Desired: d.Right, Live: live})
		if !hidden {
			rule, hidden = r.FrozenBy(d.Path)
		}
		arrives := o.Effect != report.EffectLeave && written.Overlaps(d.Path)
		if hidden && !arrives && !live.Equal(d.Right) {
			o.Ignored = append(o.Ignored, Ignored{Path: d.Path, Rule: rule})
		}
	}
	if len(o.Ignored) > 0 && o.Effect == report.EffectLeave {
		o.Lands = report.LandsNever
		o.Unwritten = sync.NoReason
	}
}

// unwritten describes a change in Git for which the log has no write.
func (p *Preview) unwritten(app *analysis.App, change analysis.ObjectChange) *Object {
	o := &Object{
		Key: change.Key, Effect: report.EffectUpdate, InGit: true,
		Changes: change.Shown(app.Install.Tracking(change.After)),
	}
	if change.Before == nil {
		o.Effect = report.EffectCreate
	} else if change.After == nil {
		o.Effect = report.EffectPrune
	}
	syncFails := false
	for _, failure := range p.Simulation.Failures {
		syncFails = syncFails || failure.By == app.Key
		if failure.By == app.Key && failure.Key == o.Key && failure.Refusal.By != sync.InvalidSpec {
			o.Refusal = failure.Refusal
			o.Lands = report.LandsNever
			return o
		}
	}
	r := app.Resource(o.Key)
	if r != nil && r.Presence == drift.Extra && p.Simulation.KnowsManifests(app.Key) {
		if impact := sync.PruneImpact(app, r); impact.Next.Verb == sync.Leave {
			o.Removal = &impact.Next
			o.Effect = report.EffectLeave
			o.Manual = impact.Manual.Effect()
			o.Lands = report.LandsNever
			return o
		}
	}
	o.Unwritten = p.whyUnwritten(app, change, syncFails)
	switch o.Unwritten {
	case sync.HookAlone:
		o.Effect = report.EffectLeave
		o.Lands = report.LandsLater
	case sync.LetGo, sync.AlreadyLive:
		o.Effect = report.EffectLeave
	case sync.NotReached:
		o.Lands = report.LandsNever
	default:
		o.Lands = report.LandsUnknown
	}
	return o
}

func (p *Preview) whyUnwritten(app *analysis.App, change analysis.ObjectChange, syncFails bool) sync.Reason {
	r := app.Resource(change.Key)
	isPaired := r != nil && r.Presence == drift.Paired
	switch {
	case argocd.IsHook(change.After) && syncFails:
		return sync.NotReached
	case argocd.IsHook(change.After):
		return sync.HookAlone
	case !p.Simulation.KnowsManifests(app.Key) || (isPaired && r.Sync().Err != nil):
		return sync.NotComputed
	case r == nil:
		return sync.LetGo
	case !r.OutOfSync():
		return sync.AlreadyLive
	case syncFails:
		return sync.NotReached
	case isPaired && len(r.Sync().Changes) == 0:
		return sync.AlreadyLive
	}
	return sync.NotComputed
}
