package engine

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Fix plans the fewest steps that clear the findings.
func Fix(in Input, preferences fix.Preferences) *report.Report {
	q := newRequest(in)
	q.everyFix = true
	q.readSiblings()
	findings := q.runChecks(everything)
	q.describeAll(findings)
	flags := q.plan(findings, preferences)
	q.report.Summary = planSummary(q.report, flags)
	if len(q.subjects)+len(q.report.Fixes)+len(q.report.Deferred) == 0 {
		q.report.Summary = q.overall()
	}
	return q.report
}

// plan adds the fixes for each subject's findings to the report, and returns the flags that would let it do more.
func (q *request) plan(findings [][]checks.Finding, preferences fix.Preferences) (flags []string) {
	preferences.Wanted = q.wanted
	preferences.Progress = func(app object.Key, done, total int) { q.working("planning", app, done, total) }
	var withProblems []object.Key
	for i, s := range q.subjects {
		if slices.ContainsFunc(findings[i], checks.Finding.IsProblem) {
			withProblems = append(withProblems, s.Key)
		}
	}
	for _, set := range q.sets {
		if len(q.model.Children(set.Key)) == 0 {
			withProblems = append(withProblems, set.Key)
		}
	}
	if q.incomplete() {
		return nil
	}
	flags = q.addPlan(fix.NewPlan(q.model, withProblems, preferences))
	q.deferDescendants()
	return flags
}

// addPlan adds a plan to the report, and returns the flags that would let it do more.
func (q *request) addPlan(plan *fix.Plan) (flags []string) {
	q.report.Fixes = append(q.report.Fixes, plan.Fixes...)
	for _, left := range plan.Deferred {
		if flag := left.Flag(); flag != "" && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
		deferred := report.Deferred{
			Code:    left.Finding.Code.Name,
			Reason:  left.Reason(),
			Subject: q.ref(left.App, left.Finding.Subject),
		}
		if !slices.Contains(q.report.Deferred, deferred) {
			q.report.Deferred = append(q.report.Deferred, deferred)
		}
	}
	return flags
}

// planSummary sums a plan up. flags are those that would let it do more.
func planSummary(r *report.Report, flags []string) string {
	fixes := len(r.Fixes)
	left := phrase.Count(len(r.Deferred), "finding")
	switch {
	case fixes == 0 && len(r.Deferred) == 0:
		if len(r.Unread) > 0 {
			return "There is nothing to fix in what could be read."
		}
		return "There is nothing to fix."
	case fixes == 0:
		why := "No fix can be planned"
		if len(flags) > 0 {
			why = "No fix is planned without " + phrase.Or(flags)
		}
		return fmt.Sprintf("%s, and %s %s.", why, left, phrase.Agree(len(r.Deferred), "remains", "remain"))
	}
	summary := fmt.Sprintf("The plan has %d %s", fixes, phrase.Agree(fixes, "fix", "fixes"))
	if len(r.Deferred) > 0 {
		summary += ", and does not fix " + left
	}
	return summary + "."
}
