package checks

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/chain"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var emptyValue = &Code{
	Name: string(drift.EmptyValue), Family: Differences, Severity: report.Warning,
	Summary: "Git has an empty or zero value that is dropped on saving.",
	Explanation: `labels: {} on a CustomResourceDefinition is the usual case. The value never reaches storage, so no sync clears the
difference. Remove it at its source. Only when the source is a packaged chart is a narrow ignore rule proposed.`,
}

var serverDefault = &Code{
	Name: string(drift.ServerDefault), Family: Differences, Severity: report.Warning,
	Summary: "The API server adds a default that Git lacks.",
	Explanation: `A default shows as a difference when it is inside a list that counts as one value, mostly under ServerSideApply=true.
Declare the default in Git. Ignoring it would, with RespectIgnoreDifferences, freeze the list.`,
}

var equivalentValue = &Code{
	Name: string(drift.Equivalent), Family: Differences, Severity: report.Warning,
	Summary: "Git and the cluster hold the same value, spelt or ordered differently.",
	Explanation: `1000m is stored as 1, 1h as 1h0m0s, and some controllers sort lists. Write the value in Git as the cluster stores it.
For quantities in a custom resource, knownTypeFields in argocd-cm works too.`,
}

var serverNoise = Check{Codes: []*Code{emptyValue, serverDefault, equivalentValue}, App: func(app *analysis.App) []Finding {
	var found []Finding
	for _, resource := range app.Resources {
		add := func(code *Code, format string, remedy func(*drift.Resource, []drift.Field) Proposal) {
			fields := resource.Caused(drift.Cause(code.Name))
			if len(fields) == 0 {
				return
			}
			finding := detailed(code.at(Subject{resource.Key, fields[0].Path, InGit}, format, phrase.List(drift.Paths(fields)), resource.Key), fields)
			finding = finding.fix(remedy(resource, fields))
			if slices.ContainsFunc(app.World.Sources(app.App), chain.GitSource.IsChart) {
				finding = finding.fix(ignoring(app, resource, fields, false).caution("the value is in a packaged chart; report it there, and drop the rule once it is mended"))
			}
			found = append(found, finding)
		}
		add(emptyValue, "Git has an empty %s on %s, which the API server drops, so no sync clears it", undeclaring)
		add(serverDefault, "the API server adds %s to %s, and Git lacks it, so no sync clears it", adopting)
		add(equivalentValue, "%s on %s is the same value in Git and in the cluster, written differently", adopting)
	}
	return found
}}

// detailed adds what the fields' causes have to say, and tells findings apart by object alone.
func detailed(finding Finding, fields []drift.Field) Finding {
	for _, field := range fields {
		if field.Detail != "" && !slices.Contains(finding.Notes, field.Detail) {
			finding = finding.note("%s", field.Detail)
		}
	}
	return finding.marked("")
}
