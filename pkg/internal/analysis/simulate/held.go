package simulate

import (
	"cmp"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/forecast"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// release plays the syncs that a push leaves waiting, for a person, a window or the end of another, and notes on each
// write what it waits for.
func (p *Push) release() {
	played := map[object.Key]int{}
	for {
		var held []object.Key
		for key := range p.received {
			if played[key] < mostSyncs && p.isHeld(key, played[key] > 0) {
				held = append(held, key)
			}
		}
		if len(held) == 0 {
			return
		}
		slices.SortFunc(held, func(a, b object.Key) int {
			return cmp.Or(len(p.Model.Chain(a))-len(p.Model.Chain(b)), a.Compare(b))
		})
		for _, key := range held {
			if p.isHeld(key, played[key] > 0) {
				p.playHeld(p.analyze(key))
			}
			played[key]++
		}
	}
}

func (p *Push) isHeld(key object.Key, again bool) bool {
	manifests := p.Manifests[key]
	if p.Model.App(key) == nil || p.opaque[key] || p.Model.App(key).Deleting() {
		return false
	}
	outlook := p.analyze(key).Forecast
	switch {
	case manifests == nil || len(manifests.Objects)+len(manifests.Hooks) == 0:
		// The new revision alone makes a sync due.
		return !again && p.Syncing[key] == nil && outlook.Due == forecast.FullSync && p.From.App(key) != nil &&
			p.From.Analyze(key).Forecast.Due == forecast.NoSync
	case manifests.synced:
		return false
	}
	return manifests.Unwatched || outlook.Due != forecast.NoSync || outlook.Why == forecast.SourcesEditedAlone ||
		!outlook.Automated || outlook.Why < forecast.WindowClosed
}

// playHeld leaves out what was waiting for this sync before the push.
func (p *Push) playHeld(app *analysis.App) {
	request, manifests := Request{Prune: app.Forecast.Prune}, cmp.Or(p.Manifests[app.Key], &Manifests{})
	for _, r := range app.Where((*drift.Resource).OutOfSync) {
		edited := slices.ContainsFunc(r.In(report.Drifted), drift.Field.IsEdit)
		if manifests.Of(r.Key) == nil && !edited {
			request.Except = append(request.Except, r.Key)
		}
	}
	manifests.Backlog = request.Except
	start := len(p.Writes)
	cause := Cause{AutoSync, app.Key, true}
	if !app.Forecast.Automated {
		cause.Trigger = ManualSync
	}
	p.sync(app, request, cause)
	p.noteSync(app)
	delete(p.dirty, app.Key)
	p.settle(slices.MinFunc)
	for i := range p.Writes[start:] {
		p.Writes[start+i].Held = app
	}
}
