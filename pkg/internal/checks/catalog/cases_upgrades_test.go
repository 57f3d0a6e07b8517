package catalog_test

import (
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// upgrading asks what an upgrade of Argo CD or of Kubernetes does to a scene.
func upgrading(from, argoCD, kubernetes string, arrange func(*testutil.Scene),
	overlays ...string) func(*testing.T) []report.Finding {
	return func(t *testing.T) []report.Finding {
		scene := testutil.New(t, overlays...).Version(from)
		scene.Snapshot.AllApps = true
		scene.Snapshot.Clusters[0].KubeVersion = "1.31.0"
		arrange(scene)
		upgrade, err := engine.NewUpgrade(argoCD, kubernetes)
		if err != nil {
			t.Fatal(err)
		}
		answer, err := upgrade.Impact(engine.Input{
			Snapshot: scene.Snapshot, Checkouts: scene.Checkouts, Renderer: source.Tools{}, Unnamed: true,
		})
		if err != nil {
			t.Fatal(err)
		}
		return answer.Findings
	}
}

func deploying(manifest string, overlays ...string) func(*testutil.Scene) {
	return func(s *testutil.Scene) { s.Deploy(manifest, overlays...) }
}

const (
	appliesOnServer = `spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}`
	setDefinition   = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: applicationsets.argoproj.io}, spec: {group: argoproj.io}}`
	nightly = `{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly, namespace: prod},
		spec: {schedule: "@daily"}}`
)

var upgradeCases = []codeCase{
	{
		name: "a CRD that preserves no unknown fields", code: "upgrade-drifts", patch: "/spec/preserveUnknownFields",
		ask: upgrading("2.14.21", "3.2", "", func(s *testutil.Scene) {
			s.Deploy(setDefinition, `spec: {preserveUnknownFields: false}`).Live(`spec: {preserveUnknownFields: null}`)
		}),
	},
	{
		name: "a plain Deployment", code: "upgrade-drifts", quiet: true,
		ask: upgrading("2.14.21", "3.6", "", deploying(testutil.Deployment)),
	},
	{
		name: "a dry run that fails", code: "upgrade-server-side-diff", patch: "ServerSideDiff=false",
		ask: upgrading("3.4.3", "3.6", "", func(s *testutil.Scene) {
			s.Deploy(testutil.Deployment).Commit("/spec/selector/matchLabels/app", "other")
		}, appliesOnServer),
	},
	{
		name: "a cluster newer than the schemas", code: "upgrade-schema", patch: "ServerSideDiff=true",
		ask: upgrading("2.14.21", "", "1.34", deploying(testutil.Deployment), appliesOnServer),
	},
	{
		name: "a prune that is pending", code: "upgrade-orphans", patch: `"label"`,
		ask: upgrading("2.14.21", "3.0", "", func(s *testutil.Scene) { s.Deploy(testutil.ConfigMap).LeaveGit() }),
	},
	{
		name: "Endpoints", code: "upgrade-excludes", patch: "EndpointSlice",
		ask: upgrading("2.14.21", "3.0", "",
			deploying(`{apiVersion: v1, kind: Endpoints, metadata: {name: database, namespace: prod}}`)),
	},
	{
		name: "a CronJob whose last run failed", code: "upgrade-health",
		ask: upgrading("3.1.9", "3.2", "", func(s *testutil.Scene) {
			s.Deploy(nightly).Live(
				`status: {lastScheduleTime: "2026-01-02T03:00:00Z", lastSuccessfulTime: "2026-01-01T03:00:00Z"}`)
		}),
	},
	{
		name: "Prune=false on the Application", code: "upgrade-option",
		ask: upgrading("3.2.11", "3.4", "", deploying(testutil.ConfigMap),
			`spec: {syncPolicy: {syncOptions: [Prune=false]}}`),
	},
	{
		name: "a removed API", code: "upgrade-api-removed", subject: "/apiVersion",
		ask: upgrading("3.2.11", "", "1.32",
			deploying(`{apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, metadata: {name: api}}`)),
	},
	{
		name: "the local cluster switched off", code: "upgrade-setting",
		ask: upgrading("2.14.21", "3.0", "",
			func(s *testutil.Scene) { s.Setting("cluster.inClusterEnabled", "false") }),
	},
	{
		name: "Argo CD manages itself", code: "upgrade-crd-too-large", patch: "ServerSideApply=true",
		ask: upgrading("3.2.11", "3.3", "", deploying(setDefinition)),
	},
	{
		name: "with server-side apply", code: "upgrade-crd-too-large", quiet: true,
		ask: upgrading("3.2.11", "3.3", "", deploying(setDefinition), appliesOnServer),
	},
	{
		name: "logs", code: "upgrade-rights", patch: "role:dev, logs, get",
		ask: upgrading("2.14.21", "3.0", "", func(s *testutil.Scene) {
			s.Install.Policy = s.Object(`{apiVersion: v1, kind: ConfigMap,
				metadata: {name: argocd-rbac-cm, namespace: argocd},
  data: {policy.csv: "p, role:dev, applications, get, */*, allow\n"}}`)
		}),
	},
}
