package text

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/escape"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/script"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// plan writes the numbered fixes, what they leave unfixed, and how to apply them.
func (p *printer) plan(r *report.Report) {
	p.Say("", layout.Bold, wording.PlanSummary(r))
	p.unmanaged(r)
	for i := range r.Fixes {
		p.plannedFix(r, i)
	}
	if p.options.View == view.Change {
		for _, app := range r.Applications {
			p.afterPlan(app)
		}
	}
	p.deferred(r.Deferred)
	p.Paragraph()
	p.footer(r)
	p.Paragraph()
	p.howToApply(wording.AllSteps(r.Fixes))
	p.howToConfirm(r)
}

func (p *printer) plannedFix(r *report.Report, index int) {
	fix := r.Fixes[index]
	number := fmt.Sprintf("%d. ", index+1)
	under := layout.Spaces(len(number))
	p.Paragraph()
	p.Wrap(number, under, layout.Bold, fix.Title)
	switch {
	case p.Details && len(fix.Changes) > 0:
		p.applicationChanges(under, fix.Changes)
	case p.Details, len(r.Applications) > 1, len(fix.Affects) > 1:
		p.Say(under, layout.Dim, wording.Prefixed("changes ", p.applicationNames(fix.Affects)))
	}
	steps := p.stepsAt(under)
	steps.cautions(fix)
	// A fix was computed on the result of those before it, so it is offered for pasting only if they all are.
	stepsSoFar := wording.AllSteps(r.Fixes[:index+1])
	switch {
	case p.Details:
		steps.inFull(fix.Steps)
	case allHaveShortCommands(stepsSoFar):
		steps.commands(fix.Steps)
	default:
		steps.outline(fix.Steps, report.Ref{})
	}
	if fix.Undo != "" {
		p.Wrap(under, under+indent, layout.Dim, "way back: "+fix.Undo)
	}
}

// applicationChanges shows the fields of each Application before and after a fix. Those that change alike share a line.
// It is only for --details, because the step's diff says the same.
func (p *printer) applicationChanges(at string, changes []report.Change) {
	groups := lists.GroupBy(changes, func(c report.Change) [3]string {
		return [3]string{c.Path, string(c.Before), string(c.After)}
	})
	var previous string
	for _, alike := range groups {
		applications := p.applicationNames(lists.Map(alike, func(c report.Change) string { return c.Application }))
		if applications != previous {
			p.Say(at, layout.Dim, "changes "+applications)
		}
		previous = applications
		before := labelledValue{label: "before", value: alike[0].Before}
		after := labelledValue{label: "after", value: alike[0].After}
		p.twoValues(at+indent, wording.JQPath(alike[0].Path), before, after)
	}
}

// afterPlan shows what Argo CD does to an Application's objects once the plan is applied.
func (p *printer) afterPlan(app report.Application) {
	if len(app.Actions) == 0 {
		return
	}
	p.Paragraph()
	p.Say("", layout.Bold, "Afterwards, in "+wording.QualifiedName(app))
	p.actions(app.Actions)
	lost := lists.Filter(app.Fields, func(f report.Field) bool { return f.Fate != report.FateKept })
	shown, more := layout.First(p.Shortener, lost, maxRows)
	for _, fields := range lists.GroupBy(shown, func(f report.Field) report.Ref { return identity(f.Resource) }) {
		p.Paragraph()
		p.Say(indent, layout.Plain, wording.ObjectName(fields[0].Resource))
		for _, field := range fields {
			p.field(indent+indent, app, field)
		}
	}
	p.More(indent, more, "field")
}

func (p *printer) deferred(all []report.Deferred) {
	if len(all) == 0 {
		return
	}
	p.Paragraph()
	p.Say("", layout.Bold, "Not fixed")
	shown, more := layout.First(p.Shortener, all, maxRows)
	for _, deferred := range shown {
		lead := indent + p.Paint(layout.Yellow, escape.Line(deferred.Code)) + ": "
		p.Wrap(lead, indent+indent, layout.Plain, deferred.Reason)
		p.Say(indent+indent, layout.Dim, wording.Location(deferred.Subject))
	}
	p.More(indent, more, "finding")
}

func (p *printer) howToApply(steps []report.Step) {
	if slices.ContainsFunc(steps, wording.IsManual) {
		p.Say("", layout.Plain, "Make the edits above; with --repo DIR, those in Git come as diffs.")
	}
	if !slices.ContainsFunc(steps, isRunnable) {
		return
	}
	format := runnableFormat(steps)
	how := "`sh`"
	if format == script.DiffFormat {
		how = "`git apply` in your clone"
	}
	isAwaited := func(step report.Step) bool { return hasDiff(step) && step.Wait != nil }
	if format != script.DiffFormat && slices.ContainsFunc(steps[:len(steps)-1], isAwaited) {
		how += ", and commit and push while it waits"
	} else if slices.ContainsFunc(steps, hasDiff) {
		how += ", then commit and push"
	}
	command := p.options.Command.WithOutput(format)
	if command == "" {
		p.Say("", layout.Plain, "To apply the plan, add `-o "+format+"` and pipe that to "+how+".")
		return
	}
	p.Say("", layout.Plain, "To apply the plan, pipe this to "+how+":")
	p.Command(indent, command)
}

// howToConfirm suggests the command that shows whether the fixes of one Application worked, which takes a cluster.
// After a pause it suggests the way back.
func (p *printer) howToConfirm(r *report.Report) {
	typed := p.options.Command
	readsCluster := !slices.Contains(typed.Flags, "--from") && !slices.Contains(typed.Arguments, "-f")
	fixesOneApplication := p.options.View == view.Plan && len(r.Fixes) > 0 && len(r.Applications) == 1
	if len(r.Fixes) > 0 && len(r.Applications) == 1 && slices.Contains(typed.Arguments, "pause") {
		p.Command("To undo it later: ", p.resumeCommand(r.Applications[0]))
	}
	if readsCluster && fixesOneApplication {
		p.Command("Then confirm: ", typed.About("explain", wording.QualifiedName(r.Applications[0]), "--wait"))
	}
}
