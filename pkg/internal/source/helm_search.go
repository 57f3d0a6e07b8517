package source

import (
	"cmp"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"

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

var valuesReference = regexp.MustCompile(`\.Values((?:\.\w+)+)`)

// guesses ranks the values keys by how well their value and name fit the field, or a map or list
// around it that the template copies whole.
func guesses(merged object.Object, subchart object.Path, template string, o object.Object, edit object.Edit) []guess {
	keys, mentioned := map[string]object.Path{}, map[string]bool{}
	object.Walk(merged, func(leaf object.Path, _ any) {
		for depth := range leaf {
			keys[leaf[:depth+1].Pointer()] = leaf[:depth+1]
		}
	})
	for _, reference := range valuesReference.FindAllStringSubmatch(template, -1) {
		key := subchart.Child(strings.Split(reference[1], ".")[1:]...)
		keys[key.Pointer()], mentioned[key.Pointer()] = key, true
	}
	context := strings.ToLower(edit.Path.Pointer() + " " + o.Key().String())
	var found []guess
	for _, pointer := range slices.Sorted(maps.Keys(keys)) {
		key := keys[pointer]
		held, _ := merged.Get(key)
		for _, g := range guessesFor(key, held, o, edit) {
			if mentioned[pointer] {
				g.score += 3
			}
			for _, step := range key {
				if !step.InList && strings.Contains(context, strings.ToLower(step.Name)) {
					g.score++
				}
			}
			g.edit.Path = g.edit.Path.Within(merged)
			found = append(found, g)
		}
	}
	slices.SortStableFunc(found, func(a, b guess) int { return cmp.Compare(b.score, a.score) })
	tried := map[string]bool{}
	found = slices.DeleteFunc(found, func(g guess) bool {
		id := g.edit.Path.Pointer() + object.JSON(g.edit.Value)
		repeated := tried[id]
		tried[id] = true
		return repeated
	})
	return found[:min(len(found), mostGuesses)]
}

// guessesFor lists the ways in which one key, which holds a value, could be behind a field.
func guessesFor(key object.Path, held any, o object.Object, edit object.Edit) []guess {
	var found []guess
	for depth := range edit.Path {
		rendered, _ := o.Get(edit.Path[:depth+1])
		score := 0
		if !object.IsEmpty(held) && scalarText(held) == scalarText(rendered) {
			score += 4
		}
		// Differing values still fit when the template has a default, or merges maps.
		inside := depth+1 < len(edit.Path)
		if alike(key.Last(), edit.Path[depth].Name) &&
			(score > 0 || !isScalar(held) || !inside && object.IsEmpty(held)) {
			score += 3
		} else if score == 0 && !inside && isScalar(held) && object.IsEmpty(held) && object.Equal(held, rendered) {
			score++
		}
		if score > 0 {
			found = append(found,
				guess{object.Edit{Verb: edit.Verb, Path: key.Join(edit.Path[depth+1:]), Value: edit.Value}, score})
		}
	}
	old, _ := o.Get(edit.Path)
	if part, fits := changedPart(key, held, old, edit); fits {
		found = append(found, guess{object.Edit{Path: key, Value: part}, 4})
	}
	return found
}

// alike reports whether two names share a stem, as replicaCount and replicas do.
func alike(a, b string) bool {
	a, b = strings.TrimSuffix(strings.ToLower(a), "s"), strings.TrimSuffix(strings.ToLower(b), "s")
	return min(len(a), len(b)) > 2 && (strings.Contains(a, b) || strings.Contains(b, a))
}

// changedPart handles a string that the template puts together, such as repository:tag.
func changedPart(key object.Path, held, old any, edit object.Edit) (string, bool) {
	before, _ := old.(string)
	after, _ := edit.Value.(string)
	part := ""
	if isScalar(held) {
		part = scalarText(held)
	}
	if part == "" && strings.EqualFold(key.Last(), "tag") {
		_, part, _ = util.SplitImageName(before) // by habit it defaults to the chart's appVersion
	}
	if part == "" || part == before {
		return "", false
	}
	for _, at := range []int{strings.LastIndex(before, part), strings.Index(before, part)} {
		if at < 0 {
			break
		}
		if rest, starts := strings.CutPrefix(after, before[:at]); starts {
			if changed, ends := strings.CutSuffix(rest, before[at+len(part):]); ends {
				return changed, true
			}
		}
	}
	return "", false
}
