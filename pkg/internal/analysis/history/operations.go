package history

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// The controllers, as the authors of entries.
const (
	byAutomatedSync = "automated sync"
	bySelfHeal      = "self-heal"
	bySetController = "the ApplicationSet controller"
)

// operation is one sync of an Application, from whichever records have it.
type operation struct {
	// RevisionHistory has no sources where only events tell of the sync.
	argocd.RevisionHistory
	start, end time.Time
	// position is its place among the Application's operations.
	position int
	by       string
	// phase is Succeeded, Failed or Error, or "" while it runs.
	phase, failure    string
	partial, rollback bool
	// inHistory is set for an entry of status.history, which is always a real, whole and successful sync.
	inHistory bool
	// mayBeDryRun is set for a sync that a person started and only events tell of. They word a dry run the same way.
	mayBeDryRun bool
	// last is set for the operation that the status has in full.
	last *argocd.OperationState
}

// appliedAll reports whether the operation is known to have applied every manifest.
func (o *operation) appliedAll() bool {
	return o.phase == argocd.PhaseSucceeded && !o.partial && !o.mayBeDryRun
}

func (o *operation) covers(moment time.Time) bool {
	return !moment.Before(o.start) && !moment.After(o.end)
}

// isSame reports whether two records may be of one operation.
func (o *operation) isSame(other *operation) bool {
	sameRevisions := len(o.All()) == 0 || len(other.All()) == 0 || slices.Equal(o.All(), other.All())
	return sameRevisions && o.partial == other.partial && o.phase == other.phase && o.end.Sub(other.end).Abs() <= lag
}

func initiator(by argocd.Initiator) string {
	if by.Automated && by.Username == "" {
		return byAutomatedSync
	}
	return by.Username
}

// The messages of Argo CD's events about operations.
var (
	startedByPerson     = regexp.MustCompile(`^(.+) initiated (?:(?:partial )?sync (?:to|locally)|(rollback) to)`)
	startedByController = regexp.MustCompile(`^Initiated automated sync to`)
	completed           = regexp.MustCompile(
		`^(Partial sync|Sync) operation(?: to (\S*))? +(?:succeeded|(failed): ?(.*))`)
	becameSynced = regexp.MustCompile(`^Updated sync status: .*-> Synced`)
	commitID     = regexp.MustCompile(`\b[0-9a-f]{40}\b`)
)

// operationsIn reads the finished operations out of an Application's events.
func operationsIn(events []snapshot.Event) (found []*operation) {
	started := &operation{}
	for _, event := range events {
		match := startedByPerson.FindStringSubmatch(event.Message)
		switch done := completed.FindStringSubmatch(event.Message); {
		case match != nil:
			started = &operation{start: event.Last, by: match[1], rollback: match[2] != ""}
		case startedByController.MatchString(event.Message):
			started = &operation{start: event.Last, by: byAutomatedSync}
			started.Revisions = commitID.FindAllString(event.Message, -1)
		case done != nil:
			op := started
			started = &operation{}
			op.start = cmp.Or(op.start, event.Last)
			op.end = event.Last
			op.partial = done[1] != "Sync"
			op.mayBeDryRun = op.by != byAutomatedSync
			op.phase = argocd.PhaseSucceeded
			if done[3] != "" {
				op.phase = argocd.PhaseFailed
				op.failure = done[4]
			}
			if op.partial && op.by == byAutomatedSync {
				op.by = bySelfHeal
			}
			if done[2] != "" {
				op.Revisions = []string{done[2]}
			}
			found = append(found, op)
		case becameSynced.MatchString(event.Message) && len(found) > 0 && started.start.IsZero():
			if last := found[len(found)-1]; event.Last.Sub(last.end) <= lag {
				last.mayBeDryRun = false
			}
		}
	}
	return found
}

// lastOperation converts the operation in a status. It returns nil for none, and for a dry run.
func lastOperation(state *argocd.OperationState, now time.Time) *operation {
	if state == nil || state.Operation.Sync.DryRun {
		return nil
	}
	op := &operation{
		start:   state.StartedAt,
		end:     cmp.Or(state.FinishedAt, now),
		by:      initiator(state.Operation.InitiatedBy),
		partial: len(state.Operation.Sync.Resources) > 0,
		last:    state,
	}
	if state.SyncResult != nil {
		op.RevisionHistory = state.SyncResult.RevisionHistory
	}
	switch {
	case state.Failed():
		op.phase = argocd.PhaseFailed
		op.failure = state.Message
	case !state.Running():
		op.phase = argocd.PhaseSucceeded
	}
	if state.SelfHeal() {
		op.by = bySelfHeal
	}
	return op
}

// operationsOf joins an Application's history, its last operation and its events, oldest first.
func operationsOf(past argocd.Past, events []snapshot.Event, now time.Time) (all []*operation) {
	for _, sync := range past.History {
		all = append(all, &operation{
			RevisionHistory: sync,
			start:           cmp.Or(sync.DeployStartedAt, sync.DeployedAt),
			end:             sync.DeployedAt,
			by:              initiator(sync.InitiatedBy),
			phase:           argocd.PhaseSucceeded,
			inHistory:       true,
		})
	}
	if last := lastOperation(past.Operation, now); last != nil {
		if n := len(all); n > 0 && all[n-1].isSame(last) {
			all[n-1].last = last.last
			all[n-1].by = cmp.Or(all[n-1].by, last.by)
		} else {
			all = append(all, last)
		}
	}
	unmatched := slices.Clone(all)
	for _, told := range operationsIn(events) {
		if at := nearest(unmatched, told); at >= 0 {
			unmatched[at].rollback = told.rollback
			unmatched[at].by = cmp.Or(unmatched[at].by, told.by)
			unmatched = slices.Delete(unmatched, at, at+1)
			continue
		}
		// The history would have a whole sync that succeeded, unless it was a dry run.
		inReach := len(past.History) > 0 && told.end.After(past.History[0].DeployedAt)
		if !inReach || told.partial || told.phase != argocd.PhaseSucceeded {
			all = append(all, told)
		}
	}
	slices.SortStableFunc(all, func(a, b *operation) int {
		return cmp.Or(a.start.Compare(b.start), a.end.Compare(b.end))
	})
	for i, op := range all {
		op.position = i
	}
	return all
}

// nearest returns the position of the record that best matches an operation, or -1.
func nearest(records []*operation, op *operation) int {
	best := -1
	for i, record := range records {
		if record.isSame(op) && (best < 0 || record.end.Sub(op.end).Abs() < records[best].end.Sub(op.end).Abs()) {
			best = i
		}
	}
	return best
}

// entry describes the operation itself.
func (o *operation) entry() Entry {
	e := Entry{Time: o.start, Type: report.EventSync, By: o.by, Revisions: o.All(), Recorded: true, during: o}
	var clauses []string
	if len(o.All()) > 0 {
		clauses = append(clauses, "to "+phrase.Revisions(o.All()))
	}
	if o.rollback {
		e.Type = report.EventRollback
	}
	if o.partial {
		clauses = append(clauses, "of some objects")
	}
	if o.mayBeDryRun {
		clauses = append(clauses, "perhaps a dry run")
	}
	switch o.phase {
	case "":
		clauses = append(clauses, "still running")
	case argocd.PhaseFailed:
		clauses = append(clauses, "failed: "+phrase.Clip(argocd.Innermost(o.failure), 200))
	}
	e.Message = strings.Join(clauses, ", ")
	return e
}
