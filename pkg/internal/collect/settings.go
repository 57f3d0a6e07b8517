package collect

import (
	"maps"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

func storedSettings(namespace string, settings object.Object) object.Object {
	stored := identityOf(settings, object.Key{Kind: "ConfigMap", Namespace: namespace, Name: argocd.SettingsName}, "v1")
	// A stock 2.x argocd-cm has no data, and a patch that adds a key must know to create it.
	if settings.Map("data") != nil {
		stored["data"] = comparisonKeys(settings.Map("data"))
	}
	return stored
}

// identityOf keeps an object's name, labels and tracking ID.
func identityOf(o object.Object, key object.Key, apiVersion string) object.Object {
	metadata := map[string]any{"namespace": key.Namespace, "name": key.Name}
	if labels := o.Map("metadata", "labels"); labels != nil {
		metadata["labels"] = map[string]any(labels)
	}
	marks := maps.Clone(o.Map("metadata", "annotations"))
	maps.DeleteFunc(marks, func(name string, _ any) bool {
		return name != common.AnnotationKeyAppInstance && name != common.AnnotationInstallationID
	})
	if len(marks) > 0 {
		metadata["annotations"] = map[string]any(marks)
	}
	return object.Object{"apiVersion": apiVersion, "kind": key.Kind, "metadata": metadata}
}

// comparisonKeys keeps the settings that shape a comparison. The others include SSO's client secrets.
func comparisonKeys(settings object.Object) map[string]any {
	data := map[string]any{}
	for key, value := range settings {
		switch {
		case strings.HasPrefix(key, ignorediff.LegacyKey+".health."),
			strings.HasPrefix(key, ignorediff.LegacyKey+".actions."):
			data[key] = ""
		case strings.HasSuffix(key, ".links"):
		case strings.HasPrefix(key, "resource."), strings.HasPrefix(key, "application."), key == "installationID",
			key == "globalProjects":
			data[key] = value
		}
	}
	return data
}

// operatorOf returns the ArgoCD object that owns argocd-cm, or nil.
func (c *collector) operatorOf(settings object.Object) object.Object {
	owner := metav1.GetControllerOf(settings.Unstructured())
	if owner == nil || owner.Kind != argocd.KindOperator {
		return nil
	}
	key := referenced(owner.APIVersion, owner.Kind, settings.Key().Namespace, owner.Name)
	live, err := c.hub.get(key, "")
	if err != nil {
		c.unread.add(key.Kind, key.QualifiedName(), err.Error(), optional)
	}
	operator, spec := identityOf(live, key, owner.APIVersion), map[string]any{}
	for _, name := range argocd.OperatorSpec() {
		if value := live.Map("spec")[name]; value != nil {
			spec[name] = value
		}
	}
	if extra := live.Map("spec", "extraConfig"); extra != nil {
		spec["extraConfig"] = comparisonKeys(extra)
	}
	operator["spec"] = spec
	return operator
}

// anyClusterSkipped reads only the metadata of the cluster Secrets. Most users may not, and then none counts
// as skipped.
func anyClusterSkipped(client *apiserver.Client, namespace string) bool {
	query := apiserver.Query{
		Labels: common.LabelKeySecretType + "=" + common.LabelValueSecretTypeCluster, MetadataOnly: true,
	}
	secrets, _ := listAs[metav1.PartialObjectMetadata](client, apiserver.Core("secrets", namespace, ""), query)
	return slices.ContainsFunc(secrets, func(secret metav1.PartialObjectMetadata) bool {
		return secret.Annotations[argocd.AnnotationSkipReconcile] != ""
	})
}
