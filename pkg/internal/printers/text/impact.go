package text

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/escape"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// syncEffectsByHarm lists what a sync or a deletion can do, with the most harmful first.
var syncEffectsByHarm = []report.Effect{
	report.EffectDelete, report.EffectPrune, report.EffectReplace, report.EffectWait,
	report.EffectUnknown, report.EffectOverwrite, report.EffectCreate, report.EffectLeave,
}

var effectStyles = map[report.Effect]layout.Style{
	report.EffectDelete:    layout.Red,
	report.EffectPrune:     layout.Red,
	report.EffectReplace:   layout.Red,
	report.EffectWait:      layout.Yellow,
	report.EffectOverwrite: layout.Yellow,
	report.EffectUpdate:    layout.Yellow,
	report.EffectCreate:    layout.Green,
}

// actions gives a row to each object that something happens to, and one to each reason for leaving the rest.
func (p *printer) actions(actions []report.Action) {
	actions = lists.SortedBy(actions, func(a report.Action) int { return slices.Index(syncEffectsByHarm, a.Action) })
	effectsOf := func(a report.Action) [2]report.Effect { return [2]report.Effect{a.Action, a.Manual} }
	var rows []layout.Row
	for _, sameEffects := range lists.GroupBy(actions, effectsOf) {
		if isUntouched(sameEffects[0]) && !p.Details {
			rows = append(rows, p.rowsByReason(sameEffects)...)
		} else {
			rows = append(rows, p.rowsByObject(sameEffects)...)
		}
	}
	p.Table(indent, rows)
}

// isUntouched reports whether neither an automated nor a manual sync does anything to the object.
func isUntouched(action report.Action) bool {
	return action.Action == report.EffectLeave && (action.Manual == "" || action.Manual == report.EffectLeave)
}

func (p *printer) rowsByReason(actions []report.Action) []layout.Row {
	var rows []layout.Row
	for _, sameReason := range lists.GroupBy(actions, func(a report.Action) string { return a.Reason }) {
		action := sameReason[0]
		objects := wording.ObjectName(action.Resource)
		if len(sameReason) > 1 {
			objects = phrase.Count(len(sameReason), "object")
			p.MarkShortened()
		}
		rows = append(rows, p.actionRow(action.Action, objects, action.Reason))
	}
	return rows
}

func (p *printer) rowsByObject(actions []report.Action) []layout.Row {
	shown, more := layout.First(p.Shortener, actions, maxRows)
	rows := lists.Map(shown, func(action report.Action) layout.Row {
		return p.actionRow(action.Action, wording.ObjectName(action.Resource), wording.ActionReason(action, p.Names))
	})
	if more > 0 {
		rows = append(rows, p.actionRow(actions[0].Action, phrase.Count(more, "more object"), ""))
	}
	return rows
}

func (p *printer) actionRow(effect report.Effect, objects, reason string) layout.Row {
	verb := p.Paint(effectStyles[effect], escape.Line(string(effect)))
	return layout.Row{Cells: []string{verb, escape.Line(objects)}, Text: reason}
}

// merge writes the answer of impact --base: the verdict, what happens to each Application, each change once, and the
// findings. What any merge would do is left to one line for each finding.
func (p *printer) merge(r *report.Report) {
	const (
		maxEntries  = 30
		effectWidth = len("unknown  ")
	)
	own, incidental := p.splitIncidental(r)
	p.Say("", layout.Bold, r.Summary)
	p.Paragraph()
	summaries, more := layout.First(p.Shortener, wording.SharedSummaries(own), maxEntries)
	for _, summary := range summaries {
		lead := indent + layout.Pad(p.Paint(effectStyles[summary.Change], string(summary.Change)), effectWidth)
		p.Wrap(lead, indent+layout.Spaces(effectWidth), layout.Plain, p.Names(summary.Applications)+": "+summary.Text)
	}
	p.More(indent, more, "outcome")
	changes, more := layout.First(p.Shortener, wording.SharedChanges(own, p.Details), maxEntries)
	for _, change := range changes {
		p.sharedChange(change)
	}
	p.Paragraph()
	p.More("", more, "change")
	p.findings(own)
	p.incidental(incidental)
	p.Paragraph()
	p.footer(r)
}

// splitIncidental parts the Applications that the change reaches from those that any merge would sync, each with their
// findings.
func (p *printer) splitIncidental(r *report.Report) (own, incidental *report.Report) {
	own = new(*r)
	incidental = &report.Report{}
	if p.Details {
		return own, incidental
	}
	incidental.Applications = lists.Filter(r.Applications, report.Application.IsIncidental)
	names := lists.Map(incidental.Applications, wording.QualifiedName)
	isIncidental := func(f report.Finding) bool {
		return len(f.Applications) == 1 && slices.Contains(names, f.Applications[0])
	}
	incidental.Findings = lists.Filter(r.Findings, isIncidental)
	own.Applications = slices.DeleteFunc(slices.Clone(r.Applications), report.Application.IsIncidental)
	own.Findings = slices.DeleteFunc(slices.Clone(r.Findings), isIncidental)
	return own, incidental
}

func (p *printer) incidental(r *report.Report) {
	const maxFindings = 5
	if len(r.Applications) == 0 {
		return
	}
	p.MarkShortened()
	p.Paragraph()
	p.Say("", layout.Bold,
		"Any merge would also sync "+p.applicationNames(lists.Map(r.Applications, wording.QualifiedName))+
			", which drifted.")
	findings, more := layout.First(p.Shortener, worstFirst(r.Findings, ""), maxFindings)
	for _, f := range findings {
		p.Wrap(indent+p.badge(f.Severity, f.Code)+": ", indent+indent, layout.Plain, f.Message)
	}
	p.More(indent, more, "finding")
}

func (p *printer) sharedChange(change *wording.SharedChange) {
	const maxLines = 20
	p.Paragraph()
	verb := p.Paint(effectStyles[change.Action.Action], escape.Line(change.Verb()))
	p.Wrap(verb+" ", indent, layout.Bold, change.Title(p.Names))
	p.Say(indent, layout.Dim, wording.ActionReason(change.Action, p.Names))
	if change.Abridged {
		p.MarkShortened()
	}
	lines, more := layout.First(p.Shortener, wording.ManifestDiff(change.Action.Changes), maxLines)
	for _, line := range lines {
		p.WrappedDiffLine(indent, line)
	}
	p.More(indent, more, "line")
}
