package printers

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// planVerdict opens a plan. Its command sounds like an action, so it first says that it was none.
func planVerdict(r *report.Report) string {
	return join(" ", unchanged, r.Summary)
}

func (p *page) plan(r *report.Report) {
	p.say("", bold, planVerdict(r))
	p.unmanaged(r)
	for i, fix := range r.Fixes {
		number := fmt.Sprintf("%d. ", i+1)
		under := spaces(len(number))
		p.paragraph()
		p.wrap(number, under, bold, fix.Title)
		p.changes(under, fix, len(r.Applications) > 1)
		p.cautions(under, fix)
		switch {
		case p.Details:
			p.wholeSteps(under, fix.Steps)
		case pasteable(allSteps(r.Fixes[:i+1])): // it was computed on the result of those before it
			p.commands(under, fix.Steps)
		default:
			p.outline(under, fix.Steps, report.Ref{})
		}
	}
	if p.View == Change {
		for _, app := range r.Applications {
			p.afterPlan(app)
		}
	}
	p.deferred(r.Deferred)
	p.remarks(r)
	p.paragraph()
	p.howToApply(allSteps(r.Fixes))
	if p.View == Plan && len(r.Fixes) > 0 && len(r.Applications) == 1 && !slices.Contains(p.Flags, "--from") &&
		!slices.Contains(p.Arguments, "-f") {
		p.command("Then confirm: ", p.hint("explain", qualified(r.Applications[0]), "--wait"))
	}
	p.say("", bold, unchanged)
}

func allSteps(fixes []report.Fix) []report.Step {
	return slices.Concat(each(fixes, func(fix report.Fix) []report.Step { return fix.Steps })...)
}

func (p *page) howToApply(steps []report.Step) {
	inGit := slices.ContainsFunc(steps, func(step report.Step) bool { return step.Diff != "" })
	if slices.ContainsFunc(steps, manual) {
		p.say("", plain, "Make the edits above; with --repo DIR, those in Git come as diffs.")
	}
	if !slices.ContainsFunc(steps, func(step report.Step) bool { return !manual(step) }) {
		return
	}
	format := runnableAs(steps)
	how := phrase.Pick(format == Diff, "`git apply` in your clone", "`sh`") +
		phrase.Pick(inGit, ", then commit and push", "")
	if command := p.again(format); command != "" {
		p.say("", plain, "To apply the plan, pipe this to "+how+":")
		p.command(indent, command)
	} else {
		p.say("", plain, "To apply the plan, add `-o "+string(format)+"` and pipe that to "+how+".")
	}
}

// changes shows each Application before and after, with those that change alike together.
func (p *page) changes(at string, fix report.Fix, several bool) {
	// Otherwise the step's diff says the same.
	if len(fix.Changes) == 0 || !p.Details {
		if several || p.Details || len(fix.Affects) > 1 {
			p.say(at, dim, prefixed("changes ", p.names(shortNames(fix.Affects))))
		}
		return
	}
	alike := grouped(fix.Changes, func(c report.Change) [3]string {
		return [3]string{c.Path, string(c.Before), string(c.After)}
	})
	shown, more := first(p, alike, listedRows)
	var previous string
	for _, changes := range shown {
		applications := p.names(shortNames(each(changes, func(c report.Change) string { return c.Application })))
		if applications != previous {
			p.say(at, dim, "changes "+applications)
		}
		previous = applications
		p.pair(at+indent, jqPath(changes[0].Path), "before", changes[0].Before, "after", changes[0].After)
	}
	p.more(at, more, "change")
}

// afterPlan is what Argo CD does to an Application's objects once the plan is applied.
func (p *page) afterPlan(app report.Application) {
	if len(app.Actions) == 0 {
		return
	}
	p.paragraph()
	p.say("", bold, "Afterwards, in "+qualified(app))
	p.actions(app.Actions)
	lost := slices.DeleteFunc(slices.Clone(app.Fields), func(f report.Field) bool { return f.Fate == report.FateKept })
	shown, more := first(p, lost, listedRows)
	for _, fields := range grouped(shown, func(f report.Field) report.Ref { return identity(f.Resource) }) {
		p.paragraph()
		p.say(indent, plain, objectName(fields[0].Resource))
		for _, field := range fields {
			p.field(indent+indent, app, field)
		}
	}
	p.more(indent, more, "field")
}

func (p *page) deferred(all []report.Deferred) {
	if len(all) == 0 {
		return
	}
	p.paragraph()
	p.say("", bold, "Not fixed")
	shown, more := first(p, all, listedRows)
	for _, deferred := range shown {
		p.wrap(indent+p.paint(yellow, Line(deferred.Code))+": ", indent+indent, plain, deferred.Reason)
		p.say(indent+indent, dim, place(deferred.Subject))
	}
	p.more(indent, more, "finding")
}
