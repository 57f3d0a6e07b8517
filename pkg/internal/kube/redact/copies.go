package redact

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"
)

// shortestCopy is the length below which a value is too likely to be there by chance to count as a copy.
const shortestCopy = 4

// copies recognises credentials that were seen elsewhere.
type copies struct {
	// byStart holds each form of each credential, under its first bytes.
	byStart map[string][]string
	// names are values that identify something. A Secret may repeat one, and that does not make it a credential.
	names sets.Set[string]
}

// nameKeys are the keys whose values identify something.
var nameKeys = wordSet(`name namespace kind group version apiVersion project server cluster repoURL path chart
	targetRevision type status phase reason evidence manager operation`)

func (c *copies) addName(name string) {
	if c.names == nil {
		c.names = sets.New[string]()
	}
	c.names.Insert(name)
}

// add remembers a credential, in the encodings that a copy of it is likely to have.
func (c *copies) add(credential string) {
	credential = strings.TrimSpace(credential)
	if len(credential) < shortestCopy || isPlaceholder(credential) || quantity.MatchString(credential) {
		return
	}
	if looksLikeName(credential) && len(wordsOf(credential)) == 1 && credentialWord.MatchString(credential) {
		// A password that is "password" would mask that word everywhere.
		return
	}
	forms := []string{
		credential,
		jsonEscaped(credential),
		url.QueryEscape(credential),
		base64.StdEncoding.EncodeToString([]byte(credential)),
		strings.Join(strings.Fields(credential), " "),
	}
	for _, form := range forms {
		if len(form) >= shortestCopy {
			c.addForm(form)
		}
	}
}

func (c *copies) addForm(form string) {
	if c.byStart == nil {
		c.byStart = map[string][]string{}
	}
	start := form[:shortestCopy]
	if !slices.Contains(c.byStart[start], form) {
		c.byStart[start] = append(c.byStart[start], form)
	}
}

// addAll remembers all that another has seen.
func (c *copies) addAll(other copies) {
	for name := range other.names {
		c.addName(name)
	}
	for _, forms := range other.byStart {
		for _, form := range forms {
			c.addForm(form)
		}
	}
}

// decoded returns the text in a value of a Secret's data, or the value itself if it is not text in base64.
func decoded(value string) string {
	plain, err := base64.StdEncoding.DecodeString(value)
	if err != nil || !utf8.Valid(plain) {
		return value
	}
	return string(plain)
}

// find returns the copies in a text.
func (c *copies) find(text string) []span {
	if len(c.byStart) == 0 || c.names.Has(text) {
		return nil
	}
	var found []span
	for start := 0; start+shortestCopy <= len(text); start++ {
		for _, form := range c.byStart[text[start:start+shortestCopy]] {
			if at, isCopy := c.copyAt(text, start, form); isCopy {
				found = append(found, at)
			}
		}
	}
	return found
}

// copyAt reports whether a credential starts at a position. One that is an ordinary word counts only where it is a
// value: as the whole text, in quotes, or assigned.
func (c *copies) copyAt(text string, start int, credential string) (span, bool) {
	if c.names.Has(credential) {
		return span{}, false
	}
	rest := text[start:]
	if !strings.HasPrefix(rest, credential) {
		// A sentence may have cut the credential short.
		beginning, _, wasCut := strings.Cut(rest[:min(len(rest), len(credential)+len("…"))], "…")
		isCut := wasCut && len(beginning) >= shortestCopy && strings.HasPrefix(credential, beginning)
		return span{start, start + len(beginning)}, isCut
	}
	at := span{start, start + len(credential)}
	if isDistinctive(credential) && !looksLikeName(credential) {
		return at, true
	}
	if !standsAlone(text, at) || isKey(text, at) {
		return span{}, false
	}
	lead := text[:start]
	isValue := len(credential) == len(text) || strings.HasSuffix(lead, ": ") && endsLine(text[at.end:]) ||
		start > 0 && strings.ContainsRune(`"'=:`, rune(text[start-1]))
	return at, isValue || isDistinctive(credential)
}

func endsLine(rest string) bool {
	return rest == "" || rest[0] == '\n' || rest[0] == '\r' || strings.HasPrefix(rest, `\n`)
}
