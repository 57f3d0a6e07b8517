package drift

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

func equivalence(desired, live any, anyOrder bool) Detail {
	if desiredItems, isList := desired.([]any); isList {
		if liveItems, _ := live.([]any); anyOrder && object.SameItems(desiredItems, liveItems) {
			return Reordered
		}
		return NoDetail
	}
	a, b := fmt.Sprint(desired), fmt.Sprint(live)
	var structureA, structureB map[string]any
	switch {
	case a == b:
		return StringAndNumber
	case strings.TrimSpace(a) == strings.TrimSpace(b):
		return WhiteSpace
	case sameWhenParsed(a, b, time.ParseDuration, func(x, y time.Duration) bool { return x == y }):
		return SameDuration
	case hasUnit(a+b) && sameWhenParsed(a, b, resource.ParseQuantity, resource.Quantity.Equal):
		return SameQuantity
	case strings.HasPrefix(a, "{") && yaml.Unmarshal([]byte(a), &structureA) == nil &&
		yaml.Unmarshal([]byte(b), &structureB) == nil &&
		object.Equal(structureA, structureB):
		return SameJSON
	}
	return NoDetail
}

// hasUnit keeps versions such as 1.1 and 1.10 from passing as one quantity.
func hasUnit(text string) bool { return strings.ContainsAny(text, "mkKMGTP") }

func sameWhenParsed[T any](a, b string, parse func(string) (T, error), equal func(T, T) bool) bool {
	x, errA := parse(a)
	y, errB := parse(b)
	return errA == nil && errB == nil && equal(x, y)
}
