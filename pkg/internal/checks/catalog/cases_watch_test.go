package catalog_test

import (
	"testing"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	healing      = "spec: {syncPolicy: {automated: {selfHeal: true}}}"
	ignoringKey  = "spec: {ignoreDifferences: [{kind: ConfigMap, jsonPointers: [/data/key]}]}"
	updatesKey   = "resource.customizations.ignoreResourceUpdates."
	beatPointer  = "/metadata/annotations/beat"
	ignoringBeat = "jsonPointers: [" + beatPointer + "]"
)

func watched(s *testutil.Scene) *snapshot.Watch {
	s.Snapshot.Watch = &snapshot.Watch{From: testutil.Now.Add(-time.Minute), To: testutil.Now}
	return s.Snapshot.Watch
}

func undone(s *testutil.Scene, key object.Key, edit object.Edit, editor, by snapshot.Writer, n int) *testutil.Scene {
	watched(s).Reverts = map[object.Key][]snapshot.Revert{s.App.Key: {{
		Key: key, Edit: edit, Editor: editor, Reverter: by, Edits: n, Reverts: n, At: testutil.Now, Delay: time.Second,
	}}}
	return s
}

func healerOf(app object.Key) snapshot.Writer {
	return snapshot.Writer{Manager: "argocd-controller", For: app, Trigger: snapshot.SelfHeal}
}

// healed has self-heal undo a manager's edit to a ConfigMap so many times.
func healed(manager, value string, times int, overlays ...string) sceneMaker {
	return func(t *testing.T) *testutil.Scene {
		s := testutil.New(t, append(overlays, healing)...).Deploy(testutil.ConfigMap)
		return undone(s, s.Last().Key, object.SetTo(object.At("data", "key"), value),
			snapshot.Writer{Manager: manager}, healerOf(s.App.Key), times)
	}
}

// regenerated has a set undo a manager's edit to its Application so many times.
func regenerated(version, manager, pointer string, value any, times int, overlays ...string) sceneMaker {
	return func(t *testing.T) *testutil.Scene {
		s := testutil.New(t).Version(version).Generate(overlays...)
		return undone(s, s.App.Key, object.SetTo(object.FromPointer(pointer), value), snapshot.Writer{Manager: manager},
			snapshot.Writer{For: s.Snapshot.Sets[0].Key, Trigger: snapshot.Generator}, times)
	}
}

// beating changes a field of an object 30 times in so long. settings are keys and values of argocd-cm.
func beating(version, manifest, pointer string, span time.Duration, settings ...string) sceneMaker {
	return func(t *testing.T) *testutil.Scene {
		s := testutil.New(t).Version(version).Deploy(manifest)
		for i := 0; i < len(settings); i += 2 {
			s.Setting(settings[i], settings[i+1])
		}
		path := object.FromPointer(pointer)
		before, _ := s.Last().Live.Apply(object.SetTo(path, "1"))
		after, _ := s.Last().Live.Apply(object.SetTo(path, "2"))
		watched(s).Churn = map[object.Key][]snapshot.Churn{s.App.Key: {{
			Key: s.Last().Key, Path: path, Writer: snapshot.Writer{Manager: "elector"}, Changes: 30,
			First: testutil.Now.Add(-span), Last: testutil.Now, Before: before, After: after,
		}}}
		return s
	}
}

func heartbeat(version string, settings ...string) sceneMaker {
	return beating(version, testutil.ConfigMap, beatPointer, time.Minute, settings...)
}

var watchCases = []codeCase{
	{
		code: "watch-reverted", name: "a person's edit", scene: healed("kubectl-edit", "two", 2), subject: "/data/key",
		patch: `replace /data/key "two"`,
	},
	{code: "watch-reverted", name: "committed since", scene: healed("kubectl-edit", "one", 1), severity: report.Info},
	{
		code: "watch-reverted", name: "ignored, and not respected", scene: healed("operator", "two", 1, ignoringKey),
		patch: "RespectIgnoreDifferences=true",
	},
	{code: "watch-reverted", name: "part of a fight", scene: healed("operator", "two", 2), quiet: true},
	{
		code: "watch-reverted", name: "by a set", patch: `replace /spec/generators/0/list/elements/1/revision "hotfix"`,
		scene: regenerated("3.2", "kubectl-edit", "/spec/source/targetRevision", "hotfix", 1),
	},
	{
		code: "watch-reverted", name: "a removal that the set would not make", quiet: true,
		scene: regenerated("3.2", "kubectl-label", "/metadata/labels/mine", "x", 1,
			"spec: {preservedFields: {labels: [mine]}}"),
	},
	{
		code: "watch-reverted", name: "by a parent", patch: `replace /spec/source/path "other"`,
		scene: func(t *testing.T) *testutil.Scene {
			s := testutil.New(t)
			root := s.Manage("root", []object.Key{s.App.Key}, healing)
			return undone(s, s.App.Key, object.SetTo(object.At("spec", "source", "path"), "other"),
				snapshot.Writer{Manager: "argocd-server"}, healerOf(root.Key), 1)
		},
	},
	{
		code: "watch-reverted", name: "a deletion",
		scene: func(t *testing.T) *testutil.Scene {
			s := testutil.New(t, healing).Deploy(testutil.ConfigMap)
			return undone(s, s.Last().Key, object.Edit{}, snapshot.Writer{}, healerOf(s.App.Key), 1)
		},
	},
	{
		code: "watch-fight", name: "an operator", scene: healed("operator", "two", 2),
		patch: "add /spec/ignoreDifferences",
	},
	{
		code: "watch-fight", name: "a person's edit is never hidden", scene: healed("kubectl-patch", "two", 3),
		patch: `replace /data/key "two"`,
	},
	{code: "watch-fight", name: "one turn", scene: healed("operator", "two", 1), quiet: true},
	{
		code: "watch-fight", name: "an image updater",
		scene: regenerated("3.2", "argocd-image-updater", "/spec/source/kustomize/images", []string{"api:2"}, 4),
		patch: `{"jsonPointers":["/spec/source/kustomize/images"],"name":"api-prod"}`,
	},
	{
		code: "watch-fight", name: "an image updater on 3.5.1", patch: `["/spec/source/kustomize"]`,
		scene: regenerated("3.5.1", "argocd-image-updater", "/spec/source/kustomize/images", []string{"api:2"}, 4),
	},
	{
		code: "watch-fight", name: "a Helm parameter", patch: `["/spec/source/helm/parameters"]`,
		scene: regenerated("3.2", "argocd-image-updater", "/spec/source/helm/parameters/0/value", "2", 4,
			`spec: {template: {spec: {source: {helm: {parameters: [{name: tag, value: "1"}]}}}}}`),
	},
	{
		code: "watch-fight", name: "one of several sources", patch: `["/spec/sources/0/kustomize"]`,
		scene: regenerated("3.2", "argocd-image-updater", "/spec/sources/0/kustomize/images", []string{"api:2"}, 4,
			`spec: {template: {spec: {source: null, sources: [{repoURL: "`+testutil.RepoURL+`", path: app}]}}}`),
	},
	{
		code: "watch-fight", name: "an autoscaler, at once", patch: `"jsonPointers":["/spec/replicas"]`,
		scene: func(t *testing.T) *testutil.Scene {
			s := testutil.New(t, healing).Deploy(testutil.Deployment)
			return undone(s, s.Last().Key, object.SetTo(object.At("spec", "replicas"), 3),
				snapshot.Writer{Manager: "kube-controller-manager", Scale: true}, healerOf(s.App.Key), 1)
		},
	},
	{
		code: "watch-fight", name: "two Applications", patch: "FailOnSharedResource=true",
		scene: func(t *testing.T) *testutil.Scene {
			s := testutil.New(t, healing).Deploy(testutil.ConfigMap)
			return undone(s, s.Last().Key, object.SetTo(object.At("data", "key"), "two"),
				healerOf(argocd.ApplicationKey("argocd", "other")), healerOf(s.App.Key), 1)
		},
	},
	{
		code: "watch-refresh-storm", name: "a heartbeat", scene: heartbeat("3.2"), subject: beatPointer,
		patch: updatesKey + `ConfigMap":"jqPathExpressions:\n- select(.metadata.name == \"settings\"`,
	},
	{
		code: "watch-refresh-storm", name: "beside another rule", patch: `- .data.other\n`,
		scene: heartbeat("3.2", updatesKey+"ConfigMap", "jqPathExpressions:\n- .data.other\n"),
	},
	{
		code: "watch-refresh-storm", name: "the split key would replace a legacy rule", patch: `/data/other`,
		scene: heartbeat("3.2", "resource.customizations",
			`ConfigMap: {ignoreResourceUpdates: "jsonPointers: [/data/other]"}`),
	},
	{
		code: "watch-refresh-storm", name: "covered", quiet: true,
		scene: heartbeat("2.14", updatesKey+"all", ignoringBeat),
	},
	{
		code: "watch-refresh-storm", name: "covered for another kind",
		scene: heartbeat("3.2", updatesKey+"apps_Deployment", ignoringBeat),
	},
	{
		code: "watch-refresh-storm", name: "covered, and switched off", patch: `ignoreResourceUpdatesEnabled "true"`,
		scene: heartbeat("3.2", updatesKey+"all", ignoringBeat, "resource.ignoreResourceUpdatesEnabled", "false"),
	},
	{
		code: "watch-refresh-storm", name: "ignoreDifferences covers it on 3.x", quiet: true,
		scene: heartbeat("3.2", "resource.customizations.ignoreDifferences.all", ignoringBeat),
	},
	{
		code: "watch-refresh-storm", name: "ignoreDifferences does not on 2.14",
		scene: heartbeat("2.14", "resource.customizations.ignoreDifferences.all", ignoringBeat),
	},
	{
		code: "watch-refresh-storm", name: "status on 3.x", quiet: true,
		scene: beating("3.2", testutil.Route, "/status/checkedAt", time.Minute),
	},
	{
		code: "watch-refresh-storm", name: "status on 2.14", patch: updatesKey + "example.com_Route",
		scene: beating("2.14", testutil.Route, "/status/checkedAt", time.Minute),
	},
	{
		code: "watch-refresh-storm", name: "a burst", quiet: true,
		scene: beating("3.2", testutil.ConfigMap, beatPointer, 2*time.Second),
	},
	{
		code: "watch-refresh-storm", name: "the operator owns argocd-cm", patch: "add /spec/extraConfig",
		scene: func(t *testing.T) *testutil.Scene {
			s := heartbeat("3.2")(t)
			s.Install.Operator = s.Object(
				`{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {name: cd, namespace: argocd}, spec: {}}`)
			return s
		},
	},
}
