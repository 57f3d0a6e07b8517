package printers

import (
	"cmp"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var stageStyles = map[report.Stage]style{report.StageDeployed: green, report.StageNoEffect: dim}

// stages gives each Application its line, and then the remedies.
func (p *page) stages(r *report.Report) {
	const listed = 40
	p.say("", bold, r.Summary)
	if len(r.Applications) > 1 {
		p.paragraph()
		shown, more := first(p, byStage(r), listed)
		names := shortNames(each(shown, qualified))
		rows := make([]row, len(shown))
		for i, app := range shown {
			stage := p.paint(cmp.Or(stageStyles[app.Commit.Stage], yellow), string(app.Commit.Stage))
			rows[i] = row{[]string{Line(names[i]), stage}, app.Commit.Reason}
		}
		p.table(indent, rows)
		p.more(indent, more, "Application")
	}
	p.findings(r)
	p.remarks(r)
}

// byStage puts last those in which nothing is left to do.
func byStage(r *report.Report) []report.Application {
	return slices.SortedStableFunc(slices.Values(r.Applications), func(a, b report.Application) int {
		return min(len(stageStyles[a.Commit.Stage]), 1) - min(len(stageStyles[b.Commit.Stage]), 1)
	})
}

func (n note) stages(r *report.Report) {
	n.block("## " + mdText(r.Summary))
	n.grid([]string{"Application", "Stage", "Why"}, each(byStage(r), func(app report.Application) []string {
		return []string{mdCode(qualified(app)), string(app.Commit.Stage), mdText(app.Commit.Reason)}
	}))
	printed := map[string]bool{}
	for _, finding := range r.Findings {
		n.finding(finding, printed)
	}
	n.section("Not read", each(r.Unread, unreadLine))
}
