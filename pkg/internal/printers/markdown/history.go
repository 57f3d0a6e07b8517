package markdown

import (
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// history writes a timeline as a table, for the report of an incident.
func (n *note) history(r *report.Report) string {
	n.block("## " + prose(r.Summary))
	var restores []string
	n.table([]string{"Time", "Event", "What", "How"}, lists.Map(r.History, func(e report.Entry) []string {
		if e.Restore != "" {
			restores = append(restores, wording.EntrySubject(e)+": "+e.Restore)
		}
		what := wording.Join(" ", code(wording.EntrySubject(e)), code(wording.EntryValues(e, n.Details)))
		return []string{wording.Timestamp(e.Time), string(e.Type), what, prose(wording.EntryNote(e))}
	}))
	n.section("To restore", restores)
	n.section("Sources", lists.Map(r.Reach, wording.Reach))
	n.section("Not read", lists.Map(r.Unread, wording.Unread))
	return n.String()
}
