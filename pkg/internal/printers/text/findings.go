package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/escape"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// maxLocations is how many files are named for findings that are otherwise the same.
const maxLocations = 5

var severityStyles = map[report.Severity]layout.Style{
	report.Error:   layout.BoldRed,
	report.Warning: layout.BoldYellow,
	report.Info:    layout.Cyan,
}

func badgeText(severity report.Severity, code string) string {
	return string(severity) + "[" + code + "]"
}

// badge returns "severity[code]", escaped and painted.
func (p *printer) badge(severity report.Severity, code string) string {
	return p.Paint(severityStyles[severity], escape.Line(badgeText(severity, code)))
}

// findingList writes the findings of one report.
type findingList struct {
	*printer
	report *report.Report
	// printedFixes has, by the key of each fix, the finding under which it was shown. A shared fix is shown once.
	printedFixes map[string]report.Finding
}

func (p *printer) newFindingList(r *report.Report) *findingList {
	return &findingList{printer: p, report: r, printedFixes: map[string]report.Finding{}}
}

// findings writes errors and warnings in full. An info finding gets one line, unless it suggests a command.
func (p *printer) findings(r *report.Report) {
	list := p.newFindingList(r)
	previousWasOneLine := false
	for _, duplicates := range list.groupDuplicates() {
		finding := duplicates[0]
		oneLine := finding.Severity == report.Info && !p.Details && p.pauseOrResume(r, finding) == ""
		if !oneLine || !previousWasOneLine {
			p.Paragraph()
		}
		if oneLine {
			list.inOneLine(duplicates)
		} else {
			list.inFull(finding, duplicates[1:])
		}
		previousWasOneLine = oneLine
	}
}

// groupDuplicates groups the findings about files that differ only in their location, and those about a change that
// differ only in the names in them. Any other finding is alone.
func (l *findingList) groupDuplicates() [][]report.Finding {
	if l.options.View.IsPreview() && !l.Details {
		return wording.Alike(l.report.Findings)
	}
	if l.options.View != view.Files {
		return slices.Collect(slices.Chunk(l.report.Findings, 1))
	}
	return lists.GroupBy(l.report.Findings, func(f report.Finding) string {
		titles := lists.Map(f.Fixes, func(fix report.Fix) string { return fix.Title })
		return fmt.Sprint(f.Severity, f.Code, f.Message, f.Notes, titles)
	})
}

func (l *findingList) inOneLine(duplicates []report.Finding) {
	finding := duplicates[0]
	var where string
	if l.options.View == view.Files {
		where = l.sourceLocations(duplicates)
	} else if len(l.report.Applications) > 1 {
		where = l.applicationNames(wording.ApplicationsOf(duplicates))
	}
	lead := l.badge(finding.Severity, finding.Code) + ": "
	l.Wrap(lead, indent, layout.Plain, wording.Join(" ", finding.Message, wording.Bracketed(where)))
}

func (l *findingList) sourceLocations(findings []report.Finding) string {
	locations := lists.Map(findings, func(f report.Finding) string { return wording.SourceLocation(f.Subject) })
	return l.List(locations, maxLocations)
}

// inFull writes a finding with its location, notes and fixes. duplicates are the same finding in other places.
func (l *findingList) inFull(finding report.Finding, duplicates []report.Finding) {
	badge := l.badge(finding.Severity, finding.Code)
	if l.avoidsRepeats() && l.verdict.quotes(finding) {
		l.Line(badge)
	} else {
		l.Wrap(badge+": ", indent, layout.Bold, l.Sentence(finding.Message, 2*l.limits.message))
	}
	l.subject(finding)
	if l.options.View == view.Files {
		l.Labelled(indent, layout.Dim, "also:", l.sourceLocations(duplicates))
	}
	severalApplications := len(l.report.Applications) > 1 && l.options.View != view.Files
	if severalApplications || l.options.View.IsPreview() {
		l.Labelled(indent, layout.Dim, "in:", l.applicationNames(finding.Applications))
	}
	if l.options.View.IsPreview() && len(duplicates) > 0 {
		l.MarkShortened()
		l.Labelled(indent, layout.Dim, "also:", wording.Likewise(duplicates, l.Names))
	}
	for _, note := range layout.AtMost(l.Shortener, l.newNotes(finding), l.limits.notes) {
		l.Labelled(indent, layout.Dim, "note:", l.Sentence(note, 2*l.limits.message))
	}
	l.fixes(finding)
	l.nextCommands(finding)
}

// subject writes what a finding is about. A file gets its own line, where editors and terminals recognise it.
func (l *findingList) subject(finding report.Finding) {
	ref := finding.Subject
	lines := []string{wording.SourceLocation(ref)}
	if !l.avoidsRepeats() || !subjectIsNamed(l.report.Applications[0], finding) {
		lines = append(lines, wording.OnCluster(wording.FieldName(ref), ref))
	}
	lead := indent + l.Paint(layout.Cyan, "-->") + " "
	under := layout.Spaces(layout.Columns(lead))
	for _, line := range lists.NonEmpty(lines) {
		l.Wrap(lead, under, layout.Plain, line)
		lead = under
	}
}

// subjectIsNamed reports whether the message or the tree has named the object and the field that a finding is about.
func subjectIsNamed(app report.Application, finding report.Finding) bool {
	ref := finding.Subject
	if ref.Kind == "Application" && ref.Name == app.Name {
		return ref.Path == "" || strings.HasPrefix(ref.Path, "/status") || strings.HasPrefix(ref.Path, "/operation")
	}
	messageNamesObject := ref.Cluster == "" && strings.Contains(finding.Message, wording.ObjectName(ref))
	if messageNamesObject && strings.Contains(finding.Message, wording.JQPath(ref.Path)) {
		return true
	}
	return slices.ContainsFunc(app.Fields, func(f report.Field) bool {
		return sameObject(f.Resource, ref) && (ref.Path == "" || ref.Path == f.Path)
	})
}

// newNotes returns the notes of a finding that are not commands, and that the reader has not seen yet.
func (l *findingList) newNotes(finding report.Finding) []string {
	var withSameFix report.Finding
	if len(finding.Fixes) > 0 {
		withSameFix, _ = l.printedUnder(finding.Fixes[0])
	}
	return lists.Filter(finding.Notes, func(note string) bool {
		return !wording.IsCommand(note) && !slices.Contains(withSameFix.Notes, note) && l.unlessRepeated(note) != ""
	})
}

// nextCommands writes the commands that a finding suggests, apart from its fixes.
func (l *findingList) nextCommands(finding report.Finding) {
	commands := []string{l.pauseOrResume(l.report, finding)}
	commands = append(commands, lists.Filter(finding.Notes, wording.IsCommand)...)
	label := l.Paint(layout.Green, "next:")
	for _, command := range lists.NonEmpty(commands) {
		l.Command(indent+layout.Pad(label, layout.LabelWidth), command)
		label = ""
	}
}
