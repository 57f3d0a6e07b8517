package printers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func (p *page) badge(severity report.Severity, code string) string {
	return p.paint(severityStyles[severity], Line(string(severity)+"["+code+"]"))
}

func (p *page) findings(r *report.Report) {
	printed := map[string]report.Finding{}
	wasBrief := false
	for _, alike := range p.identical(r.Findings) {
		finding := alike[0]
		brief := finding.Severity == report.Info && !p.Details && len(p.nextCommands(r, finding)) == 0
		if !brief || !wasBrief {
			p.paragraph()
		}
		if wasBrief = brief; !brief {
			p.finding(r, alike, printed)
			continue
		}
		places := p.list(each(alike, func(f report.Finding) string { return p.whereabouts(r, f) }), listedPlaces)
		p.wrap(p.badge(finding.Severity, finding.Code)+": ", indent, plain,
			join(" ", finding.Message, bracketed(places)))
	}
}

// finding shows the first of some that are alike. printed holds the finding under which each fix was shown.
func (p *page) finding(r *report.Report, alike []report.Finding, printed map[string]report.Finding) {
	finding := alike[0]
	if badge := p.badge(finding.Severity, finding.Code); p.verdict != "" && quotes(p.verdict, finding) {
		p.line(badge)
	} else {
		p.wrap(badge+": ", indent, bold, p.clip(finding.Message, 2*p.limits.message))
	}
	p.subject(finding.Subject, p.verdict != "" && isShown(r.Applications[0], finding))
	if len(alike) > 1 {
		p.labelled(indent, dim, "also:",
			p.list(each(alike[1:], func(f report.Finding) string { return written(f.Subject) }), listedPlaces))
	}
	if (len(r.Applications) > 1 && p.View != Files) || p.View == Merge {
		p.labelled(indent, dim, "in:", p.names(shortNames(finding.Applications)))
	}
	var twin report.Finding
	if len(finding.Fixes) > 0 && len(finding.Fixes[0].Steps) > 0 {
		twin = printed[fixKey(finding.Fixes[0])]
	}
	var notes []string
	next := p.nextCommands(r, finding)
	for _, note := range finding.Notes {
		if isCommand(note) {
			next = append(next, note)
		} else if !slices.Contains(twin.Notes, note) && p.unsaid(note) != "" {
			notes = append(notes, note)
		}
	}
	for _, note := range atMost(p, notes, p.limits.notes) {
		p.labelled(indent, dim, "note:", p.clip(note, 2*p.limits.message))
	}
	p.remedies(r, finding, printed)
	for i, command := range next {
		p.command(indent+pad(p.paint(green, phrase.Pick(i == 0, "next:", "")), labelWidth), command)
	}
}

// isShown reports whether the message or the tree has named the object and the field that a finding is about.
func isShown(app report.Application, finding report.Finding) bool {
	ref := finding.Subject
	if ref.Kind == "Application" && ref.Name == app.Name {
		return ref.Path == "" || strings.HasPrefix(ref.Path, "/status") || strings.HasPrefix(ref.Path, "/operation")
	}
	named := strings.Contains(finding.Message, objectName(ref)) && ref.Cluster == ""
	return (named && strings.Contains(finding.Message, jqPath(ref.Path))) ||
		slices.ContainsFunc(app.Fields, func(f report.Field) bool {
			return identity(f.Resource) == identity(ref) && (ref.Path == "" || ref.Path == f.Path)
		})
}

const listedPlaces = 5

// identical groups the findings of files that differ only in where they are.
func (p *page) identical(findings []report.Finding) [][]report.Finding {
	if p.View != Files {
		return slices.Collect(slices.Chunk(findings, 1))
	}
	return grouped(findings, func(f report.Finding) string {
		return fmt.Sprint(f.Severity, f.Code, f.Message, f.Notes, each(f.Fixes, func(fix report.Fix) string {
			return fix.Title
		}))
	})
}

// whereabouts places a finding that gets one line, where the rest of the screen does not.
func (p *page) whereabouts(r *report.Report, finding report.Finding) string {
	if p.View == Files {
		return written(finding.Subject)
	}
	return phrase.Pick(len(r.Applications) > 1, p.names(shortNames(finding.Applications)), "")
}

// subject gives a file its own line, where editors and terminals find it.
func (p *page) subject(ref report.Ref, shown bool) {
	lead := indent + p.paint(cyan, "-->") + " "
	under := spaces(columns(lead))
	field := phrase.Pick(shown, "", join(" ", fieldName(ref), prefixed("on ", ref.Cluster)))
	for _, text := range []string{written(ref), field} {
		if text != "" {
			p.wrap(lead, under, plain, text)
			lead = under
		}
	}
}

// remedies shows the best fix in full and the others by title.
func (p *page) remedies(r *report.Report, finding report.Finding, printed map[string]report.Finding) {
	under := indent + spaces(labelWidth)
	for i, fix := range atMost(p, finding.Fixes, 1+p.limits.alternatives) {
		label := phrase.Pick(i == 0, "fix:", "or:")
		if earlier, shown := printed[fixKey(fix)]; shown && len(fix.Steps) > 0 {
			p.labelled(indent, green, label, "the same as for "+earlier.Code+" above")
			continue
		}
		destructive := phrase.Pick(fix.Destructive, "destructive", "")
		if i > 0 && !p.Details {
			p.shortened = true
			p.labelled(indent, green, label, join(" ", p.clip(fix.Title, p.limits.message),
				bracketed(join("; ", destructive, prefixed("fix ", flagsFor(finding, fix))))))
			continue
		}
		if !p.limits.steps {
			p.labelled(indent, green, label, join(" ", p.clip(fix.Title, p.limits.message), bracketed(destructive)))
			p.planFor(r, finding, "steps and their cautions")
			continue
		}
		printed[fixKey(fix)] = finding
		p.labelled(indent, green, label, join(" ", fix.Title, p.reach(fix)))
		p.cautions(under, fix)
		switch {
		case p.Details:
			p.wholeSteps(under, fix.Steps)
		case pasteable(fix.Steps):
			p.commands(under, fix.Steps)
		default:
			p.outline(under, fix.Steps, finding.Subject)
			p.handOver(r, finding, fix)
		}
	}
}

// flagsFor is what makes the fix command plan a fix. To keep an edit, it needs the file.
func flagsFor(finding report.Finding, fix report.Fix) string {
	if finding.Code == "drift-manual-edit" && slices.ContainsFunc(fix.Steps, needsCheckout) {
		return "--keep live --repo DIR"
	}
	return strings.Join(fix.PlannedWith, " ")
}

func needsCheckout(step report.Step) bool {
	return manual(step) && step.Target.RepoURL != "" && step.Target.File == ""
}

// reach names the Applications that a fix changes, where there are several.
func (p *page) reach(fix report.Fix) string {
	if len(fix.Affects) < 2 {
		return ""
	}
	return bracketed("changes " + p.names(shortNames(fix.Affects)))
}

// handOver says how to get the commands of a fix that was shown as a diff.
func (p *page) handOver(r *report.Report, finding report.Finding, fix report.Fix) {
	if !slices.ContainsFunc(fix.Steps, func(step report.Step) bool { return !manual(step) }) {
		if slices.ContainsFunc(fix.Steps, needsCheckout) && !slices.Contains(p.Flags, "--repo") {
			p.labelled(indent, green, "next:", "add --repo DIR, a checkout, for the file and a diff")
		}
		return
	}
	inGit := slices.ContainsFunc(fix.Steps, func(s report.Step) bool { return s.Diff != "" })
	p.planFor(r, finding, phrase.Pick(inGit, "diff", "command"), "-o", string(runnableAs(fix.Steps)))
}

// planFor gives the command that plans a finding's best fix and no other code's, or else points to --details.
func (p *page) planFor(r *report.Report, finding report.Finding, what string, output ...string) {
	flags := finding.Fixes[0].PlannedWith
	// The fix command knows nothing of the change that the other views are about.
	if flags == nil || len(finding.Applications) == 0 || p.View > Check {
		p.labelled(indent, green, "next:", "add --details for the "+what)
		return
	}
	planned := slices.DeleteFunc(slices.Clone(r.Findings), func(other report.Finding) bool {
		return (other.Subject == finding.Subject && other.Message == finding.Message) ||
			clears(r.Findings, finding, other) ||
			!slices.ContainsFunc(other.Fixes, func(f report.Fix) bool { return f.PlannedWith != nil })
	})
	// What check leaves out has fixes too.
	if len(planned) > 0 || p.View != Explain {
		flags = slices.Concat(flags, []string{"--only", finding.Code})
	}
	command := p.hint("fix", finding.Applications[0], slices.Concat(flags, output)...)
	p.command(indent+p.paint(green, "next:")+" ", command)
	if slices.ContainsFunc(planned, func(other report.Finding) bool {
		return other.Code == finding.Code && slices.Contains(other.Applications, finding.Applications[0])
	}) {
		p.say(indent+spaces(labelWidth), dim, "(that also fixes the others with this code)")
	}
}
