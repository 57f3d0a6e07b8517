package steps

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/draft"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/harm"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Simulation is a fix that was played forward.
type Simulation struct {
	Fix report.Fix
	// Model is what the fix leaves once the controllers have settled.
	Model *analysis.Model
	// Played is the simulation itself.
	Played *simulate.Simulation
	// Intended has the Applications and ApplicationSets as the fix changes them, before any sync.
	Intended *simulate.Simulation
	// Blocker is why some step has neither a command nor a diff, or cannot be run now.
	Blocker error
	// Harms are what the fix does beyond what was asked for.
	Harms []harm.Harm
	// InCheckout is set when a checkout turned out to have one of the changes already.
	InCheckout bool
}

// Request says how a draft is to be played and judged.
type Request struct {
	Title  string
	Intent harm.Intent
	// Selective keeps a sync to its objects even when it ships a new revision, and so skips the hooks.
	Selective bool
}

// Simulate turns a draft's writes into steps, plays them, and judges what follows. The draft cannot be used again.
func Simulate(d *draft.Draft, request Request) (Simulation, error) {
	b := &builder{Draft: d}
	steps, err := b.build()
	if err != nil {
		return Simulation{}, err
	}
	sim, err := b.play(steps, request.Selective)
	if err != nil {
		return Simulation{}, err
	}
	if err := b.noteFailures(sim); err != nil {
		return Simulation{}, err
	}
	b.noteUnknowns(sim)
	harms := b.judge(sim, request.Intent)
	for _, found := range harms {
		b.Notes.Destructive = true
		b.Notes.Caution("%s", found)
	}
	if way := harm.WayRound(harms); way != "" {
		b.Notes.Caution("%s", way)
	}
	fix := b.describe(request.Title, steps, b.affected(sim, steps))
	fix.Writes = Writes(sim.Log)
	return Simulation{
		Fix:        fix,
		Model:      sim.Model,
		Played:     sim,
		Intended:   b.Intended,
		Blocker:    b.Notes.Blocker,
		Harms:      harms,
		InCheckout: b.git.inCheckout,
	}, nil
}

// Describe writes out a draft without playing it. It is for one part of a larger fix that has been simulated whole. app
// is the draft's Application before the fix.
func Describe(d *draft.Draft, app *analysis.App, title string) (report.Fix, error) {
	b := &builder{Draft: d}
	steps, err := b.build()
	if err != nil {
		return report.Fix{}, err
	}
	for i, s := range steps {
		switch s.write.Kind {
		case draft.StartSync:
			steps[i].Step = b.syncStep(app, syncRequest(app, s.write.Sync, false))
		case draft.DeleteLive:
			steps[i].Step = b.deleteStep(app, s.write)
		}
		if s.commit != nil && app.Forecast.Automated {
			b.Notes.Caution("a commit starts a sync of every object, so make the like changes in the same one, as " +
				"the fix command does")
		}
	}
	return b.describe(title, steps, nil), nil
}

// judge returns the harms in the simulation of the draft.
func (b *builder) judge(sim *simulate.Simulation, intent harm.Intent) []harm.Harm {
	fix := harm.Fix{Base: b.Base, App: b.App, Superseded: b.Superseded}
	for _, w := range b.Writes {
		if w.Kind == draft.StartSync {
			fix.Syncs = append(fix.Syncs, w.Sync)
		}
	}
	return harm.Judge(fix, sim, intent)
}

// noteFailures warns of the syncs that fail after a fix, and of what Argo CD then refuses. It returns an error if the
// fix's own sync is sure to fail.
func (b *builder) noteFailures(sim *simulate.Simulation) error {
	for _, failure := range sim.Failures {
		if failure.Trigger == simulate.ManualSync && failure.Certain() {
			return fmt.Errorf("a sync would fail on %s, because %w", failure.Key, failure.Refusal)
		}
		if failure.Refusal.By != sync.InvalidSpec {
			b.Notes.Caution("%s of %s then fails on %s, because %v", harm.Agent(failure.Trigger), failure.By.Name,
				failure.Key, failure.Refusal)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(sim.Changed), object.Key.Compare) {
		if sim.Model.App(key) == nil || !sim.Model.KnowsStatus() {
			continue
		}
		if refusal := sync.Validate(sim.Model.Analyze(key)); refusal != nil {
			b.Notes.Caution("Argo CD then refuses %s, and syncs nothing of it, because %v", key.Name, refusal)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(sim.Stalled), object.Key.Compare) {
		b.Notes.Caution("%s then fails, because %v", key, sim.Stalled[key])
	}
	return nil
}

// noteUnknowns warns of each effect that the simulation could not compute.
func (b *builder) noteUnknowns(sim *simulate.Simulation) {
	for _, unknown := range sim.Unknowns {
		b.Notes.Unverified = true
		switch {
		case unknown.App != b.App:
			b.Notes.Caution("in %s, %v", unknown.App.Name, unknown.Err)
		case errors.Is(unknown.Err, source.ErrNeedsFetch):
		// The step in Git has said so already.
		default:
			b.Notes.Caution("%v", unknown.Err)
		}
	}
}

// affected returns the Applications whose spec or whose objects a fix changes.
func (b *builder) affected(sim *simulate.Simulation, steps []step) map[object.Key]bool {
	affected := maps.Clone(sim.Changed)
	for _, write := range sim.Writes {
		toChild := argocd.IsApplication(write.Key) || argocd.IsApplicationSet(write.Key)
		if argocd.IsApplication(write.By) && write.Verb != sync.RunHook && !toChild && !write.Incidental {
			affected[write.By] = true
		}
	}
	for _, unknown := range sim.Unknowns {
		if slices.Contains(b.git.readers, unknown.App) {
			affected[unknown.App] = true
			affected[b.App] = true
		}
	}
	b.dropParents(affected, steps)
	b.addSettingsUsers(affected, steps)
	return affected
}

// dropParents leaves out an Application that only carries a change down to its child.
func (b *builder) dropParents(affected map[object.Key]bool, steps []step) {
	for _, s := range steps {
		if s.commit != nil && s.write.Layer == checks.Owned && s.commit.App != b.App {
			delete(affected, s.commit.App)
		}
	}
}

// addSettingsUsers adds, for a change to argocd-cm, each Application with an object that a changed ignore rule selects.
func (b *builder) addSettingsUsers(affected map[object.Key]bool, steps []step) {
	install := b.Base.Install(b.App)
	if !slices.ContainsFunc(steps, func(s step) bool { return s.write.Key == install.SettingsKey() }) {
		return
	}
	before := b.Base.Settings(install).Rules
	after := b.Model.Settings(b.Model.Install(b.App)).Rules
	changed := occurringOnce(slices.Concat(before, after))
	for _, app := range b.Base.AllApps() {
		selected := func(r argocd.ResourceStatus) bool { return len(ignorediff.Selecting(changed, r.Key)) > 0 }
		if app.Install == install.Namespace && slices.ContainsFunc(app.Status.Resources, selected) {
			affected[app.Key] = true
		}
	}
}

// occurringOnce returns the rules that have no equal in the list.
func occurringOnce(rules []ignorediff.Rule) (single []ignorediff.Rule) {
	for _, rule := range rules {
		count := 0
		for _, other := range rules {
			if object.Equal(rule, other) {
				count++
			}
		}
		if count == 1 {
			single = append(single, rule)
		}
	}
	return single
}
