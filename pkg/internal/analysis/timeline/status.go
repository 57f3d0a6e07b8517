package timeline

import (
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// lag is how long after the watch event for a sync's end the event for its last write may still arrive.
const lag = 2 * time.Second

// status is what is remembered of an Application.
type status struct {
	sync, health, phase string
	startedAt           time.Time
	// trigger is what started the running or the last operation.
	trigger snapshot.Trigger
	// ended is zero while the operation runs.
	ended time.Time
}

func (t *Timeline) syncing(app object.Key) (snapshot.Trigger, bool) {
	return t.apps[app].trigger, t.apps[app].trigger != "" && t.apps[app].ended.IsZero()
}

// triggerOf tells which sort of sync made a write. It returns AnySync in doubt: the watch events of two objects arrive
// in order only while the connection is up.
func (t *Timeline) triggerOf(app object.Key, u Update) snapshot.Trigger {
	last := t.apps[app]
	endedEarlier := !last.ended.IsZero() && u.At.Sub(last.ended) > lag
	if last.trigger == "" || u.Arrival != Live || endedEarlier {
		return snapshot.AnySync
	}
	return last.trigger
}

func triggerOf(operation *argocd.OperationState) snapshot.Trigger {
	switch {
	case operation.SelfHeal():
		return snapshot.SelfHeal
	case operation.Operation.InitiatedBy.Automated:
		return snapshot.AutoSync
	}
	return snapshot.ManualSync
}

// next returns the status after a new version of the Application.
func (s status) next(app *argocd.Application, at time.Time) status {
	s.sync = app.Status.Sync.Status
	s.health = app.Status.Health.Status
	if state := app.Status.OperationState; state != nil {
		s.phase = state.Phase
		s.startedAt = state.StartedAt
	}
	// Read the request in .operation, which appears before status.operationState does.
	var requested argocd.OperationState
	if app.HasOperation() && object.Into(app.Doc["operation"], &requested.Operation) == nil {
		s.trigger = triggerOf(&requested)
		s.ended = time.Time{}
	} else if s.ended.IsZero() {
		s.ended = at
	}
	return s
}

// statusEvents returns the events for an Application's operations. For a Subject it adds those for sync status and
// health.
func (t *Timeline) statusEvents(w *write) (events []report.Event) {
	was, known := t.apps[w.Key]
	now := was.next(w.Application, w.At)
	t.apps[w.Key] = now
	if !known {
		return nil
	}
	emit := func(kind report.EventType, pointer, before, after, message string) {
		event := w.event(kind, snapshot.Writer{}, message)
		event.Path = pointer
		event.Before = rawText(before)
		event.After = rawText(after)
		f := t.field(w, object.FromPointer(pointer))
		f.touched = w.At
		events = append(events, t.fold(f, event, 2*maxSingleEvents)...) // each change of status is followed by one back
	}
	moved := func(kind report.EventType, pointer, before, after string) {
		if w.Role != Subject || before == after || after == "" {
			return
		}
		message := "is " + after
		if before != "" {
			message += ", was " + before
		}
		emit(kind, pointer, before, after, message)
	}
	isNewOperation := !now.startedAt.Equal(was.startedAt)
	if isNewOperation || now.phase != was.phase {
		before := was.phase
		if isNewOperation {
			before = ""
		}
		message := describeOperation(w.Application.Status.OperationState)
		emit(report.EventSync, "/status/operationState/phase", before, now.phase, message)
	}
	moved(report.EventSync, "/status/sync/status", was.sync, now.sync)
	moved(report.EventHealth, "/status/health/status", was.health, now.health)
	return events
}

func describeOperation(state *argocd.OperationState) string {
	text := string(triggerOf(state))
	if user := state.Operation.InitiatedBy.Username; user != "" {
		text += " by " + user
	}
	if revisions := state.Operation.Sync.All(); len(revisions) > 0 && !state.SelfHeal() {
		text += " to " + phrase.Revisions(revisions)
	}
	switch {
	case state.Failed():
		return text + " failed: " + phrase.Clip(state.Message, 200)
	case state.Phase == argocd.PhaseSucceeded:
		return text + " succeeded"
	case state.Phase == argocd.PhaseTerminating:
		return text + " is being terminated"
	}
	return text + " started"
}

// steps returns the event for a Rollout that has moved on in its release.
func (w *write) steps() []report.Event {
	before := rollouts.StateOf(w.Before)
	after := rollouts.StateOf(w.After)
	if before == nil || after == nil || before.String() == after.String() {
		return nil
	}
	message := after.String()
	if after.Message != "" {
		message += ": " + phrase.Clip(after.Message, 200)
	} else if after.InRelease() && !after.Aborted {
		message += "; the new version has " + after.Share()
	}
	return []report.Event{w.event(report.EventStep, snapshot.Writer{}, message)}
}
