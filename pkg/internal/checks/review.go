package checks

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/rules"
)

// review carries one rule through the rule checks. Each reports its faults and mends a copy, so
// that one fix repairs them all.
type review struct {
	app     *analysis.App
	written rules.Rule
	mended  rules.Rule
	// alsoNames are further objects that need a copy of the rule, since a name is not a glob.
	alsoNames []string
	findings  []Finding
	// repaired indexes the findings that the shared fix clears, and repairs describes it.
	repaired []int
	repairs  []string
	// hidden lists the differing fields that the fix hides.
	hidden []Subject
}

func reviewRule(app *analysis.App, rule rules.Rule, checks []Check) []Finding {
	r := &review{app: app, written: rule, mended: rule.Clone()}
	for _, check := range checks {
		if check.Rule != nil {
			check.Rule(r)
		}
	}
	if len(r.repaired) == 0 {
		return r.findings
	}
	repair, err := r.repair()
	for _, i := range r.repaired {
		r.findings[i].Unmasks = len(r.hidden) > 0
		if err != nil {
			r.findings[i] = r.findings[i].note("to mend it, %s; there is no patch, because %v", phrase.List(r.repairs), err)
		} else {
			r.findings[i].Fixes, r.findings[i].wouldHide = slices.Insert(r.findings[i].Fixes, 0, repair), r.hidden
		}
	}
	return r.findings
}

// fault starts a finding about one part of the rule.
func (r *review) fault(code *Code, part object.Path, format string, args ...any) Finding {
	return code.at(RuleSubject(r.written, part), format, args...).marked(object.JSON(r.written.IgnoreRule) + part.Pointer())
}

// RuleSubject is the place of a rule, or of one of its parts.
func RuleSubject(rule rules.Rule, part object.Path) Subject {
	subject := Subject{Key: rule.Holder, Path: rule.PartPath(part)}
	if rule.Origin == rules.InAnnotation {
		subject.In = InGit
	}
	return subject
}

func (r *review) report(finding Finding) { r.findings = append(r.findings, finding) }

// mend reports a fault that the caller has just repaired in r.mended.
func (r *review) mend(finding Finding, how string, args ...any) {
	r.repaired, r.repairs = append(r.repaired, len(r.findings)), append(r.repairs, fmt.Sprintf(how, args...))
	r.report(finding)
}

func (r *review) repair() (Proposal, error) {
	holder := r.app.World.Doc(r.written.Holder)
	if r.written.Origin == rules.InAnnotation {
		holder = r.app.Resource(r.written.Holder).Target
	}
	edits, err := r.written.Rewrite(holder, r.mended.IgnoreRule)
	for _, name := range r.alsoNames {
		twin := r.mended.Clone()
		twin.Name = name
		edits = append(edits, object.AppendTo(argo.PathRules, twin.IgnoreRule))
	}
	proposal := editing(RuleSubject(r.written, nil), phrase.List(slices.Compact(r.repairs)), edits...).as(Repair)
	for _, resource := range r.app.Resources {
		rule := r.mended
		if slices.Contains(r.alsoNames, resource.Key.Name) {
			rule.Name = resource.Key.Name
		}
		if fields := resource.WouldHide(rule); len(fields) > 0 {
			for _, field := range fields {
				r.hidden = append(r.hidden, Subject{Key: resource.Key, Path: field.Path})
			}
			proposal = proposal.caution("the rule then hides %s on %s%s", phrase.List(drift.Paths(fields)), resource.Key, byWhom(fields))
		}
	}
	if len(proposal.Cautions) == 0 {
		proposal = proposal.caution("the rule then hides %s on %s", phrase.List(parts(r.mended.IgnoreRule)), selection(r.mended.IgnoreRule))
	}
	if r.written.Global() {
		proposal = proposal.caution("a rule in argocd-cm applies to every Application")
	}
	return proposal, err
}

func byWhom(fields []drift.Field) string {
	if writer := fields[0].Writer; writer.Kind != drift.Nobody && writer.Kind != drift.ArgoCD {
		return ", which " + writer.String() + " wrote"
	}
	return ""
}

func parts(rule argo.IgnoreRule) []string {
	all := slices.Concat(rule.JSONPointers, rule.JQPathExpressions)
	for _, manager := range rule.ManagedFieldsManagers {
		all = append(all, "what "+manager+" changes")
	}
	return all
}

func selection(rule argo.IgnoreRule) string {
	if rule.Name != "" {
		return rule.Kind + " " + rule.Name
	}
	return "every " + phrase.Pick(rule.Kind == "*", "object", rule.Kind)
}

// objects returns both sides of each object that the mended rule selects.
func (r *review) objects() []object.Object {
	var found []object.Object
	for _, resource := range r.app.Selected(r.mended) {
		for _, side := range []object.Object{resource.Live, resource.Target} {
			if side != nil {
				found = append(found, side)
			}
		}
	}
	return found
}

// promising reports whether a rule with another selector would hide a present difference, once its
// plainly broken paths are mended too.
func (r *review) promising(rule rules.Rule) bool {
	rule = rule.Clone()
	for _, pointer := range rule.JSONPointers {
		if reading := readPointer(pointer, nil); reading.fault != "" && reading.path != nil {
			rule.JQPathExpressions = append(rule.JQPathExpressions, reading.jq())
		}
	}
	return r.app.WouldHide(rule)
}

// sharedWithSibling reports whether the rule selects an object of another Application from the same
// template, and so has a use.
func (r *review) sharedWithSibling(rule rules.Rule) bool {
	if r.app.Set == nil {
		return false
	}
	for _, sibling := range r.app.World.Children(r.app.Set.Key) {
		if slices.ContainsFunc(sibling.Status.Resources, func(s argo.ResourceStatus) bool { return rule.Selects(s.Key) }) {
			return true
		}
	}
	return false
}

// swap replaces one pointer or jq path of the mended rule by a pointer, a jq path, or both.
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
	r.mended.JSONPointers, r.mended.JQPathExpressions = put(r.mended.JSONPointers, pointer), put(r.mended.JQPathExpressions, jq)
}

func only(rule rules.Rule, pointers, jq []string) rules.Rule {
	rule.JSONPointers, rule.JQPathExpressions, rule.ManagedFieldsManagers = pointers, jq, nil
	return rule
}

// covers returns what pointers and jq paths remove from the selected objects.
func (r *review) covers(pointers, jq []string) []object.Path {
	return rules.Covers(only(r.mended, pointers, jq).IgnoreRule, r.objects()...)
}
