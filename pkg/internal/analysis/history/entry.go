package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// lag is how far apart two records of one write may be. Controllers and clocks each add a little.
const lag = 2 * time.Second

// origin is a set of the sources that tell of an entry. One source tells of one write once.
type origin uint8

const (
	fromManifests origin = 1 << iota
	fromEvents
	fromResults
	fromObjects
	fromReleases
	fromAuditLog
	fromControllerLog
)

// Entry is one thing that happened.
type Entry struct {
	// Time is when. Earliest and Latest are set where that is known only as a span.
	Time, Earliest, Latest time.Time
	Type                   report.EventType
	// App is the Application that the object is or belongs to, and Cluster the server that it deploys to.
	App     object.Key
	Cluster string
	Key     object.Key
	// Change has no path where the entry is about the whole object.
	Change        object.Difference
	BeforeUnknown bool
	By            string
	Commit        *checkout.Commit
	Revisions     []string
	Recorded      bool
	Message       string
	Restore       string

	origin origin
	// byHand is set for a write that is known not to be a controller's of Argo CD.
	byHand bool
	// during is the sync that made the write, or that the entry stands for.
	during *operation
	// blame finds Commit. It renders, so it runs only for the entries that are shown.
	blame func() *checkout.Commit
	// cause is the entry of an owner that led to this one.
	cause *Entry
	// manifest is the object as Git had it when it came or went.
	manifest object.Object
	// unconfirmed is set while nothing shows that a controller has acted on the commit.
	unconfirmed bool
}

// span returns the first and the last moment at which the entry can have happened.
func (e *Entry) span() (from, to time.Time) {
	from = e.Time
	if e.during != nil {
		from = e.during.start
	}
	return cmp.Or(e.Earliest, from), cmp.Or(e.Latest, e.Time)
}

// distance returns how far apart two entries are. It is zero if they may have happened at once.
func (e *Entry) distance(other *Entry) time.Duration {
	from, to := e.span()
	otherFrom, otherTo := other.span()
	return max(from.Sub(otherTo), otherFrom.Sub(to), 0)
}

// delay returns how far from its time another record of the entry may be. A controller that follows an owner's write
// takes longer than two clocks differ.
func (e *Entry) delay() time.Duration {
	if e.cause != nil {
		return 5 * lag
	}
	return time.Second
}

// commit returns the commit that caused the entry, or nil.
func (e *Entry) commit() *checkout.Commit {
	if blame := e.blame; blame != nil {
		e.blame = nil
		e.Commit = blame()
	}
	return e.Commit
}

// describesSameWrite reports whether two sources tell of the same kind of write. Their times are not compared.
func (e *Entry) describesSameWrite(other *Entry) bool {
	types := func(a, b report.EventType) bool {
		return (e.Type == a && other.Type == b) || (e.Type == b && other.Type == a)
	}
	switch {
	case e.Cluster != other.Cluster || e.origin&other.origin != 0,
		e.during != nil && other.during != nil && e.during != other.during,
		e.byHand && other.isByArgoCD(), other.byHand && e.isByArgoCD():
		return false
	case types(report.EventChanged, report.EventChanged):
		return e.Change.Path.Overlaps(other.Change.Path) &&
			(len(e.Change.Path) != len(other.Change.Path) || e.Change.Right.Equal(other.Change.Right))

	}
	return e.Type == other.Type || types(report.EventCreated, report.EventJoined) ||
		types(report.EventDeleted, report.EventLeft)
}

func (e *Entry) isByArgoCD() bool {
	return e.during != nil || e.origin&fromManifests != 0 || e.By == bySetController
}

// absorb adds what another source knows of the same write.
func (e *Entry) absorb(other *Entry) {
	derived, recorded := e, other
	if e.Recorded && !other.Recorded {
		derived, recorded = other, e
	}
	merged := *derived
	merged.Recorded = recorded.Recorded
	merged.origin |= recorded.origin
	merged.byHand = derived.byHand || recorded.byHand
	merged.unconfirmed = derived.unconfirmed && recorded.unconfirmed
	merged.during = cmp.Or(derived.during, recorded.during)
	merged.By = cmp.Or(derived.By, recorded.By)
	merged.Message = cmp.Or(derived.Message, recorded.Message)
	if recorded.Recorded && recorded.Earliest.IsZero() && recorded.Latest.IsZero() {
		merged.Time = recorded.Time
		merged.Earliest = time.Time{}
		merged.Latest = time.Time{}
	}
	if isGuess := derived.Type == report.EventJoined || derived.Type == report.EventLeft; isGuess && recorded.Recorded {
		merged.Type = recorded.Type
		merged.Message = recorded.Message
		merged.By = cmp.Or(recorded.By, derived.By)
	}
	if derived.BeforeUnknown && !recorded.BeforeUnknown {
		merged.Change = recorded.Change
		merged.BeforeUnknown = false
		merged.By = cmp.Or(recorded.By, derived.By)
	}
	*e = merged
}

// timeline is the entries of all sources, each write once.
type timeline struct {
	entries []*Entry
	byKey   map[object.Key][]*Entry
}

// add adds an entry, or merges it into the nearest one about the same write. It returns the one that is kept.
func (t *timeline) add(e Entry) *Entry {
	e.origin = cmp.Or(e.origin, fromManifests)
	var nearest *Entry
	for _, known := range t.byKey[e.Key] {
		if known.describesSameWrite(&e) && known.distance(&e) <= max(known.delay(), e.delay()) &&
			(nearest == nil || known.distance(&e) < nearest.distance(&e)) {
			nearest = known
		}
	}
	if nearest == nil {
		return t.insert(e)
	}
	nearest.absorb(&e)
	return nearest
}

// insert adds an entry that no other source has.
func (t *timeline) insert(e Entry) *Entry {
	t.entries = append(t.entries, &e)
	t.byKey[e.Key] = append(t.byKey[e.Key], &e)
	return &e
}

// of returns the entries of one type about an object, oldest first.
func (t *timeline) of(key object.Key, kind report.EventType) []*Entry {
	found := slices.DeleteFunc(slices.Clone(t.byKey[key]), func(e *Entry) bool {
		return e.Type != kind || e.unconfirmed
	})
	slices.SortStableFunc(found, byTime)
	return found
}

func byTime(a, b *Entry) int { return a.Time.Compare(b.Time) }

// isRedundant reports whether an entry adds nothing: a write whose fields another entry gives, or a deletion that a
// controller repeats while it waits for a finalizer.
func (t *timeline) isRedundant(e *Entry) bool {
	others := t.byKey[e.Key]
	switch e.Type {
	case report.EventApplied:
		return slices.ContainsFunc(others, func(other *Entry) bool {
			isWrite := other.Type == report.EventChanged || other.Type == report.EventCreated
			sameSync := e.during != nil && e.during == other.during
			return isWrite && !other.unconfirmed && (sameSync || (e.during == nil && other.distance(e) <= lag))
		})
	case report.EventDeleted:
		var previous *Entry
		for _, other := range others {
			if other != e && !other.unconfirmed && other.Time.Before(e.Time) &&
				(previous == nil || !other.Time.Before(previous.Time)) {
				previous = other
			}
		}
		return argocd.IsOwner(e.Key) && previous != nil && previous.Type == report.EventDeleted &&
			previous.By == e.By &&
			!slices.ContainsFunc(others, func(other *Entry) bool {
				return other.Type != report.EventDeleted && !other.Time.Before(previous.Time) &&
					!other.Time.After(e.Time)
			})
	}
	return false
}
