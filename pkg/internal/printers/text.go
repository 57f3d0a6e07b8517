package printers

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const indent = "  "

// asText puts the verdict first, then the evidence for it, then what to do.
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
	default:
		p.answer(r)
	}
	return p.out.String()
}

func (p *page) answer(r *report.Report) {
	p.say("", bold, r.Summary)
	p.unmanaged(r)
	if p.Fleet && len(r.Applications) > 1 && !p.Verbose {
		p.fleet(r)
		return
	}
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
		p.facts(app)
	default:
		if len(r.Generated) > 0 && len(app.Origin) == 0 && !p.Verbose {
			return
		}
		if several && p.View == Explain {
			p.say("", bold, app.Summary)
		}
		p.tree(app)
		p.origin(app.Origin)
		p.facts(app)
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

// facts says what the answer rests on. An Application at rest needs no word on auto-sync.
func (p *page) facts(app report.Application) {
	var rows []row
	add := func(label, text string) {
		if text != "" {
			rows = append(rows, row{[]string{p.paint(dim, label)}, text})
		}
	}
	usual := slices.Contains([]report.AutoSyncState{report.AutoSyncOn, report.AutoSyncOff}, app.AutoSync.State)
	if p.Verbose || p.View != Deletion && (!usual || app.SyncStatus != "Synced") {
		add("auto-sync", app.AutoSync.Reason)
	}
	revisions := join(" ", prefixed("at revision ", phrase.Revisions(app.Revisions)),
		bracketed(strings.Join(app.TargetRevisions, ", ")))
	for _, condition := range app.Conditions {
		if p.Verbose {
			add(Line(condition.Type), condition.Message)
		}
	}
	add("evidence", join("; ", join(", ", string(app.Evidence), revisions), app.EvidenceReason))
	p.paragraph()
	p.table(indent, rows)
}

// remarks closes every view with what was not read or not shown.
func (p *page) remarks(r *report.Report) {
	const listed = 5
	p.paragraph()
	unread, more := first(p, r.Unread, listed)
	for _, item := range unread {
		p.wrap(p.paint(yellow, "not read: "), indent, plain, unreadLine(item))
	}
	p.more(indent, more, "unread item")
	notices, more := first(p, r.Notices, listed)
	for _, notice := range notices {
		p.wrap(p.paint(dim, "notice: "), indent, plain, notice)
	}
	p.more(indent, more, "notice")
	if p.shortened {
		p.paragraph()
		p.say("", dim, "Some of this is shortened; --verbose shows all.")
	}
}
