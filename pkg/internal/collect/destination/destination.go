// Package destination reads what the engine asks about the clusters that Applications deploy to, beyond the
// Applications' own objects: served kinds, schemas, autoscalers, webhooks, pods and events.
package destination

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/evidence"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/tree"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/unread"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Source is the part of a backend that a Reader reads from.
type Source interface {
	// Cluster returns the destination with a server URL.
	Cluster(server string) *cluster.Cluster
	// Dependents reads what lies under some objects of one namespace. The results are in the order of the roots.
	Dependents(from *cluster.Cluster, roots []Root) []snapshot.Dependents
	// NoteDiscoveryFailure records that a destination's kinds could not be listed.
	NoteDiscoveryFailure(failure DiscoveryFailure)
	// CompleteCluster adds to a snapshot's cluster what depends on the backend. recorded lists the kinds in the status
	// of the Applications that deploy there.
	CompleteCluster(stored *snapshot.Cluster, recorded []kinds.Kind)
}

// Root is an object of an Application whose pods and events are wanted.
type Root struct {
	App *snapshot.App
	Key object.Key
}

// DiscoveryFailure is a failure to list the kinds of a destination.
type DiscoveryFailure struct {
	Server string
	Err    error
	// HasReads is set when the objects of an Application that deploys there were asked for, and HasRules when such an
	// Application has ignore rules, which cannot be checked without the kinds.
	HasReads, HasRules bool
}

// Reader reads details of destinations, and remembers them. Its Read methods are safe for concurrent use.
type Reader struct {
	source  Source
	objects *evidence.Reader
	reads   *evidence.Reads
	unread  *unread.List

	mu sync.Mutex
	// details has what was read of each destination, by its server.
	details map[string]*snapshot.Cluster
}

// NewReader makes no request.
func NewReader(source Source, objects *evidence.Reader, reads *evidence.Reads, missed *unread.List) *Reader {
	return &Reader{
		source: source, objects: objects, reads: reads, unread: missed, details: map[string]*snapshot.Cluster{},
	}
}

// Read meets a need that is about a destination, and ignores any other.
func (r *Reader) Read(need snapshot.Need) {
	var read func(*cluster.Cluster, snapshot.Need) snapshot.Cluster
	switch need.What {
	case snapshot.NeedLiveObject:
		read = r.liveObject
	case snapshot.NeedList:
		read = r.list
	case snapshot.NeedSchema:
		read = r.schema
	case snapshot.NeedAutoscalers:
		read = r.autoscalers
	case snapshot.NeedWorkloads:
		read = r.uses
	case snapshot.NeedClaims:
		read = r.claims
	case snapshot.NeedKubeVersion:
		read = r.kubeVersion
	case snapshot.NeedMutators:
		read = r.mutators
	default:
		return
	}
	if from := r.source.Cluster(need.Cluster); from.Reachable() {
		r.remember(need.Cluster, read(from, need))
	}
}

// ReadDependents meets every NeedDependents among the needs. It takes them together, so that those of one namespace can
// share requests. appOf returns the Application of a need.
func (r *Reader) ReadDependents(needs []snapshot.Need, appOf func(object.Key) *snapshot.App) {
	type place struct{ server, namespace string }
	roots := map[place][]Root{}
	for _, need := range needs {
		if need.What != snapshot.NeedDependents || need.Key.Namespace == "" {
			continue
		}
		root := Root{App: appOf(need.App), Key: need.Key}
		// A fleet's destinations are spared the requests about ordinary rollouts.
		if r.reads.Fleet() && root.rollingOut() {
			continue
		}
		in := place{server: need.Cluster, namespace: need.Key.Namespace}
		roots[in] = append(roots[in], root)
	}
	parallel.Each(slices.Collect(maps.Keys(roots)), func(in place) {
		if from := r.source.Cluster(in.server); from.Reachable() {
			r.remember(in.server, snapshot.Cluster{Dependents: r.source.Dependents(from, roots[in])})
		}
	})
}

func (root Root) rollingOut() bool {
	app := root.App
	return app.Status.Health.Status == argocd.Progressing && !app.Deleting() && tree.RollingOut(root.Key, app.Tree)
}

// remember adds details to those that are known of a destination.
func (r *Reader) remember(server string, found snapshot.Cluster) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.details[server]
	if known == nil {
		known = &snapshot.Cluster{Schemas: map[string]*kinds.Schema{}, Claims: map[string][]snapshot.Claim{}}
		r.details[server] = known
	}
	maps.Copy(known.Schemas, found.Schemas)
	maps.Copy(known.Claims, found.Claims)
	known.Autoscalers = append(known.Autoscalers, found.Autoscalers...)
	known.Uses = append(known.Uses, found.Uses...)
	known.Objects = append(known.Objects, found.Objects...)
	known.Dependents = append(known.Dependents, found.Dependents...)
	known.KubeVersion = cmp.Or(found.KubeVersion, known.KubeVersion)
	if found.Mutators != nil {
		known.Mutators = found.Mutators
	}
}
