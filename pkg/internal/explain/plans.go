package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/pause"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Fix plans the fewest steps that clear the findings. keep is "git", "live" or "".
func Fix(in Input, keep string, destructive bool) *report.Report {
	q := open(in)
	findings := q.diagnose(everything)
	q.describeAll(findings)
	var troubled []object.Key
	for i, s := range q.subjects {
		if slices.ContainsFunc(findings[i], checks.Finding.Alarming) {
			troubled = append(troubled, s.Key)
		}
	}
	plan := fix.NewPlan(q.world, troubled, fix.Preferences{Keep: keep, Destructive: destructive, Wanted: q.wanted})
	q.report.Fixes = append(q.report.Fixes, plan.Fixes...)
	var flags []string
	for _, standing := range plan.Standing {
		if flag := standing.Flag(); flag != "" && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
		deferred := report.Deferred{Code: standing.Finding.Code.Name, Reason: standing.Reason, Subject: q.ref(standing.App, standing.Finding.Subject)}
		if !slices.Contains(q.report.Deferred, deferred) {
			q.report.Deferred = append(q.report.Deferred, deferred)
		}
	}
	for _, finding := range q.report.Findings {
		if len(finding.Applications) == 0 && finding.Severity != report.Info {
			q.report.Deferred = append(q.report.Deferred, report.Deferred{Code: finding.Code, Reason: "it has no patch: " + finding.Message, Subject: finding.Subject})
		}
	}
	q.report.Summary = q.planned(flags)
	return q.report
}

// planned sums a plan up. flags are those that would let it do more.
func (q *inquiry) planned(flags []string) string {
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
func (q *inquiry) one(command string) (subject, error) {
	switch {
	case len(q.report.Unmanaged) > 0:
		return subject{}, errors.New(q.report.Unmanaged[0].Reason)
	case len(q.subjects) != 1 || len(q.sets) > 0:
		return subject{}, fmt.Errorf("%s takes one Application", command)
	}
	return q.subjects[0], nil
}

// conclude reports one tried fix, with the Application as it is and what a sync would then do.
func (q *inquiry) conclude(s subject, trial fix.Trial, summary string) *report.Report {
	findings := checks.Around(s.App)
	q.diagnose(func(f checks.Finding) bool { return f.Code.Name == "checkout-out-of-step" })
	q.report.Applications, q.report.Summary = append(q.report.Applications, q.describe(s, findings)), summary
	if len(trial.Fix.Steps) > 0 {
		q.report.Fixes = append(q.report.Fixes, trial.Fix)
	}
	return q.report
}

// Set gives the patch that makes values last.
func Set(in Input, assignments []string, siblings bool) (*report.Report, error) {
	q := open(in)
	s, err := q.one("set")
	if err != nil {
		return nil, err
	}
	if len(s.via) > 0 {
		return nil, fmt.Errorf("set changes an Application, and %s is an object of %s; pause keeps an edit to it for a while, and fix --keep live puts one in Git",
			s.via[0], s.Key.Name)
	}
	edits := make([]object.Edit, len(assignments))
	for i, text := range assignments {
		if edits[i], err = fix.ParseAssignment(text, s.Doc, s.Install.Version); err != nil {
			return nil, err
		}
	}
	trial, err := fix.Set(s.App, edits, siblings)
	if err != nil {
		return nil, err
	}
	if len(trial.Fix.Steps) == 0 {
		return q.conclude(s, trial, s.Key.Name+" has these values already."), nil
	}
	first := trial.Fix.Steps[0].Target
	where := cmp.Or(first.File, first.Kind+" "+first.Name)
	if first.File == "" && first.RepoURL != "" {
		where += " in Git"
	}
	q.conclude(s, trial, fmt.Sprintf("To %s so that it lasts, edit %s; that changes %s.",
		trial.Fix.Title, where, phrase.Count(len(trial.Fix.Affects), "Application")))
	q.addImpact(s.App, trial, &q.report.Applications[0])
	for _, sibling := range q.world.Children(cmp.Or(s.Set, &argo.Set{}).Key) {
		if sibling.Key != s.Key && slices.Contains(trial.Fix.Affects, sibling.Key.QualifiedName()) {
			before := q.world.Study(sibling.Key)
			described := q.describe(subject{App: before}, checks.OfApp(before, false))
			q.addImpact(before, trial, &described)
			q.report.Applications = append(q.report.Applications, described)
		}
	}
	return q.report, nil
}

// addImpact lists what the next sync does once a change is in force. What another source or
// destination would render is known only from a checkout of it.
func (q *inquiry) addImpact(before *analysis.App, trial fix.Trial, into *report.Application) {
	after, plan := trial.World.Study(before.Key), &q.report.Fixes[0]
	if !after.SameSources(before.Status.Sync.ComparedTo.Sourced) || after.Spec.Destination != before.Spec.Destination {
		sameRevisions := slices.EqualFunc(before.Sources(), after.Sources(),
			func(a, b argo.Source) bool { return a.Spec.Text("targetRevision") == b.Spec.Text("targetRevision") })
		merged, err := after.AsMerged()
		from, to := before.Spec.Destination, after.Spec.Destination
		if err != nil || !sameRevisions || to.Server+to.Name != from.Server+from.Name {
			unknown := "what a sync would do with the new source or destination is not known"
			unknown += phrase.Pick(after.Forecast.Automated, ", and automated sync starts one at once", "")
			if !slices.Contains(plan.Cautions, unknown) {
				plan.Cautions = append(plan.Cautions, unknown)
			}
			return
		}
		after = merged
	}
	into.Actions = syncActions(after)
	if after.Forecast.Prune && !before.Forecast.Prune && !slices.ContainsFunc(after.Resources, func(r *drift.Resource) bool { return r.Presence == drift.Extra }) {
		q.report.Notices = append(q.report.Notices, before.Key.Name+" has no object that would be pruned now")
	}
	for _, taken := range into.Actions {
		resource := before.Resource(keyOf(taken.Resource))
		if after.Forecast.Prune && (taken.Action == report.EffectPrune || taken.Action == report.EffectUnknown) &&
			after.Resource(keyOf(taken.Resource)).Status.RequiresPruning && (resource == nil || before.Forecast.OnSync(resource).Next != report.EffectPrune) {
			plan.Destructive = true
		}
	}
}

func keyOf(ref report.Ref) object.Key {
	return object.Key{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// Pause gives the patches that stop automated sync so that it holds. until may be zero.
func Pause(in Input, reason string, until time.Time) (*report.Report, error) {
	q := open(in)
	s, err := q.one("pause")
	if err != nil {
		return nil, err
	}
	record, err := pause.Read(s.Doc)
	switch {
	case err != nil:
		return nil, err
	case s.Forecast.State == report.AutoSyncRolling:
		return nil, fmt.Errorf("%s cannot be paused alone: %s; a deny sync window stops those syncs", s.Key.Name, s.Forecast.Reason)
	case !s.Forecast.Automated && record != nil:
		return q.conclude(s, fix.Trial{}, fmt.Sprintf("%s is already %s.", s.Key.Name, record)), nil
	case !s.Forecast.Automated:
		return q.conclude(s, fix.Trial{}, s.Key.Name+" has no automated sync to pause."), nil
	}
	trial, err := fix.Pause(s.App, pause.Record{By: cmp.Or(in.Snapshot.User, "someone"), Reason: reason, Until: until.UTC().Truncate(time.Second)})
	if err != nil {
		return nil, err
	}
	return q.conclude(s, trial, fmt.Sprintf("To pause %s so that it holds, run %s.", s.Key.Name, inOrder(trial.Fix.Steps))), nil
}

func inOrder(steps []report.Step) string {
	return phrase.Pick(len(steps) == 1, "this command", fmt.Sprintf("these %d commands in order", len(steps)))
}

// Resume gives the patches that undo a pause.
func Resume(in Input) (*report.Report, error) {
	q := open(in)
	s, err := q.one("resume")
	if err != nil {
		return nil, err
	}
	record, err := pause.Read(s.Doc)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return q.conclude(s, fix.Trial{}, s.Key.Name+" has no pause on record."), nil
	}
	trial, err := fix.Resume(s.App, record)
	if err != nil {
		return nil, err
	}
	q.conclude(s, trial, fmt.Sprintf("To resume %s, run %s.", s.Key.Name, inOrder(trial.Fix.Steps)))
	resumed := trial.World.Study(s.Key)
	q.report.Applications[0].Fields, q.report.Applications[0].Actions = fieldsOf(resumed), syncActions(resumed)
	return q.report, nil
}
