package analysis

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// ReadersAtStart returns the workloads whose pods keep what they had of a ConfigMap or a Secret until they restart,
// where changes to it bear on that. Those that Reloader restarts are among them.
func (a *App) ReadersAtStart(config object.Key, changes []object.Difference) (workloads []object.Object) {
	var keys []string
	for _, change := range changes {
		if len(change.Path) == 2 && slices.Contains([]string{"data", "stringData", "binaryData"}, change.Path[0].Name) {
			keys = append(keys, change.Path.Last())
		}
	}
	if len(keys) == 0 || !kinds.Referable(config) {
		return nil
	}
	for _, r := range a.Resources {
		if workload := r.Target; kinds.KeepsPods(r.Key) && r.Live != nil {
			if workload == nil {
				workload = r.Live
			}
			workloads = append(workloads, workload)
		}
	}
	for _, user := range a.Model.Users(a.Cluster, config) {
		if kinds.KeepsPods(user) && a.Resource(user) == nil {
			live, _ := a.Model.LiveObject(a.Cluster, user, "v1") // nil if unread, and then listed as that
			workloads = append(workloads, live)
		}
	}
	return slices.DeleteFunc(workloads, func(w object.Object) bool { return !kinds.ReadsAtStart(w, config, keys) })
}
