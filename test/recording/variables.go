package recording

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Variables are what differs from one run of a story to the next: its name, folders and commits.
// A recording holds ${KEY} in place of each value.
type Variables map[string]string

// Hide replaces each value with its reference.
func (v Variables) Hide(text string) string {
	// The longest goes first, since the repository's path starts with the story's folder.
	keys := slices.SortedFunc(maps.Keys(v), func(a, b string) int {
		return cmp.Or(len(v[b])-len(v[a]), cmp.Compare(a, b))
	})
	var pairs []string
	for _, key := range keys {
		if v[key] != "" {
			pairs = append(pairs, v[key], "${"+key+"}")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Expand is the reverse of Hide.
func (v Variables) Expand(text string) string {
	var pairs []string
	for key, value := range v {
		pairs = append(pairs, "${"+key+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
