package engine_test

import (
	"fmt"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
)

func BenchmarkEditedObjects(b *testing.B) {
	for _, count := range []int{100, 1000} {
		scene := testutil.New(b)
		for i := range count {
			scene.Deploy(testutil.ConfigMap, fmt.Sprintf("metadata: {name: c%d}", i)).
				Edit("kubectl-edit", "/data/key", "edited")
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if found := engine.Explain(engine.Input{Snapshot: scene.Snapshot}).Findings; len(found) != count {
					b.Fatalf("got %d findings", len(found))
				}
			}
		})
	}
}
