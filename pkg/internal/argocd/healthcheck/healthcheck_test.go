package healthcheck

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"testing"

	customizations "github.com/argoproj/argo-cd/v2/resource_customizations"
	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

func parse(t *testing.T, text string) (o object.Object) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &o); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return o
}

func want(t *testing.T, what string, got, wanted any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(wanted) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, wanted)
	}
}

func TestLuaChecksRunWithNoWayOut(t *testing.T) {
	const key = "resource.customizations."
	route := parse(t, "{apiVersion: example.com/v1, kind: Route, metadata: {name: a}}").Unstructured()
	for script, wanted := range map[string]string{
		`return {status = "Degraded",
		   message = string.upper(obj.metadata.name) .. type(require("os").time())}`: "Anumber",
		`local reach = {}
		 for _, name in ipairs({"io", "package", "debug", "dofile", "loadfile", "load",
		   "loadstring", "getfenv", "_G"}) do
		   if require(name) then table.insert(reach, name) end
		 end
		 return {status = "Degraded",
		   message = table.concat(reach) .. type(io) .. type(dofile) .. type(os.execute)}`: "nilnilnil",
	} {
		verdict, err := New(object.Object{"data": map[string]any{
			key + "health.example.com_Route": script, key + "useOpenLibs.example.com_Route": "true",
		}}).GetResourceHealth(route)
		if err != nil {
			t.Fatal(err)
		}
		want(t, script, verdict.Message, wanted)
	}
}

// Argo CD ships each bundled check with its own cases, which must come out the same in the sandbox.
func TestBundledLuaChecksPassTheirOwnCases(t *testing.T) {
	suites, _ := fs.Glob(customizations.Embedded, "*/*/health_test.yaml") // the pattern is valid
	checks, ran := New(nil), 0
	for _, name := range suites {
		var suite struct {
			Tests []struct {
				InputPath    string
				HealthStatus argocd.Health
			}
		}
		read := func(name string, into any) {
			data, err := customizations.Embedded.ReadFile(name)
			if err = cmp.Or(err, yaml.Unmarshal(data, into)); err != nil {
				t.Fatal(err)
			}
		}
		read(name, &suite)
		for _, c := range suite.Tests {
			var live object.Object
			read(path.Join(path.Dir(name), c.InputPath), &live)
			if verdict, err := checks.GetResourceHealth(live.Unstructured()); err != nil {
				t.Errorf("%s %s: %v", name, c.InputPath, err)
			} else if verdict != nil { // a few cases are of another kind than their folder's
				want(t, name+" "+c.InputPath, verdict.Status, c.HealthStatus.Status)
				ran++
			}
		}
	}
	want(t, "hundreds of cases ran", ran > 200, true)
}
