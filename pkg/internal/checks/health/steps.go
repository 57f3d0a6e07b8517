package health

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var aborted = &checks.Code{
	Name:       "rollout-aborted",
	Family:     checks.Health,
	Severity:   report.Error,
	Historical: true,
	Summary:    "A Rollout has aborted its release, so Git's version is Synced and does not serve.",
	Explanation: `An analysis failed, its query could not run, the progress deadline passed, or someone aborted it. The
stable version has the traffic. A sync changes nothing, because the Rollout is as Git has it. Either put the old version
back in Git (fix --roll-back), commit a corrected one, or retry the release.`,
}

var paused = &checks.Code{
	Name:       "rollout-paused",
	Family:     checks.Health,
	Severity:   report.Warning,
	Historical: true,
	Summary:    "A Rollout waits in mid-release.",
	Explanation: `It waits for a promotion, at a pause step with no duration, before a blue-green switch, or after an
inconclusive analysis. That is a person's decision, so the finding has the command and no plan takes it. A pause that
ends by itself is information.`,
}

func (a unhealthyResource) aborted() checks.Finding {
	state := a.cause.Release
	verdict := a.cause.Verdict
	f := a.at(aborted, nil, "%s aborted its release", a.Key)
	switch {
	case verdict != nil:
		f = f.WithClause(" %s, because %s", verdict.When, verdict)
	case state.Message != "":
		f = f.WithClause("%s", quoted(state.Message))
	default:
		f = f.WithClause(", because someone told it to")
	}
	stable := "the stable version"
	if r := a.Rollout(); r != nil && strings.HasSuffix(r.Previous.Name, state.Stable) {
		stable = fmt.Sprint("revision ", r.Previous.Revision)
	}
	if state.Traffic == 0 {
		f = f.WithClause("; %s has all the traffic", stable)
	}
	f = f.WithNote("the Rollout is as Git has it, so a sync changes nothing")
	if state.Lingers {
		f = f.WithNote("do not retry before its pods are scaled down: that can switch the traffic with no analysis")
	} else {
		f.Command = &checks.Command{Retry: a.Key, First: a.queryFailed()}
	}
	if a.queryFailed() {
		f = f.WithNote("that says nothing of the release itself: repair the query or its server, and then retry")
	}
	return a.withMetric(f)
}

func (a unhealthyResource) paused() checks.Finding {
	state := a.cause.Release
	f := a.at(paused, nil, "%s %s", a.Key, state)
	if verdict := a.cause.Verdict; verdict != nil {
		f = f.WithClause(": %s", verdict)
	}
	if state.InRelease() {
		f = f.WithClause("; the new version has %s", state.Share())
	}
	switch {
	case state.Wait == rollouts.ForResume:
		f.Subject.Path = object.At("spec", "paused")
	case state.BlueGreen:
		f.Subject.Path = object.At("spec", "strategy", "blueGreen", "autoPromotionEnabled")
	case state.Step > 0:
		f.Subject.Path = object.At("spec", "strategy", "canary", "steps").Item(state.Step - 1)
	}
	if !state.Since.IsZero() {
		f = f.WithNote("it has waited since %s", phrase.Time(state.Since))
	}
	switch {
	case state.Wait == rollouts.ForTime:
		return f.WithSeverity(report.Info)
	case state.Wait == rollouts.ForResume && a.Resource != nil && a.Resource.Target.Has(f.Subject.Path):
		return f.WithFixes(checks.ProposeEdit(f.Subject, "remove spec.paused from Git",
			object.RemoveAt(f.Subject.Path)).
			WithRole(checks.Choice))
	}
	f.Command = &checks.Command{Promote: a.Key}
	return a.withMetric(f).WithNote("to give the release up instead, revert the commit that began it")
}

// withMetric points at the line of the metric that stopped the release. That is the subject where the query is at
// fault, and a note where the release is.
func (a unhealthyResource) withMetric(f checks.Finding) checks.Finding {
	verdict := a.cause.Verdict
	if verdict == nil {
		return f
	}
	template, path := a.MetricIn(verdict)
	if template == nil {
		return f.WithNote("the measurements are in %s", verdict.Run)
	}
	if a.queryFailed() {
		f.Subject = checks.Subject{Key: template.Key, Path: path, In: checks.InGit}
		return f
	}
	place := fmt.Sprintf("%s of %s", path, template.Key)
	if refs := owners.Refs(a.app.Model.InGit(a.app.App, template.Key, path)); refs[len(refs)-1].Line > 0 {
		place = fmt.Sprintf("%s:%d", refs[len(refs)-1].File, refs[len(refs)-1].Line)
	}
	return f.WithNote("the condition `%s` is at %s", cmp.Or(verdict.Failure, verdict.Success), place)
}

// queryFailed reports whether a release was aborted with no measurement against it.
func (a unhealthyResource) queryFailed() bool {
	return a.cause.Verdict != nil && a.cause.Verdict.Phase == rollouts.Errored
}
