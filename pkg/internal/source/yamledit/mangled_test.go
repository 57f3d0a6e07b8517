package yamledit

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

func TestMangledTextIsEditedRightOrRefused(t *testing.T) {
	debris := []string{"&x ", "*x", "!!str ", "? ", "- ", ": ", "#", "\n", "\r", "\t", "\u2028", "\uFEFF", "[", "}",
		",", "|", "'", "<<: ", "\n...\n", " "}
	for seed := range uint64(3000) {
		g := generator{rand.New(rand.NewPCG(seed, 2))}
		text := g.text(t)
		at := g.IntN(len(text))
		text = text[:at] + debris[g.IntN(len(debris))] + text[at:]
		editedRightOrRefused(t, g, text)
	}
}

func FuzzEdit(f *testing.F) {
	f.Add("a: 1 # note\nb:\n  - c: [x, {y: z}]\n    d: |\n      text\n", uint64(1))
	f.Add("\uFEFF---\r\na: &x {b: 1}\r\nc: *x\r\n---\r\n", uint64(2))
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		editedRightOrRefused(t, generator{rand.New(rand.NewPCG(seed, 2))}, text)
	})
}

// editedRightOrRefused makes a random edit to the first document, which must leave all around it as it was.
func editedRightOrRefused(t *testing.T, g generator, text string) {
	documents := Split([]byte(text))
	if len(documents) == 0 {
		return
	}
	first := documents[0]
	value, _ := Decode([]byte(text[first.Start:first.End]))
	before, _ := value.(fields)
	if len(before) == 0 {
		return
	}
	edit := g.edit(before)
	if line := Line([]byte(text), 0, edit.Path); line < 1 {
		t.Fatalf("line %d in %q", line, text)
	}
	edited, err := Apply([]byte(text), 0, edit)
	if err != nil {
		return
	}
	if !strings.HasPrefix(string(edited), text[:first.Start]) || !strings.HasSuffix(string(edited), text[first.End:]) {
		t.Fatalf("%+v changed another document of %q: %q", edit, text, edited)
	}
	want, _ := object.Object(before).Apply(edit)
	first = Split(edited)[0]
	if got, err := decodeRoot(edited[first.Start:first.End]); err != nil || !object.Equal(got, want) {
		t.Fatalf("%+v made %q of %q", edit, edited, text)
	}
}
