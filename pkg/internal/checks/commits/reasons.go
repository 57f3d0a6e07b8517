package commits

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/progress"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Reason says in one sentence what blocks a commit in an Application, or that nothing does.
func Reason(p *progress.Progress) string {
	objects := phrase.List(p.Objects)
	revision := p.Source.TargetRevision()
	fields := strings.TrimPrefix(phrase.List(p.Paths)+" of ", " of ")
	if len(p.Objects) > 0 {
		fields += p.Objects[0].String()
	}
	switch p.StageReason {
	case progress.OtherRevision:
		return fmt.Sprintf("it is pinned to %s, which does not hold the commit", phrase.Revision(revision))
	case progress.NotOnBranch:
		return fmt.Sprintf("it follows %s, and as far as the checkout shows the commit is not on that branch", revision)
	case progress.NotPolled, progress.NotPolledAndManual:
		return notPolled(p)
	case progress.KeepsOldManifests:
		return "manifest-generate-paths does not cover the commit's files, so Argo CD keeps its old manifests"
	case progress.SpecNotCompared:
		return "Argo CD has not compared it since its spec changed"
	case progress.Untouched, progress.SameOutput:
		return withoutEffect(p)
	case progress.DoesNotRender:
		return fmt.Sprintf("the commit does not render: %v", cmp.Or(errors.Unwrap(p.Err), p.Err))
	case progress.Undelivered:
		return fmt.Sprintf("its parent %s has not passed the change on: %s", p.Above.Key.Name, Reason(p.Above))
	case progress.SetIsBehind:
		return objects + " has not written the change to it yet"
	case progress.SetKeeps:
		return fmt.Sprintf("the policy or the ignoreApplicationDifferences of %s keep %s from it", objects,
			cmp.Or(phrase.List(p.Paths), "the deletion"))
	case progress.SetStalled:
		return fmt.Sprintf("%s cannot generate: %s", objects, phrase.Clip(p.Err.Error(), 200))
	case progress.BeingDeleted:
		return "its deletion has begun, and has not ended"
	case progress.AwaitsSync:
		return p.Forecast.Reason()
	case progress.Syncing:
		return "a sync is running" + operationMessage(p.Status.OperationState)
	case progress.JustSynced:
		return "a sync has just ended, and Argo CD's comparison does not show its result yet"
	case progress.SyncFailed:
		return "its sync has failed" + operationMessage(p.Status.OperationState)
	case progress.Refused:
		return fmt.Sprintf("the sync fails on %s, because %v", objects, p.Err)
	case progress.NotPruned:
		return fmt.Sprintf("%s is still in the cluster: %s", objects,
			sync.PruneImpact(p.App, p.Resource(p.Objects[0])).Explain())
	case progress.Ignored:
		return fmt.Sprintf("an ignore rule covers %s, so Argo CD does not apply the change", fields)
	case progress.EditedSince:
		return fmt.Sprintf("it was synced, but %s has been edited in the cluster since", fields)
	case progress.HookNotRun:
		return fmt.Sprintf("it changes the hook %s, which starts no sync, and runs only in a full one", objects)
	case progress.RollingOut:
		if p.Release.InRelease() {
			return fmt.Sprintf("it is applied, but %s %s; the commit has %s", objects, p.Release, p.Release.Share())
		}
		health := p.Resource(p.Objects[0]).Health
		return strings.TrimSuffix(fmt.Sprintf("it is applied, but %s is %s: %s", p.Objects[0], health.Status,
			phrase.Clip(health.Message, 200)), ": ")
	case progress.RolloutHeld:
		return fmt.Sprintf("it is applied, but %s keeps its old pods, since %v", objects, p.Err)
	case progress.OldData:
		return oldData(p.Stale[0])
	case progress.Replaced:
		if len(p.Paths) > 0 {
			return "a later commit has changed " + fields + " again"
		}
		if objects == "" || p.Objects[0] == p.Key {
			return "a later commit has replaced it"
		}
		return "a later commit has replaced it in " + objects
	case progress.Gone:
		return "the commit deletes it, and it is gone"
	case progress.Unknown:
		return p.Err.Error()
	}
	if len(p.Overrides) > 0 {
		return "the cluster has what the commit changes, but for what is overridden"
	}
	return "the cluster has what the commit changes"
}

// operationMessage returns the message of the last operation after a colon, or "".
func operationMessage(last *argocd.OperationState) string {
	if last == nil || last.Message == "" {
		return ""
	}
	return ": " + phrase.Clip(last.Message, 200)
}

func notPolled(p *progress.Progress) string {
	reason := "Argo CD has not seen the commit, and is at " + cmp.Or(phrase.Revision(p.Source.Resolved), "no revision")
	if _, broken := p.Status.ComparisonError(); broken || p.Forecast.State == report.AutoSyncSkipped {
		return reason + "; " + p.Forecast.Reason()
	}
	if p.StageReason == progress.NotPolledAndManual {
		return reason + "; after that it takes a manual sync"
	}
	return reason
}

func withoutEffect(p *progress.Progress) string {
	switch {
	case len(p.Overrides) > 0:
		return overrideFinding(overridden, p.App, p.Overrides[0]).Message
	case len(p.Skipped) > 0:
		return skippedFileFinding(noEffect, p.App, p.Skipped[0]).Message
	case p.StageReason == progress.Untouched:
		return "it reads none of the commit's files"
	}
	return fmt.Sprintf("it reads %s, and renders the same before and after", phrase.List(p.Files))
}

func oldData(stale progress.Stale) string {
	return fmt.Sprintf("%s is synced, but %s of %s started before that, and read it only then", stale.Config,
		phrase.Count(stale.Pods, "pod"), stale.Workload)
}
