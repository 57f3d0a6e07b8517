package argocd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/argoproj/gitops-engine/pkg/health"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// The health statuses.
const (
	Healthy     = string(health.HealthStatusHealthy)
	Progressing = string(health.HealthStatusProgressing)
	Degraded    = string(health.HealthStatusDegraded)
	Suspended   = string(health.HealthStatusSuspended)
)

// Ailing reports whether there is something to explain. What is Suspended was stopped on purpose.
func (h Health) Ailing() bool { return !h.OK() && h.Status != Suspended }

// Troubled reports whether the health of the Application's objects may explain something. Missing hides Progressing.
func (a *Application) Troubled() bool {
	status := a.Status.Health.Status
	return (status != "" && status != Healthy && status != Suspended) || a.Deleting() ||
		a.Status.OperationState.Running() || len(a.UnfinishedHooks()) > 0
}

// UnfinishedHooks lists the hooks that the running sync waits for, or that ran and failed the last sync of what Git
// still holds.
func (a *Application) UnfinishedHooks() (hooks []ResourceResult) {
	last, result := a.Status.OperationState, a.Status.LastResult()
	if result == nil || last.Phase == PhaseSucceeded ||
		(last.Failed() && a.SourceChangedSince(result.RevisionHistory)) {
		return nil
	}
	for _, hook := range result.Resources {
		if hook.HookType != "" && hook.Status != "SyncFailed" && (hook.Failed() || a.Awaits(hook.Key)) {
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

// Awaits reports whether the running sync has applied or pruned an object, and waits for it.
func (a *Application) Awaits(key object.Key) bool {
	last, result := a.Status.OperationState, a.Status.LastResult()
	if !last.Running() || !strings.HasPrefix(last.Message, "waiting for") {
		return false
	}
	named := fmt.Sprintf(" %s/%s/%s ", key.Group, key.Kind, key.Name)
	return strings.Contains(last.Message+" ", named) || (result != nil &&
		slices.ContainsFunc(result.Resources, func(r ResourceResult) bool {
			return r.Is(key) && r.HookPhase == "Running"
		}))
}

// RevisionAt returns the revisions that a sync was applying at a moment, or nil when none on record was.
func (s Status) RevisionAt(moment time.Time) []string {
	// A controller acts on the last object a little after the sync has ended.
	const lag = 10 * time.Second
	during := func(start, end time.Time) bool {
		return !start.IsZero() && !moment.Before(start) && (end.IsZero() || !moment.After(end.Add(lag)))
	}
	if last := s.OperationState; s.LastResult() != nil && during(last.StartedAt, last.FinishedAt) {
		return last.SyncResult.All()
	}
	for _, past := range slices.Backward(s.History) {
		if during(past.DeployStartedAt, past.DeployedAt) {
			return past.All()
		}
	}
	return nil
}
