package kube

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Events implements backend.Backend. A user who may not list across the cluster gets those of Argo CD's namespaces.
func (b *Backend) Events(about object.Key) ([]corev1.Event, error) {
	wanted := fields.Set{"involvedObject.apiVersion": argocd.Group + "/v1alpha1"}
	if about.Name != "" {
		wanted["involvedObject.name"] = about.Name
	}
	list := func(namespace string) ([]corev1.Event, error) {
		query := apiserver.Query{Fields: wanted.String()}
		return cluster.List[corev1.Event](b.hub.Client, apiserver.Core("events", namespace, ""), query)
	}
	events, err := list(about.Namespace)
	if about.Namespace != "" || !errors.Is(err, apiserver.ErrForbidden) || len(b.ArgoNamespaces()) == 0 {
		return events, err
	}
	lists, errs := parallel.Map(b.ArgoNamespaces(), list)
	return slices.Concat(lists...), cmp.Or(errs...)
}
