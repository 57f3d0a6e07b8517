package simulate

import (
	"slices"

	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/argoproj/gitops-engine/pkg/sync/hook"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
)

// syncHooks lists the hooks of a full sync that succeeds or fails. A status has only those that ran before, and not
// all of them, so it serves only when no checkout renders the Application.
func (s *Simulation) syncHooks(app *analysis.App, succeeds bool) (hooks []object.Key) {
	rendering, err := app.Render(s.aboutToSync(app))
	if err != nil {
		return app.Hooks()
	}
	phases := []common.HookType{common.HookTypePreSync, common.HookTypeSync, common.HookTypeSyncFail}
	if succeeds {
		phases[2] = common.HookTypePostSync
	}
	for _, manifest := range rendering.Hooks {
		runs := func(phase common.HookType) bool { return slices.Contains(phases, phase) }
		if slices.ContainsFunc(hook.Types(manifest.Unstructured()), runs) {
			hooks = append(hooks, analysis.HookKey(manifest))
		}
	}
	slices.SortFunc(hooks, object.Key.Compare)
	return hooks
}

// aboutToSync picks, for Render, the commit that a sync would now apply.
func (s *Simulation) aboutToSync(
	app *analysis.App,
) func(argocd.Source, *checkout.Checkout) (*checkout.Checkout, error) {
	if s.pushed != nil {
		return s.pushed.view(app.Key, true)
	}
	read := s.Model.AsRead(app.Key)
	return func(source argocd.Source, tree *checkout.Checkout) (*checkout.Checkout, error) {
		followed := func(old argocd.Source) bool { return old.TargetRevision() == source.TargetRevision() }
		switch {
		case read != nil && !slices.ContainsFunc(read.Sources(), followed):
			return analysis.AtTargetRevision(source, tree)
		case read != nil && slices.Equal(read.Status.Sync.All(), app.Status.Sync.All()):
			return analysis.AtResolved(source, tree)
		}
		return analysis.AsOnDisk(source, tree)
	}
}
