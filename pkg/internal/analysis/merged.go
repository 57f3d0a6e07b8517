package analysis

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// AsMerged analyses the Application as if its checkouts, as they are on disk, had been pushed.
// The values of Secrets are masked on the live side, and so are not compared.
func (a *App) AsMerged() (*App, error) {
	targets, err := a.render()
	if err != nil {
		return nil, err
	}
	merged, application := *a.App, *a.Application
	merged.Application, merged.Evidence, merged.Resources = &application, report.EvidenceCache, nil
	application.Status.Resources = nil
	application.Status.Sync.RevisionSet = argocd.RevisionSet{Revision: "the checkout"}
	add := func(status argocd.ResourceStatus, read *snapshot.Resource) {
		application.Status.Resources = append(application.Status.Resources, status)
		if read != nil {
			merged.Resources = append(merged.Resources, *read)
		}
	}
	for _, resource := range a.Resources {
		target, status := targets[resource.Key], *resource.Status
		delete(targets, resource.Key)
		if resource.Key.IsSecret() && target != nil && resource.Target != nil {
			target = resource.Target
		}
		status.RequiresPruning = target == nil
		switch {
		case resource.Presence == drift.Uncompared:
			add(*resource.Status, nil)
		case target == nil && (resource.Presence == drift.Missing || resource.Key.GroupKind() == kinds.CRD):
			// It was never created or, having no tracking ID, is simply let go.
		case resource.Live == nil && resource.Presence != drift.Missing:
			status.Status = argocd.Unknown
			add(status, nil)
		default:
			add(status, &snapshot.Resource{Key: resource.Key, Target: target, Live: resource.Live})
		}
	}
	for key, target := range targets {
		add(argocd.ResourceStatus{Key: key, Status: argocd.OutOfSync}, &snapshot.Resource{Key: key, Target: target})
	}
	model := a.Model.Fork()
	model.PutApp(&merged)
	return model.Analyze(a.Key), nil
}

// render returns the manifests as the controller sees them: with a namespace, and marked.
func (a *App) render() (map[object.Key]object.Object, error) {
	var manifests []object.Object
	for _, source := range a.Model.Sources(a.App) {
		if source.Files.Checkout == nil {
			return nil, fmt.Errorf("no --repo is a checkout of %s", source.RepoURL())
		}
		rendered, err := source.Files.Render()
		if err != nil {
			return nil, fmt.Errorf("the checkout does not render: %w", err)
		}
		manifests = append(manifests, rendered...)
	}
	catalog := a.Catalog()
	for _, manifest := range manifests {
		if kind, defines := kinds.DefinedBy(manifest); defines {
			catalog = catalog.With(kind)
		}
	}
	targets := map[object.Key]object.Object{}
	for _, manifest := range slices.DeleteFunc(manifests, isHook) {
		target := object.Object(object.MapStrings(map[string]any(manifest), redact.Text).(map[string]any))
		if kind, known := catalog.Find(target.Key().GroupKind()); known && !kind.Namespaced {
			target.Unstructured().SetNamespace("")
		} else if target.Key().Namespace == "" {
			target.Unstructured().SetNamespace(a.Spec.Destination.Namespace)
		}
		if target.Key().IsSecret() {
			target, _ = redact.Secret(target, nil)
		}
		var live object.Object
		if resource := a.Resource(target.Key()); resource != nil {
			live = resource.Live
		}
		targets[target.Key()] = a.Install.Tracking(live).WithTrackingID(target, a.Application)
	}
	return targets, nil
}

func isHook(manifest object.Object) bool {
	return manifest.Annotation(argocd.AnnotationHook) != "" || manifest.Annotation("helm.sh/hook") != ""
}
