package argocd

import (
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-cd/v2/applicationset/utils"
	"github.com/argoproj/argo-cd/v2/common"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/glob"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// SettingsName is the ConfigMap that holds Argo CD's settings.
const SettingsName = "argocd-cm"

// PolicyName is the ConfigMap that holds its RBAC policy.
const PolicyName = "argocd-rbac-cm"

// Install is one installation of Argo CD: its release and its settings.
type Install struct {
	Namespace string  `json:"namespace"`
	Version   Version `json:"version,omitzero"`
	// VersionFromCRDs is set when the controller's image could not be read. The CRDs show no patch release, and
	// may be newer than the controller.
	VersionFromCRDs bool `json:"versionFromCRDs,omitempty"`
	// Operator is the ArgoCD object from which the operator writes argocd-cm, less the keys that no answer uses.
	Operator object.Object `json:"operator,omitempty"`
	// ConfigMap is argocd-cm, less the keys that no answer uses. It is nil when it was not read.
	ConfigMap object.Object `json:"configMap,omitempty"`
	// Policy is argocd-rbac-cm. It is nil when it was not read, and PolicyUnread says why if that was tried.
	Policy       object.Object `json:"policy,omitempty"`
	PolicyUnread string        `json:"policyUnread,omitempty"`
	// SettingsFromServer is set when ConfigMap was rebuilt from the settings that argocd-server shows. The real
	// argocd-cm may write its keys in another form, and its owner is not known.
	SettingsFromServer bool `json:"settingsFromServer,omitempty"`
	// BuildOptionsRead is set when ConfigMap would have kustomize.buildOptions if argocd-cm had.
	BuildOptionsRead bool `json:"buildOptionsRead,omitempty"`
	// Params holds the controllers' settings under their argocd-cmd-params-cm keys, whether they
	// came from there, from a flag or from the environment. It is nil when none could be read.
	Params   map[string]string `json:"params"`
	Projects []Project         `json:"projects,omitempty"`
	// Clusters is nil when the cluster Secrets were not read.
	Clusters []ClusterSecret `json:"clusters"`
	// Repositories is known only from files. The Secrets of repositories are never read from a cluster.
	Repositories []ScopedRepository `json:"-"`
}

// ClusterSecret is a registered cluster, without its credentials.
type ClusterSecret struct {
	// Secret is empty when argocd-server listed the cluster.
	Secret      string            `json:"secret"`
	Name        string            `json:"name"`
	Server      string            `json:"server"`
	Project     string            `json:"project,omitempty"`
	Namespaces  []string          `json:"namespaces,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Keys of argocd-cm.
const (
	SettingBuildOptions   = "kustomize.buildOptions"
	SettingReconciliation = "timeout.reconciliation"
	SettingTrackingMethod = "application.resourceTrackingMethod"
	SettingInCluster      = "cluster.inClusterEnabled"
)

// RepositorySettings are the keys of argocd-cm that declared repositories before 3.0. They only refer to credentials.
var RepositorySettings = []string{"repositories", "repository.credentials", "helm.repositories"}

// The keys of Install.Params.
const (
	ParamApplicationNamespaces = "application.namespaces"
	ParamServerSideDiff        = "controller.diff.server.side"
	ParamHealTimeout           = "controller.self.heal.timeout.seconds"
	ParamHealBackoff           = "controller.self.heal.backoff.timeout.seconds"
	ParamHealFactor            = "controller.self.heal.backoff.factor"
	ParamHealCap               = "controller.self.heal.backoff.cap.seconds"
	ParamRedisDB               = "redis.db"
	ParamRedisPrefix           = "redis.key.prefix"
	ParamSetPolicy             = "applicationsetcontroller.policy"
	ParamSetPolicyOverride     = "applicationsetcontroller.enable.policy.override"
	ParamSetDryRun             = "applicationsetcontroller.dryrun"
	ParamNewFileGlobbing       = "applicationsetcontroller.enable.new.git.file.globbing"
	ParamProgressiveSyncs      = "applicationsetcontroller.enable.progressive.syncs"
	ParamPreservedAnnotations  = "applicationsetcontroller.global.preserved.annotations"
	ParamPreservedLabels       = "applicationsetcontroller.global.preserved.labels"
)

// SettingsKey identifies the install's argocd-cm.
func (i *Install) SettingsKey() object.Key {
	return object.Key{Kind: "ConfigMap", Namespace: i.Namespace, Name: SettingsName}
}

// PolicyKey identifies the install's argocd-rbac-cm.
func (i *Install) PolicyKey() object.Key {
	return object.Key{Kind: "ConfigMap", Namespace: i.Namespace, Name: PolicyName}
}

// Setting returns one key of argocd-cm.
func (i *Install) Setting(key string) string { return i.ConfigMap.Text("data", key) }

// LacksBuildOption reports whether kustomize.buildOptions is known not to have a word.
func (i *Install) LacksBuildOption(word string) bool {
	options := i.Setting(SettingBuildOptions)
	return (i.BuildOptionsRead || options != "") && !strings.Contains(options, word)
}

// Enabled reads a boolean parameter.
func (i *Install) Enabled(param string) bool {
	enabled, _ := strconv.ParseBool(i.Params[param])
	return enabled
}

// Number reads a numeric parameter.
func (i *Install) Number(param string, otherwise int) int {
	if n, err := strconv.Atoi(i.Params[param]); err == nil {
		return n
	}
	return otherwise
}

// Names reads a comma-separated parameter.
func (i *Install) Names(param string) []string { return SplitNames(i.Params[param]) }

// SplitNames reads a comma-separated list.
func SplitNames(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

// Watches reports whether the controller reconciles Applications in a namespace.
func (i *Install) Watches(namespace string) bool {
	return namespace == i.Namespace ||
		glob.MatchStringInList(i.Names(ParamApplicationNamespaces), namespace, glob.REGEXP)
}

// Project returns the project with this name.
func (i *Install) Project(name string) (Project, bool) {
	at := slices.IndexFunc(i.Projects, func(p Project) bool { return p.Metadata.Name == name })
	if at < 0 {
		return Project{}, false
	}
	return i.Projects[at], true
}

// SetPolicy returns what the ApplicationSet controller may do to the Applications that an ApplicationSet generates.
func (i *Install) SetPolicy(set *ApplicationSet) v1alpha1.ApplicationsSyncPolicy {
	override := i.Enabled(ParamSetPolicyOverride)
	if i.Params[ParamSetPolicyOverride] == "" {
		override = i.Params[ParamSetPolicy] == ""
	}
	policy, known := utils.Policies[i.Params[ParamSetPolicy]]
	if !known {
		policy = v1alpha1.ApplicationsSyncPolicySync
	}
	return utils.DefaultPolicy(&set.Spec.SyncPolicy, policy, override)
}

// UsesRollingSync reports whether RollingSync, and not automated sync, syncs an ApplicationSet's Applications.
func (i *Install) UsesRollingSync(set *ApplicationSet) bool {
	strategy := set.Spec.Strategy
	requested := strategy.Type == "RollingSync" && len(strategy.RollingSync.Steps) > 0
	return requested && i.Enabled(ParamProgressiveSyncs)
}

// SkipsCluster returns the cluster Secret whose skip-reconcile annotation stops the Applications of a destination.
// Mirrors IsManagedCluster in controller/sharding/cache.go.
func (i *Install) SkipsCluster(to Destination) (secret string, skipped bool) {
	for _, cluster := range i.Clusters {
		skip, _ := strconv.ParseBool(cluster.Annotations[AnnotationSkipReconcile])
		byServer := cluster.Server == strings.TrimRight(to.Server, "/")
		byName := to.Server == "" && cluster.Name == to.Name
		if skip && i.Version.Has(SkipsClusters) && (byServer || byName) {
			return cluster.Secret, true
		}
	}
	return "", false
}

// ReadClusterSecret returns the cluster that a Secret's manifest registers, without its credentials.
func ReadClusterSecret(secret object.Object) (ClusterSecret, bool) {
	if secretType(secret) != common.LabelValueSecretTypeCluster {
		return ClusterSecret{}, false
	}
	annotations := secret.Unstructured().GetAnnotations()
	delete(annotations, object.LastApplied)
	return ClusterSecret{
		Secret:      secret.Key().Name,
		Name:        secretValue(secret, "name"),
		Server:      strings.TrimRight(secretValue(secret, "server"), "/"),
		Project:     secretValue(secret, "project"),
		Namespaces:  SplitNames(secretValue(secret, "namespaces")),
		Labels:      secret.Unstructured().GetLabels(),
		Annotations: annotations,
	}, true
}
