package snapshot

import "github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"

// Need is something that an analysis looked for, and that a session can still read.
type Need struct {
	What What
	// App is the Application or ApplicationSet that the need is about.
	App object.Key
	// Cluster is a destination's server, and Key an object, kind or namespace in it.
	Cluster string
	Key     object.Key
	Version string
	RepoURL string
	// Permission is a resource, an action and an object, with PermissionSeparator between them.
	Permission string
	// AtMost gives up on a longer list. Zero is no limit.
	AtMost int
}

// What is the type of a Need.
type What int

// The types of Need.
const (
	// NeedOwner is an Application or ApplicationSet, with its own owners.
	NeedOwner What = iota
	// NeedGenerated is every Application of an ApplicationSet.
	NeedGenerated
	NeedAllApps
	NeedAllSets
	// NeedAppsOfRepo is every Application and ApplicationSet that reads a repository.
	NeedAppsOfRepo
	// NeedComparison is those of an Application's objects that differ, or that a rule selects.
	NeedComparison
	NeedAllObjects
	// NeedObject is one object of an Application, and NeedLiveObject one that it does not list.
	NeedObject
	NeedLiveObject
	// NeedList is the objects of the kind in Key, in its namespace.
	NeedList
	NeedSchema
	// NeedAutoscalers, NeedWorkloads and NeedClaims are those of a namespace.
	NeedAutoscalers
	NeedWorkloads
	NeedClaims
	// NeedMutators is a cluster's mutating webhooks and admission policies.
	NeedMutators
	// NeedKubeVersion is the version of a cluster.
	NeedKubeVersion
	// NeedDependents is the pods and the events under one object of an Application.
	NeedDependents
	// NeedPolicy is argocd-rbac-cm, and NeedPermission what argocd-server says of one of its caller's rights.
	NeedPolicy
	NeedPermission
	// NeedPast is the history and the events of the Application or ApplicationSet in Key.
	NeedPast
)

// PermissionSeparator joins the parts of Need.Permission.
const PermissionSeparator = "\n"

// Needs collects what an analysis lacks. A nil Needs belongs to a snapshot that cannot grow.
type Needs struct {
	seen    map[Need]bool
	pending []Need
}

// Add notes a need, unless it was noted before.
func (n *Needs) Add(need Need) {
	if n == nil || n.seen[need] {
		return
	}
	if n.seen == nil {
		n.seen = map[Need]bool{}
	}
	n.seen[need] = true
	n.pending = append(n.pending, need)
}

// Pending reports whether an answer given now would be thrown away for a better one.
func (n *Needs) Pending() bool { return n != nil && len(n.pending) > 0 }

// Take hands over the needs that were noted since the last call.
func (n *Needs) Take() []Need {
	if n == nil {
		return nil
	}
	needs := n.pending
	n.pending = nil
	return needs
}
