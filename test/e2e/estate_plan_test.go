//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// drawFix asks about the Application with the faults, its set, or the root app.
func (e *estate) drawFix(focus *deployedApp) []string {
	args := []string{"fix", focus.name}
	if focus.isSet() && e.chance(40) {
		args[1] = "applicationset/" + focus.doc.name()
	} else if e.root != nil && e.chance(15) {
		args[1] = e.root.doc.name()
	}
	args = append(args, oneOf(e, nil, []string{"--keep", "git"}, []string{"--keep", "git"},
		[]string{"--keep", "live"})...)
	if e.chance(40) {
		args = append(args, "--destructive")
	}
	return args
}

func (e *estate) drawSet(focus *deployedApp) []string {
	assignments := []string{".spec.source.targetRevision=v1", `.spec.syncPolicy.syncOptions:=["ServerSideApply=true"]`}
	for _, name := range []string{"prune", "selfHeal"} {
		if focus.app.get("spec", "syncPolicy", "automated", name) == nil {
			assignments = append(assignments, ".spec.syncPolicy.automated."+name+"=true")
		}
	}
	if focus.app.get("spec", "ignoreDifferences") != nil {
		assignments = append(assignments, ".spec.ignoreDifferences:=[]")
	}
	if other := oneOf(e, e.apps...); other.workload != focus.workload &&
		other.becomesHealthy() == focus.becomesHealthy() {
		assignments = append(assignments, ".spec.source.path="+other.dirs[0])
	}
	args := []string{"set", focus.name, oneOf(e, assignments...)}
	if focus.isSet() && e.chance(60) {
		args = append(args, "--siblings")
	}
	return args
}

// askForPlan returns no fixes where the plugin gives a reason for having no plan, or a step is only advice.
func (e *estate) askForPlan(args []string) []report.Fix {
	e.Helper()
	result := e.ask(append(slices.Clip(args), "--namespace", "argocd", "--repo", e.Repo))
	if strings.Contains(result.Stderr, "\ngoroutine ") || (result.Status != 0 && args[0] == "fix" &&
		!strings.Contains(result.Stderr, "there is no Application")) {
		e.Fatalf("argo-why ended with status %d:\n%s", result.Status, result.Stderr)
	}
	if result.Status != 0 {
		e.logf("no plan: %s", result.Stderr)
		return nil
	}
	var answer report.Report
	e.check(json.Unmarshal(e.report, &answer))
	for _, deferred := range answer.Deferred {
		e.logf("deferred %s: %s", deferred.Code, deferred.Reason)
	}
	for _, fix := range answer.Fixes {
		e.logf("fix: %s; cautions: %q", fix.Title, fix.Cautions)
		// Nobody would go on with a plan that says that it cannot arrive.
		if slices.ContainsFunc(fix.Steps, func(s report.Step) bool { return s.Command == "" && s.Diff == "" }) ||
			slices.ContainsFunc(fix.Cautions, func(c string) bool { return strings.Contains(c, "no commit reaches") }) {
			return nil
		}
	}
	return answer.Fixes
}

// follow takes a fix's steps as a user would, with no pause but those that the steps ask for.
func (e *estate) follow(fix report.Fix) {
	e.Helper()
	for i, step := range fix.Steps {
		e.logf("step: %s%s", step.Command, step.Diff)
		if step.Diff == "" {
			e.mustShell(step.Command)
		} else {
			e.Git("apply", e.scratch(step.Diff))
			if step.Wait == nil && i+1 < len(fix.Steps) && fix.Steps[i+1].Diff != "" {
				continue // one commit takes both
			}
			e.Commit()
			e.syncManualParent(fix)
		}
		if step.Wait != nil {
			e.waitFor(step.Wait)
		}
	}
}

// syncManualParent runs the sync that a fix leaves to a person, where no automated sync delivers its commit.
func (e *estate) syncManualParent(fix report.Fix) {
	e.Helper()
	var children []any
	for _, write := range fix.Writes {
		if write.Cause == "manual-sync" && !write.Certain && e.root != nil && write.By.Name == e.root.doc.name() {
			children = append(children, write.Resource)
		}
	}
	if len(children) > 0 {
		e.logf("syncing %v by hand", children)
		e.startSync(e.Refresh(e.root.doc.name()).Object, children...)
		e.Shows(e.root.doc.name(), ".operation == null")
	}
}

func (e *estate) waitFor(wait *report.Wait) {
	e.Helper()
	e.logf("waiting for %s", wait.For)
	if wait.Refresh != "" {
		e.mustShell(wait.Refresh)
	}
	e.awaitSyncs(func() error {
		if result := e.shell(wait.Until); result.Status != 0 {
			return fmt.Errorf("still waiting for %s: %s\n%s", wait.For, wait.Until, result.Stderr)
		}
		return nil
	})
	if wait.Check != "" {
		e.mustShell(wait.Check)
	}
}

func (e *estate) shell(command string) Result { return e.runVerbatim("sh", []string{"-ec", command}) }

func (e *estate) mustShell(command string) {
	e.Helper()
	if result := e.shell(command); result.Status != 0 {
		e.Fatalf("%s ended with status %d:\n%s", command, result.Status, result.Stderr)
	}
}
