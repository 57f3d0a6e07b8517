package appset

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/yamledit"
)

// mostTries bounds how often a generator is run again to find one value.
const mostTries = 64

// Input is a value that a generator reads.
type Input struct {
	// Holder is the set, or a cluster's Secret. Path is nil when the value is in File, or when only the
	// generator is known.
	Holder object.Key
	Path   object.Path
	File   *File
	// Param is the parameter that carries the value, and Value what it holds.
	Param object.Path
	Value any
	// Selects is set when the parameter only decides which lines of the templatePatch apply.
	Selects bool
}

// File is a place in a file that a git generator reads.
type File struct {
	RepoURL, Revision, Name string
	Text                    []byte
	Path                    object.Path
}

// Line is where the value is written.
func (f *File) Line() int { return yamledit.Line(f.Text, 0, f.Path) }

// With returns the file's text with another value in the place.
func (f *File) With(value any) ([]byte, error) {
	return yamledit.Apply(f.Text, 0, object.SetTo(f.Path, value))
}

// Inputs finds the parameters that a field is made from, and where each is written. It changes each
// in turn and watches the field, so it needs no knowledge of template functions.
func (m *Generated) Inputs(field object.Path) []Input {
	plain := *m
	plain.seen = nil
	before, err := plain.Render()
	if err != nil {
		return nil
	}
	var inputs []Input
	params := m.plainParams()
	object.Walk(params, func(param object.Path, value any) {
		if len(param) == 0 {
			return
		}
		twin := plain
		twin.Params, _ = params.Apply(object.SetTo(param, otherValue(value)))
		if after, err := twin.Render(); err != nil || after.ValueAt(field).Equal(before.ValueAt(field)) {
			return
		}
		for _, input := range m.sourcesOf(param, value) {
			input.Selects = twin.writtenAt(field) != plain.writtenAt(field)
			inputs = append(inputs, input)
		}
	})
	return inputs
}

// plainParams has decoded JSON in place of the typed maps and lists that generators give.
func (m *Generated) plainParams() object.Object {
	params, _ := object.Plain(m.Params).(map[string]any)
	return params
}

// writtenAt is the line of the templatePatch that writes a field, or 0 when a template does.
func (m *Generated) writtenAt(field object.Path) int {
	if layer, err := m.Layer(field); err != nil || !layer.InPatch {
		return 0
	}
	return m.PatchLine(field)
}

func otherValue(value any) any {
	if truth, isBoolean := value.(bool); isBoolean {
		return !truth
	}
	// Marked at both ends, since a template may cut one off.
	return fmt.Sprintf("x%vx", value)
}

// dotted is a parameter's name under the default engine, which flattens maps.
func dotted(param object.Path) string {
	names := make([]string, len(param))
	for i, step := range param {
		names[i] = step.Name
	}
	return strings.Join(names, ".")
}

// sourcesOf lists the places that a parameter's value passes, the outermost first.
func (m *Generated) sourcesOf(param object.Path, value any) []Input {
	set := m.rendering.Set
	input := Input{Holder: set.Key, Param: param, Value: value}
	if m.Inferred {
		return []Input{input}
	}
	if input.Path = m.elementValue(param, value); input.Path != nil {
		expression, _ := set.Doc.ValueAt(input.Path).Data.(string)
		return append(m.clusterInputs(func(name, held string) bool {
			_, key, _ := strings.Cut(strings.TrimPrefix(name, "metadata."), ".")
			return argocd.Templated(expression) && key != "" && strings.Contains(expression, key) &&
				strings.Contains(fmt.Sprint(value), held)
		}), input)
	}
	if input.File = m.fileValue(param, value); input.File != nil {
		return []Input{input}
	}
	if found := m.clusterInputs(func(name, held string) bool {
		return name == dotted(param) &&
			held == value
	}); found != nil {
		return found
	}
	return []Input{input}
}

// clusterInputs returns those of the values in the Secret of the member's cluster that pass a test.
func (m *Generated) clusterInputs(wanted func(param, value string) bool) (inputs []Input) {
	install := m.rendering.inputs.Install
	for _, cluster := range install.Clusters {
		if cluster.Secret == "" || cluster.Server != m.Params["server"] || cluster.Name != m.Params["name"] {
			continue
		}
		consider := func(place, param object.Path, value string) {
			if wanted(dotted(param), value) {
				secret := object.Key{Kind: "Secret", Namespace: install.Namespace, Name: cluster.Secret}
				inputs = append(inputs, Input{Holder: secret, Path: place, Param: param, Value: value})
			}
		}
		consider(object.At("data", "name"), object.At("name"), cluster.Name)
		consider(object.At("data", "server"), object.At("server"), cluster.Server)
		consider(object.At("data", "project"), object.At("project"), cluster.Project)
		for i, pairs := range []map[string]string{cluster.Labels, cluster.Annotations} {
			for _, key := range slices.Sorted(maps.Keys(pairs)) {
				place := object.At("metadata", []string{"labels", "annotations"}[i], key)
				consider(place, place, pairs[key])
			}
		}
	}
	return inputs
}

func (m *Generated) generator() object.Object {
	generator, _ := m.rendering.Set.Doc.ValueAt(argocd.PathGenerators.Item(m.Generator)).Data.(map[string]any)
	return generator
}

// gets reports whether a changed generator, or changed inputs, give the member this value of a parameter.
func (m *Generated) gets(in Inputs, generator map[string]any, param object.Path, value any) bool {
	count := len(slices.DeleteFunc(slices.Clone(m.rendering.Applications), func(o *Generated) bool {
		return o.Generator != m.Generator
	}))
	all, err := in.generate(m.rendering.Set, generator)
	if err != nil || len(all) != count || m.Position >= count {
		return false
	}
	if merges(generator) { // the change may have moved the member, so it is found by all else that it has
		wanted, err := m.plainParams().Apply(object.SetTo(param, value))
		return err == nil && slices.ContainsFunc(all, func(params Params) bool { return object.Equal(params, wanted) })
	}
	now, _ := param.In(object.Plain(all[m.Position]))
	return fmt.Sprint(now) == fmt.Sprint(value)
}

// elementValue finds the value in the generator that gives a parameter, by changing look-alikes.
func (m *Generated) elementValue(param object.Path, value any) object.Path {
	base := argocd.PathGenerators.Item(m.Generator)
	if m.GeneratorPath().Last() == "list" {
		// A plain list's elements are its parameters, so no trial is needed.
		var found object.Path
		element := m.Element()
		object.Walk(m.rendering.Set.Doc.ValueAt(element).Data, func(place object.Path, _ any) {
			if element != nil && dotted(place) == dotted(param) {
				found = element.Join(place)
			}
		})
		return found
	}
	var candidates []object.Path
	object.Walk(m.generator(), func(place object.Path, written any) {
		named := place.Last() == param.Last() || strings.HasSuffix(param.Last(), "."+place.Last())
		if named && (object.Equal(written, value) || argocd.Templated(written)) {
			candidates = append(candidates, place)
		}
	})
	for _, place := range candidates[:min(len(candidates), mostTries)] {
		if changed, _ := m.generator().Apply(object.SetTo(place, otherValue(value))); m.gets(m.rendering.inputs,
			changed, param, otherValue(value)) {
			return base.Join(place)
		}
	}
	return nil
}

// fileValue does the same in the files that a git generator read for the member.
func (m *Generated) fileValue(param object.Path, value any) *File {
	mentioned := map[string]bool{}
	object.Walk(m.plainParams(), func(_ object.Path, value any) { mentioned[fmt.Sprint(value)] = true })
	var candidates []File
	in := m.rendering.inputs
	in.onRead = func(file File) {
		if !mentioned[path.Dir(file.Name)] || !mentioned[path.Base(file.Name)] {
			return
		}
		content, _ := yamledit.Decode(file.Text)
		object.Walk(content, func(place object.Path, written any) {
			name := place
			if _, isList := content.([]any); isList && len(place) > 0 {
				name = place[1:] // each item makes an Application
			}
			if file.Path = place; dotted(name) == dotted(param) && fmt.Sprint(written) == fmt.Sprint(value) {
				candidates = append(candidates, file)
			}
		})
	}
	_, _ = in.generate(m.rendering.Set, map[string]any(m.generator())) // it has succeeded before
	for _, file := range candidates[:min(len(candidates), mostTries)] {
		text, err := file.With(otherValue(value))
		tree, _ := in.checkout(file.RepoURL, file.Revision) // the file was read from it
		changed := m.rendering.inputs
		changed.Checkouts = slices.Concat([]*checkout.Checkout{tree.With(map[string][]byte{file.Name: text})},
			in.Checkouts)
		if err == nil && m.gets(changed, m.generator(), param, otherValue(value)) {
			return &file
		}
	}
	return nil
}
