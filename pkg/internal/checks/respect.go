package checks

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/options"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/rules"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var notRespected = &Code{
	Name: "ignore-not-respected", Family: HarmfulRules, Severity: report.Warning,
	Summary: "An ignored field differs, and the next sync overwrites it.",
	Explanation: `A rule changes the sync status and nothing else: a sync still applies Git's value. RespectIgnoreDifferences=true makes a
sync keep the live value of ignored fields. It does not help when an object is first created, and it never turns an
OutOfSync Application Synced. Without a live object to look at, the finding is only information.`,
}

var freezesList = &Code{
	Name: "respect-freezes-list", Family: HarmfulRules, Severity: report.Error,
	Summary: "RespectIgnoreDifferences keeps Git's changes to a list from landing.",
	Explanation: `To keep an ignored field inside a list, Argo CD takes the whole list from the cluster, unless it is a built-in list
that merges by key. Syncs then succeed while new items never arrive. From 3.3.13 and 3.4.5 this happens only when Git
declares the ignored field. It is a warning until Git changes the list.

The way out is to set the field in Git and drop the rule, or to drop the option.`,
}

var respectWithoutEffect = &Code{
	Name: "respect-without-effect", Family: HarmfulRules, Severity: report.Info,
	Summary:     "RespectIgnoreDifferences is set, and no rule applies.",
	Explanation: `The option only changes how a sync treats fields that a rule ignores. By itself it ignores nothing.`,
}

const respectLimits = "RespectIgnoreDifferences does not help when an object is first created, and never clears OutOfSync"

var respectOption = Check{Codes: []*Code{notRespected, freezesList, respectWithoutEffect}, App: func(app *analysis.App) []Finding {
	if app.World.Offline() && app.Spec.Project == "" {
		return nil // a patch fragment, whose other half is elsewhere
	}
	if !app.HasOption(options.Respect) {
		return overwrittenFields(app)
	}
	ruled := app.Where(func(r *drift.Resource) bool { return len(r.Rules) > 0 })
	if len(ruled) == 0 && (len(app.Resources) > 0 || len(app.Rules) == 0) {
		return []Finding{respectWithoutEffect.at(optionSubject(app, options.Respect), "%s is set, and no ignore rule applies%s",
			options.Respect, phrase.Pick(app.Install.ConfigMap == nil, ", unless argocd-cm has one", ""))}
	}
	var found []Finding
	if app.World.Offline() {
		found = mayFreeze(app)
	}
	for _, resource := range ruled {
		for _, list := range resource.FrozenLists() {
			found = append(found, frozenList(app, resource, list))
		}
	}
	return found
}}

func optionSubject(app *analysis.App, option string) Subject {
	return onApp(app, argo.PathOptions.Item(slices.Index(app.Spec.SyncPolicy.SyncOptions, option)))
}

func addOption(app *analysis.App, option string) Proposal {
	return editing(onApp(app, nil), "add the sync option "+option, object.AppendTo(argo.PathOptions, option))
}

func overwrittenFields(app *analysis.App) []Finding {
	var found []Finding
	for _, resource := range app.Resources {
		ignored := slices.DeleteFunc(resource.In(report.Ignored), func(f drift.Field) bool { return f.Cause == drift.GitAhead })
		var lost []drift.Field
		for i, outcome := range app.Forecast.Fates(resource, ignored...) {
			if outcome.Overwritten() {
				lost = append(lost, ignored[i])
			}
		}
		if len(lost) > 0 {
			rule, _ := resource.HiddenBy(lost[0])
			found = append(found, notRespected.at(RuleSubject(rule, nil), "%s on %s is ignored but not protected: the next sync overwrites it",
				phrase.List(drift.Paths(lost)), resource.Key).marked(resource.Key.String()).note(respectLimits).fix(addOption(app, options.Respect)))
		}
	}
	own := rules.Of(app.Application)
	seen := slices.ContainsFunc(app.Resources, func(r *drift.Resource) bool { return len(r.Rules) > 0 && r.Live != nil })
	selects := len(app.Resources) == 0 || slices.ContainsFunc(own, func(rule rules.Rule) bool { return len(app.Selected(rule)) > 0 })
	if len(own) > 0 && !seen && selects && (app.World.Offline() || app.Evidence != report.EvidenceNone) {
		found = append(found, notRespected.at(onApp(app, argo.PathRules), "the rules hide differences, and a sync still overwrites the ignored fields").
			as(report.Info).note(respectLimits).
			fix(addOption(app, options.Respect).caution("a list of a custom resource with an ignored field in it is then frozen: Git's changes to it do not land")))
	}
	return found
}

// mayFreeze finds, from the rules alone, those that reach into a list of a custom resource.
func mayFreeze(app *analysis.App) []Finding {
	var found []Finding
	for _, rule := range rules.Of(app.Application) {
		inList := slices.ContainsFunc(rule.JQPathExpressions, func(jq string) bool { return strings.Contains(jq, "[]") }) ||
			slices.ContainsFunc(rule.JSONPointers, func(pointer string) bool { _, in := object.FromPointer(pointer).FirstList(); return in })
		if !inList || rules.IsGlob(rule.Group) || kinds.BuiltIn().ListsAllOf(rule.Group) {
			continue
		}
		finding := freezesList.at(RuleSubject(rule, nil), "the rule reaches into a list of %s, which a sync then takes whole from the cluster", rule.Kind).as(report.Warning)
		if app.Install.Version.Does(argo.RestoresUnignored) {
			finding = finding.as(report.Info).note("this release does so only when Git declares the ignored field")
		}
		found = append(found, finding)
	}
	return found
}

func frozenList(app *analysis.App, resource *drift.Resource, list object.Path) Finding {
	subject := optionSubject(app, options.Respect)
	finding := freezesList.at(subject, "a sync takes %s of %s whole from the cluster, because an ignored field is in it; Git's changes to that list will not land",
		list, resource.Key).as(report.Warning)
	if slices.ContainsFunc(resource.Caused(drift.FrozenList), func(f drift.Field) bool { return f.Path.HasPrefix(list) }) {
		finding = freezesList.at(subject, "Git's changes to %s of %s are not landing: an ignored field is in that list, so a sync takes it whole from the cluster",
			list, resource.Key)
	}
	finding = finding.marked(resource.Key.String() + list.Pointer()).note(respectLimits)
	drop := editing(subject, "remove "+options.Respect, object.RemoveAt(subject.Path)).caution("syncs then overwrite every ignored field of the Application")
	if finding.Severity == report.Warning || len(app.Where(func(r *drift.Resource) bool { return len(r.In(report.Ignored)) > 0 })) > 0 {
		return finding.fix(drop.as(Choice)) // the option protects something, or does no harm yet
	}
	drop.Sync = &Sync{Resources: []object.Key{resource.Key}}
	return finding.fix(drop)
}

// ignoring proposes a narrow rule for fields that Git should not decide, and the option that protects them.
func ignoring(app *analysis.App, resource *drift.Resource, fields []drift.Field, protect bool) Proposal {
	rule := rules.Narrowest(resource.Key, drift.Paths(fields))
	namesakes := app.Where(func(r *drift.Resource) bool { return rules.Rule{IgnoreRule: rule}.Selects(r.Key) })
	if len(namesakes) > 1 {
		rule.Namespace = resource.Key.Namespace
	}
	edits := []object.Edit{object.AppendTo(argo.PathRules, rule)}
	title := "ignore " + phrase.List(drift.Paths(fields)) + " on " + resource.Key.Kind + " " + resource.Key.Name
	if protect && !app.HasOption(options.Respect) {
		edits, title = append(edits, object.AppendTo(argo.PathOptions, options.Respect)), title+", and add "+options.Respect
	}
	return editing(onApp(app, nil), title, edits...)
}
