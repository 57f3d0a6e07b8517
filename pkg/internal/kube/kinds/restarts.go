package kinds

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// PodTemplate is where a workload that keeps pods running describes them.
var PodTemplate = object.At("spec", "template")

// KeepsPods reports whether a kind of workload has pods that run until they are replaced.
func KeepsPods(key object.Key) bool {
	return slices.Contains([]schema.GroupKind{Deployment, StatefulSet, DaemonSet, Rollout}, key.GroupKind())
}

// ChangesPods reports whether changes to a workload are to its pods.
func ChangesPods(key object.Key, changes []object.Difference) bool {
	return KeepsPods(key) && slices.ContainsFunc(object.PathsOf(changes), PodTemplate.Overlaps)
}

// HoldsRollout names the setting that keeps a workload from replacing its pods, or gives "".
func HoldsRollout(workload object.Object) string {
	switch {
	case workload.Map("spec")["paused"] == true:
		return "it is paused"
	case workload.Text("spec", "updateStrategy", "type") == "OnDelete":
		return "its update strategy is OnDelete"
	}
	return ""
}

// IsReloaded reports whether a workload asks Reloader to restart it when its configuration changes.
func IsReloaded(workload object.Object) bool {
	for name, value := range workload.Map("metadata", "annotations") {
		if strings.Contains(name, "reloader.stakater.com/") && value != "false" {
			return true
		}
	}
	return false
}

// ReadsAtStart reports whether a workload's containers take any of these keys of a ConfigMap or a Secret only as
// they start: into their environment, or through a subPath, which the kubelet never updates.
func ReadsAtStart(workload object.Object, config object.Key, keys []string) (reads bool) {
	spec := workload.Map("spec", "template", "spec")
	if workload.Key().Namespace != config.Namespace {
		return false
	}
	prefix := strings.ToLower(config.Kind[:1]) + config.Kind[1:]
	volumes := map[string]bool{}
	for _, volume := range spec.List("volumes") {
		fields, _ := volume.(map[string]any)
		holder := object.Object{"metadata": workload["metadata"], "spec": fields}
		volumes[object.Object(fields).Text("name")] = slices.Contains(References(holder), config)
	}
	object.Walk(spec, func(path object.Path, value any) {
		sibling := func(name string) string { return fmt.Sprint(spec.ValueAt(path.Parent().Child(name)).Data) }
		switch holder := path.Parent().Last(); {
		case path.Last() == "subPath" || path.Last() == "subPathExpr":
			reads = reads || volumes[sibling("name")]
		case path.Last() != "name" || value != config.Name:
		case holder == prefix+"Ref" && path.Parent().Parent().Parent().Last() == "envFrom":
			reads = true
		case holder == prefix+"KeyRef":
			reads = reads || slices.Contains(keys, sibling("key"))
		}
	})
	return reads
}
