package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	// toldSingly is how many like changes in a row get an event each.
	toldSingly = 5
	// pause is the silence that ends a row.
	pause = time.Minute
	// The rest are summed up at intervals that double from the first of these to the second.
	soonest, rarest = 10 * time.Second, 5 * time.Minute
)

// run is a row of changes to one field, of one type and by one manager.
type run struct {
	kind    report.EventType
	manager string
	length  int
	last    time.Time
	// held stands for the changes that have yet to be told. They are due at a time that the interval sets.
	held     report.Event
	due      time.Time
	interval time.Duration
}

// fold returns the event, or holds it back once its like has been told often enough.
func (t *Timeline) fold(f *field, event report.Event, singly int) []report.Event {
	f.runs = slices.DeleteFunc(f.runs, func(r *run) bool { return event.Time.Sub(r.last) > pause })
	at := slices.IndexFunc(f.runs, func(r *run) bool { return r.kind == event.Type && r.manager == event.Manager })
	if at < 0 {
		f.runs = append(f.runs[max(len(f.runs)+1-mostRivals, 0):],
			&run{kind: event.Type, manager: event.Manager, interval: soonest})
		at = len(f.runs) - 1
	}
	r := f.runs[at]
	if r.length, r.last = r.length+1, event.Time; r.length <= singly {
		return []report.Event{event}
	}
	if event.Count = 1; t.folding[r] {
		event.Before, event.Count = r.held.Before, r.held.Count+1
	} else {
		r.due, r.interval = event.Time.Add(r.interval), min(2*r.interval, rarest)
	}
	r.held, t.folding[r] = event, true
	return nil
}

// Due returns the folded events whose time has come.
func (t *Timeline) Due(now time.Time) []report.Event {
	return t.release(func(r *run) bool { return !now.Before(r.due) || now.Sub(r.last) > pause })
}

// Flush returns all the folded events, at the end of a watch.
func (t *Timeline) Flush() []report.Event { return t.release(func(*run) bool { return true }) }

func (t *Timeline) release(due func(*run) bool) (events []report.Event) {
	for r := range t.folding {
		if !due(r) {
			continue
		}
		if r.held.Count == 1 {
			r.held.Count = 0
		}
		events, r.held = append(events, r.held), report.Event{}
		delete(t.folding, r)
	}
	slices.SortFunc(events, func(a, b report.Event) int {
		return cmp.Or(a.Time.Compare(b.Time), strings.Compare(a.Path, b.Path))
	})
	return events
}
