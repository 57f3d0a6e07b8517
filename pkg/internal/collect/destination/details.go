package destination

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/unread"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/admission"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

func (r *Reader) liveObject(from *cluster.Cluster, need snapshot.Need) snapshot.Cluster {
	resource, err := r.objects.LiveResource(from, need.Key, need.Version)
	if err != nil {
		r.unread.Add(unread.Object(need.Key, err))
		return snapshot.Cluster{}
	}
	return snapshot.Cluster{Objects: []snapshot.Resource{resource}}
}

func (r *Reader) list(from *cluster.Cluster, need snapshot.Need) (found snapshot.Cluster) {
	kind, _ := from.Catalog().Find(need.Key.GroupKind())
	items, err := listIn[object.Object](from, kind, need.Key.Namespace)
	if err != nil {
		r.unread.Optional("the "+kind.Plural+" of namespace", need.Key.Namespace, err)
	}
	for _, item := range items {
		found.Objects = append(found.Objects, snapshot.Resource{Key: item.Key(), Live: item})
	}
	return found
}

func (r *Reader) schema(from *cluster.Cluster, need snapshot.Need) snapshot.Cluster {
	gvk := need.Key.GroupKind().WithVersion(need.Version)
	if _, served := from.Catalog().Find(gvk.GroupKind()); !served {
		return snapshot.Cluster{}
	}
	found, err := from.Client.Schema(gvk)
	if err != nil {
		r.unread.Optional("the schema of", gvk.GroupKind().String(), err)
		return snapshot.Cluster{}
	}
	return snapshot.Cluster{Schemas: map[string]*kinds.Schema{snapshot.SchemaName(gvk): found}}
}

func (r *Reader) mutators(from *cluster.Cluster, _ snapshot.Need) snapshot.Cluster {
	found := []admission.Mutator{}
	for _, groupKind := range []schema.GroupKind{admission.WebhookConfiguration, admission.Policy} {
		kind, served := from.Catalog().Find(groupKind)
		if !served {
			continue
		}
		ref := apiserver.RefTo(kind, "", "")
		configurations, err := cluster.List[object.Object](from.Client, ref, apiserver.Query{})
		if err != nil {
			r.unread.Optional("the cluster's "+kind.Plural, "", err)
			return snapshot.Cluster{}
		}
		for _, configuration := range configurations {
			found = append(found, admission.MutatorsIn(groupKind, configuration)...)
		}
	}
	slices.SortStableFunc(found, func(a, b admission.Mutator) int { return a.Key.Compare(b.Key) })
	return snapshot.Cluster{Mutators: found}
}

func (r *Reader) kubeVersion(from *cluster.Cluster, need snapshot.Need) snapshot.Cluster {
	version, err := from.Client.Version()
	if err != nil {
		r.unread.Optional("the Kubernetes version of", need.Cluster, err)
	}
	release, _, _ := strings.Cut(strings.ReplaceAll(version, "+", "-"), "-") // as in v1.31.2-eks-7f9249a
	return snapshot.Cluster{KubeVersion: strings.TrimPrefix(release, "v")}
}

var autoscalerKind = kinds.Kind{
	Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler", Plural: "horizontalpodautoscalers",
}

// autoscalers finds what scales the objects of a namespace. An autoscaler with an owner goes by the owner's name.
func (r *Reader) autoscalers(from *cluster.Cluster, need snapshot.Need) snapshot.Cluster {
	namespace := need.Key.Namespace
	hpas, err := listIn[autoscalingv1.HorizontalPodAutoscaler](from, autoscalerKind, namespace)
	r.noteListFailure("autoscalers", autoscalerKind, namespace, err)
	var found snapshot.Cluster
	for _, hpa := range hpas {
		key := object.Key{
			Group: autoscalerKind.Group, Kind: autoscalerKind.Kind, Namespace: hpa.Namespace, Name: hpa.Name,
		}
		if owner := metav1.GetControllerOf(&hpa); owner != nil {
			key = cluster.ReferencedKey(owner.APIVersion, owner.Kind, hpa.Namespace, owner.Name)
		}
		ref := hpa.Spec.ScaleTargetRef
		scales := cluster.ReferencedKey(cmp.Or(ref.APIVersion, "apps/v1"), ref.Kind, hpa.Namespace, ref.Name)
		found.Autoscalers = append(found.Autoscalers, snapshot.Autoscaler{Key: key, Scales: scales})
	}
	return found
}

// workloadKinds are the kinds whose pods may mount or read an object.
var workloadKinds = []kinds.Kind{
	{Group: "apps", Version: "v1", Kind: "Deployment", Plural: "deployments"},
	{Group: "apps", Version: "v1", Kind: "StatefulSet", Plural: "statefulsets"},
	{Group: "apps", Version: "v1", Kind: "DaemonSet", Plural: "daemonsets"},
	{Group: "batch", Version: "v1", Kind: "CronJob", Plural: "cronjobs"},
	{Group: "batch", Version: "v1", Kind: "Job", Plural: "jobs"},
	{Version: "v1", Kind: "Pod", Plural: "pods"},
}

// workload is a listed object, reduced to what it refers to so that a long list takes little memory.
type workload struct {
	key   object.Key
	owned bool
	uses  []object.Key
}

func (w *workload) UnmarshalJSON(data []byte) error {
	o, err := object.Decode(data)
	*w = workload{key: o.Key(), owned: len(o.List("metadata", "ownerReferences")) > 0, uses: kinds.References(o)}
	return err
}

// uses finds what the workloads of a namespace mount or read. A pod with an owner is left to that owner.
func (r *Reader) uses(from *cluster.Cluster, need snapshot.Need) snapshot.Cluster {
	byKind, _ := parallel.Map(workloadKinds, func(kind kinds.Kind) ([]snapshot.Use, error) {
		workloads, err := listIn[workload](from, kind, need.Key.Namespace)
		r.noteListFailure("workloads", kind, need.Key.Namespace, err)
		var uses []snapshot.Use
		for _, w := range workloads {
			if kind.Kind == "Pod" && w.owned {
				continue
			}
			user := object.Key{Group: kind.Group, Kind: kind.Kind, Namespace: w.key.Namespace, Name: w.key.Name}
			for _, used := range w.uses {
				uses = append(uses, snapshot.Use{User: user, Used: used})
			}
		}
		return uses, nil
	})
	return snapshot.Cluster{Uses: slices.Concat(byKind...)}
}

var claimKind = kinds.Kind{Version: "v1", Kind: "PersistentVolumeClaim", Plural: "persistentvolumeclaims"}

// claims finds the volume claims of a namespace. One with several owners outlives each of them.
func (r *Reader) claims(from *cluster.Cluster, need snapshot.Need) snapshot.Cluster {
	namespace := need.Key.Namespace
	listed, err := listIn[metav1.PartialObjectMetadata](from, claimKind, namespace)
	r.noteListFailure("volume claims", claimKind, namespace, err)
	if err != nil {
		return snapshot.Cluster{}
	}
	claims := make([]snapshot.Claim, len(listed))
	for i, claim := range listed {
		claims[i].Key = object.Key{Kind: claimKind.Kind, Namespace: namespace, Name: claim.Name}
		if owners := claim.OwnerReferences; len(owners) == 1 {
			claims[i].Owner = cluster.ReferencedKey(owners[0].APIVersion, owners[0].Kind, namespace, owners[0].Name)
		}
	}
	return snapshot.Cluster{Claims: map[string][]snapshot.Claim{namespace: claims}}
}

func listIn[T any](from *cluster.Cluster, kind kinds.Kind, namespace string) ([]T, error) {
	kind.Namespaced = true
	return cluster.List[T](from.Client, apiserver.RefTo(kind, namespace, ""), apiserver.Query{})
}

// noteListFailure records a list that failed or is partial. purpose is what the objects of the kind are called.
func (r *Reader) noteListFailure(purpose string, kind kinds.Kind, namespace string, err error) {
	if errors.Is(err, cluster.ErrOutsideTrees) {
		r.unread.Optional("other "+purpose+" in namespace", namespace, err)
	} else if err != nil {
		r.unread.Add(unread.KindIn(kind.Kind, namespace, err))
	}
}
