package history

import (
	"fmt"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// limits gathers how far back each source goes, and what could not be read.
type limits struct {
	unread []report.Unread
	// oldestSync and oldestEvent are the oldest records. truncated lists the Applications that have had earlier syncs.
	oldestSync, oldestEvent time.Time
	truncated               []string
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// miss notes something that could not be read, once.
func (h *history) miss(what, reason string) {
	if !slices.ContainsFunc(h.limits.unread, func(u report.Unread) bool { return u.What == what }) {
		h.limits.unread = append(h.limits.unread, report.Unread{What: what, Reason: reason})
	}
}

func (h *history) noteEvents(past snapshot.Past) {
	if past.EventsUnread != "" {
		h.miss("some of Argo CD's Events", past.EventsUnread)
	}
	if len(past.Events) > 0 {
		h.limits.oldestEvent = earlier(h.limits.oldestEvent, past.Events[0].Last)
	}
}

func (s *subject) noteHistory() {
	if len(s.past.History) == 0 {
		return
	}
	oldest := s.past.History[0]
	s.limits.oldestSync = earlier(s.limits.oldestSync, oldest.DeployedAt)
	if oldest.ID > 0 && oldest.DeployedAt.After(s.Since) {
		s.limits.truncated = append(s.limits.truncated, s.key.Name)
	}
}

func (h *history) reach() []report.Reach {
	syncs := report.Reach{
		Source: "Argo CD's history", Since: h.limits.oldestSync,
		Limit: "it lacks failed syncs and syncs of single objects",
	}
	if names := h.limits.truncated; len(names) > 0 {
		syncs.Limit += ", and has dropped earlier ones of " + phrase.List(names)
	}
	all := []report.Reach{syncs, {
		Source: "Events", Since: h.limits.oldestEvent,
		Limit: "they last about an hour; before that, partial and failed syncs and who deleted what are unknown",
	}}
	if !h.model.HasFiles() {
		all = append(all, report.Reach{
			Source: "Git", Limit: "it was not read; --repo gives what each sync changed, and the commit",
		})
	} else if slices.ContainsFunc(h.model.Checkouts, (*checkout.Checkout).IsShallow) {
		all = append(all, report.Reach{Source: "Git", Limit: "the clone is shallow, so older commits are unknown"})
	}
	log := report.Reach{Source: "logs", Since: h.log.Since}
	switch {
	case h.log.Dropped > 0:
		log.Limit = fmt.Sprintf("the oldest %d records did not fit; --since or a target narrows them", h.log.Dropped)
	case h.log.Since.IsZero():
		log.Limit = "none was read; an edit or a deletion by kubectl that has been undone shows only with --log"
	}
	return append(all, log)
}
