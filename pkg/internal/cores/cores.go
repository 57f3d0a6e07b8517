// Package cores spreads computation over the processor's cores.
package cores

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls work for each item, on every core at once, and waits for all.
func Each[T any](items []T, work func(T)) { each(len(items), func(at int) { work(items[at]) }) }

// Map is Each for work with a result. The results are in the order of the items.
func Map[T, R any](items []T, work func(T) R) []R {
	results := make([]R, len(items))
	each(len(items), func(at int) { results[at] = work(items[at]) })
	return results
}

func each(count int, work func(at int)) {
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), count) {
		workers.Go(func() {
			for at := int(taken.Add(1) - 1); at < count; at = int(taken.Add(1) - 1) {
				work(at)
			}
		})
	}
	workers.Wait()
}
