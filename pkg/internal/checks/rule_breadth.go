package checks

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/rules"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var tooBroad = &Code{
	Name: "ignore-too-broad", Family: HarmfulRules, Severity: report.Warning,
	Summary: "The rule hides a whole spec, data or annotations map, or an edit that it was not aimed at.",
	Explanation: `Under such a rule the Application stays Synced whatever happens to those fields, in Git or in the cluster. Hiding all
annotations also hides the last-applied record, so that fields removed from Git go unnoticed. Name the fields that another
controller owns, and the object that it owns them in.`,
}

var wholeMaps = []object.Path{object.At("spec"), object.At("data"), object.At("metadata"), object.At("metadata", "annotations")}

var ruleBreadth = Check{Codes: []*Code{tooBroad}, Rule: func(r *review) {
	rule := r.written
	selected := r.app.Selected(rule)
	if len(selected) == 0 && !r.app.World.Offline() {
		return
	}
	lists := map[string][]string{rules.KeyPointers: rule.JSONPointers, rules.KeyJQ: rule.JQPathExpressions}
	for _, key := range []string{rules.KeyPointers, rules.KeyJQ} {
		for i, text := range lists[key] {
			path, err := object.ParsePath(text)
			if err == nil && (text[0] == '/') == (key == rules.KeyPointers) && slices.ContainsFunc(wholeMaps, path.Equal) {
				finding := r.fault(tooBroad, object.At(key).Item(i), "the rule hides all of %s on %s", path, selection(rule.IgnoreRule))
				r.report(finding.fix(narrowed(r, text, path, selected)...))
				return
			}
		}
	}
	reviewAim(r, selected)
}}

// narrowed proposes the fields that a controller really changes in place of the whole map.
func narrowed(r *review, written string, whole object.Path, selected []*drift.Resource) []Proposal {
	var needed []object.Path
	for _, resource := range selected {
		for _, field := range resource.HiddenByRule(r.written) {
			if field.Path.HasPrefix(whole) && ownedElsewhere(field) && !slices.ContainsFunc(needed, field.Path.Equal) {
				needed = append(needed, field.Path)
			}
		}
	}
	narrow, exact := r.written.Clone(), rules.Narrowest(object.Key{}, needed)
	isWritten := func(s string) bool { return s == written }
	narrow.JSONPointers = append(slices.DeleteFunc(narrow.JSONPointers, isWritten), exact.JSONPointers...)
	narrow.JQPathExpressions = append(slices.DeleteFunc(narrow.JQPathExpressions, isWritten), exact.JQPathExpressions...)
	if len(needed) == 0 || r.written.Origin != rules.InSpec {
		return nil
	}
	edits, _ := r.written.Rewrite(r.app.Doc, narrow.IgnoreRule) // it fails only on YAML in a string
	return []Proposal{editing(RuleSubject(r.written, nil), "hide only "+phrase.List(needed), edits...).
		caution("any other difference under %s then shows, and a sync corrects it", whole)}
}

func ownedElsewhere(f drift.Field) bool {
	return f.Cause == drift.Autoscaled || f.Cause == drift.OtherController || f.Cause == drift.UnstableRender || f.Cause.Recurs()
}

// reviewAim finds a person's edit under a rule that serves a controller on other objects, or any kind.
func reviewAim(r *review, selected []*drift.Resource) {
	var aimed, edited []*drift.Resource
	var edit drift.Field
	for _, resource := range selected {
		hidden := resource.HiddenByRule(r.written)
		if slices.ContainsFunc(hidden, ownedElsewhere) {
			aimed = append(aimed, resource)
		} else if at := slices.IndexFunc(hidden, func(f drift.Field) bool { return f.Cause == drift.ManualEdit }); at >= 0 {
			edited, edit = append(edited, resource), hidden[at]
		}
	}
	if len(edited) == 0 || r.written.Name != "" || (len(aimed) == 0 && r.written.Kind != "*") {
		return
	}
	finding := r.fault(tooBroad, nil, "the rule for %s also hides what %s did to %s on %s",
		selection(r.written.IgnoreRule), edit.Writer, edit.Path, edited[len(edited)-1].Key)
	if len(aimed) == 1 && r.written.Origin == rules.InSpec {
		finding = finding.fix(editing(RuleSubject(r.written, nil), "add `name: "+aimed[0].Key.Name+"`",
			object.SetTo(r.written.Path.Child(rules.KeyName), aimed[0].Key.Name)).caution("the edit then shows, and a sync reverts it"))
	}
	r.report(finding)
}
