// Package forecast says what Argo CD does next: whether it syncs, and what that does to each object
// and each field.
package forecast

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncwindow"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/pause"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Next is what automated sync is about to do.
type Next int

// The moves.
const (
	NoSync Next = iota
	// FullSync applies every object, because this revision and source have not been tried.
	FullSync
	// SelfHeal applies the objects that are out of sync.
	SelfHeal
)

// Forecast is the outlook for one Application.
type Forecast struct {
	report.AutoSync
	Next    Next
	Windows syncwindow.State
	// Automated is set when the policy is on, whatever blocks it now.
	Automated bool
	// Pause is the record of the pause that turned the policy off, if one did.
	Pause *pause.Record

	app       *argocd.Application
	install   *argocd.Install
	resources []*drift.Resource
	now       time.Time
}

// For follows the controller's own order of tests. set is nil unless one generated the Application.
func For(
	app *argocd.Application, set *argocd.ApplicationSet, install *argocd.Install, resources []*drift.Resource,
	now time.Time,
) *Forecast {
	f := &Forecast{app: app, install: install, resources: resources, now: now}
	policy, automated := app.Automated(install.Version)
	f.Automated, f.SelfHeal, f.Prune = automated, automated && policy.SelfHeal, automated && policy.Prune
	if !automated {
		f.Pause, _ = pause.Read(app.Doc) // a check reports a record that cannot be read
	}
	var windowsKnown bool
	f.Windows, windowsKnown = syncwindow.For(app, install, now)
	f.State, f.Reason = f.blocker(set, policy)
	switch {
	case f.State != "":
	case !windowsKnown:
		f.State, f.Reason = report.AutoSyncUnknown,
			fmt.Sprintf("automated sync is on, but project %s was not read, and its sync windows may block it",
				app.Spec.Project)
	default:
		f.State, f.Reason = report.AutoSyncOn, f.nextSync()
	}
	return f
}

func (f *Forecast) blocker(set *argocd.ApplicationSet, policy argocd.Automated) (report.AutoSyncState, string) {
	app, last := f.app, f.app.Status.OperationState
	skipped, _ := strconv.ParseBool(app.Doc.Annotation(argocd.AnnotationSkipReconcile))
	problem, failing := app.Status.ComparisonError()
	switch {
	case skipped:
		return report.AutoSyncSkipped,
			"the skip-reconcile annotation stops the controller, so the status is stale; remove it to resume"
	case f.install.Params != nil && !f.install.Watches(app.Key.Namespace) && app.Status.ReconciledAt.IsZero():
		return report.AutoSyncSkipped, fmt.Sprintf("the controller does not watch namespace %s; add it to %s",
			app.Key.Namespace, argocd.ParamApplicationNamespaces)
	case set != nil && f.install.UsesRollingSync(set):
		return report.AutoSyncRolling,
			fmt.Sprintf(
				"the RollingSync strategy of %s turns automated sync off and starts each sync itself, step by step",
				set.Key)
	case !f.Automated:
		return report.AutoSyncOff, f.whyOff()
	case failing:
		return report.AutoSyncBlockedError,
			fmt.Sprintf("the Application has a condition of type %s, and nothing syncs until its cause is mended",
				problem.Type)
	case app.Status.Sync.Status == argocd.Unknown:
		return report.AutoSyncBlockedError,
			"the sync status is Unknown, and nothing syncs until Argo CD can compare again"
	case f.Windows.Closed:
		f.Until = f.Windows.Opens
		return report.AutoSyncBlockedWindow, f.Windows.String()
	case app.HasOperation():
		return report.AutoSyncBlockedOperation, f.whyBusy()
	case app.Deleting():
		return report.AutoSyncBlockedOperation, "the Application is being deleted"
	case f.attempted() && last.Failed():
		return report.AutoSyncBlockedFailedSync, fmt.Sprintf(
			"the sync of %s failed, and neither automated sync nor self-heal tries it again; push a commit or "+
				"sync by hand",
			f.revision())
	case policy.Prune && !policy.AllowEmpty && f.onlyExtras():
		return report.AutoSyncBlockedEmpty,
			"the source renders nothing, so a sync would prune every object; restore the manifests, or set allowEmpty"
	}
	return "", ""
}

func (f *Forecast) whyOff() string {
	reason := phrase.Pick(f.app.Spec.SyncPolicy.Automated == nil, "syncPolicy.automated is not set",
		"syncPolicy.automated.enabled is false")
	if f.Pause != nil {
		reason = "automated sync is " + f.Pause.String()
	}
	reason += ", so only a manual sync changes anything"
	if f.Windows.Closed {
		reason += "; " + f.Windows.String()
	}
	return reason
}

func (f *Forecast) whyBusy() string {
	doing := ""
	if last := f.app.Status.OperationState; last.Running() && strings.HasPrefix(last.Message, "waiting for") {
		doing = " (" + phrase.Clip(last.Message, 160) + ")"
	} else if last.Running() && last.RetryCount > 0 {
		doing = fmt.Sprintf(" (it failed, and is on retry %d)", last.RetryCount)
	}
	return "a sync is running" + doing + ", and no other starts until it ends or is terminated"
}

// onlyExtras counts a hook that a sync left behind as an extra, as the controller does.
func (f *Forecast) onlyExtras() bool {
	return slices.ContainsFunc(f.resources, countedExtra) &&
		!slices.ContainsFunc(f.resources, func(r *drift.Resource) bool {
			return r.Presence != drift.Extra && !r.Status.RequiresPruning
		})
}

// attempted reports whether the last operation already tried this revision of these sources.
func (f *Forecast) attempted() bool {
	last, result := f.app.Status.OperationState, f.app.Status.LastResult()
	if result == nil {
		return last != nil && !last.Running() && f.install.Version.Has(argocd.CountsResultlessAttempts)
	}
	return slices.Equal(result.All(), f.app.Status.Sync.All()) && f.app.SameSources(result.SourceSet)
}

func (f *Forecast) revision() string { return phrase.Revisions(f.app.Status.Sync.All()) }

// differs reports whether an object that is in Git is out of sync.
func (f *Forecast) differs() bool {
	return slices.ContainsFunc(f.resources, func(r *drift.Resource) bool {
		return r.OutOfSync() && r.Presence != drift.Extra
	})
}

// fullSyncDue reports whether being out of sync is enough to start a sync, whatever selfHeal says.
func (f *Forecast) fullSyncDue() bool { return !f.attempted() && f.exemption() == "" }

// exemption says why a revision or source that was never synced may still start no sync.
func (f *Forecast) exemption() string {
	app, result := f.app, f.app.Status.LastResult()
	if f.SelfHeal || result == nil || f.attempted() {
		return ""
	}
	sameRevisions := slices.Equal(result.All(), app.Status.Sync.All())
	switch {
	case app.MultiSource() && sameRevisions && !f.install.Version.Has(argocd.SyncsMultiSourceSpecEdits):
		return "before 3.2, a change to spec.sources alone starts no sync while self-heal is off; push a commit or " +
			"sync by hand"
	case app.Doc.Annotation(argocd.AnnotationGeneratePaths) != "" && app.SameSources(result.SourceSet):
		return "a sync starts if a commit touched the manifest-generate-paths; self-heal is off"
	}
	return ""
}

func (f *Forecast) nextSync() string {
	differs, extras, metadata := f.differs(), slices.ContainsFunc(f.resources, countedExtra),
		f.app.NamespaceMetadataChanged()
	switch {
	case !differs && !extras && !metadata:
		return phrase.Pick(f.SelfHeal, "Argo CD syncs each commit, and reverts any edit that it sees",
			"Argo CD syncs each commit; self-heal is off")
	case !differs && !f.Prune && extras:
		return "only objects that left Git are out of sync, and prune is off, so no sync starts"
	case !differs && !f.Prune:
		return "only the namespace's metadata differs, and with prune off no sync starts for that; sync by hand"
	case f.exemption() != "":
		return f.exemption()
	case !f.attempted():
		f.Next = FullSync
		return fmt.Sprintf("revision %s has not been synced yet, so a full sync is about to start", f.revision())
	case !f.SelfHeal:
		return "this revision was synced already and self-heal is off, so nothing happens until a commit in any " +
			"source, or a manual sync"
	}
	f.Next = SelfHeal
	if at := f.healAt(); at.After(f.now) {
		f.Until = at
	}
	return "self-heal applies Git's version " + f.whenHealed()
}

// healAt is when the backoff after the last operation ends.
func (f *Forecast) healAt() time.Time {
	const cooldown = 330 * time.Second
	last, install := f.app.Status.OperationState, f.install
	if !f.attempted() {
		return f.now
	}
	seconds := float64(install.Number(argocd.ParamHealTimeout, 0))
	attempts := last.Operation.Sync.HealAttempts
	if install.Version.Has(argocd.CoolsSelfHealDown) && f.now.Sub(last.FinishedAt) >= cooldown {
		attempts = 0
	}
	if first := install.Number(argocd.ParamHealBackoff, 2); first > 0 {
		growth := math.Pow(float64(install.Number(argocd.ParamHealFactor, 3)), float64(attempts-1))
		seconds = min(float64(first*min(attempts, 1))*growth, float64(install.Number(argocd.ParamHealCap, 300)))
	}
	return last.FinishedAt.Add(time.Duration(seconds) * time.Second).UTC()
}

func (f *Forecast) whenHealed() string {
	if wait := f.healAt().Sub(f.now).Round(time.Second); wait > 2*time.Second {
		return fmt.Sprintf("in about %s, when its backoff ends", wait)
	}
	return "within seconds"
}
