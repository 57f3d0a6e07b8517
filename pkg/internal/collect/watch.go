package collect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/timeline"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Observer is told what a watch sees. Calls do not overlap.
type Observer struct {
	Update func(timeline.Update)
	// Tick is called about once a second.
	Tick func(time.Time)
	// Notice is a word on the watch itself: that it has begun, or what it cannot see.
	Notice func(string)
}

// Watched is how a watch ended.
type Watched struct {
	// Unread says which objects were not followed, and where changes may have been missed.
	Unread []report.Unread
	// Remaining lists the Applications asked about that still exist.
	Remaining []object.Key
}

// watch follows the targets of a session. Only its own loop touches it.
type watch struct {
	*collector
	Observer
	ctx     context.Context
	started time.Time
	// ready is set once every watch that there was to open has been answered.
	ready bool
	inbox chan delivery

	members map[memberID]*member
	// unbound are the members that have yet to be given a stream, and leaving those that no Application lists now.
	unbound []*member
	leaving map[*member]time.Time
	streams map[scope]*stream
	refused map[scope]bool
	// watchers holds the client for each cluster.
	watchers apiserver.Memo[*cluster, *apiserver.Watcher]
	byLogin  *loginWatch

	blind blindSpots
}

// Watch follows the session's Applications, their owners and their objects, until the context ends or nothing is
// left that may be watched.
func (s *Session) Watch(ctx context.Context, taken *snapshot.Snapshot, observer Observer) Watched {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := &watch{
		collector: s.collector, Observer: observer, ctx: ctx, started: time.Now(), inbox: make(chan delivery),
		members: map[memberID]*member{}, leaving: map[*member]time.Time{}, streams: map[scope]*stream{},
		refused: map[scope]bool{},
	}
	if w.login != nil {
		w.byLogin = &loginWatch{loginSession: w.login, ctx: ctx}
		w.blind.note("changes between two comparisons", "", comparedOnly)
	}
	w.followTargets(taken)
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for w.bind(); len(w.streams) > 0 && ctx.Err() == nil; w.bind() {
		select {
		case <-ctx.Done():
		case d := <-w.inbox:
			w.receive(d)
		case now := <-ticker.C:
			w.dropLeavers(now)
			w.noteSilence(now)
			w.tellBlindSpots()
			w.Tick(now)
		}
		w.checkReady()
	}
	return w.end()
}

func (w *watch) checkReady() {
	if w.ready || len(w.unbound) > 0 {
		return
	}
	for _, s := range w.streams {
		if !s.answered {
			return
		}
	}
	counts := map[timeline.Role]int{}
	for _, m := range w.members {
		if m.stream != nil {
			counts[m.role]++
		}
	}
	w.ready = true
	w.tellBlindSpots()
	w.Notice(fmt.Sprintf("watching %s, %s and %s", phrase.Count(counts[timeline.Subject], "Application"),
		phrase.Count(counts[timeline.Owner], "owner"), phrase.Count(counts[timeline.Resource], "object")))
}

func (w *watch) end() (ended Watched) {
	for _, m := range w.members {
		switch s := m.stream; {
		case s != nil && s.lost != nil:
			w.blind.add(m,
				fmt.Sprintf("the watch was lost after %s, and did not come back: %v", clock(s.heard), s.lost))
		case s != nil && !s.answered:
			w.blind.add(m, "the watch ended before the cluster answered")
		}
		if m.role == timeline.Subject && (m.stream == nil || m.stream.items[m.key] != nil) {
			ended.Remaining = append(ended.Remaining, m.key)
		}
	}
	slices.SortFunc(ended.Remaining, object.Key.Compare)
	ended.Unread = w.blind.all()
	return ended
}

func (w *watch) receive(d delivery) {
	s := d.stream
	if w.streams[s.scope] != s {
		return
	}
	if d.refusal != nil {
		w.refuse(s, d.refusal)
		return
	}
	switch d.Happening {
	case apiserver.Opened:
		w.opened(s, d.At)
	case apiserver.Lost:
		w.lost(s, d.News)
	case apiserver.Listed:
		w.listed(s, d)
	default:
		arrival, key, item := timeline.Live, s.keyOf(d.Items[0]), d.Items[0]
		if d.At.Before(s.lateUntil) {
			arrival = timeline.Late
		}
		if d.Happening == apiserver.Deleted {
			item = nil
		}
		w.store(s, key, item, d.At, arrival)
	}
}

// listed compares a list with what the stream held. An object whose version is the same has missed nothing.
func (w *watch) listed(s *stream, d delivery) {
	fresh, again := map[object.Key]*apiserver.Item{}, s.items != nil
	for _, item := range d.Items {
		fresh[s.keyOf(item)] = item
	}
	if s.apiVersion = d.apiVersion; !again {
		s.items = fresh
		for _, key := range slices.SortedFunc(maps.Keys(fresh), object.Key.Compare) {
			w.adopt(s, key)
		}
		for m := range s.members {
			if w.introduce(m, d.At); s.lost != nil {
				w.blind.add(m, fmt.Sprintf("they could not be followed until %s: %v", clock(d.At), s.lost))
			}
		}
		return
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(fresh)), maps.Keys(s.items))
	slices.SortFunc(keys, object.Key.Compare)
	gap := fmt.Sprintf("the API server no longer had the changes from %s to %s, so only their sum was seen",
		clock(d.Heard), clock(d.At))
	for _, key := range slices.Compact(keys) {
		if was, now := s.items[key], fresh[key]; was == nil || now == nil || was.Version != now.Version {
			if m := w.store(s, key, now, d.At, timeline.Merged); m != nil {
				w.blind.add(m, gap)
			}
		}
	}
}

// store takes an object's new version, or nil for its deletion, and passes it on if the object is followed.
func (w *watch) store(s *stream, key object.Key, item *apiserver.Item, at time.Time, arrival timeline.Arrival) *member {
	before := s.items[key]
	if s.items[key] = item; item == nil {
		delete(s.items, key)
	}
	m := w.adopt(s, key)
	switch {
	case m == nil || m.stream != s || (before == nil && item == nil):
		return nil
	case !m.introduced:
		w.introduce(m, at)
	default:
		w.pass(m, before, item, at, arrival)
	}
	return m
}

// introduce passes on the first that is seen of a member.
func (w *watch) introduce(m *member, at time.Time) {
	item := m.stream.items[m.key]
	if m.introduced {
		return
	}
	if m.introduced = true; item == nil {
		return
	}
	arrival := timeline.Found
	if !m.since.IsZero() &&
		!m.stream.decode(item).Unstructured().GetCreationTimestamp().Time.Before(m.since.Truncate(time.Second)) {
		arrival = timeline.Live
	} else if m.joins {
		arrival = timeline.Joined
	}
	if arrival != timeline.Found || (m.role > timeline.Resource && argocd.IsApplication(m.key)) {
		w.pass(m, nil, item, at, arrival)
	}
}

func (w *watch) pass(m *member, before, after *apiserver.Item, at time.Time, arrival timeline.Arrival) {
	u := timeline.Update{
		At: at, Arrival: arrival, Cluster: m.cluster, Key: m.key, Role: m.role, App: m.app, Hook: m.hook,
	}
	if arrival != timeline.Found {
		u.Before, u.After = m.stream.decode(before), m.stream.decode(after)
	}
	u.WasTrackedBy, u.TrackedBy = m.trackedBy(u.Before), m.trackedBy(u.After)
	if m.role > timeline.Resource && argocd.IsApplication(m.key) {
		u.Application = applicationIn(after)
	}
	if _, leaving := w.leaving[m]; leaving {
		w.leaving[m] = at
	}
	w.Update(u)
	if m.role == timeline.Subject && (after == nil || u.Application != nil) {
		w.followObjects(m, u.Application)
	}
}
