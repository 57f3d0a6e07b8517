package tree

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// OperatorKinds are the kinds to look through for the pods of a custom resource. Pods are the last.
var OperatorKinds = []schema.GroupKind{
	kinds.Deployment, kinds.ReplicaSet, kinds.StatefulSet, kinds.DaemonSet, kinds.Job, kinds.Pod,
}

// revisionOf returns the number of a Deployment's or a Rollout's ReplicaSet, or of a ControllerRevision, or else 0.
func revisionOf(live object.Object) int {
	text := cmp.Or(
		live.Annotation("deployment.kubernetes.io/revision"),
		live.Annotation("rollout.argoproj.io/revision"),
		fmt.Sprint(live["revision"]),
	)
	revision, _ := strconv.Atoi(text)
	return revision
}

// NodeOf keeps what a diagnosis needs of a live object. It changes the object, which must not be shared.
func NodeOf(live object.Object) snapshot.Node {
	u := live.Unstructured()
	node := snapshot.Node{Key: live.Key(), Created: u.GetCreationTimestamp().UTC(), Revision: revisionOf(live)}
	if references := u.GetOwnerReferences(); len(references) > 0 {
		owner := cmp.Or(metav1.GetControllerOf(u), &references[0])
		node.Owner = cluster.ReferencedKey(owner.APIVersion, owner.Kind, node.Namespace, owner.Name)
	}
	metadata := only(live.Map("metadata"), "name", "namespace", "uid", "labels", "creationTimestamp",
		"deletionTimestamp", "finalizers")
	metadata["annotations"] = only(live.Map("metadata", "annotations"), argocd.AnnotationHook, "helm.sh/hook",
		"argocd.argoproj.io/hook-delete-policy", "deployment.kubernetes.io/revision-history",
		"rollout.argoproj.io/revision-history")
	node.Object = only(live, "apiVersion", "kind", "status")
	node.Object["metadata"] = metadata
	switch kind := node.GroupKind(); {
	case kind == kinds.Pod:
		node.Object["spec"] = podSpec(live.Map("spec"))
		dropLogs(live.Map("status"))
	case kind == kinds.ControllerRevision:
		node.Object["spec"] = only(live.Map("data", "spec"), "template")
	case kind == kinds.AnalysisRun:
		node.Object["spec"], node.Object["status"] = rollouts.Results(live)
	case kind == kinds.Claim || kinds.Owned[kind] != nil:
		node.Object["spec"] = live["spec"]
	default:
		node.Object["status"] = only(live.Map("status"), "conditions", "phase", "message")
	}
	return node
}

// only returns the named fields of an object.
func only(o object.Object, names ...string) map[string]any {
	kept := map[string]any{}
	for _, name := range names {
		if value := o[name]; value != nil {
			kept[name] = value
		}
	}
	return kept
}

// podSpec keeps the fields that explain why a pod does not run. Commands and variables may contain credentials.
func podSpec(spec object.Object) map[string]any {
	kept := only(spec, "nodeName", "restartPolicy", "imagePullSecrets", "volumes")
	for _, list := range []string{"initContainers", "containers"} {
		containers := []any{}
		for _, item := range spec.List(list) {
			container, _ := item.(map[string]any)
			containers = append(containers, only(container, "name", "image", "resources", "restartPolicy",
				"livenessProbe", "readinessProbe", "startupProbe"))
		}
		kept[list] = containers
	}
	return kept
}

// dropLogs removes the message of each container that ran. The container wrote it, or it is the end of its log.
func dropLogs(status object.Object) {
	delete(status, "ephemeralContainerStatuses")
	for _, item := range slices.Concat(status.List("initContainerStatuses"), status.List("containerStatuses")) {
		container, _ := item.(map[string]any)
		for _, state := range []string{"state", "lastState"} {
			ended := object.Object(container).Map(state, "terminated")
			if reason := ended.Text("reason"); reason != "StartError" && reason != "ContainerCannotRun" {
				delete(ended, "message")
			}
		}
	}
}

// UnboundClaims returns the claims that are not bound and that a pod among the nodes mounts, each under that pod.
func UnboundClaims(nodes, claims []snapshot.Node) (found []snapshot.Node) {
	for _, claim := range claims {
		if claim.Object.Text("status", "phase") == string(corev1.ClaimBound) {
			continue
		}
		at := slices.IndexFunc(nodes, func(node snapshot.Node) bool {
			return node.GroupKind() == kinds.Pod &&
				(claim.Owner == node.Key || slices.Contains(kinds.References(node.Object), claim.Key))
		})
		if at >= 0 {
			claim.Owner = nodes[at].Key
			found = append(found, claim)
		}
	}
	return found
}
