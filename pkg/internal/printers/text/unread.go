package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const unreadLabel = "not read: "

// unread says in one line what could not be read, and the one permission that would help most. Where files or
// sources are the question, each that failed is a result, and gets its own line.
func (p *printer) unread(r *report.Report) {
	const listed = 5
	aboutSources := slices.Contains([]view.View{view.Files, view.Merge, view.Commit, view.Upgrade}, p.options.View)
	var own, folded []report.Unread
	for _, u := range r.Unread {
		if p.Details || (aboutSources && !u.Forbidden()) {
			own = append(own, u)
		} else {
			folded = append(folded, u)
		}
	}
	own, more := layout.First(p.Shortener, own, listed)
	for _, u := range own {
		p.Wrap(p.Paint(layout.Yellow, unreadLabel), indent, layout.Plain, wording.Unread(u))
	}
	p.More(indent, more, "unread item")
	if len(folded) > 0 {
		p.MarkShortened()
		p.foldedUnread(mostUsefulUnread(folded, r), len(folded)-1)
	}
}

// foldedUnread prints one entry with the number of others that it stands for, and as much of why as fits a line.
func (p *printer) foldedUnread(u report.Unread, others int) {
	what := u.What
	if u.Subject == report.UnreadComparison {
		what = "Argo CD's diff"
	}
	if others > 0 {
		what += fmt.Sprintf(" and %d more", others)
	}
	// A reason that says what to do says so last.
	clauses := strings.Split(u.Reason, "; ")
	lines := []string{what + ": " + u.Reason, what + ": " + clauses[len(clauses)-1], what}
	if u.Forbidden() {
		needs := "needs " + permissionText(u.Permission)
		lines = []string{what + "; " + needs, phrase.Count(others+1, "thing") + "; " + needs}
	}
	// Reading the cache is for administrators, and anybody may log in.
	if u.Forbidden() && u.Subject == report.UnreadComparison && u.NoLogin {
		needs := "; needs argocd login or " + permissionText(u.Permission)
		lines = slices.Insert(lines, 0, what+needs, "Argo CD's diff"+needs)
	}
	at := slices.IndexFunc(lines, func(line string) bool { return layout.Columns(unreadLabel+line) <= layout.MaxWidth })
	if at < 0 {
		at = len(lines) - 1
	}
	p.Wrap(p.Paint(layout.Yellow, unreadLabel), indent, layout.Plain, lines[at])
}

func permissionText(missing report.Permission) string {
	switch {
	case missing.ArgoCD:
		return "`" + missing.Action + "` in Argo CD's RBAC"
	case missing.Namespace == "":
		return "permission to " + missing.Action + " cluster-wide"
	}
	return "permission to " + missing.Action + " in " + missing.Namespace
}

// mostUsefulUnread chooses the entry to name. It prefers one that a permission would fix, then the one that would add
// most to the answer, and then the one whose permission would fix the most entries.
func mostUsefulUnread(entries []report.Unread, r *report.Report) report.Unread {
	var forbidden []report.Unread
	fixes := map[report.Permission]int{}
	for _, u := range entries {
		if u.Forbidden() {
			forbidden = append(forbidden, u)
			fixes[u.Permission]++
		}
	}
	if len(forbidden) > 0 {
		entries = forbidden
	}
	return slices.MinFunc(entries, func(a, b report.Unread) int {
		return cmp.Or(unreadRank(a, r)-unreadRank(b, r), fixes[b.Permission]-fixes[a.Permission])
	})
}

// unreadRank is lowest for the entry that would add most to the answer. Pods tell why something is not Healthy, Argo
// CD's diff what differs, and an owner where a change lasts.
func unreadRank(u report.Unread, r *report.Report) int {
	order := []report.UnreadSubject{report.UnreadComparison, report.UnreadApplications, report.UnreadSettings}
	onlyUnhealthy := len(r.Applications) == 1 && r.Applications[0].SyncStatus == "Synced" &&
		!wording.SyncedAndHealthy(r.Applications[0])
	if onlyUnhealthy {
		order = slices.Insert(order, 0, report.UnreadPods)
	}
	if rank := slices.Index(order, u.Subject); rank >= 0 {
		return rank
	}
	return len(order)
}
