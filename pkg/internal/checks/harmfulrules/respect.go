package harmfulrules

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var notRespected = &checks.Code{
	Name: "ignore-not-respected", Family: checks.HarmfulRules, Severity: report.Warning,
	Summary: "An ignored field differs, and the next sync overwrites it.",
	Explanation: `A rule changes the sync status and nothing else: a sync still applies Git's value.
RespectIgnoreDifferences=true makes a sync keep the live value of ignored fields. It does not help when an object is
first created, and it never turns an OutOfSync Application Synced. Without a live object to look at, the finding is
only information.`,
}

var freezesList = &checks.Code{
	Name: "respect-freezes-list", Family: checks.HarmfulRules, Severity: report.Error,
	Summary: "RespectIgnoreDifferences keeps Git's changes to a list from landing.",
	Explanation: `To keep an ignored field inside a list, Argo CD takes the whole list from the cluster, unless it is a
built-in list that merges by key. Syncs then succeed while new items never arrive. From 3.3.13 and 3.4.5 this happens
only when Git declares the ignored field. It is a warning until Git changes the list.

The way out is to set the field in Git and drop the rule, or to drop the option.`,
}

// RespectWithoutEffect is left out where a dead rule is the cause.
var RespectWithoutEffect = &checks.Code{
	Name: "respect-without-effect", Family: checks.HarmfulRules, Severity: report.Info,
	Summary:     "RespectIgnoreDifferences is set, and no rule applies.",
	Explanation: `The option only changes how a sync treats fields that a rule ignores. By itself it ignores nothing.`,
}

const respectLimits = "RespectIgnoreDifferences does not help when an object is first created, and never " +
	"clears OutOfSync"

var respectOption = checks.Check{
	Codes: []*checks.Code{notRespected, freezesList, RespectWithoutEffect}, App: checkRespectOption,
}

func checkRespectOption(app *analysis.App) []checks.Finding {
	if app.Model.Offline() && app.Spec.Project == "" {
		return nil // a patch fragment, whose other half is elsewhere
	}
	if !app.HasOption(syncoptions.Respect) {
		return overwrittenFields(app)
	}
	ruled := app.Where(func(r *drift.Resource) bool { return len(r.Rules) > 0 })
	if len(ruled) == 0 && (len(app.Resources) > 0 || len(app.Rules) == 0) {
		return []checks.Finding{RespectWithoutEffect.At(checks.OptionSubject(app, syncoptions.Respect),
			"%s is set, and no ignore rule applies%s",
			syncoptions.Respect, phrase.Pick(app.Install.ConfigMap == nil, ", unless argocd-cm has one", ""))}
	}
	var found []checks.Finding
	if app.Model.Offline() {
		found = mayFreeze(app)
	}
	for _, resource := range ruled {
		for _, list := range resource.FrozenLists() {
			found = append(found, frozenList(app, resource, list))
		}
	}
	return found
}

func overwrittenFields(app *analysis.App) []checks.Finding {
	var found []checks.Finding
	for _, resource := range app.Resources {
		ignored := slices.DeleteFunc(resource.In(report.Ignored), func(f drift.Field) bool {
			return f.Cause == drift.GitAhead
		})
		var lost []drift.Field
		for i, outcome := range app.Forecast.Fates(resource, ignored...) {
			if outcome.Overwritten() {
				lost = append(lost, ignored[i])
			}
		}
		if len(lost) > 0 {
			rule, _ := resource.HiddenBy(lost[0])
			found = append(found, notRespected.At(checks.RuleSubject(rule, nil),
				"%s on %s is ignored but not protected: the next sync overwrites it",
				phrase.List(drift.Paths(lost)), resource.Key).WithFingerprint(resource.Key.String()).
				WithNote(respectLimits).WithFixes(checks.ProposeOption(app, syncoptions.Respect)))
		}
	}
	own := ignorediff.Of(app.Application)
	seen := slices.ContainsFunc(app.Resources, func(r *drift.Resource) bool {
		return len(r.Rules) > 0 && r.Live != nil
	})
	selects := len(app.Resources) == 0 || slices.ContainsFunc(own, func(rule ignorediff.Rule) bool {
		return len(app.Selected(rule)) > 0
	})
	if len(own) > 0 && !seen && selects && (app.Model.Offline() || app.Evidence != report.EvidenceNone) {
		found = append(found, notRespected.At(checks.OnApp(app, argocd.PathIgnoreDifferences),
			"the rules hide differences, and a sync still overwrites the ignored fields").
			WithSeverity(report.Info).WithNote(respectLimits).
			WithFixes(checks.ProposeOption(app, syncoptions.Respect).WithCaution("a list of a custom resource with "+
				"an ignored field in it is then frozen: Git's changes to it do not land")))
	}
	return found
}

// mayFreeze finds, from the rules alone, those that reach into a list of a custom resource.
func mayFreeze(app *analysis.App) []checks.Finding {
	var found []checks.Finding
	for _, rule := range ignorediff.Of(app.Application) {
		inList := slices.ContainsFunc(rule.JQPathExpressions, func(jq string) bool {
			return strings.Contains(jq, "[]")
		}) ||
			slices.ContainsFunc(rule.JSONPointers, func(pointer string) bool {
				_, in := object.FromPointer(pointer).FirstList()
				return in
			})
		if !inList || ignorediff.IsGlob(rule.Group) || kinds.BuiltIn().ListsAllOf(rule.Group) {
			continue
		}
		finding := freezesList.At(checks.RuleSubject(rule, nil),
			"the rule reaches into a list of %s, which a sync then takes whole from the cluster", rule.Kind).
			WithSeverity(report.Warning)
		if app.Install.Version.Has(argocd.RestoresUnignored) {
			finding = finding.WithSeverity(report.Info).
				WithNote("this release does so only when Git declares the ignored field")
		}
		found = append(found, finding)
	}
	return found
}

func frozenList(app *analysis.App, resource *drift.Resource, list object.Path) checks.Finding {
	subject := checks.OptionSubject(app, syncoptions.Respect)
	finding := freezesList.At(subject, "a sync takes %s of %s whole from the cluster, because an ignored field is "+
		"in it; Git's changes to that list will not land",
		list, resource.Key).WithSeverity(report.Warning)
	if slices.ContainsFunc(resource.Caused(drift.FrozenList), func(f drift.Field) bool {
		return f.Path.HasPrefix(list)
	}) {
		finding = freezesList.At(subject, "Git's changes to %s of %s are not landing: an ignored field is in that "+
			"list, so a sync takes it whole from the cluster",
			list, resource.Key)
	}
	finding = finding.WithFingerprint(resource.Key.String() + list.Pointer()).WithNote(respectLimits)
	drop := checks.ProposeEdit(subject, "remove "+syncoptions.Respect, object.RemoveAt(subject.Path)).
		WithCaution("syncs then overwrite every ignored field of the Application")
	if finding.Severity == report.Warning ||
		len(app.Where(func(r *drift.Resource) bool { return len(r.In(report.Ignored)) > 0 })) > 0 {
		return finding.WithFixes(drop.WithRole(checks.Choice)) // the option protects something, or does no harm yet
	}
	drop.Sync = &checks.Sync{Resources: []object.Key{resource.Key}}
	return finding.WithFixes(drop)
}
