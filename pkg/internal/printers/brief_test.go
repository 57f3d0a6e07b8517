package printers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func fitsScreen(t *testing.T, output string) {
	t.Helper()
	lines := strings.Split(strings.TrimSuffix(output, "\n"), "\n")
	const screenLines = 24
	tooWide := func(line string) bool { return layout.Columns(line) > layout.MaxWidth }
	if len(lines) > screenLines || slices.ContainsFunc(lines, tooWide) {
		t.Errorf("%d lines, or one too wide:\n%s", len(lines), output)
	}
}

func TestAStepNeverShowsWithoutItsCautions(t *testing.T) {
	shown, withheld := 0, 0
	for count := range 30 {
		r := drifted()
		fix := &r.Findings[0].Fixes[0]
		fix.Destructive, fix.PlannedWith = true, []string{"--destructive"}
		for i := range count {
			fix.Cautions = append(fix.Cautions, fmt.Sprintf("it deletes object %d.", i))
		}
		output := printed(t, r, Options{})
		fitsScreen(t, output)
		if strings.Contains(output, "-o script") {
			shown++
			holds(t, output, append(fix.Cautions, "caution: destructive")...)
		} else {
			withheld++
			holds(t, output, "(destructive)", "next: kubectl argo-why fix api-prod -n argocd --destructive\n",
				"!+ group")
		}
	}
	if shown < 10 || withheld == 0 {
		t.Errorf("the step showed %d times, and was withheld %d times", shown, withheld)
	}
}

func TestManyCausesAndLongTextsFitAScreen(t *testing.T) {
	r := drifted()
	app, long := &r.Applications[0], strings.Repeat("x", 300)
	for i := range 50 {
		field := app.Fields[0]
		field.Resource.Name, field.Path = fmt.Sprint(long[:120], i), "/data/"+long[:120]
		field.Live = []byte(`"` + long + `"`)
		app.Fields = append(app.Fields, field)
		r.Findings = append(r.Findings, report.Finding{
			Code: fmt.Sprint("drift-", i), Severity: report.Warning, Message: long + " " + long, Notes: []string{long},
		})
		r.Unread = append(r.Unread, report.Unread{What: long, Reason: long})
	}
	slices.Reverse(r.Findings)
	output := printed(t, r, Options{})
	fitsScreen(t, output)
	holds(t, output, "\nerror[ignore-group-mismatch]: ", "+ group: apps", "also: ", "Add --details")
}

func TestTheVerdictIsNotRepeated(t *testing.T) {
	r := drifted()
	message := "HPA prod/api changed .spec.replicas on Deployment prod/api"
	r.Summary = "api-prod is OutOfSync: " + message + "."
	r.Findings = append(r.Findings, report.Finding{
		Code: "drift-autoscaler", Severity: report.Warning, Message: message, ClearedBy: r.Findings[0].Subject,
		Fixes: []report.Fix{{Title: "ignore it", PlannedWith: []string{}}},
	})
	output := printed(t, r, Options{})
	holds(t, output, "the fix also clears: drift-autoscaler", "!ignore it", "!--only")
	if strings.Count(output, "HPA prod/api") != 1 || strings.Count(output, "OutOfSync") != 1 {
		t.Errorf("something is said twice:\n%s", output)
	}

	r.Findings[1].ClearedBy = report.Ref{}
	holds(t, printed(t, r, Options{}), "warning[drift-autoscaler]\n  fix:  ignore it", "!also clears",
		"--only ignore-group-mismatch -o script")
}

func TestTraitsDecideWhichCommandIsSuggested(t *testing.T) {
	r := drifted()
	r.Applications[0].AutoSync.SelfHeal = true
	r.Findings = []report.Finding{{Code: "any-code", Severity: report.Info, Message: "it happened", Subject: app}}
	with := func(traits Traits) string {
		return printed(t, r, Options{Traits: map[string]Traits{"any-code": traits}})
	}
	holds(t, with(Traits{}), "!next:")
	holds(t, with(Traits{Pause: true}), "next: kubectl argo-why resume api-prod -n argocd\n")
	holds(t, with(Traits{RevertedEdit: true}), "next: kubectl argo-why pause api-prod -n argocd --reason TEXT\n")
}

func TestUnreadIsOneLineWithOnePermission(t *testing.T) {
	forbidden := func(what string, subject report.UnreadSubject, missing report.Permission) report.Unread {
		detail := report.UnreadDetail{Subject: subject, Permission: missing}
		return report.Unread{What: what, Reason: "forbidden", UnreadDetail: detail}
	}
	settings := forbidden("ConfigMap argocd/argocd-cm", report.UnreadSettings,
		report.Permission{Action: "get configmaps", Namespace: "argocd"})
	webhooks := forbidden("the cluster's webhooks", "", report.Permission{Action: "list webhooks"})
	comparison := forbidden("Argo CD's own comparison of argocd/api", report.UnreadComparison,
		report.Permission{Action: "create pods/portforward", Namespace: "argocd"})
	comparison.NoLogin = true
	for want, unread := range map[string][]report.Unread{
		"the cluster's webhooks; needs permission to list webhooks cluster-wide":              {webhooks},
		"ConfigMap argocd/argocd-cm and 1 more; needs permission to get configmaps in argocd": {webhooks, settings},
		"Argo CD's diff; needs argocd login or permission to create pods/portforward in argocd": {
			settings, comparison,
		},
		"AppProject default and 1 more; needs `projects, get, default` in Argo CD's RBAC": {
			{What: "a Pod", Reason: "no answer within 5s"},
			forbidden("AppProject default", "", report.Permission{Action: "projects, get, default", ArgoCD: true}),
		},
		"a cluster: name one with --destination-context": {{
			What:   "a cluster",
			Reason: strings.Repeat("no context has it, ", 6) + "; name one with --destination-context",
		}},
	} {
		r := drifted()
		r.Unread = unread
		holds(t, printed(t, r, Options{}), "\nnot read: "+want+"\nAdd --details")
		if output := printed(t, r, Options{Details: true}); strings.Count(output, "not read: ") != len(unread) {
			t.Errorf("--details must list all:\n%s", output)
		}
	}
}
