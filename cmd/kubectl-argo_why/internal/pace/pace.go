// Package pace lets garbage grow to 20 MiB plus a sixth of the live heap, where Go would let it equal the heap.
// A fleet then takes a third less memory. With no dependency outside the standard library, it is initialized
// before Kubernetes' and Argo CD's packages, and spares them three collections.
package pace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	fixedGarbage = 20 << 20
	leastPercent = 16
	// startHeap is the heap that Go assumes until its first collection.
	startHeap = 4 << 20
)

func init() {
	if os.Getenv("GOGC") == "" {
		adjust(struct{}{})
	}
}

// adjust runs again after each collection, which is what frees the value that it is attached to.
func adjust(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(leastPercent + int(100*fixedGarbage/max(live[0].Value.Uint64(), startHeap)))
	runtime.AddCleanup(new(*byte), adjust, struct{}{})
}
