package catalog_test

import (
	"fmt"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	apiImage    = "/spec/template/spec/containers/0/image"
	trackingID  = "/metadata/annotations/argocd.argoproj.io~1tracking-id"
	autoPruning = "spec: {syncPolicy: {automated: {prune: true}}}"
	syncRunning = "{operation: {sync: {}}, status: {operationState: {phase: Running, operation: {sync: " +
		"{prune: true}}}}}"
	resultAtHead = `status: {operationState: {phase: Succeeded,
  syncResult: {revision: r1, source: {repoURL: "https://example.com/deploy.git", targetRevision: main, path: app}}}}`
)

func holding(manifest string, overlays ...string) sceneMaker {
	return func(t *testing.T) *testutil.Scene { return testutil.New(t, overlays...).Deploy(manifest) }
}

// leftGit has a Deployment that stays, and a ConfigMap with these annotations that has left.
func leftGit(annotations string, overlays ...string) sceneMaker {
	return then(holding(testutil.Deployment, overlays...), func(s *testutil.Scene) {
		s.Deploy(testutil.ConfigMap, "metadata: {annotations: {"+annotations+"}}").LeaveGit()
	})
}

func failing(message string, overlays ...string) sceneMaker {
	return holding(testutil.ConfigMap,
		append([]string{resultAtHead, fmt.Sprintf(`status: {sync: {status: OutOfSync}, operationState: {phase: Failed,
  syncResult: {resources: [{kind: ConfigMap, namespace: prod, name: settings, status: SyncFailed, message: %q}]}}}`,
			message)}, overlays...)...)
}

func healedAt(clock string, times int) sceneMaker {
	return holding(testutil.Deployment, resultAtHead,
		fmt.Sprintf(`status: {operationState: {startedAt: "2026-03-02T%s:00Z", operation: {
  initiatedBy: {automated: true}, sync: {autoHealAttemptsCount: %d, resources: [{group: apps, kind: Deployment,
      name: api}]}}}}`, clock, times))
}

// rerendered is a manifest that changed at the same revision.
func rerendered(sourceType string) sceneMaker {
	return then(holding(testutil.ConfigMap, "status: {sourceType: "+sourceType+"}"), func(s *testutil.Scene) {
		s.Commit("/data/key", "two").App.Status.Sync.Revision = "r1"
	})
}

func withEmptyLabels(t *testing.T) *testutil.Scene {
	return testutil.New(t).Deploy(testutil.Route, "metadata: {labels: {}}").
		Edit("argocd-controller", "/metadata/labels", nil)
}

func withDefaultWeight(t *testing.T) *testutil.Scene {
	s := testutil.New(t, "spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}").
		Deploy(testutil.Route, "spec: {backends: [{name: one}]}")
	schema := &kinds.Schema{}
	if err := object.Into(
		s.Object(`{type: object, properties: {spec: {type: object, properties: {backends: {type: array,
  items: {type: object, properties: {name: {type: string}, weight: {type: integer, default: 1}}}}}}}}`),
		schema); err != nil {
		t.Fatal(err)
	}
	s.Snapshot.Clusters[0].Schemas = map[string]*kinds.Schema{"example.com/v1 Route": schema}
	return s.Edit("argocd-controller", "/spec/backends/0/weight", 1)
}

func usedBy(name string) func(*testutil.Scene) {
	return func(s *testutil.Scene) {
		s.Snapshot.Clusters[0].Uses = []snapshot.Use{{
			User: object.Key{Group: "apps", Kind: "Deployment", Namespace: "prod", Name: name}, Used: s.Last().Key,
		}}
	}
}

func scaledByHPA(s *testutil.Scene) {
	hpa := object.Key{Group: "autoscaling", Kind: "HorizontalPodAutoscaler", Namespace: "prod", Name: "api"}
	s.Snapshot.Clusters[0].Autoscalers = []snapshot.Autoscaler{{Key: hpa, Scales: s.Last().Key}}
}

func leavingGit(s *testutil.Scene) { s.LeaveGit() }

var forecastCases = []codeCase{
	{
		code: "drift-manual-edit", name: "an image",
		scene: edited(holding(testutil.Deployment), "kubectl-set", apiImage, "api:2"), patch: "add /operation",
	},
	{
		code: "drift-manual-edit", name: "an added field",
		scene: edited(holding(testutil.Deployment), "kubectl-edit", "/spec/paused", true), quiet: true,
	},
	{
		code: "drift-autoscaler", name: "replicas", patch: "RespectIgnoreDifferences=true",
		scene: edited(holding(testutil.Deployment), "kube-controller-manager", "/spec/replicas", 3),
	},
	{
		code: "drift-controller", name: "an operator",
		scene: edited(holding(testutil.ConfigMap), "operator", "/data/key", "two"), patch: `"/data/key"`,
	},
	{code: "drift-empty-value", name: "labels", scene: withEmptyLabels, subject: "/metadata/labels"},
	{code: "drift-server-default", name: "inside a list", scene: withDefaultWeight, patch: "/spec/backends/0/weight 1"},
	{
		code: "drift-equivalent-value", name: "white space",
		scene: edited(holding(testutil.ConfigMap), "operator", "/data/key", "one\n"),
	},
	{
		code: "drift-git-ahead", name: "a commit", patch: `"revision":"r2"`,
		scene: then(holding(testutil.Deployment), func(s *testutil.Scene) { s.Commit(apiImage, "api:2") }),
	},
	{code: "drift-unstable-render", name: "Helm", scene: rerendered("Helm"), patch: "RespectIgnoreDifferences=true"},
	{code: "drift-unstable-render", name: "plain files", scene: rerendered("Directory"), quiet: true},
	{
		code: "drift-namespace-metadata", name: "a label",
		scene: holding(testutil.ConfigMap, resultAtHead,
			"spec: {syncPolicy: {managedNamespaceMetadata: {labels: {team: a}}}}"),
	},
	{
		code: "drift-unexplained", name: "a removed field",
		scene: edited(holding(testutil.ConfigMap), "kubectl-edit", "/data/key", nil),
	},

	{
		code: "resource-missing", name: "deleted", scene: then(holding(testutil.ConfigMap),
			func(s *testutil.Scene) { s.DeleteLive() }), patch: "add /operation",
	},
	{
		code: "resource-shared", name: "two Applications", patch: "FailOnSharedResource=true",
		scene: then(edited(holding(testutil.ConfigMap), "argocd-controller", trackingID,
			"other:/ConfigMap:prod/settings"), func(s *testutil.Scene) {
			s.AddApp("other",
				"status: {resources: [{kind: ConfigMap, namespace: prod, name: settings, status: Synced}]}")
		}),
	},
	{
		code: "resource-copied-tracking", name: "another's id", patch: "remove " + trackingID,
		scene: then(edited(leftGit(""), "reflector", trackingID, "api:/ConfigMap:prod/original"),
			func(s *testutil.Scene) { s.LastStatus().Status = "" }),
	},
	{
		code: "prune-disabled", name: "prune off", scene: leftGit("", "spec: {syncPolicy: {automated: {}}}"),
		patch: `"prune":true`,
	},
	{
		code: "prune-disabled", name: "IgnoreExtraneous",
		scene: leftGit("argocd.argoproj.io/compare-options: IgnoreExtraneous"), severity: report.Info,
	},
	{
		code: "prune-disabled", name: "a source that does not render", quiet: true,
		scene: then(leftGit("", "status: {conditions: [{type: ComparisonError}]}"), func(s *testutil.Scene) {
			s.LastStatus().Status = argocd.Unknown
		}),
	},
	{
		code: "prune-protected", name: "Prune=false",
		scene: leftGit("argocd.argoproj.io/sync-options: Prune=false", autoPruning),
	},
	{
		code: "prune-awaits-confirmation", name: "a running sync", patch: "deletion-approved",
		scene: leftGit("argocd.argoproj.io/sync-options: Prune=confirm", autoPruning, syncRunning),
	},
	{code: "prune-pending", name: "prune on", scene: leftGit("", autoPruning)},
	{code: "prune-in-use", name: "another's workload", scene: then(leftGit(""), usedBy("worker"))},
	{code: "prune-in-use", name: "the sync ends the use", scene: then(leftGit(""), usedBy("api")), quiet: true},
	{
		code: "prune-in-use", name: "a volume claim",
		scene: then(holding("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: prod}}"),
			leavingGit),
	},
	{code: "prune-mass", name: "everything", scene: then(holding(testutil.ConfigMap), leavingGit)},
	{code: "prune-mass", name: "one of two", scene: leftGit(""), quiet: true},

	{code: "self-heal-reverted", name: "once", scene: healedAt("10:29", 1)},
	{code: "self-heal-reverted", name: "often, but long ago", scene: healedAt("08:00", 5)},
	{
		code: "self-heal-reverted", name: "a fight", scene: then(healedAt("10:29", 3), scaledByHPA),
		severity: report.Warning, patch: "/spec/replicas",
	},
	{
		code: "sync-waiting", name: "on health",
		scene: holding(testutil.Deployment, syncRunning,
			"status: {operationState: {message: waiting for healthy state of apps/Deployment/api}}"),
	},
	{
		code: "sync-namespace-missing", name: "the destination", scene: failing(`namespaces "prod" not found`),
		patch: "CreateNamespace=true",
	},
	{
		code: "sync-annotation-too-long", name: "large", scene: failing("metadata.annotations: Too long: must have"),
		patch: "ServerSideApply=true",
	},
	{code: "sync-immutable-field", name: "data", scene: failing("data: Forbidden: field is immutable")},
	{
		code: "sync-crd-missing", name: "no match",
		scene: failing(`no matches for kind "Route" in version "example.com/v1"`),
	},
	{code: "sync-failed", name: "denied", scene: failing("admission webhook denied the request")},
	{
		code: "sync-failed", name: "a commit since", scene: failing("denied", "status: {sync: {revision: r2}}"),
		severity: report.Warning,
	},
	{
		code: "comparison-failed", name: "a condition",
		scene: holding(testutil.ConfigMap, "status: {conditions: [{type: ComparisonError, message: no path}]}"),
	},
	{
		code: "comparison-failed", name: "no condition",
		scene: holding(testutil.ConfigMap, "status: {sync: {status: Unknown}}"),
	},
}
