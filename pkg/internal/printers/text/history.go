package text

import (
	"fmt"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// history writes a timeline, oldest first, and then what its sources cannot show.
func (p *printer) history(r *report.Report) {
	const maxRows = 40
	p.Say("", layout.Bold, r.Summary)
	rows := p.foldEntries(r.History)
	if earlier := len(rows) - maxRows; earlier > 0 && !p.Details {
		p.MarkShortened()
		p.Paragraph()
		p.Say("", layout.Dim, fmt.Sprintf("%d earlier lines are left out.", earlier))
		rows = rows[earlier:]
	}
	day := ""
	for _, alike := range rows {
		if next := alike[0].Time.Format(time.DateOnly); next != day {
			day = next
			p.Paragraph()
			p.Say("", layout.Dim, day+" (UTC)")
		}
		p.entry(alike)
	}
	p.Paragraph()
	for _, app := range r.Applications {
		p.origin(app.Origin)
	}
	p.Paragraph()
	restores := lists.Filter(r.History, func(e report.Entry) bool { return e.Restore != "" })
	for _, same := range lists.GroupBy(restores, func(e report.Entry) string { return e.Restore }) {
		names := p.Names(lists.Map(same, wording.EntrySubject))
		p.Wrap("", indent, layout.Plain, "To restore "+names+": "+same[0].Restore+".")
	}
	p.Paragraph()
	for _, reach := range r.Reach {
		p.Wrap("", indent, layout.Dim, wording.Reach(reach))
	}
	p.footer(r)
}

// foldEntries puts in one row the objects that one sync created or deleted together.
func (p *printer) foldEntries(entries []report.Entry) (rows [][]report.Entry) {
	for _, e := range entries {
		if len(rows) > 0 && !p.Details && e.Path == "" && e.Type != report.EventSync && e.Type != report.EventCommit {
			row := &rows[len(rows)-1]
			first := (*row)[0]
			if first.Path == "" && first.Type == e.Type && first.Application == e.Application &&
				wording.EntryNote(first) == wording.EntryNote(e) && e.Time.Sub(first.Time) < time.Minute {
				*row = append(*row, e)
				continue
			}
		}
		rows = append(rows, []report.Entry{e})
	}
	return rows
}

func (p *printer) entry(alike []report.Entry) {
	const typeWidth = len(report.EventRollback) + 1
	e := alike[0]
	lead := indent + p.Paint(layout.Dim, e.Time.Format(time.TimeOnly)) + " " +
		layout.Pad(p.Paint(eventStyles[e.Type], string(e.Type)), typeWidth)
	subject := p.Names(lists.Map(alike, wording.EntrySubject))
	what := wording.Join(", ", wording.EntryValues(e, p.Details), wording.EntryNote(e))
	p.Wrap(lead, layout.Spaces(layout.Columns(lead)), layout.Plain, wording.Join(": ", subject, what))
}
