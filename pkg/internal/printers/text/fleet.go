package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// isFleet reports whether the answer is a table, and not a tree for each Application.
func isFleet(r *report.Report, o view.Options) bool {
	// maxTrees is how many Applications that were named as targets still get a tree each.
	const maxTrees = 3
	if o.Details {
		return false
	}
	if o.Fleet && len(r.Applications) > 1 {
		return true
	}
	return len(r.Applications) > maxTrees && (o.View == view.Explain || o.View == view.Check)
}

// fleetCuts show fewer example messages. They never drop a row.
var fleetCuts = []cut{
	func(l *limits) {
		l.examples = 3
		l.message = 180
	},
	func(l *limits) { l.examples = 2 },
	func(l *limits) { l.examples = 1 },
}

// cause is one row of the table: a code at one severity, with each of its findings.
type cause struct {
	heading  string
	findings []report.Finding
	// applications are those of all the findings, each once.
	applications []string
}

func newCause(heading string, findings []report.Finding) cause {
	return cause{heading: heading, findings: findings, applications: wording.ApplicationsOf(findings)}
}

// causes writes the answer of check about a fleet: a table of causes, the worst first, each with how many Applications
// have it.
func (p *printer) causes(r *report.Report) {
	p.Say("", layout.Bold, r.Summary)
	p.unmanaged(r)
	var causes []cause
	for _, findings := range lists.GroupBy(r.Findings,
		func(f report.Finding) string { return badgeText(f.Severity, f.Code) }) {
		if first := findings[0]; first.Severity != report.Info || p.isPause(first) {
			causes = append(causes, newCause(p.badge(first.Severity, first.Code), findings))
		} else {
			p.MarkShortened()
		}
	}
	causes = commonFirst(causes)
	p.causeTable(causes)
	p.Paragraph()
	p.footer(r)
	p.suggestOneApplication(causes)
}

// watchFindings shows in full what a watch saw, because asking again about one Application would not bring it back.
func (p *printer) watchFindings(r *report.Report) {
	watched := lists.Filter(r.Findings, func(f report.Finding) bool { return p.traits(f).SeenByWatch })
	shown := *r
	var more int
	shown.Findings, more = layout.First(p.Shortener, watched, defaultLimits.examples)
	p.findings(&shown)
	p.More("", more, "watch finding")
}

// commonFirst orders the causes of each severity by how many Applications have them.
func commonFirst(causes []cause) []cause {
	var sorted []cause
	bySeverity := lists.GroupBy(causes, func(c cause) report.Severity { return c.findings[0].Severity })
	for _, equallySevere := range bySeverity {
		sorted = append(sorted, lists.SortedBy(equallySevere, func(c cause) int { return -len(c.applications) })...)
	}
	return sorted
}

func (p *printer) causeTable(causes []cause) {
	if len(causes) == 0 {
		return
	}
	width := slices.Max(lists.Map(causes, func(c cause) int { return layout.Columns(c.heading) })) + len(indent)
	p.Paragraph()
	p.Line(p.Paint(layout.Dim, "APPS  "+layout.Pad("CAUSE", width)+"IN"))
	for _, c := range causes {
		p.causeRow(c, width)
	}
}

// causeRow writes a row of the table, and under it a few of its messages as examples.
func (p *printer) causeRow(c cause, headingWidth int) {
	const (
		under    = "        "
		maxNames = 2
	)
	lead := fmt.Sprintf("%4d  %s", len(c.applications), layout.Pad(c.heading, headingWidth))
	p.Wrap(lead, under, layout.Plain, p.List(wording.ShortNames(c.applications), maxNames))
	examples := c.findings
	if !p.isPause(c.findings[0]) {
		examples = layout.AtMost(p.Shortener, examples, p.limits.examples)
	}
	for _, f := range examples {
		names := p.List(wording.ShortNames(f.Applications), maxNames)
		message := strings.TrimPrefix(f.Message, phrase.Count(len(f.Applications), "Application")+": ")
		alreadyNamed := len(f.Applications) == len(c.applications) || strings.HasPrefix(message, names+" ")
		if alreadyNamed {
			names = ""
		}
		p.Wrap(under, under+indent, layout.Dim, wording.Join(": ", names, p.Sentence(message, p.limits.message)))
	}
}

// suggestOneApplication writes the command that asks about the first Application in the table.
func (p *printer) suggestOneApplication(causes []cause) {
	for _, c := range causes {
		if len(c.applications) > 0 {
			p.Command("For the fix, ask about one: ", p.options.Command.About("check", c.applications[0]))
			return
		}
	}
}
