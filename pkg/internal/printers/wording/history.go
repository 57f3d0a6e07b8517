package wording

import (
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// EntrySubject names what an entry of a history is about.
func EntrySubject(e report.Entry) string {
	switch e.Type {
	case report.EventCommit:
		return Join(" ", phrase.Revision(e.Commit.Revision), JQPath(e.Path))
	case report.EventSync, report.EventRollback:
		return e.Resource.Name
	}
	return Join(" ", OnCluster(ObjectName(e.Resource), e.Resource), JQPath(e.Path), Bracketed(e.Item))
}

// EntryValues returns a field's values, escaped already, or "" for an entry about a whole object.
func EntryValues(e report.Entry, details bool) string {
	if e.Path == "" {
		return ""
	}
	event := report.Event{Type: report.EventChanged, Before: e.Before, After: e.After, Redacted: e.Redacted}
	values := EventValues(event, details)
	if e.BeforeUnknown || e.Type != report.EventChanged {
		return strings.TrimPrefix(values, Value(nil)+" ")
	}
	return values
}

// EntryNote says how an entry came about, who did it, and how that is known.
func EntryNote(e report.Entry) string {
	var commit, span, basis string
	if e.Commit != nil && e.Type != report.EventCommit {
		commit = "commit " + phrase.Revision(e.Commit.Revision)
	}
	if !e.Earliest.IsZero() {
		span = "or at any time since " + Timestamp(e.Earliest)
	}
	if !e.Latest.IsZero() {
		span = "or at any time up to " + Timestamp(e.Latest)
	}
	if e.Basis == report.Derived {
		basis = string(e.Basis)
	}
	return Join(" ", Join(", ", e.Message, Prefixed("by ", e.By)), Bracketed(Join("; ", commit, span, basis)))
}

// Reach says how far back a source of a history goes.
func Reach(reach report.Reach) string {
	return Join(": ", Join(" ", reach.Source, Prefixed("from ", Timestamp(reach.Since))), reach.Limit)
}
