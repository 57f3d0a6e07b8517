package checks

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var ignoreUnused = &Code{
	Name: "ignore-unused", Family: DeadRules, Severity: report.Info,
	Summary: "The rule is well formed, and hides nothing now.",
	Explanation: `The rule selects no object, or the fields that it covers do not differ. That is normal for a rule that waits for a
controller to act. A field that Git does not set is no difference, and needs no rule.`,
}

var ruleUnused = Check{Codes: []*Code{ignoreUnused}, Rule: func(r *review) {
	rule := r.written
	if rule.Global() || slices.ContainsFunc(r.findings, Finding.Alarming) {
		return
	}
	selected := r.app.Selected(rule)
	switch {
	case len(parts(rule.IgnoreRule)) == 0:
		r.report(r.fault(ignoreUnused, nil, "the rule has no jsonPointers, jqPathExpressions or managedFieldsManagers"))
	case len(r.app.Resources) == 0:
	case len(selected) == 0 && r.app.Settings.Filter.IsExcludedResource(rule.Group, rule.Kind, r.app.Cluster.Server):
		r.report(r.fault(ignoreUnused, nil, "the rule for %s selects nothing, because argocd-cm excludes that kind", selection(rule.IgnoreRule)))
	case len(selected) == 0:
		r.report(r.fault(ignoreUnused, nil, "the rule for %s selects none of the Application's objects", selection(rule.IgnoreRule)))
	case !slices.ContainsFunc(selected, func(res *drift.Resource) bool { return !res.Compared || len(res.HiddenByRule(rule)) > 0 }):
		r.report(r.fault(ignoreUnused, nil, "the rule for %s hides no difference now", selection(rule.IgnoreRule)))
	}
}}
