package catalog_test

import (
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

type sceneMaker = func(*testing.T) *testutil.Scene

const (
	respecting = `spec: {syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}}`
	firstRule  = "/spec/ignoreDifferences/0"
	splitKey   = "resource.customizations.ignoreDifferences."
	images     = "/spec/template/spec/containers"
)

// ruled is a Deployment in sync under one rule.
func ruled(rule string, overlays ...string) sceneMaker {
	return func(t *testing.T) *testutil.Scene {
		return testutil.New(t, append(overlays, "spec: {ignoreDifferences: ["+rule+"]}")...).Deploy(testutil.Deployment)
	}
}

func then(scene sceneMaker, more func(*testutil.Scene)) sceneMaker {
	return func(t *testing.T) *testutil.Scene {
		s := scene(t)
		more(s)
		return s
	}
}

func edited(scene sceneMaker, manager, pointer string, value any) sceneMaker {
	return then(scene, func(s *testutil.Scene) { s.Edit(manager, pointer, value) })
}

// scaled is ruled, after an autoscaler has changed the count.
func scaled(rule string) sceneMaker {
	return edited(ruled(rule), "kube-controller-manager", "/spec/replicas", 3)
}

func onReplicas(selector string) string { return "{" + selector + ", jsonPointers: [/spec/replicas]}" }

func onDeployments(paths string) string { return "{group: apps, kind: Deployment, " + paths + "}" }

func configured(key, value string) sceneMaker {
	return func(t *testing.T) *testutil.Scene {
		return testutil.New(t).Setting(key, value).Deploy(testutil.Deployment).
			Edit("kube-controller-manager", "/spec/replicas", 3)
	}
}

func routed(version, manifestOverlay string) sceneMaker {
	return func(t *testing.T) *testutil.Scene {
		rule := `spec: {ignoreDifferences: [{group: example.com, kind: Route,
    jqPathExpressions: [".spec.backends[].weight"]}]}`
		return testutil.New(t, respecting, rule).Version(version).Deploy(testutil.Route, manifestOverlay).
			Edit("operator", "/spec/backends/0/weight", 5)
	}
}

func carriers(bystander bool) sceneMaker {
	return then(ruled(onReplicas("group: apps, kind: Deployment")), func(s *testutil.Scene) {
		for _, name := range []string{"web", "worker"} {
			s.AddApp(name, "spec: {ignoreDifferences: ["+onReplicas("group: apps, kind: Deployment")+"]}")
		}
		if bystander {
			s.AddApp("cron", "status: {resources: [{group: apps, kind: Deployment, name: cron, status: Synced}]}")
		}
		s.Snapshot.AllApps = true
		for _, app := range s.Snapshot.Apps[1:] {
			s.Snapshot.Targets = append(s.Snapshot.Targets, snapshot.Target{Owner: app.Key})
		}
	})
}

var ruleCases = []codeCase{
	{
		code: "ignore-group-mismatch", name: "omitted", scene: ruled(onReplicas("kind: Deployment")),
		subject: firstRule, patch: `add ` + firstRule + `/group "apps"`,
	},
	{
		code: "ignore-group-mismatch", name: "core", scene: ruled(onReplicas("group: core, kind: Deployment")),
		patch: `/group "apps"`,
	},
	{
		code: "ignore-group-mismatch", name: "with version",
		scene: ruled(onReplicas("group: apps/v1, kind: Deployment")), patch: `/group "apps"`,
	},
	{
		code: "ignore-group-mismatch", name: "v1 on a core kind",
		scene: ruled("{group: v1, kind: Service, jsonPointers: [/spec/ports]}"),
		patch: "remove " + firstRule + "/group",
	},
	{
		code: "ignore-group-mismatch", name: "another served group",
		scene: ruled(onReplicas("group: batch, kind: Deployment")), patch: `/group "apps"`,
	},
	{
		code: "ignore-group-mismatch", name: "a group that is not served",
		scene: scaled(onReplicas("group: apps.example.org, kind: Deployment")), patch: `/group "apps"`,
	},
	{code: "ignore-group-mismatch", name: "any kind", scene: scaled(onReplicas(`kind: "*"`)), patch: `/group "*"`},
	{
		code: "ignore-group-mismatch", name: "any kind, version in group",
		scene: ruled(onReplicas(`group: apps/v1, kind: "*"`)), patch: `/group "apps"`,
	},
	{
		code: "ignore-group-mismatch", name: "any core kind on purpose", scene: ruled(onReplicas(`kind: "*"`)),
		quiet: true,
	},
	{
		code: "ignore-group-mismatch", name: "a CRD not installed yet",
		scene: ruled("{group: serving.knative.dev, kind: Service, jsonPointers: [/spec/x]}"), quiet: true,
	},
	{
		code: "ignore-group-mismatch", name: "globs",
		scene: ruled(onReplicas(`group: "app*", kind: "{Deployment,StatefulSet}"`)), quiet: true,
	},
	{
		code: "ignore-group-mismatch", name: "split key", scene: configured(splitKey+"Deployment",
			"jsonPointers: [/spec/replicas]"), patch: "add /data/" + splitKey + "apps_Deployment",
	},
	{
		code: "ignore-group-mismatch", name: "legacy key", patch: `apps/Deployment`,
		scene: configured("resource.customizations",
			"Deployment:\n  ignoreDifferences: |\n    jsonPointers: [/spec/replicas]\n"),
	},
	{
		code: "ignore-kind-mismatch", name: "plural", scene: ruled(onReplicas("group: apps, kind: deployments")),
		patch: `/kind "Deployment"`,
	},
	{
		code: "ignore-kind-mismatch", name: "slip", scene: ruled(onReplicas("group: apps, kind: Deploymnet")),
		patch: `/kind "Deployment"`,
	},
	{
		code: "ignore-kind-mismatch", name: "one fix for every fault",
		scene: scaled(`{kind: deploy, name: "a*", jsonPointers: [spec/replicas]}`),
		patch: `/group "apps"; replace ` + firstRule + `/kind "Deployment"; replace ` + firstRule +
			`/name "api"; replace ` + firstRule + `/jsonPointers/0 "/spec/replicas"`,
	},

	{
		code: "ignore-name-mismatch", name: "star",
		scene: ruled(onReplicas(`group: apps, kind: Deployment, name: "*"`)), patch: "remove " + firstRule + "/name",
	},
	{
		code: "ignore-name-mismatch", name: "prefix",
		scene: scaled(onReplicas("group: apps, kind: Deployment, name: release-api")), patch: `/name "api"`,
	},
	{
		code: "ignore-name-mismatch", name: "a glob over two objects",
		patch: `add /spec/ignoreDifferences/- ` +
			`{"group":"apps","jsonPointers":["/spec/replicas"],"kind":"Deployment","name":"api-2"}`,
		scene: then(ruled(onReplicas(`group: apps, kind: Deployment, name: "api*"`)), func(s *testutil.Scene) {
			s.Deploy(testutil.Deployment, "metadata: {name: api-2}")
		}),
	},
	{
		code: "ignore-name-mismatch", name: "another object",
		scene: ruled(onReplicas("group: apps, kind: Deployment, name: worker")), quiet: true,
	},
	{
		code: "ignore-name-mismatch", name: "a title for a name", patch: `/name "api"`,
		scene: scaled(onReplicas("group: apps, kind: Deployment, name: leave-replicas-alone")),
	},
	{
		code: "ignore-namespace-mismatch", name: "cluster-scoped",
		scene: ruled("{kind: Namespace, namespace: prod, jsonPointers: [/metadata/labels/a]}"),
		patch: "remove " + firstRule + "/namespace",
	},
	{
		code: "ignore-namespace-mismatch", name: "glob",
		scene: ruled(onReplicas(`group: apps, kind: Deployment, namespace: "pro*"`)),
		patch: "remove " + firstRule + "/namespace",
	},
	{
		code: "ignore-namespace-mismatch", name: "the Application's own",
		scene: scaled(onReplicas("group: apps, kind: Deployment, namespace: argocd")), patch: `/namespace "prod"`,
	},

	{
		code: "ignore-pointer-invalid", name: "dotted", scene: ruled(onDeployments("jsonPointers: [.spec.replicas]")),
		patch: `"/spec/replicas"`,
	},
	{
		code: "ignore-pointer-invalid", name: "trailing slash",
		scene: ruled(onDeployments("jsonPointers: [/spec/replicas/]")), patch: `"/spec/replicas"`,
	},
	{
		code: "ignore-pointer-invalid", name: "letter case",
		scene: ruled(onDeployments("jsonPointers: [/spec/Replicas]")), patch: `"/spec/replicas"`,
	},
	{
		code: "ignore-pointer-invalid", name: "slash in an absent key",
		scene: ruled(onDeployments("jsonPointers: [/metadata/labels/a.io/b]")), patch: `"/metadata/labels/a.io~1b"`,
	},
	{
		code: "ignore-pointer-invalid", name: "brackets",
		scene: ruled(onDeployments(`jsonPointers: ["` + images + `[*]/image"]`)),
		patch: `.spec.template.spec.containers[]?.image`,
	},
	{
		code: "ignore-pointer-invalid", name: "item by name",
		scene: ruled(onDeployments("jsonPointers: [" + images + "/proxy/image]")),
		patch: `select(.name == \"proxy\") | .image`,
	},
	{
		code: "ignore-pointer-invalid", name: "glob in a key", patch: `select(test(`,
		scene: edited(ruled(onDeployments(`jsonPointers: ["/metadata/annotations/example.com~1*"]`)), "builder",
			"/metadata/annotations/example.com~1build", "2"),
	},
	{
		code: "ignore-pointer-invalid", name: "a field that is absent",
		scene: ruled(onDeployments("jsonPointers: [/spec/paused, /metadata/labels/a.io~1b, /webhooks/-1/x]")),
		quiet: true,
	},
	{
		code: "ignore-pointer-index", name: "will shift",
		scene: ruled(onDeployments("jsonPointers: [" + images + "/1/image]")), patch: `select(.name == \"proxy\")`,
	},
	{
		code: "ignore-pointer-index", name: "misses an item", patch: `containers[]?.image`,
		scene: edited(ruled(onDeployments("jsonPointers: ["+images+"/0/image]")), "updater", images+"/1/image",
			"proxy:2"),
	},

	{
		code: "ignore-jq-invalid", name: "a pointer",
		scene: ruled(onDeployments("jqPathExpressions: [/spec/replicas]")), patch: `".spec.replicas"`,
	},
	{
		code: "ignore-jq-invalid", name: "unquoted key",
		scene: ruled(onDeployments("jqPathExpressions: [.metadata.annotations.example.com/build]")),
		patch: `.metadata.annotations[\"example.com/build\"]`,
	},
	{
		code: "ignore-jq-invalid", name: "single quotes",
		scene: ruled(onDeployments(`jqPathExpressions: [".spec.x[] | select(.a == 'b')"]`)),
		patch: `select(.a == \"b\")`,
	},
	{
		code: "ignore-jq-invalid", name: "unclear", scene: ruled(onDeployments(`jqPathExpressions: [".spec.ports["]`)),
		patch: "remove " + firstRule + "/jqPathExpressions",
	},
	{
		code: "ignore-jq-fails", name: "del", scene: ruled(onDeployments(`jqPathExpressions: ["del(.spec.replicas)"]`)),
		patch: `".spec.replicas"`,
	},
	{
		code: "ignore-jq-fails", name: "del twice",
		scene: ruled(onDeployments(`jqPathExpressions: ["del(.spec.paused), del(.a, .b)"]`)),
		patch: `".spec.paused, (.a, .b)"`,
	},
	{
		code: "ignore-jq-fails", name: "unquoted dots",
		scene: ruled(onDeployments(`jqPathExpressions: [.metadata.labels.a.b]`)), patch: `.metadata.labels[\"a.b\"]`,
	},
	{
		code: "ignore-jq-fails", name: "not a path",
		scene: ruled(onDeployments(`jqPathExpressions: [".spec.replicas == 1"]`)),
	},
	{code: "ignore-jq-fails", name: "loops", scene: ruled(onDeployments(`jqPathExpressions: ["def f: f; f"]`))},
	{
		code: "ignore-jq-fails", name: "allocates",
		scene: ruled(onDeployments(`jqPathExpressions: ['select(reduce range(60) as $i ("x"; . + .))']`)),
	},
	{
		code: "ignore-jq-fails", name: "nothing to remove anyway",
		scene: ruled(onDeployments(`jqPathExpressions: [".spec.template.spec.initContainers[].image"]`)), quiet: true,
	},

	{
		code: "ignore-manager-mismatch", name: "product name",
		scene: scaled(onDeployments("managedFieldsManagers: [horizontal-pod-autoscaler]")),
		patch: `"kube-controller-manager"`,
	},
	{
		code: "ignore-manager-mismatch", name: "a person wrote it",
		scene: edited(ruled(onDeployments("managedFieldsManagers: [hpa]")), "kubectl", "/spec/replicas", 3),
		quiet: true,
	},
	{
		code: "ignore-manager-mismatch", name: "a rule for every kind",
		scene: scaled(`{group: "*", kind: "*", managedFieldsManagers: [crossplane]}`), quiet: true,
	},
	{
		code: "ignore-wrong-layer", name: "itself",
		scene: ruled("{group: argoproj.io, kind: Application, jsonPointers: [/spec/syncPolicy]}"),
	},
	{
		code: "ignore-wrong-layer", name: "a parent of Applications", quiet: true,
		scene: then(ruled("{group: argoproj.io, kind: Application, jsonPointers: [/spec/syncPolicy]}"),
			func(s *testutil.Scene) {
				s.Deploy(
					"{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: child, namespace: argocd}}")
			}),
	},
	{code: "ignore-unused", name: "no difference", scene: ruled(onReplicas("group: apps, kind: Deployment"))},
	{code: "ignore-unused", name: "in use", scene: scaled(onReplicas("group: apps, kind: Deployment")), quiet: true},
	{
		code: "ignore-unused", name: "a manager in use",
		scene: scaled(onDeployments("managedFieldsManagers: [kube-controller-manager]")), quiet: true,
	},

	{
		code: "settings-invalid", name: "unknown type",
		scene: configured("resource.customizations.ignoreDifference.all", "jsonPointers: [/a]"),
		patch: "add /data/" + splitKey + "all",
	},
	{
		code: "settings-invalid", name: "two underscores", scene: configured(splitKey+"apps_v1_Deployment",
			"jsonPointers: [/a]"), patch: splitKey + "apps_Deployment",
	},
	{code: "settings-invalid", name: "broken YAML", scene: configured(splitKey+"all", "jsonPointers: [")},
	{
		code: "settings-invalid", name: "unknown inner key", scene: configured(splitKey+"all", "jsonPointer:\n- /a\n"),
		patch: `jsonPointers:`,
	},
	{
		code: "settings-invalid", name: "letter case of a key", scene: configured("resource.compareOptions",
			"ignoreAggregatedRoles: true"), patch: "add /data/resource.compareoptions",
	},
	{
		code: "settings-invalid", name: "managers under a bare kind",
		scene: configured(splitKey+"Service", "managedFieldsManagers: [lb]"), patch: splitKey + "_Service",
	},
	{
		code: "settings-invalid", name: "unknown known type",
		scene: configured("resource.customizations.knownTypeFields.example.com_Route",
			"[{field: spec.cpu, type: core/quantity}]"),
	},
	{
		code: "settings-invalid", name: "known type",
		scene: configured("resource.customizations.knownTypeFields.example.com_Route",
			"[{field: spec.cpu, type: core/Quantity}]"), quiet: true,
	},
	{
		code: "settings-invalid", name: "excluded by apiVersion",
		scene: configured("resource.exclusions", "[{apiGroups: [apps/v1], kinds: [ReplicaSet]}]"),
	},
	{
		code: "settings-invalid", name: "unknown key in the legacy key", scene: configured("resource.customizations",
			"apps/Deployment:\n  ignoreDifference: |\n    jsonPointers: [/a]\n"),
	},
	{
		code: "settings-invalid", name: "none on 2.14",
		scene: then(configured("resource.compareoptions", "ignoreResourceStatusField: none"), func(s *testutil.Scene) {
			s.Version("2.14.21")
		}),
	},
	{
		code: "settings-invalid", name: "none on 3.2",
		scene: configured("resource.compareoptions", "ignoreResourceStatusField: none"), quiet: true,
	},

	{
		code: "ignore-too-broad", name: "spec", scene: scaled(onDeployments("jsonPointers: [/spec]")),
		patch: `/jsonPointers/0 "/spec/replicas"`,
	},
	{
		code: "ignore-too-broad", name: "an edit elsewhere", patch: `/name "api"`,
		scene: then(scaled(onReplicas("group: apps, kind: Deployment")), func(s *testutil.Scene) {
			s.Deploy(testutil.Deployment, "metadata: {name: worker}").Edit("kubectl", "/spec/replicas", 0)
		}),
	},
	{
		code: "ignore-not-respected", name: "overwritten", scene: scaled(onReplicas("group: apps, kind: Deployment")),
		patch: "RespectIgnoreDifferences=true",
	},
	{
		code: "ignore-not-respected", name: "a rule of argocd-cm", scene: configured(splitKey+"apps_Deployment",
			"jsonPointers: [/spec/replicas]"), patch: "RespectIgnoreDifferences=true",
	},
	{
		code: "ignore-not-respected", name: "not created yet",
		scene:    then(ruled(onReplicas("group: apps, kind: Deployment")), func(s *testutil.Scene) { s.DeleteLive() }),
		severity: report.Info,
	},
	{
		code: "ignore-not-respected", name: "respected",
		scene: edited(ruled(onReplicas("group: apps, kind: Deployment"), respecting), "hpa", "/spec/replicas", 3),
		quiet: true,
	},
	{
		code: "ignore-not-respected", name: "the manifest's own rule", patch: "RespectIgnoreDifferences=true",
		scene: func(t *testing.T) *testutil.Scene {
			own := `metadata: {annotations: {argocd.argoproj.io/ignore-differences: "jsonPointers: [/spec/replicas]"}}`
			return testutil.New(t).Version("3.6").Deploy(testutil.Deployment, own).Edit("hpa", "/spec/replicas", 3)
		},
	},
	{code: "respect-freezes-list", name: "before Git changes", scene: routed("3.2.11", "{}"), severity: report.Warning},
	{
		code: "respect-freezes-list", name: "not landing", scene: then(routed("3.5.1", "{}"), func(s *testutil.Scene) {
			s.Commit("/spec/backends/1", map[string]any{"name": "two"})
		}),
	},
	{
		code: "respect-freezes-list", name: "undeclared on 3.2",
		scene: routed("3.2.11", "spec: {backends: [{name: one}]}"), severity: report.Warning,
	},
	{
		code: "respect-freezes-list", name: "undeclared on 3.5",
		scene: routed("3.5.1", "spec: {backends: [{name: one}]}"), quiet: true,
	},
	{
		code: "respect-freezes-list", name: "a list that merges by key",
		scene: ruled(onDeployments(`jqPathExpressions: [".spec.template.spec.containers[].image"]`), respecting),
		quiet: true,
	},
	{
		code: "respect-without-effect", name: "no rule", scene: func(t *testing.T) *testutil.Scene {
			return testutil.New(t, respecting).Deploy(testutil.Deployment)
		},
	},
	{
		code: "respect-without-effect", name: "a dead rule is the cause",
		scene: ruled(onReplicas("kind: Deployment"), respecting), quiet: true,
	},
	{
		code: "drift-autoscaler", name: "mend the dead rule first", scene: scaled(onReplicas("kind: Deployment")),
		patch: firstRule + `/group "apps"`,
	},
	{code: "ignore-repeated", name: "to argocd-cm", scene: carriers(false), patch: splitKey + "apps_Deployment"},
	{code: "ignore-repeated", name: "with a bystander", scene: carriers(true)},
}
