package object

import (
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

// leadsBack builds an object around a path, and looks for the value again through each spelling of the path.
func leadsBack(t *testing.T, outer, inner string, index int) {
	items := append(make([]any, index), map[string]any{inner: "found"})
	root, path := Object{outer: items}, At(outer).Item(index).Child(inner)
	for _, spelling := range []string{path.Pointer(), path.String()} {
		if parsed, err := ParsePath(spelling); err != nil || root.ValueAt(parsed).Data != "found" {
			t.Fatalf("%q, %q: %s reads as %#v, %v", outer, inner, spelling, parsed, err)
		}
	}
	query, err := gojq.Parse(path.String())
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	if got, _ := query.Run(map[string]any(root)).Next(); got != "found" {
		t.Fatalf("jq takes %s to %v", path, got)
	}
}

func TestEverySpellingOfAPathLeadsBack(t *testing.T) {
	pieces := []string{"a", "0", "-", "/", "~", "~1", ".", `"`, `\`, `\(`, " ", "[", "]", "ü", "\n", "\x1b", "$",
		"|", "😀", "if"}
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		key := func() (key string) {
			for range random.IntN(4) {
				key += pieces[random.IntN(len(pieces))]
			}
			return key
		}
		leadsBack(t, key(), key(), random.IntN(3))
	}
}

func FuzzSpellPath(f *testing.F) {
	f.Add("metadata", "app.kubernetes.io/name", uint8(1))
	f.Fuzz(func(t *testing.T, outer, inner string, index uint8) {
		if utf8.ValidString(outer) && utf8.ValidString(inner) {
			leadsBack(t, outer, inner, int(index))
		}
	})
}

func FuzzParsePath(f *testing.F) {
	f.Add(`.spec.containers[0].env["a/b"]`)
	f.Add("/metadata/labels/a~1b")
	f.Fuzz(func(t *testing.T, text string) {
		path, err := ParsePath(text)
		if err != nil || !utf8.ValidString(path.Pointer()) {
			return
		}
		if again, err := ParsePath(path.Pointer()); err != nil || again.Pointer() != path.Pointer() {
			t.Fatalf("%q is %s, and then %s, %v", text, path.Pointer(), again.Pointer(), err)
		}
	})
}
