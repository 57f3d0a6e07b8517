package object

import (
	"fmt"
	"slices"
	"testing"
)

func decode(t *testing.T, text string) Object {
	t.Helper()
	o, err := Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestParsePath(t *testing.T) {
	for text, pointer := range map[string]string{
		".spec.replicas": "/spec/replicas", "spec.replicas": "/spec/replicas", "/a~1b/0": "/a~1b/0",
		`.metadata.labels["a/b"]`: "/metadata/labels/a~1b", `.metadata."a.b"`: "/metadata/a.b", ".a[2].b": "/a/2/b",
		`.["a b"]`: "/a b",
	} {
		path, err := ParsePath(text)
		if err != nil || path.Pointer() != pointer {
			t.Errorf("%s: got %s, %v", text, path.Pointer(), err)
		}
		if again, err := ParsePath(path.String()); err != nil || !again.Equal(path) {
			t.Errorf("%s does not read back from %s", text, path)
		}
	}
	for _, text := range []string{"", ".", ".a[]", ".a[1:2]", ".a | .b", ".a, .b", `.["\(1)"]`, ".a[-1]", ".a[",
		"..", ".a?"} {
		if path, err := ParsePath(text); err == nil {
			t.Errorf("%q was read as %s", text, path)
		}
	}
}

func TestDiff(t *testing.T) {
	for _, c := range []struct {
		left, right string
		want        []string
	}{
		{`{"a": 1, "b": null}`, `{"a": 1.0}`, nil},
		{`{"labels": {}}`, `{}`, []string{"/labels"}},
		{`{}`, `{"labels": {"a": "1", "b": "2"}}`, []string{"/labels/a", "/labels/b"}},
		{`{"env": [{"name": "A", "value": "1"}]}`, `{"env": [{"name": "B"}, {"name": "A", "value": "2"}]}`,
			[]string{"/env/0", "/env/1/value"}},
		{`{"env": [{"name": "A"}, {"name": "B"}]}`, `{"env": [{"name": "B"}, {"name": "A"}]}`, []string{"/env"}},
		{`{"args": ["a", "b"]}`, `{"args": ["a", "c"]}`, []string{"/args"}},
		{`{"rules": [{"x": 1}, {"x": 2}]}`, `{"rules": [{"x": 1}, {"x": 3}]}`, []string{"/rules/1/x"}},
	} {
		var got []string
		for _, difference := range Diff(decode(t, c.left), decode(t, c.right)) {
			got = append(got, difference.Path.Pointer())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s against %s: got %v, want %v", c.left, c.right, got, c.want)
		}
	}
}

func TestApply(t *testing.T) {
	const start = `{"env":[{"name":"A"},{"name":"B"}],"n":1}`
	second := FromPointer("/env/0/value").Within(decode(t, `{"env": [{"name": "B"}]}`))
	for _, c := range []struct {
		edit Edit
		want string
	}{
		{SetTo(At("a", "b"), 1), `{"a":{"b":1},"env":[{"name":"A"},{"name":"B"}],"n":1}`},
		{SetTo(second, "x"), `{"env":[{"name":"A"},{"name":"B","value":"x"}],"n":1}`},
		{AppendTo(At("list"), "x"), `{"env":[{"name":"A"},{"name":"B"}],"list":["x"],"n":1}`},
		{RemoveAt(FromPointer("/env/0")), `{"env":[{"name":"B"}],"n":1}`},
		{RemoveAt(At("absent", "too")), start},
		{SetTo(At("n", "x"), 1), `cannot change .n.x: "x" is not inside a map`},
		{SetTo(FromPointer("/env/5/x"), 1), "cannot change .env[5].x: the list has no item 5"},
	} {
		before := decode(t, start)
		after, err := before.Apply(c.edit)
		if got := JSON(after); got != c.want && fmt.Sprint(err) != c.want {
			t.Errorf("%v: got %s, %v", c.edit, got, err)
		}
		if JSON(before) != start {
			t.Errorf("%v changed its input", c.edit)
		}
	}
}
