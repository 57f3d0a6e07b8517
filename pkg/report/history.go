package report

import (
	"encoding/json"
	"time"
)

// The types of event that only history gives.
const (
	// EventCommit is a commit that caused another entry.
	EventCommit   EventType = "commit"
	EventRollback EventType = "rollback"
	// EventApplied is a write whose fields are not on record. It may have changed none.
	EventApplied EventType = "applied"
	EventPaused  EventType = "paused"
	// EventStep is a Rollout's move to another step, a pause, an abort or a full promotion. A watch has it too.
	EventStep EventType = "step"
)

// Basis says how an entry of a history is known.
type Basis string

// The bases.
const (
	// Recorded means that the cluster, Git or a log has a record of it.
	Recorded Basis = "recorded"
	// Derived means that it follows from the manifests of two syncs. Its values are those of Git.
	Derived Basis = "derived"
)

// Entry is one thing that happened, for history.
type Entry struct {
	// Time is when it happened, to within seconds, unless Earliest or Latest gives a wider bound.
	Time     time.Time `json:"time"`
	Earliest time.Time `json:"earliest,omitzero"`
	Latest   time.Time `json:"latest,omitzero"`
	Type     EventType `json:"type"`
	// Application, Resource, Path, Item, Before, After and Redacted are as in Event.
	Application string          `json:"application"`
	Resource    Ref             `json:"resource"`
	Path        string          `json:"path"`
	Item        string          `json:"item,omitempty"`
	Before      json.RawMessage `json:"before,omitempty"`
	After       json.RawMessage `json:"after,omitempty"`
	Redacted    bool            `json:"redacted,omitempty"`
	// BeforeUnknown is set where Before is left out because it is not on record.
	BeforeUnknown bool `json:"beforeUnknown,omitempty"`
	// By is the user or the controller, or "" when none is on record.
	By string `json:"by"`
	// Commit is the one that caused it.
	Commit *GitCommit `json:"commit,omitempty"`
	// Revisions are those of a sync or a rollback.
	Revisions []string `json:"revisions,omitempty"`
	Basis     Basis    `json:"basis"`
	// Message says in words how it came about.
	Message string `json:"message"`
	// Restore says how to get back a deleted object that is still gone.
	Restore string `json:"restore,omitempty"`
}

// GitCommit says who made a commit, and why.
type GitCommit struct {
	Revision string `json:"revision"`
	Author   string `json:"author"`
	Subject  string `json:"subject"`
}

// Reach says how far back one source of a history goes.
type Reach struct {
	Source string `json:"source"`
	// Since is the time of its oldest record. It is left out where the source has none.
	Since time.Time `json:"since,omitzero"`
	// Limit says what the source cannot show.
	Limit string `json:"limit,omitempty"`
}
