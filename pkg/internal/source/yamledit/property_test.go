package yamledit

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

var awkward = []any{
	"plain", "two words", "", "yes", "1.10", "0x1F", "null", "a: b", "# no", "it's", `"q"`, "[x], {y}", " pad ", "é😀",
	"- x", "---",
	"one\ntwo\n", "one\n\n  two", "kept\n\n", " lead\nx", "tab\there", "*star", "a\r\nb", int64(0), int64(-7),
	1.5, true, nil,
}

type generator struct{ *rand.Rand }

func (g generator) value(depth int) any {
	switch kind := g.IntN(4); {
	case depth > 0 && kind == 0:
		items := []any{}
		for range g.IntN(4) {
			items = append(items, g.value(depth-1))
		}
		return items
	case depth > 0 && kind <= 2:
		return g.fields(depth-1, g.IntN(4))
	}
	return awkward[g.IntN(len(awkward))]
}

func (g generator) fields(depth, count int) fields {
	made := fields{}
	for range count {
		made[g.key()] = g.value(depth)
	}
	return made
}

func (g generator) key() string { return []string{"a", "b", "ü", "x/y", "no", "8", "k k"}[g.IntN(7)] }

// restyle varies how the YAML library, which shares no code with the editor, writes a tree.
func (g generator) restyle(node *yaml.Node, inFlow bool) {
	if node.Kind != yaml.ScalarNode && g.IntN(5) == 0 {
		node.Style, inFlow = yaml.FlowStyle, true
	}
	for i := range size(node) {
		_, value := entry(node, i)
		if value.Tag == "!!str" && g.IntN(2) == 0 {
			value.Style = []yaml.Style{yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle, yaml.LiteralStyle,
				yaml.FoldedStyle}[g.IntN(4)]
		}
		if value.Kind == yaml.ScalarNode && !inFlow && g.IntN(3) == 0 {
			value.LineComment = fmt.Sprint("note ", g.Int())
		}
		g.restyle(value, inFlow)
	}
}

func (g generator) text(t *testing.T) string {
	value := g.fields(3, 2+g.IntN(4))
	var out strings.Builder
	var err error
	if g.IntN(4) == 0 {
		encoder := json.NewEncoder(&out)
		encoder.SetIndent("", []string{"", "  ", "\t"}[g.IntN(3)])
		err = encoder.Encode(value)
	} else {
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(object.JSON(value)), &root); err != nil {
			t.Fatal(err)
		}
		unstyle(&root)
		g.restyle(root.Content[0], false)
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2 + 2*g.IntN(2))
		err = encoder.Encode(&root)
	}
	if err != nil {
		t.Fatal(err)
	}
	text := out.String()
	if g.IntN(4) == 0 {
		text = strings.TrimSuffix(text, "\n")
	}
	if g.IntN(4) == 0 {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

func unstyle(node *yaml.Node) {
	if node.Value != "no" && node.Value != "yes" {
		node.Style = 0
	}
	for _, child := range node.Content {
		unstyle(child)
	}
}

func (g generator) edit(root object.Object) object.Edit {
	var leaves []object.Path
	object.Walk(root, func(path object.Path, _ any) { leaves = append(leaves, path) })
	path := leaves[g.IntN(len(leaves))]
	path = path[:1+g.IntN(len(path))]
	if g.IntN(2) == 0 {
		switch old, _ := root.Get(path); old.(type) {
		case []any:
			return object.AppendTo(path, g.value(2))
		case fields:
			return object.SetTo(path.Child(g.key()), g.value(2))
		}
	}
	if g.IntN(3) == 0 {
		return object.RemoveAt(path)
	}
	return object.SetTo(path, g.value(2))
}

// lineRange gives the lines, from 1, that an edit may rewrite: those of its entry, and a
// neighbour where a comma, a dash or an emptied parent has to follow.
func lineRange(text string, root object.Object, edit object.Edit) (first, last int) {
	path := edit.Path
	for !root.Has(path) {
		path = path.Parent()
	}
	first, last = Line([]byte(text), 0, path), strings.Count(text, "\n")+1
	var inside bool
	object.Walk(root, func(leaf object.Path, _ any) {
		if inside = inside || leaf.HasPrefix(path); inside && !leaf.HasPrefix(path) {
			last = min(last, Line([]byte(text), 0, leaf))
		}
	})
	if edit.Verb == object.Remove {
		return first - 1, last
	}
	return first, last
}

func TestEditsChangeOnlyTheirOwnLines(t *testing.T) {
	checked := 0
	for seed := range uint64(3000) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		text := g.text(t)
		value, err := Decode([]byte(text))
		if err != nil {
			continue // the library cannot read back all that it writes
		}
		before := object.Object(value.(fields))
		edit := g.edit(before)
		want, err := before.Apply(edit)
		if err != nil {
			t.Fatal(err)
		}
		edited, err := Apply([]byte(text), 0, edit)
		fail := func(why string) { t.Fatalf("seed %d: %s: %+v: %v\n%q\n%q", seed, why, edit, err, text, edited) }
		if got, _ := decodeRoot(edited); err != nil || !object.Equal(got, want) {
			fail("wrong value")
		}
		if json.Valid([]byte(text)) && !json.Valid(edited) {
			fail("no longer JSON")
		}
		if strings.Contains(text, "\r\n") && strings.Contains(strings.ReplaceAll(string(edited), "\r\n", ""), "\n") {
			fail("mixed line ends")
		}
		first, last := lineRange(text, before, edit)
		lines := strings.SplitAfter(text, "\n")
		above, below := strings.Join(lines[:max(first-1, 0)], ""), strings.Join(lines[last:], "")
		if !strings.HasPrefix(string(edited), above) || !strings.HasSuffix(string(edited), below) {
			fail("other lines changed")
		}
		checked++
	}
	if checked < 2800 {
		t.Errorf("only %d documents were usable", checked)
	}
}
