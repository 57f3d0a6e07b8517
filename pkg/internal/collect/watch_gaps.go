package collect

import (
	"fmt"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// mostBlindSpots bounds what a long watch on a poor connection remembers.
const mostBlindSpots = 1000

// blindSpots is what a watch could not see.
type blindSpots struct {
	// fresh have yet to be told as they happen, and told are kept for the report.
	fresh, told unread
	count       int
}

func (b *blindSpots) add(m *member, reason string) {
	b.note("changes to "+m.key.Kind, m.key.QualifiedName(), reason)
}

func (b *blindSpots) note(what, name, reason string) {
	b.fresh.add(what, name, reason, optional)
	if b.count++; b.count <= mostBlindSpots {
		b.told.add(what, name, reason, optional)
	}
}

func (b *blindSpots) all() (all []report.Unread) {
	for _, line := range b.told.list() {
		all = append(all, line.Unread)
	}
	if more := b.count - mostBlindSpots; more > 0 {
		all = append(all, report.Unread{
			What: "changes in " + phrase.Count(more, "more gap"), Reason: "they were told on standard error only",
		})
	}
	return all
}

func (w *watch) tellBlindSpots() {
	if !w.ready {
		return
	}
	for _, line := range w.blind.fresh.list() {
		w.Notice(fmt.Sprintf("may miss %s: %s", line.What, line.Reason))
	}
	w.blind.fresh.lines = nil
}

// lost tells of the first watch of a cluster that fails.
func (w *watch) lost(s *stream, news apiserver.News) {
	if !w.anyLost(s.cluster) {
		w.Notice(fmt.Sprintf("lost a watch on %s, and will keep trying: %v", w.cluster(s.cluster).
			client.Host(), news.Err))
	}
	s.answered, s.lost, s.heard = true, news.Err, news.Heard
}

// opened tells when the last of them is back.
func (w *watch) opened(s *stream, at time.Time) {
	wasLost := s.lost != nil
	if s.answered, s.lost = true, nil; !wasLost {
		return
	}
	if s.lateUntil = at.Add(replay); !w.anyLost(s.cluster) {
		w.Notice(fmt.Sprintf("watching %s again", w.cluster(s.cluster).client.Host()))
	}
}

func (w *watch) anyLost(server string) bool {
	for _, s := range w.streams {
		if s.cluster == server && s.lost != nil {
			return true
		}
	}
	return false
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05 UTC") }

// noteSilence counts a watch that is never answered as lost. Some proxies hold a response until it is whole.
func (w *watch) noteSilence(now time.Time) {
	const patience = 15 * time.Second
	for _, s := range w.streams {
		if !s.answered && now.Sub(s.heard) > patience {
			w.lost(s, apiserver.News{Heard: s.heard, Err: apiserver.Timeout(patience)})
		}
	}
}
