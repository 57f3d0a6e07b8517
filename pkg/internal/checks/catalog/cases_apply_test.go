package catalog_test

import (
	"fmt"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/admission"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
)

const (
	withFinalizer  = "metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}"
	deletedLongAgo = `metadata: {deletionTimestamp: "2026-03-01T00:00:00Z"}`
	env            = "/spec/template/spec/containers/0/env"
	secret         = "{apiVersion: v1, kind: Secret, metadata: {namespace: prod, name: token}, type: Opaque, " +
		"data: {a: YQ==}}"
	retrying = `{operation: {sync: {}}, status: {sync: {status: OutOfSync}, operationState: {phase: Running,
  retryCount: 2, operation: {retry: {limit: -1}, sync: {revision: r0}}}}}`
	autoSynced = `status: {operationState: {phase: Succeeded, startedAt: "2026-03-02T10:29:00Z",
  operation: {initiatedBy: {automated: true}, sync: {}}, syncResult: {resources: [{kind: ConfigMap, namespace: prod,
    name: settings, status: Synced, rewrote: true}]}}}`
)

func reporting(condition, message string) sceneMaker {
	return holding(testutil.ConfigMap,
		fmt.Sprintf("status: {conditions: [{type: %s, message: %q}]}", condition, message))
}

func committing(scene sceneMaker, pointer string, value any) sceneMaker {
	return then(scene, func(s *testutil.Scene) { s.Commit(pointer, value) })
}

func rewrittenByAdmission(t *testing.T) *testutil.Scene {
	s := testutil.New(t).Deploy(testutil.Deployment).Edit("argocd-controller", apiImage, "mirror/api:1")
	s.Snapshot.Clusters[0].Mutators = admission.MutatorsIn(admission.WebhookConfiguration,
		s.Object(`{kind: MutatingWebhookConfiguration,
  metadata: {name: mirror}, webhooks: [{name: mirror.example.com, rules: [{operations: ["*"], apiGroups: [apps],
    apiVersions: ["*"], resources: [deployments]}]}]}`))
	return s
}

func parentOf(s *testutil.Scene) *testutil.Scene {
	child := s.App.Key
	s.Manage("root", []object.Key{child}, autoPruning)
	s.Target("root").App.Resources = []snapshot.Resource{{Key: child, Live: s.Model().Doc(child)}}
	return s
}

func withHook(t *testing.T) *testutil.Scene {
	return holding(testutil.ConfigMap, resultAtHead,
		`status: {sync: {revision: r2}, operationState: {syncResult: {resources: [
  {group: batch, kind: Job, namespace: prod, name: migrate, hookType: PreSync, hookPhase: Succeeded}]}}}`)(t)
}

func withKeyLeftBehind(t *testing.T) *testutil.Scene {
	s := testutil.New(t).Deploy(secret, "data: {b: Yg==}")
	s.Last().Target = s.Last().Target.Clone()
	delete(s.Last().Target.Map("data"), "b")
	s.Last().Live.Map("metadata", "annotations")[object.LastApplied] = object.JSON(s.Last().Target)
	return s
}

var applyCases = []codeCase{
	{code: "drift-webhook", name: "an image", scene: rewrittenByAdmission, patch: "IncludeMutationWebhook=true"},
	{
		code: "drift-webhook", name: "no webhook matches", quiet: true,
		scene: then(rewrittenByAdmission, func(s *testutil.Scene) {
			s.Snapshot.Clusters[0].Mutators = []admission.Mutator{}
		}),
	},
	{
		code: "drift-delete-finalizers", name: "a child with a delete hook",
		scene: edited(
			holding(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: child,
  finalizers: [resources-finalizer.argocd.argoproj.io]}, spec: {project: default}}`), "argocd-application-controller",
			"/metadata/finalizers",
			[]any{"resources-finalizer.argocd.argoproj.io", "post-delete-finalizer.argocd.argoproj.io"}),
	},
	{
		code: "drift-server-owned", name: "a resourceVersion in Git", patch: "remove /metadata/resourceVersion",
		scene: committing(edited(holding(testutil.ConfigMap), "kube-apiserver", "/metadata/resourceVersion", "9"),
			"/metadata/resourceVersion", "7"),
	},
	{
		code: "drift-duplicate-key", name: "a variable",
		scene: committing(holding(testutil.Deployment), env,
			[]any{map[string]any{"name": "A", "value": "1"}, map[string]any{"name": "A", "value": "2"}}),
	},
	{
		code: "prune-cascade", name: "a child with the finalizer",
		scene: then(holding(testutil.ConfigMap, withFinalizer), func(s *testutil.Scene) { parentOf(s).LeaveGit() }),
	},
	{
		code: "prune-cascade", name: "a child without it", quiet: true,
		scene: then(holding(testutil.ConfigMap), func(s *testutil.Scene) { parentOf(s).LeaveGit() }),
	},
	{
		code: "resource-orphaned", name: "the warning",
		scene: reporting("OrphanedResourceWarning", "Application has 1 orphaned resources"),
	},
	{
		code: "resource-repeated", name: "the warning",
		scene: reporting("RepeatedResourceWarning",
			"Resource /ConfigMap/prod/settings appeared 2 times among application resources."),
	},
	{code: "condition-unexplained", name: "a new type", scene: reporting("NovelWarning", "something")},
	{
		code: "condition-unexplained", name: "a known type", scene: reporting("OrphanedResourceWarning", "1"),
		quiet: true,
	},
	{
		code: "sync-erases-field", name: "a first server-side apply",
		scene: then(holding(testutil.Route, "spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}"),
			func(s *testutil.Scene) {
				s.Edit("operator", "/metadata/annotations/note", "x")
				delete(s.Last().Live.Map("metadata"), "managedFields")
			}),
	},
	{code: "field-left-behind", name: "a key of a Secret", scene: withKeyLeftBehind, subject: "/data/b"},
	{code: "resource-is-hook", name: "a commit since the last sync", scene: withHook},
	{
		code: "sync-will-fail", name: "Force under server-side apply",
		scene: withOptions("3.2", "ServerSideApply=true", "Force=true"),
	},
	{
		code: "sync-will-fail", name: "an immutable selector",
		scene: committing(holding(testutil.Deployment), "/spec/selector",
			map[string]any{"matchLabels": map[string]any{"app": "new"}}),
	},
	{
		code: "sync-will-fail", name: "a new image", scene: committing(holding(testutil.Deployment), apiImage, "api:2"),
		quiet: true,
	},
	{
		code: "sync-retries-old-revision", name: "no limit", scene: holding(testutil.ConfigMap, retrying),
		patch: `"Terminating"`,
	},
	{
		code: "sync-retries-old-revision", name: "the latest revision", quiet: true,
		scene: holding(testutil.ConfigMap, retrying, "status: {operationState: {operation: {sync: {revision: r1}}}}"),
	},
	{
		code: "sync-retries-old-revision", name: "retry.refresh", quiet: true,
		scene: holding(testutil.ConfigMap, retrying, "status: {operationState: {operation: {retry: {refresh: true}}}}"),
	},
	{code: "auto-sync-reverted", name: "a minute ago", scene: holding(testutil.ConfigMap, autoPruning, autoSynced)},
	{
		code: "auto-sync-reverted", name: "yesterday", quiet: true,
		scene: holding(testutil.ConfigMap, autoPruning, autoSynced,
			`status: {operationState: {startedAt: "2026-03-01T00:00:00Z"}}`),
	},
	{code: "deletion-blocked", name: "for a day", scene: holding(testutil.ConfigMap, withFinalizer, deletedLongAgo)},
	{
		code: "resource-missing", name: "while the Application is deleted", quiet: true,
		scene: then(holding(testutil.ConfigMap, withFinalizer, deletedLongAgo), func(s *testutil.Scene) {
			s.DeleteLive()
		}),
	},
	{
		code: "appset-exception-holds-change", name: "a new value in the template",
		scene: then(excepting("3.2", "{jsonPointers: [/spec/info]}"), func(s *testutil.Scene) {
			s.Patch(s.Snapshot.Sets[0].Key, templateInfo)
		}),
	},
}
