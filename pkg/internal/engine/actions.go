package engine

import (
	"fmt"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/autosync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// action describes what a sync or a deletion does to one object.
func action(app *analysis.App, result sync.Result) report.Action {
	taken := report.Action{
		Resource: owners.ResourceRef(app.App, result.Key, nil),
		Action:   result.Effect(),
		Reason:   result.Explain(),
		UsedBy:   []report.Ref{},
		Changes:  fix.FieldChanges(result.Changes),
	}
	if result.Refusal != nil {
		taken.Refusal = result.Refusal.Message
	}
	if result.Resource.Presence == drift.Extra || taken.Action == report.EffectDelete {
		taken.UsedBy = refs(app, app.UsedBy(result.Key))
	}
	return taken
}

// syncActions describes what the next sync, and a manual one with pruning, do to each object of an Application.
func syncActions(app *analysis.App) []report.Action {
	actions := []report.Action{}
	outlook := sync.OutlookOf(app)
	for _, resource := range app.Resources {
		impact := outlook.Impact(resource)
		taken := action(app, impact.Telling())
		taken.Action = impact.Next.Effect()
		taken.Manual = impact.Manual.Effect()
		taken.Reason = impact.Explain()
		actions = append(actions, taken)
	}
	return actions
}

// summarizeEffects counts actions in words that follow "would", such as "create 2 objects and prune 1 object".
func summarizeEffects(actions []report.Action) string {
	var parts []string
	for _, effect := range []struct {
		report.Effect
		format string
	}{
		{report.EffectCreate, "create %s"},
		{report.EffectOverwrite, "overwrite %s"},
		{report.EffectUpdate, "update %s"},
		{report.EffectRun, "run %s as a hook"},
		{report.EffectReplace, "replace %s"},
		{report.EffectPrune, "prune %s"},
		{report.EffectDelete, "delete %s"},
		{report.EffectWait, "wait for approval to delete %s"},
		{report.EffectUnknown, "have an unknown effect on %s"},
	} {
		count := countIf(actions, func(a report.Action) bool { return a.Action == effect.Effect })
		if count > 0 {
			parts = append(parts, fmt.Sprintf(effect.format, phrase.Count(count, "object")))
		}
	}
	if failing := countIf(actions, func(a report.Action) bool { return a.Refusal != "" }); failing > 0 {
		parts = append(parts, "fail on "+phrase.Count(failing, "object"))
	}
	if len(parts) == 0 {
		return "change no object"
	}
	return phrase.List(parts)
}

// summarizeActions sets the report's summary. what is the subject of the sentence, such as "The next syncs".
func (q *request) summarizeActions(what string) {
	q.report.Summary = q.overall()
	count := len(q.report.Applications)
	if count > 1 || (len(q.sets) > 0 && count > 0) {
		var all []report.Action
		for _, app := range q.report.Applications {
			all = append(all, app.Actions...)
		}
		q.report.Summary = fmt.Sprintf("%s would %s.", what, summarizeEffects(all))
	}
}

// timing returns a clause that says whether the next sync starts by itself.
func timing(app *analysis.App) string {
	f := app.Forecast
	switch {
	case f.Next != autosync.NoSync:
		return "; it starts by itself"
	case f.State == report.AutoSyncOn:
		return "; none is due"
	case f.State == report.AutoSyncOff:
		return "; automated sync is off"
	case f.State == report.AutoSyncUnknown:
		return "; whether it starts by itself is unknown"
	case f.State == report.AutoSyncRolling:
		return "; its ApplicationSet starts it"
	case app.HasOperation():
		return "; a sync is running now"
	}
	return "; automated sync is blocked"
}
