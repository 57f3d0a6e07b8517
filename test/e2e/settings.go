package e2e

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

// Setting sets a key of argocd-cm until the story ends.
func (s *Story) Setting(key, value string) {
	s.Helper()
	if !s.exclusive {
		s.Fatalf("argocd-cm is shared, so only an exclusive story may change it")
	}
	patch, err := json.Marshal(map[string]any{"data": map[string]string{s.Expand(key): s.Expand(value)}})
	s.check(err)
	s.Argo("patch", "configmap", "argocd-cm", "--type", "merge", "--patch", string(patch))
}

type savedSetting struct {
	kind        schema.GroupVersionResource
	name, field string
	value       any
}

func (s *Story) saveSettings() []savedSetting {
	s.Helper()
	settings := []savedSetting{
		{kind: configMaps, name: "argocd-cm", field: "data"},
		{kind: configMaps, name: "argocd-cmd-params-cm", field: "data"},
		{kind: configMaps, name: "argocd-rbac-cm", field: "data"},
		{kind: appProjects, name: "default", field: "spec"},
	}
	for i, setting := range settings {
		object, err := s.Lab.Client.Resource(setting.kind).Namespace(lab.Namespace).
			Get(s.ctx, setting.name, metav1.GetOptions{})
		s.check(err)
		settings[i].value = object.Object[setting.field]
	}
	return settings
}

func (s *Story) restoreSettings(ctx context.Context, settings []savedSetting) error {
	for _, setting := range settings {
		patch, err := json.Marshal([]map[string]any{{"op": "add", "path": "/" + setting.field, "value": setting.value}})
		if err != nil {
			return err
		}
		objects := s.Lab.Client.Resource(setting.kind).Namespace(lab.Namespace)
		if _, err := objects.Patch(ctx, setting.name, types.JSONPatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return nil
}
