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
		next := p.nextCommands(r, finding)
		brief := finding.Severity == report.Info && !p.Verbose && len(next) == 0
		if !brief || !wasBrief {
			p.paragraph()
		}
		wasBrief = brief
		badge := p.badge(finding.Severity, finding.Code) + ": "
		if brief {
			p.wrap(badge, indent, plain,
				join(" ", finding.Message,
					bracketed(p.list(each(alike, func(f report.Finding) string { return p.whereabouts(r, f) }),
						listedPlaces))))
			continue
		}
		p.wrap(badge, indent, bold, finding.Message)
		p.subject(finding.Subject)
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
		for _, note := range finding.Notes {
			if isCommand(note) {
				next = append(next, Visible(note))
			} else if !slices.Contains(twin.Notes, note) {
				p.labelled(indent, dim, "note:", note)
			}
		}
		p.remedies(finding, printed)
		for i, command := range next {
			p.line(indent + pad(p.paint(green, phrase.Pick(i == 0, "next:", "")), labelWidth) + p.paint(cyan, command))
		}
	}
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
func (p *page) subject(ref report.Ref) {
	lead := indent + p.paint(cyan, "-->") + " "
	under := spaces(columns(lead))
	for _, text := range []string{written(ref), join(" ", fieldName(ref), prefixed("on ", ref.Cluster))} {
		if text != "" {
			p.wrap(lead, under, plain, text)
			lead = under
		}
	}
}

// remedies shows the best fix in full and the others by title. printed holds the finding
// under which each fix was shown.
func (p *page) remedies(finding report.Finding, printed map[string]report.Finding) {
	under := indent + spaces(labelWidth)
	for i, fix := range finding.Fixes {
		label := phrase.Pick(i == 0, "fix:", "or:")
		if earlier, shown := printed[fixKey(fix)]; shown && len(fix.Steps) > 0 {
			p.labelled(indent, green, label, "the same as for "+earlier.Code+" above")
			continue
		}
		if i > 0 && !p.Verbose {
			p.labelled(indent, green, label, fix.Title)
			continue
		}
		printed[fixKey(fix)] = finding
		var reach string
		if len(fix.Affects) > 1 {
			reach = bracketed("changes " + p.names(shortNames(fix.Affects)))
		}
		p.labelled(indent, green, label, join(" ", fix.Title, reach))
		p.cautions(under, fix)
		p.steps(under, fix.Steps)
	}
}

func (p *page) cautions(at string, fix report.Fix) {
	for _, caution := range cautions(fix) {
		p.wrap(at+p.paint(yellow, "caution:")+" ", at+indent, plain, caution)
	}
}

func (p *page) steps(at string, steps []report.Step) {
	for _, step := range steps {
		switch {
		case step.Command != "":
			// A command is never wrapped or shortened, so that it can be pasted.
			p.line(at + p.paint(cyan, Visible(step.Command)))
		case step.Diff != "":
			p.say(at, plain, "in "+workTree(step)+", apply and commit:")
			p.diff(at+indent, step.Diff)
		default:
			under := at
			// Under a finding in a file, the subject has just said where.
			if p.View != Files {
				under += indent
				p.wrap(at, at+indent, plain, "edit "+join(", ", objectName(step.Target), written(step.Target))+
					phrase.Pick(len(edits(step)) > 0, ":", ""))
			}
			for _, edit := range edits(step) {
				p.wrap(under, under+indent, cyan, edit)
			}
		}
	}
}

var diffStyles = map[byte]style{'+': green, '-': red, '@': dim}

func (p *page) diff(at, diff string) {
	const listedLines = 30
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(diff)), func(line string) bool {
		return strings.HasPrefix(line, "diff --git ")
	})
	shown, more := first(p, lines, listedLines)
	for _, line := range shown {
		p.line(at + p.paint(diffStyles[line[0]], Visible(strings.TrimRight(line, "\r\n"))))
	}
	p.more(at, more, "line")
}

// isCommand is true of a note that is a whole command, which must stay on one line to be pasted.
func isCommand(note string) bool { return strings.HasPrefix(note, "kubectl ") }
