package kube

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/argoproj/argo-cd/v2/common"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/healthcheck"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/install"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/sorted"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/unread"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// clusterSecretLabel selects the Secrets that register clusters.
const clusterSecretLabel = common.LabelKeySecretType + "=" + common.LabelValueSecretTypeCluster

// ArgoNamespaces returns --argocd-namespace, or else the namespaces that have an argocd-cm.
func (b *Backend) ArgoNamespaces() []string { return b.argoNamespaces() }

// GuessedNamespaces implements install.Source.
func (b *Backend) GuessedNamespaces() []string {
	return install.GuessNamespaces(b.kubeconfig.namespace, b.options.ArgoNamespace)
}

// findArgoNamespaces lists argocd-cm across the cluster. For a user who may not, it tries the guessed namespaces.
func (b *Backend) findArgoNamespaces() []string {
	if b.options.ArgoNamespace != "" {
		return []string{b.options.ArgoNamespace}
	}
	var namespaces []string
	configMaps := apiserver.Core("configmaps", "", "")
	found, err := cluster.ListMetadata(b.hub.Client, configMaps, cluster.ByName(argocd.SettingsName))
	for _, settings := range found {
		namespaces = append(namespaces, settings.Namespace)
	}
	if err != nil {
		guesses := b.GuessedNamespaces()
		_, errs := parallel.Map(guesses, b.getSettings)
		for i, guess := range guesses {
			if errs[i] == nil {
				namespaces = append(namespaces, guess)
			}
		}
	}
	return sorted.Unique(namespaces...)
}

func (b *Backend) getSettings(namespace string) (object.Object, error) {
	var settings object.Object
	err := b.hub.Client.Get(apiserver.Core("configmaps", namespace, argocd.SettingsName), &settings)
	return settings, err
}

// ReadPolicy implements backend.Backend.
func (b *Backend) ReadPolicy(namespace string) (object.Object, error) {
	var policy object.Object
	err := b.hub.Client.Get(apiserver.Core("configmaps", namespace, argocd.PolicyName), &policy)
	return policy, err
}

// CanI has no answer, since a user of Kubernetes is nobody to Argo CD.
func (b *Backend) CanI(_, _, _ string) (bool, error) {
	return false, errors.New("a kubeconfig does not say who you are in Argo CD")
}

// ReadInstall reads argocd-cm and the controllers' workloads.
func (b *Backend) ReadInstall(namespace string) *install.Install {
	client := b.hub.API
	in := &install.Install{Install: &argocd.Install{Namespace: namespace}}
	cache := newRedisCache(b.ctx, client, namespace)
	if b.options.UseCache {
		client.PrepareForward()
		go func() { _, _ = cache.usualPods() }() // open reports the error
	}
	var settings object.Object
	var found controllers
	parallel.Do(
		func() { settings, in.SettingsErr = b.getSettings(namespace) },
		func() { found, in.ControllersErr = readControllers(client, namespace) },
	)
	if in.SettingsErr == nil {
		in.ConfigMap = install.TrimSettings(namespace, settings)
		in.BuildOptionsRead = true
		in.Operator = b.operatorOf(settings)
	}
	in.Params = found.params()
	in.HealthChecks = healthcheck.New(settings)
	in.Version = found.version(settings)
	if !in.Version.Known() {
		in.Version = versionBySchema(client)
		in.VersionFromCRDs = in.Version.Known()
	}
	cache.settings = found.redis()
	in.OpenCache = sync.OnceValues(cache.open)
	in.ListClusters = sync.OnceValues(func() ([]argocd.ClusterSecret, error) {
		return clusterSecrets(client, namespace)
	})
	in.SkipsClusters = sync.OnceValue(func() bool {
		return in.Version.Has(argocd.SkipsClusters) && anyClusterSkipped(client, namespace)
	})
	go in.SkipsClusters()
	return in
}

// operatorOf returns the ArgoCD object that owns argocd-cm, or nil.
func (b *Backend) operatorOf(settings object.Object) object.Object {
	owner := metav1.GetControllerOf(settings.Unstructured())
	if owner == nil || owner.Kind != argocd.KindOperator {
		return nil
	}
	key := cluster.ReferencedKey(owner.APIVersion, owner.Kind, settings.Key().Namespace, owner.Name)
	live, err := b.hub.Get(key, "")
	if err != nil {
		b.options.Unread.Add(unread.Object(key, err))
	}
	return install.TrimOperator(live, key, owner.APIVersion)
}

// clusterSecrets returns the registered clusters, without their credentials.
func clusterSecrets(client *apiserver.Client, namespace string) ([]argocd.ClusterSecret, error) {
	secrets, err := cluster.List[corev1.Secret](client, apiserver.Core("secrets", namespace, ""),
		apiserver.Query{Labels: clusterSecretLabel})
	if err != nil {
		return nil, err
	}
	clusters := []argocd.ClusterSecret{}
	for _, secret := range secrets {
		field := func(name string) string { return string(secret.Data[name]) }
		clusters = append(clusters, argocd.ClusterSecret{
			Secret: secret.Name, Name: field("name"), Server: strings.TrimRight(field("server"), "/"),
			Project: field("project"), Namespaces: argocd.SplitNames(field("namespaces")),
			Labels: secret.Labels, Annotations: install.WithoutSecretCopies(secret.Annotations),
		})
	}
	slices.SortFunc(clusters, func(a, b argocd.ClusterSecret) int { return strings.Compare(a.Secret, b.Secret) })
	return clusters, nil
}

// anyClusterSkipped reports whether a cluster has the skip-reconcile annotation. It reads only the Secrets' metadata.
// Most users may not, and then no cluster counts as skipped.
func anyClusterSkipped(client *apiserver.Client, namespace string) bool {
	query := apiserver.Query{
		Labels: clusterSecretLabel, MetadataOnly: true,
	}
	secrets, _ := cluster.List[metav1.PartialObjectMetadata](client, apiserver.Core("secrets", namespace, ""), query)
	return slices.ContainsFunc(secrets, func(secret metav1.PartialObjectMetadata) bool {
		return secret.Annotations[argocd.AnnotationSkipReconcile] != ""
	})
}

// newestFields names, for each release that added one, a field of an Application or an ApplicationSet.
var newestFields = []struct{ release, kind, field string }{
	{"3.6", argocd.KindApplication, "spec.source.directory.disableExtensionFilter"},
	{"3.5", argocd.KindApplication, "spec.source.tagPrefix"},
	{"3.4", argocd.KindApplicationSet, "status.health"},
	{"3.3", argocd.KindApplication, "spec.sourceHydrator.drySource.helm"},
	{"3.2", argocd.KindApplication, "spec.syncPolicy.retry.refresh"},
	{"3.1", argocd.KindApplication, "spec.syncPolicy.automated.enabled"},
	{"3.0", argocd.KindApplication, "spec.source.kustomize.ignoreMissingComponents"},
	{"2.14", argocd.KindApplication, "spec.sourceHydrator"},
	{"2.13", argocd.KindApplication, "spec.source"},
}

// versionBySchema tells Argo CD's release from the fields of its CRDs. That needs no permission, and cannot tell the
// patch release.
func versionBySchema(client *apiserver.Client) argocd.Version {
	schemas := map[string]*kinds.Schema{}
	for _, kind := range []string{argocd.KindApplication, argocd.KindApplicationSet} {
		// A schema that cannot be read is nil, which has no field.
		schemas[kind], _ = client.Schema(schema.GroupVersionKind{Group: argocd.Group, Version: "v1alpha1", Kind: kind})
	}
	for _, newest := range newestFields {
		if field, _ := schemas[newest.kind].At(object.At(strings.Split(newest.field, ".")...)); field != nil {
			version, _ := argocd.ParseVersion(newest.release)
			return version
		}
	}
	return argocd.Version{}
}
