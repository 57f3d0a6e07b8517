package harmfulrules

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var notRespected = &checks.Code{
	Name:     "ignore-not-respected",
	Family:   checks.HarmfulRules,
	Severity: report.Warning,
	Summary:  "An ignored field differs, and the next sync overwrites it.",
	Explanation: `A rule changes the sync status and nothing else: a sync still applies Git's value.
RespectIgnoreDifferences=true makes a sync keep the live value of ignored fields. It does not help when an object is
first created, and it never turns an OutOfSync Application Synced. While the field does not differ and no
autoscaler writes it, or without a live object to look at, the finding is only information.`,
	SyncRisk: true,
}

// RespectWithoutEffect is exported so that the driver can drop it when a broken rule is the real cause.
var RespectWithoutEffect = &checks.Code{
	Name:        "respect-without-effect",
	Family:      checks.HarmfulRules,
	Severity:    report.Info,
	Summary:     "RespectIgnoreDifferences is set, and no rule applies.",
	Explanation: `The option only changes how a sync treats fields that a rule ignores. By itself it ignores nothing.`,
}

const respectLimits = "RespectIgnoreDifferences does not help when an object is first created, and never " +
	"clears OutOfSync"

var respectOption = checks.Check{
	Codes: []*checks.Code{notRespected, freezesList, RespectWithoutEffect},
	App:   checkRespectOption,
}

func checkRespectOption(app *analysis.App) []checks.Finding {
	if !app.Model.KnowsStatus() && app.Spec.Project == "" {
		return nil // a Kustomize patch; the option may be set in its base
	}
	if !app.HasOption(syncoptions.Respect) {
		return slices.Concat(overwrittenFields(app), reappliedFields(app), unprotectedRules(app))
	}
	ruled := app.Where(func(r *drift.Resource) bool { return len(r.Rules) > 0 })
	if len(ruled) == 0 && (len(app.Resources) > 0 || len(app.Rules) == 0) {
		caveat := ""
		if app.Install.ConfigMap == nil {
			caveat = ", unless argocd-cm has one"
		}
		return []checks.Finding{RespectWithoutEffect.At(checks.OptionSubject(app, syncoptions.Respect),
			"%s is set, and no ignore rule applies%s",
			syncoptions.Respect, caveat)}
	}
	found := overwrittenFields(app)
	if !app.Model.KnowsStatus() {
		found = mayFreeze(app)
	}
	for _, resource := range ruled {
		for _, list := range resource.FrozenLists() {
			found = append(found, frozenList(app, resource, list))
		}
	}
	return found
}

// overwrittenFields finds the ignored fields that differ, and that the next sync overwrites.
func overwrittenFields(app *analysis.App) (found []checks.Finding) {
	for _, resource := range app.Resources {
		lost := slices.DeleteFunc(resource.In(report.Ignored), func(f drift.Field) bool {
			return f.Cause == drift.GitAhead || !resource.Sync().Overwrites(f.Path)
		})
		if len(lost) == 0 || isRouteLeftAlone(resource, lost[0]) {
			continue
		}
		rule, _ := resource.HiddenBy(lost[0])
		finding := notRespected.At(checks.RuleSubject(rule, nil),
			"%s on %s is ignored but not protected: the next sync overwrites it",
			phrase.List(drift.Paths(lost)), resource.Key).WithFingerprint(resource.Key.String())
		var proposal checks.Proposal
		if slices.ContainsFunc(lost, func(f drift.Field) bool { return resource.InStringData(f.Path) }) {
			finding = finding.WithNote(
				"Git writes the key under stringData, which the rule does not cover, and which wins over data")
			proposal = proposeStringData(app, resource, rule, lost)
		} else if lost[0].Writer.Role == rollouts.Routes && resource.InAtomicList(lost[0].Path) {
			proposal = checks.ProposeOption(app, syncoptions.OutOfSyncOnly)
		} else if !app.HasOption(syncoptions.Respect) {
			finding = finding.WithNote(respectLimits)
			proposal = checks.ProposeOption(app, syncoptions.Respect)
		}
		if proposal.Changes != nil {
			finding = finding.WithFixes(proposal)
		}
		found = append(found, finding)
	}
	return found
}

// isRouteLeftAlone reports whether syncs pass over a route that a Rollout writes. That is the best protection for it,
// since RespectIgnoreDifferences would freeze its list.
func isRouteLeftAlone(r *drift.Resource, field drift.Field) bool {
	return rollouts.MayRoute(r.Key, field.Path) && r.InAtomicList(field.Path) &&
		r.Options.Has(syncoptions.OutOfSyncOnly)
}

// reappliedFields finds the ignored fields that Git sets and that do not differ now. They are just so after a sync has
// overwritten them, which leaves no trace. It is a warning where an autoscaler is known to write one.
func reappliedFields(app *analysis.App) (found []checks.Finding) {
	for _, rule := range ignorediff.Of(app.Application) {
		for _, r := range app.Selected(rule) {
			coverage, _ := r.CoverageOf(rule)
			if !r.Compared || r.Live == nil || len(r.In(report.Ignored)) > 0 {
				continue
			}
			var paths []object.Path
			object.Walk(r.Target, func(path object.Path, _ any) {
				if r.Hides(coverage, drift.Field{Path: path}) {
					paths = append(paths, path.Within(r.Target))
				}
			})
			if len(paths) == 0 || isRouteLeftAlone(r, drift.Field{Path: paths[0]}) {
				continue
			}
			finding := notRespected.At(checks.RuleSubject(rule, nil),
				"%s on %s is ignored but not protected: without %s, each sync writes Git's value over any other",
				phrase.List(paths), r.Key, syncoptions.Respect).WithFingerprint(r.Key.String()).
				WithFixes(checks.ProposeOption(app, syncoptions.Respect))
			if !isAutoscaled(r, paths) {
				finding = finding.WithSeverity(report.Info)
			}
			found = append(found, finding)
			break
		}
	}
	return found
}

func isAutoscaled(r *drift.Resource, paths []object.Path) bool {
	if !slices.ContainsFunc(paths, object.At("spec", "replicas").Equal) {
		return false
	}
	_, scaled := r.Autoscaler()
	return scaled
}

// proposeStringData makes a rule cover a Secret's keys where Git writes them, too.
func proposeStringData(
	app *analysis.App, resource *drift.Resource, rule ignorediff.Rule, lost []drift.Field,
) checks.Proposal {
	wider := rule.Clone()
	for _, field := range lost {
		wider.JSONPointers = append(wider.JSONPointers, object.At("stringData", field.Path.Last()).Pointer())
	}
	edits, err := rule.Rewrite(app.Model.Doc(rule.WrittenIn), wider.IgnoreRule)
	if err != nil || rule.Origin != ignorediff.InSpec {
		return checks.ProposeIgnore(app, resource, lost, true)
	}
	proposal := checks.ProposeEdit(checks.RuleSubject(rule, nil),
		"ignore "+phrase.List(wider.JSONPointers[len(rule.JSONPointers):])+" too", edits...)
	if !app.HasOption(syncoptions.Respect) {
		proposal = proposal.And(checks.ProposeOption(app, syncoptions.Respect))
	}
	return proposal.WithRole(checks.Repair)
}

// unprotectedRules warns of rules without RespectIgnoreDifferences when no live object was read, so that
// overwrittenFields can find nothing.
func unprotectedRules(app *analysis.App) (found []checks.Finding) {
	own := ignorediff.Of(app.Application)
	seen := slices.ContainsFunc(app.Resources, func(r *drift.Resource) bool {
		return len(r.Rules) > 0 && r.Live != nil
	})
	selects := len(app.Resources) == 0 || slices.ContainsFunc(own, func(rule ignorediff.Rule) bool {
		return len(app.Selected(rule)) > 0
	})
	if len(own) > 0 && !seen && selects && (!app.Model.KnowsStatus() || app.Evidence != report.EvidenceNone) {
		found = append(found, notRespected.At(checks.OnApp(app, argocd.PathIgnoreDifferences),
			"the rules hide differences, and a sync still overwrites the ignored fields").
			WithSeverity(report.Info).WithNote(respectLimits).
			WithFixes(checks.ProposeOption(app, syncoptions.Respect).WithCaution("a list of a custom resource with "+
				"an ignored field in it is then frozen: Git's changes to it do not land")))
	}
	return found
}
