package fix

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// setEdit is edits to a set that may change one member alone. A trial decides whether they do.
type setEdit struct {
	edits   []object.Edit
	caution string
}

// singleApp builds the set's edits that single out one member.
type singleApp struct {
	set    *argocd.ApplicationSet
	member *appset.Generated
	app    object.Object
	edit   object.Edit
	all    []*appset.Generated
}

// newParameter gives the member's list element a key, and the template a lookup of it.
func (a singleApp) newParameter() []setEdit {
	value, isText := a.edit.Value.(string)
	layer, err := a.member.Layer(a.edit.Path.Within(a.app))
	if !isText || err != nil || layer.InPatch || a.member.Element() == nil {
		return nil
	}
	old, wasText := a.set.Doc.ValueAt(layer.Path).Data.(string)
	if !wasText {
		return nil
	}
	if argocd.Templated(old) {
		return a.optionalParameters(old, value)
	}
	name := strings.Map(func(r rune) rune {
		if r == '_' || (r >= 'A' && r <= 'Z') || (r >= 'a' && r <= 'z') {
			return r
		}
		return -1
	}, a.edit.Path.Last())
	for name == "" || slices.ContainsFunc(a.all, func(m *appset.Generated) bool { return m.Params[name] != nil }) {
		name += "Override"
	}
	edits := []object.Edit{object.SetTo(a.member.Element().Child(name), value)}
	if a.set.Spec.GoTemplate {
		return []setEdit{{edits: append(edits,
			object.SetTo(layer.Path, "{{ "+appset.Lookup(object.At(name), old)+" }}"))}}
	}
	// The default engine has no fallback, so every element needs the key.
	for _, other := range a.all {
		if element := other.Element(); other != a.member && element != nil {
			edits = append(edits, object.SetTo(element.Child(name), old))
		}
	}
	caution := fmt.Sprintf(
		"this template engine has no default values, so every element added later needs the key %s too", name)
	return []setEdit{{append(edits, object.SetTo(layer.Path, "{{"+name+"}}")), caution}}
}

var identifier = regexp.MustCompile(`[."]([A-Za-z_]\w*)`)

// optionalParameters gives the element a key that the expression may look for, and so far has done without.
func (a singleApp) optionalParameters(expression, value string) (routes []setEdit) {
	for _, match := range identifier.FindAllStringSubmatch(expression, -1) {
		if _, has := a.member.Params[match[1]]; !has {
			routes = append(routes,
				setEdit{edits: []object.Edit{object.SetTo(a.member.Element().Child(match[1]), value)}})
		}
	}
	return routes
}

// ownPatch adds to the templatePatch a part that only the member gets.
func (a singleApp) ownPatch() []setEdit {
	condition, unique := a.member.Condition(a.all)
	wanted, err := a.app.Apply(a.edit)
	if !unique || err != nil || !a.set.Spec.GoTemplate || argocd.Templated(a.edit.Value) {
		return nil
	}
	// A patch replaces a list whole, and removes a key with null.
	field := outermost(object.Edit{Path: a.edit.Path.Within(a.app)})
	edit, caution := object.SetTo(field, wanted.ValueAt(field).Data), a.patchCaution()
	switch patch, _ := a.member.Patch(); {
	case patch.Has(field) && a.edit.Verb == object.Set:
		edit = a.edit
	case len(frozenBy(a.app, field, a.edit)) > 0:
		return nil
	case len(field) < len(a.edit.Path) || (a.edit.Verb == object.Append && a.app.Has(field)):
		caution += fmt.Sprintf("; the patch holds all of %s, so the template's later changes to that list pass it by",
			field)
	}
	conditions := []string{condition}
	if strings.Contains(a.set.Spec.TemplatePatch, "if "+condition+" }}") {
		conditions = []string{"", condition} // the place may be in its own part already
	}
	var routes []setEdit
	for _, condition := range conditions {
		if text, err := a.member.EditPatch(edit, condition); err == nil {
			routes = append(routes,
				setEdit{[]object.Edit{object.SetTo(argocd.PathTemplatePatch, text)}, caution})
		}
	}
	return routes
}

func (a singleApp) patchCaution() string {
	if !a.member.Inferred {
		return fmt.Sprintf("no parameter can carry this value, so the set's templatePatch gives it to %s alone",
			a.member.Name)
	}
	return fmt.Sprintf("the patch picks out %s by parameters read off the live Applications, because %s", a.member.Name,
		a.member.WhyUnrunnable())
}

// frozenBy lists the other fields of the sources that would stop following the template if the whole list were pinned.
func frozenBy(app object.Object, list object.Path, edit object.Edit) (neighbours []object.Path) {
	if !list.Equal(object.At("spec", "sources")) || len(edit.Path) == len(list) {
		return nil
	}
	for i := range app.List("spec", "sources") {
		if revision := list.Item(i).Child("targetRevision"); !revision.Equal(edit.Path) {
			neighbours = append(neighbours, revision)
		}
	}
	return append(neighbours, list)
}

// ownValue makes one string of the template depend on which Application it is rendered for.
func (a singleApp) ownValue() []setEdit {
	value, isText := a.edit.Value.(string)
	_, inList := a.edit.Path.Within(a.app).FirstList()
	condition, unique := a.member.Condition(a.all)
	layer, err := a.member.Layer(a.edit.Path.Within(a.app))
	if !isText || !inList || !unique || err != nil || layer.InPatch || !a.set.Spec.GoTemplate ||
		argocd.Templated(value) {
		return nil
	}
	old, _ := a.set.Doc.ValueAt(layer.Path).Data.(string)
	text := fmt.Sprintf("{{ if %s }}%s{{ else }}%s{{ end }}", condition, value, old)
	return []setEdit{{edits: []object.Edit{object.SetTo(layer.Path, text)}}}
}

// ownLines is ownValue for a string of many lines, such as Helm values. Only those that differ get a condition.
func (a singleApp) ownLines() (routes []setEdit) {
	now, _ := a.app.ValueAt(a.edit.Path).Data.(string)
	wanted, isText := a.edit.Value.(string)
	condition, unique := a.member.Condition(a.all)
	layer, err := a.member.Layer(a.edit.Path.Within(a.app))
	if !isText || !strings.Contains(now, "\n") || !unique || err != nil || layer.InPatch || !a.set.Spec.GoTemplate ||
		argocd.Templated(wanted) {
		return nil
	}
	old, added := slices.Collect(strings.Lines(now)), slices.Collect(strings.Lines(wanted))
	for len(old) > 0 && len(added) > 0 && old[0] == added[0] {
		old, added = old[1:], added[1:]
	}
	for len(old) > 0 && len(added) > 0 && old[len(old)-1] == added[len(added)-1] {
		old, added = old[:len(old)-1], added[:len(added)-1]
	}
	// Actions on lines of their own read best, and need a line before them whose break they can trim.
	branch := fmt.Sprintf("{{- if %s }}\n%s", condition, strings.Join(added, "")) +
		phrase.Pick(len(old) == 0, "", "{{- else }}\n"+strings.Join(old, "")) + "{{- end }}\n"
	inline := fmt.Sprintf("{{ if %s }}%s{{ else }}%s{{ end }}", condition, strings.Join(added, ""),
		strings.Join(old, ""))
	text, _ := a.set.Doc.ValueAt(layer.Path).Data.(string)
	lines := slices.Collect(strings.Lines(text))
	// Expressions hide where the lines are in the template, so each place is tried.
	for _, form := range []string{branch, inline} {
		for at := len(lines) - len(old); at >= 0; at-- {
			if slices.Equal(lines[at:at+len(old)], old) {
				edited := strings.Join(slices.Concat(lines[:at], []string{form}, lines[at+len(old):]), "")
				routes = append(routes, setEdit{edits: []object.Edit{object.SetTo(layer.Path, edited)}})
			}
		}
	}
	return routes
}
