package text

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// underLabel is the indent of the text after a label such as "fix:".
var underLabel = indent + layout.Spaces(layout.LabelWidth)

// printedUnder returns the earlier finding under which the steps of a fix were shown.
func (l *findingList) printedUnder(fix report.Fix) (earlier report.Finding, printed bool) {
	if len(fix.Steps) == 0 {
		return report.Finding{}, false
	}
	earlier, printed = l.printedFixes[wording.FixKey(fix)]
	return earlier, printed
}

// fixes writes a finding's best fix in full, and the others by title.
func (l *findingList) fixes(finding report.Finding) {
	for i, fix := range layout.AtMost(l.Shortener, finding.Fixes, 1+l.limits.alternatives) {
		label := "fix:"
		if i > 0 {
			label = "or:"
		}
		earlier, printed := l.printedUnder(fix)
		switch {
		case printed:
			l.Labelled(indent, layout.Green, label, "the same as for "+earlier.Code+" above")
		case i > 0 && !l.Details:
			l.MarkShortened()
			l.fixTitle(label, fix, wording.Prefixed("fix ", l.flagsToPlan(finding, fix)))
		case !l.limits.steps:
			l.fixTitle(label, fix, "")
			l.suggestFixCommand(finding, "steps and their cautions")
		default:
			l.fixInFull(label, finding, fix)
		}
	}
}

// fixTitle writes a fix without its steps. It still says if the fix is destructive.
func (l *findingList) fixTitle(label string, fix report.Fix, remark string) {
	if fix.Destructive {
		remark = wording.Join("; ", "destructive", remark)
	}
	title := l.Sentence(fix.Title, l.limits.message)
	l.Labelled(indent, layout.Green, label, wording.Join(" ", title, wording.Bracketed(remark)))
}

func (l *findingList) fixInFull(label string, finding report.Finding, fix report.Fix) {
	l.printedFixes[wording.FixKey(fix)] = finding
	var affected string
	if len(fix.Affects) > 1 {
		affected = wording.Bracketed("changes " + l.applicationNames(fix.Affects))
	}
	if l.traits(finding).ManualEdit && slices.Contains(fix.PlannedWith, "git") {
		affected = wording.Join(" ", affected, "(this discards the edit)")
	}
	l.Labelled(indent, layout.Green, label, wording.Join(" ", fix.Title, affected))
	steps := l.stepsAt(underLabel)
	steps.cautions(fix)
	switch {
	case l.Details:
		steps.inFull(fix.Steps)
	case allHaveShortCommands(fix.Steps):
		steps.commands(fix.Steps)
	default:
		steps.outline(fix.Steps, finding.Subject)
		l.howToGetSteps(finding, fix)
	}
}

// flagsToPlan returns the flags that make the fix command plan this fix. To commit a manual edit, it needs a checkout.
func (l *findingList) flagsToPlan(finding report.Finding, fix report.Fix) string {
	if l.traits(finding).ManualEdit && slices.ContainsFunc(fix.Steps, needsCheckout) {
		return "--keep live --repo DIR"
	}
	return strings.Join(fix.PlannedWith, " ")
}

// howToGetSteps says how to get something to run, for a fix that was only outlined.
func (l *findingList) howToGetSteps(finding report.Finding, fix report.Fix) {
	if !slices.ContainsFunc(fix.Steps, isRunnable) {
		if slices.ContainsFunc(fix.Steps, needsCheckout) && !slices.Contains(l.options.Command.Flags, "--repo") {
			l.Labelled(indent, layout.Green, "next:", "add --repo DIR, a checkout, for the file and a diff")
		}
		return
	}
	what := "command that makes this change"
	if slices.ContainsFunc(fix.Steps, hasDiff) {
		what = "change in the form that `git apply` takes"
	}
	l.suggestFixCommand(finding, what, "-o", runnableFormat(fix.Steps))
}

// suggestFixCommand writes the fix command that plans a finding's best fix and no other code's. Where there is no such
// command, it says that --details shows what is missing.
func (l *findingList) suggestFixCommand(finding report.Finding, missing string, outputFlags ...string) {
	flags := finding.Fixes[0].PlannedWith
	if flags == nil || len(finding.Applications) == 0 || !l.options.View.SharesFindingsWithFix() {
		l.Labelled(indent, layout.Green, "next:", "with --details, this prints the "+missing)
		return
	}
	application := finding.Applications[0]
	others := l.plannedBesides(finding)
	// Only explain shows every finding that the fix command would plan for.
	if len(others) > 0 || l.options.View != view.Explain {
		flags = slices.Concat(flags, []string{"--only", finding.Code})
	}
	command := l.options.Command.About("fix", application, slices.Concat(flags, outputFlags)...)
	l.Command(indent+l.Paint(layout.Green, "next:")+" ", command)
	hasSameCode := func(other report.Finding) bool {
		return other.Code == finding.Code && slices.Contains(other.Applications, application)
	}
	if slices.ContainsFunc(others, hasSameCode) {
		l.Say(underLabel, layout.Dim, "(that also fixes the others with this code)")
	}
}

// plannedBesides returns the other findings for which the fix command would add steps.
func (l *findingList) plannedBesides(finding report.Finding) []report.Finding {
	return lists.Filter(l.report.Findings, func(other report.Finding) bool {
		isSame := other.Subject == finding.Subject && other.Message == finding.Message
		canBePlanned := slices.ContainsFunc(other.Fixes, func(fix report.Fix) bool { return fix.PlannedWith != nil })
		return !isSame && canBePlanned && !fixAlsoClears(l.report.Findings, finding, other)
	})
}
