package object

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestPathSetAgreesWithComparingEachPath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	randomPath := func() (path Path) {
		for range 1 + random.IntN(3) {
			step := Step{Name: strconv.Itoa(random.IntN(3))}
			if step.InList = len(path) == 1; step.InList && random.IntN(2) == 0 {
				step.Identity = map[string]any{"name": strconv.Itoa(random.IntN(3))}
			}
			path = append(path, step)
		}
		return path
	}
	for range 5000 {
		paths := []Path{randomPath(), randomPath(), randomPath()}
		set := NewPathSet(paths...)
		path := randomPath()
		if set.Overlaps(path) != slices.ContainsFunc(paths, path.Overlaps) ||
			set.Covers(path) != slices.ContainsFunc(paths, path.HasPrefix) {
			t.Fatalf("%#v in %#v: overlaps is %v, and covers is %v", path, paths, set.Overlaps(path), set.Covers(path))
		}
	}
}
