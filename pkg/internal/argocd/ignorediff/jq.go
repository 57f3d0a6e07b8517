package ignorediff

import (
	"context"
	"errors"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/argoproj/argo-cd/v2/util/argo/normalizers"
	"github.com/itchyny/gojq"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// The limits on one run of a jq path. The time is Argo CD's own default.
const (
	JQTimeLimit   = normalizers.DefaultJQExecutionTimeout
	JQMemoryLimit = 256 << 20
)

// ErrRunaway is the result of an expression that passed a limit.
var ErrRunaway = errors.New("it loops or allocates without end, and was cut off")

// runaways remembers such expressions, so that each costs its time limit only once.
var runaways sync.Map

// CompileJQ reports the error that Argo CD meets when it loads an expression.
func CompileJQ(expression string) error {
	_, err := compile(expression)
	return err
}

func compile(expression string) (*gojq.Code, error) {
	query, err := gojq.Parse("del(" + expression + ")")
	if err != nil {
		return nil, err
	}
	return gojq.Compile(query)
}

// RunJQ reports the error that Argo CD meets, and swallows, when it runs an expression on an object.
func RunJQ(expression string, o object.Object) error {
	if _, known := runaways.Load(expression); known {
		return ErrRunaway
	}
	code, err := compile(expression)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), JQTimeLimit)
	defer cancel()
	go cancelPastMemoryLimit(ctx, cancel)

	results := code.RunWithContext(ctx, map[string]any(o.Clone())) // gojq rewrites numbers in place
	first, found := results.Next()
	err, _ = first.(error)
	if err == nil {
		if _, more := results.Next(); more || !found {
			err = errors.New("it does not give exactly one result")
		}
	}
	if err != nil && ctx.Err() != nil {
		runaways.Store(expression, true)
		return ErrRunaway
	}
	return err
}

func cancelPastMemoryLimit(ctx context.Context, cancel context.CancelFunc) {
	heap := func() uint64 {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	ticker := time.NewTicker(2 * time.Millisecond)
	defer ticker.Stop()
	var limit uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if limit == 0 {
				limit = heap() + JQMemoryLimit
			} else if heap() > limit {
				cancel()
			}
		}
	}
}
