package compat

import (
	"fmt"
	"slices"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func TestOldSnapshotOpensWhole(t *testing.T) {
	for _, name := range []string{"snapshot", "paused"} {
		t.Run(name, func(t *testing.T) {
			old := fixture(t, name)
			wantWithin(t, "", decode[any](t, old), ask[any](t, old, "snapshot"))
		})
	}
}

// wantWithin lets today's snapshot have more keys, since adding one does not change the format.
func wantWithin(t *testing.T, path string, old, today any) {
	t.Helper()
	switch old := old.(type) {
	case map[string]any:
		entries, ok := today.(map[string]any)
		if !ok {
			t.Errorf("%s is lost", path)
			return
		}
		for key, value := range old {
			wantWithin(t, path+"/"+key, value, entries[key])
		}
	case []any:
		items, ok := today.([]any)
		if !ok || len(items) != len(old) {
			t.Errorf("%s is lost, or has %d of its %d items", path, len(items), len(old))
			return
		}
		for i, item := range old {
			wantWithin(t, fmt.Sprint(path, "/", i), item, items[i])
		}
	default:
		if today != old {
			t.Errorf("%s is %v, and was %v", path, today, old)
		}
	}
}

func TestOldSnapshotIsExplained(t *testing.T) {
	answer := ask[report.Report](t, fixture(t, "snapshot"), "explain", "-o", "json")
	var facts []string
	for _, finding := range answer.Findings {
		facts = append(facts, fmt.Sprintf("%s %s on %s", finding.Severity, finding.Code, finding.Subject.Kind))
	}
	for _, app := range answer.Applications {
		for _, owner := range app.Chain {
			facts = append(facts, fmt.Sprintf("%s %s in the chain", owner.Kind, owner.Name))
		}
		for _, field := range app.Fields {
			facts = append(facts, fmt.Sprintf("%s %s %s by %s, redacted: %t",
				field.Resource.Kind, field.Path, field.State, field.Manager, field.Redacted))
		}
	}
	for _, want := range []string{
		"error ignore-group-mismatch on ApplicationSet",
		"warning respect-freezes-list on ApplicationSet",
		"warning drift-autoscaler on Deployment",
		"warning drift-manual-edit on Secret",
		"Application shop-root in the chain",
		"ApplicationSet shop in the chain",
		"ConfigMap /data/key ignored by tuner, redacted: false",
		"Deployment /spec/replicas drifted by kube-controller-manager, redacted: false",
		"Secret /data/password drifted by kubectl-patch, redacted: true",
	} {
		if !slices.Contains(facts, want) {
			t.Errorf("the report lacks %q, and has %q", want, facts)
		}
	}
}
