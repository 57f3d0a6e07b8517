package kube

import (
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/destination"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/tree"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/unread"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// fewSelectors is how many objects of a namespace are each worth lists of their own. More share those of the namespace.
const fewSelectors = 3

// listRequest names one list in a namespace.
type listRequest struct {
	kind     schema.GroupKind
	selector string
}

// namespaceRead reads, in one round trip, what lies under some objects of one namespace.
type namespaceRead struct {
	cluster   *cluster.Cluster
	namespace string
	unread    *unread.List
	// shared is set when the objects share lists without a selector.
	shared bool
	lists  apiserver.Memo[listRequest, []snapshot.Node]
	events func() []corev1.Event
}

// Dependents lists the kinds that lie under the roots, and the namespace's events.
func (b *Backend) Dependents(from *cluster.Cluster, roots []destination.Root) []snapshot.Dependents {
	n := &namespaceRead{
		cluster: from, namespace: roots[0].Key.Namespace, unread: b.options.Unread, shared: len(roots) > fewSelectors,
	}
	n.events = sync.OnceValue(n.listEvents)
	found, _ := parallel.Map(roots, func(root destination.Root) (snapshot.Dependents, error) {
		return n.dependents(root.App, root.Key), nil
	})
	return found
}

func (n *namespaceRead) dependents(app *snapshot.App, key object.Key) snapshot.Dependents {
	var live object.Object
	if at := slices.IndexFunc(app.Resources, func(r snapshot.Resource) bool { return r.Key == key }); at >= 0 {
		live = app.Resources[at].Live
	}
	found := snapshot.Dependents{Of: key}
	below := kindsUnder(key, app)
	selector := n.selector(key, live)
	var lists [][]snapshot.Node
	var errs []error
	var claims []snapshot.Node
	parallel.Do(
		func() { n.events() },
		func() {
			lists, errs = parallel.Map(below, func(kind schema.GroupKind) ([]snapshot.Node, error) {
				return n.list(kind, selector)
			})
		},
		func() {
			if len(below) > 0 || key.GroupKind() == kinds.Pod {
				claims, _ = n.list(kinds.Claim, "") // without them, the pod's own status has to do
			}
		},
		func() {
			if live == nil {
				found.Hook, found.Gone = n.hook(key)
				live = found.Hook
			}
		},
	)
	// The resource tree supplies the kinds that were not listed, such as an operator's own between its resource and
	// its pods.
	fromTree := slices.DeleteFunc(snapshot.Under(app.Tree, key), func(node snapshot.Node) bool {
		at := slices.Index(below, node.GroupKind())
		wasListed := at >= 0 && errs[at] == nil
		return wasListed || node.GroupKind() == kinds.Claim
	})
	found.Nodes = snapshot.Under(slices.Concat(append(lists, fromTree)...), key)
	found.PodsUnread = len(below) > 0 && errs[len(errs)-1] != nil
	root := []snapshot.Node{{Key: key, Object: live}}
	found.Nodes = append(found.Nodes, tree.UnboundClaims(slices.Concat(root, found.Nodes), claims)...)
	found.Events = tree.EventsOf(slices.Concat(root, found.Nodes), n.events())
	return found
}

// kindsUnder lists the kinds to read under an object. Pods are the last.
func kindsUnder(key object.Key, app *snapshot.App) []schema.GroupKind {
	if _, builtIn := kinds.BuiltIn().Find(key.GroupKind()); builtIn || kinds.Owned[key.GroupKind()] != nil {
		return kinds.Owned[key.GroupKind()]
	}
	// With exact evidence, the resource tree shows whether a custom resource has workloads at all.
	isWorkload := func(node snapshot.Node) bool { return slices.Contains(tree.OperatorKinds, node.GroupKind()) }
	if app.Evidence.Exact() && !slices.ContainsFunc(snapshot.Under(app.Tree, key), isWorkload) {
		return nil
	}
	return tree.OperatorKinds
}

// selector returns the label selector that narrows a workload's lists. It only saves traffic: owner references decide
// what belongs to the workload.
func (n *namespaceRead) selector(key object.Key, live object.Object) string {
	var written metav1.LabelSelector
	switch {
	case n.shared || kinds.Owned[key.GroupKind()] == nil:
		return ""
	case live == nil && key.GroupKind() == kinds.Job:
		return "job-name=" + key.Name
	case object.Into(live.Map("spec", "selector"), &written) != nil:
		return ""
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return ""
	}
	return selector.String()
}

func (n *namespaceRead) list(kind schema.GroupKind, selector string) ([]snapshot.Node, error) {
	return n.lists.Do(listRequest{kind: kind, selector: selector}, func() ([]snapshot.Node, error) {
		version := "v1"
		if kind == kinds.AnalysisRun {
			version = "v1alpha1"
			selector = "" // only later releases of Argo Rollouts give it the labels of the pods
		}
		plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(version))
		ref := apiserver.Ref{Group: kind.Group, Version: version, Resource: plural.Resource, Namespace: n.namespace}
		items, err := cluster.List[object.Object](n.cluster.Client, ref, apiserver.Query{Labels: selector})
		if err != nil {
			n.unread.Add(unread.KindIn(kind.Kind, n.namespace, err))
		}
		var nodes []snapshot.Node
		for _, item := range items {
			if item != nil {
				// The items of a built-in list do not say what they are.
				item["apiVersion"] = plural.GroupVersion().String()
				item["kind"] = kind.Kind
				nodes = append(nodes, tree.NodeOf(item))
			}
		}
		slices.SortFunc(nodes, func(a, b snapshot.Node) int { return a.Compare(b.Key) })
		return nodes, err
	})
}

func (n *namespaceRead) listEvents() []corev1.Event {
	query := apiserver.Query{Fields: "reason!=" + strings.Join(tree.RoutineReasons, ",reason!=")}
	events, err := cluster.List[corev1.Event](n.cluster.Client, apiserver.Core("events", n.namespace, ""), query)
	if err != nil {
		n.unread.Add(unread.KindIn("Event", n.namespace, err))
	}
	return events
}

// hook reads an object that no comparison contains, as is the case for a hook.
func (n *namespaceRead) hook(key object.Key) (live object.Object, gone bool) {
	if key.IsSecret() {
		return nil, false
	}
	live, err := n.cluster.Get(key, "")
	if cluster.Absent(err) {
		return nil, true
	}
	if err != nil {
		n.unread.Add(unread.Object(key, err))
		return nil, false
	}
	return tree.NodeOf(live).Object, false
}
