package checks

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/rules"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var nameMismatch = &Code{
	Name: "ignore-name-mismatch", Family: DeadRules, Severity: report.Error,
	Summary: "The rule's name is a glob, or a near miss.",
	Explanation: `Group and kind are globs, but name is compared exactly, so even "*" matches nothing. Leave name out to select
every object of the kind. The name is the rendered one, with any Helm release name or Kustomize prefix.

A near miss is an error when the right name would hide a present difference, and a warning otherwise.`,
}

var namespaceMismatch = &Code{
	Name: "ignore-namespace-mismatch", Family: DeadRules, Severity: report.Error,
	Summary: "The rule's namespace is a glob, a near miss, or set on a cluster-scoped kind.",
	Explanation: `The namespace is compared exactly with the object's own. A cluster-scoped object has none, whatever its manifest
or the Application's destination says, so a rule with a namespace never selects it.`,
}

var ruleName = Check{Codes: []*Code{nameMismatch, namespaceMismatch}, Rule: func(r *review) {
	if r.mended.Name+r.mended.Namespace == "" || r.mended.Origin != rules.InSpec {
		return
	}
	ofKind := r.app.Where(func(res *drift.Resource) bool { return r.mended.SelectsKind(res.Key.GroupKind()) })
	reviewNamespace(r, ofKind)
	reviewName(r, slices.DeleteFunc(ofKind, func(res *drift.Resource) bool {
		return r.mended.Namespace != "" && res.Key.Namespace != r.mended.Namespace
	}))
}}

func distinct(resources []*drift.Resource, of func(object.Key) string) []string {
	var values []string
	for _, resource := range resources {
		values = append(values, of(resource.Key))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func reviewNamespace(r *review, ofKind []*drift.Resource) {
	written, part := r.mended.Namespace, object.At(rules.KeyNamespace)
	present := distinct(ofKind, func(key object.Key) string { return key.Namespace })
	if written == "" || argo.Templated(written) || slices.Contains(present, written) {
		return
	}
	selected := slices.DeleteFunc(slices.Clone(r.app.Catalog().Kinds), func(k kinds.Kind) bool { return !r.mended.SelectsKind(k.GroupKind()) })
	if len(selected) > 0 && !rules.IsGlob(r.mended.Kind) && !slices.ContainsFunc(selected, func(k kinds.Kind) bool { return k.Namespaced }) {
		r.mended.Namespace = ""
		r.mend(r.fault(namespaceMismatch, part, "the rule names namespace %q, and %s is cluster-scoped, so it matches nothing", written, r.mended.Kind),
			"remove `namespace`")
		return
	}
	if rules.IsGlob(written) {
		finding := r.fault(namespaceMismatch, part, "the rule's namespace %q is compared exactly, not as a glob, so it matches nothing", written)
		matching := slices.DeleteFunc(slices.Clone(present), func(namespace string) bool { return !rules.Matches(written, namespace) })
		switch {
		case written == "*" || (len(matching) > 0 && len(matching) == len(present)):
			r.mended.Namespace = ""
			r.mend(finding, "remove `namespace`")
		case len(matching) == 1:
			r.mended.Namespace = matching[0]
			r.mend(finding, "set `namespace: %s`", matching[0])
		default:
			r.report(finding.note("write one rule for each namespace, or leave namespace out"))
		}
		return
	}
	if r.sharedWithSibling(r.mended) {
		return
	}
	for _, namespace := range slices.Concat(phrase.Related(written, present), present) {
		right := r.mended
		right.Namespace = namespace
		if severity, missed := nearMiss(r, right, written, namespace); missed && namespace != "" {
			r.mended.Namespace = namespace
			r.mend(r.fault(namespaceMismatch, part, "the rule names namespace %q, and the %s is in %s", written, r.mended.Kind, namespace).as(severity),
				"set `namespace: %s`", namespace)
			return
		}
	}
}

func reviewName(r *review, ofKind []*drift.Resource) {
	written, part := r.mended.Name, object.At(rules.KeyName)
	present := distinct(ofKind, func(key object.Key) string { return key.Name })
	if written == "" || argo.Templated(written) || slices.Contains(present, written) {
		return
	}
	if rules.IsGlob(written) {
		finding := r.fault(nameMismatch, part, "the rule's name %q is compared exactly, not as a glob, so it matches nothing", written)
		pattern := strings.Trim(strings.ReplaceAll(written, ".*", "*"), "^$") // also written as a regular expression
		matching := slices.DeleteFunc(present, func(name string) bool { return !rules.Matches(written, name) && !rules.Matches(pattern, name) })
		switch {
		case pattern == "*":
			r.mended.Name = ""
			r.mend(finding, "remove `name`")
		case len(matching) > 0:
			r.mended.Name, r.alsoNames = matching[0], matching[1:]
			r.mend(finding, "name %s exactly", phrase.List(matching))
		default:
			r.report(finding.note("write one rule for each object, or leave name out"))
		}
		return
	}
	if r.sharedWithSibling(r.mended) {
		return
	}
	for _, name := range phrase.Related(written, present) {
		right := r.mended
		right.Name = name
		if severity, missed := nearMiss(r, right, written, name); missed {
			r.mended.Name = name
			r.mend(r.fault(nameMismatch, part, "the rule names %s %q, and the Application's is %q", r.mended.Kind, written, name).as(severity),
				"set `name: %s`", name)
			return
		}
	}
}

// nearMiss judges a name that selects nothing. Names that differ only in a number, as worker-1 and
// worker-2 do, are usually meant to.
func nearMiss(r *review, right rules.Rule, written, actual string) (report.Severity, bool) {
	withoutDigits := func(s string) string { return strings.TrimRight(s, "0123456789") }
	if r.promising(right) || strings.EqualFold(written, actual) {
		return report.Error, true
	}
	return report.Warning, len(phrase.Near(written, []string{actual})) > 0 && withoutDigits(written) != withoutDigits(actual)
}
