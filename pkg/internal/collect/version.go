package collect

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// newestFields names, for each release that added one, a field of an Application or an ApplicationSet.
var newestFields = []struct{ release, kind, field string }{
	{"3.6", argocd.KindApplication, "spec.source.directory.disableExtensionFilter"},
	{"3.5", argocd.KindApplication, "spec.source.tagPrefix"},
	{"3.4", argocd.KindApplicationSet, "status.health"},
	{"3.3", argocd.KindApplication, "spec.sourceHydrator.drySource.helm"},
	{"3.2", argocd.KindApplication, "spec.syncPolicy.retry.refresh"},
	{"3.1", argocd.KindApplication, "spec.syncPolicy.automated.enabled"},
	{"3.0", argocd.KindApplication, "spec.source.kustomize.ignoreMissingComponents"},
	{"2.14", argocd.KindApplication, "spec.sourceHydrator"},
	{"2.13", argocd.KindApplication, "spec.source"},
}

// versionBySchema needs no permission, and cannot tell the patch release.
func versionBySchema(client *apiserver.Client) argocd.Version {
	schemas := map[string]*kinds.Schema{}
	for _, kind := range []string{argocd.KindApplication, argocd.KindApplicationSet} {
		// Nil has no field.
		schemas[kind], _ = client.Schema(schema.GroupVersionKind{Group: argocd.Group, Version: "v1alpha1", Kind: kind})
	}
	for _, newest := range newestFields {
		if field, _ := schemas[newest.kind].At(object.At(strings.Split(newest.field, ".")...)); field != nil {
			version, _ := argocd.ParseVersion(newest.release)
			return version
		}
	}
	return argocd.Version{}
}
