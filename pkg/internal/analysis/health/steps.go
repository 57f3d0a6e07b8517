package health

import (
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
)

// stoppedRelease returns the cause of a Rollout that has aborted its release, or pauses in it.
func (d *Diagnosis) stoppedRelease() (Cause, bool) {
	state := rollouts.StateOf(d.Live)
	if state == nil || (!state.Aborted && state.Wait == 0) {
		return Cause{}, false
	}
	cause := Cause{Problem: Paused, At: d.Key, Release: state, Detail: state.Message}
	if state.Aborted {
		cause.Problem = Aborted
	}
	if state.Aborted || state.Wait == rollouts.ForVerdict {
		cause.Verdict = d.verdict(state)
	}
	if cause.Verdict != nil {
		cause.At = cause.Verdict.Run
	}
	return cause, true
}

// verdict returns the result of the latest analysis that stopped the release. After a retry, an abort by hand has no
// message, and is not blamed on the analysis of the attempt before.
func (d *Diagnosis) verdict(state *rollouts.State) (found *rollouts.Verdict) {
	if state.Aborted && state.Message == "" {
		return nil
	}
	var latest time.Time
	for _, node := range d.Below.Nodes {
		if node.GroupKind() != kinds.AnalysisRun || node.Created.Before(latest) {
			continue
		}
		verdict := rollouts.VerdictOf(node.Object, state.Hash)
		if verdict != nil && (verdict.Phase == rollouts.Inconclusive) != state.Aborted {
			found = verdict
			latest = node.Created
		}
	}
	return found
}

// Template returns the object that has the workload's pod template in Git. It is nil when another Application has it.
func (d *Diagnosis) Template() *drift.Resource {
	if ref := rollouts.WorkloadRef(d.Live); ref.Name != "" {
		d.app.Model.ReadObject(d.app.App, ref)
		return d.app.Resource(ref)
	}
	return d.Resource
}

// MetricIn returns the Application's analysis template that has the metric of a verdict, and the field that decided.
func (d *Diagnosis) MetricIn(verdict *rollouts.Verdict) (*drift.Resource, object.Path) {
	for _, key := range rollouts.Templates(d.Live) {
		template := d.app.Resource(key)
		if template == nil {
			continue
		}
		d.app.Model.ReadObject(d.app.App, key)
		if path := verdict.PathIn(template.Live); path != nil {
			return template, path
		}
	}
	return nil, nil
}
