package gcpace

import "testing"

func TestGarbageIsAFixedAmountOrAThirdOfALargeHeap(t *testing.T) {
	for live, want := range map[uint64]int{0: 1600, 32 << 20: 200, 64 << 20: 100, 1 << 30: 33} {
		if got := percentFor(live); got != want {
			t.Errorf("%d bytes: got %d%%, want %d%%", live, got, want)
		}
	}
}
