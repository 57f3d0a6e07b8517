package commits

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/progress"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// OfCommit finds what holds a commit in each Application.
func OfCommit(all []*progress.Progress) (found []Finding) {
	landsSomewhere := slices.ContainsFunc(all, func(p *progress.Progress) bool {
		return p.Stage != report.StageNoEffect && p.Stage != report.StageNotTracked
	})
	for _, p := range all {
		for _, override := range p.Overrides {
			found = append(found, ofOverride(overridden, p.App, override))
		}
		for _, skipped := range p.Skipped {
			found = append(found, ofSkipped(noEffect, p.App, skipped))
		}
		for _, stale := range p.Stale {
			found = append(found, Finding{App: p.App, Restart: stale.Workload,
				Finding: needsRestart.At(checks.Subject{Key: stale.Workload, In: checks.OnLive}, "%s", oldData(stale))})
		}
		if finding := ofStage(p); finding.Code == noEffect && landsSomewhere {
			finding.Severity = report.Info
			found = append(found, finding)
		} else if finding.Code != nil {
			found = append(found, finding)
		}
	}
	return found
}

var stageCodes = map[report.Stage]*checks.Code{
	report.StageNotTracked: notTracked, report.StageNotSeen: notSeen, report.StageNoEffect: noEffect,
	report.StageNotSynced: notSynced, report.StageNotRunning: notRunning, report.StageSuperseded: superseded,
}

// ofStage gives the finding of a stage with its remedy, or none where another finding says it all.
func ofStage(p *progress.Progress) Finding {
	code := stageCodes[p.Stage]
	if code == nil || p.Why == progress.OldData || (code == noEffect && len(p.Overrides)+len(p.Skipped) > 0) {
		return Finding{}
	}
	if p.Why == progress.Undelivered && p.Above.Stage == p.Stage {
		finding := ofStage(p.Above) // one cause, and one remedy
		finding.Apps = []object.Key{p.Key}
		return finding
	}
	f := Finding{App: p.App, Finding: code.At(checks.Subject{Key: p.Key, In: checks.Direct}, "%s", Reason(p))}
	if len(p.Objects) > 0 && p.Resource(p.Objects[0]) != nil {
		f.Subject = checks.Subject{Key: p.Objects[0], In: checks.OnLive}
	}
	switch p.Why {
	case progress.OtherRevision, progress.NotOnBranch:
		f.Subject = revisionSubject(p.App, p.Source)
	case progress.NotPolled, progress.NotPolledAndManual, progress.SpecNotCompared:
		f.Refresh = p.Key
	case progress.KeepsOldManifests:
		f.Subject, f.Refresh, f.Hard = checks.OnApp(p.App, argocd.AnnotationPath(argocd.AnnotationGeneratePaths)),
			p.Key, true
	case progress.SetIsBehind, progress.SetKeeps, progress.SetStalled:
		if f.Subject.Key = p.Objects[0]; p.Why == progress.SetIsBehind {
			f.Refresh = p.Objects[0]
		}
	case progress.DoesNotRender, progress.Refused, progress.SyncFailed:
		f.Severity = report.Error
	case progress.Ignored:
		if rule, found := p.Resource(p.Objects[0]).HiddenBy(drift.Field{Path: p.Paths[0]}); found {
			f.Subject = checks.RuleSubject(rule, nil)
		}
	case progress.AwaitsSync, progress.EditedSince:
		f.Fixes = checks.ProposePendingSync(p.App, p.Where(func(r *drift.Resource) bool {
			return slices.Contains(p.Objects, r.Key) && r.Presence != drift.Extra
		}))
	case progress.HookNotRun:
		f.Fixes = []checks.Proposal{{Title: "sync " + p.Key.Name + " in full", Sync: &checks.Sync{}, Releases: true}}
	}
	if remedy := remedies[p.Why]; remedy != "" && len(f.Fixes) == 0 && (p.Why != progress.AwaitsSync || !p.Moving) {
		f.Finding = f.WithNote("%s", remedy)
	}
	return f
}

// remedies are those that no command can carry.
var remedies = map[progress.Why]string{
	progress.OtherRevision: "to release it there, move targetRevision to a revision that holds it; the set command " +
		"gives the patch",
	progress.NotOnBranch: "merge it there, or run git fetch; after a squash or a rebase, trace the commit that is on " +
		"the branch",
	progress.KeepsOldManifests: "add the path to the annotation, so that the next commit is noticed",
	progress.Untouched:         "check the source's repository and path, and that this is the commit that you mean",
	progress.SameOutput: "check the spelling of each changed key; a chart passes over a value that it " +
		"does not use",
	progress.DoesNotRender: "revert the commit, or repair it in another",
	progress.SetKeeps:      "make the change in the Application itself, or loosen the ApplicationSet",
	progress.AwaitsSync: "remove what blocks automated sync, or sync by hand, with pruning for what " +
		"has left Git",
	progress.Syncing:     "wait for it, or fix what it waits for",
	progress.SyncFailed:  "fix the cause, and then push another commit or sync by hand",
	progress.Refused:     "revert that field, or see the fixes that the explain command gives",
	progress.NotPruned:   "sync with pruning, or delete the object by hand",
	progress.Ignored:     "narrow the rule, or make the change in the cluster",
	progress.EditedSince: "sync again, or put the edit in Git",
	progress.RollingOut:  "wait for the rollout; if it does not end, the explain command says why",
	progress.RolloutHeld: "resume the rollout, or delete the old pods",
	progress.Replaced:    "trace the later commit; git log on the file shows which it is",
}
