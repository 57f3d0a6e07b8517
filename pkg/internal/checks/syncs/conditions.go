package syncs

import (
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/forecast"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var deletionBlocked = &checks.Code{
	Name: "deletion-blocked", Family: checks.Syncs, Severity: report.Error, Historical: true,
	Summary: "The Application is being deleted, and something holds that up.",
	Explanation: `Its finalizers keep it until its objects are gone. Those that are gone already read as missing, and
must not be created again, so no difference is reported and no sync is planned. It is information for the first minute,
unless Argo CD reports DeletionError.`,
}

var blockedDeletion = checks.Check{Codes: []*checks.Code{deletionBlocked}, App: checkBlockedDeletion}

func checkBlockedDeletion(app *analysis.App) []checks.Finding {
	if !app.Deleting() {
		return nil
	}
	since := app.Doc.Unstructured().GetDeletionTimestamp()
	finding := deletionBlocked.At(checks.Subject{
		Key: app.Key, Path: object.At("metadata", "finalizers"), In: checks.Direct,
	},
		"it has been deleting since %s, held by the finalizer %s", app.Doc.Text("metadata", "deletionTimestamp"),
		phrase.List(app.Doc.List("metadata", "finalizers")))
	for _, resource := range app.Resources {
		if finalizers := resource.Live.List("metadata", "finalizers"); len(finalizers) > 0 &&
			resource.Live.Has(object.At("metadata", "deletionTimestamp")) {
			finding = finding.WithNote("%s waits for its finalizer %s", resource.Key, phrase.List(finalizers))
		} else if app.Forecast.OnDelete(resource).Next == report.EffectWait {
			finding = finding.WithNote(
				"%s has Delete=confirm, and waits for the deletion-approved annotation on the Application",
				resource.Key)
		}
	}
	if condition, failing := app.Status.Condition(argocd.ConditionDeletion); failing {
		finding = finding.WithNote("Argo CD reports DeletionError: %s", phrase.Clip(condition.Message, 400))
	} else if since != nil && app.Model.Now().Sub(since.Time) < time.Minute && len(finding.Notes) == 0 {
		finding = finding.WithSeverity(report.Info)
	}
	return []checks.Finding{finding}
}

var conditionUnexplained = &checks.Code{
	Name: "condition-unexplained", Family: checks.Syncs, Severity: report.Warning, Historical: true,
	Summary:     "Argo CD has put a condition on the Application that no other finding accounts for.",
	Explanation: `The message is Argo CD's own. A newer release, or another tool, may have added the type.`,
}

var otherConditions = checks.Check{Codes: []*checks.Code{conditionUnexplained}, App: checkOtherConditions}

func checkOtherConditions(app *analysis.App) (found []checks.Finding) {
	first, _ := app.Status.ComparisonError()
	for _, condition := range app.Status.Conditions {
		var explained bool
		switch condition.Type {
		case argocd.ConditionShared, argocd.ConditionRepeated, argocd.ConditionExcluded, argocd.ConditionOrphaned:
			explained = true
		case argocd.ConditionSync:
			// The controller clears it on its next refresh.
			explained = app.Status.OperationState != nil || app.Forecast.Why == forecast.WouldPruneAll
		default:
			explained = condition == first || (condition.Type == argocd.ConditionDeletion && app.Deleting())
		}
		if !explained {
			found = append(found, conditionUnexplained.At(checks.ConditionSubject(app), "Argo CD reports %s: %s",
				condition.Type, phrase.Clip(condition.Message, 600)).
				WithFingerprint(condition.Type))
		}
	}
	return found
}
