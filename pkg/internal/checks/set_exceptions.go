package checks

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/chain"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/rules"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var exceptionInList = &Code{
	Name: "appset-exception-in-list", Family: Sets, Severity: report.Warning,
	Summary: "An exception inside a list holds only until anything else in that list changes.",
	Explanation: `The ApplicationSet controller strips the ignored fields and sends a merge patch, which replaces lists whole. When the
template changes the list, the ignored field is erased: it does not even return to the template's value. Ignore the whole
list, or make the value a generator parameter with the set command.`,
}

var exceptionIneffective = &Code{
	Name: "appset-exception-ineffective", Family: Sets, Severity: report.Warning,
	Summary: "An ignoreApplicationDifferences entry does not hold.",
	Explanation: `Ignoring a field does not protect the map around it: with /spec/syncPolicy/automated/selfHeal, an automated that the
template lacks is still removed. On 3.5.0 and 3.5.1 the same befalls syncPolicy, helm and kustomize. The entry's name is
compared exactly, and its paths follow the same rules as those of ignoreDifferences.`,
}

var setExceptions = Check{Codes: []*Code{exceptionInList, exceptionIneffective}, App: func(app *analysis.App) []Finding {
	if app.Set == nil || len(app.Set.Spec.Exceptions) == 0 || !appset.Updates(app.Set, app.Install) {
		return nil
	}
	var found []Finding
	for i, exception := range app.Set.Spec.Exceptions {
		entry := argo.PathExceptions.Item(i)
		if rules.IsGlob(exception.Name) {
			found = append(found, exceptionIneffective.at(Subject{Key: app.Set.Key, Path: entry.Child(rules.KeyName)},
				"the exception's name %q is compared exactly, not as a glob or a template, so it matches no Application", exception.Name))
		}
		if exception.Name != "" && exception.Name != app.Key.Name {
			continue
		}
		for n, pointer := range exception.JSONPointers {
			found = append(found, pointerException(app, pointer, Subject{Key: app.Set.Key, Path: entry.Child(rules.KeyPointers).Item(n)})...)
		}
		for n, expression := range exception.JQPathExpressions {
			found = append(found, jqException(app, expression, Subject{Key: app.Set.Key, Path: entry.Child(rules.KeyJQ).Item(n)})...)
		}
	}
	return found
}}

func pointerException(app *analysis.App, pointer string, subject Subject) []Finding {
	meant := readPointer(pointer, []object.Object{app.Doc})
	if meant.fault == "" {
		return exceptionOn(app, meant.path, pointer, subject, object.Path.Pointer)
	}
	finding := exceptionIneffective.at(subject, "the exception %q matches nothing: %s", pointer, meant.fault).marked(pointer)
	if meant.pointer() != "" {
		finding = finding.fix(editing(subject, "write `"+meant.pointer()+"`", object.SetTo(subject.Path, meant.pointer())).as(Repair))
	}
	return []Finding{finding}
}

func jqException(app *analysis.App, expression string, subject Subject) []Finding {
	if err := rules.CompileJQ(expression); err != nil {
		return []Finding{exceptionIneffective.at(subject, "the exception %q does not compile (%v), which stops the set updating its Applications", expression, err)}
	}
	path, err := object.ParsePath(expression)
	if err != nil {
		covered := rules.Covers(argo.IgnoreRule{Group: "*", Kind: "*", JQPathExpressions: []string{expression}}, app.Doc)
		if path = readDotted(expression, nil).path; len(covered) > 0 {
			path = covered[0]
		} else if list, inList := path.FirstList(); !inList || argo.Schema(argo.KindApplication).At(list) == nil {
			return nil
		}
	}
	return exceptionOn(app, path, expression, subject, object.Path.String)
}

func exceptionOn(app *analysis.App, path object.Path, written string, subject Subject, spell func(object.Path) string) []Finding {
	widen := func(to object.Path) Proposal {
		return editing(subject, "ignore all of "+to.String(), object.SetTo(subject.Path, spell(to))).as(Repair).
			caution("the template's changes under %s then no longer reach existing Applications", to)
	}
	if list, inList := path.FirstList(); inList {
		return []Finding{exceptionInList.at(subject, "the exception %q holds only until anything else in %s changes; the field is then erased", written, list).
			marked(written).fix(widen(list))}
	}
	if argo.Schema(argo.KindApplication).At(path) == nil && !app.Doc.Has(path) {
		return []Finding{exceptionIneffective.at(subject, "the exception %q names no field of an Application", written).marked(written)}
	}
	member, _ := app.World.Member(app.App)
	if member == nil {
		return nil
	}
	if holds, err := member.Leaves(app.Doc, chain.Disturb(app.Doc, path)); holds || err != nil {
		return nil
	}
	finding := exceptionIneffective.at(subject, "the exception %q does not hold: the template lacks the map around that field, and the controller removes it whole", written).marked(written)
	if app.Install.Version.Does(argo.WipesEmptyLeftovers) {
		finding = finding.note("3.5.0 and 3.5.1 also remove a syncPolicy, helm or kustomize that the exception leaves empty; later patches do not")
	}
	for _, ancestor := range slices.Backward([]object.Path{path.Parent().Parent(), path.Parent()}) {
		if len(ancestor) > 1 {
			finding = finding.fix(widen(ancestor))
		}
	}
	return []Finding{finding}
}
