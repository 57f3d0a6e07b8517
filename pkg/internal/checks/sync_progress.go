package checks

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var selfHealReverted = &Code{
	Name: "self-heal-reverted", Family: Syncs, Severity: report.Info, Past: true,
	Summary: "The last operation was self-heal undoing a change.",
	Explanation: `Self-heal applies Git's version of each object that is out of sync, and leaves no history entry. The revert also erases
the record of who made the change. To make an edit last, commit it, or pause the Application first.

It is a warning when self-heal has run three times or more at one revision and ran in the last ten minutes: another
controller is writing the field back, or no sync can clear the difference.`,
}

var syncWaiting = &Code{
	Name: "sync-waiting", Family: Syncs, Severity: report.Warning, Past: true,
	Summary: "A running sync is held by a wave, a hook or an unhealthy resource.",
	Explanation: `Each wave starts when the one before is healthy, and by default there is no time limit. While the operation runs, no
other starts, so a commit that mends the cause waits too. argocd app terminate-op ends it.`,
}

var operationPath, replicas = object.At("status", "operationState"), object.At("spec", "replicas")

var selfHealing = Check{Codes: []*Code{selfHealReverted}, App: func(app *analysis.App) []Finding {
	const often, lately = 3, 10 * time.Minute
	last := app.Status.OperationState
	if !last.SelfHeal() || last.Failed() {
		return nil
	}
	healed := app.Where(func(r *drift.Resource) bool {
		return slices.ContainsFunc(last.Operation.Sync.Resources, func(key object.Key) bool { return key.GroupKind() == r.Key.GroupKind() && key.Name == r.Key.Name })
	})
	names, times := phrase.List(analysis.Keys(healed)), last.Operation.Sync.HealAttempts
	if len(healed) == 0 {
		names = phrase.List(last.Operation.Sync.Resources)
	}
	subject := Subject{app.Key, operationPath, Direct}
	finding := selfHealReverted.at(subject, "self-heal reverted a change to %s at %s", names, last.StartedAt.UTC().Format(time.RFC3339)).
		note("the revert erased which field that was, and who changed it").
		note("to make an edit last, commit it, or pause the Application first")
	futile := len(healed) > 0 && !slices.ContainsFunc(healed, func(r *drift.Resource) bool {
		return r.Presence != drift.Extra && !slices.ContainsFunc(r.In(report.Drifted), func(f drift.Field) bool { return f.Cause.Recurs() || f.Cause == drift.FrozenList })
	})
	if futile {
		finding = selfHealReverted.at(subject, "self-heal has synced %s %s, and that does not clear the difference", names, phrase.Count(times, "time"))
	}
	if times < often || app.World.Now().Sub(last.StartedAt) > lately {
		return []Finding{finding}
	}
	if !futile {
		finding = selfHealReverted.at(subject, "self-heal has run %d times at this revision, last on %s: something keeps changing what Git sets", times, names)
	}
	for _, resource := range healed {
		if fields := resource.Caused(drift.Autoscaled, drift.OtherController); len(fields) > 0 {
			finding = finding.note("Argo CD and %s are fighting over %s", fields[0].Writer, fields[0].Path)
		} else if scaler, found := resource.Autoscaler(); found && resource.Target.Has(replicas) && !resource.Ignores(replicas) {
			finding = finding.note("%s scales %s, and Git sets %s too", scaler, resource.Key, replicas).
				fix(ignoring(app, resource, []drift.Field{{Path: replicas}}, true).unprovable())
		}
	}
	return []Finding{finding.as(report.Warning)}
}}

var waitingFor = regexp.MustCompile(`^waiting for (healthy state of|completion of hook|deletion of) ([^/ ]*)/([^/]+)/(\S+)(.*)$`)

var waitingSync = Check{Codes: []*Code{syncWaiting}, App: func(app *analysis.App) []Finding {
	last := app.Status.OperationState
	if !app.Operating() || !last.Running() || last.Message == "" || last.RetryCount > 0 || strings.Contains(last.Message, "pruning confirmation") {
		return nil
	}
	since := last.StartedAt.UTC().Format(time.RFC3339)
	finding := syncWaiting.at(Subject{app.Key, operationPath, Direct}, "the sync that started at %s has not ended: %s", since, phrase.Clip(last.Message, 200))
	if parts := waitingFor.FindStringSubmatch(last.Message); parts != nil {
		for _, resource := range app.Where(func(r *drift.Resource) bool {
			return r.Key.Group == parts[2] && r.Key.Kind == parts[3] && r.Key.Name == parts[4]
		}) {
			what := map[string]string{"healthy state of": "to become healthy", "completion of hook": "to finish", "deletion of": "to be deleted"}[parts[1]]
			finding = syncWaiting.at(Subject{Key: resource.Key, In: OnLive}, "the sync has been waiting since %s for %s%s (wave %d)%s %s",
				since, hookPhase(app, resource.Key), resource.Key, resource.Status.SyncWave, parts[5], what)
			if resource.Health.Message != "" {
				finding = finding.note("it is %s: %s", resource.Health.Status, phrase.Clip(resource.Health.Message, 300))
			}
		}
	}
	return []Finding{finding.note("no other sync starts until it ends; argocd app terminate-op ends it")}
}}

func hookPhase(app *analysis.App, key object.Key) string {
	if result := app.Status.LastResult(); result != nil {
		if at := slices.IndexFunc(result.Resources, func(r argo.ResourceResult) bool { return r.Is(key) && r.HookType != "" }); at >= 0 {
			return "the " + result.Resources[at].HookType + " hook "
		}
	}
	return ""
}
