package checks

import (
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var outOfStep = &Code{
	Name: "checkout-out-of-step", Family: Syncs, Severity: report.Warning, Past: true,
	Summary: "The checkout is not at the revision that Argo CD resolved.",
	Explanation: `A commit may not have been pushed, the checkout may be behind or on another branch, or Argo CD has not polled yet. Lines
and diffs describe the checkout as it is, and so may not match what Argo CD deploys.`,
}

var checkoutStep = Check{Codes: []*Code{outOfStep}, App: func(app *analysis.App) []Finding {
	if len(app.World.Checkouts) == 0 {
		return nil
	}
	var found []Finding
	for _, key := range app.World.Chain(app.Key) {
		owner := app.World.App(key)
		if owner == nil {
			continue
		}
		for _, source := range owner.Sources() {
			tree := app.World.Checkout(source.RepoURL())
			if tree != nil && source.Resolved != "" && !source.IsChart() && tree.Head() != source.Resolved {
				found = append(found, outOfStep.at(Subject{key, source.Path.Child("targetRevision"), Direct},
					"the checkout is at %s, and Argo CD resolved %s for %s", phrase.Revision(tree.Head()), phrase.Revision(source.Resolved), key.Name).
					note("a commit may not be pushed, Argo CD may not have polled yet, or the checkout may be behind or on another branch"))
			}
		}
	}
	return found
}}
