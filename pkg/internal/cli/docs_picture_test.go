package cli

import (
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
	"testing"
)

// colours are those of a dark terminal, by their ANSI parameter.
var colours = map[string]string{
	"1": `font-weight="bold"`, "2": `fill="#8b949e"`,
	"31": `fill="#ff7b72"`, "32": `fill="#7ee787"`, "33": `fill="#e3b341"`, "36": `fill="#79c0ff"`,
}

var painted = regexp.MustCompile("\x1b\\[([0-9;]+)m([^\x1b]*)\x1b\\[0m")

// The README's picture is the plugin's own coloured output, with each colour as a span of SVG.
func TestDocsPicture(t *testing.T) {
	const lineHeight, margin, width = 18, 16, 820
	allowed := allowsColor
	allowsColor = func(io.Writer) bool { return true }
	t.Cleanup(func() { allowsColor = allowed })
	got := run(t, "api-prod"+example)
	// A user has a cluster, and so no snapshot in the command or in the answer.
	lines := strings.Split("$ kubectl argo-why api-prod\n"+strings.TrimSpace(strings.ReplaceAll(got.stdout, example,
		"")), "\n")
	if !painted.MatchString(got.stdout) {
		t.Fatalf("there is no colour in %+v", got)
	}
	height := len(lines)*lineHeight + 2*margin
	picture := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-size="13" fill="#e6edf3"
  font-family="ui-monospace, Menlo, Consolas, monospace">
<rect width="100%%" height="100%%" rx="8" fill="#0d1117"/>
`, width, height)
	for i, line := range lines {
		spans := painted.ReplaceAllStringFunc(html.EscapeString(line), func(span string) string {
			parts := painted.FindStringSubmatch(span)
			var attributes []string
			for parameter := range strings.SplitSeq(parts[1], ";") {
				attributes = append(attributes, colours[parameter])
			}
			return "<tspan " + strings.Join(attributes, " ") + ">" + parts[2] + "</tspan>"
		})
		picture += fmt.Sprintf(`<text x="%d" y="%d" xml:space="preserve">%s</text>`+"\n", margin,
			margin+(i+1)*lineHeight-5, spans)
	}
	compare(t, "docs/answer.svg", picture+"</svg>\n")
}
