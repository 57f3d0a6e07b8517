package source

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/yamledit"
)

type files = map[string]string

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: api
          image: api:1
`

const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: hunter2}\n"

var (
	api       = object.Key{Group: "apps", Kind: "Deployment", Namespace: "prod", Name: "api"}
	replicas  = object.At("spec", "replicas")
	container = object.At("spec", "template", "spec", "containers").Item(0)
	image     = container.Child("image")
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkoutOf(t *testing.T, layers ...files) *checkout.Checkout {
	t.Helper()
	dir := t.TempDir()
	_, err := git.PlainInit(dir, false)
	must(t, err)
	for _, layer := range layers {
		for name, text := range layer {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
	}
	c, err := checkout.Open(dir)
	must(t, err)
	return c
}

// sourceOf makes a source whose path is app, with further spec lines.
func sourceOf(t *testing.T, spec string, layers ...files) Source {
	t.Helper()
	value, err := yamledit.Decode([]byte("path: app\n" + spec))
	must(t, err)
	return Source{Spec: value.(map[string]any), Checkout: checkoutOf(t, layers...), Renderer: Tools{},
		Environment: Environment{AppName: "api", Namespace: "prod"}}
}

// summary writes a change as its files with their changed lines, and its edits to the spec.
func summary(change Change) string {
	var parts []string
	for _, file := range change.Files {
		parts = append(parts, file.Path)
		for _, line := range strings.Split(file.Checkout.Diff(file.Path, file.After), "\n")[3:] {
			if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
				parts = append(parts, line[:1]+strings.TrimSpace(line[1:]))
			}
		}
	}
	for _, edit := range change.SpecEdits {
		parts = append(parts, edit.Path.String()+"="+object.JSON(edit.Value))
	}
	for _, key := range change.AlsoChanges {
		parts = append(parts, "also "+key.Name)
	}
	return strings.Join(parts, " | ")
}

type editCase struct {
	name, spec string
	files      files
	key        object.Key
	edits      []object.Edit
	want       string
}

func edits(list ...object.Edit) []object.Edit { return list }

func runEdits(t *testing.T, base files, cases []editCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if c.key == (object.Key{}) {
				c.key = api
			}
			change, err := sourceOf(t, c.spec, base, c.files).Edit(c.key, c.edits...)
			if got := summary(change); err != nil || got != c.want || !change.Verified {
				t.Errorf("got  %s\nwant %s\nproven %v, error %v", got, c.want, change.Verified, err)
			}
		})
	}
}

func wantPlaces(t *testing.T, s Source, key object.Key, path object.Path, want ...string) {
	t.Helper()
	places, err := s.Locate(key, path)
	var got []string
	for _, place := range places {
		if place.File == "" {
			got = append(got, place.SpecPath.String())
		} else {
			got = append(got, fmt.Sprintf("%s:%d", place.File, place.Line))
		}
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%s: got %v, %v; want %v", path, got, err, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestDirectorySelectsFiles(t *testing.T) {
	tree := files{"app/notes.yaml": "a: [", "app/skip.yaml": "# +argocd:skip-file-rendering\n" + deployment}
	for _, name := range []string{"a.yaml", "b.yml", "sub/c.yaml", "d.txt"} {
		tree["app/"+name] = strings.Replace(deployment, "name: api", "name: "+name, 1)
	}
	for spec, want := range map[string]string{
		"":                           "a.yaml b.yml",
		"directory: {recurse: true}": "a.yaml b.yml sub/c.yaml",
		"directory: {recurse: true, include: '*.yaml', exclude: 'a*'}": "sub/c.yaml",
	} {
		objects, err := sourceOf(t, spec, tree).Render()
		var names []string
		for _, o := range objects {
			names = append(names, o.Key().Name)
		}
		if err != nil || strings.Join(names, " ") != want {
			t.Errorf("%q: got %v, %v", spec, names, err)
		}
	}
}

func TestDirectoryEdits(t *testing.T) {
	tree := files{"app/all.yaml": secret + "---\n" + deployment}
	wantPlaces(t, sourceOf(t, "", tree), api, image, "app/all.yaml:16")
	runEdits(t, tree, []editCase{
		{name: "two edits", edits: edits(object.SetTo(replicas, 2), object.SetTo(container.Child("tty"), true)),
			want: "app/all.yaml | -replicas: 1 | +replicas: 2 | +tty: true"},
		{name: "nothing to do", edits: edits(object.SetTo(replicas, 1))},
		{name: "list",
			files: files{"app/all.yaml": "kind: List\nitems:\n- " + strings.ReplaceAll(deployment, "\n", "\n  ")},
			edits: edits(object.RemoveAt(replicas)), want: "app/all.yaml | -replicas: 1"},
	})
}

func TestRefusals(t *testing.T) {
	tree := files{"app/all.yaml": secret + "---\n" + deployment}
	s := sourceOf(t, "", tree)
	_, err := s.Edit(object.Key{Kind: "Secret", Name: "s"}, object.SetTo(object.At("type"), "x"))
	wantError(t, err, "would show its values")
	elsewhere := api
	elsewhere.Namespace = "other"
	if _, err := s.Locate(elsewhere, replicas); !errors.Is(err, ErrNotHere) {
		t.Errorf("got %v", err)
	}
	for want, s := range map[string]Source{
		"plugin":               sourceOf(t, "plugin: {}", tree),
		"--fetch":              sourceOf(t, "chart: api", tree),
		"wrong type":           sourceOf(t, "directory: 1", tree),
		"no folder app":        sourceOf(t, ""),
		"app/x.yaml:5":         sourceOf(t, "", files{"app/x.yaml": secret + "a: *hunter2\n"}),
		"outside the checkout": {Spec: object.Object{"path": "../x"}, Checkout: s.Checkout},
		"no checkout":          {},
	} {
		_, err := s.Render()
		wantError(t, err, want)
	}
}

func TestLinksOutOfTheCheckoutAreRefused(t *testing.T) {
	outside := checkoutOf(t, files{"x.yaml": deployment})
	for _, tree := range []files{{"app/.keep": ""}, {"app/kustomization.yaml": "resources: [x.yaml]"}} {
		s := sourceOf(t, "", tree)
		must(t, os.Symlink(filepath.Join(outside.Dir(), "x.yaml"), filepath.Join(s.Checkout.Dir(), "app/x.yaml")))
		_, err := s.Render()
		wantError(t, err, "escapes")
	}
}

func wantUntouched(t *testing.T, c *checkout.Checkout, tree files) {
	t.Helper()
	found := files{}
	must(t, fs.WalkDir(c.FS(), "app", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := fs.ReadFile(c.FS(), name)
			found[name] = string(data)
		}
		return err
	}))
	if !maps.Equal(found, tree) {
		t.Errorf("the checkout now holds %v", found)
	}
}

// counting counts the renderings that get past a cache.
type counting struct {
	Tools
	runs int
}

func (c *counting) Render(s Source) ([]manifests.Document, error) {
	c.runs++
	return Tools{}.Render(s)
}

func TestASourceIsRenderedOnceForEachState(t *testing.T) {
	var tools counting
	s := sourceOf(t, "", files{"app/api.yaml": deployment})
	s.Renderer = NewCache(&tools)
	edited := s
	edited.Checkout = s.Checkout.With(map[string][]byte{"app/api.yaml": nil})
	for range 2 {
		before, _ := s.Render()
		after, _ := edited.Render()
		if len(before) != 1 || len(after) != 0 || tools.runs != 2 {
			t.Errorf("got %d and %d objects from %d runs", len(before), len(after), tools.runs)
		}
	}
}
