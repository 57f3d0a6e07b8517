package commits

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/preview"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/secrets"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// checkMerge finds what a merge breaks, deletes or undoes, and which of its changes never reach the cluster.
func checkMerge(p *preview.Preview) (found []checks.Finding) {
	for _, key := range slices.SortedFunc(maps.Keys(p.Simulation.Stalled), object.Key.Compare) {
		effect := "stops generating, and none of its Applications changes"
		if _, goesOn := errors.AsType[appset.RepeatedName](p.Simulation.Stalled[key]); goesOn {
			effect = "passes over an Application, and still deletes any that it no longer generates"
		}
		found = append(found, willFail.At(checks.Subject{Key: key, In: checks.Direct}, "%s %s: %v", key, effect,
			p.Simulation.Stalled[key]))
	}
	for _, deadlock := range p.Simulation.Deadlocks {
		if app := p.Of(deadlock.By); app != nil {
			found = append(found, willFail.At(checks.Subject{Key: deadlock.Waiter.Key, In: checks.InGit},
				"the sync is deadlocked: %s", deadlock.Deadlock).InApp(app.App))
		}
	}
	for _, app := range p.Applications {
		ofApp := slices.Concat(failures(app), deletion(p, app), contested(p, app), recreatedData(app),
			reverts(p, app), unappliedChanges(p, app))
		for _, finding := range ofApp {
			found = append(found, finding.InApp(app.App))
		}
	}
	return slices.Concat(found, redefined(p), blockedByApplicationSets(p), unrenderedChanges(p))
}

// failures reports an Application that does not render or sync after the merge. Objects that are refused with the same
// message share one finding.
func failures(app *preview.Application) (found []checks.Finding) {
	manifests := app.Manifests
	subject := checks.OnApp(app.App, nil)
	if sources := app.Sources(); len(sources) == 1 {
		subject.Path = sources[0].Path
	}
	switch {
	case app.Breaks():
		found = append(found, willFail.At(subject, "Argo CD cannot render the result, and syncs nothing: %v",
			cmp.Or(errors.Unwrap(manifests.Err), manifests.Err)))
	case app.Invalid != nil:
		found = append(found,
			willFail.At(checks.OnApp(app.App, app.Invalid.Path), "Argo CD refuses the Application: %s",
				app.Invalid.Message))
	case source.IsFault(manifests.Interim) && app.Own != nil && app.Own.Held != nil:
		found = append(found, willFail.At(subject, "until %s is synced, Argo CD cannot render the result: %v",
			app.Own.Held.Key.Name, cmp.Or(errors.Unwrap(manifests.Interim), manifests.Interim)).
			WithSeverity(report.Warning))
	}
	refusedWith := map[string][]object.Key{}
	for _, o := range app.Objects {
		if o.Refusal != nil {
			refusedWith[o.Refusal.Message] = append(refusedWith[o.Refusal.Message], o.Key)
		}
	}
	for _, o := range app.Objects {
		if o.Refusal != nil && refusedWith[o.Refusal.Message][0] == o.Key {
			found = append(found, willFail.At(checks.Subject{Key: o.Key, Path: o.Refusal.Path, In: checks.InGit},
				"the sync fails on %s: %s", phrase.List(refusedWith[o.Refusal.Message]), o.Refusal.Message))
		}
	}
	return found
}

// deletion reports an Application that the merge deletes, and what is deleted with it.
func deletion(p *preview.Preview, app *preview.Application) []checks.Finding {
	if app.Change != report.EffectDelete {
		return nil
	}
	var data, others []object.Key
	for _, o := range app.Objects {
		switch {
		case o.Effect == report.EffectLeave || o.Effect == report.EffectRun:
		case sync.LostWith(o.Key) != "":
			data = append(data, o.Key)
		default:
			others = append(others, o.Key)
		}
	}
	verb := "deletes"
	if app.Own.Raced {
		verb = "may delete"
	}
	finding := deletesApplication.At(checks.Subject{Key: cmp.Or(app.Own.By, app.Key), In: checks.Direct},
		"the merge %s %s", verb, app.Key)
	if renamed := p.RenamedTo(app); renamed != nil {
		finding.Message = fmt.Sprintf("the merge renames %s to %s, which deletes the old one", app.Key,
			renamed.Key.Name)
	}
	switch {
	case len(data)+len(others) > 0:
		finding = finding.WithClause(", and with it %s", phrase.List(slices.Concat(data, others)))
		if slices.ContainsFunc(app.Objects, func(o *preview.Object) bool { return p.NewOwnerOf(app, o) != nil }) {
			if slices.ContainsFunc(others, kinds.KeepsPods) {
				finding = finding.WithNote("that is an outage: the old pods stop, whether or not new ones are ready")
			}
			finding = finding.WithNote("%s", planTheMove)
		} else {
			finding = finding.WithNote("to keep its objects, first %s, in a merge of its own", howToKeepObjects(app))
		}
	case len(app.Unknowns) > 0:
		finding = finding.WithClause("; what goes with it is not known")
	case len(app.Objects) > 0 && p.RenamedTo(app) != nil:
		finding = finding.WithClause("; its objects stay for the new one")
	case slices.ContainsFunc(app.Objects, func(o *preview.Object) bool { return p.NewOwnerOf(app, o) != nil }):
		finding = finding.WithClause("; its objects stay, for the Application that declares them now")
	case len(app.Objects) > 0:
		finding = finding.WithClause("; its objects stay, and nothing manages them")
	}
	if len(data) > 0 {
		finding = finding.WithClause("; the data in %s is lost", phrase.List(data))
	}
	if lands := p.Landing(app.Own.Timing); lands != report.LandsAtOnce && lands != "" {
		finding = finding.WithNote("%s", p.When(app.Key, lands, app.Own.Timing))
	}
	return []checks.Finding{finding}
}

const planTheMove = "fix --base gives the steps that reach the same end, and delete nothing that is to stay"

// howToKeepObjects says what stops the cascade of an Application.
func howToKeepObjects(app *preview.Application) string {
	switch {
	case app.Set == nil:
		return "remove its resources finalizer"
	case len(app.Set.Doc.List("spec", "template", "metadata", "finalizers")) > 0:
		return "take the resources finalizer out of the template, and set preserveResourcesOnDeletion"
	}
	return "set preserveResourcesOnDeletion on the ApplicationSet"
}

// contested reports the objects that the merge gives to another Application, and that this one may prune first.
func contested(p *preview.Preview, app *preview.Application) (found []checks.Finding) {
	for _, o := range app.Objects {
		if o.Effect != report.EffectPrune || o.Lands == report.LandsNever {
			continue
		}
		if to := p.NewOwnerOf(app, o); to != nil {
			finding := racesMove.At(checks.Subject{Key: o.Key, In: checks.OnLive},
				"%s moves to %s, and is deleted if %s syncs first", o.Key, to.Key.Name, app.Key.Name)
			if o.Removal != nil && o.Removal.Loss() != "" {
				finding = finding.WithClause("; %s", o.Removal.Loss())
			}
			found = append(found, finding.WithNote("%s", planTheMove))
		}
	}
	return found
}

// recreatedData reports the data that is lost as the sync deletes an object to create it again.
func recreatedData(app *preview.Application) (found []checks.Finding) {
	for _, o := range app.Objects {
		var taken []object.Key
		for _, other := range app.Objects {
			if o.Effect == report.EffectReplace && other.With == o.Key {
				taken = append(taken, other.Key)
			}
		}
		if loss := sync.LostWith(o.Key, taken...); o.Effect == report.EffectReplace && loss != "" {
			found = append(found, losesData.At(checks.Subject{Key: o.Key, In: checks.OnLive},
				"the sync deletes %s and creates it again, and %s", o.Key, loss))
		}
	}
	return found
}

// reverts reports the live edits that the sync after the merge undoes, and the pods that it leaves with old data.
func reverts(p *preview.Preview, app *preview.Application) (found []checks.Finding) {
	for _, o := range app.Objects {
		if len(o.Stale) > 0 {
			found = append(found, needsRestart.At(checks.Subject{Key: o.Key, In: checks.OnLive},
				"the merge changes %s, and nothing restarts %s, whose pods read it only as they start", o.Key,
				phrase.List(o.Stale)))
		}
		if len(o.Reverts) == 0 {
			continue
		}
		first := o.Reverts[0]
		relation := "ships"
		if o.Timing.Held == nil {
			relation = "follows"
		}
		finding := revertsEdit.At(checks.Subject{Key: o.Key, Path: first.Path, In: checks.OnLive},
			"the sync that %s the merge undoes the live edit of %s on %s",
			relation, phrase.List(drift.Paths(o.Reverts)), o.Key)
		if !secrets.IsValue(o.Key, first.Path) && len(o.Reverts) == 1 && first.Live.Present {
			finding = finding.WithClause(", now %s", phrase.Clip(object.JSON(first.Live.Data), 60))
		}
		if release := app.ReleaseBehind(first.Writer); release != nil {
			found = append(found, finding.WithNote("%s is in mid-release, and gives the new version %s by it",
				first.Writer.Rollout, release.Share()).WithNote("merge once that release has ended"))
			continue
		}
		if writer := first.Writer.String(); writer != "" {
			finding = finding.WithNote("it was written by %s", writer)
		}
		if p.Simulation.Manifests[app.Key] == nil || len(app.Manifests.Objects) == 0 {
			finding = finding.WithNote(
				"the merge changes none of its manifests, but any new revision starts a sync of " +
					"an Application that is OutOfSync")
		}
		advice := "to keep it, put it in this change, or pause the Application first"
		if first.Cause == drift.Autoscaled {
			advice = "to leave the field to the autoscaler, first merge what the fix command plans for " + app.Key.Name
		}
		found = append(found, finding.WithNote("%s", advice))
	}
	return found
}

// checkBrokenFiles reports the files of Applications that a merge leaves unreadable.
func checkBrokenFiles(problems []manifests.Problem) (found []checks.Finding) {
	for _, problem := range problems {
		finding := willFail.At(checks.Subject{}, "%s cannot be applied: %s", problem.File, problem.Reason)
		finding.File = &report.Ref{File: problem.File, Line: problem.Line}
		found = append(found, finding)
	}
	return found
}
