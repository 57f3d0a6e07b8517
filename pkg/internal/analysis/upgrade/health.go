package upgrade

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/argoproj/argo-cd/v2/common"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/healthcheck"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// Health is what other health checks make of an Application, as its objects now are.
type Health struct {
	// Status is empty where it is not known.
	Status  string
	Changed []ObjectHealth
	// Unjudged lists the kinds whose new check was not at hand.
	Unjudged []schema.GroupKind
}

// ObjectHealth is an object whose health changes.
type ObjectHealth struct {
	Resource *drift.Resource
	After    argocd.Health
}

// healthOf runs the checks that the upgrade changes, and sums up as the controller does.
// Mirrors setApplicationHealth in controller/health.go.
func (u *Upgrade) healthOf(a *Application, scripts fs.FS) (h Health) {
	h.Status = a.Before.Status.Health.Status
	from := a.Before.Install
	release := healthcheck.Release{Version: a.Restarted.Install.Version, Source: scripts}
	if !u.Before.KnowsLiveState() || h.Status == "" {
		return Health{}
	}
	worst := argocd.Healthy
	anyLive := false
	for _, r := range a.Restarted.Resources {
		if r.Status.Hook || r.Key == a.Key {
			continue
		}
		anyLive = anyLive || r.Presence != drift.Missing
		if r.Live.Annotation(common.AnnotationIgnoreHealthCheck) == "true" {
			continue
		}
		status := a.healthBefore(r)
		kind := r.Key.GroupKind()
		switch {
		case r.Presence == drift.Missing:
			status = missingCounts(r, from, release.Version)
		case !healthcheck.Changes(kind, from.Version, release.Version) ||
			healthcheck.IsOverridden(from.ConfigMap, kind):
		default:
			after, known := release.Of(r.Live)
			if r.Live == nil || !known {
				if !slices.Contains(h.Unjudged, kind) {
					h.Unjudged = append(h.Unjudged, kind)
				}
				break
			}
			if cmp.Or(after.Status, argocd.Healthy) != cmp.Or(status, argocd.Healthy) {
				h.Changed = append(h.Changed, ObjectHealth{Resource: r, After: after})
			}
			status = after.Status
		}
		if healthcheck.IsWorse(status, worst) {
			worst = status
		}
	}
	if !anyLive && len(a.Restarted.Resources) > 0 && release.Version.Has(argocd.IsMissingOnlyIfAllAre) {
		worst = missing
	}
	missingChanges := u.Gains(a.Key, argocd.IsMissingOnlyIfAllAre) && (h.Status == missing || worst == missing)
	switch {
	case len(h.Unjudged) > 0 && worst != argocd.Degraded:
		h.Status = ""
	case len(h.Changed) > 0 || len(a.Dropped) > 0 || missingChanges:
		h.Status = worst
	}
	return h
}

const missing = "Missing"

func (a *Application) healthBefore(r *drift.Resource) string {
	if was := a.Before.Resource(r.Key); was != nil {
		return was.Health.Status
	}
	return ""
}

// missingCounts returns the health that a missing object gives its Application, or "".
func missingCounts(r *drift.Resource, install *argocd.Install, release argocd.Version) string {
	hasCheck := healthcheck.HasBuiltInCheck(r.Key.GroupKind().WithVersion(r.Status.Version)) ||
		healthcheck.IsOverridden(install.ConfigMap, r.Key.GroupKind())
	if hasCheck && !release.Has(argocd.IsMissingOnlyIfAllAre) {
		return missing
	}
	return ""
}

// Waits lists what a sync does only after an object has become healthy.
func (o ObjectHealth) Waits(app *analysis.App) (waiting []string) {
	laterWave := func(r *drift.Resource) bool { return r.Status.SyncWave > o.Resource.Status.SyncWave }
	if later := app.Where(laterWave); len(later) > 0 {
		waiting = append(waiting, "the later waves, with "+phrase.List(analysis.Keys(later)))
	}
	if result := app.Status.LastResult(); result != nil &&
		slices.ContainsFunc(result.Resources, func(r argocd.ResourceResult) bool { return r.HookType == "PostSync" }) {
		waiting = append(waiting, "the PostSync hooks")
	}
	if app.Set != nil && app.Install.UsesRollingSync(app.Set) {
		waiting = append(waiting, "the later steps of the RollingSync of "+app.Set.Key.Name)
	}
	return waiting
}
