package differences

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var gitAhead = &checks.Code{
	Name:     string(drift.GitAhead),
	Family:   checks.Differences,
	Severity: report.Warning,
	Summary:  "The source changed since the last sync.",
	Explanation: `A commit, a new chart version or a change to the source's settings has not been synced. Without
Argo CD's own diff, the plugin can tell that the revision moved, and not which fields changed.`,
}

var unstableRender = &checks.Code{
	Name:     string(drift.UnstableRender),
	Family:   checks.Differences,
	Severity: report.Warning,
	Summary:  "The source did not change, and yet renders differently.",
	Explanation: `A chart that calls randAlphaNum, genCA or now gives a new value each time that Argo CD renders it,
and lookup finds nothing there. Give the value to the chart, or ignore the field and add
RespectIgnoreDifferences=true.`,
}

var namespaceMetadata = &checks.Code{
	Name:     "drift-namespace-metadata",
	Family:   checks.Differences,
	Severity: report.Warning,
	Summary:  "managedNamespaceMetadata changed since the last sync.",
	Explanation: `The Application is OutOfSync although each of its objects may be Synced. With prune off, automated
sync does not start for this alone. The metadata is applied only with CreateNamespace=true.`,
}

var sourceChanges = checks.Check{
	Codes: []*checks.Code{gitAhead, unstableRender, namespaceMetadata},
	App:   checkSourceChanges,
}

func checkSourceChanges(app *analysis.App) []checks.Finding {
	var found []checks.Finding
	if behind := app.Where(awaitsSync); len(behind) > 0 {
		finding := gitAhead.At(checks.OnApp(app, nil), "%s, and changes %s", whatMoved(app, behind[0]),
			phrase.List(analysis.Keys(behind)))
		if !app.Evidence.Exact() {
			finding = gitAhead.At(checks.OnApp(app, nil), "%s, which may be why %s out of sync",
				whatMoved(app, behind[0]),
				phrase.List(analysis.Keys(behind))+phrase.Agree(len(behind), " is", " are"))
		}
		if commits := waitingCommits(app, behind); len(commits) > 0 {
			finding = finding.WithNote("that comes from %s", phrase.List(commits))
		}
		for _, resource := range behind {
			finding = withDetails(finding, resource.Caused(drift.GitAhead))
		}
		found = append(found, finding.WithFixes(checks.ProposePendingSync(app, behind)...))
	}
	for _, resource := range app.Resources {
		if fields := resource.Caused(drift.UnstableRender); len(fields) > 0 {
			found = append(found, unstable(app, resource, fields))
		}
	}
	if app.NamespaceMetadataChanged() {
		finding := namespaceMetadata.At(checks.OnApp(app,
			object.At("spec", "syncPolicy", "managedNamespaceMetadata")),
			"managedNamespaceMetadata changed since the last sync")
		if !app.HasOption(syncoptions.CreateNamespace) {
			finding = finding.WithNote("it is applied only with %s", syncoptions.CreateNamespace)
		}
		found = append(found, finding.WithFixes(checks.Proposal{
			Title:        "sync the Application",
			Sync:         &checks.Sync{},
			Unverifiable: true,
		}))
	}
	return found
}

// unstable reports fields whose rendered value changes at one revision. That is a fact only where two renderings
// differ.
func unstable(app *analysis.App, r *drift.Resource, fields []drift.Field) checks.Finding {
	subject := checks.Subject{Key: r.Key, Path: fields[0].Path, In: checks.InGit}
	paths := phrase.List(drift.Paths(fields))
	finding := unstableRender.At(subject, "the source renders %s of %s differently each time, at the same revision",
		paths, r.Key)
	if fields[0].Detail == drift.MayBeWebhook {
		finding = unstableRender.At(subject,
			"%s of %s looks generated, so the source may render it differently each time",
			paths, r.Key).WithNote("--repo or --fetch would render it twice, and tell")
	}
	finding = finding.WithNote("a chart cannot keep a generated value with lookup, which finds nothing under " +
		"Argo CD; give it the value, or an existing Secret")
	return withDetails(finding, fields).WithFixes(checks.ProposeIgnore(app, r, fields, true))
}

// waitingCommits names the commits behind the first few fields that a sync would change. The revision that Argo CD
// shows is only the newest.
func waitingCommits(app *analysis.App, behind []*drift.Resource) (commits []string) {
	const mostFields = 5
	last := behind[0].LastSync()
	if last == nil || !app.Model.HasFiles() || app.Hydrated() || len(app.Model.Snapshot.Targets) > 1 {
		return nil
	}
	blame := app.Blame(*last,
		argocd.RevisionHistory{RevisionSet: app.Status.Sync.RevisionSet, SourceSet: app.SourceSet()})
	asked := 0
	for _, resource := range behind {
		for _, field := range resource.Caused(drift.GitAhead) {
			if asked++; asked > mostFields {
				return commits
			}
			if commit := blame.OfField(resource.Key, field.Path); commit != nil &&
				!slices.Contains(commits, analysis.DescribeCommit(commit)) {
				commits = append(commits, analysis.DescribeCommit(commit))
			}
		}
	}
	return commits
}

func awaitsSync(r *drift.Resource) bool {
	return len(r.Caused(drift.GitAhead)) > 0 ||
		(r.Presence == drift.Paired && !r.Compared && r.OutOfSync() && r.SourceMoved())
}

func whatMoved(app *analysis.App, resource *drift.Resource) string {
	now := phrase.Revisions(app.Status.Sync.All())
	last := resource.LastSync()
	switch {
	case app.FailedToSync(resource.Key):
		return fmt.Sprintf("revision %s failed to sync", now)
	case last == nil || !resource.SourceMoved():
		return fmt.Sprintf("revision %s has not been synced", now)
	case slices.Equal(last.All(), app.Status.Sync.All()):
		return "the source's settings changed since the last sync"
	}
	return fmt.Sprintf("revision %s is waiting for a sync (the last was of %s)", now, phrase.Revisions(last.All()))
}
