// Package preview says what a merge does to each Application that it reaches. It is a view of a simulation's log.
package preview

import (
	"maps"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Preview is a merge that has been played forward.
type Preview struct {
	Merge simulate.Merge
	// Simulation has the state before the merge, the state after it, and the log between.
	Simulation *simulate.Simulation
	// Applications holds those in which something happens, or of which that is not known. The incidental ones come
	// last.
	Applications []*Application
	// Unmoved holds those that would read a changed file if they followed the branch.
	Unmoved []Unmoved

	byKey map[object.Key]*Application
}

// Application is what a merge does to one Application.
type Application struct {
	// App is the Application as it is, or as it will be created.
	*analysis.App
	Change report.Effect
	// Own is the write of its parent or its ApplicationSet that creates, changes or deletes it.
	Own *simulate.Write
	// Manifests is empty when they do not change.
	Manifests *simulate.Manifests
	Objects   []*Object
	// Invalid is why Argo CD refuses its spec.
	Invalid *sync.Refusal
	// Unknowns says what could not be computed.
	Unknowns []error
}

// Unmoved is an Application that follows another revision.
type Unmoved struct {
	*analysis.App
	analysis.Reading
}

// New plays a merge, and sorts what it does by Application.
func New(merge simulate.Merge, base *analysis.Model) *Preview {
	sim := merge.Play(base)
	p := &Preview{Merge: merge, Simulation: sim, byKey: map[object.Key]*Application{}}
	for i := range sim.Writes {
		p.addWrite(&sim.Writes[i])
	}
	for _, deletion := range sim.Deletions {
		p.addDeletion(deletion)
	}
	for key, manifests := range sim.Manifests {
		if app := p.application(key); app != nil {
			app.Manifests = manifests
			p.addUnwritten(app)
		}
	}
	for _, failure := range sim.Failures {
		p.addFailure(failure)
	}
	for _, unknown := range p.Unknowns() {
		if app := p.application(unknown.App); app != nil {
			app.Unknowns = append(app.Unknowns, unknown.Err)
		}
	}
	p.findInvalid()
	for _, key := range slices.SortedFunc(maps.Keys(p.byKey), object.Key.Compare) {
		app := p.byKey[key]
		p.withholdLive(app)
		app.conclude()
		if app.Change != "" {
			p.Applications = append(p.Applications, app)
		}
	}
	slices.SortStableFunc(p.Applications, func(a, b *Application) int { return a.rank() - b.rank() })
	p.findPredecessors()
	p.findUnmoved()
	return p
}

// Unknowns lists what could not be computed. It leaves out what the preview tells in its own way: a source that does
// not render, and an object that was not read.
func (p *Preview) Unknowns() []simulate.Unknown {
	return slices.DeleteFunc(slices.Clone(p.Simulation.Unknowns), func(u simulate.Unknown) bool {
		return u.Topic != simulate.OfEffect
	})
}

// application returns the entry of an Application, which it adds if need be. It is nil for any other key.
func (p *Preview) application(key object.Key) *Application {
	if p.byKey[key] != nil {
		return p.byKey[key]
	}
	for _, model := range []*analysis.Model{p.Simulation.From, p.Simulation.Model} {
		if model.App(key) != nil {
			p.byKey[key] = &Application{App: model.Analyze(key), Manifests: &simulate.Manifests{}}
			return p.byKey[key]
		}
	}
	return nil
}

// addWrite files a write under the Application that it changes, and under the one whose sync makes it.
func (p *Preview) addWrite(write *simulate.Write) {
	if argocd.IsApplication(write.Key) && write.Cluster == argocd.InCluster && p.isFollowed(*write) {
		app := p.application(write.Key)
		// A creation says more than an update, and a deletion more than either.
		if app != nil &&
			(app.Own == nil || (write.Verb != sync.Update && !write.Raced && app.Change != report.EffectDelete)) {
			app.Own = write
			app.Change = effectOf(write.Verb)
		}
	}
	if argocd.IsApplication(write.By) && write.Trigger != simulate.Cascade {
		if app := p.application(write.By); app != nil {
			app.Objects = append(app.Objects, p.written(app, *write))
		}
	}
}

// findInvalid finds the Applications whose spec Argo CD refuses after the merge. That may be because their project or
// their cluster has changed, though nothing else about them has.
func (p *Preview) findInvalid() {
	model := p.Simulation.Model
	for _, app := range model.Apps() {
		isAffected := model.ProjectChanged(model.Install(app.Key), app.Spec.Project) || model.ClusterRemoved(app)
		if p.Merge.Scope(app.Key) && isAffected {
			p.application(app.Key)
		}
	}
	for key, app := range p.byKey {
		_, wasInvalid := app.Status.Condition(argocd.ConditionInvalidSpec)
		if model.App(key) != nil && (!wasInvalid || len(app.Objects) > 0) {
			app.Invalid = sync.Validate(model.Analyze(key))
		}
	}
}

// conclude sets Change, which stays empty if the Application has nothing to show.
func (a *Application) conclude() {
	if err := a.Manifests.Err; err != nil && !a.Breaks() {
		a.Unknowns = append(a.Unknowns, err)
	}
	switch {
	case a.Change == report.EffectCreate || a.Change == report.EffectDelete:
	case len(a.Objects) > 0 || a.Breaks() || a.Invalid != nil:
		a.Change = report.EffectUpdate
	case len(a.Unknowns) > 0:
		a.Change = report.EffectUnknown
	}
	slices.SortStableFunc(a.Objects, func(x, y *Object) int { return x.Key.Compare(y.Key) })
}

// IsIncidental reports whether any merge would do the same to the Application.
func (a *Application) IsIncidental() bool {
	isOwn := func(o *Object) bool { return !o.Incidental }
	return a.Own == nil && len(a.Objects) > 0 && !slices.ContainsFunc(a.Objects, isOwn) && !a.Breaks() &&
		a.Invalid == nil
}

// rank puts the Applications that the change itself reaches first.
func (a *Application) rank() int {
	if a.IsIncidental() {
		return 1
	}
	return 0
}

// Breaks reports whether the merge leaves the Application with a source that Argo CD cannot render. If a source fails
// here on both sides while Argo CD renders it, the fault is only that something is not known here.
func (a *Application) Breaks() bool {
	m := a.Manifests
	if !source.IsFault(m.Err) || a.hasMadeUpSource() {
		return false
	}
	_, broken := a.Status.ComparisonError()
	failure := source.FailureIn(m.Err)
	isInChangedFile := failure != nil && slices.ContainsFunc(m.Readings, func(reading analysis.Reading) bool {
		return slices.Contains(reading.Files, failure.File)
	})
	return m.ErrBefore == nil || broken || (isInChangedFile && !source.IsFault(m.ErrBefore))
}

// hasMadeUpSource reports whether the Application is a stand-in whose source may fail only for that.
func (a *Application) hasMadeUpSource() bool {
	isMadeUp := func(s argocd.Source) bool { return appset.HasMadeUpValue(s.Spec) }
	return appset.IsStandIn(a.Application) && slices.ContainsFunc(a.Sources(), isMadeUp)
}

func (p *Preview) findUnmoved() {
	sim := p.Simulation
	for _, app := range sim.From.Apps() {
		isUnreached := sim.Manifests[app.Key] == nil && sim.Model.App(app.Key) != nil
		if !isUnreached || !p.Merge.Scope(app.Key) || appset.IsStandIn(app.Application) {
			continue
		}
		for _, change := range p.Merge.Changes {
			staysBehind := func(s argocd.Source) bool { return !change.Moves(s.TargetRevision()) }
			if !slices.ContainsFunc(app.Sources(), staysBehind) {
				continue
			}
			for _, reading := range sim.From.Readings(app, change) {
				if staysBehind(reading.Through) {
					p.Unmoved = append(p.Unmoved, Unmoved{App: sim.From.Analyze(app.Key), Reading: reading})
				}
			}
		}
	}
}

// RenamedTo returns the new Application that takes the place of a deleted one, or nil.
func (p *Preview) RenamedTo(old *Application) *Application {
	for _, app := range p.Applications {
		if app.Change != report.EffectCreate || app.Spec.Destination != old.Spec.Destination {
			continue
		}
		if slices.ContainsFunc(old.Objects, func(o *Object) bool { return app.Manifests.After.Targets[o.Key] != nil }) {
			return app
		}
	}
	return nil
}

// NewOwnerOf returns the Application that the merge gives one of an Application's objects to, or nil. That may be one
// of the same name, which is created again.
func (p *Preview) NewOwnerOf(app *Application, o *Object) *snapshot.App {
	from := app.Key
	if manifests := p.Simulation.Manifests[from]; manifests != nil && manifests.IsNew {
		from = object.Key{}
	}
	return p.Simulation.NewOwnerOf(app.Cluster.Server, o.Key, from)
}

// Of returns what the merge does to an Application, or nil if it was not looked at.
func (p *Preview) Of(key object.Key) *Application { return p.byKey[key] }

// Skipped is a file that an Application passes over.
type Skipped struct {
	App *analysis.App
	analysis.Skipped
}

// Skipped lists the changed files that lie in an Application's folder, and that nothing reads.
func (p *Preview) Skipped() []Skipped {
	var found []Skipped
	model := p.Simulation.Model
	for _, change := range p.Merge.Changes {
		follows := func(s argocd.Source) bool { return change.Moves(s.TargetRevision()) }
		var apps []*snapshot.App
		for _, app := range model.Apps() {
			if p.Merge.Scope(app.Key) && slices.ContainsFunc(app.Sources(), follows) {
				apps = append(apps, app)
			}
		}
		for app, skipped := range model.Skips(apps, change) {
			found = append(found, Skipped{App: model.Analyze(app), Skipped: skipped})
		}
	}
	return found
}
