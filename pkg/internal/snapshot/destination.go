package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
)

// Destination returns the cluster of an Application that was not read. Where no other deploys there, nothing is known
// of it but the built-in kinds.
func (x *Index) Destination(install *argocd.Install, to argocd.Destination) *Cluster {
	server := strings.TrimRight(to.Server, "/")
	at := slices.IndexFunc(install.Clusters, func(c argocd.ClusterSecret) bool { return c.Name == to.Name })
	if server == "" && at >= 0 {
		server = install.Clusters[at].Server
	} else if to.IsInCluster() {
		server = argocd.InCluster
	}
	server = cmp.Or(server, to.Name)
	if x.clusters[server] == nil {
		x.clusters[server] = &Cluster{Server: server, Catalog: kinds.BuiltIn()}
	}
	return x.clusters[server]
}

// PutInstall replaces an Argo CD in a fork.
func (x *Index) PutInstall(install *argocd.Install) { x.installs[install.Namespace] = install }

// PutCluster replaces a destination in a fork.
func (x *Index) PutCluster(cluster *Cluster) {
	x.clusters = maps.Clone(x.clusters)
	x.clusters[cluster.Server] = cluster
}
