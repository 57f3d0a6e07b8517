package collect

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/argocdserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// fewNodes is how many objects under an unhealthy one are worth two requests each. The rest stay as the tree has them.
const fewNodes = 50

// dependentsByLogin reads, one by one, what an Application's tree has under an object.
func (c *collector) dependentsByLogin(need snapshot.Need) snapshot.Dependents {
	c.mu.Lock()
	app := c.kept[need.App]
	c.mu.Unlock()
	found := snapshot.Dependents{Of: need.Key}
	tree, err := c.login.nodesOf(app.Key)
	if err != nil {
		c.unread.add("the resource tree of", app.Key.QualifiedName(), err.Error(), optional)
		found.PodsUnread = true
		return found
	}
	byKey, stored := map[object.Key]treeNode{}, make([]snapshot.Node, len(tree))
	for i, node := range tree {
		byKey[node.Key], stored[i] = node, node.stored()
	}
	root, exists := byKey[need.Key]
	if found.Gone = !exists; found.Gone {
		return found
	}
	nodes := slices.Concat([]snapshot.Node{root.stored()}, snapshot.Under(stored, need.Key))
	below := len(nodes)
	for _, node := range stored {
		if node.GroupKind() == kinds.Claim && node.Namespace == need.Key.Namespace && !node.Health.OK() &&
			node.Key != need.Key {
			nodes = append(nodes, node)
		}
	}
	events := c.readNodes(app.Application, nodes, byKey)
	if !slices.ContainsFunc(app.Resources,
		func(r snapshot.Resource) bool { return r.Key == need.Key && r.Live != nil }) {
		found.Hook = nodes[0].Object
	}
	found.Nodes = slices.DeleteFunc(slices.Clone(nodes[1:below]), func(node snapshot.Node) bool {
		return node.GroupKind() == kinds.Claim
	})
	found.Nodes = append(found.Nodes, claimsOf(nodes[:below], nodes[below:])...)
	found.Events = eventsOf(append(nodes[:1:1], found.Nodes...), events)
	return found
}

// readNodes gives nodes their objects, the unhealthy ones first, and returns the events of those.
func (c *collector) readNodes(
	app *argocd.Application, nodes []snapshot.Node, tree map[object.Key]treeNode,
) []corev1.Event {
	var first, later []*snapshot.Node
	for i, node := range nodes {
		switch {
		case node.IsSecret():
		case i == 0 || !node.Health.OK() || node.GroupKind() == kinds.ReplicaSet:
			first = append(first, &nodes[i])
		case node.GroupKind() == kinds.ControllerRevision || slices.Contains(ofOperators, node.GroupKind()):
			later = append(later, &nodes[i])
		}
	}
	wanted := append(first, later...)
	events, _ := mapEach(wanted[:min(len(wanted), fewNodes)], func(node *snapshot.Node) ([]corev1.Event, error) {
		return c.readNode(app, node, tree[node.Key], node == &nodes[0] || !node.Health.OK()), nil
	})
	return slices.Concat(events...)
}

func (c *collector) readNode(
	app *argocd.Application, node *snapshot.Node, inTree treeNode, withEvents bool,
) (events []corev1.Event) {
	var live object.Object
	var liveErr, eventsErr error
	together(func() { liveErr = c.login.live(app, inTree.Key, inTree.Version, &live) }, func() {
		if withEvents {
			events, eventsErr = c.login.Events(c.ctx, app.Key, inTree.Key, inTree.UID)
		}
	})
	if err := cmp.Or(liveErr, eventsErr); err != nil && !absent(err) && !errors.Is(err, argocdserver.ErrNotInTree) {
		c.unread.add(inTree.Kind, inTree.QualifiedName(), err.Error(), optional)
	}
	if liveErr == nil && live != nil {
		owner := node.Owner
		*node = nodeOf(live)
		node.Owner = owner
	}
	return slices.DeleteFunc(events, func(e corev1.Event) bool { return slices.Contains(routine, e.Reason) })
}
