//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

// exampleURL replaces the URL of the story's repository, a temporary folder that would mean nothing to a reader.
const exampleURL = "https://git.example.com/deploy.git"

// TestRecordExamples is `make examples`. The fleet is every Application, so that part needs a lab to itself.
func TestRecordExamples(t *testing.T) {
	if os.Getenv("RECORD_EXAMPLES") == "" {
		t.Skip("run by `make examples`")
	}
	l := namedLab(t, "examples", lab.Options{Version: lab.DefaultVersion, Rollouts: true})
	t.Run("fleet", func(t *testing.T) { recordFleet(NewExclusiveStory(t, l)) })
	t.Run("degraded", func(t *testing.T) { recordDegraded(NewStory(t, l)) })
	t.Run("commits", func(t *testing.T) { recordCommits(NewExclusiveStory(t, l)) })
	t.Run("canary", func(t *testing.T) { recordCanary(NewStory(t, l)) })
}

func recordFleet(s *Story) {
	for _, namespace := range []string{"test", "prod", "shop", "billing"} {
		s.Namespace(namespace)
	}

	// An autoscaler, and a rule in a template that omits its group.
	s.Put("api/deployment.yaml", s.Fixture("deployment"))
	s.Create(apiEnvironments)
	s.Synced("api-test")
	s.Synced("api-prod")
	s.Create(strings.Replace(s.Fixture("hpa"), "metadata:\n", "metadata:\n  namespace: prod\n", 1))
	s.Eventually(".spec.replicas == 3", "deployment/api", "-n", "prod")
	s.Drifted("api-prod")
	s.Shows("api-test", isHealthy)
	s.Shows("api-prod", isHealthy)
	s.saveExample("autoscaler.json", "api-prod")

	// An edit by hand, which the next sync reverts.
	s.Put("shop/settings.yaml", s.Fixture("configmap"))
	s.Create(App{Name: "shop", Path: "shop", Namespace: "shop", Spec: []string{"syncPolicy: {automated: {}}"}}.YAML())
	s.Synced("shop")
	s.Live("-n", "shop", "patch", "--filename", filepath.Join(s.Repo, "shop", "settings.yaml"), "--patch",
		`{"data": {"key": "two"}}`)
	s.Drifted("shop")

	// An object that left Git, with pruning off.
	s.Put("billing/settings.yaml", s.Fixture("configmap"))
	s.Put("billing/old.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: old-rates}")
	s.Create(App{Name: "billing", Path: "billing", Namespace: "billing",
		Spec: []string{"syncPolicy: {automated: {}}"}}.YAML())
	s.Synced("billing")
	s.Remove("billing/old.yaml")
	s.Drifted("billing")
	s.saveExample("fleet.json", "-A")
}

// recordDegraded is a release with too low a memory limit, whose rollout has passed its deadline.
func recordDegraded(s *Story) {
	const name, file = "payments", "payments/deployment.yaml"
	s.Put(file, s.deploymentNamed(name))
	s.Edit(file, "  replicas: 1\n", "  replicas: 1\n  progressDeadlineSeconds: 20\n")
	s.Append(file, "          resources: {limits: {memory: 256Mi}}")
	defer s.deployExample(App{Name: name, Path: name, Namespace: name})()
	s.Shows(name, isHealthy)

	s.Edit(file, "256Mi", "32Mi")
	s.Shows(name, `.status.health.status == "Degraded"`)
	s.saveExample("degraded.json", name)
}

// recordCommits is a merged commit that production overrides, and a pull request that would undo a live edit.
// The bundle holds the commits that Argo CD saw, so their ids are those in the snapshot.
func recordCommits(s *Story) {
	const file = "web/deployment.yaml"
	describe := func(message string) { s.Git("commit", "--quiet", "--amend", "--message", message) }
	s.Put(file, s.deploymentNamed("web"))
	describe("Add web")
	s.Put("web/kustomization.yaml", "resources: [deployment.yaml]")
	describe("Build web with Kustomize")
	defer s.deployExample(App{Name: "web-test", Path: "web", Namespace: "web-test"})()
	defer s.deployExample(App{Name: "web-prod", Path: "web", Namespace: "web-prod"})()
	s.Argo("patch", "applications.argoproj.io/web-prod", "--type", "merge", "--patch",
		`{"spec": {"source": {"kustomize": {"images": ["web:1"]}}}}`)

	s.Edit(file, "web:1", "web:2")
	describe("Release web 2")
	s.Refresh("web-test")
	s.Eventually(`.spec.template.spec.containers[0].image == "web:2"`, "deployment/web", "-n", "web-test")
	// Until this revision has been synced, automated sync would undo the edit at once.
	s.Sync("web-prod", false)
	s.Live("-n", "web-prod", "scale", "deployment/web", "--replicas", "6")
	s.Drifted("web-prod")
	s.Shows("web-test", isHealthy)
	s.Shows("web-prod", isHealthy)
	s.Argo("patch", "configmap/argocd-rbac-cm", "--patch",
		`{"data": {"policy.csv": "p, role:dev, applications, get, */*, allow\n`+
			`p, role:dev, applications, sync, default/*-test, allow\ng, developers, role:dev\n"}}`)
	s.saveExample("web.json", "web-test", "web-prod")

	s.Git("checkout", "--quiet", "-b", "pull-request")
	s.Append(file, "          args: [--log-level=debug]")
	describe("Log more")
	s.Git("bundle", "create", "--quiet", "$EXAMPLES/deploy.bundle", "HEAD", "main", "pull-request")
}

// recordCanary is a release that its analysis has aborted.
func recordCanary(s *Story) {
	const name, file = "checkout", "checkout/rollout.yaml"
	s.Namespace(name)
	inNamespace := *s
	inNamespace.Name = name
	inNamespace.Metric(`{"rate": 0.07}`)
	s.Put("checkout/analysis.yaml", s.Fixture("analysis"))
	s.Put(file, strings.ReplaceAll(s.Fixture("rollout"), ": api", ": "+name))
	s.Append(file,
		"  strategy: {canary: {steps: [{setWeight: 50}, {analysis: {templates: [{templateName: errors}]}}]}}")
	defer s.deployExample(App{Name: name, Path: name, Namespace: name})()
	s.Shows(name, isHealthy)
	s.Edit(file, name+":1", name+":2")
	s.Shows(name, `.status.health.status == "Degraded" and .operation == null`)
	s.Eventually(".status.updatedReplicas == null and .status.availableReplicas == 2", "rollout/"+name, "-n", name)
	s.saveExample("canary.json", name)
}

// deployExample syncs an Application automatically. Its name is not the story's, so the story does not remove it.
func (s *Story) deployExample(app App) (remove func()) {
	app.Spec = []string{"syncPolicy: {automated: {}}"}
	s.Namespace(app.Namespace)
	s.Create(app.YAML())
	s.Synced(app.Name)
	return func() {
		s.Argo("delete", "applications.argoproj.io/"+app.Name)
		s.Live("-n", app.Namespace, "delete", "pods", "--all", "--force")
		s.Live("delete", "namespace", app.Namespace)
	}
}

func (s *Story) saveExample(name string, targets ...string) {
	text := s.MustRun("kubectl", append([]string{"argo-why", "snapshot"}, targets...)...)
	text = strings.ReplaceAll(text, "file://"+s.Repo, exampleURL)
	if strings.Contains(text, s.Dir) || strings.Contains(text, s.Lab.Dir) {
		s.Fatalf("%s would name a folder of this machine", name)
	}
	s.check(os.WriteFile(filepath.Join(s.Getenv("EXAMPLES"), name), []byte(text), 0o644))
}

const isHealthy = `.status.health.status == "Healthy"`

// deploymentNamed is the fixture with another name, label and image.
func (s *Story) deploymentNamed(name string) string {
	return strings.ReplaceAll(s.Fixture("deployment"), ": api", ": "+name)
}

const apiEnvironments = `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: api, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - list:
        elements: [{env: test, revision: main}, {env: prod, revision: main}]
  template:
    metadata: {name: "api-{{.env}}"}
    spec:
      project: default
      source: {repoURL: "file://$REPO", targetRevision: "{{.revision}}", path: api}
      destination: {server: https://kubernetes.default.svc, namespace: "{{.env}}"}
      ignoreDifferences:
        - {kind: Deployment, jsonPointers: [/spec/replicas]}
      syncPolicy:
        automated: {}
        syncOptions: [RespectIgnoreDifferences=true]
`
