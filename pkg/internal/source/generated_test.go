package source

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

func TestGeneratedConfigMaps(t *testing.T) {
	const reader = deployment + "          envFrom: [{configMapRef: {name: settings}}]\n"
	const generator = "resources: [api.yaml]\nconfigMapGenerator:\n- name: settings\n  literals: [mode=slow]\n" +
		"  envs: [app.env]\n  files: [motd=hello.txt]\n"
	in := func(dir string) files {
		return files{
			dir + "/kustomization.yaml": generator, dir + "/api.yaml": reader, dir + "/hello.txt": "hello\n",
			dir + "/app.env": "# logging\r\nLEVEL=info\r\nCOLOR=no\r\n",
		}
	}
	overlay := with(in("base"), "app/kustomization.yaml", "resources: [../base]\n")
	for _, c := range []struct {
		tree                    files
		key, value, place, want string
	}{
		{in("app"), "mode", "fast", "app/kustomization.yaml:4",
			"app/kustomization.yaml | -literals: [mode=slow] | +literals: [mode=fast]"},
		{in("app"), "LEVEL", "debug", "app/app.env:2", "app/app.env | -LEVEL=info | +LEVEL=debug"},
		{in("app"), "motd", "bye\n", "app/hello.txt:1", "app/hello.txt | -hello | +bye"},
		{overlay, "LEVEL", "debug", "base/app.env:2",
			"app/kustomization.yaml | +configMapGenerator: | +- name: settings | +behavior: merge | +literals: | +- " +
				"LEVEL=debug"},
	} {
		s := sourceOf(t, "", c.tree)
		objects, err := s.Render()
		must(t, err)
		key := objects[slices.IndexFunc(objects,
			func(o object.Object) bool { return o.Key().Kind == "ConfigMap" })].Key()
		wantPlaces(t, s, key, object.At("data", c.key), c.place)
		change, err := s.Edit(key, object.SetTo(object.At("data", c.key), c.value))
		if wantChange(t, c.want+" | also api")(change, err); !change.Renamed {
			t.Errorf("%s: the new name went unnoticed", c.key)
		}
	}
}

func TestSetKustomizeImage(t *testing.T) {
	for _, c := range []struct{ spec, images, reference, want string }{
		{"", "", "api:2", `app/kustomization.yaml | +images: | +- name: api | +newTag: "2"`},
		{"", "images:\n- name: api\n  newName: example.com/api\n  newTag: v1\n", "example.com/api:v2",
			"app/kustomization.yaml | -newTag: v1 | +newTag: v2"},
		{"kustomize: {images: ['api=example.com/api:v1']}", "", "api:v2",
			`.kustomize.images[0]="api=example.com/api:v2"`},
	} {
		s := sourceOf(t, c.spec, files{
			"app/kustomization.yaml": "resources: [api.yaml]\n" + c.images, "app/api.yaml": deployment,
		})
		wantChange(t, c.want)(s.SetKustomizeImage(c.reference))
		_, err := s.SetKustomizeImage("web:2")
		wantError(t, err, "no container has the image web")
	}
}

func TestJsonnet(t *testing.T) {
	const spec = "directory: {jsonnet: {libs: [vendor], tlas: [{name: count, value: '2', code: true}], " +
		"extVars: [{name: app, value: $ARGOCD_APP_NAME}]}}"
	tree := files{
		"app/main.jsonnet":     "function(count) [(import 'lib.libsonnet') + {spec: {replicas: count}}]",
		"vendor/lib.libsonnet": "{apiVersion: 'apps/v1', kind: 'Deployment', metadata: {name: std.extVar('app')}}",
	}
	s := sourceOf(t, spec, tree)
	wantPlaces(t, s, api, replicas, "app/main.jsonnet:0", ".directory.jsonnet.tlas[0].value")
	wantChange(t, `.directory.jsonnet.tlas[0].value="3"`)(s.Edit(api, object.SetTo(replicas, 3)))
	_, err := s.Edit(api, object.SetTo(object.At("spec", "paused"), true))
	wantError(t, err, "is Jsonnet, which is edited by hand")

	outside := filepath.Join(t.TempDir(), "outside")
	must(t, os.WriteFile(outside, []byte("hunter2"), 0o600))
	for program, want := range map[string]string{
		"\nerror 'hunter2'":                                            "app/main.jsonnet:2 fails",
		fmt.Sprintf("importstr %q", outside):                           "imports a file that the checkout lacks",
		fmt.Sprintf("importstr %q", strings.Repeat("../", 20)+outside): "imports a file that the checkout lacks",
	} {
		_, err := sourceOf(t, "", files{"app/main.jsonnet": program}).Render()
		wantError(t, err, want)
	}
}

func TestDisableExtensionFilter(t *testing.T) {
	s := sourceOf(t, "directory: {disableExtensionFilter: true, include: '*.sealed'}",
		files{"app/api.yaml.sealed": deployment})
	for want, known := range []bool{false, true} {
		s.AnyExtension = known
		if objects, err := s.Render(); err != nil || len(objects) != want {
			t.Errorf("known %v: got %d objects, %v", known, len(objects), err)
		}
	}
}

func TestADiffLeavesOutCredentials(t *testing.T) {
	const values = "auth:\n  password: hunter2\nenv:\n- name: DB_PASSWORD\n  value: hunter2\nreplicaCount: 1\na: b\n"
	c := checkoutOf(t, files{"values.yaml": values})
	diff, err := c.TryDiff("values.yaml", []byte(strings.Replace(values, "Count: 1", "Count: 2", 1)))
	if err != nil || strings.Contains(diff, "hunter2") || !strings.Contains(diff, "+replicaCount: 2") {
		t.Errorf("got %s, %v", diff, err)
	}
}
