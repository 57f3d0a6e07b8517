package checks

import (
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/forecast"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/options"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var pruneDisabled = &Code{
	Name: "prune-disabled", Family: Resources, Severity: report.Warning,
	Summary: "An object left Git, and the sync policy does not prune it.",
	Explanation: `Automated sync prunes only with automated.prune: true, and prunes every object only with allowEmpty too. A manual sync
has a prune flag of its own. With IgnoreExtraneous the object does not count against the status, and this is information.`,
}

var pruneProtected = &Code{
	Name: "prune-protected", Family: Resources, Severity: report.Warning,
	Summary: "An object left Git, and Prune=false keeps it.",
	Explanation: `The option is read from the live object. The Application stays OutOfSync, and with self-heal it syncs again and again,
unless the object also has the compare option IgnoreExtraneous.`,
}

var awaitsConfirmation = &Code{
	Name: "prune-awaits-confirmation", Family: Resources, Severity: report.Warning,
	Summary: "An object left Git, and Prune=confirm holds the sync until someone approves.",
	Explanation: `The operation stays Running, which holds back its other changes and every later automated sync. The approval is the
annotation argocd.argoproj.io/deletion-approved on the Application, with a time no earlier than the operation's start.`,
}

var prunePending = &Code{
	Name: "prune-pending", Family: Resources, Severity: report.Warning,
	Summary:     "An object left Git, and is about to be deleted.",
	Explanation: `The next automated sync prunes it, or has done so and a finalizer holds it. To keep it, put it back in Git.`,
}

var pruning = Check{Codes: []*Code{pruneDisabled, pruneProtected, awaitsConfirmation, prunePending}, App: func(app *analysis.App) []Finding {
	groups := map[*Code][]*drift.Resource{}
	for _, resource := range extras(app) {
		impact := app.Forecast.OnSync(resource)
		_, copied := copyOf(app, resource)
		code := pruneDisabled
		switch {
		case terminating(resource) || impact.Next == report.EffectPrune || (impact.Next == report.EffectUnknown && app.Forecast.Prune):
			code = prunePending
		case impact.Next == report.EffectWait:
			code = awaitsConfirmation
		case impact.Manual == report.EffectLeave:
			code = pruneProtected
		case copied:
			continue
		}
		groups[code] = append(groups[code], resource)
	}
	var found []Finding
	for _, kind := range []struct {
		code     *Code
		complete func(*analysis.App, []*drift.Resource, Finding) Finding
	}{{pruneDisabled, unpruned}, {pruneProtected, protected}, {awaitsConfirmation, unconfirmed}, {prunePending, pending}} {
		if group := groups[kind.code]; len(group) > 0 {
			finding := kind.complete(app, group, kind.code.at(Subject{Key: group[0].Key, In: OnLive}, "%s left Git, and ", phrase.List(analysis.Keys(group))))
			if (kind.code == pruneDisabled || kind.code == pruneProtected) && !slices.ContainsFunc(group, func(r *drift.Resource) bool { return !forecast.Uncounted(r) }) {
				finding = finding.as(report.Info).note("IgnoreExtraneous keeps it out of the sync status")
			}
			found = append(found, finding)
		}
	}
	return found
}}

func extras(app *analysis.App) []*drift.Resource {
	return app.Where(func(r *drift.Resource) bool { return r.Presence == drift.Extra })
}

func terminating(r *drift.Resource) bool { return r.Live.Text("metadata", "deletionTimestamp") != "" }

func pruningNow(group []*drift.Resource) Proposal {
	keys := analysis.Keys(group)
	return Proposal{Title: "prune " + phrase.List(keys), Sync: &Sync{Resources: keys, Prune: true}, Destructive: true}
}

func unpruned(app *analysis.App, group []*drift.Resource, finding Finding) Finding {
	finding = finding.fix(pruningNow(group))
	switch {
	case app.Forecast.State == report.AutoSyncBlockedEmpty:
		finding.Message += "automated sync does not prune every object without allowEmpty"
	case !app.Forecast.Automated:
		finding.Message += "only a manual sync with pruning deletes it"
	default:
		finding.Message += "prune is off"
		always := editing(onApp(app, nil), "turn on automated.prune", object.SetTo(argo.PathAutomated.Child("prune"), true)).as(Choice)
		always.Destructive = true
		finding = finding.fix(always.caution("automated sync then deletes %s, and whatever leaves Git later", phrase.List(analysis.Keys(group))))
	}
	return finding
}

func protected(app *analysis.App, group []*drift.Resource, finding Finding) Finding {
	finding.Message += options.PruneFalse + " keeps it"
	if app.Forecast.SelfHeal && app.Forecast.Prune {
		finding = finding.note("self-heal keeps trying to prune it, on its backoff")
	}
	keep, release := Proposal{Title: "keep it, and stop it counting against the status", Role: Choice, Unprovable: true}, pruningNow(group)
	release.Title = "lift " + options.PruneFalse + " and " + release.Title
	for _, resource := range group {
		rewrite := func(annotation string, texts []string) Change {
			value := object.Value{Data: strings.Join(texts, ","), Present: len(texts) > 0}
			return Change{Key: resource.Key, Route: OnLive, Edits: []object.Edit{object.Become(argo.AnnotationPath(annotation), value)}}
		}
		compare := argo.AnnotationOptions(resource.Live, argo.AnnotationCompareOptions)
		if !forecast.Uncounted(resource) {
			keep.Changes = append(keep.Changes, rewrite(argo.AnnotationCompareOptions, append(compare, options.IgnoreExtraneous)))
		}
		rest := slices.DeleteFunc(argo.AnnotationOptions(resource.Live, argo.AnnotationSyncOptions), func(text string) bool { return text == options.PruneFalse })
		release.Changes = append(release.Changes, rewrite(argo.AnnotationSyncOptions, rest))
	}
	if app.Forecast.Move != forecast.Rest {
		release.Sync, release.Title = nil, "lift "+options.PruneFalse+", so that automated sync prunes it"
	}
	return finding.fix(keep, release)
}

func unconfirmed(app *analysis.App, group []*drift.Resource, finding Finding) Finding {
	last := app.Status.OperationState
	if !last.Running() {
		finding.Message += options.PruneConfirm + " will hold the next sync until the deletion is approved"
		if !app.Forecast.Prune {
			finding = finding.note("even then, only a manual sync with pruning deletes it")
		}
		return finding
	}
	finding.Message += options.PruneConfirm + " holds the running sync until the deletion is approved"
	finding = finding.note("the sync started at %s, and no other starts until it ends", last.StartedAt.UTC().Format(time.RFC3339)).
		note("to keep the object instead, put it back in Git and end the sync with argocd app terminate-op")
	approval := argo.AnnotationPath(argo.AnnotationDeletionApproved)
	at := slices.MaxFunc([]time.Time{app.World.Now(), last.StartedAt}, time.Time.Compare).UTC().Format(time.RFC3339)
	approve := editing(Subject{Key: app.Key, In: Direct}, "approve the deletion of "+phrase.List(analysis.Keys(group)), object.SetTo(approval, at))
	approve.Destructive = true
	if app.Set != nil && appset.Updates(app.Set, app.Install) && !slices.ContainsFunc(appset.Preserved(app.Set, app.Install), approval.Equal) {
		keep := Change{Key: app.Set.Key, Route: Direct, Edits: []object.Edit{object.AppendTo(argo.PathPreservedAnnotations, argo.AnnotationDeletionApproved)}}
		approve.Changes = slices.Insert(approve.Changes, 0, keep)
		approve = approve.caution("%s would strip the approval, so it is first told to preserve that annotation", app.Set.Key)
	}
	return finding.fix(approve)
}

func pending(app *analysis.App, group []*drift.Resource, finding Finding) Finding {
	switch {
	case terminating(group[0]):
		finding.Message += "the deletion has begun"
		if finalizers := group[0].Live.List("metadata", "finalizers"); len(finalizers) > 0 {
			finding.Message += ", but the finalizer " + phrase.List(finalizers) + " holds it"
		}
		return finding
	case group[0].Live == nil:
		finding.Message += "the next sync prunes it, unless the live object, which was not read, protects itself"
	case group[0].Options.Has(options.PruneConfirm):
		finding.Message += "its deletion is approved"
		finding = finding.as(report.Info)
	default:
		finding.Message += phrase.Pick(app.Operating(), "the running", "the next") + " sync prunes it"
	}
	if manner := forecast.PruneManner(group[0]); manner != "" {
		finding = finding.note("%s", strings.TrimPrefix(manner, "; "))
	}
	return finding
}
