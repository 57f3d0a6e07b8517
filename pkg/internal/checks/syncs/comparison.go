package syncs

import (
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var comparisonFailed = &checks.Code{
	Name: "comparison-failed", Family: checks.Syncs, Severity: report.Error, Historical: true,
	Summary: "Argo CD cannot compare the Application.",
	Explanation: `The source does not render, the repository or the cluster cannot be reached, or the project forbids
the spec. The status is Unknown and nothing syncs. With no condition at all, look for a broken key in argocd-cm.`,
}

var failedComparison = checks.Check{Codes: []*checks.Code{comparisonFailed}, App: checkFailedComparison}

func checkFailedComparison(app *analysis.App) []checks.Finding {
	subject := checks.Subject{Key: app.Key, Path: object.At("status", "conditions"), In: checks.Direct}
	if condition, failing := app.Status.ComparisonError(); failing {
		return []checks.Finding{comparisonFailed.At(subject, "Argo CD cannot compare it: %s",
			phrase.Clip(rpcNoise.ReplaceAllString(condition.Message, ""), 600))}
	}
	if app.Status.Sync.Status == argocd.Unknown {
		return []checks.Finding{comparisonFailed.At(subject, "Argo CD cannot compare it, and gives no reason").
			WithNote("that happens when argocd-cm cannot be loaded, or the project forbids one of its kinds")}
	}
	return nil
}
