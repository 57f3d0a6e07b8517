package progress

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Stale is a workload with pods that started before the data that they read was written.
type Stale struct {
	Workload, Config object.Key
	Pods             int
}

// podsHaveChanges reports whether the pods run the changes that have been applied. If not, it sets the stage.
func (t *tracer) podsHaveChanges(p *Progress, applied []analysis.ObjectChange) bool {
	var unhealthy []object.Key
	degraded := false
	for _, change := range applied {
		r := p.Resource(change.Key)
		rolls := kinds.ChangesPods(change.Key, change.Fields())
		if rolls {
			r = p.RunsPodsOf(r)
			p.Release = cmp.Or(rollouts.StateOf(r.Live), p.Release)
		}
		if rolls && rollouts.StateOf(r.Live).InRelease() {
			p.Objects = []object.Key{r.Key}
			p.stopsAt(report.StageNotRunning, RollingOut, !p.Release.Stopped() && r.Health.Status != argocd.Degraded)
			return false
		}
		if held := kinds.WhyRolloutPaused(r.Live); rolls && held != "" && kinds.HasOldPods(r.Live) {
			p.Objects = []object.Key{r.Key}
			p.Err = errors.New(held)
			p.stopsAt(report.StageNotRunning, RolloutHeld, false)
			return false
		}
		if !r.Health.OK() && (r.Health.Status != "Suspended" || rolls) {
			unhealthy = append(unhealthy, r.Key)
			degraded = degraded || r.Health.Status != argocd.Progressing
		}
	}
	if len(unhealthy) > 0 {
		p.Objects = unhealthy
		p.stopsAt(report.StageNotRunning, RollingOut, !degraded)
		return false
	}
	moving := true
	stuck := sets.New[object.Key]()
	for _, change := range applied {
		for _, workload := range p.ReadersAtStart(change.Key, change.Fields()) {
			stale := Stale{
				Workload: workload.Key(),
				Config:   change.Key,
				Pods:     podsBefore(p, workload.Key(), p.Resource(change.Key)),
			}
			own := p.Resource(stale.Workload)
			rolling := own != nil && kinds.HasOldPods(own.Live)
			switch {
			case stale.Pods == 0:
			case rolling && own.Health.Status == argocd.Degraded:
				// A restart would only start the failing rollout again.
				stuck.Insert(stale.Workload)
			default:
				p.Stale = append(p.Stale, stale)
				moving = moving && (kinds.IsReloaded(workload) || (rolling && own.Health.Status == argocd.Progressing))
			}
		}
	}
	switch {
	case len(stuck) > 0:
		p.Objects = slices.SortedFunc(maps.Keys(stuck), object.Key.Compare)
		p.stopsAt(report.StageNotRunning, RollingOut, false)
	case len(p.Stale) > 0:
		p.stopsAt(report.StageNotRunning, OldData, moving)
	}
	return len(stuck)+len(p.Stale) == 0
}

// podsBefore is App.PodsBefore, and notes a doubt where that is not known.
func podsBefore(p *Progress, workload object.Key, config *drift.Resource) int {
	count, known := p.PodsBefore(workload, config)
	if !known {
		p.Doubts = append(p.Doubts, fmt.Errorf("the pods of %s may have the old data of %s", workload, config.Key))
	}
	return count
}
