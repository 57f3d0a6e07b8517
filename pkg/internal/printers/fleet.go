package printers

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// cause is one line of a fleet's answer.
type cause struct {
	applications []string
	message      string
}

// fleet gives each finding one line, under its code.
func (p *page) fleet(r *report.Report) {
	const listedCauses = 5
	explained := map[string]bool{}
	for _, findings := range grouped(r.Findings, func(f report.Finding) string { return string(f.Severity) + f.Code }) {
		head := findings[0]
		causes := each(findings, func(f report.Finding) cause { return cause{f.Applications, f.Message} })
		for _, c := range causes {
			for _, application := range c.applications {
				explained[application] = explained[application] || head.Severity != report.Info
			}
		}
		// Asking again about one Application would not bring back what a watch saw.
		if strings.HasPrefix(head.Code, "watch-") {
			seen := *r
			shown, more := first(p, findings, listedCauses)
			seen.Findings = shown
			p.findings(&seen)
			p.more("", more, head.Code+" finding")
			continue
		}
		limit := listedCauses
		if strings.HasPrefix(head.Code, "pause-") { // a pause that nobody sees is never resumed
			limit = len(causes)
		}
		p.causes(p.badge(head.Severity, head.Code), causes, limit)
	}
	var others []cause
	for _, app := range r.Applications {
		if p.View == Explain && !quiet(app) && !explained[qualified(app)] {
			others = append(others, cause{[]string{qualified(app)}, app.Summary})
		}
	}
	p.causes(p.paint(bold, "not Synced or not Healthy, with no warning"), others, listedCauses)
	p.remarks(r)
	if at := slices.IndexFunc(r.Findings, func(f report.Finding) bool {
		return len(f.Applications) > 0 && !strings.HasPrefix(f.Code, "watch-")
	}); at >= 0 {
		p.paragraph()
		p.say("", plain, "For the details and the fix, ask about one:")
		p.line(indent +
			p.paint(cyan, p.hint(phrase.Pick(p.View == Check, "check", "explain"), r.Findings[at].Applications[0])))
	}
}

func (p *page) causes(heading string, causes []cause, limit int) {
	if len(causes) == 0 {
		return
	}
	affected := map[string]bool{}
	for _, c := range causes {
		for _, application := range c.applications {
			affected[application] = true
		}
	}
	p.paragraph()
	p.line(heading + p.paint(dim, phrase.Pick(len(affected) == 0, "", "  "+phrase.Count(len(affected), "Application"))))
	slices.SortStableFunc(causes, func(a, b cause) int { return len(b.applications) - len(a.applications) })
	shown, more := first(p, causes, limit)
	for _, c := range shown {
		names := p.list(shortNames(c.applications), 2)
		if strings.HasPrefix(c.message, phrase.Count(len(c.applications), "Application")+": ") {
			p.wrap(indent, indent+indent, plain, p.clip(c.message, messageLength)+" "+bracketed(names))
			continue
		}
		if strings.HasPrefix(c.message, names+" ") {
			names = ""
		}
		p.wrap(indent, indent+indent, plain, join(": ", names, p.clip(c.message, messageLength)))
	}
	p.more(indent, more, "cause")
}
