package appset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
)

// Layer is the part of a set that has the last word on a field.
type Layer struct {
	// Path is in the set. For a templatePatch it ends at the patch's text.
	Path    object.Path
	InPatch bool
}

// Layer finds who writes a field: the templatePatch, the generator's template, or spec.template.
// Lists do not merge, so whoever has the list has all that is in it.
func (m *Member) Layer(field object.Path) (Layer, error) {
	field = field.Positional()
	unit := field
	if list, inList := field.FirstList(); inList {
		unit = list
	}
	set := m.rendering.Set
	patch, err := m.Patch()
	if errors.Is(err, errUnrecovered) {
		if strings.Contains(set.Spec.TemplatePatch, unit.Last()) {
			return Layer{}, fmt.Errorf("the templatePatch of %s may set %s, and cannot be rendered: %s", set.Key, unit, m.Obstacle())
		}
	} else if err != nil {
		return Layer{}, fmt.Errorf("the templatePatch of %s cannot be rendered: %w", set.Key, err)
	}
	for depth := range len(unit) {
		value := patch.ValueAt(unit[:depth+1])
		if value.Present && (value.Data == nil || depth == len(unit)-1) && !unit.Equal(object.At("spec", "project")) {
			return Layer{argo.PathTemplatePatch, true}, nil
		}
	}
	if own := m.GeneratorPath().Child("template"); !object.IsEmpty(set.Doc.ValueAt(own.Join(unit)).Data) {
		return Layer{Path: own.Join(field)}, nil
	}
	return Layer{Path: argo.PathTemplate.Join(field)}, nil
}

// Obstacle says why the member's generator could not be run, or "".
func (m *Member) Obstacle() string { return m.rendering.Obstacles[m.Generator] }

// Input is a value that a generator reads.
type Input struct {
	// Holder is the set, or a cluster's Secret. Path is nil when only the generator is known.
	Holder object.Key
	Path   object.Path
	// Param is the parameter that carries the value, and Value what it holds.
	Param object.Path
	Value any
}

// Inputs finds the parameters that a field is made from, and where each is written. It changes each
// in turn and watches the field, so it needs no knowledge of template functions.
func (m *Member) Inputs(field object.Path) []Input {
	app, err := m.Application()
	if err != nil {
		return nil
	}
	var inputs []Input
	params := object.Object(object.Plain(m.Params).(map[string]any))
	object.Walk(params, func(param object.Path, value any) {
		if len(param) == 0 {
			return
		}
		twin := *m
		twin.seen = nil
		before, _ := twin.Application()
		twin.Params, _ = params.Apply(object.SetTo(param, disturbed(value, 0)))
		if after, err := twin.Application(); err == nil && app.Has(field) && !after.ValueAt(field).Equal(before.ValueAt(field)) {
			inputs = append(inputs, m.sourceOf(param, value))
		}
	})
	return inputs
}

func disturbed(value any, mark int) any {
	if truth, isBoolean := value.(bool); isBoolean {
		return !truth
	}
	return fmt.Sprintf("%vx%d", value, mark)
}

func (m *Member) sourceOf(param object.Path, value any) Input {
	set := m.rendering.Set
	input := Input{Holder: set.Key, Param: param, Value: value}
	if m.Recovered {
		return input
	}
	if input.Path = m.elementValue(param, value); input.Path != nil {
		return input
	}
	name := strings.ReplaceAll(strings.TrimPrefix(param.Pointer(), "/"), "/", ".")
	for _, cluster := range m.rendering.inputs.Install.Clusters {
		if cluster.Server != m.Params["server"] || cluster.Name != m.Params["name"] {
			continue
		}
		secret := object.Key{Kind: "Secret", Namespace: m.rendering.inputs.Install.Namespace, Name: cluster.Secret}
		if parts := strings.SplitN(strings.ReplaceAll(name, "~1", "/"), ".", 3); len(parts) == 3 && parts[0] == "metadata" {
			return Input{secret, object.At(parts...), param, value}
		} else if slices.Contains([]string{"name", "server", "project"}, name) {
			return Input{secret, object.At("data", name), param, value}
		}
	}
	return input
}

// elementValue finds the value in the generator that gives a parameter, by changing look-alikes.
func (m *Member) elementValue(param object.Path, value any) object.Path {
	const mostTries = 64
	base := argo.PathGenerators.Item(m.Generator)
	generator, _ := m.rendering.Set.Doc.ValueAt(base).Data.(map[string]any)
	var candidates []object.Path
	object.Walk(generator, func(path object.Path, written any) {
		named := path.Last() == param.Last() || strings.HasSuffix(param.Last(), "."+path.Last())
		if named && (object.Equal(written, value) || argo.Templated(written)) {
			candidates = append(candidates, path)
		}
	})
	if m.GeneratorPath().Last() == "list" {
		// A plain list's elements are its parameters, so no trial is needed.
		for _, path := range candidates {
			if element := m.Element(); element != nil && base.Join(path).HasPrefix(element) {
				return base.Join(path)
			}
		}
		return nil
	}
	count := len(slices.DeleteFunc(slices.Clone(m.rendering.Members), func(o *Member) bool { return o.Generator != m.Generator }))
	for _, path := range candidates[:min(len(candidates), mostTries)] {
		changed, _ := object.Object(generator).Apply(object.SetTo(path, disturbed(value, 1)))
		all, err := m.rendering.inputs.generate(m.rendering.Set, map[string]any(changed))
		if err == nil && len(all) == count {
			if now, _ := param.In(object.Plain(all[m.Position])); object.Equal(now, disturbed(value, 1)) {
				return base.Join(path)
			}
		}
	}
	return nil
}

// Element leads to the member's entry in a top-level list generator, or is nil.
func (m *Member) Element() object.Path {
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
	for i := m.Position; i < len(items) && !m.Recovered; i++ {
		if isMine(items[i]) {
			return elements.Item(i)
		}
	}
	return nil
}

// Label names the member's place in its set: "list element 1 (env: prod)".
func (m *Member) Label() string {
	label := m.GeneratorPath().Last() + " generator"
	if element := m.Element(); element != nil {
		label = "list element " + element.Last()
	}
	var shown []string
	object.Walk(object.Plain(m.Params), func(param object.Path, value any) {
		if text, _ := value.(string); text != "" && strings.Contains(m.Name, text) && len(shown) < 2 {
			shown = append(shown, fmt.Sprintf("%s: %s", param.Last(), text))
		}
	})
	if len(shown) > 0 {
		label += " (" + strings.Join(shown, ", ") + ")"
	}
	return label
}
