package manifests

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

func manifest(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func names(documents []Document) []string {
	var found []string
	for _, document := range documents {
		found = append(found, document.Object.Key().Name)
	}
	return found
}

func TestSpellingsGiveTheSameObjects(t *testing.T) {
	clean := manifest("a") + "---\n" + manifest("b")
	asJSON := func(name string) string {
		return "\t{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\",\n\t\"metadata\": {\"name\": \"" +
			name + "\"}\n}"
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	want, _ := Parse("f", []byte(clean))
	for name, text := range map[string]string{
		"CRLF":       strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":        "\uFEFF" + clean,
		"UTF-16":     wide,
		"markers":    "%YAML 1.1\n--- # c\n" + manifest("a") + "...\n---\n---\n# c\n---\n" + manifest("b") + "---",
		"JSON":       asJSON("a") + asJSON("b"),
		"List":       `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON("a") + "," + asJSON("b") + "]}",
		"typed List": "apiVersion: v1\nkind: ConfigMapList\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]",
		"merge keys": "kind: List\nitems:\n- &a {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n- <<: *a\n  " +
			"metadata: {name: b}\n",
		"others": "replicas: 1\n---\n- op: add\n---\ntext\n---\n" + clean,
	} {
		got, problems := Parse("f", []byte(text))
		if len(problems) > 0 || len(got) != 2 || !slices.EqualFunc(got, want, func(a, b Document) bool {
			return reflect.DeepEqual(a.Object, b.Object)
		}) {
			t.Errorf("%s: got %v, %v", name, got, problems)
		}
	}
}

func TestValuesDecodeAsInKubernetes(t *testing.T) {
	got, problems := Parse("f", []byte(manifest("a")+"data: {a: yes, 1: 2024-01-01, b: 3, c: 1.5, d: '{{.env}}'}\n"))
	want := object.Object{"a": true, "1": "2024-01-01", "b": int64(3), "c": 1.5, "d": "{{.env}}"}
	if len(got) != 1 || !reflect.DeepEqual(got[0].Object.Map("data"), want) {
		t.Errorf("got %v, %v", got, problems)
	}
}

func TestLines(t *testing.T) {
	got, _ := Parse("f", []byte(manifest("a")+"---\nkind: List\nitems:\n- {}\n- apiVersion: v1\n  kind: Pod\n"))
	if len(got) != 2 || got[0].Line(object.At("metadata", "name")) != 4 || got[1].Line(object.At("kind")) != 10 ||
		got[1].Index != 1 || got[1].Within.Pointer() != "/items/1" {
		t.Errorf("got %+v", got)
	}
}

func TestOneBadDocumentLeavesTheOthers(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for _, c := range []struct {
		text, reason string
		line         int
		skipped      bool
	}{
		{"a: 1\nb: c: d\n", "does not parse", 7, false},
		{"a: 1\nb: [x\n", "does not parse", 7, false},
		{"a: 1\nb: 2\na: 3\n", `duplicate key "a"`, 8, false},
		{"a: 1\nb: *hunter2\n", "no anchor", 7, false},
		{"a: &a [*a]\n", "contains itself", 6, false},
		{bomb, "aliases expand", 26, false},
		{strings.Repeat("[", MaxDepth+2) + strings.Repeat("]", MaxDepth+2) + "\n", "nested deeper", 6, false},
		{strings.Repeat("[", 20000) + "\n", "nested deeper", 6, false},
		{"a: 1\nb: {{ .Values.b }}\n", "template", 7, true},
		{"{{- if .on }}\na: 1\n{{- end }}\n", "template", 6, true},
		{"kind: ApplicationSet\nname: {{.env}}\n", "quote a value", 7, false},
	} {
		got, problems := Parse("f", []byte(manifest("a")+"---\n"+c.text+"---\n"+manifest("b")))
		if !slices.Equal(names(got), []string{"a", "b"}) || len(problems) != 1 || problems[0].Line != c.line ||
			!strings.Contains(problems[0].Reason, c.reason) || problems[0].Skipped != c.skipped {
			t.Errorf("%.40q: got %v, %+v", c.text, names(got), problems)
		}
	}
}

func TestRead(t *testing.T) {
	t.Chdir(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for path, text := range map[string]string{
		"b.YML": manifest("b"), "a/a.yaml": manifest("a"), "notes.txt": manifest("no"), ".git/x.yaml": manifest("no"),
		"huge.json":        "",
		"chart/Chart.yaml": "name: c\n", "chart/templates/x.yaml": manifest(`"{{ .x }}"`),
		"templates/x.yaml": manifest(`"{{.env}}"`),
	} {
		must(os.MkdirAll(filepath.Dir(path), 0o755))
		must(os.WriteFile(path, []byte(text), 0o644))
	}
	must(os.Symlink("..", "a/loop"))
	must(os.Truncate("huge.json", MaxFileSize+1))

	got, problems, err := Read([]string{".", "b.YML", "-", "-"}, nil, strings.NewReader(manifest("piped")))
	must(err)
	if !slices.Equal(names(got), []string{"a", "b", "{{.env}}", "piped"}) || got[3].File != "<stdin>" {
		t.Errorf("got %v", got)
	}
	if len(problems) != 2 || !problems[0].Skipped || !strings.Contains(problems[1].Reason, "larger than") {
		t.Errorf("got %+v", problems)
	}
	if _, _, err := Read([]string{"absent"}, nil, nil); err == nil || !strings.Contains(err.Error(), "absent") {
		t.Errorf("a missing path gave %v", err)
	}
}

func BenchmarkParse(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		data := []byte(strings.Repeat("---\n"+manifest("a"), count))
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if got, _ := Parse("f", data); len(got) != count {
					b.Fatalf("read %d documents", len(got))
				}
			}
		})
	}
}
