package rollouts

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// HashLabel tells the pods of one template from the others. The controller also adds it to selectors.
const HashLabel = "rollouts-pod-template-hash"

// WorkloadRef returns the workload from which a Rollout takes its pod template, or the zero key.
func WorkloadRef(rollout object.Object) object.Key {
	ref := rollout.Map("spec", "workloadRef")
	if ref == nil || !kinds.ReleasesInSteps(rollout.Key()) {
		return object.Key{}
	}
	gvk := schema.FromAPIVersionAndKind(ref.Text("apiVersion"), ref.Text("kind"))
	return object.Key{Group: gvk.Group, Kind: gvk.Kind, Namespace: rollout.Key().Namespace, Name: ref.Text("name")}
}

// Role is why a Rollout writes a field of another object.
type Role int

// The roles.
const (
	// Routes is a selector, a weight or an annotation that decides which pods get the traffic.
	Routes Role = iota + 1
	// ScalesDown is the replica count of the workload in workloadRef.
	ScalesDown
)

// RoleOf returns why a Rollout writes a field of another object, or zero if it does not.
func RoleOf(rollout object.Object, key object.Key, path object.Path) Role {
	if key == WorkloadRef(rollout) && path.Equal(object.At("spec", "replicas")) &&
		cmp.Or(rollout.Text("spec", "workloadRef", "scaleDown"), "never") != "never" {
		return ScalesDown
	}
	if MayRoute(key, path) && names(rollout, key) {
		return Routes
	}
	return 0
}

// MayRoute reports whether a field is of the sort with which some Rollout directs traffic.
func MayRoute(key object.Key, path object.Path) bool {
	switch key.Kind {
	case "Service", "DestinationRule":
		return path.Last() == HashLabel
	case "Ingress":
		return strings.HasPrefix(path.Last(), "alb.ingress.kubernetes.io/actions.") ||
			strings.HasPrefix(path.Last(), "alb.ingress.kubernetes.io/conditions.")
	}
	// A VirtualService, an HTTPRoute, a TraefikService and the like.
	return path.Last() == "weight" && !kinds.KeepsPods(key)
}

// names reports whether a Rollout's strategy has an object's name, alone or as in NAME.NAMESPACE.
func names(rollout object.Object, key object.Key) (found bool) {
	strategy := rollout.Map("spec", "strategy")
	object.Walk(strategy, func(path object.Path, value any) {
		text, _ := value.(string)
		name, namespace, _ := strings.Cut(text, ".")
		// A plugin's settings may have the namespace beside the name.
		beside, _ := strategy.ValueAt(path.Parent().Child("namespace")).Data.(string)
		sameNamespace := key.Namespace == cmp.Or(beside, rollout.Key().Namespace)
		found = found || (text == key.Name && sameNamespace) || (name == key.Name && namespace == key.Namespace)
	})
	return found
}

// IsEphemeral reports whether the controller sets a field of the pod template by the pods' role, as canary or stable.
func IsEphemeral(rollout object.Object, path object.Path) (is bool) {
	strategy := rollout.Map("spec", "strategy")
	object.Walk(strategy, func(setting object.Path, _ any) {
		switch {
		case len(setting) < 2:
		case setting[1].Name == "antiAffinity":
			is = is || path.HasPrefix(kinds.PodTemplate.Child("spec", "affinity"))
		case strings.HasSuffix(setting[1].Name, "Metadata"):
			is = is || path.Overlaps(kinds.PodTemplate.Child("metadata").Join(setting[2:]))
		}
	})
	return is
}
