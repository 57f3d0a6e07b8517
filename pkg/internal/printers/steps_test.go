package printers

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/kballard/go-shellquote"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func syncStep(namespace, sync string) report.Step {
	return report.Step{
		Target:  report.Ref{Kind: "Application", Namespace: namespace, Name: "api"},
		Command: "kubectl patch " + strings.Repeat("x", 200),
		Patch:   []report.Operation{{Op: "add", Path: "/operation", Value: []byte(`{"sync":` + sync + `}`)}},
	}
}

func TestOnlyAnEquivalentSyncIsAnArgoCDCommand(t *testing.T) {
	for sync, want := range map[string]string{
		`{"syncOptions":["CreateNamespace=true"]}`: "argocd app sync api",
		`{"syncOptions":["ApplyOutOfSyncOnly=true"]}`: "argocd app sync api " +
			"--apply-out-of-sync-only",
		`{"syncOptions":["CreateNamespace=true","ApplyOutOfSyncOnly=true"]}`: "",
		`{"resources":[{"kind":"ClusterRole","name":"system:api"}]}`:         "",
		`{"prune":true,"resources":[{"kind":"Secret","namespace":"prod","name":"old"}]}`: "argocd app sync api " +
			"--prune --resource :Secret:prod/old",
	} {
		if got := asArgoCD(syncStep("argocd", sync)); got != want {
			t.Errorf("%s is %q, want %q", sync, got, want)
		}
	}
	step := syncStep("team", "{}")
	if got := asArgoCD(step); got != "argocd app sync team/api" {
		t.Errorf("in another namespace it is %q", got)
	}
	if step.Command = "(until ready; do :; done) && " + step.Command; asArgoCD(step) != "" {
		t.Error("a sync that must wait has become one that does not")
	}
}

func TestASyncIsNotOfferedWithoutTheStepsBeforeIt(t *testing.T) {
	r := drifted()
	sync := report.Fix{Title: "sync it", Steps: []report.Step{syncStep("argocd", "{}")}}
	r.Fixes = []report.Fix{sync}
	o := Options{View: Plan, Arguments: []string{"fix", "api"}, Flags: []string{"--context", "prod"}}
	holds(t, printed(t, r, o), "argocd app sync api\n", "argocd follows its own login")
	r.Fixes = []report.Fix{r.Findings[0].Fixes[0], sync}
	holds(t, printed(t, r, o), "!argocd app sync", "kubectl argo-why fix api --context prod -o script\n")
}

func TestPatchAsDiff(t *testing.T) {
	var step report.Step
	if err := json.Unmarshal([]byte(`{"target": {"kind": "Application", "name": "api"}, "patch": [
		{"op": "test", "path": "/spec/rules/0", "value": {"kind": "deployments", "names": ["a", "b"]}},
		{"op": "replace", "path": "/spec/rules/0/kind", "value": "Deployment"},
		{"op": "remove", "path": "/spec/rules/0/names/0"},
		{"op": "remove", "path": "/spec/rules/0/names/0"},
		{"op": "add", "path": "/spec/rules/-", "value": {"kind": "Job", "names": ["1.10"]}}
	]}`), &step); err != nil {
		t.Fatal(err)
	}
	want := []hunk{
		{field: "Application api .spec.rules[0]", lines: []string{"- kind: deployments", "+ kind: Deployment"}},
		// The test no longer tells what has moved up.
		{field: "Application api .spec.rules[0].names", lines: []string{"- - a", "- item 0"}},
		{field: "Application api .spec.rules", lines: []string{`+ - {kind: Job, names: ["1.10"]}`}},
	}
	if got := patchHunks(step); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAFoldedCommandMeansTheSame(t *testing.T) {
	patch := `[` + strings.Repeat(`{"op":"add","value":"a, b \" c,"},`, 6) + `{}]`
	words := []string{"kubectl", "--context", "my prod", "it's, quoted " + patch, "-p", patch, "--type", "json"}
	p := newPage(Options{Width: 60})
	p.command(indent, shellescape.QuoteCommand(words))
	got, err := shellquote.Split(p.out.String())
	if err != nil || len(got) != len(words) || !strings.Contains(got[5], "\n") {
		t.Fatalf("got %q (%v) of:\n%s", got, err, &p.out)
	}
	if got[5] = value([]byte(got[5])); !slices.Equal(got, words) {
		t.Errorf("got %q", got)
	}
}
