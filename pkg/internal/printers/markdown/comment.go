package markdown

import (
	"fmt"
	"html"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// commentLimit is the longest comment that GitHub takes. Counting bytes keeps within it however it counts characters.
const commentLimit = 65536

// commentMarker lets a workflow find its comment again.
const commentMarker = "<!-- argo-why impact -->"

// mostUnfolded is how many lines of diffs a comment shows without a click.
const mostUnfolded = 60

// budget is how much a comment shows: items of each list, lines of each diff, and characters of each line.
type budget struct{ items, lines, width int }

// budgets are tried in order until the comment fits. They give up the diffs first, and the findings last.
var budgets = []budget{
	{items: 1000, lines: 2000, width: 2000},
	{items: 1000, lines: 200, width: 400},
	{items: 1000, lines: 40, width: 400},
	{items: 200, lines: 10, width: 400},
	{items: 100, lines: 4, width: 400},
	{items: 50, lines: 0, width: 400},
	{items: 20, lines: 0, width: 300},
	{items: 5, lines: 0, width: 200},
}

var severityIcons = map[report.Severity]string{report.Error: "❌", report.Warning: "⚠️", report.Info: "ℹ️"}

// pullRequestComment is the answer of impact --base. It ignores --details, because a longer comment would be refused.
func pullRequestComment(r *report.Report) string {
	changes := wording.SharedChanges(r, true)
	for _, b := range budgets {
		c := comment{document: newDocument(false), budget: b}
		c.write(r, changes)
		if len(c.String()) <= commentLimit {
			return c.String()
		}
	}
	return commentMarker + "\n" + prose(phrase.Cut(r.Summary, 1000)) + "\n"
}

// comment is one attempt at a pull request comment.
type comment struct {
	*document
	budget budget
}

func (c comment) write(r *report.Report, changes []*wording.SharedChange) {
	c.Line(commentMarker)
	c.block("### " + c.clippedProse(r.Summary))

	summaries, more := layout.First(c.Shortener, wording.SharedSummaries(r), c.budget.items)
	c.table([]string{"Change", "Applications", "What happens"}, lists.Map(summaries, c.summaryRow))
	c.omitted(more, "outcome")
	findings, more := layout.First(c.Shortener, wording.Alike(r.Findings), c.budget.items)
	for _, alike := range findings {
		c.finding(alike[0], alike[1:])
	}
	c.omitted(more, "finding")
	unread, more := layout.First(c.Shortener, r.Unread, c.budget.items)
	for _, item := range unread {
		c.Line("- ❔ **Not known:** " + c.clippedProse(wording.Unread(item)))
	}
	c.omitted(more, "unread item")
	changes, more = layout.First(c.Shortener, changes, c.budget.items)
	unfolded := 0
	for _, change := range changes {
		unfolded += c.change(change, mostUnfolded-unfolded)
	}
	c.omitted(more, "change")

	notices, _ := layout.First(c.Shortener, r.Notices, c.budget.items)
	for _, notice := range notices {
		c.block(c.clippedProse(notice))
	}
	if c.Shortened() {
		c.block("Some of this is shortened; `-o json` has all.")
	}
}

func (c comment) clippedProse(text string) string { return prose(c.Clip(text, c.budget.width)) }

func (c comment) clippedCode(text string) string { return code(c.Clip(text, c.budget.width)) }

func (c comment) applications(names []string) string {
	const maxNames = 10
	return c.List(lists.Map(names, c.clippedCode), min(c.budget.items, maxNames))
}

func (c comment) finding(f report.Finding, alike []report.Finding) {
	c.Line(fmt.Sprintf("- %s **%s** %s", severityIcons[f.Severity], c.clippedProse(f.Message), code(f.Code)))
	details := []string{
		wording.Prefixed("in ", c.applications(wording.ShortNames(f.Applications))),
		wording.Prefixed("at ", c.clippedCode(wording.Location(f.Subject))),
	}
	details = append(details, lists.Map(f.Notes, c.clippedProse)...)
	for _, detail := range lists.NonEmpty(details) {
		c.Line("  - " + detail)
	}
	others, more := layout.First(c.Shortener, alike, min(c.budget.items, 3))
	for _, other := range others {
		c.Line("  - likewise, " + c.clippedProse(other.Message))
	}
	if more > 0 {
		c.Line("  - and " + c.clippedProse(wording.Likewise(alike[len(others):], c.Names)))
	}
}

func (c comment) summaryRow(summary wording.SharedSummary) []string {
	return []string{string(summary.Change), c.applications(summary.Applications), c.clippedProse(summary.Text)}
}

// change writes one change as a section, which is unfolded if it changes what exists and has no more lines than room.
// It returns the number of lines that it has unfolded.
func (c comment) change(change *wording.SharedChange, room int) (unfolded int) {
	lines, more := layout.First(c.Shortener, wording.ManifestDiff(change.Action.Changes), c.budget.lines)
	tag := "<details>"
	if change.Verb() != string(report.EffectCreate) && !change.Action.Incidental && len(lines) < room {
		tag = "<details open>"
		unfolded = len(lines) + 1
	}
	title := withoutMentions(html.EscapeString(c.Clip(change.Title(c.Names), c.budget.width)))
	c.block(fmt.Sprintf("%s<summary><b>%s</b> <code>%s</code></summary>", tag, change.Verb(), title))
	c.block(c.clippedProse(wording.ActionReason(change.Action, c.Names)))
	if len(lines) > 0 {
		lines = lists.Map(lines, func(line string) string { return c.ClipKeepingSpaces(line, c.budget.width) })
		if more > 0 {
			lines = append(lines, "  and "+phrase.Count(more, "more line"))
		}
		c.codeBlock("diff", strings.Join(lines, "\n"))
	}
	c.block("</details>")
	return unfolded
}

func (c comment) omitted(count int, noun string) {
	if count > 0 {
		c.block("And " + phrase.Count(count, "more "+noun) + ".")
	}
}
