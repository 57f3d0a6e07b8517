package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/history"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// History is the question of the history command.
type History struct {
	Field object.Path
	// Within is how far back to look, or zero for as far as the sources reach.
	Within time.Duration
	// ReadLogs is nil without --log. It is called until it has been given its filter, and must read only once.
	ReadLogs func(snapshot.LogFilter) (snapshot.Log, error)
}

// Answer gives one timeline of what happened to the targets.
func (h History) Answer(in Input) (*report.Report, error) {
	q := newRequest(in)
	query := history.Query{Field: h.Field, Everything: in.Unnamed && in.Snapshot.AllApps, Fleet: in.Unnamed}
	if h.Within > 0 {
		query.Since = q.model.Now().Add(-h.Within)
	}
	if h.Field != nil && len(q.subjects) == 1 && len(q.subjects[0].via) > 0 {
		s := q.subjects[0]
		q.model.ReadObject(s.App.App, s.via[0])
		if resource := s.Resource(s.via[0]); resource != nil {
			query.Field = kinds.InFull(resource.Live, h.Field).Within(resource.Live)
		}
	}
	result := query.Run(q.model, snapshot.Log{})
	if h.ReadLogs != nil && !q.incomplete() {
		log, err := h.ReadLogs(result.Wanted)
		if err != nil {
			return nil, err
		}
		result = query.Run(q.model, log)
	}
	if q.incomplete() {
		return nil, nil
	}
	targets := in.Snapshot.Targets
	if len(targets) == 1 && targets[0].Gone.Name != "" && len(result.Entries) == 0 {
		return nil, noRecord(targets[0], q.model.HasFiles(), result.Unread)
	}
	for _, e := range result.Entries {
		q.report.History = append(q.report.History, reportEntry(e))
	}
	q.report.Reach = result.Reach
	q.report.Unread = append(q.report.Unread, result.Unread...)
	q.report.Unmanaged = []report.Unmanaged{}
	q.report.Summary = historySummary(targets, query, result.Entries)
	h.addOrigin(q)
	return q.report, nil
}

// addOrigin says where the field is written now, as trace does.
func (h History) addOrigin(q *request) {
	if h.Field == nil || len(q.subjects) != 1 {
		return
	}
	traced := q.describe(q.subjects[0], nil)
	traced.Fields = []report.Field{}
	if q.traceField(q.subjects[0], h.Field, &traced) == nil {
		q.report.Applications = append(q.report.Applications, traced)
	}
}

func noRecord(target snapshot.Target, hasFiles bool, unread []report.Unread) error {
	advice := "--log reads an audit log"
	switch {
	case !hasFiles:
		advice = "--repo looks in the manifests of earlier syncs, and --log in an audit log"
	case len(unread) > 0:
		advice = unread[0].What + " could not be read: " + unread[0].Reason
	}
	return fmt.Errorf("nothing is on record about it (%s), and %s", advice, target.Unmanaged)
}

func reportEntry(e *history.Entry) report.Entry {
	described := report.Entry{
		Time:          e.Time.UTC(),
		Earliest:      e.Earliest.UTC(),
		Latest:        e.Latest.UTC(),
		Type:          e.Type,
		Application:   e.App.QualifiedName(),
		Resource:      owners.Ref(e.Key, nil),
		Path:          e.Change.Path.Pointer(),
		Item:          e.Change.Path.ItemName(),
		Before:        fix.Raw(e.Change.Left),
		After:         fix.Raw(e.Change.Right),
		BeforeUnknown: e.BeforeUnknown,
		By:            e.By,
		Revisions:     e.Revisions,
		Basis:         report.Derived,
		Message:       e.Message,
		Restore:       e.Restore,
	}
	if e.Cluster != argocd.InCluster {
		described.Resource.Cluster = e.Cluster
	}
	if e.Recorded {
		described.Basis = report.Recorded
	}
	if commit := e.Commit; commit != nil {
		described.Commit = &report.GitCommit{Revision: string(commit.ID), Author: commit.Author,
			Subject: commit.Subject}
	}
	return described
}

// historySummary answers with the entry that the user most likely came for: the deletion of what is gone, the last
// change of an object or a field, or else a count.
func historySummary(targets []snapshot.Target, query history.Query, entries []*history.Entry) string {
	span := "on record"
	if !query.Since.IsZero() {
		span = "since " + phrase.Time(query.Since)
	}
	var named object.Key
	if len(targets) == 1 && !query.Fleet {
		named = cmp.Or(targets[0].Gone, targets[0].Owner)
		if len(targets[0].Via) > 0 {
			named = targets[0].Via[0]
		}
	}
	isGone := named.Name != "" && targets[0].Gone.Name != ""
	if isGone || query.Field != nil || (named.Name != "" && !argocd.IsOwner(named)) {
		wanted := []report.EventType{report.EventDeleted, report.EventLeft}
		if !isGone {
			wanted = append(wanted, report.EventChanged, report.EventApplied, report.EventCreated, report.EventJoined)
		}
		for _, e := range slices.Backward(entries) {
			if e.Key.Kind == named.Kind && e.Key.Name == named.Name && slices.Contains(wanted, e.Type) {
				return describeEntry(e, query.Field, entries)
			}
		}
	}
	var counts []string
	for _, kind := range []struct {
		noun  string
		types []report.EventType
	}{
		{"sync", []report.EventType{report.EventSync}},
		{"rollback", []report.EventType{report.EventRollback}},
		{"creation", []report.EventType{report.EventCreated}},
		{"change", []report.EventType{report.EventChanged, report.EventApplied}},
		{"deletion", []report.EventType{report.EventDeleted}},
	} {
		if n := countIf(entries, func(e *history.Entry) bool { return slices.Contains(kind.types, e.Type) }); n > 0 {
			counts = append(counts, phrase.Count(n, kind.noun))
		}
	}
	found := cmp.Or(phrase.List(counts), "no sync or change")
	switch {
	case isGone:
		return fmt.Sprintf("%s is gone, and nothing on record says how; before that it had %s.", named, found)
	case named.Name != "":
		return fmt.Sprintf("%s has had %s %s.", named, found, span)
	}
	return fmt.Sprintf("The Applications have had %s %s.", found, span)
}

var entryVerbs = map[report.EventType]string{
	report.EventDeleted: "was deleted",
	report.EventLeft:    "left its Application",
	report.EventChanged: "was last changed",
	report.EventApplied: "was last written",
	report.EventCreated: "was created",
	report.EventJoined:  "was first synced",
}

func describeEntry(e *history.Entry, field object.Path, all []*history.Entry) string {
	subject := e.Key.String()
	verb := entryVerbs[e.Type]
	commit := e.Commit
	if field != nil && len(e.Change.Path) > 0 {
		subject = field.String() + " of " + subject
		if e.Type != report.EventChanged {
			verb = "was set"
			for _, earlier := range all {
				if earlier.Type == report.EventCommit && earlier.Key == e.Key {
					commit = cmp.Or(commit, earlier.Commit)
				}
			}
		}
	}
	when := "at " + phrase.Time(e.Time)
	if !e.Earliest.IsZero() || !e.Latest.IsZero() {
		when = "between " + phrase.Time(cmp.Or(e.Earliest, e.Time)) + " and " + phrase.Time(cmp.Or(e.Latest, e.Time))
	}
	sentence := fmt.Sprintf("%s %s %s", subject, verb, when)
	if e.By != "" {
		sentence += " by " + e.By
	}
	if commit != nil {
		sentence += ", after " + analysis.DescribeCommit(commit)
	}
	if e.Type == report.EventLeft {
		sentence += ": " + e.Message
	}
	return sentence + "."
}

// lately is how long after a deletion or a revert explain still mentions it.
const lately = time.Hour

// recentLoss says in one line that an Application which looks fine has lost something a moment ago, or returns "".
func recentLoss(s subject) string {
	last := s.Status.OperationState
	if s.Status.Sync.Status != argocd.Synced || last == nil || last.SyncResult == nil || last.Operation.Sync.DryRun ||
		s.Model.Now().Sub(last.StartedAt) > lately {
		return ""
	}
	var lost []object.Key
	for _, result := range last.SyncResult.Resources {
		if result.Wrote(false) == report.EventDeleted {
			lost = append(lost, result.Key)
		}
	}
	what := ""
	switch {
	case len(lost) > 0:
		what = fmt.Sprintf("a sync pruned %s at %s", phrase.List(lost), phrase.Time(last.StartedAt))
	case last.SelfHeal():
		what = "self-heal ran at " + phrase.Time(last.StartedAt)
	case s.Model.Owner(s.Key).Key.Name != "" && len(s.Status.History) == 1 && s.Status.History[0].ID == 0:
		// Only its events show that an Application which is new has replaced a deleted one.
		past, _ := s.Model.Past(s.Key)
		if past.Own != nil && len(past.Events) > 0 && past.Events[0].Last.Before(past.Own.Created) {
			what = "it was deleted, and created again at " + phrase.Time(past.Own.Created)
		}
	}
	if what == "" {
		return ""
	}
	return fmt.Sprintf("%s; `history %s` says more", what, s.Key.Name)
}
