// Package upgrade evaluates an estate under two releases of Argo CD or of Kubernetes, and keeps what differs. It
// returns typed values, and the checks put them into words.
package upgrade

import (
	"io/fs"
	"maps"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/autosync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Upgrade is what another release changes.
type Upgrade struct {
	simulate.Upgrade
	// Before is the estate as it is. Restarted is the moment when the new release has compared everything and has
	// written nothing. Simulation has then run until nothing moves.
	Before, Restarted *analysis.Model
	Simulation        *simulate.Simulation
	// Applications has each one that was evaluated, or that an ApplicationSet creates.
	Applications []*Application
	// Unknown says, by what it is about, what could not be evaluated.
	Unknown []Unknown
}

// Unknown is a part of the estate on which the upgrade may have any effect.
type Unknown struct {
	What string
	Err  error
}

// Application is one Application under both releases.
type Application struct {
	Key object.Key
	// Before, Restarted and After are the Application in the three states. Before is nil for one that is created, and
	// After for one that is deleted.
	Before, Restarted, After *analysis.App
	// Drifting and Settling are the fields that begin to differ, and those that no longer do.
	Drifting, Settling []Fields
	// Dropped are the objects that it no longer sees.
	Dropped []*drift.Resource
	// Manifests is nil unless it was rendered under both.
	Manifests *simulate.Manifests
	// Rules lists the objects that a sync or the Application's deletion would treat differently.
	Rules  []Rule
	Health Health
	// Writes are those that happen only because of the upgrade.
	Writes []simulate.Write
}

// Fields is some fields of one object.
type Fields struct {
	Resource *drift.Resource
	Fields   []drift.Field
}

// Rule is what the same request does to one object under each release.
type Rule struct {
	// OnDelete is set for the deletion of the Application, and otherwise it is a sync with pruning.
	OnDelete      bool
	Before, After sync.Result
}

// New evaluates an upgrade. scripts is Argo CD's repository at the new release, or nil.
func New(model *analysis.Model, event simulate.Upgrade, scripts fs.FS) *Upgrade {
	for _, key := range event.Apps {
		model.ReadAllObjects(model.App(key))
		model.Capabilities(model.Cluster(model.App(key)))
	}
	u := &Upgrade{Upgrade: event, Before: model, Simulation: simulate.New(model)}
	if model.Snapshot.Needs.Pending() {
		return u
	}
	u.Simulation.Upgrade(event)
	u.Before = u.Simulation.From
	u.Restarted = u.Simulation.Model.Fork()
	manifests := maps.Clone(u.Simulation.Manifests)
	u.Simulation.Settle()
	for _, key := range event.Apps {
		app := &Application{
			Key: key, Before: u.Before.Analyze(key), Restarted: u.Restarted.Analyze(key), Manifests: manifests[key],
		}
		app.compareObjects()
		app.Health = u.healthOf(app, scripts)
		u.noteGaps(app)
		u.Applications = append(u.Applications, app)
	}
	u.addWrites(model)
	for _, unknown := range u.Simulation.Unknowns {
		u.miss("the effect on "+unknown.App.String(), unknown.Err)
	}
	for _, key := range event.Sets {
		u.noteUnrunnable(u.Before.Set(key))
	}
	return u
}

func (u *Upgrade) miss(what string, err error) {
	if !slices.ContainsFunc(u.Unknown, func(known Unknown) bool { return known.What == what }) {
		u.Unknown = append(u.Unknown, Unknown{What: what, Err: err})
	}
}

// Gains reports whether the upgrade brings a feature to the install of an Application or an ApplicationSet.
func (u *Upgrade) Gains(key object.Key, feature argocd.Feature) bool {
	return u.Before.Install(key).Version.Gains(feature, u.Restarted.Install(key).Version)
}

func (a *Application) compareObjects() {
	for _, was := range a.Before.Resources {
		now := a.Restarted.Resource(was.Key)
		if now == nil {
			if !was.Status.Hook && (a.Manifests == nil || a.Manifests.Of(was.Key) == nil) {
				a.Dropped = append(a.Dropped, was)
			}
			continue
		}
		if fields := onlyIn(now, was); len(fields) > 0 {
			a.Drifting = append(a.Drifting, Fields{Resource: now, Fields: fields})
		}
		if fields := onlyIn(was, now); len(fields) > 0 {
			a.Settling = append(a.Settling, Fields{Resource: now, Fields: fields})
		}
		a.compareRules(was, now)
	}
}

// onlyIn returns the drifted fields of an object that its other version lacks.
func onlyIn(r, other *drift.Resource) []drift.Field {
	others := drift.Paths(other.In(report.Drifted))
	return slices.DeleteFunc(r.In(report.Drifted), func(f drift.Field) bool {
		return slices.ContainsFunc(others, f.Path.Overlaps)
	})
}

// compareRules looks for options that start or cease to count. What they would do shows only where they have work.
func (a *Application) compareRules(was, now *drift.Resource) {
	sameOptions := slices.EqualFunc(was.Options, now.Options, func(a, b syncoptions.InForce) bool {
		return a.Text == b.Text
	})
	if sameOptions || was.Presence == drift.Uncompared {
		return
	}
	request := sync.Request{Prune: true}
	for _, rule := range []Rule{
		{Before: sync.Alone(a.Before, was, request), After: sync.Alone(a.Restarted, now, request)},
		{OnDelete: true, Before: sync.OnDelete(a.Before, was), After: sync.OnDelete(a.Restarted, now)},
	} {
		if rule.Before.Verb != rule.After.Verb || rule.Before.Wait != rule.After.Wait {
			a.Rules = append(a.Rules, rule)
		}
	}
}

// addWrites gives each Application the writes that the controllers would not have made anyway.
func (u *Upgrade) addWrites(model *analysis.Model) {
	anyway := simulate.New(model)
	for _, key := range u.Apps {
		anyway.Refresh(key)
	}
	anyway.Settle()
	byKey := map[object.Key]*Application{}
	for _, app := range u.Applications {
		byKey[app.Key] = app
	}
	for _, write := range u.Simulation.Writes {
		if slices.ContainsFunc(anyway.Writes, func(w simulate.Write) bool {
			return w.Key == write.Key && w.Verb == write.Verb && w.By == write.By
		}) {
			continue
		}
		owner := write.By
		if argocd.IsApplicationSet(owner) {
			owner = write.Key
		}
		if byKey[owner] == nil {
			byKey[owner] = &Application{Key: owner}
			if u.Before.App(owner) != nil {
				byKey[owner].Before = u.Before.Analyze(owner)
				byKey[owner].Restarted = u.Restarted.Analyze(owner)
			}
			u.Applications = append(u.Applications, byKey[owner])
		}
		byKey[owner].Writes = append(byKey[owner].Writes, write)
	}
	for _, app := range u.Applications {
		if u.Simulation.Model.App(app.Key) != nil {
			app.After = u.Simulation.Model.Analyze(app.Key)
		}
	}
}

// SyncStatus returns the sync status that follows from an Application's objects.
func SyncStatus(app *analysis.App) string {
	if _, fails := app.Status.ComparisonError(); fails || app.Status.Sync.Status == argocd.Unknown {
		return argocd.Unknown
	}
	differs := func(r *drift.Resource) bool {
		return r.OutOfSync() && (r.Presence != drift.Extra || !autosync.IgnoresExtraneous(r))
	}
	if slices.ContainsFunc(app.Resources, differs) || app.NamespaceMetadataChanged() {
		return argocd.OutOfSync
	}
	return argocd.Synced
}
