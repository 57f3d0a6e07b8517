package printers

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// hint is a command about one Application, given as namespace/name.
func (o Options) hint(command, application string, flags ...string) string {
	namespace, name, _ := strings.Cut(application, "/")
	return o.spell(slices.Concat([]string{command, name, "-n", namespace}, o.Flags, flags))
}

// again is the user's own command with another format, or "" where it cannot be repeated.
func (o Options) again(format Format) string {
	if len(o.Arguments) == 0 {
		return ""
	}
	return o.spell(slices.Concat(o.Arguments, o.Flags, []string{"-o", string(format)}))
}

func (o Options) spell(arguments []string) string {
	return o.Program + " " + Line(shellescape.QuoteCommand(arguments))
}

// shellWord is one word of a command, with its quotes.
var shellWord = regexp.MustCompile(`(?s)(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^ ])+`)

// jsonPiece ends at a comma that is in no string.
var jsonPiece = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|[^,])+,?`)

// command writes a command so that it can be pasted. A long one goes on after a backslash, or after a comma of a
// patch, where JSON takes any white space.
func (p *page) command(lead, command string) {
	const goesOn = ` \`
	under, current := spaces(columns(lead))+indent, ""
	add := func(gap, piece, ending string, reserve int) {
		if current != "" && columns(lead+current+gap+piece)+reserve > p.width {
			p.line(lead + p.paint(cyan, current+ending))
			lead, current = under, ""
		}
		current += phrase.Pick(current == "", "", gap) + piece
	}
	words := withValues(shellWord.FindAllString(Visible(command), -1))
	for i, word := range words {
		pieces, reserve := []string{word}, len(phrase.Pick(i == len(words)-1, "", goesOn))
		if flag, patch, quoted := strings.Cut(strings.TrimSuffix(word, "'"), "'"); quoted &&
			!strings.ContainsAny(flag, `"\`) && !strings.Contains(patch, "'") && json.Valid([]byte(patch)) &&
			columns(under+word)+reserve > p.width {
			pieces = jsonPiece.FindAllString(patch, -1)
			pieces[0] = flag + "'" + pieces[0]
			pieces[len(pieces)-1] += "'"
		}
		add(" ", pieces[0], goesOn, reserve)
		for _, piece := range pieces[1:] {
			add("", piece, "", reserve)
		}
	}
	p.line(lead + p.paint(cyan, current))
}

// withValues keeps each flag on the line of its value.
func withValues(words []string) (joined []string) {
	const longestPair = 70
	for i, word := range words {
		if i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.HasPrefix(word, "-") &&
			len(words[i-1]+word) < longestPair {
			joined[len(joined)-1] += " " + word
		} else {
			joined = append(joined, word)
		}
	}
	return joined
}

// isCommand is true of a note that is a whole command, to be pasted.
func isCommand(note string) bool {
	return strings.HasPrefix(note, "kubectl ") || strings.HasPrefix(note, "argocd app ")
}
