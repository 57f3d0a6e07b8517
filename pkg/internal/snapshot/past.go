package snapshot

import (
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Past is what the cluster has on record about an Application or an ApplicationSet, which need not exist any more.
type Past struct {
	// Of has no name for the events of a whole namespace, and no namespace for all namespaces.
	Of object.Key `json:"of"`
	// Own is nil unless it is an Application that exists.
	Own *argocd.Past `json:"own,omitempty"`
	// Events are oldest first. EventsUnread says why they could not be read.
	Events       []Event `json:"events,omitempty"`
	EventsUnread string  `json:"eventsUnread,omitempty"`
}

// Past returns the record of an Application or an ApplicationSet, and whether it was read.
func (x *Index) Past(key object.Key) (Past, bool) {
	x.need(Need{What: NeedPast, Key: key})
	all := x.Snapshot.Pasts
	at, found := slices.BinarySearchFunc(all, key, func(p Past, key object.Key) int { return p.Of.Compare(key) })
	if !found {
		return Past{Of: key}, false
	}
	return all[at], true
}

// Log is what was kept of the logs that the user gave.
type Log struct {
	// Events are the lines of Argo CD's components that they also record as Events. They name no namespace.
	Events []Event
	Writes []Write
	// Since is the time of the oldest line, and Dropped counts the oldest records that did not fit.
	Since   time.Time
	Dropped int
}

// Write is one write in an audit log, or one result of a sync in the controller's log.
type Write struct {
	Time time.Time
	Key  object.Key
	Type report.EventType
	// By is the user of an audit log. ByController is set for Argo CD's controllers, and for the garbage collector.
	By           string
	ByController bool
	// Audited is set for a write from an audit log.
	Audited bool
	// Change is set where the log has the object before and after.
	Change object.Difference
}

// LogFilter says which records of a log are wanted.
type LogFilter struct {
	// Object returns the key of the wanted object with a kind, namespace and name. Its group may be unknown.
	Object func(object.Key) (object.Key, bool)
	// App reports whether the events of the Applications with this name are wanted.
	App     func(name string) bool
	Catalog kinds.Catalog
	Since   time.Time
}
