package printers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func TestPipedText(t *testing.T) {
	want := `api-prod is OutOfSync: an autoscaler set replicas on Deployment prod/api, and the rule meant to
ignore that matches nothing.

  ApplicationSet argocd/api        list element 1 (env: prod)
  └─ Application argocd/api-prod   Healthy; auto-sync on, self-heal off; at ab12ab1
     └─ Deployment prod/api
          .spec.replicas   git 1, live 3
            written by HPA prod/api; the next sync reverts it

error[ignore-group-mismatch]: rule selects Deployment in the core group; this cluster serves it in
  apps
  --> ApplicationSet argocd/api .spec.template.spec.ignoreDifferences[0]
  note: api-prod is generated from this template
  fix:  add ` + "`group: apps`" + ` (changes api-prod, api-test)
        + group: apps
  next: kubectl argo-why fix api-prod -n argocd -o script
  or:   remove the rule

Add --details for the rest.
`
	if got := printed(t, drifted(), Options{}); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestTerminalText(t *testing.T) {
	for _, width := range []int{60, 80, 200} {
		bare, painted := printed(t, drifted(), Options{Width: width}),
			printed(t, drifted(), Options{Width: width, Color: true})
		if painted == bare || layout.Unpainted(painted) != bare {
			t.Errorf("colour must add colour and move nothing:\n%s\n%s", bare, painted)
		}
		for line := range strings.SplitSeq(bare, "\n") {
			if layout.Columns(line) > min(width, layout.MaxWidth) {
				t.Errorf("wider than %d: %s", width, line)
			}
		}
	}
}

func TestHealthyApplicationTakesAFewLines(t *testing.T) {
	r := drifted()
	r.Summary, r.Findings = "api-prod is Synced and Healthy.", nil
	r.Applications[0].SyncStatus, r.Applications[0].Fields = "Synced", nil
	if output := printed(t, r, Options{}); strings.Count(output, "\n") > 6 {
		t.Errorf("too long:\n%s", output)
	}
}

func TestShorteningKeepsWhatMattersAndDetailsShowAll(t *testing.T) {
	r := drifted()
	long := strings.Repeat("line ", 80)
	var fields []report.Field
	for i := range 20 {
		fields = append(fields, report.Field{
			Resource: deployment, Path: fmt.Sprint("/data/key", i), State: report.Ignored,
		})
	}
	r.Applications[0].Fields = append(fields, report.Field{
		Resource: deployment, Path: "/data/file", State: report.Drifted,
		Desired: []byte(`"` + long + "debug=off " + long + `"`), Live: []byte(`"` + long + "debug=on " + long + `"`),
	})
	holds(t, printed(t, r, Options{}), "debug=off", "debug=on", "Add --details", "!key19", "!"+long, "!second-choice")
	holds(t, printed(t, r, Options{Details: true}), "key19", long, "second-choice", "!--details")
}

func TestSharedFixIsPrintedOnce(t *testing.T) {
	r := drifted()
	r.Findings = append(r.Findings, r.Findings[0], report.Finding{
		Code: "ignore-unused", Severity: report.Info, Message: "hides nothing", Notes: []string{"aside"},
	})
	output := printed(t, r, Options{View: Check})
	holds(t, output, "the same as for ignore-group-mismatch above", "\ninfo[ignore-unused]: hides nothing\n", "!aside")
	if strings.Count(output, "+ group: apps") != 1 || strings.Count(output, "note:") != 1 {
		t.Errorf("want the diff and the note once:\n%s", output)
	}
}

func TestFleetIsATableOfApplicationsOrOfCauses(t *testing.T) {
	r := fleet(40)
	r.Findings = r.Findings[:39]
	holds(t, printed(t, r, Options{Fleet: true, Flags: []string{"--context", "my prod"}}),
		"\napp-0        OutOfSync  unknown  ignore-group-mismatch  explain\n", "\napp-39 ",
		"kubectl argo-why explain argocd/app-0 --context 'my prod'\n", "!"+patchCommand)
	holds(t, printed(t, r, Options{Fleet: true, View: Check}),
		"  39  error[ignore-group-mismatch]  app-0, app-1 and 37 more\n        app-0: rule selects")

	for i := range r.Findings {
		r.Findings[i].Code = "pause-active"
	}
	holds(t, printed(t, r, Options{Fleet: true, View: Check}), "!app-38: ")
	traits := map[string]Traits{"pause-active": {Pause: true}}
	holds(t, printed(t, r, Options{Fleet: true, View: Check, Traits: traits}), "app-38: ")
}

func TestImpactPutsHarmFirstAndCountsWhatIsLeft(t *testing.T) {
	r := drifted()
	r.Findings = nil
	left := report.Action{Resource: deployment, Action: report.EffectLeave, Reason: "in sync"}
	r.Applications[0].Actions = []report.Action{
		left, left, left,
		{
			Resource: report.Ref{Kind: "Secret", Name: "kept"}, Action: report.EffectLeave, Manual: report.EffectPrune,
			Reason: "prune is off",
		},
		{
			Resource: report.Ref{Kind: "Secret", Name: "old"}, Action: report.EffectPrune, Reason: "it left Git",
			UsedBy: []report.Ref{deployment},
		},
	}
	holds(t, printed(t, r, Options{View: Impact}), `
  prune  Secret old   it left Git; used by Deployment prod/api
  leave  3 objects    in sync
  leave  Secret kept  prune is off; a manual sync with pruning would prune it
`)
}

func TestCheckShowsRulesAndOptions(t *testing.T) {
	r := drifted()
	replicas := deployment
	replicas.Path = "/spec/replicas"
	r.Applications[0].Rules = []report.Rule{{Source: set}, {
		Source: app, Selects: []report.Ref{deployment}, Hides: []report.Ref{replicas},
	}}
	r.Applications[0].Options = []report.Option{{Resource: deployment, Option: "Replace=true", From: app}}
	holds(t, printed(t, r, Options{View: Check}), "selects  nothing", "hides    Deployment prod/api .spec.replicas",
		"!Replace=true")
	holds(t, printed(t, r, Options{View: Check, Details: true}), "Replace=true  from Application argocd/api-prod")
}

var inGit = report.Step{
	Target: report.Ref{
		Kind: "Application", Name: "api", RepoURL: "https://example.com/deploy.git", Revision: "main",
		SourcePath: "apps",
	},
	Patch: []report.Operation{
		{Op: "test", Path: "/spec/project", Value: []byte(`"default"`)},
		{Op: "add", Path: "/spec/ignoreDifferences/0/group", Value: []byte(`"apps"`)},
	},
}

func TestPlanSaysFirstThatNothingChanged(t *testing.T) {
	r := drifted()
	r.Fixes = []report.Fix{{
		Title: "repair the rule", Destructive: true, Steps: []report.Step{inGit},
		Changes: []report.Change{{Application: "argocd/a", Path: "/spec/x", After: []byte("1")}, {
			Application: "argocd/b", Path: "/spec/x", After: []byte("1"),
		}},
	}}
	r.Deferred = []report.Deferred{{Code: "drift-manual-edit", Reason: "choose with --keep"}}
	for _, format := range []Format{Text, Markdown, Script, Diff} {
		output := printed(t, r, Options{Format: format, View: Plan, Details: true})
		lines := strings.Split(strings.TrimSpace(output), "\n")
		holds(t, strings.Join(lines[:3], "\n"), wording.Unchanged)
		holds(t, output, "path apps in https://example.com/deploy.git at main",
			`set .spec.ignoreDifferences[0].group to "apps"`,
			"can delete objects", "could be computed in advance", "choose with --keep", "!.spec.project")
	}
	holds(t, printed(t, r, Options{View: Plan, Details: true}),
		"changes a, b\n     .spec.x   before (absent), after 1\n")
	holds(t, printed(t, r, Options{View: Plan}), "destructive", "edit Application api .spec.ignoreDifferences[0], path",
		"+ group: apps\n", "Not fixed", "!| sh")
}
