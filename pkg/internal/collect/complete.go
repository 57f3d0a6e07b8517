package collect

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// completionTimeout keeps a shell from hanging on a cluster that is out of reach.
const completionTimeout = 5 * time.Second

// Complete returns the TARGET words that start with a prefix. A failure gives none.
func Complete(ctx context.Context, flags *genericclioptions.ConfigFlags, prefix string) []string {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	c, err := newCollector(ctx, flags, Request{})
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(distinct(c.completions(prefix)...), func(word string) bool {
		return !strings.HasPrefix(word, prefix)
	})
}

func (c *collector) completions(prefix string) (words []string) {
	namespace := phrase.Pick(c.kubeconfig.namespaceGiven, c.kubeconfig.namespace, "")
	first, _, slashed := strings.Cut(prefix, "/")
	if !slashed {
		together(func() { words = c.names(argocd.KindApplication, namespace) }, func() { c.hub.catalog() })
		// With nothing typed, a hundred types would bury the Applications.
		if catalog, err := c.hub.discover(); err == nil && prefix != "" {
			for _, spelling := range spellings(catalog) {
				words = append(words, spelling+"/")
			}
		}
		return words
	}
	switch kind, isKind := c.kinds().Resolve(first); {
	case !isKind:
		words = c.names(argocd.KindApplication, first)
	case isArgoKind(kind):
		words = c.names(kind.Kind, namespace)
	default:
		words, _ = namesIn(c.hub.client, apiserver.RefTo(kind, c.kubeconfig.namespace, ""))
	}
	for i, name := range words {
		words[i] = first + "/" + name
	}
	return words
}
