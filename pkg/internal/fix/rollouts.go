package fix

import (
	"encoding/json"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/commands"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Retry returns the fix that starts an aborted release again, from its first step.
func Retry(app *analysis.App, rollout object.Key) report.Fix {
	return onRelease(app, rollout, "retry the release of ", "retry", object.SetTo(object.At("status", "abort"), false))
}

// Promote returns the fix that ends a Rollout's present pause. It does what kubectl argo rollouts promote does, and
// needs no such plugin.
func Promote(app *analysis.App, rollout object.Key) report.Fix {
	live := app.Resource(rollout).Live
	state := rollouts.StateOf(live)
	edits := []object.Edit{object.RemoveAt(object.At("status", "pauseConditions"))}
	stepIsInconclusive := live.Text("status", "canary", "currentStepAnalysisRunStatus",
		"status") == rollouts.Inconclusive
	switch {
	case state.Wait == rollouts.ForResume:
		return onRelease(app, rollout, "resume ", "resume", object.RemoveAt(object.At("spec", "paused")))
	case stepIsInconclusive:
		// The same step would only pause again.
		edits = append(edits, object.SetTo(object.At("status", "controllerPause"), false),
			object.SetTo(object.At("status", "currentStepIndex"), state.Step))
	}
	return onRelease(app, rollout, "promote ", "resume", edits...)
}

// onRelease returns a fix of one command that acts on a Rollout. By login that is one of Argo CD's resource actions. A
// patch fails once the Rollout has gone on to another version or step.
func onRelease(app *analysis.App, rollout object.Key, verb, resourceAction string, edits ...object.Edit) report.Fix {
	title := verb + rollout.String()
	target := owners.ResourceRef(app.App, rollout, nil)
	if app.Cluster.Login {
		words := []string{"app", "actions", "run", app.Key.QualifiedName(), resourceAction}
		return action(title, target, commands.Argocd(app.Cluster, append(words, commands.ResourceFlags(rollout)...)...))
	}
	if !app.Cluster.Reached {
		return action(title, target, "")
	}
	live := app.Resource(rollout).Live
	var patch []report.Operation
	for _, field := range []string{"currentPodHash", "currentStepIndex"} {
		if path := object.At("status", field); live.Has(path) {
			patch = append(patch, report.Operation{Op: "test", Path: path.Pointer(), Value: Raw(live.ValueAt(path))})
		}
	}
	for _, edit := range edits {
		operation := report.Operation{Op: "remove", Path: edit.Path.Pointer()}
		if edit.Verb == object.Set {
			operation.Op = "add"
			operation.Value = json.RawMessage(object.JSON(edit.Value))
		}
		patch = append(patch, operation)
	}
	line := commands.Patch(commands.Remote{Cluster: app.Cluster, Key: rollout}, patch)
	if edits[0].Path[0].Name == "status" {
		line += " --subresource status"
	}
	return action(title, target, line)
}
