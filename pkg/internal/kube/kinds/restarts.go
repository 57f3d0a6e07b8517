package kinds

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// KeepsPods reports whether a kind of workload has pods that run until they are replaced.
func KeepsPods(key object.Key) bool { return WorkloadOf(key).Role == RollsOut }

// ReleasesInSteps reports whether a kind of workload may pause or abort between two pod templates.
func ReleasesInSteps(key object.Key) bool { return WorkloadOf(key).InSteps }

// ChangesPods reports whether any of the changes to a workload makes it replace its pods.
func ChangesPods(key object.Key, changes []object.Difference) bool {
	return KeepsPods(key) && slices.ContainsFunc(object.PathsOf(changes), WorkloadOf(key).PodTemplate.Overlaps)
}

// WhyRolloutPaused names the setting that keeps a workload from replacing its pods. It returns "" when there is none.
func WhyRolloutPaused(workload object.Object) string {
	kind := WorkloadOf(workload.Key())
	switch {
	case kind.Paused != nil && workload.ValueAt(kind.Paused).Data == true:
		return "it is paused"
	case kind.Strategy.HasOnDelete && workload.ValueAt(kind.Strategy.Path.Child("type")).Data == "OnDelete":
		return "its update strategy is OnDelete"
	}
	return ""
}

// HasOldPods reports whether a workload's status counts pods of an earlier template.
func HasOldPods(workload object.Object) bool {
	pods := WorkloadOf(workload.Key()).Pods
	return Count(workload, pods.Current) > Count(workload, pods.Updated)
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

// ReadsAtStart reports whether a workload's containers read any of these keys of a ConfigMap or a Secret only when they
// start. That is so for environment variables, and for a subPath mount, which the kubelet never updates.
func ReadsAtStart(workload object.Object, config object.Key, keys []string) (reads bool) {
	specPath := WorkloadOf(workload.Key()).PodTemplate.Child("spec")
	podSpec, _ := workload.ValueAt(specPath).Data.(map[string]any)
	spec := object.Object(podSpec)
	if workload.Key().Namespace != config.Namespace {
		return false
	}
	// mounts tells, by name, whether a volume comes from config.
	mounts := map[string]bool{}
	for _, item := range spec.List("volumes") {
		volume, _ := item.(map[string]any)
		alone := object.Object{"metadata": workload["metadata"], "spec": volume}
		mounts[object.Object(volume).Text("name")] = slices.Contains(References(alone), config)
	}
	prefix := strings.ToLower(config.Kind[:1]) + config.Kind[1:] // as in configMapRef and secretKeyRef
	object.Walk(spec, func(path object.Path, value any) {
		parent := path.Parent()
		sibling := func(name string) string { return fmt.Sprint(spec.ValueAt(parent.Child(name)).Data) }
		namesConfig := path.Last() == "name" && value == config.Name
		switch {
		case path.Last() == "subPath" || path.Last() == "subPathExpr":
			reads = reads || mounts[sibling("name")]
		case namesConfig && parent.Last() == prefix+"Ref" && parent.Parent().Parent().Last() == "envFrom":
			reads = true
		case namesConfig && parent.Last() == prefix+"KeyRef":
			reads = reads || slices.Contains(keys, sibling("key"))
		}
	})
	return reads
}
