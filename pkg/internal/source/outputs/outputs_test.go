package outputs

import (
	"bytes"
	"os"
	"testing"
	"time"
)

func TestAnOutputIsReadOnlyWithItsDigest(t *testing.T) {
	store := &Store{Dir: t.TempDir()}
	output := []byte("password: hunter2-Zq81")
	store.Put(Digest{1}, output)
	if got, found := store.Get(Digest{1}); !found || !bytes.Equal(got, output) {
		t.Errorf("got %q", got)
	}
	stored, err := os.ReadFile(store.fileOf(Digest{1}))
	if err != nil || bytes.Contains(stored, []byte("hunter2")) {
		t.Errorf("the file has %q (%v)", stored, err)
	}
	for digest, content := range map[Digest][]byte{{2}: stored, {1}: stored[:len(stored)-1]} {
		if err := os.WriteFile(store.fileOf(digest), content, 0o600); err != nil {
			t.Fatal(err)
		}
		if got, found := store.Get(digest); found {
			t.Errorf("a moved or damaged file gave %q", got)
		}
	}
}

func TestPruningKeepsWhatWasUsedLast(t *testing.T) {
	for room, want := range map[int64][3]bool{1 << 20: {true, true, false}, 60: {true, false, false}} {
		store := &Store{Dir: t.TempDir()}
		for i, age := range []time.Duration{0, time.Hour, maxIdle + time.Hour} {
			store.Put(Digest{byte(i)}, []byte("output"))
			if err := os.Chtimes(store.fileOf(Digest{byte(i)}), time.Time{}, time.Now().Add(-age)); err != nil {
				t.Fatal(err)
			}
		}
		store.prune(room)
		for i := range want {
			if _, found := store.Get(Digest{byte(i)}); found != want[i] {
				t.Errorf("with room for %d bytes, output %d: kept is %v", room, i, found)
			}
		}
	}
}
