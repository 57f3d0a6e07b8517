package source

import (
	"iter"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/yamledit"
)

// Each guess costs a run of helm, so only the likeliest are tried.
const (
	mostGuesses  = 30
	mostLiterals = 10
)

// guess is an edit of the values that might make an edit of the object.
type guess struct {
	edit  object.Edit
	score int
}

func (h helm) propose(target manifests.Document, edit object.Edit) (iter.Seq[proposal], error) {
	v, err := h.values()
	if err != nil {
		return nil, err
	}
	return func(yield func(proposal) bool) {
		for _, p := range h.attempts(v, target, edit) {
			if !yield(p) {
				return
			}
		}
	}, nil
}

// attempts yields each proposal with the values key that it changes, or nil for a template's literal.
func (h helm) attempts(v values, target manifests.Document, edit object.Edit) iter.Seq2[object.Path, proposal] {
	template := h.template(target)
	return func(yield func(object.Path, proposal) bool) {
		// A literal is cheap to rule out, since few lines can be one.
		for _, p := range literals(target, template, edit) {
			if !yield(nil, p) {
				return
			}
		}
		for _, g := range guesses(v.merged, subchartOf(h.chart, target), string(template.text), target.Object, edit) {
			for _, p := range v.write(g.edit) {
				if !yield(g.edit.Path, p) {
					return
				}
			}
		}
	}
}

// locate finds the key behind a field by changing the field's value, and seeing what does that.
func (h helm) locate(target manifests.Document, path object.Path) ([]Place, error) {
	v, err := h.values()
	if err != nil {
		return nil, h.source.withValuesSources(err)
	}
	template := templatePlace(h.template(target), path)
	probe, found := probeFor(target.Object, path)
	if !found {
		return []Place{template}, nil
	}
	for key, p := range h.attempts(v, target, probe) {
		if !h.source.gives(p, target.Object.Key(), probe) {
			continue
		}
		if key == nil {
			return []Place{p.place}, nil
		}
		template.Note = "template, from Helm value " + parameterName(key)
		return append([]Place{template}, v.places(key)...), nil
	}
	template.Note = "template; " + ErrValueUnknown.Error()
	return []Place{template}, nil
}

// gives reports whether a proposal makes a field of an object take a value.
func (s Source) gives(p proposal, key object.Key, edit object.Edit) bool {
	next, err := rendering{source: s}.try(p)
	if err != nil {
		return false
	}
	got, err := next.find(key)
	return err == nil && got.Object.ValueAt(edit.Path).Equal(object.Value{Data: edit.Value})
}

// subchartOf returns the key under which an object's template gets its values, or nil for the chart's own.
func subchartOf(chart chartFiles, target manifests.Document) (key object.Path) {
	steps := strings.Split(strings.TrimPrefix(target.File, chart.dir+"/"), "/")
	for ; len(steps) > 2 && steps[0] == "charts"; steps = steps[2:] {
		key = key.Child(steps[1])
	}
	return key
}

// templatePlace points at the field's key in the template when only one line has that key.
func templatePlace(template site, path object.Path) Place {
	place := placeIn(template.checkout, template.file, 0, "template")
	if lines := linesWithKey(strings.SplitAfter(string(template.text), "\n"), path.Last()); len(lines) == 1 {
		place.Line = lines[0] + 1
	}
	return place
}

func linesWithKey(lines []string, key string) []int {
	var found []int
	for i, line := range lines {
		if strings.HasPrefix(strings.TrimLeft(line, " -"), key+":") {
			found = append(found, i)
		}
	}
	return found
}

// probeFor makes a slight change to the first scalar at or under a path.
func probeFor(o object.Object, path object.Path) (probe object.Edit, found bool) {
	value, _ := o.Get(path)
	object.Walk(value, func(below object.Path, leaf any) {
		if found || !isScalar(leaf) {
			return
		}
		switch old := leaf.(type) {
		case string:
			leaf = old + "x"
		case int64:
			leaf = old + 1
		case float64:
			leaf = old + 1
		case bool:
			leaf = !old
		}
		probe, found = object.Edit{Path: path.Join(below), Value: leaf}, true
	})
	return probe, found
}

// literals rewrites each line of the template that spells out the field with its present value.
func literals(target manifests.Document, template site, edit object.Edit) []proposal {
	old, _ := target.Object.Get(edit.Path)
	if !isScalar(old) || edit.Verb == object.Append || template.isPackaged() {
		return nil
	}
	lines, file := strings.SplitAfter(string(template.text), "\n"), template.file
	var proposals []proposal
	for _, i := range linesWithKey(lines, edit.Path.Last()) {
		rest := strings.TrimLeft(lines[i], " -")
		written, err := yamledit.Decode([]byte(rest))
		if err != nil || !object.Equal(written, map[string]any{edit.Path.Last(): old}) ||
			len(proposals) == mostLiterals {
			continue
		}
		var line string
		if edit.Verb == object.Set {
			edited, err := yamledit.Apply([]byte(rest), 0,
				object.Edit{Path: object.At(edit.Path.Last()), Value: edit.Value})
			if err != nil {
				continue
			}
			line = strings.TrimSuffix(lines[i], rest) + string(edited)
		}
		after := strings.Join(slices.Concat(lines[:i], []string{line}, lines[i+1:]), "")
		proposals = append(proposals, proposal{
			file:    &FileChange{template.checkout, file, []byte(after)},
			place:   placeIn(template.checkout, file, i+1, "a literal in the template"),
			caution: sharedChart(file),
		})
	}
	return proposals
}
