package drift

import (
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
)

// rolloutBehind returns the Application's Rollout that writes a field of another object, with its reason.
func (c *Comparer) rolloutBehind(key object.Key, path object.Path) (object.Key, rollouts.Role) {
	if !rollouts.MayRoute(key, path) && !path.Equal(object.At("spec", "replicas")) {
		return object.Key{}, 0
	}
	for _, status := range c.App.Status.Resources {
		if kinds.ReleasesInSteps(status.Key) {
			c.Index.ReadObject(c.App, status.Key)
		}
	}
	for _, read := range c.App.Resources {
		if !kinds.ReleasesInSteps(read.Key) {
			continue
		}
		if role := rollouts.RoleOf(read.Live, key, path); role != 0 {
			return read.Key, role
		}
	}
	return object.Key{}, 0
}
