package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/pause"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Pause gives the patches that stop automated sync in a way that no owner reverts. until may be zero.
func Pause(in Input, reason string, until time.Time) (*report.Report, error) {
	wanted := pause.Record{
		By:     cmp.Or(in.Snapshot.User, "someone"),
		Reason: reason,
		Until:  until.UTC().Truncate(time.Second),
	}
	q := newRequest(in)
	// A parent goes first, so that it cannot sync while its children are being patched.
	slices.SortStableFunc(q.subjects, q.outermostFirst)
	return q.inTurn("pause", " so that it holds",
		func(app *analysis.App, _ *report.Application) (fix.Simulation, string, error) {
			record, err := pause.Read(app.Doc)
			switch {
			case err != nil:
				return fix.Simulation{}, "", err
			case app.Forecast.State == report.AutoSyncRolling:
				return fix.Simulation{}, "",
					fmt.Errorf("%s cannot be paused alone: %s; a deny sync window stops those syncs",
						app.Key.Name, app.Forecast.Reason())
			case !app.Forecast.Automated && fix.OtherSyncer(app) != "":
				return fix.Simulation{}, "", errors.New(fix.OtherSyncer(app))
			case !app.Forecast.Automated && record != nil:
				return fix.Simulation{}, fmt.Sprintf("%s is already %s", app.Key.Name, record), nil
			case !app.Forecast.Automated:
				return fix.Simulation{}, app.Key.Name + " has no automated sync to pause", nil
			}
			simulation, err := fix.Pause(app, wanted)
			return simulation, "", err
		})
}

// Resume gives the patches that undo a pause.
func Resume(in Input) (*report.Report, error) {
	q := newRequest(in)
	slices.SortStableFunc(q.subjects, func(a, b subject) int { return q.outermostFirst(b, a) })
	return q.inTurn("resume", "",
		func(app *analysis.App, described *report.Application) (fix.Simulation, string, error) {
			record, err := fix.RecordOf(app)
			if record == nil || err != nil {
				return fix.Simulation{}, app.Key.Name + " has no pause on record", err
			}
			simulation, err := fix.Resume(app, record)
			if err == nil {
				resumed := simulation.Intended.Model.Analyze(app.Key)
				described.Fields = fieldsOf(resumed)
				described.Actions = syncActions(resumed)
			}
			return simulation, "", err
		})
}

func (q *request) outermostFirst(a, b subject) int {
	return len(q.model.Chain(a.Key)) - len(q.model.Chain(b.Key))
}

// inTurn plans for each subject on the result of the plans before it, because subjects may share their owners. If one
// fails it returns only the error, since a partial plan could be mistaken for a complete one. plan returns either steps
// or the reason why none is needed.
func (q *request) inTurn(
	verb, manner string, plan func(*analysis.App, *report.Application) (_ fix.Simulation, needless string, _ error),
) (*report.Report, error) {
	switch {
	case len(q.report.Unmanaged) > 0:
		return nil, errors.New(q.report.Unmanaged[0].Reason)
	case len(q.subjects) == 0:
		return nil, fmt.Errorf("there is no Application to %s", verb)
	}
	q.noteCheckouts()
	model := q.model
	steps := 0
	var names, needless []string
	for _, s := range q.subjects {
		if model.App(s.Key) == nil {
			return nil, fmt.Errorf("the steps before would delete %s", s.Key)
		}
		described := q.describe(s, catalog.Related(s.App, false))
		simulation, why, err := plan(model.Analyze(s.Key), &described)
		if err != nil {
			return nil, err
		}
		q.report.Applications = append(q.report.Applications, described)
		if len(simulation.Fix.Steps) == 0 {
			needless = append(needless, why)
			continue
		}
		q.report.Fixes = append(q.report.Fixes, simulation.Fix)
		names = append(names, s.Key.Name)
		model = simulation.Model
		steps += len(simulation.Fix.Steps)
	}
	q.report.Summary = phrase.Clauses(needless) + "."
	if len(names) > 0 {
		q.report.Notices = append(q.report.Notices, needless...)
		whichSteps := "this change"
		if steps != 1 {
			whichSteps = "these changes in order"
		}
		q.report.Summary = fmt.Sprintf("To %s %s%s, make %s.", verb, phrase.List(names), manner, whichSteps)
	}
	return q.report, nil
}
