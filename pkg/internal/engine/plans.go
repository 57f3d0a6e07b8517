package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/pause"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Fix plans the fewest steps that clear the findings. keep is "git", "live" or "".
func Fix(in Input, keep string, destructive bool) *report.Report {
	q := newRequest(in)
	q.readSiblings()

	findings := q.runChecks(everything)
	q.describeAll(findings)
	var troubled []object.Key
	for i, s := range q.subjects {
		if slices.ContainsFunc(findings[i], checks.Finding.IsProblem) {
			troubled = append(troubled, s.Key)
		}
	}
	if q.incomplete() {
		return q.report
	}
	plan := fix.NewPlan(q.model, troubled, fix.Preferences{Keep: keep, Destructive: destructive, Wanted: q.wanted})
	q.report.Fixes = append(q.report.Fixes, plan.Fixes...)
	var flags []string
	for _, left := range plan.Deferred {
		if flag := left.Flag(); flag != "" && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
		deferred := report.Deferred{
			Code: left.Finding.Code.Name, Reason: left.Reason(), Subject: q.ref(left.App, left.Finding.Subject),
		}
		if !slices.Contains(q.report.Deferred, deferred) {
			q.report.Deferred = append(q.report.Deferred, deferred)
		}
	}
	for _, finding := range q.report.Findings {
		if len(finding.Applications) == 0 && finding.Severity != report.Info {
			q.report.Deferred = append(q.report.Deferred, report.Deferred{
				Code: finding.Code, Reason: "it has no patch: " + finding.Message, Subject: finding.Subject,
			})
		}
	}
	q.deferBelow()
	q.report.Summary = q.planned(flags)
	return q.report
}

// planned sums a plan up. flags are those that would let it do more.
func (q *request) planned(flags []string) string {
	fixes, left := len(q.report.Fixes), phrase.Count(len(q.report.Deferred), "finding")
	switch {
	case len(q.subjects) == 0:
		return q.overall()
	case fixes == 0 && len(q.report.Deferred) == 0:
		return "There is nothing to fix" + phrase.Pick(len(q.report.Unread) == 0, ".", " in what could be read.")
	case fixes == 0:
		why := phrase.Pick(len(flags) == 0, "There is no patch to offer", "No fix is planned without "+phrase.Or(flags))
		return fmt.Sprintf("%s, and %s %s.", why, left, phrase.Pick(len(q.report.Deferred) == 1, "stands", "stand"))
	}
	return fmt.Sprintf("The plan has %d %s%s.", fixes, phrase.Pick(fixes == 1, "fix", "fixes"),
		phrase.Pick(len(q.report.Deferred) == 0, "", ", and leaves "+left+" standing"))
}

// one returns the single Application that a command acts on.
func (q *request) one(command string) (subject, error) {
	switch {
	case len(q.report.Unmanaged) > 0:
		return subject{}, errors.New(q.report.Unmanaged[0].Reason)
	case len(q.subjects) != 1 || len(q.sets) > 0:
		return subject{}, fmt.Errorf("%s takes one Application", command)
	}
	return q.subjects[0], nil
}

// reportFix reports one tried fix, with the Application as it is and what a sync would then do.
func (q *request) reportFix(s subject, simulation fix.Simulation, summary string) *report.Report {
	findings := catalog.Related(s.App)
	q.runChecks(func(f checks.Finding) bool { return f.Code.Name == "checkout-out-of-step" })
	q.report.Applications, q.report.Summary = append(q.report.Applications, q.describe(s, findings)), summary
	if len(simulation.Fix.Steps) > 0 {
		q.report.Fixes = append(q.report.Fixes, simulation.Fix)
	}
	return q.report
}

// Set gives the patch that makes values last.
func Set(in Input, assignments []string, siblings bool) (*report.Report, error) {
	q := newRequest(in)
	q.readSiblings()
	q.readAllObjects()
	s, err := q.one("set")
	if err != nil {
		return nil, err
	}
	if len(s.via) > 0 {
		return nil, fmt.Errorf("set changes an Application, and %s is an object of %s; pause keeps an edit to it "+
			"for a while, and fix --keep live puts one in Git",
			s.via[0], s.Key.Name)
	}
	edits := make([]object.Edit, len(assignments))
	for i, text := range assignments {
		if edits[i], err = fix.ParseAssignment(text, s.Doc, s.Install.Version); err != nil {
			return nil, err
		}
	}
	simulation, err := fix.Set(s.App, edits, siblings)
	if err != nil {
		return nil, err
	}
	if len(simulation.Fix.Steps) == 0 {
		return q.reportFix(s, simulation, s.Key.Name+" has these values already."), nil
	}
	first := simulation.Fix.Steps[0].Target
	where := cmp.Or(first.File, first.Kind+" "+first.Name)
	if first.File == "" && first.RepoURL != "" {
		where += " in Git"
	}
	q.reportFix(s, simulation, fmt.Sprintf("To %s so that it lasts, edit %s; that changes %s.",
		simulation.Fix.Title, where, phrase.Count(len(simulation.Fix.Affects), "Application")))
	q.addImpact(s.App, simulation, &q.report.Applications[0])
	for _, sibling := range q.model.Children(cmp.Or(s.Set, &argocd.ApplicationSet{}).Key) {
		if sibling.Key != s.Key && slices.Contains(simulation.Fix.Affects, sibling.Key.QualifiedName()) {
			before := q.model.Analyze(sibling.Key)
			described := q.describe(subject{App: before}, catalog.OfApp(before, false))
			q.addImpact(before, simulation, &described)
			q.report.Applications = append(q.report.Applications, described)
		}
	}
	return q.report, nil
}

// addImpact lists what the next sync does once a change is in force.
func (q *request) addImpact(before *analysis.App, simulation fix.Simulation, into *report.Application) {
	if !simulation.Intended.Knows(before.Key) {
		return
	}
	after := simulation.Intended.Model.Analyze(before.Key)
	into.Actions = syncActions(after)
	if after.Forecast.Prune && !before.Forecast.Prune &&
		!slices.ContainsFunc(after.Resources, func(r *drift.Resource) bool { return r.Presence == drift.Extra }) {
		q.report.Notices = append(q.report.Notices, before.Key.Name+" has no object that would be pruned now")
	}
}

func keyOf(ref report.Ref) object.Key {
	return object.Key{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// Pause gives the patches that stop automated sync so that it holds. until may be zero.
func Pause(in Input, reason string, until time.Time) (*report.Report, error) {
	q := newRequest(in)
	s, err := q.one("pause")
	if err != nil {
		return nil, err
	}
	record, err := pause.Read(s.Doc)
	switch {
	case err != nil:
		return nil, err
	case s.Forecast.State == report.AutoSyncRolling:
		return nil, fmt.Errorf("%s cannot be paused alone: %s; a deny sync window stops those syncs", s.Key.Name,
			s.Forecast.Reason())
	case !s.Forecast.Automated && record != nil:
		return q.reportFix(s, fix.Simulation{}, fmt.Sprintf("%s is already %s.", s.Key.Name, record)), nil
	case !s.Forecast.Automated:
		return q.reportFix(s, fix.Simulation{}, s.Key.Name+" has no automated sync to pause."), nil
	}
	simulation, err := fix.Pause(s.App, pause.Record{
		By: cmp.Or(in.Snapshot.User, "someone"), Reason: reason, Until: until.UTC().Truncate(time.Second),
	})
	if err != nil {
		return nil, err
	}
	return q.reportFix(s, simulation,
		fmt.Sprintf("To pause %s so that it holds, run %s.", s.Key.Name, inOrder(simulation.Fix.Steps))), nil
}

func inOrder(steps []report.Step) string {
	return phrase.Pick(len(steps) == 1, "this command", fmt.Sprintf("these %d commands in order", len(steps)))
}

// Resume gives the patches that undo a pause.
func Resume(in Input) (*report.Report, error) {
	q := newRequest(in)
	s, err := q.one("resume")
	if err != nil {
		return nil, err
	}
	record, err := fix.RecordOf(s.App)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return q.reportFix(s, fix.Simulation{}, s.Key.Name+" has no pause on record."), nil
	}
	simulation, err := fix.Resume(s.App, record)
	if err != nil {
		return nil, err
	}
	q.reportFix(s, simulation, fmt.Sprintf("To resume %s, run %s.", s.Key.Name, inOrder(simulation.Fix.Steps)))
	resumed := simulation.Intended.Model.Analyze(s.Key)
	q.report.Applications[0].Fields, q.report.Applications[0].Actions = fieldsOf(resumed), syncActions(resumed)
	return q.report, nil
}
