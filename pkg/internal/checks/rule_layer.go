package checks

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/rules"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var wrongLayer = &Code{
	Name: "ignore-wrong-layer", Family: DeadRules, Severity: report.Error,
	Summary: "The rule aims at an object that a layer above manages.",
	Explanation: `An Application's rules apply to the objects that it deploys, and it does not deploy itself or its ApplicationSet. To
let a field of a generated Application differ, use ignoreApplicationDifferences on the set. To let a field of an
Application or a set differ from Git, put the rule in the parent Application that syncs it.`,
}

var ruleLayer = Check{Codes: []*Code{wrongLayer}, Rule: func(r *review) {
	app, rule := r.app, r.mended
	if rule.Origin != rules.InSpec || rules.IsGlob(rule.Kind) || len(app.Selected(rule)) > 0 || r.sharedWithSibling(rule) {
		return
	}
	if app.World.Offline() || len(app.Resources) == 0 {
		// With no objects to look at, this may be a parent of other Applications.
		if rule.Name != "" && rule.Selects(app.Key) {
			r.report(r.fault(wrongLayer, nil, "the rule aims at the Application itself, which works only if it deploys itself").as(report.Warning))
		}
		return
	}
	chain := app.World.Chain(app.Key)
	at := slices.IndexFunc(chain, rule.Selects)
	if rule.Selects(app.Key) {
		at = len(chain) - 1
	}
	if at < 0 {
		return
	}
	aimed := chain[at]
	finding := r.fault(wrongLayer, nil, "the rule aims at %s, which this Application does not deploy", aimed)
	if at > 0 {
		finding = finding.fix(moveRuleUp(r, aimed, chain[at-1]))
	}
	r.repaired = nil // the move carries the mended rule
	r.report(finding)
}}

func moveRuleUp(r *review, aimed, owner object.Key) Proposal {
	moved := r.mended.IgnoreRule
	addition := object.AppendTo(argo.PathExceptions, argo.Exception{Name: moved.Name, JSONPointers: moved.JSONPointers, JQPathExpressions: moved.JQPathExpressions})
	title := "move it to ignoreApplicationDifferences of " + owner.String()
	if argo.IsApplication(owner) {
		moved.Name = aimed.Name
		addition, title = object.AppendTo(argo.PathRules, moved), "move it to the rules of "+owner.String()
	}
	return Proposal{Title: title, Role: Repair, Changes: []Change{
		{Key: owner, Edits: []object.Edit{addition}},
		{Key: r.app.Key, Edits: []object.Edit{object.RemoveAt(r.written.Path)}},
	}}.caution("%s then leaves edits to those fields of %s alone", owner, aimed)
}
