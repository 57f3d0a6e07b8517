package printers

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const indent = "  "

// asText puts the verdict first, then what shows it, then what to do.
func asText(r *report.Report, o Options) string {
	p := newPage(o)
	switch {
	case o.View == Codes:
		p.codes(r)
	case o.View == Merge:
		p.merge(r)
	case o.View == Commit:
		p.stages(r)
	case o.View.plans():
		p.plan(r)
	case o.isTable(r):
		p.fit(roomy, fleetCuts, func(p *page) { p.fleet(r) })
	case o.View == Explain && len(r.Applications) == 1 && len(r.Unmanaged) == 0 && !o.Details:
		p.fit(briefLimits, briefCuts, func(p *page) { p.brief(r) })
	default:
		p.answer(r)
	}
	return p.out.String()
}

func (p *page) answer(r *report.Report) {
	p.say("", bold, r.Summary)
	p.unmanaged(r)
	p.generated(r.Generated)
	for _, app := range r.Applications {
		p.application(r, app)
	}
	p.findings(r)
	p.remarks(r)
}

func (p *page) application(r *report.Report, app report.Application) {
	several := len(r.Applications) > 1
	p.paragraph()
	switch p.View {
	case Files:
	case Check:
		p.rules(app)
		p.options(app)
	case Impact, Deletion:
		if several {
			p.say("", bold, qualified(app))
		}
		p.actions(app.Actions)
		p.facts(app, p.View == Deletion)
	default:
		if len(r.Generated) > 0 && len(app.Origin) == 0 && !p.Details {
			return
		}
		if several && p.View == Explain {
			p.say("", bold, app.Summary)
		}
		p.tree(app)
		p.origin(app.Origin)
		p.facts(app, p.View == Explain && explainsHoldup(app, r.Findings))
		p.offerPause(app)
	}
}

func (p *page) unmanaged(r *report.Report) {
	p.paragraph()
	for _, object := range r.Unmanaged {
		if !strings.Contains(r.Summary, object.Reason) {
			p.wrap(indent, indent+indent, plain, objectName(object.Resource)+": "+object.Reason)
		}
	}
}

// facts says what holds automated sync back, unless that is told elsewhere, and what the live objects were compared
// with where that is not Git.
func (p *page) facts(app report.Application, told bool) {
	var rows []row
	add := func(label, text string) {
		if text != "" {
			rows = append(rows, row{[]string{p.paint(dim, label)}, text})
		}
	}
	usual := slices.Contains([]report.AutoSyncState{report.AutoSyncOn, report.AutoSyncOff}, app.AutoSync.State)
	if p.Details || (!told && p.limits.facts && (!usual || app.SyncStatus != "Synced")) {
		add("auto-sync", p.clip(p.unsaid(app.AutoSync.Reason), p.limits.message))
	}
	switch source := join("; ", diffSources[app.Evidence], app.EvidenceReason); {
	case p.Details:
		for _, condition := range app.Conditions {
			add(Line(condition.Type), condition.Message)
		}
		add("revision", revision(app))
		add("diff from", source)
	case app.Evidence == report.EvidenceInferred && app.SyncStatus == "OutOfSync" && p.View != Deletion:
		add("compared", "with what was last applied, so commits that are not synced yet do not show")
	case app.Evidence == report.EvidenceNone && p.verdict == "":
		add("diff from", source)
	}
	if p.verdict == "" {
		p.paragraph()
	}
	p.table(indent, rows)
}

// remarks closes every view with what was not read or not shown.
func (p *page) remarks(r *report.Report) {
	p.paragraph()
	p.closing(r)
}

func (p *page) closing(r *report.Report) {
	const listed = 5
	p.unread(r)
	notices, more := first(p, r.Notices, listed)
	for _, notice := range notices {
		p.wrap(p.paint(dim, "notice: "), indent, plain, notice)
	}
	p.more(indent, more, "notice")
	if p.shortened {
		p.say("", dim, "Add --details for the rest.")
	}
}
