package kinds

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// The kinds between a workload and its containers.
var (
	Pod                = schema.GroupKind{Kind: "Pod"}
	Claim              = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Deployment         = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSet         = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSet        = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSet          = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	ControllerRevision = schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}
	Job                = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJob            = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	Rollout            = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}
)

// Owned lists, for each kind of workload, the kinds that lie under it.
var Owned = map[schema.GroupKind][]schema.GroupKind{
	Deployment: {ReplicaSet, Pod}, Rollout: {ReplicaSet, Pod}, ReplicaSet: {Pod}, Job: {Pod}, CronJob: {Job, Pod},
	StatefulSet: {ControllerRevision, Pod}, DaemonSet: {ControllerRevision, Pod},
	{Kind: "ReplicationController"}: {Pod},
}

// PodSpec returns where a workload, or a pod, has its pod spec.
func PodSpec(workload object.Object) (object.Path, bool) {
	for _, path := range []object.Path{
		object.At("spec", "template", "spec"), object.At("spec", "jobTemplate", "spec", "template", "spec"),
		object.At("spec"),
	} {
		if workload.Has(path.Child("containers")) {
			return path, true
		}
	}
	return nil, false
}
