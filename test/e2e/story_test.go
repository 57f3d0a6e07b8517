//go:build e2e

package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

// Every other test relies on this. It is also the model of a story written in Go.
func TestStoryLeavesNothingBehind(t *testing.T) {
	ForEachVersion(t, func(t *testing.T, version string) {
		l := SharedLab(t, version)
		var name string
		t.Run("story", func(t *testing.T) {
			s := NewExclusiveStory(t, l)
			name = s.Name
			s.Setting("ui.bannercontent", "$NAME")
			s.Put("app/api.yaml", s.Fixture("deployment"), s.Fixture("webhooks"))
			s.Create(App{Spec: []string{"syncPolicy: {automated: {}}"}}.YAML())
			s.Synced("")
			s.Holds(`.data["ui.bannercontent"] == "$NAME"`, "configmap/argocd-cm", "-n", lab.Namespace)
		})

		s := NewStory(t, l)
		s.Holds(`.data["ui.bannercontent"] == null`, "configmap/argocd-cm", "-n", lab.Namespace)
		s.Holds(`all(.items[]; .metadata.name != "`+name+`")`, "applications,validatingwebhookconfigurations", "-A")
		namespace, err := l.Client.Resource(namespaces).Get(t.Context(), name, metav1.GetOptions{})
		if err == nil && namespace.GetDeletionTimestamp() == nil {
			t.Errorf("namespace %s was not deleted", name)
		}
	})
}
