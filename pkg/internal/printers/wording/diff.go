package wording

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

var diffPrefixes = map[udiff.OpKind]string{udiff.Equal: "  ", udiff.Delete: "- ", udiff.Insert: "+ "}

// ChangedLines returns the lines in which two texts differ, with so many unchanged lines around them.
func ChangedLines(before, after string, context int) []string {
	// It fails only on edits that do not fit the text, and these are computed from it.
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), context)
	var lines []string
	for i, hunk := range unified.Hunks {
		if i > 0 {
			lines = append(lines, "  …")
		}
		for _, line := range hunk.Lines {
			lines = append(lines, diffPrefixes[line.Kind]+strings.TrimSuffix(line.Content, "\n"))
		}
	}
	return lines
}
