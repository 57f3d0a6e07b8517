package syncs

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/apply"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var willFail = &checks.Code{
	Name:     "sync-will-fail",
	Family:   checks.Syncs,
	Severity: report.Error,
	Summary:  "The next sync fails on an object.",
	Explanation: `The sync is computed as Argo CD and the API server would run it. It fails where the project
forbids a kind or a namespace, where the cluster does not serve a kind or its version, where Git changes an
immutable field, has a value of the wrong type or one that the server owns, or where what Git sets collides with what
the live object keeps: a Recreate strategy with the default rollingUpdate, two ports with one name, a value beside a
valueFrom. Admission webhooks and most other validation are not run.`,
	SyncRisk:      true,
	RefusesObject: true,
}

var refusedSync = checks.Check{Codes: []*checks.Code{willFail}, App: checkRefusedSync}

func checkRefusedSync(app *analysis.App) (found []checks.Finding) {
	for _, rejected := range rejections(app) {
		// A shared object has a finding of its own, and so has the failure of the last sync.
		if rejected.Refusal.By != sync.SharedResource && !app.FailedToSync(rejected.Key) {
			found = append(found, explainRejection(app, willFail, "the next sync fails", rejected))
		}
	}
	// An object that is in sync passes a plain apply.
	mayFail := app.Where(func(r *drift.Resource) bool {
		return r.OutOfSync() || r.Options.Has(syncoptions.Replace) || r.Options.Has(syncoptions.Force)
	})
	drift.PrepareSyncs(mayFail)
	for _, resource := range mayFail {
		refusal := resource.Sync().Refusal
		if refusal == nil {
			continue
		}
		reported := len(resource.Caused(drift.ServerOwned, drift.DuplicateKey)) > 0 || app.FailedToSync(resource.Key)
		if refusal.Reason == apply.DuplicateKey || reported ||
			(resource.Inferred() && resource.SourceMoved()) {
			continue
		}
		subject := checks.Subject{Key: resource.Key, Path: refusal.Path, In: checks.InGit}
		finding := willFail.At(subject, "the next sync fails on %s: %s", resource.Key, describeRefusal(resource)).
			WithFingerprint("")
		found = append(found, withRemedy(finding, resource).WithFixes(proposeForRefusal(app, resource)...))
	}
	return found
}

// describeRefusal says why the API server refuses an object, with the values at fault unless it is a Secret.
func describeRefusal(r *drift.Resource) string {
	refusal := r.Sync().Refusal
	// For a field of a list item the whole item is shown, because the reader recognises it by its other fields.
	shown := func(path object.Path) string {
		if len(path) > 1 && path[len(path)-2].InList {
			path = path.Parent()
		}
		side := "Git's"
		value := r.Target.ValueAt(path)
		if !value.Present {
			side = "the live"
			value = r.Live.ValueAt(path)
		}
		return fmt.Sprintf("%s %s", side, phrase.Clip(object.JSON(value.Data), 120))
	}
	switch {
	case r.Key.IsSecret():
	case refusal.Reason == apply.Exclusive:
		return fmt.Sprintf("%v (%s against %s)", refusal, shown(refusal.Path), shown(refusal.Other))
	case refusal.Reason == apply.MissingMergeKey || refusal.Reason == apply.WrongType:
		return fmt.Sprintf("%v (%s)", refusal, shown(refusal.Path))
	}
	return refusal.Error()
}

const unknownFieldRemedy = "correct or remove the field; if a newer release has it, update the CustomResourceDefinition"

// withRemedy adds the way out of a refusal for which there may be no patch.
func withRemedy(finding checks.Finding, r *drift.Resource) checks.Finding {
	switch reason := r.Sync().Refusal.Reason; {
	case reason == apply.UnknownField && !kinds.HasGoType(r.Target.GVK()):
		return finding.WithNote("%s", unknownFieldRemedy)
	case reason == apply.Immutable && r.Options.Has(syncoptions.Replace):
		return finding.WithClause("; Replace=true updates it in place, and creates it anew only with Force=true")
	}
	return finding
}

// proposeForRefusal proposes the changes that let the object sync, least drastic first.
func proposeForRefusal(app *analysis.App, r *drift.Resource) []checks.Proposal {
	refusal := r.Sync().Refusal
	var proposals []checks.Proposal
	switch refusal.Reason {
	case apply.Immutable:
		proposals = proposeForImmutable(app, r, refusal.Path)
	case apply.Exclusive:
		proposals = proposeForExclusive(r, refusal)
	case apply.ServerOwned:
		proposals = append(proposals, checks.ProposeRemoveServerOwned(r))
	case apply.StaleLastApplied:
		proposals = append(proposals, checks.ProposeForget(r, checks.ServerOwnedIn(r, r.Live.LastApplied())...))
	case apply.ForceWithServerSide:
		proposals = append(proposals, checks.ProposeWithoutOption(app, r, syncoptions.Force))
	case apply.TooLong:
		proposals = append(annotateInGit(app, r.Key, syncoptions.ServerSideApply),
			checks.ProposeOption(app, syncoptions.ServerSideApply))
	case apply.UnknownField:
		remove := checks.ProposeRemoveFromGit(r, []drift.Field{{Path: refusal.Path}}).WithRole(checks.Choice)
		proposals = append(proposeForMisfit(r, refusal.Path), remove)
	case apply.WrongType:
		proposals = proposeForMisfit(r, refusal.Path)
	}
	if len(proposals) == 0 && refusal.Reason != apply.Immutable {
		proposals = proposeLivePatch(r, refusal)
	}
	for i := range proposals {
		proposals[i].Releases = true
	}
	return proposals
}

// proposeForMisfit proposes the correction of a field that does not fit the schema.
func proposeForMisfit(r *drift.Resource, path object.Path) []checks.Proposal {
	for _, misfit := range kinds.SchemaOf(r.Target, r.Schema()).Misfits(r.Target) {
		if misfit.Path.Overlaps(path.Positional()) {
			return checks.ProposeCorrection(r, misfit)
		}
	}
	return nil
}

// proposeLivePatch looks for the smallest part of the live object that lets the sync pass once it is as Git has it.
// That is for a manifest that is valid by itself, and fails only as it is merged with what the cluster keeps.
func proposeLivePatch(r *drift.Resource, refusal *apply.Refusal) []checks.Proposal {
	if r.Live == nil || r.Key.IsSecret() {
		return nil
	}
	for path := refusal.Path; len(path) > 1; path = path.Parent() {
		patched, err := r.Live.With(object.Become(path, r.Target.ValueAt(path)))
		if err != nil || object.Equal(patched, r.Live) || r.WithLive(patched).Sync().Refusal != nil {
			continue
		}
		proposal := checks.ProposeSetLive(r, path)
		isLiveEdit := func(f drift.Field) bool { return f.Path.Overlaps(path) && !f.Cause.FromGit() }
		if slices.ContainsFunc(r.Fields, isLiveEdit) {
			proposal.Role = checks.KeepGit
		}
		return []checks.Proposal{proposal}
	}
	return nil
}

// proposeForImmutable proposes the ways around a change to an immutable field. The last is to recreate the object.
func proposeForImmutable(app *analysis.App, r *drift.Resource, path object.Path) (proposals []checks.Proposal) {
	if !r.Target.Has(path) && r.Live.LastApplied().Has(path) && !r.Options.Has(syncoptions.Replace) {
		proposals = append(proposals, checks.ProposeForget(r, path))
	}
	fields := slices.DeleteFunc(r.In(report.Drifted), func(f drift.Field) bool {
		isElsewhere := !f.Path.HasPrefix(path[:min(len(path), 2)]) && !f.Path.Overlaps(path)
		return isElsewhere || (!f.Desired.Present && !r.Live.LastApplied().Has(f.Path))
	})
	if len(fields) > 0 {
		proposals = append(proposals, checks.ProposeKeepLive(r, fields).WithRole(checks.KeepLive))
	}
	if keepsPodsWhenReplaced(r) {
		proposals = append(proposals, proposeOrphaning(r))
	}
	loss := sync.LostWith(r.Key, sync.TakenWith(app, r)...)
	// With Replace=true alone, every sync fails, also the one after the object has been created again.
	if r.Options.Has(syncoptions.Replace) && loss == "" {
		for _, force := range annotateInGit(app, r.Key, syncoptions.Force) {
			force.Destructive = true
			proposals = append(proposals, force.WithCaution("every sync then deletes it, and creates it again"))
		}
	}
	recreate := checks.Proposal{
		Title:       "delete " + r.Key.String() + ", and sync to create it again",
		Delete:      []object.Key{r.Key},
		Destructive: true,
	}
	recreate.Sync = &checks.Sync{Resources: recreate.Delete}
	if loss != "" {
		recreate = recreate.WithRole(checks.Choice).WithCaution("%s", loss)
	}
	return append(proposals, recreate)
}

// keepsPodsWhenReplaced reports whether an object is a StatefulSet that would adopt the pods of the live one.
func keepsPodsWhenReplaced(r *drift.Resource) bool {
	selector := object.At("spec", "selector")
	isStatefulSet := r.Key.Group == "apps" && r.Key.Kind == "StatefulSet"
	return isStatefulSet && r.Target.ValueAt(selector).Equal(r.Live.ValueAt(selector))
}

func proposeOrphaning(r *drift.Resource) checks.Proposal {
	keys := []object.Key{r.Key}
	return checks.Proposal{
		Title:  "replace " + r.Key.String() + ", and keep its pods and volume claims",
		Delete: keys, Orphans: true, Sync: &checks.Sync{Resources: keys}, Destructive: true,
	}.WithCaution("the claims that exist stay as they are; to give one more room, patch its storage request")
}

// proposeForExclusive handles two fields that exclude each other, one in Git and one only in the cluster. It proposes
// one patch to the live object that removes the second and sets the first.
func proposeForExclusive(r *drift.Resource, refusal *apply.Refusal) []checks.Proposal {
	liveOnly := refusal.Path
	declared := refusal.Other
	if !liveOnly.Parent().Equal(declared.Parent()) && liveOnly.Parent().Parent().Equal(declared.Parent().Parent()) {
		liveOnly = liveOnly.Parent()
		declared = declared.Parent() // two items of one list
	}
	if r.Target.Has(liveOnly) {
		liveOnly, declared = declared, liveOnly
	}
	if r.Target.Has(liveOnly) || !r.Live.Has(liveOnly) || !r.Target.Has(declared) {
		return nil
	}
	proposal := checks.ProposeSetLive(r, liveOnly, declared)
	if r.WriterOf(liveOnly).IsForeign() {
		proposal.Role = checks.KeepGit
	}
	return []checks.Proposal{proposal}
}
