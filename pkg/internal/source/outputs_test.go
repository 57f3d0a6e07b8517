package source

import (
	"os"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/outputs"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/tool"
)

// The chart has a random value, so two renderings are equal only if helm ran once.
func TestHelmRunsOnceForTheSameContent(t *testing.T) {
	needHelm(t)
	tools := Tools{Outputs: &outputs.Store{Dir: t.TempDir()}}
	random := func(s Source) string {
		t.Helper()
		documents, err := tools.Render(s)
		must(t, err)
		for _, document := range documents {
			if document.Object.Key().IsSecret() {
				return object.JSON(document.Object)
			}
		}
		t.Fatal("there is no Secret")
		return ""
	}
	first := random(sourceOf(t, "", chart))
	if random(sourceOf(t, "", chart, files{"other/app.yaml": "a: b\n"})) != first {
		t.Error("helm ran again for another checkout with the same chart")
	}
	second := sourceOf(t, "", chart)
	second.variant = tool.SecondRun
	for what, s := range map[string]Source{
		"a second run":  second,
		"a parameter":   sourceOf(t, "helm: {parameters: [{name: decoy, value: '2'}]}", chart),
		"inline values": sourceOf(t, "helm: {values: 'decoy: 2'}", chart),
		"a new file":    sourceOf(t, "", chart, files{"app/data.txt": "x"}),
	} {
		if random(s) == first {
			t.Errorf("%s got the earlier output", what)
		}
	}
	for _, call := range []string{"uuidv4", `(genPrivateKey "ecdsa" | sha256sum)`, `(bcrypt "a" | quote)`} {
		s := sourceOf(t, "", chart, files{
			"app/templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ntype: {{" + call + "}}\n",
		})
		if random(s) == random(s.SecondRun()) {
			t.Errorf("a second run repeated the result of %s", call)
		}
	}

	tools.Outputs = &outputs.Store{Dir: t.TempDir()}
	random(sourceOf(t, "", chart, files{"app/templates/time.yaml": "# {{now | unixEpoch}}\n"}))
	random(sourceOf(t, `helm: {values: 'stamp: "{{ (now).Year }}"'}`, chart))
	if kept, _ := os.ReadDir(tools.Outputs.Dir); len(kept) > 0 {
		t.Error("the output of a chart that reads the clock was kept")
	}
}
