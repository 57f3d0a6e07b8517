package layout

import (
	"fmt"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/escape"
)

// Shortener cuts texts and lists, and remembers whether it has, so that the output can point to --details.
type Shortener struct {
	// Details turns all shortening off.
	Details   bool
	shortened bool
}

// Shortened reports whether --details would show more.
func (s *Shortener) Shortened() bool { return s.shortened }

// MarkShortened records that the caller has left something out by itself.
func (s *Shortener) MarkShortened() { s.shortened = true }

// Clip escapes text, and cuts it to one line of a width.
func (s *Shortener) Clip(text string, width int) string {
	text = escape.Line(text)
	if s.Details || Columns(text) <= width {
		return text
	}
	s.shortened = true
	return phrase.Cut(text, max(width, 2))
}

// Sentence escapes text, and shortens it to about a width by leaving out whole clauses. It cuts after a word only where
// one clause is several times as long.
func (s *Shortener) Sentence(text string, width int) string {
	const longestOverrun = 3
	text = escape.Line(text)
	if s.Details || Columns(text) <= width {
		return text
	}
	clauses := strings.Split(text, "; ")
	kept := 1
	for kept < len(clauses) && Columns(strings.Join(clauses[:kept+1], "; ")) <= width {
		kept++
	}
	short := phrase.Clip(strings.Join(clauses[:kept], "; "), longestOverrun*width)
	s.shortened = s.shortened || short != text
	return short
}

// ClipKeepingSpaces cuts a line that is escaped already, such as one of a diff, in which indentation matters.
func (s *Shortener) ClipKeepingSpaces(line string, width int) string {
	runes := []rune(line)
	if s.Details || len(runes) <= width {
		return line
	}
	s.shortened = true
	return string(runes[:width-1]) + "…"
}

// List joins the first few words with commas, and counts the rest.
func (s *Shortener) List(words []string, limit int) string {
	shown, more := First(s, words, limit)
	if more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, ", ")
}

// Names is List with the usual limit for the names of objects and Applications.
func (s *Shortener) Names(names []string) string {
	const limit = 4
	return s.List(names, limit)
}

// First returns the items to show, and how many that leaves out. It never leaves out just one, because "and 1 more"
// would take the same room.
func First[T any](s *Shortener, items []T, limit int) (shown []T, more int) {
	if s.Details || len(items) <= limit+1 {
		return items, 0
	}
	s.shortened = true
	return items[:limit], len(items) - limit
}

// AtMost returns the items to show. It is for items of several lines each, where leaving out even one saves room.
func AtMost[T any](s *Shortener, items []T, limit int) []T {
	if s.Details || len(items) <= limit {
		return items
	}
	s.shortened = true
	return items[:limit]
}
