package collect

import (
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// each runs a step for every item, several at a time.
func each[T any](items []T, step func(T)) {
	var group errgroup.Group
	group.SetLimit(apiserver.InFlight)
	for _, item := range items {
		group.Go(func() error {
			step(item)
			return nil
		})
	}
	_ = group.Wait() // steps record their own failures
}

// mapEach is each for steps with a result. The results are in the items' order.
func mapEach[T, R any](items []T, step func(T) (R, error)) ([]R, []error) {
	results, errs, places := make([]R, len(items)), make([]error, len(items)), make([]int, len(items))
	for i := range places {
		places[i] = i
	}
	each(places, func(i int) { results[i], errs[i] = step(items[i]) })
	return results, errs
}

func together(steps ...func()) { each(steps, func(step func()) { step() }) }

func sortedValues[T any](byKey map[object.Key]T) []T {
	values := make([]T, 0, len(byKey))
	for _, key := range slices.SortedFunc(maps.Keys(byKey), object.Key.Compare) {
		values = append(values, byKey[key])
	}
	return values
}

func distinct(words ...string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(words))), func(word string) bool {
		return word == ""
	})
}
