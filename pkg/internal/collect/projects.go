package collect

import (
	"context"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Projects lists the AppProjects of every namespace, or of the one that is named.
func Projects(ctx context.Context, flags *genericclioptions.ConfigFlags, namespace string) ([]object.Object, error) {
	c, err := newCollector(ctx, flags, Request{})
	if err != nil {
		return nil, err
	}
	return listAs[object.Object](c.hub.client, argoRef("AppProject", namespace, ""), apiserver.Query{})
}
