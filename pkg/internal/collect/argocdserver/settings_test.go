package argocdserver

import (
	"context"
	"testing"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/settings"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// overrides is what Argo CD's own code makes of argocd-cm.
func overrides(t *testing.T, data map[string]string) map[string]v1alpha1.ResourceOverride {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	client := fake.NewClientset(&corev1.ConfigMap{Data: data, ObjectMeta: metav1.ObjectMeta{
		Namespace: "argocd", Name: argocd.SettingsName,
		Labels: map[string]string{"app.kubernetes.io/part-of": "argocd"},
	}})
	found, err := settings.NewSettingsManager(ctx, client, "argocd").GetResourceOverrides()
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestTheKeysGiveArgoCDTheSameSettingsAgain(t *testing.T) {
	version, _ := argocd.ParseVersion("2.14.21")
	for _, status := range []string{"crd", "all", "off"} {
		shown := overrides(t, map[string]string{
			"resource.compareoptions":                                   "ignoreResourceStatusField: " + status,
			"resource.customizations.ignoreDifferences.all":             "managedFieldsManagers: [keda]",
			"resource.customizations.ignoreDifferences._Service":        "jsonPointers: [/status]",
			"resource.customizations.ignoreResourceUpdates.ConfigMap":   "jqPathExpressions: [.data.beat]",
			"resource.customizations.health.example.com_Route":          "return {}",
			"resource.customizations.knownTypeFields.example.com_Route": "[{field: spec, type: core/v1/PodSpec}]",
			"resource.customizations":                                   `"*.example.com/*": {health.lua: "return {}"}`,
		})
		var data map[string]string
		if err := object.Into(Settings{Overrides: shown}.Data(version), &data); err != nil {
			t.Fatal(err)
		}
		if got, want := object.JSON(overrides(t, data)), object.JSON(shown); got != want {
			t.Errorf("with %s, %v gives\n%s, want\n%s", status, data, got, want)
		}
	}
}
