package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/upgrades"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/autosync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func (u Upgrade) describe(q *request, result *upgrade.Upgrade, answer *Partial) {
	findings := catalog.Run(catalog.Input{Model: q.model, Upgrade: result})
	mentioned := sets.New[object.Key]()
	for _, finding := range findings {
		if finding.App != nil && q.wanted(finding.App, finding) {
			mentioned.Insert(finding.App.Key)
		}
	}
	for _, app := range result.Applications {
		if mentioned.Has(app.Key) || len(app.Writes) > 0 {
			q.report.Applications = append(q.report.Applications, describeUpgraded(app))
		}
	}
	q.reportChange(findings)
	for _, unknown := range result.Unknown {
		answer.miss(unknown.What, unknown.Err)
	}
	q.report.Notices = append(q.report.Notices, u.unseen(q, result)...)
}

func describeUpgraded(app *upgrade.Application) report.Application {
	described := describeIn(cmp.Or(app.Before, app.After))
	described.Unhealthy = []report.Unhealthy{}
	described.Change = report.EffectUpdate
	restarts := 0
	for _, write := range app.Writes {
		action := report.Action{
			Resource: writtenRef(write), Action: write.Verb.Effect(), Reason: whyUpgradeWrites(write),
			UsedBy: []report.Ref{}, Changes: fix.FieldChanges(write.Changes), Lands: landingOf(write.Timing),
			Restarts: write.Verb == sync.Update && kinds.ChangesPods(write.Key, write.Changes),
		}
		switch write.Verb {
		case sync.Update:
			action.Action = report.EffectUpdate
		case sync.RunHook:
			action.Action = report.EffectRun
		}
		if action.Restarts {
			restarts++
		}
		if write.Key != app.Key {
			described.Actions = append(described.Actions, action)
		}
	}
	var clauses []string
	switch {
	case app.Before == nil:
		described.Change = report.EffectCreate
		clauses = append(clauses, "is created")
	case app.After == nil:
		described.Change = report.EffectDelete
		clauses = append(clauses, "is deleted")
	default:
		described.Upgraded = upgradedStatus(app)
		clauses = statusClauses(app, described.Upgraded)
	}
	if len(described.Actions) > 0 {
		unasked := "unasked, Argo CD will " + summarizeEffects(described.Actions)
		if restarts > 0 {
			unasked += ", which restarts " + phrase.Count(restarts, "workload")
		}
		clauses = append(clauses, unasked)
	}
	described.Summary = app.Key.Name + " " + strings.Join(clauses, "; ") + "."
	return described
}

func upgradedStatus(app *upgrade.Application) *report.Status {
	status := &report.Status{SyncStatus: upgrade.SyncStatus(app.After), Health: app.Health.Status}
	if app.Manifests != nil && source.IsFault(app.Manifests.Err) {
		status.SyncStatus = argocd.Unknown
	}
	// What is written anew may have any health.
	if slices.ContainsFunc(app.Writes, func(w simulate.Write) bool { return kinds.KeepsPods(w.Key) }) {
		status.Health = ""
	}
	return status
}

func statusClauses(app *upgrade.Application, after *report.Status) []string {
	var becomes []string
	restarted := upgrade.SyncStatus(app.Restarted)
	if after.SyncStatus == argocd.Unknown {
		restarted = argocd.Unknown
	}
	if restarted != upgrade.SyncStatus(app.Before) {
		becomes = append(becomes, restarted)
	}
	if after.Health != "" && after.Health != app.Before.Status.Health.Status {
		becomes = append(becomes, after.Health)
	}
	clauses := []string{"keeps its status"}
	if len(becomes) > 0 {
		clauses[0] = "becomes " + phrase.List(becomes)
	}
	switch {
	case len(app.Writes) > 0 || len(app.Drifting) == 0 && (app.Manifests == nil || len(app.Manifests.Objects) == 0):
	case app.Restarted.Forecast.Next == autosync.SelfHeal:
		clauses = append(clauses, "self-heal then syncs it for ever, in vain")
	case app.Restarted.Forecast.Automated:
		clauses = append(clauses, "automated sync applies that with the next commit")
	default:
		clauses = append(clauses, "nothing syncs it unasked")
	}
	return clauses
}

func landingOf(timing simulate.Timing) report.Landing {
	switch {
	case timing.Certain():
		return report.LandsAtOnce
	case timing.Raced || timing.Doubtful:
		return report.LandsMaybe
	}
	return report.LandsLater
}

func whyUpgradeWrites(write simulate.Write) string {
	switch write.Trigger {
	case simulate.SelfHeal:
		return "self-heal syncs it"
	case simulate.AutoSync:
		return "automated sync starts"
	}
	return whyWritten(write)
}

// unseen lists what the upgrade may break outside the estate, where a setting hints at it.
func (u Upgrade) unseen(q *request, result *upgrade.Upgrade) (notices []string) {
	for _, install := range q.model.Snapshot.Installs {
		if !u.ArgoCD.Known() {
			break
		}
		for _, hint := range argocd.Hints {
			if hint.Applies(install, u.ArgoCD) {
				notices = append(notices, fmt.Sprintf("from %s, %s", hint.Feature, hint.Text))
			}
		}
		if install.Version.Gains(argocd.HasLargeSetDefinition, u.ArgoCD) && appliedByKubectl(q, result) {
			notices = append(notices, "Argo CD was installed with kubectl apply, which from 3.3 needs "+
				"`--server-side --force-conflicts` for the ApplicationSet CRD")
		}
	}
	return notices
}

// appliedByKubectl reports whether no Application manages Argo CD's definitions, and a client-side apply made them.
func appliedByKubectl(q *request, result *upgrade.Upgrade) bool {
	manages := func(app *upgrade.Application) bool {
		return app.Before != nil && app.Before.Resource(upgrades.SetDefinition) != nil
	}
	if q.model.Hub().Login || !q.model.Snapshot.AllApps || slices.ContainsFunc(result.Applications, manages) {
		return false
	}
	live, _ := q.model.LiveObject(q.model.Hub(), upgrades.SetDefinition, "v1") // nil if it is not read
	return live.Annotation(object.LastApplied) != ""
}

func (u Upgrade) summarize(answer Partial, evaluated int) string {
	caveat := ""
	if len(answer.Missed) > 0 {
		caveat = ", as far as could be computed"
	}
	of := phrase.Count(evaluated, "Application")
	unchanged := len(answer.Applications)+len(answer.Findings) == 0
	switch {
	case unchanged && len(answer.Missed) > 0:
		return fmt.Sprintf("No change was found for %s under %s, but the answer is incomplete: %s could not be "+
			"computed.",
			of, u, phrase.Count(len(answer.Missed), "thing"))
	case unchanged:
		return fmt.Sprintf("%s would change nothing for %s.", u, of)
	}
	sentence := fmt.Sprintf("%s would change the outcome for %d of %s", u, len(answer.Applications), of)
	deleted := countIf(answer.Applications, func(a report.Application) bool { return a.Change == report.EffectDelete })
	if deleted > 0 {
		sentence += fmt.Sprintf(", and delete %d", deleted)
	}
	return strings.TrimSuffix(sentence+caveat+": "+countBySeverity(answer.Findings), ": ") + "."
}
