package text

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// isBrief reports whether the answer is about one Application, and must fit a screen.
func isBrief(r *report.Report, o view.Options) bool {
	return o.View == view.Explain && len(r.Applications) == 1 && len(r.Unmanaged) == 0 && !o.Details
}

var briefLimits = limits{
	objects: 3, fields: 3, notes: 3, alternatives: 2, diffLines: 10, otherFindings: 2, message: 200,
	secondFinding: true, progressing: true, owners: true, autoSync: true, tree: true, values: true, steps: true,
}

// briefCuts start with what the reader misses least. The fix's steps go last, and its cautions only with them.
var briefCuts = []cut{
	func(l *limits) { l.progressing = false },
	func(l *limits) {
		l.objects = 2
		l.fields = 2
	},
	func(l *limits) {
		l.otherFindings = 1
		l.alternatives = 1
	},
	func(l *limits) { l.diffLines = 6 },
	func(l *limits) { l.secondFinding = false },
	func(l *limits) { l.otherFindings = 0 },
	func(l *limits) { l.notes = 2 },
	func(l *limits) {
		l.objects = 1
		l.fields = 1
	},
	func(l *limits) { l.owners = false },
	func(l *limits) { l.diffLines = 4 },
	func(l *limits) { l.notes = 1 },
	func(l *limits) { l.autoSync = false },
	func(l *limits) { l.notes = 0 },
	func(l *limits) { l.alternatives = 0 },
	func(l *limits) { l.message = 120 },
	func(l *limits) { l.tree = false },
	func(l *limits) { l.values = false },
	func(l *limits) { l.steps = false },
}

// brief writes the answer about one Application: the verdict, the evidence for it, and the next step.
func (p *printer) brief(r *report.Report) {
	p.verdict = verdictOf(r)
	findings := worstFirst(r.Findings, p.verdict)
	leading := p.leadingFindings(findings)
	app := p.relevantPart(r.Applications[0], leading)

	p.Say("", layout.Bold, string(p.verdict))
	if len(leading) == 0 && isWell(app) {
		p.wellbeing(app)
		p.footer(r)
		return
	}
	p.Paragraph()
	if p.limits.tree {
		p.tree(app)
		p.facts(app, p.explainsAutoSync(app, leading))
	} else {
		p.firstField(app)
		p.MarkShortened()
		// The findings must now name their own fields.
		app.Fields = nil
	}

	shown := *r
	shown.Applications = []report.Application{app}
	list := p.newFindingList(&shown)
	for _, finding := range leading {
		p.Paragraph()
		list.inFull(finding, nil)
	}
	p.Paragraph()
	p.otherFindings(findings, leading, isWell(app))
	if slices.ContainsFunc(findings, p.isPause) && !slices.ContainsFunc(leading, p.isPause) {
		p.Command(p.Paint(layout.Dim, "to resume: "), p.resumeCommand(app))
	}
	p.footer(r)
}

// isWell reports whether there is nothing to say of an Application but that it is Synced and Healthy.
func isWell(app report.Application) bool {
	simplyOnOrOff := app.AutoSync.State == report.AutoSyncOn || app.AutoSync.State == report.AutoSyncOff
	return wording.SyncedAndHealthy(app) && simplyOnOrOff && len(app.Via)+len(app.Fields)+len(app.Unhealthy) == 0
}

// wellbeing gives such an Application one line: its revision, its policy and its owners.
func (p *printer) wellbeing(app report.Application) {
	owners := lists.Map(app.Chain[:max(len(app.Chain)-1, 0)], func(ref report.Ref) string {
		return cmp.Or(ref.Name, ref.Kind)
	})
	p.Say(indent, layout.Dim, wording.Join("; ", wording.Prefixed("at ", revision(app)), syncPolicy(app.AutoSync),
		wording.Prefixed("under ", strings.Join(owners, " → "))))
}

// firstField shows the values of one field, where there is no room for the tree.
func (p *printer) firstField(app report.Application) {
	if !p.limits.values || len(app.Fields) == 0 || app.Fields[0].Redacted {
		return
	}
	field := app.Fields[0]
	name := wording.Join(" ", p.verdict.unlessSaid(wording.ObjectName(field.Resource)), wording.JQPath(field.Path))
	p.desiredAndLive(indent, name, app, field)
}

var severitiesWorstFirst = []report.Severity{report.Error, report.Warning, report.Info}

// worstFirst sorts findings by severity. Within one severity, the fault behind the verdict's cause comes first, and
// then that cause.
func worstFirst(findings []report.Finding, v verdict) []report.Finding {
	var rootCause report.Ref
	if at := slices.IndexFunc(findings, v.quotes); at >= 0 {
		rootCause = findings[at].ClearedBy
	}
	byRelevance := lists.SortedBy(findings, func(f report.Finding) int {
		switch {
		case rootCause != report.Ref{} && f.Subject == rootCause:
			return 0
		case v.quotes(f):
			return 1
		default:
			return 2
		}
	})
	return lists.SortedBy(byRelevance, func(f report.Finding) int {
		return slices.Index(severitiesWorstFirst, f.Severity)
	})
}

// leadingFindings picks those to show in full: the worst, and a second if the worst leaves something unanswered.
func (p *printer) leadingFindings(findings []report.Finding) []report.Finding {
	if len(findings) == 0 {
		return nil
	}
	worst := findings[0]
	if worst.Severity == report.Info && !p.verdict.quotes(worst) {
		// Nothing is wrong, so only a finding that suggests a command is worth the room.
		if at := slices.IndexFunc(findings, p.maySuggestCommand); at >= 0 {
			return []report.Finding{findings[at]}
		}
		return nil
	}
	if p.limits.secondFinding {
		for _, other := range findings[1:] {
			if p.addsTo(worst, other, findings) {
				return []report.Finding{worst, other}
			}
		}
	}
	return []report.Finding{worst}
}

// addsTo reports whether another finding is worth showing in full beside the worst.
func (p *printer) addsTo(worst, other report.Finding, all []report.Finding) bool {
	if p.traits(other).SeenByWatch {
		return true
	}
	if other.Severity == report.Info || fixAlsoClears(all, worst, other) {
		return false
	}
	explainsVerdict := p.verdict.quotes(other) && !p.verdict.quotes(worst)
	hasTheOnlyFix := len(worst.Fixes) == 0 && len(other.Fixes) > 0
	return explainsVerdict || hasTheOnlyFix
}

// fixAlsoClears reports whether the best fix of one finding deals with another too.
func fixAlsoClears(all []report.Finding, finding, other report.Finding) bool {
	if sameBestFix(finding, other) {
		return true
	}
	if other.ClearedBy == (report.Ref{}) {
		return false
	}
	return slices.ContainsFunc(all, func(cause report.Finding) bool {
		return cause.Subject == other.ClearedBy && sameBestFix(finding, cause)
	})
}

func sameBestFix(a, b report.Finding) bool {
	return len(a.Fixes) > 0 && len(b.Fixes) > 0 && wording.FixKey(a.Fixes[0]) == wording.FixKey(b.Fixes[0])
}

// relevantPart returns an Application with only the fields and unhealthy objects that bear on the verdict and these
// findings. The objects that the findings are about come first, and then those that they mention.
func (p *printer) relevantPart(app report.Application, findings []report.Finding) report.Application {
	told := p.textOf(findings)
	rank := func(ref report.Ref) int {
		switch {
		case slices.ContainsFunc(findings, func(f report.Finding) bool { return sameObject(f.Subject, ref) }):
			return 0
		case strings.Contains(told, wording.ObjectName(ref)):
			return 1
		default:
			return 2
		}
	}
	problem := hasProblem(findings)
	fields := lists.Filter(app.Fields, func(f report.Field) bool {
		return isDrifted(f) || !problem || strings.Contains(told, wording.JQPath(f.Path))
	})
	unhealthy := lists.Filter(app.Unhealthy, func(u report.Unhealthy) bool {
		if len(u.Via) > 0 {
			return true
		}
		if u.Message != "" && strings.Contains(told, u.Message) {
			return false
		}
		return p.limits.progressing || u.Health != "Progressing"
	})
	if len(fields) < len(app.Fields) || !p.limits.progressing {
		p.MarkShortened()
	}
	app.Fields = lists.SortedBy(fields, func(f report.Field) int { return rank(f.Resource) })
	app.Unhealthy = lists.SortedBy(unhealthy, func(u report.Unhealthy) int { return rank(u.Resource) })
	return app
}

// textOf joins the verdict, the messages of these findings, and as many of their notes as are shown.
func (p *printer) textOf(findings []report.Finding) string {
	texts := lists.Map(findings, func(f report.Finding) string {
		notes := f.Notes[:min(len(f.Notes), p.limits.notes)]
		return f.Message + " " + strings.Join(notes, " ")
	})
	return string(p.verdict) + " " + strings.Join(texts, " ")
}

func hasProblem(findings []report.Finding) bool {
	return slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Severity != report.Info })
}

// otherFindings gives one line each to a few of the findings that were not shown in full, and names the codes of the
// rest. well is set when the Application's status needs no explanation.
func (p *printer) otherFindings(all, leading []report.Finding, well bool) {
	// wrappingSlack is the room that wrapping at words may waste.
	const wrappingSlack = 20
	var label string
	if len(leading) > 0 {
		label = p.Paint(layout.Dim, "also: ")
	}
	var cleared, unlisted []string
	listed := 0
	for _, f := range all {
		if slices.ContainsFunc(leading, func(shown report.Finding) bool { return reflect.DeepEqual(shown, f) }) {
			continue
		}
		// Information is shown where it may be all that there is to say of a status.
		if f.Severity == report.Info && !p.isPause(f) && (hasProblem(leading) || well) {
			continue
		}
		p.MarkShortened()
		switch {
		case slices.ContainsFunc(leading, func(shown report.Finding) bool { return fixAlsoClears(all, shown, f) }):
			cleared = append(cleared, f.Code)
		case listed == p.limits.otherFindings || p.unlessRepeated(f.Message) == "":
			unlisted = append(unlisted, badgeText(f.Severity, f.Code))
		default:
			listed++
			lead := label + p.badge(f.Severity, f.Code) + ": "
			twoLines := 2*p.Width - layout.Columns(lead) - wrappingSlack
			p.Wrap(lead, indent, layout.Plain, p.Sentence(f.Message, twoLines))
		}
	}
	p.tally("also: ", unlisted)
	p.tally("the fix also clears: ", cleared)
}

// tally lists words on one line, each once with how often it occurs, and counts those that do not fit.
func (p *printer) tally(label string, words []string) {
	if len(words) == 0 {
		return
	}
	var entries []string
	for _, same := range lists.GroupBy(words, func(word string) string { return word }) {
		entry := same[0]
		if len(same) > 1 {
			entry = fmt.Sprintf("%d × %s", len(same), entry)
		}
		entries = append(entries, entry)
	}
	line := strings.Join(entries, ", ")
	for n := len(entries) - 1; n > 0 && layout.Columns(label+line) > p.Width; n-- {
		line = fmt.Sprintf("%s and %d more", strings.Join(entries[:n], ", "), len(entries)-n)
	}
	p.Wrap(p.Paint(layout.Dim, label), indent, layout.Plain, line)
}
