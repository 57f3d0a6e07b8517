package steps

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/commands"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/draft"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/jsonpatch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// player takes a fix's steps in a simulation, as a user would in the cluster.
type player struct {
	builder *builder
	sim     *simulate.Simulation
	// base is the state before the fix, and app the Application that it is for.
	base *analysis.Model
	app  object.Key
	// selective keeps a sync to its objects even when it ships a new revision.
	selective bool
	// delivery waits for the last commit to reach an Application or an ApplicationSet.
	delivery *report.Wait
}

// play takes the steps from the state before the fix, and lets the controllers settle after each. On the way it fills
// in the steps that build left empty, and what to wait for after each.
func (b *builder) play(steps []step, selective bool) (*simulate.Simulation, error) {
	p := &player{builder: b, sim: simulate.New(b.Base), base: b.Base, app: b.App, selective: selective}
	all := steps
	for len(steps) > 0 {
		count := 1
		for count < len(steps) && takenTogether(steps[0], steps[count]) {
			count++
		}
		before := p.sim.Model.Fork()
		if err := p.take(steps[:count]); err != nil {
			return nil, err
		}
		// Settling would let the running sync end by itself, and leave none to terminate.
		endsSync := count < len(steps) && steps[count].write.Kind == draft.Terminate
		if b.Base.KnowsStatus() && !endsSync {
			p.sim.Settle()
			p.deliver(steps[:count], before)
		}
		steps = steps[count:]
	}
	countRecreation(all)
	pushTogether(all)
	return p.sim, nil
}

// pushTogether moves the wait after a commit past the commits that follow it and have none. Nothing would hold the next
// command back until those were pushed, and it was played as if they had been.
func pushTogether(steps []step) {
	for i := 1; i < len(steps); i++ {
		if steps[i-1].commit != nil && steps[i].commit != nil && steps[i].Wait == nil {
			steps[i].Wait, steps[i-1].Wait = steps[i-1].Wait, nil
		}
	}
}

// countRecreation lets a deletion count as done once the sync that creates the object again has started.
func countRecreation(steps []step) {
	syncAt := slices.IndexFunc(steps, func(s step) bool { return s.write.Kind == draft.StartSync })
	for i := range steps[:max(syncAt, 0)] {
		if steps[i].write.Kind == draft.DeleteLive {
			steps[i].Done = commands.AnyOf(steps[i].Done, steps[syncAt].Done)
		}
	}
}

// takenTogether reports whether two steps are played as one: edits that go in one commit, or patches to the live
// objects of the Application.
func takenTogether(a, b step) bool {
	if a.commit != nil && b.commit != nil {
		return a.commit.App == b.commit.App && a.commit.Source.Path.Equal(b.commit.Source.Path)
	}
	return a.patchesLive() && b.patchesLive()
}

func (s step) patchesLive() bool {
	return s.commit == nil && s.write.Kind == draft.Patch && s.write.Layer == checks.OnLive
}

// take plays one step, or several that are taken together.
func (p *player) take(steps []step) error {
	s := &steps[0]
	w := s.write
	switch {
	case s.commit != nil:
		return p.sim.Commit(oneCommit(steps))
	case w.Kind == draft.StartSync:
		p.sync(s)
	case w.Kind == draft.Terminate:
		s.Step = p.builder.terminateStep(p.sim.Model.Analyze(p.app))
		p.sim.Terminate(p.app)
	case w.Kind == draft.DeleteLive:
		s.Step = p.builder.deleteStep(p.sim.Model.Analyze(p.app), w)
		p.sim.DeleteLive(p.app, w.Key)
	case w.Layer == checks.OnLive || w.Layer == checks.InGit:
		changes := make([]simulate.ObjectChange, len(steps))
		for i, s := range steps {
			changes[i] = simulate.ObjectChange{Key: s.write.Key, Edits: s.write.Edits}
		}
		if w.Layer == checks.InGit {
			return p.sim.EditManifests(p.app, changes...) // a file that check -f read
		}
		return p.sim.PatchLive(p.app, changes...)
	default:
		if w.AfterCommit && p.delivery != nil && s.Command != "" {
			s.Command = commands.AfterWaiting(p.deliveryTo(w.Key), s.Command)
		}
		if err := p.sim.Patch(w.Key, w.Edits...); err != nil || !p.base.KnowsStatus() {
			return err
		}
		return p.sim.Notice(w.Key, w.Edits...)
	}
	return nil
}

// deliveryTo returns the wait for the commits so far to reach an Application. Each of several gets them in its own
// time.
func (p *player) deliveryTo(key object.Key) *report.Wait {
	if key == p.app || !argocd.IsApplication(key) {
		return p.delivery
	}
	specOf := func(model *analysis.Model) object.Object {
		doc := model.Doc(key)
		return object.Object{"apiVersion": doc["apiVersion"], "kind": doc["kind"], "spec": doc["spec"]}
	}
	until := p.builder.Basis().InHub(key).Passes(jsonpatch.Arrived(specOf(p.base), specOf(p.sim.Model)))
	if until == "" {
		return p.delivery
	}
	return &report.Wait{Until: until, Refresh: p.refreshOfParent(key)}
}

// oneCommit joins the commits of several steps. Steps for the files of one change share a commit, which counts once.
func oneCommit(steps []step) simulate.PlannedCommit {
	all := *steps[len(steps)-1].commit
	all.Changes = nil
	all.Files = nil
	for i, s := range steps {
		if i == 0 || s.commit != steps[i-1].commit {
			all.Changes = append(all.Changes, s.commit.Changes...)
			all.Files = append(all.Files, s.commit.Files...)
		}
	}
	return all
}

// sync fills in the step of a sync, and plays it.
func (p *player) sync(s *step) {
	app := p.sim.Model.Analyze(p.app)
	asked := syncRequest(app, s.write.Sync, p.selective)
	s.Step = p.builder.syncStep(app, asked)
	if err := syncBlocker(app); err != nil {
		p.builder.Notes.BlockAndWarn(err)
	}
	if paused := app.Forecast.Pause; paused != nil {
		p.builder.Notes.Caution("%s is %s, and this sync goes ahead all the same", app.Key.Name, paused)
	}
	if len(app.Model.Chain(app.Key)) > 1 && s.Command != "" {
		s.Command = p.afterRulesArrive(app, s.Command)
	}
	p.sim.Sync(p.app, asked)
}

// afterRulesArrive makes a sync's command wait until the Application's owner has passed on the plan's new ignore rules.
// The sync options are part of the operation, but the rules that protect live values are read from the spec.
func (p *player) afterRulesArrive(app *analysis.App, command string) string {
	read := app.Model.AsRead(app.Key).Doc
	rules := app.Doc.ValueAt(argocd.PathIgnoreDifferences)
	withRules, _ := read.With(object.Become(argocd.PathIgnoreDifferences, rules)) // every Application has a spec
	until := p.builder.Basis().InHub(app.Key).Passes(jsonpatch.Arrived(read, withRules))
	if until == "" {
		return command
	}
	return commands.AfterWaiting(&report.Wait{Until: until, Refresh: p.refreshOfParent(app.Key)}, command)
}

// refreshOfParent returns the command that makes the Application above an object look at Git, or "".
func (p *player) refreshOfParent(key object.Key) string {
	chain := p.base.Chain(key)
	for _, owner := range slices.Backward(chain[:len(chain)-1]) {
		if argocd.IsApplication(owner) {
			return commands.Refresh(p.base.Hub(), owner)
		}
	}
	return ""
}

// deliver plays a commit through to its Application or ApplicationSet, and gives the last of the steps a wait that
// ends once they have had their effect. before is the state before these steps.
func (p *player) deliver(steps []step, before *analysis.Model) {
	for _, s := range steps {
		if s.commit != nil && s.write.Layer == checks.Owned {
			p.sim.Deliver(s.commit.App, s.write.Key)
			p.sim.Settle()
			p.assumeDelivered(s, before)
		}
	}
	last := &steps[len(steps)-1]
	if last.Wait == nil && last.write.Kind.IsEdit() {
		last.Wait = p.untilArrived(last, before)
		if last.Wait != nil && last.commit != nil {
			p.delivery = last.Wait
		}
	}
	if last.Wait == nil && last.Command != "" && last.write.Kind != draft.Terminate {
		last.Wait = p.untilCompared(last.write)
	}
}

// untilArrived returns a wait for a controller to pass a step's change on, or nil if none does.
func (p *player) untilArrived(s *step, before *analysis.Model) *report.Wait {
	// The fix's own Application is the last to change, so once it has changed, so has everything above it.
	for _, key := range []object.Key{p.app, s.write.Key} {
		if s.commit == nil && key == s.write.Key {
			continue // the step's own command makes this change
		}
		was := withoutLastApplied(before.Doc(key))
		now := withoutLastApplied(p.sim.Model.Doc(key))
		until := p.builder.Basis().InHub(key).Passes(jsonpatch.Arrived(was, now))
		if until == "" {
			continue
		}
		wait := &report.Wait{For: "the change to reach " + key.String(), Until: until}
		if s.commit != nil {
			wait.Refresh = commands.Refresh(p.base.Hub(), s.commit.App)
		}
		return wait
	}
	return nil
}

// untilCompared returns a wait for Argo CD to compare the Application that a write affects, or nil if it may never.
func (p *player) untilCompared(w draft.Write) *report.Wait {
	if app := p.base.App(p.app); app != nil && app.Deleting() {
		return nil
	}
	if w.Layer == checks.OnLive {
		return commands.UntilCompared(p.base.Hub(), p.app)
	}
	if !argocd.IsApplication(w.Key) || p.sim.Model.App(w.Key) == nil {
		return nil
	}
	if p.sim.Model.Analyze(w.Key).Forecast.State == report.AutoSyncSkipped {
		return nil
	}
	return commands.UntilCompared(p.base.Hub(), w.Key)
}

// assumeDelivered applies a committed change directly to its Application or ApplicationSet. It is for when the parent's
// manifest of that object was not read, so that the parent's sync cannot be simulated.
func (p *player) assumeDelivered(s step, before *analysis.Model) {
	parent := p.sim.Model.App(s.commit.App)
	if parent == nil || p.sim.Model.Analyze(parent.Key).Resource(s.write.Key).Target != nil ||
		!object.Equal(before.Doc(s.write.Key), p.sim.Model.Doc(s.write.Key)) {
		return
	}
	if err := p.sim.AssumeDelivered(parent.Key, s.write.Key, s.write.Edits...); err == nil {
		p.sim.Settle()
	}
}

func withoutLastApplied(doc object.Object) object.Object {
	bare, _ := doc.With(object.RemoveAt(argocd.AnnotationPath(object.LastApplied))) // removing cannot fail
	return bare
}
