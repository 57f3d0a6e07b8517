//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestRecordExamples is `make examples`. Its objects have plain names, so it needs a lab to itself.
func TestRecordExamples(t *testing.T) {
	if os.Getenv("RECORD_EXAMPLES") == "" {
		t.Skip("run by `make examples`")
	}
	s := NewExclusiveStory(t, SharedLab(t, suite.versions[len(suite.versions)-1]))
	record := func(name string, args ...string) {
		text := s.MustRun("kubectl", append([]string{"argo-why", "snapshot"}, args...)...)
		// The story's repository is a temporary folder, which would mean nothing to a reader.
		text = strings.ReplaceAll(text, "file://"+s.Repo, "https://git.example.com/deploy.git")
		if strings.Contains(text, s.Dir) || strings.Contains(text, s.Lab.Dir) {
			t.Fatalf("%s would name a folder of this machine", name)
		}
		s.check(os.WriteFile(filepath.Join(moduleRoot, "examples", name), []byte(text), 0o644))
	}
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
	for namespace, replicas := range map[string]int{"test": 1, "prod": 3} {
		s.pretendPodsRun(namespace, replicas)
		s.Shows("api-"+namespace, `.status.health.status == "Healthy"`)
	}
	record("autoscaler.json", "api-prod")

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
	record("fleet.json", "-A")
}

// pretendPodsRun writes the status that the ReplicaSet controller would, if the lab ran pods.
func (s *Story) pretendPodsRun(namespace string, replicas int) {
	s.Eventually(fmt.Sprintf(".items[0].spec.replicas == %d", replicas), "replicasets", "-n", namespace)
	name := strings.TrimSpace(s.Live("-n", namespace, "get", "replicasets", "-o", "name"))
	status := fmt.Sprintf(`{"status": {"replicas": %[1]d, "readyReplicas": %[1]d, "availableReplicas": %[1]d}}`,
		replicas)
	s.Live("-n", namespace, "patch", name, "--subresource", "status", "--patch", status)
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
