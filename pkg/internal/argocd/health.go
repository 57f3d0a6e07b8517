package argocd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/argoproj/gitops-engine/pkg/health"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// The health statuses.
const (
	Healthy     = string(health.HealthStatusHealthy)
	Progressing = string(health.HealthStatusProgressing)
	Degraded    = string(health.HealthStatusDegraded)
	Suspended   = string(health.HealthStatusSuspended)
)

// Unhealthy reports whether the health needs an explanation. Suspended does not, since somebody chose it.
func (h Health) Unhealthy() bool { return !h.OK() && h.Status != Suspended }

// Troubles reports whether the health of an object is worth a look. A Suspended Rollout may wait for someone, while any
// other object is Suspended on purpose.
func (h Health) Troubles(key object.Key) bool {
	return h.Unhealthy() || (h.Status == Suspended && kinds.ReleasesInSteps(key))
}

// Troubled reports whether the health of the Application's objects is worth a look. That includes an Application that
// is Missing, because that status hides objects that are Progressing.
func (a *Application) Troubled() bool {
	status := a.Status.Health.Status
	unhealthy := status != "" && status != Healthy && status != Suspended
	inSteps := func(r ResourceStatus) bool { return kinds.ReleasesInSteps(r.Key) }
	paused := status == Suspended && slices.ContainsFunc(a.Status.Resources, inSteps)
	return unhealthy || paused || a.Deleting() || a.Status.OperationState.Running() || len(a.UnfinishedHooks()) > 0
}

// Awaits reports whether the running sync has applied or pruned an object, and waits for it.
func (a *Application) Awaits(key object.Key) bool {
	last := a.Status.OperationState
	result := a.Status.LastResult()
	if !last.Running() || !strings.HasPrefix(last.Message, "waiting for") {
		return false
	}
	named := fmt.Sprintf(" %s/%s/%s ", key.Group, key.Kind, key.Name)
	if strings.Contains(last.Message+" ", named) {
		return true
	}
	// The message names only one of the objects that the sync waits for.
	running := func(r ResourceResult) bool { return r.Is(key) && r.HookPhase == "Running" }
	return result != nil && slices.ContainsFunc(result.Resources, running)
}

// RevisionAt returns the revisions that a sync was applying at a moment, or nil when none on record was.
func (s Status) RevisionAt(moment time.Time) []string {
	// A controller acts on the last object a little after the sync has ended.
	const lag = 10 * time.Second
	during := func(start, end time.Time) bool {
		started := !start.IsZero() && !moment.Before(start)
		ended := !end.IsZero() && moment.After(end.Add(lag))
		return started && !ended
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
