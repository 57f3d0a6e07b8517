// Package text writes a report for a terminal: the verdict first, then the evidence for it, then what to do.
package text

import (
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	indent = layout.Indent
	// maxRows is how many rows of one kind a table shows without --details.
	maxRows = 12
)

// printer is what every part of the text needs: the page to write on, and how much to show.
type printer struct {
	*layout.Page
	options view.Options
	limits  limits
	verdict verdict
}

func newPrinter(o view.Options, l limits) *printer {
	page := layout.NewPage(o.Width, layout.Painter{Color: o.Color}, &layout.Shortener{Details: o.Details})
	return &printer{Page: page, options: o, limits: l}
}

// Report returns a report as text.
func Report(r *report.Report, o view.Options) string {
	p := newPrinter(o, defaultLimits)
	switch {
	case o.View == view.Codes:
		p.codes(r.Codes)
	case o.View.IsPreview():
		p.merge(r)
	case o.View == view.Commit:
		p.commitStages(r)
	case o.View == view.Against:
		p.differences(r)
	case o.View == view.History:
		p.history(r)
	case o.View.IsPlan():
		p.limits.diffLines = planDiffLines
		p.plan(r)
	case isFleet(r, o) && o.View == view.Explain:
		p.attention(r)
	case isFleet(r, o):
		return fitScreen(o, defaultLimits, fleetCuts, func(p *printer) { p.causes(r) })
	case isBrief(r, o):
		return fitScreen(o, briefLimits, briefCuts, func(p *printer) { p.brief(r) })
	default:
		p.full(r)
	}
	return p.String()
}

// full shows each Application and then each finding, however many screens that takes.
func (p *printer) full(r *report.Report) {
	p.Say("", layout.Bold, r.Summary)
	p.unmanaged(r)
	p.generated(r.Generated)
	for _, app := range r.Applications {
		p.application(r, app)
	}
	p.findings(r)
	p.Paragraph()
	p.footer(r)
}

func (p *printer) application(r *report.Report, app report.Application) {
	several := len(r.Applications) > 1
	p.Paragraph()
	switch p.options.View {
	case view.Files, view.Can:
		// A manifest has no status, and a permission does not depend on it, so the findings are all there is to show.
	case view.Check:
		p.ignoreRules(app)
		p.syncOptions(app)
	case view.Impact, view.Deletion:
		if several {
			p.Say("", layout.Bold, wording.QualifiedName(app))
		}
		p.actions(app.Actions)
		p.facts(app, p.options.View == view.Deletion)
	default:
		listedAsGenerated := len(r.Generated) > 0 && len(app.Origin) == 0
		if listedAsGenerated && !p.Details {
			return
		}
		explains := p.options.View == view.Explain
		if several && explains {
			p.Say("", layout.Bold, app.Summary)
		}
		p.tree(app)
		p.origin(app.Origin)
		p.facts(app, explains && p.explainsAutoSync(app, r.Findings))
		p.offerPause(app)
	}
}

func (p *printer) unmanaged(r *report.Report) {
	p.Paragraph()
	for _, unmanaged := range r.Unmanaged {
		if !strings.Contains(r.Summary, unmanaged.Reason) {
			p.Wrap(indent, indent+indent, layout.Plain, wording.ObjectName(unmanaged.Resource)+": "+unmanaged.Reason)
		}
	}
}

// footer closes every view with what was not read, the notices, and whether anything was left out.
func (p *printer) footer(r *report.Report) {
	const maxNotices = 5
	p.unread(r)
	notices, more := layout.First(p.Shortener, r.Notices, maxNotices)
	for _, notice := range notices {
		p.Wrap(p.Paint(layout.Dim, "notice: "), indent, layout.Plain, notice)
	}
	p.More(indent, more, "notice")
	if p.Shortened() {
		p.Say("", layout.Dim, "Add --details for the rest.")
	}
}

// applicationNames lists a few Applications, which are given as namespace/name.
func (p *printer) applicationNames(applications []string) string {
	return p.Names(wording.ShortNames(applications))
}

func (p *printer) traits(finding report.Finding) view.Traits { return p.options.Traits[finding.Code] }

// identity drops what two references to one object may differ in, such as the path and the note.
func identity(ref report.Ref) report.Ref {
	return report.Ref{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

func sameObject(a, b report.Ref) bool { return identity(a) == identity(b) }
