package collect

import (
	"context"
	"errors"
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
func Complete(ctx context.Context, flags *genericclioptions.ConfigFlags, login *Login, prefix string) []string {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	words, _ := eitherWay(ctx, flags, Request{Login: login}, func(c *collector) ([]string, error) {
		words := c.completions(prefix)
		if c.login == nil && len(words) == 0 && len(c.names(argocd.KindApplication, "")) == 0 {
			return nil, noArgoCD{errors.New("it shows no Applications")}
		}
		return words, nil
	})
	return slices.DeleteFunc(distinct(words...), func(word string) bool {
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
	switch kind, isKind := c.resolver().kinds().Resolve(first); {
	case !isKind:
		words = c.names(argocd.KindApplication, first)
	case isArgoKind(kind):
		words = c.names(kind.Kind, namespace)
	case c.login != nil:
		apps, _ := c.apps.list("", apiserver.Query{})
		for _, app := range apps {
			for _, r := range app.Status.Resources {
				if r.GroupKind() == kind.GroupKind() && (namespace == "" || r.Namespace == namespace) {
					words = append(words, r.Name)
				}
			}
		}
	default:
		words, _ = namesIn(c.hub.client, apiserver.RefTo(kind, c.kubeconfig.namespace, ""))
	}
	for i, name := range words {
		words[i] = first + "/" + name
	}
	return words
}
