package printers

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
)

// steers reports whether a character can move the cursor, or reorder the text around it.
func steers(char rune) bool {
	if char < unicode.MaxASCII {
		return char < ' ' && char != '\n' && char != '\t'
	}
	return unicode.In(char, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Visible writes the characters that steer a terminal as JSON escapes, so that a patch inside a
// command keeps its meaning. Line feeds and tabs stay.
func Visible(text string) string {
	text = strings.ToValidUTF8(text, string(unicode.ReplacementChar))
	if !strings.ContainsFunc(text, steers) {
		return text
	}
	var out strings.Builder
	for _, char := range text {
		if steers(char) {
			fmt.Fprintf(&out, `\u%04x`, char)
		} else {
			out.WriteRune(char)
		}
	}
	return out.String()
}

var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ")

// Line makes any text one harmless line. It redacts first, because a URL that has been clipped or
// escaped is no longer recognised.
func Line(text string) string { return Visible(lineBreaks.Replace(redact.Text(text))) }
