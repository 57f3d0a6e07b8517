package analysis

import (
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
)

// RunsPodsOf returns the object that runs the pod template of a workload: the Rollout that has it as its workloadRef,
// or else the workload itself.
func (a *App) RunsPodsOf(workload *drift.Resource) *drift.Resource {
	if !kinds.KeepsPods(workload.Key) {
		return workload
	}
	for _, r := range a.Resources {
		if !kinds.ReleasesInSteps(r.Key) {
			continue
		}
		a.Model.ReadObject(a.App, r.Key)
		if rollouts.WorkloadRef(r.Live) == workload.Key {
			return r
		}
	}
	return workload
}

// ReleaseBehind returns the state of the Rollout that wrote a field to direct its traffic, if it is in mid-release.
func (a *App) ReleaseBehind(writer drift.Writer) *rollouts.State {
	rollout := a.Resource(writer.Rollout)
	if writer.Role != rollouts.Routes || rollout == nil {
		return nil
	}
	if state := rollouts.StateOf(rollout.Live); state.InRelease() && !state.Aborted {
		return state
	}
	return nil
}
