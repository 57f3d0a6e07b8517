package collect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// schemas reads those of the custom resources that will be compared closely.
func (c *collector) schemas(cl *cluster, jobs []*appRead) map[string]*kinds.Schema {
	wanted := map[string]schema.GroupVersionKind{}
	for _, j := range jobs {
		for _, r := range j.resources {
			gvk := r.Live.GVK()
			if r.Live == nil || kinds.IsBuiltIn(gvk) || gvk.GroupKind() == kinds.CRD {
				continue
			}
			status, _ := j.app.Status.Resource(r.Key)
			serverSide := j.app.HasOption(syncoptions.ServerSideApply) ||
				argocd.HasAnnotationOption(r.Live, argocd.AnnotationSyncOptions, syncoptions.ServerSideApply)
			moved := j.evidence.Exact() && r.Recorded == nil
			if status.Status != argocd.Synced || moved || j.aimsAt(r.Key) || (serverSide && c.request.Need.AllObjects) {
				wanted[snapshot.SchemaName(r.Live)] = gvk
			}
		}
	}
	names := slices.Collect(maps.Keys(wanted))
	found, errs := mapEach(names, func(name string) (*kinds.Schema, error) { return cl.client.Schema(wanted[name]) })
	schemas := map[string]*kinds.Schema{}
	for i, name := range names {
		if errs[i] != nil {
			c.unread.add("the schema of", wanted[name].GroupKind().String(), errs[i].Error(), optional)
		} else {
			schemas[name] = found[i]
		}
	}
	return schemas
}

// autoscalers names what may have scaled an object, where something other than kubectl did.
func (c *collector) autoscalers(cl *cluster, jobs []*appRead) (found []snapshot.Autoscaler) {
	scaled := map[object.Key]bool{}
	for _, j := range jobs {
		for _, r := range j.resources {
			// Neither a scale to zero nor one that self-heal has reverted leaves a record.
			replicas := r.Live.ValueAt(object.At("spec", "replicas"))
			unrecorded := replicas.Data == int64(0) ||
				(replicas.Present && !c.fleet && j.app.Status.OperationState.SelfHeal())
			if unrecorded || slices.ContainsFunc(r.Live.List("metadata", "managedFields"), scaledByProgram) {
				scaled[r.Key] = true
			}
		}
	}
	hpas := kinds.Kind{
		Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler", Plural: "horizontalpodautoscalers",
		Namespaced: true,
	}
	for _, hpa := range listEverywhere[autoscalingv1.HorizontalPodAutoscaler](c, cl, hpas, scaled) {
		key := object.Key{Group: hpas.Group, Kind: hpas.Kind, Namespace: hpa.Namespace, Name: hpa.Name}
		if owner := metav1.GetControllerOf(&hpa); owner != nil {
			key = referenced(owner.APIVersion, owner.Kind, hpa.Namespace, owner.Name)
		}
		target := hpa.Spec.ScaleTargetRef
		if scales := referenced(cmp.Or(target.APIVersion, "apps/v1"), target.Kind, hpa.Namespace,
			target.Name); scaled[scales] {
			found = append(found, snapshot.Autoscaler{Key: key, Scales: scales})
		}
	}
	slices.SortFunc(found, func(a, b snapshot.Autoscaler) int {
		return cmp.Or(a.Key.Compare(b.Key), a.Scales.Compare(b.Scales))
	})
	return found
}

func scaledByProgram(managedFields any) bool {
	entry, _ := managedFields.(map[string]any)
	return entry["subresource"] == "scale" && !strings.HasPrefix(object.Object(entry).Text("manager"), "kubectl")
}

func referenced(apiVersion, kind, namespace, name string) object.Key {
	return object.Key{
		Group: schema.FromAPIVersionAndKind(apiVersion, kind).Group, Kind: kind, Namespace: namespace, Name: name,
	}
}

var workloadKinds = []kinds.Kind{
	{Group: "apps", Kind: "Deployment", Plural: "deployments"}, {
		Group: "apps", Kind: "StatefulSet", Plural: "statefulsets",
	},
	{Group: "apps", Kind: "DaemonSet", Plural: "daemonsets"}, {Group: "batch", Kind: "CronJob", Plural: "cronjobs"},
	{Group: "batch", Kind: "Job", Plural: "jobs"}, {Kind: "Pod", Plural: "pods"},
}

// workload keeps, of a listed object, only what it refers to.
type workload struct {
	key   object.Key
	owned bool
	uses  []object.Key
}

func (w *workload) UnmarshalJSON(data []byte) error {
	o, err := object.Decode(data)
	*w = workload{o.Key(), len(o.List("metadata", "ownerReferences")) > 0, kinds.References(o)}
	return err
}

// uses finds the workloads that need an object which may be deleted.
func (c *collector) uses(cl *cluster, jobs []*appRead) []snapshot.Use {
	atRisk := map[object.Key]bool{}
	for _, j := range jobs {
		for _, status := range j.app.Status.Resources {
			if kinds.Referable(status.Key) && (c.request.Need.AllObjects || (status.RequiresPruning && !status.Hook)) {
				atRisk[status.Key] = true
			}
		}
	}
	byKind, _ := mapEach(workloadKinds, func(kind kinds.Kind) (uses []snapshot.Use, _ error) {
		kind.Version, kind.Namespaced = "v1", true
		for _, w := range listEverywhere[workload](c, cl, kind, atRisk) {
			w.key.Group, w.key.Kind = kind.Group, kind.Kind
			for _, used := range w.uses {
				if atRisk[used] && (kind.Kind != "Pod" || !w.owned) {
					uses = append(uses, snapshot.Use{User: w.key, Used: used})
				}
			}
		}
		return uses, nil
	})
	uses := slices.Concat(byKind...)
	slices.SortFunc(uses, func(a, b snapshot.Use) int { return cmp.Or(a.Used.Compare(b.Used), a.User.Compare(b.User)) })
	return uses
}

// listEverywhere lists a kind in the namespaces of some objects.
func listEverywhere[T any](c *collector, cl *cluster, kind kinds.Kind, beside map[object.Key]bool) []T {
	var namespaces []string
	for key := range beside {
		namespaces = append(namespaces, key.Namespace)
	}
	lists, _ := mapEach(distinct(namespaces...), func(namespace string) ([]T, error) {
		items, err := listAs[T](cl.client, apiserver.RefTo(kind, namespace, ""), apiserver.Query{})
		if err != nil {
			c.unread.add("the "+kind.Kind+"s of namespace", namespace, err.Error(), optional)
		}
		return items, err
	})
	return slices.Concat(lists...)
}
