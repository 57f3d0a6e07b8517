package fix

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// lastOperation is read only in part, so a patch cannot test its value.
var lastOperation = object.At("status", "operationState")

// request picks the sync that covers some objects. One that ships a new revision is a full sync, since a selective
// one runs no hooks; ApplyOutOfSyncOnly keeps it to the objects that differ.
func request(app *analysis.App, sync checks.Sync, selective bool) simulate.Request {
	ships := slices.ContainsFunc(sync.Resources, func(key object.Key) bool {
		return app.Resource(key) != nil && awaitsRelease(app.Resource(key))
	})
	if ships && !selective {
		// The option of argocd app sync would replace the spec's own.
		only := !app.Model.Hub().Login || len(app.Spec.SyncPolicy.SyncOptions) == 0
		return simulate.Request{Prune: sync.Prune, OutOfSyncOnly: only}
	}
	return simulate.Request{Resources: sync.Resources, Prune: sync.Prune}
}

// awaitsRelease reports whether a sync of the object applies something that Git has gained since the last one.
func awaitsRelease(r *drift.Resource) bool {
	unseen := r.Presence == drift.Missing ||
		(r.Presence == drift.Paired && r.OutOfSync() && (!r.Compared || r.Inferred()))
	return r.SourceMoved() && (unseen || len(r.Caused(drift.GitAhead)) > 0)
}

var errAfterCommit = errors.New("a sync must wait for the commit above; once Argo CD has seen that, run fix again")

func syncBlocker(app *analysis.App) error {
	_, broken := app.Status.ComparisonError()
	hook, hookFailed := app.FailedHook()
	switch windows := app.Forecast.Windows; {
	case app.Deleting():
		return errors.New("the Application is being deleted")
	case app.HasOperation():
		return errors.New("a sync is running, and another cannot start until it ends")
	case broken || app.Forecast.State == report.AutoSyncSkipped:
		return errors.New("the controller cannot sync this Application now")
	case windows.Closed && !windows.Manual:
		return errors.New(windows.String())
	case app.ManifestsChanged:
		return errAfterCommit
	case hookFailed:
		return fmt.Errorf(
			"the %s hook %s failed at this revision: a full sync runs it again, and a selective one would skip it",
			hook.HookType, hook.Key)
	}
	return nil
}

// syncStep writes the step that starts a sync of the Application, as it is by then.
func (d *draft) syncStep(app *analysis.App, asked simulate.Request) report.Step {
	read, hub := app.Model.AsRead(app.Key), app.Model.Hub()
	options := app.Spec.SyncPolicy.SyncOptions
	if asked.OutOfSyncOnly && !app.HasOption(syncoptions.OutOfSyncOnly) {
		options = append(slices.Clip(options), syncoptions.OutOfSyncOnly)
	}
	// The revision is the one that was compared, so that a later commit is not shipped unseen. An operation that
	// is patched in has only the options that it lists.
	sync := argocd.SyncRequest{
		RevisionSet: read.Status.Sync.RevisionSet, Prune: asked.Prune, Resources: asked.Resources, SyncOptions: options,
	}
	// The ID tells this sync from all others, so that a script that is run again can see that it has started it.
	var previous time.Time
	if last := read.Status.OperationState; last != nil {
		previous = last.StartedAt
	}
	id := fmt.Sprintf("%.6x", sha256.Sum256([]byte(object.JSON([]any{sync, previous}))))
	operation := map[string]any{
		"initiatedBy": map[string]any{"username": "kubectl argo-why"}, "sync": sync,
		"info": []any{map[string]any{"name": "plan", "value": id}},
	}
	// Argo CD merges a new operation's state into the old one, and so its own API clears that first.
	step := report.Step{Target: owners.Ref(app.Key, object.At("operation")), Patch: []report.Operation{
		testOf(object.At("operation"), nil),
		{Op: "add", Path: "/operation", Value: json.RawMessage(object.JSON(operation))},
	}}
	if app.Status.OperationState != nil {
		step.Patch = append(step.Patch, report.Operation{Op: "remove", Path: lastOperation.Pointer()})
	}
	var err error
	if !hub.Login {
		step.Command = command(hub, app.Key, "json", step.Patch)
	} else if step.Command, err = loginSync(app, sync, asked.OutOfSyncOnly, id); err != nil {
		d.block(err)
		d.caution("%v", err)
	}
	started := testOf(lastOperation.Child("operation", "info").Item(0).Child("value"), id)
	step.Done = holds(hub, app.Key, []report.Operation{started})
	step.Wait = operationEnded(hub, app.Key)
	step.Wait.Check = holds(hub, app.Key,
		[]report.Operation{testOf(lastOperation.Child("phase"), argocd.PhaseSucceeded)})
	return step
}

func operationEnded(hub *snapshot.Cluster, app object.Key) *report.Wait {
	return &report.Wait{
		For:   "the sync of " + app.Name + " to end",
		Until: holds(hub, app, []report.Operation{testOf(object.At("operation"), nil)}),
	}
}

// terminateStep does what argocd app terminate-op does, to this operation and no later one.
func terminateStep(app *analysis.App) report.Step {
	hub, phase := app.Model.Hub(), lastOperation.Child("phase")
	running := []report.Operation{
		testOf(lastOperation.Child("startedAt"), app.Status.OperationState.StartedAt),
		testOf(phase, app.Status.OperationState.Phase),
	}
	step := report.Step{Target: owners.Ref(app.Key, phase), Done: "! " + holds(hub, app.Key, running)}
	step.Patch = append(slices.Clip(running), report.Operation{
		Op: "replace", Path: phase.Pointer(), Value: json.RawMessage(object.JSON(argocd.PhaseTerminating)),
	})
	if hub.Login {
		terminate := holds(hub, app.Key, running) + " && " +
			argocdLine(hub, "app", "terminate-op", app.Key.QualifiedName())
		step.Command = terminate + " && while sleep 3 && " + terminate + "; do :; done"
		return step
	}
	// A try that fails at the same moment writes Running back, so the patch is sent until it no longer applies.
	terminate := command(hub, app.Key, "json", step.Patch)
	step.Command = terminate + " && while sleep 3 && " + terminate + " 2>/dev/null; do :; done"
	return step
}

// deleteStep deletes the object that was read, and no later one of its name.
func (d *draft) deleteStep(app *analysis.App, key object.Key) report.Step {
	step := report.Step{Target: owners.ResourceRef(app.App, key, nil), Patch: []report.Operation{}}
	cluster, uid := d.destination(), object.At("metadata", "uid")
	tests := []report.Operation{testOf(uid, app.Resource(key).Live.ValueAt(uid).Data)}
	if cluster != nil && cluster.Login {
		step.Command = patchObject(cluster, app.Key, key, "json", tests) + " && " +
			argocdLine(cluster,
				append([]string{"app", "delete-resource", app.Key.QualifiedName()}, selecting(key)...)...)
	} else if cluster != nil {
		same := holds(cluster, key, tests)
		step.Command, step.Done = same+" && "+kubectl(cluster, key, []string{"delete"}), "! "+same
	}
	return step
}
