package timeline

import (
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// lag is how far the news of a sync's end may run ahead of the news of its last write.
const lag = 2 * time.Second

// status is what is remembered of an Application.
type status struct {
	sync, health, phase string
	startedAt           time.Time
	// trigger is that of the running or the last operation. ended is zero while it runs.
	trigger snapshot.Trigger
	ended   time.Time
}

func (t *Timeline) syncing(app object.Key) (snapshot.Trigger, bool) {
	return t.apps[app].trigger, t.apps[app].trigger != "" && t.apps[app].ended.IsZero()
}

// triggerOf tells which sort of sync made a write. The news of two objects keeps its order only while it is live.
func (t *Timeline) triggerOf(app object.Key, u Update) snapshot.Trigger {
	last := t.apps[app]
	if last.trigger == "" || u.Arrival != Live || (!last.ended.IsZero() && u.At.Sub(last.ended) > lag) {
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

func (s status) next(app *argocd.Application, at time.Time) status {
	s.sync, s.health = app.Status.Sync.Status, app.Status.Health.Status
	if state := app.Status.OperationState; state != nil {
		s.phase, s.startedAt = state.Phase, state.StartedAt
	}
	// The request is there before its state is.
	var requested argocd.OperationState
	if app.HasOperation() && object.Into(app.Doc["operation"], &requested.Operation) == nil {
		s.trigger, s.ended = triggerOf(&requested), time.Time{}
	} else if s.ended.IsZero() {
		s.ended = at
	}
	return s
}

// statusEvents tells of an Application's operations and, where it was asked about, its sync status and health.
func (t *Timeline) statusEvents(w *write) (events []report.Event) {
	was, known := t.apps[w.Key]
	now := was.next(w.Application, w.At)
	if t.apps[w.Key] = now; !known {
		return nil
	}
	tell := func(kind report.EventType, pointer, before, after, message string) {
		event := w.event(kind, snapshot.Writer{}, message)
		event.Path, event.Before, event.After = pointer, rawText(before), rawText(after)
		f := t.field(w, object.FromPointer(pointer))
		f.touched = w.At
		events = append(events, t.fold(f, event, 2*toldSingly)...) // these go there and back
	}
	moved := func(kind report.EventType, pointer, before, after string) {
		if w.Role == Subject && before != after && after != "" {
			tell(kind, pointer, before, after, "is "+after+phrase.Pick(before == "", "", ", was "+before))
		}
	}
	if again := !now.startedAt.Equal(was.startedAt); again || now.phase != was.phase {
		tell(report.EventSync, "/status/operationState/phase", phrase.Pick(again, "", was.phase), now.phase,
			describeOperation(w.Application.Status.OperationState))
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
