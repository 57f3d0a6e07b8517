// Package forecast says what Argo CD does next: whether it syncs, and what that does to each object
// and each field.
package forecast

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Move is what automated sync is about to do.
type Move int

// The moves.
const (
	Rest Move = iota
	// FullSync applies every object, because this revision and source have not been tried.
	FullSync
	// Heal applies the objects that are out of sync.
	Heal
)

// Forecast is the outlook for one Application.
type Forecast struct {
	report.AutoSync
	Move Move
	Gate Gate
	// Automated is set when the policy is on, whatever blocks it now.
	Automated bool

	app       *argo.Application
	install   *argo.Install
	resources []*drift.Resource
	now       time.Time
}

// For follows the controller's own order of tests. set is nil unless one generated the Application.
func For(app *argo.Application, set *argo.Set, install *argo.Install, resources []*drift.Resource, now time.Time) *Forecast {
	f := &Forecast{app: app, install: install, resources: resources, now: now}
	policy, automated := app.Automated(install.Version)
	f.Automated, f.SelfHeal, f.Prune = automated, automated && policy.SelfHeal, automated && policy.Prune
	var gateKnown bool
	f.Gate, gateKnown = gateOf(app, install, now)
	f.State, f.Reason = f.obstacle(set, policy)
	switch {
	case f.State != "":
	case !gateKnown:
		f.State, f.Reason = report.AutoSyncUnknown, fmt.Sprintf("automated sync is on, but project %s was not read, and its sync windows may block it", app.Spec.Project)
	default:
		f.State, f.Reason = report.AutoSyncOn, f.nextMove()
	}
	return f
}

func (f *Forecast) obstacle(set *argo.Set, policy argo.Automated) (report.AutoSyncState, string) {
	app, last := f.app, f.app.Status.OperationState
	skipped, _ := strconv.ParseBool(app.Doc.Annotation(argo.AnnotationSkipReconcile))
	problem, failing := app.Status.ComparisonError()
	switch {
	case skipped:
		return report.AutoSyncSkipped, "the skip-reconcile annotation stops the controller, so the status is stale; remove it to resume"
	case f.install.Params != nil && !f.install.Watches(app.Key.Namespace) && app.Status.ReconciledAt.IsZero():
		return report.AutoSyncSkipped, fmt.Sprintf("the controller does not watch namespace %s; add it to %s", app.Key.Namespace, argo.ParamApplicationNamespaces)
	case set != nil && f.install.RollsOut(set):
		return report.AutoSyncRolling, fmt.Sprintf("the RollingSync strategy of %s turns automated sync off and starts each sync itself, step by step", set.Key)
	case !f.Automated:
		return report.AutoSyncOff, f.whyOff()
	case failing:
		return report.AutoSyncBlockedError, "nothing syncs until this is mended: " + phrase.Clip(problem.Message, 300)
	case app.Status.Sync.Status == argo.Unknown:
		return report.AutoSyncBlockedError, "the sync status is Unknown, and nothing syncs until Argo CD can compare again"
	case f.Gate.Closed:
		f.Until = f.Gate.Opens
		return report.AutoSyncBlockedWindow, f.Gate.String()
	case app.Operating():
		return report.AutoSyncBlockedOperation, "a sync is running, and no other starts until it ends or is terminated"
	case app.Deleting():
		return report.AutoSyncBlockedOperation, "the Application is being deleted"
	case f.attempted() && last.Failed():
		return report.AutoSyncBlockedFailedSync, fmt.Sprintf(
			"the sync of %s failed, and neither automated sync nor self-heal tries it again; push a commit or sync by hand",
			phrase.Revisions(app.Status.Sync.All()))
	case policy.Prune && !policy.AllowEmpty && f.onlyExtras():
		return report.AutoSyncBlockedEmpty, "the source renders nothing, so a sync would prune every object; restore the manifests, or set allowEmpty"
	}
	return "", ""
}

// String says why the gate is closed, until when, and how to get past it.
func (g Gate) String() string {
	until := "no opening is in sight"
	if !g.Opens.IsZero() {
		until = "syncs resume at " + g.Opens.UTC().Format(time.RFC3339)
	}
	return fmt.Sprintf("%s; %s, and a manual sync is %s", g.Reason, until, phrase.Pick(g.Manual, "allowed", "blocked too"))
}

func (f *Forecast) whyOff() string {
	reason := phrase.Pick(f.app.Spec.SyncPolicy.Automated == nil, "syncPolicy.automated is not set", "syncPolicy.automated.enabled is false") +
		", so only a manual sync changes anything"
	if f.Gate.Closed {
		reason += "; " + f.Gate.String()
	}
	return reason
}

func (f *Forecast) onlyExtras() bool {
	return len(f.resources) > 0 && !slices.ContainsFunc(f.resources, func(r *drift.Resource) bool { return r.Presence != drift.Extra })
}

// attempted reports whether the last operation already tried this revision of these sources.
func (f *Forecast) attempted() bool {
	last, result := f.app.Status.OperationState, f.app.Status.LastResult()
	if result == nil {
		return last != nil && !last.Running() && f.install.Version.Does(argo.CountsResultlessAttempts)
	}
	return slices.Equal(result.All(), f.app.Status.Sync.All()) && f.app.SameSources(result.Sourced)
}

func (f *Forecast) nextMove() string {
	app := f.app
	differs := slices.ContainsFunc(f.resources, func(r *drift.Resource) bool { return r.OutOfSync() && r.Presence != drift.Extra })
	extras := slices.ContainsFunc(f.resources, countedExtra)
	sameRevisions := app.Status.LastResult() != nil && slices.Equal(app.Status.LastResult().All(), app.Status.Sync.All())
	switch {
	case !differs && !extras:
		return phrase.Pick(f.SelfHeal, "a commit is synced, and an edit that Argo CD sees is reverted", "a commit is synced; self-heal is off")
	case !differs && !f.Prune:
		return "only objects that left Git are out of sync, and prune is off, so no sync starts"
	case app.MultiSource() && !f.SelfHeal && sameRevisions && !f.attempted() && !f.install.Version.Does(argo.SyncsMultiSourceSpecEdits):
		return "before 3.2, a change to spec.sources alone starts no sync while self-heal is off; push a commit or sync by hand"
	case !f.attempted() && app.Doc.Annotation(argo.AnnotationGeneratePaths) != "" && app.Status.LastResult() != nil && !f.SelfHeal:
		return "a sync starts if a commit touched the manifest-generate-paths; self-heal is off"
	case !f.attempted():
		f.Move = FullSync
		return fmt.Sprintf("revision %s has not been synced yet, so a full sync is about to start", phrase.Revisions(app.Status.Sync.All()))
	case !f.SelfHeal:
		return "this revision is synced already and self-heal is off, so nothing happens until a commit in any source, or a manual sync"
	}
	f.Move = Heal
	if at := f.healAt(); at.After(f.now) {
		f.Until = at
	}
	return "self-heal applies Git's version " + f.whenHealed()
}

// healAt is when the backoff after the last operation ends.
func (f *Forecast) healAt() time.Time {
	const cooldown = 330 * time.Second
	last, install := f.app.Status.OperationState, f.install
	if last == nil {
		return f.now
	}
	seconds := float64(install.Number(argo.ParamHealTimeout, 0))
	attempts := last.Operation.Sync.HealAttempts
	if install.Version.Does(argo.CoolsSelfHealDown) && f.now.Sub(last.FinishedAt) >= cooldown {
		attempts = 0
	}
	if first := install.Number(argo.ParamHealBackoff, 2); first > 0 {
		growth := math.Pow(float64(install.Number(argo.ParamHealFactor, 3)), float64(attempts-1))
		seconds = min(float64(first*min(attempts, 1))*growth, float64(install.Number(argo.ParamHealCap, 300)))
	}
	return last.FinishedAt.Add(time.Duration(seconds) * time.Second).UTC()
}

func (f *Forecast) whenHealed() string {
	if wait := f.healAt().Sub(f.now).Round(time.Second); wait > 2*time.Second {
		return fmt.Sprintf("in about %s, when its backoff ends", wait)
	}
	return "within seconds"
}
