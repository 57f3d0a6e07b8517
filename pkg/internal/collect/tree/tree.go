// Package tree turns Argo CD's resource tree, live objects and events into the nodes that a snapshot stores under an
// Application's objects. It keeps what a diagnosis needs, and nothing that a container wrote.
package tree

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Node is Argo CD's ResourceNode.
type Node struct {
	object.Key
	Version    string       `json:"version"`
	UID        string       `json:"uid"`
	ParentRefs []object.Key `json:"parentRefs"`
	Info       []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"info"`
	Images    []string      `json:"images"`
	Health    argocd.Health `json:"health"`
	CreatedAt time.Time     `json:"createdAt"`
}

// kubeletReasons matches the reasons of a pod whose message Kubernetes wrote. Any other message may be the end of a
// container's log.
var kubeletReasons = regexp.MustCompile(`^(Init:)?(ErrImage\w+|\w+BackOff|CreateContainer\w*Error|Evicted)$`)

// exitMessage matches the message that Argo CD writes for a container that left none.
var exitMessage = regexp.MustCompile(`^container "[^"]+" failed with exit code \d+$`)

// Healths is the health of each object in a resource tree, which includes the results of Lua checks. It is nil when
// there is no tree.
type Healths map[object.Key]argocd.Health

// Parse reads the shards of a resource tree. Without a valid shard, both results are nil.
func Parse(shards [][]byte) (nodes []snapshot.Node, healths Healths) {
	for _, shard := range shards {
		var parsed struct {
			Nodes []*Node `json:"nodes"`
		}
		if object.Unmarshal(shard, &parsed) != nil || slices.Contains(parsed.Nodes, nil) {
			continue
		}
		if healths == nil {
			healths = make(Healths, len(parsed.Nodes))
		}
		nodes = slices.Grow(nodes, len(parsed.Nodes))
		for _, n := range parsed.Nodes {
			node := n.Stored()
			nodes = append(nodes, node)
			healths[n.Key] = node.Health
		}
	}
	slices.SortFunc(nodes, func(a, b snapshot.Node) int { return a.Compare(b.Key) })
	return nodes, healths
}

// Stored returns the node as a snapshot stores it.
func (n Node) Stored() snapshot.Node {
	node := snapshot.Node{Key: n.Key, Created: n.CreatedAt, Health: n.Health}
	if len(n.ParentRefs) > 0 {
		node.Owner = n.ParentRefs[0]
	}
	for _, info := range n.Info {
		switch info.Name {
		case "Status Reason":
			node.Reason = info.Value
			node.Images = n.Images
		case "Revision":
			node.Revision, _ = strconv.Atoi(strings.TrimPrefix(info.Value, "Rev:")) // anything else is no revision
		}
	}
	if n.GroupKind() == kinds.Pod {
		mayBeLog := !kubeletReasons.MatchString(node.Reason) && !exitMessage.MatchString(n.Health.Message)
		if mayBeLog {
			node.Health.Message = ""
		}
	}
	return node
}

// UnhealthyPart returns the nodes that lie under an Application's unhealthy objects and its hooks.
func UnhealthyPart(app *argocd.Application, nodes []snapshot.Node, healths Healths) []snapshot.Node {
	if !app.Troubled() {
		return nil
	}
	roots := app.Hooks()
	for _, r := range app.Status.Resources {
		if r.Health.Troubles(r.Key) || healths[r.Key].Troubles(r.Key) {
			roots = append(roots, r.Key)
		}
	}
	return snapshot.Under(nodes, roots...)
}

// RollingOut reports whether an object is a Deployment whose ReplicaSets are in the tree, with no sign of a fault.
func RollingOut(key object.Key, nodes []snapshot.Node) bool {
	below := snapshot.Under(nodes, key)
	faulty := func(n snapshot.Node) bool {
		return n.Health.Status == argocd.Degraded || (n.GroupKind() == kinds.Pod && !n.Health.OK())
	}
	return key.GroupKind() == kinds.Deployment && len(below) > 0 && !slices.ContainsFunc(below, faulty)
}

// OnlyRollingOut reports whether such rollouts are all that keeps an Application from being Healthy.
func OnlyRollingOut(app *argocd.Application, nodes []snapshot.Node, healths Healths) bool {
	return healths != nil && !slices.ContainsFunc(app.Status.Resources, func(r argocd.ResourceStatus) bool {
		return healths[r.Key].Unhealthy() && !RollingOut(r.Key, nodes)
	})
}
