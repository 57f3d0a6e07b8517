package collect

import (
	"encoding/json"
	"slices"

	"github.com/argoproj/gitops-engine/pkg/health"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
)

// wantsHealth reports whether something is unhealthy and the status does not say what, as from 3.0.
func (read *appRead) wantsHealth() bool {
	status := read.app.Status
	return status.Health.Status != "Healthy" &&
		!slices.ContainsFunc(status.Resources, func(r argocd.ResourceStatus) bool { return r.Health.Status != "" })
}

// healthsIn reads Argo CD's resource tree, whose verdicts include its Lua checks of custom resources.
func healthsIn(shards [][]byte) map[object.Key]argocd.Health {
	healths := map[object.Key]argocd.Health{}
	for _, shard := range shards {
		var parsed struct {
			Nodes []struct {
				object.Key
				Health argocd.Health
			}
		}
		_ = json.Unmarshal(shard, &parsed) // without a tree, healthOf judges the live objects
		for _, node := range parsed.Nodes {
			node.Health.Message = redact.Message(node.Health.Message)
			healths[node.Key] = node.Health
		}
	}
	return healths
}

// withHealths writes the tree's bad news into a copy of the status, as Argo CD did before 3.0, so
// that it is known of the objects that are not kept.
func withHealths(app *argocd.Application, healths map[object.Key]argocd.Health) *argocd.Application {
	told := *app
	told.Status.Resources = slices.Clone(app.Status.Resources)
	for i, r := range told.Status.Resources {
		if !healths[r.Key].OK() {
			told.Status.Resources[i].Health = healths[r.Key]
		}
	}
	return &told
}

// healthOf returns an object's health where the status lacks it.
func healthOf(status argocd.ResourceStatus, recorded argocd.Health, live object.Object) (found argocd.Health) {
	if status.Health.Status != "" || live == nil {
		return argocd.Health{}
	}
	if recorded.Status != "" {
		return recorded
	}
	defer func() { _ = recover() }() // the checks take well-formed objects for granted
	if verdict, err := health.GetResourceHealth(live.Unstructured(), nil); err == nil && verdict != nil {
		found = argocd.Health{Status: string(verdict.Status), Message: verdict.Message}
	}
	return found
}
