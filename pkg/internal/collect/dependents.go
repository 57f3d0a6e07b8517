package collect

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// fewSelectors is how many objects of a namespace are each worth lists of their own. More share those of the namespace.
const fewSelectors = 3

// ofOperators are the kinds to look through for the pods of a custom resource.
var ofOperators = []schema.GroupKind{
	kinds.Deployment, kinds.ReplicaSet, kinds.StatefulSet, kinds.DaemonSet, kinds.Job, kinds.Pod,
}

// listOf names one list of a namespace.
type listOf struct {
	kind     schema.GroupKind
	selector string
}

// namespaceRead is the reading, in one round trip, of what lies under some objects of one namespace.
type namespaceRead struct {
	*collector
	cluster   *cluster
	namespace string
	shared    bool
	lists     apiserver.Memo[listOf, []snapshot.Node]
	events    func() []corev1.Event
}

// readDependents meets every NeedDependents among the needs.
func (c *collector) readDependents(needs []snapshot.Need) {
	byNamespace := map[[2]string][]snapshot.Need{}
	for _, need := range needs {
		if in := [2]string{need.Cluster, need.Key.Namespace}; need.What == snapshot.NeedDependents && in[1] != "" &&
			!c.passesOver(need) {
			byNamespace[in] = append(byNamespace[in], need)
		}
	}
	each(slices.Collect(maps.Values(byNamespace)), func(needs []snapshot.Need) {
		c.readDetail(needs[0], func(cl *cluster, first snapshot.Need) snapshot.Cluster {
			n := &namespaceRead{
				collector: c, cluster: cl, namespace: first.Key.Namespace, shared: len(needs) > fewSelectors,
			}
			n.events = sync.OnceValue(n.listEvents)
			found, _ := mapEach(needs, func(need snapshot.Need) (snapshot.Dependents, error) {
				if c.login != nil {
					return c.dependentsByLogin(need), nil
				}
				return n.dependents(need), nil
			})
			return snapshot.Cluster{Dependents: found}
		})
	})
}

// passesOver spares a fleet's destinations the requests about a rollout that is simply under way.
func (c *collector) passesOver(need snapshot.Need) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	app := c.kept[need.App]
	return c.fleet && app.Status.Health.Status == argocd.Progressing && !app.Deleting() && underWay(need.Key, app.Tree)
}

func (n *namespaceRead) dependents(need snapshot.Need) snapshot.Dependents {
	n.mu.Lock()
	app := n.kept[need.App]
	n.mu.Unlock()
	var live object.Object
	if at := slices.IndexFunc(app.Resources, func(r snapshot.Resource) bool { return r.Key == need.Key }); at >= 0 {
		live = app.Resources[at].Live
	}
	found, tree := snapshot.Dependents{Of: need.Key}, snapshot.Under(app.Tree, need.Key)
	below, selector := kindsUnder(need.Key, app), n.selector(need.Key, live)
	var lists [][]snapshot.Node
	var errs []error
	var claims []snapshot.Node
	together(func() { n.events() }, func() {
		lists, errs = mapEach(below, func(kind schema.GroupKind) ([]snapshot.Node, error) {
			return n.list(kind, selector)
		})
	}, func() {
		if len(below) > 0 || need.Key.GroupKind() == kinds.Pod {
			claims, _ = n.list(kinds.Claim, "") // without them, the pod's own status has to do
		}
	}, func() {
		if live == nil {
			found.Hook, found.Gone = n.hook(need.Key)
			live = found.Hook
		}
	})
	// The tree still knows the kinds that were not listed, such as an operator's own between its resource and its pods.
	nodes := slices.DeleteFunc(tree, func(node snapshot.Node) bool {
		at := slices.Index(below, node.GroupKind())
		return node.GroupKind() == kinds.Claim || (at >= 0 && errs[at] == nil)
	})
	found.Nodes = snapshot.Under(slices.Concat(append(lists, nodes)...), need.Key)
	found.PodsUnread = len(below) > 0 && errs[len(errs)-1] != nil
	root := snapshot.Node{Key: need.Key, Object: live}
	found.Nodes = append(found.Nodes, claimsOf(append([]snapshot.Node{root}, found.Nodes...), claims)...)
	found.Events = eventsOf(append([]snapshot.Node{root}, found.Nodes...), n.events())
	return found
}

// kindsUnder lists the kinds to read under an object. Pods are the last.
func kindsUnder(key object.Key, app *snapshot.App) []schema.GroupKind {
	if _, builtIn := kinds.BuiltIn().Find(key.GroupKind()); builtIn || kinds.Owned[key.GroupKind()] != nil {
		return kinds.Owned[key.GroupKind()]
	}
	if app.Evidence.Exact() && !slices.ContainsFunc(snapshot.Under(app.Tree, key), func(node snapshot.Node) bool {
		return slices.Contains(ofOperators, node.GroupKind())
	}) {
		return nil
	}
	return ofOperators
}

// selector narrows a workload's lists. Owner references decide what is its own.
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
	return n.lists.Do(listOf{kind, selector}, func() (nodes []snapshot.Node, err error) {
		plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion("v1"))
		ref := apiserver.Ref{Group: kind.Group, Version: "v1", Resource: plural.Resource, Namespace: n.namespace}
		items, err := listAs[object.Object](n.cluster.client, ref, apiserver.Query{Labels: selector})
		if err != nil {
			n.unread.add("the "+kind.Kind+"s of namespace", n.namespace, err.Error(), optional)
		}
		for _, item := range items {
			if item != nil {
				item["apiVersion"], item["kind"] = plural.GroupVersion().String(), kind.Kind
				nodes = append(nodes, nodeOf(item))
			}
		}
		slices.SortFunc(nodes, func(a, b snapshot.Node) int { return a.Compare(b.Key) })
		return nodes, err
	})
}

// hook reads an object that no comparison holds.
func (n *namespaceRead) hook(key object.Key) (live object.Object, gone bool) {
	if key.IsSecret() {
		return nil, false
	}
	live, err := n.cluster.get(key, "")
	if err != nil {
		if !absent(err) {
			n.unread.add(key.Kind, key.QualifiedName(), err.Error(), optional)
		}
		return nil, absent(err)
	}
	return nodeOf(live).Object, false
}

// claimsOf puts each claim that is not bound under a pod that mounts it.
func claimsOf(nodes, claims []snapshot.Node) (found []snapshot.Node) {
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
