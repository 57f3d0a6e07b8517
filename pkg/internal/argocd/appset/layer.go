package appset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Layer is the part of an ApplicationSet that decides a field of a generated Application.
type Layer struct {
	// Path is in the ApplicationSet. For a templatePatch it ends at the patch's text.
	Path    object.Path
	InPatch bool
}

// Layer finds which part decides a field: the templatePatch, the generator's template, or spec.template. Lists do not
// merge, so the part that has a list decides every item in it.
func (g *Generated) Layer(field object.Path) (Layer, error) {
	field = field.Positional()
	unit := field
	if list, inList := field.FirstList(); inList {
		unit = list
	}
	set := g.rendering.Set
	patch, err := g.Patch()
	if errors.Is(err, errNotInferred) {
		if strings.Contains(set.Spec.TemplatePatch, unit.Last()) {
			return Layer{}, fmt.Errorf("the templatePatch of %s may set %s, and cannot be rendered: %s", set.Key, unit,
				g.WhyUnrunnable())
		}
	} else if err != nil {
		return Layer{}, fmt.Errorf("the templatePatch of %s cannot be rendered: %w", set.Key, err)
	}
	for depth := range len(unit) {
		value := patch.ValueAt(unit[:depth+1])
		// The patch decides the field if it sets it, or removes a map above it. It cannot change the project.
		decides := value.Present && (value.Data == nil || depth == len(unit)-1)
		if decides && !unit.Equal(object.At("spec", "project")) {
			return Layer{Path: argocd.PathTemplatePatch, InPatch: true}, nil
		}
	}
	if own := g.GeneratorPath().Child("template"); !object.IsEmpty(set.Doc.ValueAt(own.Join(unit)).Data) {
		return Layer{Path: own.Join(field)}, nil
	}
	return Layer{Path: argocd.PathTemplate.Join(field)}, nil
}

// WhyUnrunnable says why this Application's generator could not be run, or returns "".
func (g *Generated) WhyUnrunnable() string { return g.rendering.Unrunnable[g.Generator] }

// Element returns the path of this Application's element in a top-level list generator, or nil.
func (g *Generated) Element() object.Path {
	elements := g.GeneratorPath().Child("elements")
	items, _ := g.rendering.Set.Doc.ValueAt(elements).Data.([]any)
	isMine := func(item any) bool {
		if g.rendering.Set.Spec.GoTemplate {
			return object.Equal(item, g.Params)
		}
		flat := Params{}
		object.Walk(item, func(path object.Path, value any) {
			flat[strings.Join(append(strings.Fields(path.Parent().Last()), path.Last()), ".")] = value
		})
		return object.Equal(flat, g.Params)
	}
	// A selector drops elements, so the element's index is at least the Application's position.
	for i := g.Position; i < len(items) && !g.Inferred; i++ {
		if isMine(items[i]) {
			return elements.Item(i)
		}
	}
	return nil
}

// Label names this Application's place in its ApplicationSet: "list element 1 (env: prod)".
func (g *Generated) Label() string {
	label := g.GeneratorPath().Last() + " generator"
	if element := g.Element(); element != nil {
		label = "list element " + element.Last()
	}
	params := g.plainParams()
	if folder := cmp.Or(params.Text("path", "path"), params.Text("path")); folder != "" && g.Element() == nil {
		return label + " (folder " + folder + ")"
	}
	var shown, values []string
	object.Walk(params, func(param object.Path, value any) {
		text := fmt.Sprint(value)
		inName := text != "" && strings.Contains(g.Name, text)
		if inName && !param[len(param)-1].InList && len(shown) < 2 && !slices.Contains(values, text) {
			shown = append(shown, param.Last()+": "+text)
			values = append(values, text)
		}
	})
	if len(shown) > 0 {
		label += " (" + strings.Join(shown, ", ") + ")"
	}
	return label
}
