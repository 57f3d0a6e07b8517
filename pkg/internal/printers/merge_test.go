package printers

import (
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func TestChangesAreADiffOfYAML(t *testing.T) {
	change := func(path, before, after string, items ...string) report.FieldChange {
		return report.FieldChange{Path: path, Items: items, Before: []byte(before), After: []byte(after)}
	}
	got := strings.Join(wording.ManifestDiff([]report.FieldChange{
		change("/data/config", `"a\nb\nc\nd\ne\n"`, `"a\nb\nc\nd\nE\n"`),
		{Path: "/data/password", Redacted: true},
		change("/spec/containers/1/image", `"web:1"`, `"web:2"`, "web"),
		change("/spec/containers/1/args", ``, `["-v"]`, "web"),
		change("/spec/data/0/weight", `1`, ``),
	}), "\n")
	const want = `  data:
    config: |
      …
      c
      d
-     e
+     E
!   password: changes (a secret value, not shown)
  spec:
    containers:
      - name: web
-       image: web:1
+       image: web:2
+       args:
+       - -v
    data:
      - # item 0
-       weight: 1`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
