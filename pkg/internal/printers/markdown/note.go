package markdown

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// note is a report written for a ticket, for somebody who takes the problem over.
type note struct {
	*document
	options view.Options
	// printedFixes has the key of each fix whose steps were written, so that a shared one is written once.
	printedFixes map[string]bool
}

func newNote(o view.Options) *note {
	return &note{document: newDocument(o.Details), options: o, printedFixes: map[string]bool{}}
}

func (n *note) handOver(r *report.Report) string {
	isPlan := n.options.View.IsPlan()
	n.block("## Argo CD hand-over note")
	if isPlan {
		n.block(prose(wording.PlanSummary(r)))
	} else {
		n.block(prose(r.Summary))
	}
	n.item("Time", wording.Timestamp(n.options.At))
	for _, unmanaged := range r.Unmanaged {
		n.item("Not managed", code(wording.ObjectName(unmanaged.Resource))+": "+prose(unmanaged.Reason))
	}
	for _, app := range lists.Filter(r.Applications, n.describes) {
		n.application(app, len(r.Applications) > 1)
	}
	n.table([]string{"Application", "Element", "Destination", "Exists"}, lists.Map(r.Generated, generatedRow))
	for _, finding := range r.Findings {
		n.finding(finding)
	}
	for i, fix := range r.Fixes {
		n.block(fmt.Sprintf("### Step %d: %s", i+1, prose(fix.Title)))
		n.fix(fix)
	}
	n.section("Not fixed", lists.Map(r.Deferred, wording.Deferred))
	n.section("Not read", lists.Map(r.Unread, wording.Unread))
	n.section("Notices", r.Notices)
	if n.Shortened() {
		n.block("Some of this is shortened; `--details` shows all.")
	}
	return n.String()
}

// commitStages is the answer of trace --commit.
func (n *note) commitStages(r *report.Report) string {
	n.block("## " + prose(r.Summary))
	rows := lists.Map(wording.ByStage(r.Applications), func(app report.Application) []string {
		return []string{code(wording.QualifiedName(app)), string(app.Commit.Stage), prose(app.Commit.Reason)}
	})
	n.table([]string{"Application", "Stage", "Why"}, rows)
	for _, finding := range r.Findings {
		n.finding(finding)
	}
	n.section("Not read", lists.Map(r.Unread, wording.Unread))
	return n.String()
}

// differences is the answer of trace --against.
func (n *note) differences(r *report.Report) string {
	const valueLength = 120
	n.block("## " + prose(r.Summary))
	rows := lists.Map(r.Differences, func(d report.Difference) []string {
		side := func(value json.RawMessage, origin report.Ref) string {
			shown := code(n.Clip(wording.Side(d, value), valueLength))
			return wording.Join(" ", shown, prose(wording.Bracketed(wording.Origin(origin))))
		}
		field := code(wording.Join(" ", wording.JQPath(d.Path), wording.Bracketed(d.Item)))
		return []string{prose(wording.Differing(d)), field, side(d.Value, d.Origin), side(d.Other, d.OtherOrigin)}
	})
	n.table([]string{"Object", "Field", code(r.Applications[0].Name), code(r.Applications[1].Name)}, rows)
	for _, finding := range r.Findings {
		n.finding(finding)
	}
	n.section("Not read", lists.Map(r.Unread, wording.Unread))
	n.section("Notices", r.Notices)
	return n.String()
}

// describes reports whether an Application gets a section. Files have no status to describe, and in a fleet the
// Applications that are fine would bury the others.
func (n *note) describes(app report.Application) bool {
	if n.options.View == view.Files {
		return false
	}
	return !n.options.Fleet || n.Details || !wording.SyncedAndHealthy(app)
}

func generatedRow(g report.Generated) []string {
	exists := "no"
	if g.Exists {
		exists = "yes"
	}
	return []string{code(g.Name), prose(wording.Element(g)), prose(wording.Destination(g)), exists}
}

func (n *note) application(app report.Application, withSummary bool) {
	n.block("### Application " + code(wording.QualifiedName(app)))
	if withSummary {
		n.block(prose(app.Summary))
	}
	n.item("Status", prose(wording.Join(", ", app.SyncStatus, app.Health)))
	n.item("Revision", code(phrase.Revisions(app.Revisions)))
	if owners := slices.Concat(app.Chain, app.Via); len(owners) > 1 {
		n.item("Owners", arrows(lists.Map(owners, wording.ObjectName)))
	}
	n.item("Value from", arrows(lists.Map(app.Origin, wording.Location)))
	n.item("Auto-sync", prose(wording.Join("; ", string(app.AutoSync.State), app.AutoSync.Reason)))
	n.item("Diff from", prose(wording.DiffSource(app)))
	for _, unhealthy := range app.Unhealthy {
		name := code(wording.ObjectName(unhealthy.Resource))
		n.item(prose(unhealthy.Health), wording.Join(": ", name, prose(unhealthy.Message)))
	}
	fieldColumns := []string{"Object", "Field", "Desired", "Live", "Written by", "What happens"}
	n.table(fieldColumns, lists.Map(app.Fields, n.fieldRow))
	n.table([]string{"Object", "Action", "Why"}, lists.Map(app.Actions, n.actionRow))
	n.table([]string{"Ignore rule", "Selects", "Hides"}, lists.Map(app.Rules, n.ruleRow))
}

// arrows joins names as code, with an arrow from each to the next.
func arrows(names []string) string { return wording.Join(" → ", lists.Map(names, code)...) }

func (n *note) fieldRow(field report.Field) []string {
	const valueLength = 120
	desired := code(n.Clip(wording.Value(field.Desired), valueLength))
	live := code(n.Clip(wording.Value(field.Live), valueLength))
	if field.Redacted {
		desired = "not shown"
		live = "not shown"
	}
	return []string{
		code(wording.ObjectName(field.Resource)),
		code(wording.JQPath(field.Path)),
		desired,
		live,
		prose(wording.Writer(field)),
		prose(wording.Join("; ", wording.Ignored(field), wording.Fate(field))),
	}
}

func (n *note) actionRow(action report.Action) []string {
	return []string{
		code(wording.ObjectName(action.Resource)),
		prose(string(action.Action)),
		prose(wording.ActionReason(action, n.Names)),
	}
}

func (n *note) ruleRow(rule report.Rule) []string {
	return []string{
		code(wording.FieldName(rule.Source)),
		prose(n.Names(lists.Map(rule.Selects, wording.ObjectName))),
		prose(n.Names(lists.Map(rule.Hides, wording.FieldName))),
	}
}

func (n *note) finding(finding report.Finding) {
	n.block("### " + prose(string(finding.Severity)) + " " + code(finding.Code))
	n.item("Cause", prose(finding.Message))
	n.item("Where", code(wording.Location(finding.Subject)))
	n.item("Applications", prose(n.Names(finding.Applications)))
	for _, text := range finding.Notes {
		if wording.IsCommand(text) {
			n.item("Next", code(text))
		} else {
			n.item("Note", prose(text))
		}
	}
	if len(finding.Fixes) == 0 || n.options.View.IsPlan() {
		return
	}
	best := finding.Fixes[0]
	key := wording.FixKey(best)
	title := prose(best.Title)
	if n.printedFixes[key] {
		title += " (see above)"
	}
	n.item("Next step", title)
	for _, other := range finding.Fixes[1:] {
		n.item("Or", prose(other.Title))
	}
	if !n.printedFixes[key] {
		n.fix(best)
		n.printedFixes[key] = true
	}
}

func (n *note) fix(fix report.Fix) {
	n.item("Changes", prose(n.Names(fix.Affects)))
	for _, caution := range wording.Cautions(fix) {
		n.item("Caution", prose(caution))
	}
	for _, step := range fix.Steps {
		switch {
		case step.Command != "":
			n.codeBlock("sh", step.Command)
		case step.Diff != "":
			n.codeBlock("diff", step.Diff)
		default:
			n.block("Edit " + code(wording.Location(step.Target)) + ".")
			for _, edit := range wording.Edits(step) {
				n.item("", code(edit))
			}
		}
	}
}
