package text

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/escape"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// facts writes the labelled lines under an Application: what blocks automated sync, and what the live objects were
// compared with if that is not Git. autoSyncExplained is set when the rest of the answer covers the first.
func (p *printer) facts(app report.Application, autoSyncExplained bool) {
	var rows []layout.Row
	add := func(label, text string) {
		if text != "" {
			rows = append(rows, p.labelledRow(label, text))
		}
	}
	simplyOnOrOff := app.AutoSync.State == report.AutoSyncOn || app.AutoSync.State == report.AutoSyncOff
	autoSyncMatters := !simplyOnOrOff || app.SyncStatus != "Synced"
	showsAutoSync := autoSyncMatters && !autoSyncExplained && p.limits.autoSync
	if p.Details || showsAutoSync {
		add("auto-sync", p.Sentence(p.unlessRepeated(app.AutoSync.Reason), p.limits.message))
	}
	mayMissCommits := app.Evidence == report.EvidenceInferred && app.SyncStatus == "OutOfSync"
	switch {
	case p.Details:
		for _, condition := range app.Conditions {
			add(escape.Line(condition.Type), condition.Message)
		}
		add("revision", revision(app))
		add("diff from", wording.DiffSource(app))
	case mayMissCommits && p.options.View != view.Deletion:
		add("compared", "with what was last applied, so commits that are not synced yet do not show")
	case app.Evidence == report.EvidenceNone && p.verdict == "":
		add("diff from", wording.DiffSource(app))
	}
	// The brief answer has no line to spare.
	if p.verdict == "" {
		p.Paragraph()
	}
	p.Table(indent, rows)
}

func (p *printer) labelledRow(label, text string) layout.Row {
	return layout.Row{Cells: []string{p.Paint(layout.Dim, label)}, Text: text}
}

// explainsAutoSync reports whether the tree or these findings already tell what automated sync does next.
func (p *printer) explainsAutoSync(app report.Application, findings []report.Finding) bool {
	state := app.AutoSync.State
	if state == report.AutoSyncOff || state == report.AutoSyncUnknown {
		return true
	}
	if state == report.AutoSyncOn && slices.ContainsFunc(app.Fields, isDrifted) {
		return true
	}
	return slices.ContainsFunc(findings, func(f report.Finding) bool {
		if state == report.AutoSyncBlockedOperation && notesBlockedSync(f) {
			return true
		}
		return slices.Contains(p.traits(f).ExplainsAutoSync, state)
	})
}

// notesBlockedSync reports whether a finding's notes say that its object blocks the running sync. A finding about any
// unhealthy object may, so this is no trait of a code.
func notesBlockedSync(finding report.Finding) bool {
	return strings.Contains(strings.Join(finding.Notes, " "), "holds the running sync")
}

func isDrifted(field report.Field) bool { return field.State == report.Drifted }

// revision returns an Application's revisions, and in brackets the branches or tags that they were resolved from.
func revision(app report.Application) string {
	if len(app.Revisions) == 0 {
		return ""
	}
	targets := lists.Filter(app.TargetRevisions, func(target string) bool {
		return !slices.Contains(app.Revisions, target)
	})
	revisions := phrase.Revisions(slices.Compact(slices.Clone(app.Revisions)))
	return wording.Join(" ", revisions, wording.Bracketed(strings.Join(slices.Compact(targets), ", ")))
}

func syncPolicy(sync report.AutoSync) string {
	switch {
	case sync.State == "":
		return ""
	case sync.State == report.AutoSyncOn && sync.SelfHeal:
		return "auto-sync on, self-heal on"
	case sync.State == report.AutoSyncOn:
		return "auto-sync on, self-heal off"
	case strings.HasPrefix(string(sync.State), "blocked"):
		return "auto-sync blocked"
	default:
		return "auto-sync " + string(sync.State)
	}
}
