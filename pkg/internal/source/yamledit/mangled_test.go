package yamledit

import (
	"math/rand/v2"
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
		first := Split([]byte(text))[0]
		value, _ := Decode([]byte(text[first.Start:first.End]))
		before, _ := value.(fields)
		if len(before) == 0 {
			continue
		}
		edit := g.edit(before)
		if line := Line([]byte(text), 0, edit.Path); line < 1 {
			t.Fatalf("seed %d: line %d in %q", seed, line, text)
		}
		edited, err := Apply([]byte(text), 0, edit)
		if err != nil {
			continue
		}
		want, _ := object.Object(before).Apply(edit)
		first = Split(edited)[0]
		if got, err := decodeRoot(edited[first.Start:first.End]); err != nil || !object.Equal(got, want) {
			t.Fatalf("seed %d: %+v made %q of %q", seed, edit, edited, text)
		}
	}
}
