package appset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Layer is the part of a set that has the last word on a field.
type Layer struct {
	// Path is in the set. For a templatePatch it ends at the patch's text.
	Path    object.Path
	InPatch bool
}

// Layer finds who writes a field: the templatePatch, the generator's template, or spec.template.
// Lists do not merge, so whoever has the list has all that is in it.
func (m *Generated) Layer(field object.Path) (Layer, error) {
	field = field.Positional()
	unit := field
	if list, inList := field.FirstList(); inList {
		unit = list
	}
	set := m.rendering.Set
	patch, err := m.Patch()
	if errors.Is(err, errNotInferred) {
		if strings.Contains(set.Spec.TemplatePatch, unit.Last()) {
			return Layer{}, fmt.Errorf("the templatePatch of %s may set %s, and cannot be rendered: %s", set.Key, unit,
				m.WhyUnrunnable())
		}
	} else if err != nil {
		return Layer{}, fmt.Errorf("the templatePatch of %s cannot be rendered: %w", set.Key, err)
	}
	for depth := range len(unit) {
		value := patch.ValueAt(unit[:depth+1])
		if value.Present && (value.Data == nil || depth == len(unit)-1) && !unit.Equal(object.At("spec", "project")) {
			return Layer{argocd.PathTemplatePatch, true}, nil
		}
	}
	if own := m.GeneratorPath().Child("template"); !object.IsEmpty(set.Doc.ValueAt(own.Join(unit)).Data) {
		return Layer{Path: own.Join(field)}, nil
	}
	return Layer{Path: argocd.PathTemplate.Join(field)}, nil
}

// WhyUnrunnable says why the member's generator could not be run, or "".
func (m *Generated) WhyUnrunnable() string { return m.rendering.Unrunnable[m.Generator] }

// Element leads to the member's entry in a top-level list generator, or is nil.
func (m *Generated) Element() object.Path {
	elements := m.GeneratorPath().Child("elements")
	items, _ := m.rendering.Set.Doc.ValueAt(elements).Data.([]any)
	isMine := func(item any) bool {
		if m.rendering.Set.Spec.GoTemplate {
			return object.Equal(item, m.Params)
		}
		flat := Params{}
		object.Walk(item, func(path object.Path, value any) {
			flat[strings.Join(append(strings.Fields(path.Parent().Last()), path.Last()), ".")] = value
		})
		return object.Equal(flat, m.Params)
	}
	// A selector can only have moved it forward.
	for i := m.Position; i < len(items) && !m.Inferred; i++ {
		if isMine(items[i]) {
			return elements.Item(i)
		}
	}
	return nil
}

// Label names the member's place in its set: "list element 1 (env: prod)".
func (m *Generated) Label() string {
	label := m.GeneratorPath().Last() + " generator"
	if element := m.Element(); element != nil {
		label = "list element " + element.Last()
	}
	var shown, values []string
	object.Walk(m.plainParams(), func(param object.Path, value any) {
		if text := fmt.Sprint(value); text != "" && strings.Contains(m.Name, text) && len(shown) < 2 &&
			!slices.Contains(values, text) {
			shown, values = append(shown, param.Last()+": "+text), append(values, text)
		}
	})
	if len(shown) > 0 {
		label += " (" + strings.Join(shown, ", ") + ")"
	}
	return label
}
