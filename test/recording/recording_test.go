package recording

import (
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func TestScrubberKeepsOnlyTheStorysOwn(t *testing.T) {
	scrubber := Scrubber{Foreign: regexp.MustCompile(`-s\d`)}
	snapshot, err := scrubber.Snapshot(`{
		"applications": [
			{"metadata": {"name": "other-s2", "uid": "aaaaaaaa-1111-2222-3333-444444444444"}},
			{"metadata": {"name": "own-s1", "uid": "bbbbbbbb-1111-2222-3333-444444444444"}, "repoURL": "/work/repo"}],
		"clusters": [{"server": "https://127.0.0.1:23456", "schemas": {"other-s2/v1": {}, "own-s1/v1": {}}}],
		"owner": "bbbbbbbb-1111-2222-3333-444444444444", "large": 9007199254740993
	}`, Variables{"NAME": "own-s1", "WORK": "/work", "REPO": "/work/repo", "SPOKE": ""})
	if err != nil {
		t.Fatal(err)
	}
	const first = `"00000000-0000-0000-0000-000000000001"`
	want := `{"applications":[{"metadata":{"name":"${NAME}","uid":` + first + `},"repoURL":"${REPO}"}],` +
		`"clusters":[{"schemas":{"${NAME}/v1":{}},"server":"https://127.0.0.1:443"}],` +
		`"large":9007199254740993,"owner":` + first + `}`
	if got := string(Encode(snapshot)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestStoreSharesPartsForAsLongAsTheyAreUsed(t *testing.T) {
	store := Store(t.TempDir())
	snapshot := map[string]any{
		"catalog": []any{strings.Repeat("kind ", smallestSharedPart)},
		"own":     []any{strings.Repeat("${NAME} ", smallestSharedPart)},
	}
	saved := &Recording{Digest: "1", ArgoCD: "3.4.3", Calls: []Call{
		{Command: "fix", Snapshot: snapshot, Plan: []string{"kubectl"}}, {Command: "absent"},
	}}
	wantFiles := func(want int) {
		t.Helper()
		if files, _ := filepath.Glob(filepath.Join(string(store), "*", "*")); len(files) != want {
			t.Fatalf("the store holds %v, want %d files", files, want)
		}
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(store.Save("topic/one", saved))
	must(store.Save("topic/two", saved))
	wantFiles(3)

	must(store.Prune([]string{"topic/two", "topic/unrecorded"}))
	wantFiles(2)
	loaded, err := store.Load("topic/two")
	must(err)
	if !reflect.DeepEqual(loaded, saved) {
		t.Errorf("loaded %.60v, want what was saved", loaded)
	}

	must(store.Prune(nil))
	wantFiles(0)
}
