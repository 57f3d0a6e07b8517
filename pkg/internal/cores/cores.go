// Package cores spreads computation over the processor's cores.
package cores

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Map returns the result of work for each item, in the order of the items. work runs on every core at once.
func Map[T, R any](items []T, work func(T) R) []R {
	results := make([]R, len(items))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(items)) {
		workers.Go(func() {
			for at := int(taken.Add(1) - 1); at < len(items); at = int(taken.Add(1) - 1) {
				results[at] = work(items[at])
			}
		})
	}
	workers.Wait()
	return results
}
