package drift

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Cache remembers the costly results for each pair of a target and a live object, so that a simulation
// computes again only what its change touches. Objects are never changed in place, so their addresses name them.
type Cache map[pair]map[string]any

type pair struct{ target, live any }

func (c Cache) of(read snapshot.Resource) map[string]any {
	if read.Target == nil && read.Live == nil {
		return nil
	}
	key := pair{reflect.ValueOf(read.Target).UnsafePointer(), reflect.ValueOf(read.Live).UnsafePointer()}
	if c[key] == nil {
		c[key] = map[string]any{}
	}
	return c[key]
}

// remember computes a result once. The key names it, with all that it depends on beside the two objects.
func remember[T any](r *Resource, key string, compute func() T) T {
	if known, found := r.results[key]; found {
		return known.(T)
	}
	result := compute()
	if r.results != nil {
		r.results[key] = result
	}
	return result
}

// ruleKey stands for all that the object's comparison takes from its Application and its install.
func (r *Resource) ruleKey() string {
	var key strings.Builder
	for _, coverage := range r.Rules {
		fmt.Fprintf(&key, "%q%q", parts(coverage.Rule), coverage.Rule.Override)
	}
	c := r.comparer
	fmt.Fprintf(&key, "%p %t %t", c.Settings, c.App.HasOption(syncoptions.ServerSideApply), c.DiffsOnServer())
	return key.String()
}

func parts(rule ignorediff.Rule) [][]string {
	return [][]string{rule.JSONPointers, rule.JQPathExpressions, rule.ManagedFieldsManagers}
}
