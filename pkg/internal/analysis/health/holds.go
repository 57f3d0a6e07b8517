package health

import (
	"strconv"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Holdup is what waits for an unhealthy object.
type Holdup struct {
	// Sync is set when the running sync waits for it. Unapplied is what that sync, or the one it failed, has
	// not reached.
	Sync      bool
	Unapplied []object.Key
	// Parent is the Application above, if its sync waits for this one or its health follows this one's.
	Parent      object.Key
	ParentWaits bool
	// Step is the RollingSync step that cannot end, and Waiting the Applications of the later ones.
	Step    int
	Waiting []string
}

// Holdup finds what waits for the object.
func (d *Diagnosis) Holdup() (h Holdup) {
	app := d.app
	h.Sync = app.Awaits(d.Key)
	if result := app.Status.LastResult(); result != nil && (h.Sync || d.Hook != "") {
		h.Unapplied = analysis.Keys(app.Where(func(r *drift.Resource) bool {
			return r.OutOfSync() && r.Presence != drift.Extra && !r.InLastOperation()
		}))
	}
	if parent := app.Model.App(app.Model.Owner(app.Key).Key); parent != nil && parent.Key != app.Key {
		status, _ := parent.Status.Resource(app.Key)
		judged := app.Install.ConfigMap.Has(object.At("data", ignorediff.LegacyKey+".health.argoproj.io_Application"))
		h.ParentWaits = parent.Awaits(app.Key)
		if h.ParentWaits || status.Health.Ailing() ||
			(judged && app.Status.Health.Ailing() && parent.Status.Health.Status == app.Status.Health.Status) {
			h.Parent = parent.Key
		}
	}
	if app.Set != nil && app.Install.UsesRollingSync(app.Set) {
		h.Step, h.Waiting = laterSteps(app.Set.Status.Rollout, app.Key.Name)
	}
	return h
}

// laterSteps lists the Applications that wait in the steps after this one's.
// Mirrors buildAppSyncMap in applicationset/controllers/applicationset_controller.go.
func laterSteps(rollout []argocd.RollingSyncStatus, name string) (own int, waiting []string) {
	step := func(status argocd.RollingSyncStatus) int {
		number, _ := strconv.Atoi(status.Step) // anything else is no step
		return number
	}
	for _, status := range rollout {
		if status.Application == name {
			own = step(status)
		}
	}
	for _, status := range rollout {
		if own > 0 && step(status) > own && status.Status == "Waiting" {
			waiting = append(waiting, status.Application)
		}
	}
	return own, waiting
}
