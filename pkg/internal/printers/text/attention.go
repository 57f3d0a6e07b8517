package text

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/escape"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// need is one line of the answer about a fleet: something that needs someone.
type need struct {
	// target is how a command names it, and name how the table does.
	target, name string
	since        time.Time
	// status is its health if that is bad, and otherwise its sync status.
	status string
	// finding is the worst that it has. One with no code stands for a status that no warning explains.
	finding report.Finding
	// verb is the command that helps next.
	verb string
}

// attention writes one line for each Application that needs someone, the worst first.
func (p *printer) attention(r *report.Report) {
	const maxLines = 50
	needs, passing := p.needsOf(r)
	p.Say("", layout.Bold, r.Summary)
	p.unmanaged(r)
	p.sharedCauses(r)
	shown, more := layout.First(p.Shortener, needs, maxLines)
	p.needTable(shown)
	p.More("", more, "Application")
	if len(passing) > 0 {
		p.Say("", layout.Dim, "Progressing or Suspended, with no fault so far: "+p.applicationNames(passing))
	}
	p.watchFindings(r)
	p.Paragraph()
	p.footer(r)
}

// needsOf returns the lines of the table, and the names of the Applications that only need time.
func (p *printer) needsOf(r *report.Report) (needs []need, passing []string) {
	worst := map[string]report.Finding{}
	for _, finding := range worstFirst(r.Findings, "") {
		if finding.Severity == report.Info && !p.isPause(finding) {
			continue
		}
		if subject := finding.Subject; len(finding.Applications) == 0 && subject.Kind == "ApplicationSet" {
			name := "appset/" + subject.Name
			needs = append(needs,
				need{target: name + " -n " + subject.Namespace, name: name, finding: finding, verb: "explain"})
		}
		for _, application := range finding.Applications {
			if earlier, seen := worst[application]; !seen || p.saysMore(finding, earlier) {
				worst[application] = finding
			}
		}
	}
	names := lists.Map(r.Applications, wording.QualifiedName)
	for i, short := range wording.ShortNames(names) {
		app := r.Applications[i]
		n := need{target: names[i], name: short, since: app.Since, finding: worst[names[i]], verb: "explain"}
		n.status = app.Health
		if app.Health == "Healthy" || (app.Health == "Progressing" && app.SyncStatus != "Synced") {
			n.status = app.SyncStatus
		}
		switch {
		case p.isPause(n.finding):
			n.verb = "resume"
		case n.finding.Code != "":
		case wording.SyncedAndHealthy(app):
			continue
		case app.SyncStatus == "Synced" && (app.Health == "Progressing" || app.Health == "Suspended"):
			passing = append(passing, names[i])
			continue
		default:
			n.finding = report.Finding{Severity: report.Info, Message: wording.Join(", ", app.SyncStatus, app.Health)}
		}
		needs = append(needs, n)
	}
	byTarget := lists.GroupBy(needs, func(n need) string { return n.target })
	return longestFirst(lists.Map(byTarget, func(same []need) need { return same[0] })), passing
}

// saysMore reports whether a finding should stand for an Application in place of another that is no less severe.
func (p *printer) saysMore(finding, other report.Finding) bool {
	return finding.Severity == other.Severity && p.traits(finding).Outage && !p.traits(other).Outage
}

// longestFirst orders by severity, and then by how long it has lasted.
func longestFirst(needs []need) []need {
	slices.SortStableFunc(needs, func(a, b need) int {
		bySeverity := slices.Index(severitiesWorstFirst, a.finding.Severity) -
			slices.Index(severitiesWorstFirst, b.finding.Severity)
		if a.since.IsZero() || b.since.IsZero() {
			return cmp.Or(bySeverity, b.since.Compare(a.since))
		}
		return cmp.Or(bySeverity, a.since.Compare(b.since))
	})
	return needs
}

// sharedCauses quotes the few causes that several Applications have, since one repair then clears many lines.
func (p *printer) sharedCauses(r *report.Report) {
	const most, several = 3, 3
	shared := lists.Filter(r.Findings, func(f report.Finding) bool {
		return f.Severity != report.Info && len(f.Applications) >= several && !p.traits(f).SeenByWatch
	})
	p.Paragraph()
	for _, f := range layout.AtMost(p.Shortener, worstFirst(shared, ""), most) {
		count := phrase.Count(len(f.Applications), "Application")
		p.Wrap(p.badge(f.Severity, f.Code)+" ", indent, layout.Plain,
			"in "+count+": "+p.Sentence(strings.TrimPrefix(f.Message, count+": "), p.limits.message))
	}
}

// needTable gives each line its whole command where all of them fit, and otherwise the verb alone.
func (p *printer) needTable(needs []need) {
	if len(needs) == 0 {
		return
	}
	rows := func(next func(need) string) (lines []string) {
		cells := [][]string{{"APPLICATION", "STATUS", "FOR", "WHY", "NEXT"}}
		for _, n := range needs {
			why := p.Paint(severityStyles[n.finding.Severity], escape.Line(cmp.Or(n.finding.Code, n.finding.Message)))
			cells = append(cells, []string{
				escape.Line(n.name), escape.Line(cmp.Or(n.status, "-")), p.age(n.since), why, p.Paint(layout.Cyan,
					next(n)),
			})
		}
		return layout.Columnar(cells)
	}
	command := func(n need) string { return p.options.Command.On(n.verb, strings.Fields(n.target)...) }
	lines := rows(command)
	fits := !slices.ContainsFunc(lines, func(line string) bool { return layout.Columns(line) > p.Width })
	if !fits {
		lines = rows(func(n need) string { return n.verb })
	}
	p.Paragraph()
	p.Line(p.Paint(layout.Dim, lines[0]))
	for _, line := range lines[1:] {
		p.Line(line)
	}
	if !fits {
		p.Paragraph()
		p.Command("Start with: ", command(needs[0]))
	}
}

// age writes how long ago a moment was, as kubectl does.
func (p *printer) age(since time.Time) string {
	if since.IsZero() {
		return "unknown"
	}
	return duration.ShortHumanDuration(max(p.options.At.Sub(since), 0))
}
