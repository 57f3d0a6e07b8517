// Package phrase puts lists, counts and near misses into English.
package phrase

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// listed is how many items a sentence names before it counts the rest.
const listed = 4

// List joins items as "a, b and c", and counts those past the first few.
func List[T any](items []T) string { return join(items, " and ") }

// Or joins items as "a, b or c".
func Or[T any](items []T) string { return join(items, " or ") }

func join[T any](items []T, conjunction string) string {
	var words []string
	for i, item := range items {
		if i == listed && len(items) > listed+1 {
			words = append(words, fmt.Sprintf("%d more", len(items)-listed))
			break
		}
		words = append(words, fmt.Sprint(item))
	}
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + conjunction + words[len(words)-1]
}

// Count gives "1 rule" or "2 rules".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Agree returns the form of a word that agrees with a count, such as "is" for one and "are" for any other number.
func Agree(count int, singular, plural string) string {
	if count == 1 {
		return singular
	}
	return plural
}

// Clip puts a text on one line, and shortens it to about width characters. It ends after a whole word, because half of
// a credential would not be recognised when the text is masked.
func Clip(text string, width int) string {
	// longestOverrun is how far the last word may run past the width before it is left out.
	const longestOverrun = 100
	letters := []rune(strings.Join(strings.Fields(text), " "))
	if len(letters) <= width {
		return string(letters)
	}
	endsWord := func(at int) bool { return letters[at] == ' ' || letters[at] == '"' }
	for end := width - 1; end < width+longestOverrun; end++ {
		if end >= len(letters)-1 {
			return string(letters)
		}
		if endsWord(end) {
			return string(letters[:end]) + "…"
		}
	}
	end := width - 1
	for end > 0 && !endsWord(end) {
		end--
	}
	return string(letters[:end]) + "…"
}

// Cut puts a text on one line of at most width characters. It is for text that has been masked.
func Cut(text string, width int) string {
	text = strings.Join(strings.Fields(text), " ")
	if utf8.RuneCountInString(text) <= width {
		return text
	}
	return string([]rune(text)[:width-1]) + "…"
}

// Near returns the candidates that word may be a slip for, closest first.
func Near(word string, candidates []string) []string { return within(4, word, candidates) }

// Guesses is Near for a "did you mean", where a wrong guess costs little: it also serves short words.
func Guesses(word string, candidates []string) []string { return within(3, word, candidates) }

// within returns the candidates that differ from word by one edit for every so many letters, and by two at most.
func within(letters int, word string, candidates []string) []string {
	distances := map[string]int{}
	var near []string
	for _, candidate := range candidates {
		if _, seen := distances[candidate]; seen || candidate == word {
			continue
		}
		distances[candidate] = levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if distances[candidate] <= min(2, max(len(word), len(candidate))/letters) {
			near = append(near, candidate)
		}
	}
	slices.Sort(near)
	slices.SortStableFunc(near, func(a, b string) int { return distances[a] - distances[b] })
	return near
}

// Related returns the near misses of word, then the candidates that contain it or that it contains.
func Related(word string, candidates []string) []string {
	const shortestPart = 3
	related := Near(word, candidates)
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		nested := strings.Contains(candidate, word) || strings.Contains(word, candidate)
		if nested && candidate != word && min(len(word), len(candidate)) >= shortestPart &&
			!slices.Contains(related, candidate) {
			related = append(related, candidate)
		}
	}
	return related
}

// Revision shortens a commit hash, and leaves tags and chart versions alone.
func Revision(revision string) string {
	if len(revision) >= 40 && strings.Trim(revision, "0123456789abcdef") == "" {
		return revision[:7]
	}
	return revision
}

// Revisions lists the revisions of an Application's sources.
func Revisions(revisions []string) string {
	short := make([]string, len(revisions))
	for i, revision := range revisions {
		short[i] = Revision(revision)
	}
	return strings.Join(short, ", ")
}

// Strings returns each item as fmt.Sprint prints it.
func Strings[T any](items []T) []string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return words
}

// Clauses joins items that are too long for commas, and counts those past the first few.
func Clauses(items []string) string {
	if len(items) > listed+1 {
		items = append(items[:listed:listed], fmt.Sprintf("and %d more", len(items)-listed))
	}
	return strings.Join(items, "; ")
}

// Time writes a moment in UTC.
func Time(moment time.Time) string { return moment.UTC().Format("2006-01-02 15:04:05 UTC") }
