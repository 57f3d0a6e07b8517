package install

import (
	"maps"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/common"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/rbac"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// TrimSettings returns the part of argocd-cm that a snapshot stores. The rest may contain credentials.
func TrimSettings(namespace string, settings object.Object) object.Object {
	stored := identityOf(settings, object.Key{Kind: "ConfigMap", Namespace: namespace, Name: argocd.SettingsName}, "v1")
	// A stock 2.x argocd-cm has no data, and a patch that adds a key must know to create it.
	if settings.Map("data") != nil {
		stored["data"] = comparisonKeys(settings.Map("data"))
	}
	return stored
}

// TrimPolicy returns the part of argocd-rbac-cm that a snapshot stores.
func TrimPolicy(key object.Key, policy object.Object) object.Object {
	stored := identityOf(policy, key, "v1")
	if data := policy.Map("data"); data != nil {
		stored["data"] = map[string]any(data)
	}
	return stored
}

// TrimOperator returns the part of the operator's ArgoCD object that a snapshot stores. live may be nil.
func TrimOperator(live object.Object, key object.Key, apiVersion string) object.Object {
	spec := map[string]any{}
	for _, name := range argocd.OperatorSpec() {
		if value := live.Map("spec")[name]; value != nil {
			spec[name] = value
		}
	}
	if extra := live.Map("spec", "extraConfig"); extra != nil {
		spec["extraConfig"] = comparisonKeys(extra)
	}
	operator := identityOf(live, key, apiVersion)
	operator["spec"] = spec
	return operator
}

// identityOf keeps an object's name, labels and tracking ID.
func identityOf(o object.Object, key object.Key, apiVersion string) object.Object {
	metadata := map[string]any{"namespace": key.Namespace, "name": key.Name}
	if labels := o.Map("metadata", "labels"); labels != nil {
		metadata["labels"] = map[string]any(labels)
	}
	tracking := maps.Clone(o.Map("metadata", "annotations"))
	maps.DeleteFunc(tracking, func(name string, _ any) bool {
		return name != common.AnnotationKeyAppInstance && name != common.AnnotationInstallationID
	})
	if len(tracking) > 0 {
		metadata["annotations"] = map[string]any(tracking)
	}
	return object.Object{"apiVersion": apiVersion, "kind": key.Kind, "metadata": metadata}
}

// comparisonKeys keeps the settings that shape a comparison or a permission. The others include SSO's client secrets.
func comparisonKeys(settings object.Object) map[string]any {
	data := map[string]any{}
	for key, value := range settings {
		switch {
		case strings.HasPrefix(key, ignorediff.LegacyKey+".health."),
			strings.HasPrefix(key, ignorediff.LegacyKey+".actions."):
			data[key] = ""
		case argocd.IsHinted(key):
			data[key] = argocd.HintedPart(key, settings.Text(key))
		case strings.HasSuffix(key, ".links"):
		case strings.HasPrefix(key, "resource."), strings.HasPrefix(key, "application."), key == "installationID",
			strings.HasPrefix(key, rbac.SettingPrefix),
			slices.Contains(argocd.RepositorySettings, key), key == argocd.SettingInCluster,
			key == "globalProjects", key == argocd.SettingBuildOptions, key == argocd.SettingReconciliation:
			data[key] = value
		}
	}
	return data
}

// WithoutSecretCopies drops the annotations in which kubectl and other tools keep the whole of a cluster's Secret.
func WithoutSecretCopies(annotations map[string]string) map[string]string {
	maps.DeleteFunc(annotations, func(name, value string) bool {
		return name == object.LastApplied || strings.Contains(value, `"config"`) || strings.Contains(value, "config:")
	})
	return annotations
}
