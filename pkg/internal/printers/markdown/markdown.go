// Package markdown writes a report as a hand-over note for a ticket, a pull request comment, or the page of codes.
package markdown

import (
	"fmt"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Report returns a report as Markdown.
func Report(r *report.Report, o view.Options) string {
	switch o.View {
	case view.Codes:
		return catalogue(r.Codes)
	case view.Merge, view.Upgrade:
		return pullRequestComment(r)
	case view.Commit:
		return newNote(o).commitStages(r)
	case view.Against:
		return newNote(o).differences(r)
	case view.History:
		return newNote(o).history(r)
	default:
		return newNote(o).handOver(r)
	}
}

// Event returns one event of a watch as a list item.
func Event(e report.Event, nameApplication bool, o view.Options) string {
	subject := code(wording.EventSubject(e, nameApplication))
	what := wording.Join(", ", code(wording.EventValues(e, o.Details)), prose(wording.EventMessage(e)))
	return fmt.Sprintf("- %s **%s** %s: %s\n", wording.Timestamp(e.Time), e.Type, subject, what)
}

// catalogue describes each code. It is also the body of docs/codes.md.
func catalogue(codes []report.Code) string {
	var d document
	for _, family := range lists.GroupBy(codes, func(c report.Code) string { return c.Family }) {
		d.block("## " + prose(family[0].Family))
		if len(family) > 1 {
			d.table([]string{"Code", "Severity", "Meaning"}, lists.Map(family, func(c report.Code) []string {
				return []string{"[" + code(c.Code) + "](#" + c.Code + ")", string(c.Severity), prose(c.Summary)}
			}))
		}
		for _, c := range family {
			d.block("### " + c.Code)
			d.block(prose(c.Summary))
			for paragraph := range strings.SplitSeq(c.Explanation, "\n\n") {
				d.block(prose(paragraph))
			}
		}
	}
	return d.String()
}
