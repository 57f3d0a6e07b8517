package login

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/argocdserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/destination"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/tree"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/unread"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// fewNodes is how many objects under an unhealthy one are worth two requests each. The rest stay as the tree has them.
const fewNodes = 50

// Dependents reads, one by one, the objects that the resource trees have under the roots.
func (b *Backend) Dependents(_ *cluster.Cluster, roots []destination.Root) []snapshot.Dependents {
	found, _ := parallel.Map(roots, func(root destination.Root) (snapshot.Dependents, error) {
		return b.dependents(root.App, root.Key), nil
	})
	return found
}

func (b *Backend) dependents(app *snapshot.App, key object.Key) snapshot.Dependents {
	treeNodes, err := b.server.nodesOf(app.Key)
	if err != nil {
		b.options.Unread.Optional("the resource tree of", app.Key.QualifiedName(), err)
		return snapshot.Dependents{Of: key, PodsUnread: true}
	}
	byKey := map[object.Key]tree.Node{}
	stored := make([]snapshot.Node, len(treeNodes))
	for i, node := range treeNodes {
		byKey[node.Key] = node
		stored[i] = node.Stored()
	}
	root, exists := byKey[key]
	if !exists {
		return snapshot.Dependents{Of: key, Gone: true}
	}

	// nodes is the root, then what it owns, then the namespace's unhealthy claims, which a pod may be waiting for.
	nodes := slices.Concat([]snapshot.Node{root.Stored()}, snapshot.Under(stored, key))
	firstClaim := len(nodes)
	for _, node := range stored {
		isClaim := node.GroupKind() == kinds.Claim && node.Namespace == key.Namespace
		if isClaim && !node.Health.OK() && node.Key != key {
			nodes = append(nodes, node)
		}
	}
	events := b.readNodes(app.Application, nodes, byKey)

	found := snapshot.Dependents{Of: key}
	isRoot := func(r snapshot.Resource) bool { return r.Key == key && r.Live != nil }
	if !slices.ContainsFunc(app.Resources, isRoot) {
		found.Hook = nodes[0].Object
	}
	found.Nodes = slices.DeleteFunc(slices.Clone(nodes[1:firstClaim]), func(node snapshot.Node) bool {
		return node.GroupKind() == kinds.Claim
	})
	found.Nodes = append(found.Nodes, tree.UnboundClaims(nodes[:firstClaim], nodes[firstClaim:])...)
	found.Events = tree.EventsOf(slices.Concat(nodes[:1], found.Nodes), events)
	return found
}

// readNodes fills in the objects of nodes, the unhealthy ones first. It returns the events of those, and of the first
// node, which is the root.
func (b *Backend) readNodes(
	app *argocd.Application, nodes []snapshot.Node, byKey map[object.Key]tree.Node,
) []corev1.Event {
	var first, later []*snapshot.Node
	for i, node := range nodes {
		switch {
		case node.IsSecret(): // it would come masked
		case i == 0 || !node.Health.OK() || node.GroupKind() == kinds.ReplicaSet ||
			node.GroupKind() == kinds.AnalysisRun:
			first = append(first, &nodes[i])
		case node.GroupKind() == kinds.ControllerRevision || slices.Contains(tree.OperatorKinds, node.GroupKind()):
			later = append(later, &nodes[i])
		}
	}
	wanted := append(first, later...)
	events, _ := parallel.Map(wanted[:min(len(wanted), fewNodes)], func(node *snapshot.Node) ([]corev1.Event, error) {
		return b.readNode(app, node, byKey[node.Key], node == &nodes[0] || !node.Health.OK()), nil
	})
	return slices.Concat(events...)
}

func (b *Backend) readNode(
	app *argocd.Application, node *snapshot.Node, inTree tree.Node, withEvents bool,
) []corev1.Event {
	var live object.Object
	var events []corev1.Event
	var liveErr, eventsErr error
	parallel.Do(
		func() { liveErr = b.server.live(app, inTree.Key, inTree.Version, &live) },
		func() {
			if withEvents {
				events, eventsErr = b.server.client.Events(b.server.ctx, app.Key, inTree.Key, inTree.UID)
			}
		},
	)
	err := cmp.Or(liveErr, eventsErr)
	gone := cluster.Absent(err) || errors.Is(err, argocdserver.ErrNotInTree)
	if err != nil && !gone {
		b.options.Unread.Add(unread.Object(inTree.Key, err))
	}
	if liveErr == nil && live != nil {
		owner := node.Owner
		*node = tree.NodeOf(live)
		node.Owner = owner
	}
	return slices.DeleteFunc(events, func(e corev1.Event) bool {
		return slices.Contains(tree.RoutineReasons, e.Reason)
	})
}

var errOnlyOwnEvents = errors.New("argocd-server shows only the events of Applications that exist")

// Events implements backend.Backend.
func (b *Backend) Events(about object.Key) ([]corev1.Event, error) {
	if !argocd.IsApplication(about) || about.Name == "" || about.Namespace == "" {
		return nil, errOnlyOwnEvents
	}
	if _, err := (argoObjects{b.server}).application(cluster.ArgoRef(about.Kind, about.Namespace,
		about.Name)); err != nil {
		return nil, errOnlyOwnEvents
	}
	return b.server.client.Events(b.server.ctx, about, object.Key{}, "")
}
