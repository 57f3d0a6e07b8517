package syncs

import (
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var autoSyncReverted = &checks.Code{
	Name:       "auto-sync-reverted",
	Family:     checks.Syncs,
	Severity:   report.Info,
	Historical: true,
	Summary:    "An automated sync has just applied Git's version, over any edit, with self-heal off.",
	Explanation: `With self-heal off an edit stays only until the next commit, whatever file that touches: the sync
that it starts applies every object. The sync also erases the record of who edited what, so the finding names the
objects that it wrote to within the last hour. With --repo it can tell that there was an edit: the sync wrote to an
object whose manifest had not changed. To make an edit last, commit it, or pause the Application first.`,
	PastRevert: true,
}

var autoSyncRevert = checks.Check{Codes: []*checks.Code{autoSyncReverted}, App: checkAutoSyncRevert}

func checkAutoSyncRevert(app *analysis.App) (found []checks.Finding) {
	for _, syncer := range syncersOf(app) {
		last := syncer.Status.OperationState
		policy, _ := syncer.Automated(app.Install.Version)
		if last == nil || last.SyncResult == nil || policy.SelfHeal {
			continue
		}
		startedByCommit := last.Operation.InitiatedBy.Automated && !last.SelfHeal()
		if !startedByCommit || app.Model.Now().Sub(last.StartedAt) > time.Hour {
			continue
		}
		var rewritten []object.Key
		for _, result := range last.SyncResult.Resources {
			if result.Rewrote && result.HookType == "" && (syncer.Key == app.Key || result.Is(syncer.child)) {
				rewritten = append(rewritten, result.Key)
			}
		}
		subject := checks.Subject{Key: syncer.Key, Path: operationPath, In: checks.Direct}
		at := phrase.Time(last.StartedAt)
		if edited := editedAmong(app, rewritten); syncer.Key == app.Key && len(edited) > 0 {
			found = append(found, autoSyncReverted.At(subject, "at %s an automated sync undid an edit to %s", at,
				phrase.List(edited)).
				WithNote("with self-heal off, any commit to the branch lets one more sync start, and that applies "+
					"every object").
				WithNote("to make an edit last, commit it, or pause the Application first"))
		} else if len(rewritten) > 0 {
			finding := autoSyncReverted.At(subject, "at %s an automated sync of %s applied Git's version of %s", at,
				syncer.Key.Name, phrase.List(rewritten)).WithNote("that overwrites any edit, and leaves no record of " +
				"one")
			finding.Aside = true
			found = append(found, finding)
		}
	}
	return found
}

// editedAmong returns those of the objects that the last sync wrote to although their manifests had not changed.
func editedAmong(app *analysis.App, rewritten []object.Key) []object.Key {
	last := app.Status.OperationState
	if len(rewritten) == 0 || !app.Model.HasFiles() || len(app.Model.Snapshot.Targets) > 1 || last == nil ||
		last.SyncResult == nil {
		return nil
	}
	blame := app.BlameSync(last.SyncResult.All())
	return slices.DeleteFunc(slices.Clone(rewritten), func(key object.Key) bool {
		r := app.Resource(key)
		return blame == nil || r == nil || !r.AppliedSince(last.StartedAt) || !blame.Unchanged(key)
	})
}

// syncer is an Application whose syncs can undo an edit. It is the one that was asked about, or its nearest parent. For
// a parent, child is the Application or the ApplicationSet that it applies.
type syncer struct {
	*snapshot.App
	child object.Key
}

// syncersOf returns the Application itself, and then its nearest parent Application if it has one.
func syncersOf(app *analysis.App) []syncer {
	syncers := []syncer{{App: app.App}}
	chain := app.Model.Chain(app.Key)
	for i := len(chain) - 2; i >= 0; i-- {
		if parent := app.Model.App(chain[i]); parent != nil {
			return append(syncers, syncer{App: parent, child: chain[i+1]})
		}
	}
	return syncers
}
