// Package gcpace sets the pace of the garbage collector for a program that mostly ends within a second.
//
// By default a small heap is collected every few megabytes, which is a sixth of the time of an ordinary answer, and a
// large one may double. Here the garbage may always reach a fixed amount, and beyond that a third of what is live. GOGC
// in the environment overrides this.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is the garbage that any heap may have.
	headroom = 64 << 20
	// leastPercent is the headroom of a large heap.
	leastPercent = 33
	// firstHeap is what the runtime takes a heap to be at least.
	firstHeap = 4 << 20
)

// Go initializes this package before Argo CD's and Kubernetes', whose initializers fill the first 20 MB.
func init() {
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
}

// pace sets the collector's target for a live heap, and arranges to do so again after the next collection.
func pace(live uint64) {
	debug.SetGCPercent(percentFor(live))
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		pace(sample[0].Value.Uint64())
	}, struct{}{})
}

func percentFor(live uint64) int { return max(leastPercent, int(100*headroom/max(live, firstHeap))) }
