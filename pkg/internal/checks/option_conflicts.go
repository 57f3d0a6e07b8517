package checks

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/options"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var optionShadowed = &Code{
	Name: "option-shadowed", Family: Options, Severity: report.Warning,
	Summary: "Another option wins over this one.",
	Explanation: `Replace=true beats ServerSideApply=true, although the diff still follows the latter. Force=true does nothing under
server-side apply. Of several propagation policies, background beats foreground, which beats orphan.`,
}

var optionDestructive = &Code{
	Name: "option-destructive", Family: Options, Severity: report.Warning,
	Summary: "The options make a sync delete something.",
	Explanation: `Replace=true with Force=true deletes and creates the object on every sync. That suits a Job, and is an outage for most
other kinds. ServerSideApply=true also takes over the fields that kubectl apply wrote, and deletes those that Git lacks.
While the object has kubectl's last-applied annotation that happens in every release, and ClientSideApplyMigration=false
does not prevent it.`,
}

var optionDropped = &Code{
	Name: "option-dropped", Family: Options, Severity: report.Warning, Past: true,
	Summary: "The last sync ran without options that the spec has.",
	Explanation: `A sync uses its operation's options, not the spec's. Automated sync copies them. A request with options of its own,
such as argocd app sync --server-side, replaces the list, and an operation patched in with kubectl has only those it names.
The finding is only information when the option may have been added since.`,
}

var optionConflicts = Check{Codes: []*Code{optionShadowed, optionDestructive}, App: func(app *analysis.App) []Finding {
	var found []Finding
	listed := app.Spec.SyncPolicy.SyncOptions
	inForce := options.For(listed, app.Install.Version, nil, nil)
	for _, text := range listed {
		if winner := shadowing(text, inForce); winner != "" && text != options.NoServerSideApply {
			subject := optionSubject(app, text)
			finding := optionShadowed.at(subject, "%s has no effect on syncs, because %s wins", text, winner).marked(text)
			removal := editing(subject, "remove "+text, object.RemoveAt(subject.Path))
			if winner == options.Replace {
				other := optionSubject(app, winner)
				finding, removal = finding.fix(editing(other, "remove "+winner, object.RemoveAt(other.Path)).as(Choice)), removal.as(Choice)
			}
			found = append(found, finding.fix(removal))
		}
	}
	for _, resource := range app.Resources {
		found = append(found, resourceConflicts(app, resource)...)
	}
	return found
}}

// shadowing returns the option in force that makes another one idle, or "".
func shadowing(text string, inForce options.Effective) string {
	if _, known := options.Lookup(text); !known {
		return ""
	}
	name, _, _ := strings.Cut(text, "=")
	for _, other := range inForce {
		if (other.Text != text && strings.HasPrefix(other.Text, name+"=")) || (text == options.ServerSideApply && other.Text == options.Replace) ||
			(text == options.Force && other.Text == options.ServerSideApply) {
			return other.Text
		}
	}
	return ""
}

func resourceConflicts(app *analysis.App, resource *drift.Resource) []Finding {
	var found []Finding
	subject := Subject{resource.Key, argo.AnnotationPath(argo.AnnotationSyncOptions), InGit}
	written := argo.AnnotationOptions(resource.Target, argo.AnnotationSyncOptions)
	without := func(text string) Proposal {
		rest := strings.Join(slices.DeleteFunc(slices.Clone(written), func(s string) bool { return s == text }), ",")
		return editing(subject, "remove "+text, object.Become(subject.Path, object.Value{Data: rest, Present: rest != ""}))
	}
	for _, text := range written {
		if option, _ := options.Lookup(text); option.OnTarget != nil {
			if winner := shadowing(text, resource.Options); winner != "" {
				found = append(found, optionShadowed.at(subject, "%s has no effect on %s, because %s wins", text, resource.Key, winner).marked(text).fix(without(text)))
			}
		}
	}
	recreatable := resource.Key.Kind == "Job" || resource.Status.Hook || resource.Target.Annotation(argo.AnnotationHook) != ""
	if resource.Options.Has(options.Replace) && resource.Options.Has(options.Force) && !recreatable {
		found = append(found, optionDestructive.at(subject, "%s with %s deletes %s and creates it again on every sync", options.Replace, options.Force, resource.Key).
			fix(without(options.Force).caution("a change to an immutable field then fails the sync")))
	}
	if lost := slices.DeleteFunc(resource.In(report.Undeclared), func(f drift.Field) bool { return !resource.Migrates(f) }); len(lost) > 0 {
		found = append(found, optionDestructive.at(Subject{resource.Key, lost[0].Path, OnLive},
			"the next sync moves %s to server-side apply, and deletes %s, which kubectl apply wrote and Git lacks", resource.Key, phrase.List(drift.Paths(lost))).
			fix(addOption(app, options.NoMigration), adopting(resource, lost)))
	}
	return found
}

var droppedOptions = Check{Codes: []*Code{optionDropped}, App: func(app *analysis.App) []Finding {
	last := app.Status.OperationState
	if last == nil || (last.Operation.InitiatedBy.Automated && last.Operation.InitiatedBy.Username == "") || last.Operation.Sync.DryRun {
		return nil
	}
	var dropped []string
	for _, option := range options.For(app.Spec.SyncPolicy.SyncOptions, app.Install.Version, nil, nil) {
		if !slices.Contains(last.Operation.Sync.SyncOptions, option.Text) && !strings.HasPrefix(option.Text, "Delete=") {
			dropped = append(dropped, option.Text)
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	finding := optionDropped.at(optionSubject(app, dropped[0]), "the last sync ran without %s", phrase.List(dropped)).
		note("a manual sync that brings its own options replaces the spec's list")
	broughtOwn := slices.ContainsFunc(last.Operation.Sync.SyncOptions, func(text string) bool { _, known := options.Lookup(text); return known && !app.HasOption(text) })
	if !broughtOwn && !app.OptionsUnchangedSince(last.StartedAt) {
		finding = finding.as(report.Info)
	}
	return []Finding{finding}
}}
