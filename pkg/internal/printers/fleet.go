package printers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// fewApplications is how many that were named still get a tree each.
const fewApplications = 3

func (o Options) isTable(r *report.Report) bool {
	many := len(r.Applications) > fewApplications && (o.View == Explain || o.View == Check)
	return !o.Details && (many || (o.Fleet && len(r.Applications) > 1))
}

// fleetCuts give up examples, and never a row.
var fleetCuts = []func(*limits){
	func(l *limits) { l.causes, l.message = 3, 180 },
	func(l *limits) { l.causes = 2 },
	func(l *limits) { l.causes = 1 },
}

// cause is one row of the table: a code, with each of its findings.
type cause struct {
	heading  string
	findings []report.Finding
}

func (c cause) applications() []string {
	all := slices.Concat(each(c.findings, func(f report.Finding) []string { return f.Applications })...)
	return each(grouped(all, func(name string) string { return name }), func(same []string) string { return same[0] })
}

// fleet is a table of causes, the worst first, each with how many Applications have it.
func (p *page) fleet(r *report.Report) {
	p.say("", bold, r.Summary)
	p.unmanaged(r)
	var causes []cause
	var watched []report.Finding
	explained := map[string]bool{}
	for _, findings := range grouped(r.Findings, func(f report.Finding) string { return string(f.Severity) + f.Code }) {
		head, row := findings[0], cause{p.badge(findings[0].Severity, findings[0].Code), findings}
		for _, application := range row.applications() {
			explained[application] = explained[application] || head.Severity != report.Info
		}
		// Asking again about one Application would not bring back what a watch saw.
		if strings.HasPrefix(head.Code, "watch-") {
			watched = append(watched, findings...)
		} else {
			causes = append(causes, row)
		}
	}
	others := cause{heading: "no error or warning"}
	for _, app := range r.Applications {
		if p.View == Explain && !quiet(app) && !explained[qualified(app)] {
			others.findings = append(others.findings,
				report.Finding{Applications: []string{qualified(app)}, Message: app.Summary})
		}
	}
	if causes = commonFirst(causes); len(others.findings) > 0 {
		causes = append(causes, others)
	}
	p.causes(causes)
	seen := *r
	var more int
	seen.Findings, more = first(p, watched, roomy.causes)
	p.findings(&seen)
	p.more("", more, "watch finding")
	p.remarks(r)
	if at := slices.IndexFunc(causes, func(c cause) bool { return len(c.applications()) > 0 }); at >= 0 {
		p.command("For the fix, ask about one: ",
			p.hint(phrase.Pick(p.View == Check, "check", "explain"), causes[at].applications()[0]))
	}
}

// commonFirst orders the causes of one severity by their counts.
func commonFirst(causes []cause) (sorted []cause) {
	for _, alike := range grouped(causes, func(c cause) report.Severity { return c.findings[0].Severity }) {
		slices.SortStableFunc(alike, func(a, b cause) int { return len(b.applications()) - len(a.applications()) })
		sorted = append(sorted, alike...)
	}
	return sorted
}

func (p *page) causes(causes []cause) {
	const under = "        "
	if len(causes) == 0 {
		return
	}
	width := slices.Max(each(causes, func(c cause) int { return columns(c.heading) })) + len(indent)
	p.paragraph()
	p.line(p.paint(dim, "APPS  "+pad("CAUSE", width)+"IN"))
	for _, c := range causes {
		applications := c.applications()
		lead := fmt.Sprintf("%4d  %s", len(applications), pad(c.heading, width))
		p.wrap(lead, under, plain, p.list(shortNames(applications), 2))
		limit := p.limits.causes
		if isPause(c.findings[0]) { // a pause that nobody sees is never resumed
			limit = len(c.findings)
		}
		for _, f := range atMost(p, c.findings, limit) {
			names := p.list(shortNames(f.Applications), 2)
			message := strings.TrimPrefix(f.Message, phrase.Count(len(f.Applications), "Application")+": ")
			if len(f.Applications) == len(applications) || strings.HasPrefix(message, names+" ") {
				names = ""
			}
			p.wrap(under, under+indent, dim, join(": ", names, p.clip(message, p.limits.message)))
		}
	}
}
