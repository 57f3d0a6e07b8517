package snapshot

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/admission"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Each lookup here returns what the snapshot contains, and notes a Need where a session could add to it.

func (x *Index) need(need Need) { x.Snapshot.Needs.Add(need) }

// ReadOwner asks for an Application or ApplicationSet, and reports whether the snapshot has it.
func (x *Index) ReadOwner(key object.Key) bool {
	if x.Doc(key) == nil {
		x.need(Need{What: NeedOwner, App: key})
	}
	return x.Doc(key) != nil
}

// AllChildren is Children for an answer that must not miss any.
func (x *Index) AllChildren(set object.Key) []*App {
	if !x.Snapshot.AllApps {
		x.need(Need{What: NeedGenerated, App: set})
	}
	return x.Children(set)
}

// AllApps returns every Application that could be read.
func (x *Index) AllApps() []*App {
	x.need(Need{What: NeedAllApps})
	return x.Snapshot.Apps
}

// AllSets returns every ApplicationSet that could be read.
func (x *Index) AllSets() []*argocd.ApplicationSet {
	x.need(Need{What: NeedAllSets})
	return x.Snapshot.Sets
}

// ReadAppsOfRepo asks for all that read a repository, and reports whether the snapshot has them all.
func (x *Index) ReadAppsOfRepo(repoURL string, atMost int) bool {
	x.need(Need{What: NeedAppsOfRepo, RepoURL: repoURL, AtMost: atMost})
	return x.Snapshot.AllApps || slices.Contains(x.Snapshot.WholeRepos, repoURL)
}

// ReadComparison asks for the objects of an Application that differ, or that a rule selects.
func (x *Index) ReadComparison(app *App) {
	if app.Evidence == report.EvidenceNone {
		x.need(Need{What: NeedComparison, App: app.Key})
	}
}

// ReadAllObjects asks for every object of an Application.
func (x *Index) ReadAllObjects(app *App) {
	if !app.Whole {
		x.need(Need{What: NeedAllObjects, App: app.Key})
	}
}

// ReadMissingObjects asks for the objects of an Application that the snapshot lacks altogether.
func (x *Index) ReadMissingObjects(app *App) {
	listed := slices.DeleteFunc(slices.Clone(app.Status.Resources), func(r argocd.ResourceStatus) bool {
		return r.Hook
	})
	if len(app.Resources) < len(listed) {
		x.ReadAllObjects(app)
	}
}

// ReadObject asks for one object of an Application.
func (x *Index) ReadObject(app *App, key object.Key) {
	if !app.Whole && !slices.ContainsFunc(app.Resources, func(r Resource) bool { return r.Key == key }) {
		x.need(Need{What: NeedObject, App: app.Key, Key: key})
	}
}

// LiveObject returns an object that no Application in the snapshot lists. It is nil where there is none.
func (x *Index) LiveObject(cluster *Cluster, key object.Key, version string) (live object.Object, known bool) {
	at := slices.IndexFunc(cluster.Objects, func(r Resource) bool { return r.Key == key })
	if at < 0 {
		x.need(Need{What: NeedLiveObject, Cluster: cluster.Server, Key: key, Version: version})
		return nil, false
	}
	return cluster.Objects[at].Live, true
}

// Listed returns the objects of a kind in a namespace. It asks for them only where the cluster serves the kind.
func (x *Index) Listed(cluster *Cluster, kind schema.GroupKind, namespace string) (found []object.Object) {
	if _, served := cluster.Catalog.Find(kind); served {
		key := object.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace}
		x.need(Need{What: NeedList, Cluster: cluster.Server, Key: key})
	}
	for _, r := range cluster.Objects {
		if r.GroupKind() == kind && r.Namespace == namespace && r.Live != nil {
			found = append(found, r.Live)
		}
	}
	return found
}

// ReadPolicy asks for an install's argocd-rbac-cm.
func (x *Index) ReadPolicy(install *argocd.Install) {
	if install.Policy == nil {
		x.need(Need{What: NeedPolicy, Key: install.PolicyKey()})
	}
}

// CanI returns what argocd-server says of one of its caller's rights.
func (x *Index) CanI(resource, action, name string) Answer {
	permission := strings.Join([]string{resource, action, name}, PermissionSeparator)
	x.need(Need{What: NeedPermission, Permission: permission})
	return x.Snapshot.Answers[permission]
}

// Schema returns the schema of a custom resource, or nil.
func (x *Index) Schema(cluster *Cluster, o object.Object) *kinds.Schema {
	gvk := o.GVK()
	if o == nil || kinds.IsBuiltIn(gvk) || gvk.GroupKind() == kinds.CRD {
		return nil
	}
	kind := object.Key{Group: gvk.Group, Kind: gvk.Kind}
	x.need(Need{What: NeedSchema, Cluster: cluster.Server, Key: kind, Version: gvk.Version})
	return cluster.Schemas[SchemaName(gvk)]
}

// Autoscalers returns what scales an object.
func (x *Index) Autoscalers(cluster *Cluster, key object.Key) (found []object.Key) {
	x.need(Need{What: NeedAutoscalers, Cluster: cluster.Server, Key: object.Key{Namespace: key.Namespace}})
	for _, autoscaler := range cluster.Autoscalers {
		if autoscaler.Scales == key {
			found = append(found, autoscaler.Key)
		}
	}
	return found
}

// Users returns the workloads whose pods mount or read an object.
func (x *Index) Users(cluster *Cluster, key object.Key) (found []object.Key) {
	if !kinds.Referable(key) {
		return nil
	}
	x.need(Need{What: NeedWorkloads, Cluster: cluster.Server, Key: object.Key{Namespace: key.Namespace}})
	for _, use := range cluster.Uses {
		if use.Used == key {
			found = append(found, use.User)
		}
	}
	return found
}

// Claims returns the volume claims of a namespace.
func (x *Index) Claims(cluster *Cluster, namespace string) (claims []Claim, known bool) {
	x.need(Need{What: NeedClaims, Cluster: cluster.Server, Key: object.Key{Namespace: namespace}})
	claims, known = cluster.Claims[namespace]
	return claims, known
}

// Mutators returns the admission webhooks and policies that may rewrite an object.
func (x *Index) Mutators(cluster *Cluster, o object.Object) (found []admission.Mutator, known bool) {
	x.need(Need{What: NeedMutators, Cluster: cluster.Server})
	kind, _ := cluster.Catalog.Find(o.Key().GroupKind())
	namespace := func() object.Object {
		live, _ := x.LiveObject(cluster, object.Key{Kind: "Namespace", Name: o.Key().Namespace}, "v1")
		return live
	}
	for _, mutator := range cluster.Mutators {
		if mutator.Matches(o, kind, namespace) {
			found = append(found, mutator)
		}
	}
	return found, cluster.Mutators != nil
}

// Capabilities returns what Argo CD tells Helm of a cluster: its version, and each API version and kind that it serves.
// Mirrors APIResourcesToStrings in util/argo/argo.go.
func (x *Index) Capabilities(cluster *Cluster) (kubeVersion string, apiVersions []string) {
	x.need(Need{What: NeedKubeVersion, Cluster: cluster.Server})
	for _, kind := range cluster.Catalog.Kinds {
		for _, version := range append([]string{kind.Version}, kind.OtherVersions...) {
			if cluster.Catalog.Discovered && version != "" {
				served := schema.GroupVersion{Group: kind.Group, Version: version}.String()
				apiVersions = append(apiVersions, served, served+"/"+kind.Kind)
			}
		}
	}
	slices.Sort(apiVersions)
	return cluster.KubeVersion, slices.Compact(apiVersions)
}
