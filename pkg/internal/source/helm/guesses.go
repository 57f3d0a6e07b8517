package helm

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/tool"
)

var valuesReference = regexp.MustCompile(`\.Values((?:\.\w+)+)`)

// guesses returns the edits of the values that are likeliest to make an edit of an object, best first. A key may give
// the field itself, or a map or list around it that the template copies whole.
func guesses(merged object.Object, subchart object.Path, template string, o object.Object, edit object.Edit) []guess {
	keys := map[string]object.Path{}
	mentioned := map[string]bool{}
	object.Walk(merged, func(leaf object.Path, _ any) {
		for depth := range leaf {
			keys[leaf[:depth+1].Pointer()] = leaf[:depth+1]
		}
	})
	for _, reference := range valuesReference.FindAllStringSubmatch(template, -1) {
		key := subchart.Child(strings.Split(reference[1], ".")[1:]...)
		keys[key.Pointer()] = key
		mentioned[key.Pointer()] = true
	}
	// A key gains a point for each of its steps that is also in the field's path or the object's name.
	words := strings.ToLower(edit.Path.Pointer() + " " + o.Key().String())
	var found []guess
	for _, pointer := range slices.Sorted(maps.Keys(keys)) {
		key := keys[pointer]
		value, _ := merged.Get(key)
		for _, g := range guessesFor(key, value, o, edit) {
			if mentioned[pointer] {
				g.score += scoreInTemplate
			}
			for _, step := range key {
				if !step.InList && strings.Contains(words, strings.ToLower(step.Name)) {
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
	return found[:min(len(found), maxGuesses)]
}

// guessesFor lists the ways in which one key, with its present value, could be behind a field.
func guessesFor(key object.Path, value any, o object.Object, edit object.Edit) []guess {
	var found []guess
	for depth, step := range edit.Path {
		rendered, _ := o.Get(edit.Path[:depth+1])
		below := edit.Path[depth+1:]
		if score := fit(value, rendered, shareStem(key.Last(), step.Name), len(below) == 0); score > 0 {
			valuesEdit := object.Edit{Verb: edit.Verb, Path: key.Join(below), Value: edit.Value}
			found = append(found, guess{edit: retyped(valuesEdit, value, len(below) == 0), score: score})
			if whole, fills := wholeDefault(key, value, o, edit, depth); fills {
				found = append(found, guess{edit: whole, score: score})
			}
		}
	}
	old, _ := o.Get(edit.Path)
	if part, fits := tool.ChangedPart(key, value, old, edit); fits {
		found = append(found, guess{edit: object.Edit{Path: key, Value: part}, score: scoreSameValue})
	}
	if part, fits := changedVersion(key, value, old, edit); fits {
		found = append(found, guess{edit: object.Edit{Path: key, Value: part}, score: scoreSameValue})
	}
	return found
}

// retyped gives an edit of a key the type of its present value, which the chart's schema may insist on.
func retyped(edit object.Edit, present any, isField bool) object.Edit {
	if !isField || edit.Verb != object.Set || !tool.IsScalar(edit.Value) || !tool.IsScalar(present) || present == "" {
		return edit
	}
	text := tool.ScalarText(edit.Value)
	if _, wasText := present.(string); wasText {
		edit.Value = text
	} else if parsed := parseSetValue(text); tool.ScalarText(parsed) == text {
		edit.Value = parsed
	}
	return edit
}

// wholeDefault is for an empty key around the field, where the template prints a default that any value replaces. It
// returns the edit that gives the key all that is rendered there.
func wholeDefault(key object.Path, value any, o object.Object, edit object.Edit, depth int) (object.Edit, bool) {
	around := edit.Path[:depth+1]
	_, isMap := o.ValueAt(around).Data.(map[string]any)
	edited, err := o.With(edit)
	if !isMap || !object.IsEmpty(value) || len(around) == len(edit.Path) || err != nil {
		return edit, false
	}
	return object.Edit{Path: key, Value: edited.ValueAt(around).Data}, true
}

// versionNumber matches the version in an image's tag.
var versionNumber = regexp.MustCompile(`\d+(?:\.\d+)+`)

// changedVersion is for an empty tag or version that defaults to the chart's appVersion, with a prefix or a suffix
// that the template adds in any case.
func changedVersion(key object.Path, value, old any, edit object.Edit) (string, bool) {
	before, _ := old.(string)
	name := strings.ToLower(key.Last())
	if !object.IsEmpty(value) || (name != "tag" && name != "version") {
		return "", false
	}
	return tool.ChangedPart(nil, versionNumber.FindString(before[strings.LastIndex(before, ":")+1:]), old, edit)
}

// fit scores how likely a Helm value is to be what a template printed as rendered. isField is set if that is the
// edited field itself, and not a map or list around it.
func fit(value, rendered any, similarName, isField bool) int {
	isEmpty := object.IsEmpty(value)
	sameValue := !isEmpty && printsAs(value, rendered)
	// Values that differ still fit when the template merges maps, or has a default.
	mayDiffer := !tool.IsScalar(value) || (isField && isEmpty)
	switch {
	case sameValue && similarName:
		return scoreSameValue + scoreSimilarName
	case sameValue:
		return scoreSameValue
	case similarName && mayDiffer:
		return scoreSimilarName
	case isField && isEmpty && tool.IsScalar(value) && object.Equal(value, rendered):
		return scoreBothEmpty
	}
	return 0
}

// printsAs reports whether two values have the same text. It writes out a map or a list only to compare it with text
// that could be one, since every key of a chart is compared with every level around the field.
func printsAs(a, b any) bool {
	if !tool.IsScalar(b) {
		a, b = b, a
	}
	switch {
	case !tool.IsScalar(b):
		return object.Equal(a, b)
	case !tool.IsScalar(a) && strings.IndexAny(tool.ScalarText(b), "{[") != 0:
		return false
	}
	return tool.ScalarText(a) == tool.ScalarText(b)
}

// shareStem reports whether two names share a stem, as replicaCount and replicas do.
func shareStem(a, b string) bool {
	a = strings.TrimSuffix(strings.ToLower(a), "s")
	b = strings.TrimSuffix(strings.ToLower(b), "s")
	return min(len(a), len(b)) > 2 && (strings.Contains(a, b) || strings.Contains(b, a))
}

// guess is an edit of the values that might make an edit of the object.
type guess struct {
	edit  object.Edit
	score int
}

// What each sign adds to the score of a guess.
const (
	scoreSameValue   = 4
	scoreSimilarName = 3
	scoreInTemplate  = 3
	scoreBothEmpty   = 1
)
