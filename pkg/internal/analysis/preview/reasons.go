package preview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/autosync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Reason says why an object is affected so, and when.
func (p *Preview) Reason(app *Application, o *Object) string {
	var parts []string
	add := func(applies bool, format string, args ...any) {
		if applies {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	switch {
	case o.Refusal != nil:
		return "the sync fails on it, because " + o.Refusal.Message
	case o.Unwritten != sync.NoReason:
		return o.Unwritten.String()
	case o.With != object.Key{}:
		parts = append(parts, "Kubernetes deletes it with "+o.With.String())
		add(sync.LostWith(o.Key) != "", "%s", sync.LostWith(o.Key))
	case o.Removal != nil:
		parts = append(parts, o.Removal.Explain())
		add(o.Effect == report.EffectPrune && o.Removal.Loss() != "", "%s", o.Removal.Loss())
	case o.Replaces != nil:
		parts = append(parts, o.whatItReplaces(app))
	case o.Effect == report.EffectRun:
		parts = append(parts, "it is a hook")
	case o.Effect == report.EffectReplace:
		parts = append(parts,
			strings.TrimSuffix("the sync deletes it and creates it again; "+sync.LostWith(o.Key), "; "))
	case o.Incidental:
	case !o.InGit && len(o.Reverts) == 0 && app.Change != report.EffectDelete:
		parts = append(parts, "its manifest does not change, but the sync applies every object")
	}
	add(o.Incidental, "any merge would do this, since the Application is OutOfSync")
	add(len(o.Reverts) > 0, "this undoes the live edit of %s", phrase.List(drift.Paths(o.Reverts)))
	add(len(o.Ignored) > 0, "an ignore rule keeps %s out", phrase.List(o.IgnoredPaths()))
	add(o.Withheld != "", "%s", o.Withheld)
	add(o.Restarts, "its pods restart")
	add(o.Frozen != "", "its pods stay as they are, since %s", o.Frozen)
	add(len(o.Stale) == 1, "%s keeps the old data until restarted", phrase.List(o.Stale))
	add(len(o.Stale) > 1, "%s keep the old data until restarted", phrase.List(o.Stale))
	if when := p.When(app.Key, o.Lands, o.Timing); when != "" {
		parts = append(parts, when)
	}
	return cmp.Or(strings.Join(parts, "; "), "its manifest changes")
}

// whatItReplaces says what becomes of the predecessor of a new object.
func (o *Object) whatItReplaces(app *Application) string {
	if o.Replaces.App != app.Key {
		return strings.TrimSuffix("the old Application deletes it, and the new one creates it again; "+
			sync.LostWith(o.Key), "; ")
	}
	old := app.find(o.Replaces.Key)
	fate := "the old one stays, since nothing prunes it"
	if old.Effect == report.EffectPrune || old.Effect == report.EffectWait {
		fate = "the old one is pruned"
	}
	if o.Replaces.Regenerated {
		return "its name follows its content, and " + fate
	}
	if loss := sync.LostWith(old.Key); loss != "" && old.Effect != report.EffectLeave {
		fate += "; " + loss
	}
	return "it is a new object, and " + fate
}

// IgnoredPaths lists the fields that a rule keeps out.
func (o *Object) IgnoredPaths() (paths []object.Path) {
	for _, ignored := range o.Ignored {
		paths = append(paths, ignored.Path)
	}
	return paths
}

// When says what a change to an Application or to one of its objects waits for.
func (p *Preview) When(app object.Key, lands report.Landing, timing simulate.Timing) string {
	held := timing.Held
	switch {
	case lands == report.LandsAtOnce:
		return "it lands at once"
	case lands == report.LandsMaybe:
		return "this happens only if its Application syncs before its parent or the object's new owner does"
	case lands == report.LandsUnknown:
		return "it lands at once, unless a sync window of a project that was not read holds it"
	case held == nil:
		return timing.Wait.String()
	}
	ofWhom := ""
	if held.Key != app {
		ofWhom = " of " + held.Key.Name
	}
	if manifests := p.Simulation.Manifests[held.Key]; manifests != nil && manifests.Unwatched {
		awaited := "a manual sync"
		if held.Forecast.SelfHeal {
			awaited = "self-heal"
		}
		if held.Install.Version.Has(argocd.SyncsUnwatchedLater) {
			awaited = "a change to a live object or " + awaited
		}
		return "manifest-generate-paths does not cover the change, so it waits for " + awaited + ofWhom +
			", and perhaps for a hard refresh"
	}
	if held.Forecast.Decision == autosync.PolicyOff {
		return "it waits for a manual sync" + ofWhom
	}
	return fmt.Sprintf("the sync%s waits: %s", ofWhom, held.Forecast.Reason())
}

var participles = []struct {
	report.Effect
	word string
}{
	{report.EffectDelete, "deleted"}, {report.EffectPrune, "pruned"}, {report.EffectWait, "pruned once approved"},
	{report.EffectReplace, "replaced"}, {report.EffectUpdate, "updated"}, {report.EffectCreate, "created"},
}

var landings = []struct {
	report.Landing
	words string
}{
	{"", ""}, {report.LandsAtOnce, " right away"}, {report.LandsWindow, " when a sync window opens"},
	{report.LandsManualSync, " on a manual sync"}, {report.LandsLater, " later"}, {report.LandsMaybe, " in a race"},
	{report.LandsUnknown, " at a time that is not known"},
}

// Summary is one sentence, which starts with the Application's name and has no other name in it, so that those which
// change alike read alike.
func (p *Preview) Summary(app *Application) string {
	var parts []string
	if app.Own != nil {
		parts = append(parts, p.ownChange(app))
	}
	for _, landing := range landings {
		if effects := app.effectsThatLand(landing.Landing); len(effects) > 0 {
			parts = append(parts, "has "+phrase.List(effects)+landing.words)
		}
	}
	tally := func(format, noun string, test func(*Object) bool) {
		if n := app.count(test); n > 0 {
			parts = append(parts, fmt.Sprintf(format, phrase.Count(n, noun)))
		}
	}
	tally("restarts %s", "workload", func(o *Object) bool { return o.Restarts })
	tally("runs %s", "hook", func(o *Object) bool {
		return o.Effect == report.EffectRun && o.Lands != report.LandsNever
	})
	tally("loses live edits to %s", "object", func(o *Object) bool { return len(o.Reverts) > 0 })
	tally("fails to sync %s", "object", func(o *Object) bool { return o.Refusal != nil })
	tally("leaves %s in the cluster unchanged", "object", func(o *Object) bool {
		return o.shownEffect() == report.EffectLeave
	})
	switch backlog := len(app.Manifests.Backlog); {
	case app.Breaks():
		parts = append(parts, "does not render")
	case app.Invalid != nil:
		parts = append(parts, "is refused by Argo CD")
	case len(app.Unknowns) > 0:
		parts = append(parts, "may change in ways that could not be computed")
	case backlog > 0:
		parts = append(parts,
			fmt.Sprintf("has %s waiting for the same sync already", phrase.Count(backlog, "other object")))
	}
	if app.IsIncidental() {
		parts = append(parts, "any merge would do that")
	}
	return app.Key.Name + " " + strings.Join(parts, "; ") + "."
}

// effectsThatLand counts the objects that change at one time, as in "2 objects deleted" and "1 created".
func (a *Application) effectsThatLand(lands report.Landing) []string {
	var effects []string
	for _, participle := range participles {
		n := a.count(func(o *Object) bool { return o.shownEffect() == participle.Effect && o.Lands == lands })
		switch {
		case n == 0:
		case len(effects) == 0:
			effects = append(effects, phrase.Count(n, "object")+" "+participle.word)
		default:
			effects = append(effects, fmt.Sprint(n, " ", participle.word))
		}
	}
	return effects
}

// shownEffect counts a regenerated object as one update, and not as a creation and a deletion.
func (o *Object) shownEffect() report.Effect {
	switch {
	case o.Superseded:
		return ""
	case o.Replaces != nil && o.Replaces.Regenerated:
		return report.EffectUpdate
	}
	return o.Effect
}

func (a *Application) count(test func(*Object) bool) int {
	n := 0
	for _, o := range a.Objects {
		if test(o) {
			n++
		}
	}
	return n
}

// ownChange says what happens to the Application itself.
func (p *Preview) ownChange(app *Application) string {
	var when string
	for _, landing := range landings {
		if lands := p.Landing(app.Own.Timing); lands == landing.Landing && lands != report.LandsAtOnce {
			when = strings.Replace(landing.words, "manual sync", "manual sync of its parent", 1)
		}
	}
	switch app.Change {
	case report.EffectCreate:
		return "is created" + when
	case report.EffectDelete:
		if p.RenamedTo(app) != nil {
			return "is deleted" + when + ", for a new name"
		}
		return "is deleted" + when
	}
	return "gets another " + phrase.List(object.PathsOf(app.Own.Changes)) + when
}
