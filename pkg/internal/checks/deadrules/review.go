package deadrules

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// review carries one rule through the rule checks. Each reports its faults and repairs a copy, so
// that one fix repairs them all.
type review struct {
	app      *analysis.App
	written  ignorediff.Rule
	repaired ignorediff.Rule
	// alsoNames are further objects that need a copy of the rule, since a name is not a glob.
	alsoNames []string
	findings  []checks.Finding
	// repairable indexes the findings that the shared fix clears, and repairs describes it.
	repairable []int
	repairs    []string
	// hidden lists the differing fields that the fix hides.
	hidden []checks.Subject
}

// reviewStep looks at one ignore rule, as the steps before it have repaired it.
type reviewStep struct {
	codes []*checks.Code
	run   func(*review)
}

func reviewCheck(steps ...reviewStep) checks.Check {
	check := checks.Check{Rule: func(app *analysis.App, rule ignorediff.Rule) []checks.Finding {
		r := &review{app: app, written: rule, repaired: rule.Clone()}
		for _, step := range steps {
			step.run(r)
		}
		return r.withRepair()
	}}
	for _, step := range steps {
		check.Codes = append(check.Codes, step.codes...)
	}
	return check
}

// withRepair gives the one repair to each finding that it clears.
func (r *review) withRepair() []checks.Finding {
	if len(r.repairable) == 0 {
		return r.findings
	}
	repair, err := r.repair()
	for _, i := range r.repairable {
		r.findings[i].Reveals = len(r.hidden) > 0
		if err != nil {
			r.findings[i] = r.findings[i].WithNote("to repair it, %s; there is no patch, because %v",
				phrase.List(r.repairs), err)
		} else {
			r.findings[i].Fixes, r.findings[i].WouldHide = slices.Insert(r.findings[i].Fixes, 0, repair), r.hidden
		}
	}
	return r.findings
}

// fault starts a finding about one part of the rule.
func (r *review) fault(code *checks.Code, part object.Path, format string, args ...any) checks.Finding {
	return checks.RuleFinding(code, r.written, part, format, args...)
}

func (r *review) report(finding checks.Finding) { r.findings = append(r.findings, finding) }

// reportRepaired reports a fault that the caller has just repaired in r.repaired.
func (r *review) reportRepaired(finding checks.Finding, how string, args ...any) {
	r.repairable, r.repairs = append(r.repairable, len(r.findings)), append(r.repairs, fmt.Sprintf(how, args...))
	r.report(finding)
}

func (r *review) repair() (checks.Proposal, error) {
	holder := r.app.Model.Doc(r.written.Holder)
	if r.written.Origin == ignorediff.InAnnotation {
		holder = r.app.Resource(r.written.Holder).Target
	}
	edits, err := r.written.Rewrite(holder, r.repaired.IgnoreRule)
	for _, name := range r.alsoNames {
		twin := r.repaired.Clone()
		twin.Name = name
		edits = append(edits, object.AppendTo(argocd.PathIgnoreDifferences, twin.IgnoreRule))
	}
	proposal := checks.ProposeEdit(checks.RuleSubject(r.written, nil), phrase.List(slices.Compact(r.repairs)),
		edits...).WithRole(checks.Repair)
	for _, resource := range r.app.Resources {
		rule := r.repaired
		if slices.Contains(r.alsoNames, resource.Key.Name) {
			rule.Name = resource.Key.Name
		}
		if fields := resource.WouldHide(rule); len(fields) > 0 {
			for _, field := range fields {
				r.hidden = append(r.hidden, checks.Subject{Key: resource.Key, Path: field.Path})
			}
			proposal = proposal.WithCaution("the rule then hides %s on %s%s", phrase.List(drift.Paths(fields)),
				resource.Key, byWhom(fields))
		}
	}
	if len(proposal.Cautions) == 0 {
		proposal = proposal.WithCaution("the rule then hides %s on %s", phrase.List(parts(r.repaired.IgnoreRule)),
			checks.Selection(r.repaired.IgnoreRule))
	}
	if r.written.Global() {
		proposal = proposal.WithCaution("a rule in argocd-cm applies to every Application")
	}
	return proposal, err
}

func byWhom(fields []drift.Field) string {
	if writer := fields[0].Writer; writer.Kind != drift.Nobody && writer.Kind != drift.ArgoCD {
		return ", which " + writer.String() + " wrote"
	}
	return ""
}

func parts(rule argocd.IgnoreRule) []string {
	all := slices.Concat(rule.JSONPointers, rule.JQPathExpressions)
	for _, manager := range rule.ManagedFieldsManagers {
		all = append(all, "what "+manager+" changes")
	}
	return all
}

// objects returns both sides of each object that the repaired rule selects.
func (r *review) objects() []object.Object {
	var found []object.Object
	for _, resource := range r.app.Selected(r.repaired) {
		for _, side := range []object.Object{resource.Live, resource.Target} {
			if side != nil {
				found = append(found, side)
			}
		}
	}
	return found
}

// wouldHide reports whether a rule with another selector would hide a present difference, once its
// plainly broken paths are repaired too.
func (r *review) wouldHide(rule ignorediff.Rule) bool {
	rule = rule.Clone()
	for _, pointer := range rule.JSONPointers {
		if reading := ignorediff.ReadPointer(pointer, nil); reading.Fault != "" && reading.Path != nil {
			rule.JQPathExpressions = append(rule.JQPathExpressions, reading.JQ())
		}
	}
	return r.app.WouldHide(rule)
}

// sharedWithSibling reports whether the rule selects an object of another Application from the same
// template, and so has a use.
func (r *review) sharedWithSibling(rule ignorediff.Rule) bool {
	if r.app.Set == nil {
		return false
	}
	for _, sibling := range r.app.Model.Children(r.app.Set.Key) {
		if slices.ContainsFunc(sibling.Status.Resources, func(s argocd.ResourceStatus) bool {
			return rule.Selects(s.Key)
		}) {
			return true
		}
	}
	return false
}

// swap replaces one pointer or jq path of the repaired rule by a pointer, a jq path, or both.
func (r *review) swap(old, pointer, jq string) {
	put := func(list []string, with string) []string {
		at := slices.Index(list, old)
		switch {
		case with == "" || slices.Contains(list, with):
			return slices.DeleteFunc(list, func(s string) bool { return s == old })
		case at >= 0:
			return slices.Replace(list, at, at+1, with)
		}
		return append(list, with)
	}
	r.repaired.JSONPointers, r.repaired.JQPathExpressions = put(r.repaired.JSONPointers, pointer),
		put(r.repaired.JQPathExpressions, jq)
}

func only(rule ignorediff.Rule, pointers, jq []string) ignorediff.Rule {
	rule.JSONPointers, rule.JQPathExpressions, rule.ManagedFieldsManagers = pointers, jq, nil
	return rule
}

// covers returns what pointers and jq paths remove from the selected objects.
func (r *review) covers(pointers, jq []string) []object.Path {
	return ignorediff.Covers(only(r.repaired, pointers, jq).IgnoreRule, r.objects()...)
}
