package hidden

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var resetsRelease = &checks.Code{
	Name:     "rollout-reset",
	Family:   checks.Hidden,
	Severity: report.Warning,
	Summary:  "A sync in mid-release would reset what a Rollout has written to direct its traffic.",
	Explanation: `A Rollout writes weights to routes, a hash to the selectors of Services, and annotations to an
Ingress. A sync that puts Git's values back sends the traffic elsewhere, until the controller has written them again.`,
	SyncRisk: true,
}

var midRelease = checks.Check{Codes: []*checks.Code{resetsRelease}, App: checkMidRelease}

func checkMidRelease(app *analysis.App) (found []checks.Finding) {
	for _, r := range app.Resources {
		routing := slices.DeleteFunc(slices.Clone(r.Fields), func(f drift.Field) bool {
			return app.ReleaseBehind(f.Writer) == nil || !r.Sync().Overwrites(f.Path)
		})
		if len(routing) == 0 || sync.Alone(app, r, sync.Request{}).Verb == sync.Leave {
			continue
		}
		writer := routing[0].Writer
		finding := resetsRelease.At(checks.Subject{Key: r.Key, Path: routing[0].Path, In: checks.OnLive},
			"a sync resets %s on %s in mid-release, while %s gives the new version %s",
			phrase.List(drift.Paths(routing)), r.Key, writer.Rollout, app.ReleaseBehind(writer).Share())
		if routing[0].State == report.Drifted {
			finding.ClearedBy = new(finding.Subject)
		}
		found = append(found, finding)
	}
	return found
}
