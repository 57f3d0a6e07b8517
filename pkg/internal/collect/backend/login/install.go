package login

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/healthcheck"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/argocdserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/install"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/inventory"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/sorted"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// ArgoNamespaces returns the one that argocd-server names, or else --argocd-namespace.
func (b *Backend) ArgoNamespaces() []string {
	settings, _ := b.server.settings() // the install reports the error
	return sorted.Unique(cmp.Or(settings.Namespace, b.options.ArgoNamespace))
}

// GuessedNamespaces implements install.Source.
func (b *Backend) GuessedNamespaces() []string {
	return install.GuessNamespaces(b.options.Namespace, b.options.ArgoNamespace)
}

// ReadInstall returns what argocd-server says of its Argo CD.
func (b *Backend) ReadInstall(namespace string) *install.Install {
	version, _ := b.server.version() // with an error, the version is unknown
	in := &install.Install{
		Install:        &argocd.Install{Namespace: namespace, Version: version, SettingsFromServer: true},
		ControllersErr: errNotShown,
		ListClusters:   sync.OnceValues(b.registeredClusters),
		// The annotation is rare, and the list of clusters is large, so it is not looked for.
		SkipsClusters: func() bool { return false },
	}
	var settings object.Object
	shown, err := b.server.settings()
	if err == nil {
		settings = object.Object{"data": shown.Data(version)}
		in.ConfigMap = install.TrimSettings(namespace, settings)
	}
	in.SettingsErr = err
	in.HealthChecks = healthcheck.New(settings)
	return in
}

// ReadPolicy fails, since argocd-server has no call for it.
func (b *Backend) ReadPolicy(string) (object.Object, error) {
	return nil, errors.New("argocd-server does not show it; leave out --subject to ask about this login")
}

// CanI implements backend.Backend.
func (b *Backend) CanI(resource, action, name string) (bool, error) {
	if strings.Contains(action, "/") {
		return false, errors.New("argocd-server answers for whole Applications only, so this takes a kubeconfig")
	}
	return b.server.client.CanI(b.server.ctx, resource, action, name)
}

// registeredClusters returns all of them or none. A cluster generator that ran on only some would seem to delete the
// Applications of the others.
func (b *Backend) registeredClusters() ([]argocd.ClusterSecret, error) {
	var listed []argocdserver.Cluster
	var listErr, permissionErr error
	parallel.Do(
		func() { listed, listErr = b.server.clusters() },
		func() { permissionErr = b.server.canGetAll("clusters") },
	)
	if err := cmp.Or(listErr, permissionErr); err != nil {
		return nil, err
	}
	clusters := []argocd.ClusterSecret{}
	for _, c := range listed {
		// The list has Argo CD's own cluster even when no Secret registers it.
		isHub := c.Server == argocd.InCluster && c.Name == install.InClusterName
		customized := len(c.Labels) > 0 || len(c.Annotations) > 0 || c.Project != ""
		if isHub && !customized {
			continue
		}
		clusters = append(clusters, argocd.ClusterSecret{
			Name: c.Name, Server: strings.TrimRight(c.Server, "/"), Project: c.Project,
			Labels: c.Labels, Annotations: install.WithoutSecretCopies(c.Annotations),
		})
	}
	slices.SortFunc(clusters, func(a, b argocd.ClusterSecret) int { return strings.Compare(a.Name, b.Name) })
	return clusters, nil
}

// dropPartialClusters makes an install's clusters unknown if an Application deploys to one that is not listed. A
// generator that ran on the rest would seem to delete that Application.
func (b *Backend) dropPartialClusters(stored *argocd.Install, taken *snapshot.Snapshot) {
	if stored.Clusters == nil {
		return
	}
	listed, _ := b.server.clusters() // it has succeeded, since stored.Clusters came from it
	for _, app := range taken.Apps {
		_, invalid := app.Status.Condition(argocd.ConditionInvalidSpec)
		isDestination := func(c argocdserver.Cluster) bool { return c.Is(app.Spec.Destination) }
		if !invalid && app.Status.Sync.Status != "" && !slices.ContainsFunc(listed, isDestination) {
			stored.Clusters = nil
			b.options.Unread.Optional("the clusters registered in namespace", stored.Namespace,
				errors.New("this login may not see all that Applications deploy to"))
			return
		}
	}
	if slices.ContainsFunc(taken.Sets, install.HasClusterGenerator) {
		b.options.Unread.Optional("any other clusters", "", inventory.ErrDenyRulesUnknown)
	}
}
