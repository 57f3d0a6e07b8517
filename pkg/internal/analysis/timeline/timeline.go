// Package timeline turns the versions of objects that a watch delivers into events, and remembers the reverts and
// the churn among them. It has no clock of its own, and its memory does not grow with the number of events.
package timeline

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Role is why an object is watched.
type Role int

// The roles, weakest first.
const (
	// Resource is an object of an Application that was asked about.
	Resource Role = iota
	// Owner is an Application or an ApplicationSet above one that was asked about.
	Owner
	// Subject was asked about itself.
	Subject
)

// Arrival says how an update came to be known.
type Arrival int

// The arrivals.
const (
	// Live is one write, as it happened.
	Live Arrival = iota
	// Late is one write, replayed after a lost connection.
	Late
	// Merged is any number of writes, of which only the result was seen.
	Merged
	// Found is an object as it was when the watch began.
	Found
	// Joined and Left are an object that came to belong to the Application, or ceased to.
	Joined
	Left
)

// isWrite reports whether the object changed, as opposed to entering or leaving the watch.
func (a Arrival) isWrite() bool { return a == Live || a == Late || a == Merged }

// Update is two versions of an object, with credentials masked. One is nil where the object does not exist.
type Update struct {
	At      time.Time
	Arrival Arrival
	Cluster string
	Key     object.Key
	Role    Role
	// Hook is set for an object that every full sync replaces.
	Hook bool
	// App is the watched Application that the object is, owns or belongs to.
	App           object.Key
	Before, After object.Object
	// WasTrackedBy and TrackedBy are the Applications that the tracking IDs of the two versions name.
	WasTrackedBy, TrackedBy object.Key
	// Application is After as an Application. It is set only for the roles Subject and Owner.
	Application *argocd.Application
}

// Timeline is what has been seen so far.
type Timeline struct {
	from   time.Time
	fields map[fieldID]*field
	apps   map[object.Key]status
	// folding holds the runs that have changes which have not been shown yet.
	folding map[*run]bool
	// updates counts the writes seen.
	updates int
	// quiet counts the writes that gave no event.
	quiet int
	// forgotten counts the notable fields that were dropped to make room.
	forgotten int
}

// New starts a timeline.
func New(from time.Time) *Timeline {
	return &Timeline{
		from:    from,
		fields:  map[fieldID]*field{},
		apps:    map[object.Key]status{},
		folding: map[*run]bool{},
	}
}

// Observe takes an update, and returns the events to show now.
func (t *Timeline) Observe(u Update) (events []report.Event) {
	w := newWrite(t, u)
	switch {
	case u.Arrival == Found:
		// This is the starting point, and no change.
	case u.Arrival == Joined && u.Role == Subject:
		events = append(events, w.event(report.EventJoined, snapshot.Writer{}, "is now among those asked about"))
	case u.Arrival == Joined:
		events = append(events, w.event(report.EventJoined, snapshot.Writer{}, "now belongs to "+u.App.Name))
	case u.Arrival == Left:
		events = append(events, w.event(report.EventLeft, snapshot.Writer{}, "no longer belongs to "+u.App.Name))
	case u.Before == nil:
		events = t.created(w)
	case u.After == nil:
		events = t.deleted(w)
	case u.Before.Text("metadata", "uid") != u.After.Text("metadata", "uid"):
		events = append(t.deleted(w), t.created(w)...)
	default:
		events = append(t.changed(w), w.steps()...)
	}
	if u.Application != nil {
		events = append(events, t.statusEvents(w)...)
	} else if u.After == nil {
		delete(t.apps, u.Key)
	}
	if u.Arrival.isWrite() {
		t.updates++
		if len(events) == 0 {
			t.quiet++
		}
	}
	return events
}

// changed returns the events for a write to an existing object, one for each field.
func (t *Timeline) changed(w *write) (events []report.Event) {
	for _, d := range w.differences() {
		noise := w.isNoise(d)
		if noise && !w.refreshes() {
			continue
		}
		f := t.field(w, d.Path)
		f.count(w, d.Path)
		if !noise {
			events = append(events, t.fieldChanged(w, f, d)...)
		}
		f.touched = w.At
	}
	return events
}

func (t *Timeline) fieldChanged(w *write, f *field, d object.Difference) []report.Event {
	writer := w.writerOf(d)
	var undone *edit
	if !w.Hook && !d.Path.Equal(deletionTimestamp) {
		writer, undone = f.follow(w, d, writer)
	}
	event := w.event(report.EventChanged, writer, "by "+w.name(writer))
	if undone != nil {
		event = w.event(report.EventReverted, writer, w.undoing(writer, undone, "the edit"))
	}
	event.Path = d.Path.Pointer()
	event.Item = d.Path.ItemName()
	event.Before = raw(d.Left)
	event.After = raw(d.Right)
	return t.fold(f, event, maxSingleEvents)
}

// deleted returns the event for a deletion, and remembers it in case the object comes back.
func (t *Timeline) deleted(w *write) []report.Event {
	f := t.field(w, nil)
	message := "by a client that left no record"
	f.touched = w.At
	f.standing = &edit{at: w.At, timed: w.Arrival == Live}
	f.replaced = nil
	if trigger, syncing := t.syncing(w.WasTrackedBy); syncing {
		f.standing = nil
		f.replaced = w.Before
		message = "during " + string(trigger)
	}
	if w.Hook {
		f.standing = nil
		f.replaced = nil
	}
	return t.fold(f, w.event(report.EventDeleted, snapshot.Writer{}, message), maxSingleEvents)
}

// created returns the events for a new object, which may revert its deletion.
func (t *Timeline) created(w *write) []report.Event {
	f := t.field(w, nil)
	writer := w.creator()
	deletion := f.standing
	replaced := f.replaced
	message := "by " + w.name(writer)
	f.touched = w.At
	f.standing = nil
	f.replaced = nil
	if deletion != nil && w.revertsDeletion(deletion, writer) {
		f.noteRevert(w, deletion, writer, object.Difference{})
		message = w.undoing(writer, deletion, "its deletion")
	}
	events := t.fold(f, w.event(report.EventCreated, writer, message), maxSingleEvents)
	if replaced == nil {
		return events
	}
	// A sync with Force=true reverts edits by deleting the object and creating it again, so compare the two. A field
	// that a controller had added is not reverted, since the controller adds it again.
	whole := w.Update
	whole.Before = replaced
	whole.WasTrackedBy = w.TrackedBy
	w = newWrite(t, whole)
	for _, d := range w.differences() {
		edited := t.fields[idOf(w, d.Path)]
		if edited == nil || edited.standing == nil {
			continue
		}
		if d.Right.Present || KindOf(edited.standing.writer) == drift.Person {
			events = append(events, t.fieldChanged(w, edited, d)...)
		}
	}
	return events
}

// revertsDeletion reports whether creating the object reverts its deletion. A sync of a new commit, or a manual one,
// does not count: it may only bring back what had been taken out of Git.
func (w *write) revertsDeletion(deletion *edit, creator snapshot.Writer) bool {
	switch creator.Trigger {
	case snapshot.SelfHeal:
		return true
	case snapshot.Generator, snapshot.AnySync:
		return w.At.Sub(deletion.at) < revertWindow
	}
	return false
}

// Seen sums up the reverts and the churn, for the checks.
func (t *Timeline) Seen(to time.Time) *snapshot.Watch {
	seen := &snapshot.Watch{
		From:    t.from,
		To:      to,
		Reverts: map[object.Key][]snapshot.Revert{},
		Churn:   map[object.Key][]snapshot.Churn{},
	}
	for _, id := range slices.SortedFunc(maps.Keys(t.fields), fieldID.compare) {
		f := t.fields[id]
		for _, revert := range f.reverts {
			seen.Reverts[f.app] = append(seen.Reverts[f.app], *revert)
		}
		// The remedy for churn is to ignore the field. That would be wrong for a field that is being reverted, and for
		// Argo CD's own writes.
		if f.churn.Changes >= manyChanges && len(f.reverts) == 0 && f.churn.Writer.For.Name == "" {
			seen.Churn[f.refreshes] = append(seen.Churn[f.refreshes], f.churn)
		}
	}
	return seen
}

// Notices says how much was seen, and how much of it was not shown.
func (t *Timeline) Notices(to time.Time) []string {
	notice := fmt.Sprintf("the watch ran for %s and saw %s", Duration(to.Sub(t.from)),
		phrase.Count(t.updates, "update"))
	if t.quiet > 0 {
		notice += fmt.Sprintf("; %d of them only changed status or bookkeeping, or were folded", t.quiet)
	}
	if t.forgotten == 0 {
		return []string{notice}
	}
	return []string{notice, fmt.Sprintf("so many fields changed that the earliest %d with reverts or churn are left "+
		"out of the findings", t.forgotten)}
}
