package checks

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/forecast"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/options"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var gitAhead = &Code{
	Name: string(drift.GitAhead), Family: Differences, Severity: report.Warning,
	Summary: "The source changed since the last sync.",
	Explanation: `A commit, a new chart version or a change to the source's settings has not been synced. Inferred evidence can tell that
the revision moved, and not which fields changed.`,
}

var unstableRender = &Code{
	Name: string(drift.UnstableRender), Family: Differences, Severity: report.Warning,
	Summary: "The source did not change, and yet renders differently.",
	Explanation: `A chart that calls randAlphaNum, genCA or now gives a new value each time that Argo CD renders it, and lookup finds
nothing there. Give the value to the chart, or ignore the field and add RespectIgnoreDifferences=true.`,
}

var namespaceMetadata = &Code{
	Name: "drift-namespace-metadata", Family: Differences, Severity: report.Warning,
	Summary: "managedNamespaceMetadata changed since the last sync.",
	Explanation: `The Application is OutOfSync although each of its objects may be Synced. With prune off, automated sync does not start
for this alone. The metadata is applied only with CreateNamespace=true.`,
}

var sourceChanges = Check{Codes: []*Code{gitAhead, unstableRender, namespaceMetadata}, App: func(app *analysis.App) []Finding {
	var found []Finding
	if behind := app.Where(awaitsSync); len(behind) > 0 {
		finding := gitAhead.at(onApp(app, nil), "%s, and changes %s", whatMoved(app, behind[0]), phrase.List(analysis.Keys(behind)))
		if !app.Evidence.Exact() {
			finding = gitAhead.at(onApp(app, nil), "%s, which may be why %s out of sync", whatMoved(app, behind[0]),
				phrase.List(analysis.Keys(behind))+phrase.Pick(len(behind) == 1, " is", " are"))
		}
		for _, resource := range behind {
			finding = detailed(finding, resource.Caused(drift.GitAhead))
		}
		found = append(found, finding.fix(catchingUp(app, behind)...))
	}
	for _, resource := range app.Resources {
		if fields := resource.Caused(drift.UnstableRender); len(fields) > 0 {
			finding := unstableRender.at(Subject{resource.Key, fields[0].Path, InGit}, "the source renders %s of %s differently each time, at the same revision",
				phrase.List(drift.Paths(fields)), resource.Key)
			found = append(found, detailed(finding, fields).fix(ignoring(app, resource, fields, true)))
		}
	}
	if app.NamespaceMetadataChanged() {
		finding := namespaceMetadata.at(onApp(app, object.At("spec", "syncPolicy", "managedNamespaceMetadata")),
			"managedNamespaceMetadata changed since the last sync")
		if !app.HasOption(options.CreateNamespace) {
			finding = finding.note("it is applied only with %s", options.CreateNamespace)
		}
		found = append(found, finding.fix(Proposal{Title: "sync the Application", Sync: &Sync{}, Unprovable: true}))
	}
	return found
}}

func awaitsSync(r *drift.Resource) bool {
	return len(r.Caused(drift.GitAhead)) > 0 || (r.Presence == drift.Paired && !r.Compared && r.OutOfSync() && r.SourceMoved())
}

func whatMoved(app *analysis.App, resource *drift.Resource) string {
	now, last := phrase.Revisions(app.Status.Sync.All()), resource.LastSync()
	switch {
	case failedToSync(app, resource.Key):
		return fmt.Sprintf("revision %s failed to sync", now)
	case last == nil || !resource.SourceMoved():
		return fmt.Sprintf("revision %s has not been synced", now)
	case slices.Equal(last.All(), app.Status.Sync.All()):
		return "the source's settings changed since the last sync"
	}
	return fmt.Sprintf("revision %s is waiting for a sync (the last was of %s)", now, phrase.Revisions(last.All()))
}

// catchingUp proposes a sync, unless Argo CD is about to run one or the same one has just failed. A
// sync that would also undo someone's edit is the user's choice.
func catchingUp(app *analysis.App, resources []*drift.Resource) []Proposal {
	resources = slices.DeleteFunc(slices.Clone(resources), func(r *drift.Resource) bool { return failedToSync(app, r.Key) })
	if app.Forecast.Move != forecast.Rest || app.Operating() || len(resources) == 0 {
		return nil
	}
	proposal := syncing(resources...)
	if slices.ContainsFunc(resources, func(r *drift.Resource) bool { return len(r.Caused(drift.ManualEdit, drift.Unexplained)) > 0 }) {
		proposal = proposal.as(KeepGit)
	}
	return []Proposal{proposal}
}
