package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/common"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Change describes a difference between releases. docs/versions.md is generated from these.
type Change struct {
	Feature Feature
	Text    string
}

// Changes describes each Feature that a user can notice.
var Changes = []Change{
	{TracksByAnnotation, "objects are tracked by annotation, and not by label"},
	{IgnoresEveryStatus, "`/status` is ignored on every kind, and a CRD's `preserveUnknownFields` no longer is"},
	{ShipsExclusions, "the stock `argocd-cm` excludes Endpoints, EndpointSlices and several other kinds"},
	{DropsSettingsRepositories, "repositories in `argocd-cm` are not read"},
	{EnforcesInClusterSwitch, "`cluster.inClusterEnabled: false` stops the Applications that deploy there"},
	{KeepsHealthInCache, "the health of objects is not in the Application's status"},
	{ChecksDefinitions, "a CustomResourceDefinition has a health"},
	{AlwaysAppliesNestedFilters, "the selectors of nested generators always apply"},
	{EnforcesLogs, "logs need a right of their own"},
	{SeparatesObjectRights, "`update` and `delete` on an Application do not cover its objects"},
	{ExportsProjectName, "tools get `ARGOCD_APP_PROJECT_NAME`"},
	{ReadsAutomatedEnabled, "`automated.enabled` is read"},
	{MigratesClientSideApply, "a server-side apply takes over the fields of `kubectl apply`"},
	{SkipsDryRunForApplication, "`SkipDryRunOnMissingResource` works on the Application"},
	{SyncsMultiSourceSpecEdits, "a change to `spec.sources` alone starts a sync"},
	{CountsResultlessAttempts, "an operation with no result counts as an attempt"},
	{RefreshesOnRetry, "`retry.refresh` is read"},
	{ChecksCronJobs, "a CronJob whose last run failed is Degraded"},
	{RefusesHydratingRoot, "the source hydrator does not write to the top of a repository"},
	{CoolsSelfHealDown, "the self-heal backoff starts again after 330 quiet seconds"},
	{HasLargeSetDefinition, "the ApplicationSet CRD is too large for a client-side apply"},
	{ReadsReplaceFromLive, "`Replace` and `Force` are read from the live object too"},
	{RollingSyncSetsEnabled, "RollingSync sets `enabled: false`, and does not remove `automated`"},
	{IgnoresPathsWhenShallow, "`manifest-generate-paths` counts for nothing in a repository with a `depth`"},
	{SyncsUnwatchedLater, "after a commit outside `manifest-generate-paths`, a live change can start the sync"},
	{LabelsPatchVersion, "a cluster's version label is `v1.34.3`, and not `1.34`"},
	{RestoresUnignored, "`RespectIgnoreDifferences` freezes a list only when Git declares the ignored field"},
	{PruneOptionsOnApplication, "`Prune` and `Delete` options count on the Application, and an object's beat those"},
	{IsMissingOnlyIfAllAre, "an Application is Missing only when all its objects are"},
	{SelectsOnClusterLabels, "a post-selector matches cluster labels under Go templates"},
	{LeavesGeneratorValues, "a matrix's second generator sees the first's `values`"},
	{ExpandsValueFileGlobs, "`valueFiles` takes globs"},
	{SkipsClusters, "`skip-reconcile` works on a cluster Secret"},
	{WatchesPathsOfGitTypeOnly, "`manifest-generate-paths` needs the repository's `type: git`"},
	{ShowsStaleTrackingID, "another Application's tracking ID is a difference, also beside the instance label"},
	{SkipsUnchangedRevision, "a commit that changes no manifest may start no sync"},
	{WipesEmptyLeftovers, "`ignoreApplicationDifferences` loses a value whose parent map the template lacks"},
	{DiffsServerSideUnderSSA, "`ServerSideApply=true` implies a server-side diff"},
	{DropsForceUnderSSA, "`Force=true` under server-side apply is dropped, where before it fails the sync"},
	{ReadsIgnoreAnnotation, "the `ignore-differences` annotation is read"},
	{ReadsResourceSelectors, "`resource.selectors` is read"},
	{AcceptsAnyInstallationID, "an install with no `installationID` claims objects that have one"},
	{HasTplFunction, "templates have the function `tpl`, which is not run here"},
	{NormalizesEverySource, "an empty tool block in `sources` chooses no tool"},
	{ReadsAnyExtension, "`directory.disableExtensionFilter` is read"},
}

// String names the releases that have the feature.
func (f Feature) String() string {
	name := func(v Version) string { return strings.TrimSuffix(v.String(), ".0") }
	var spans []string
	for _, span := range f {
		if span[1] == future {
			spans = append(spans, name(span[0]))
		} else {
			spans = append(spans, name(span[0])+" until "+name(span[1]))
		}
	}
	return strings.Join(spans, ", ")
}

// Hint is a change that affects something outside the estate, such as a client. Only a setting shows that it may
// matter.
type Hint struct {
	Feature Feature
	// Setting is a key of argocd-cm, and Word is a part of its value. With no Word, any value counts.
	Setting, Word string
	Text          string
}

// Hints lists those changes.
var Hints = []Hint{
	{since(3, 0), "dex.config", "", "a Dex user's RBAC subject is its `user_id`, and no longer the `sub` claim"},
	{KeepsHealthInCache, "resource.customizations.health.argoproj.io_Application", "", "a check or a script that " +
		"reads `.status.resources[].health` finds none"},
	{since(3, 1), "oidc.config", "enablePKCEAuthentication", "with PKCE, the identity provider must accept " +
		"`/auth/callback` as a redirect"},
	{since(3, 4), "dex.config", "", "Dex starts even if one of its connectors fails"},
	{since(3, 5), "extension.config", "", "UI extensions must be built for React 19"},
	{since(3, 5), "application.sync.impersonation.enabled", "true", "impersonation also covers logs, events and " +
		"actions, so the service accounts need those rights"},
}

// IsHinted reports whether a key of argocd-cm matters only to hints.
func IsHinted(setting string) bool {
	return !strings.HasPrefix(setting, "application.") && !strings.HasPrefix(setting, "resource.") &&
		slices.ContainsFunc(Hints, func(hint Hint) bool { return hint.Setting == setting })
}

// HintedPart returns all that hints need of a setting's value. The rest may contain credentials.
func HintedPart(setting, value string) string {
	part := "set"
	for _, hint := range Hints {
		if hint.Setting == setting && hint.Word != "" && strings.Contains(value, hint.Word) {
			part += " " + hint.Word
		}
	}
	return part
}

// Applies reports whether an upgrade brings the change, and the install's settings hint at it.
func (h Hint) Applies(install *Install, to Version) bool {
	return install.Version.Gains(h.Feature, to) && install.ConfigMap.Has(object.At("data", h.Setting)) &&
		strings.Contains(install.Setting(h.Setting), h.Word)
}

// StockExclusions is resource.exclusions in the manifests and the chart of a release with ShipsExclusions.
const StockExclusions = `- {apiGroups: ["", discovery.k8s.io], kinds: [Endpoints, EndpointSlice]}
- {apiGroups: [coordination.k8s.io], kinds: [Lease]}
- apiGroups: [authentication.k8s.io, authorization.k8s.io]
  kinds: [SelfSubjectReview, TokenReview, LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview,
    SubjectAccessReview]
- {apiGroups: [certificates.k8s.io], kinds: [CertificateSigningRequest]}
- {apiGroups: [cert-manager.io], kinds: [CertificateRequest]}
- {apiGroups: [cilium.io], kinds: [CiliumIdentity, CiliumEndpoint, CiliumEndpointSlice]}
- apiGroups: [kyverno.io, reports.kyverno.io, wgpolicyk8s.io]
  kinds: [PolicyReport, ClusterPolicyReport, EphemeralReport, ClusterEphemeralReport, AdmissionReport,
    ClusterAdmissionReport, BackgroundScanReport, ClusterBackgroundScanReport, UpdateRequest]
`

// WithSetting returns a copy of the install with one key of argocd-cm set.
func (i *Install) WithSetting(key, value string) *Install {
	changed := *i
	if settings, err := i.ConfigMap.With(object.SetTo(object.At("data", key), value)); err == nil {
		changed.ConfigMap = settings
	}
	return &changed
}

// UpgradedTo returns the install as the stock manifests or the chart of another release leave it. The settings that it
// has stay. kubeVersion returns the version of a registered cluster, or "".
func (i *Install) UpgradedTo(to Version, kubeVersion func(server string) string) *Install {
	upgraded := new(*i)
	const exclusions = "resource.exclusions"
	if i.Version.Gains(ShipsExclusions, to) && i.Operator == nil && !i.ConfigMap.Has(object.At("data", exclusions)) {
		upgraded = i.WithSetting(exclusions, StockExclusions)
	}
	upgraded.Version = to
	if i.Version.Gains(LabelsPatchVersion, to) {
		upgraded.RelabelClusters(kubeVersion)
	}
	return upgraded
}

// RelabelClusters gives each cluster that asks for it the version label that the controller writes.
// Mirrors updateClusterLabels in controller/clusterinfoupdater.go.
func (i *Install) RelabelClusters(kubeVersion func(server string) string) {
	i.Clusters = slices.Clone(i.Clusters)
	for at, cluster := range i.Clusters {
		labelled := cluster.Labels[common.LabelKeyClusterKubernetesVersion]
		running, err := version.ParseGeneric(cmp.Or(kubeVersion(cluster.Server), labelled))
		if err != nil || cluster.Labels[common.LabelKeyAutoLabelClusterInfo] != "true" {
			continue
		}
		label := fmt.Sprintf("%d.%d", running.Major(), running.Minor())
		if i.Version.Has(LabelsPatchVersion) {
			label = fmt.Sprintf("v%s.%d", label, running.Patch())
		}
		i.Clusters[at].Labels = maps.Clone(cluster.Labels)
		i.Clusters[at].Labels[common.LabelKeyClusterKubernetesVersion] = label
	}
}
