package object

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// stringMaps are the maps whose keys are often numbers, such as ports.
var stringMaps = []string{"data", "stringData", "binaryData", "labels", "annotations", "matchLabels", "nodeSelector"}

// FromPointer reads a JSON Pointer. A step made of digits is taken for a list position, unless it is in one of
// stringMaps. Path.Within corrects a wrong guess.
func FromPointer(pointer string) Path {
	var path Path
	for _, name := range strings.Split(pointer, "/")[1:] {
		_, err := strconv.Atoi(name)
		// Further down, data is as often a list, as in an ExternalSecret.
		inMap := slices.Contains(stringMaps, path.Last()) && (len(path) == 1 || path.Last() != "data")
		inList := err == nil && !inMap
		path = append(path, Step{Name: unescapePointer.Replace(name), InList: inList})
	}
	return path
}

// namedItem matches a quoted string, which is passed over, or the name of a list item in brackets.
var namedItem = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\[([A-Za-z_][\w./-]*)\]`)

// nameMark starts the key that stands for a named item while jq parses the path. No real key has it.
const nameMark = "\x00"

func markNamedItems(text string) string {
	return namedItem.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] != '[' {
			return match
		}
		return "[" + JSON(nameMark+strings.Trim(match, "[]")) + "]"
	})
}

// ParsePath reads a JSON Pointer, or a jq path that names one place. In that, [NAME] is the list item of that name.
func ParsePath(text string) (Path, error) {
	if len(text) > MaxPathLength {
		return nil, fmt.Errorf("a path is longer than the limit of %d KiB", MaxPathLength>>10)
	}
	if strings.HasPrefix(text, "/") {
		return FromPointer(text), nil
	}
	invalid := fmt.Errorf(`%q is not a path: write .spec.replicas, .metadata.labels["a/b"] or /spec/replicas`, text)
	query, err := gojq.Parse("." + strings.TrimPrefix(markNamedItems(text), "."))
	if err != nil || query.Term == nil {
		return nil, invalid
	}
	indexes := []*gojq.Index{query.Term.Index}
	if query.Term.Type == gojq.TermTypeIdentity {
		indexes = nil
	}
	for _, suffix := range query.Term.SuffixList {
		indexes = append(indexes, suffix.Index)
	}
	var path Path
	for _, index := range indexes {
		step, literal := literalStep(index)
		if !literal {
			return nil, invalid
		}
		if name, isNamed := strings.CutPrefix(step.Name, nameMark); isNamed {
			step = Step{Name: name, InList: true, Identity: map[string]any{"name": name}}
		}
		path = append(path, step)
	}
	if len(path) == 0 {
		return nil, invalid
	}
	return path, nil
}

// literalStep reads one index of a jq path. It returns false unless that is a fixed key or position.
func literalStep(index *gojq.Index) (Step, bool) {
	switch {
	case index == nil || index.IsSlice:
		return Step{}, false
	case index.Name != "":
		return Step{Name: index.Name}, true
	case index.Str != nil:
		return Step{Name: index.Str.Str}, index.Str.Queries == nil
	case index.Start == nil || index.Start.Term == nil || index.Start.Term.SuffixList != nil:
		return Step{}, false
	case index.Start.Term.Str != nil:
		return Step{Name: index.Start.Term.Str.Str}, index.Start.Term.Str.Queries == nil
	}
	_, err := strconv.Atoi(index.Start.Term.Number)
	return Step{Name: index.Start.Term.Number, InList: true}, err == nil
}

// MaxPathLength limits a path, in bytes, because the time to compile a jq path grows with the square of its length.
const MaxPathLength = 16 << 10
