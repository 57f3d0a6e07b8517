package sync

import (
	"fmt"
	"slices"

	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/autosync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Request is a sync of some objects of an Application, or of all of them when it names none.
type Request struct {
	Resources []object.Key
	Prune     bool
	// OutOfSyncOnly adds ApplyOutOfSyncOnly=true to the Application's options.
	OutOfSyncOnly bool
	// Except lists objects whose part of the sync is left out of the prediction.
	Except []object.Key
}

// Selective reports whether the sync is of only some objects. Such a sync runs no hooks.
func (r Request) Selective() bool { return len(r.Resources) > 0 }

// Automated returns the request that automated sync makes for a full sync or for self-heal.
func Automated(app *analysis.App, due autosync.Next) Request {
	request := Request{Prune: app.Forecast.Prune}
	if due == autosync.SelfHeal {
		request.Resources = analysis.Keys(app.Where((*drift.Resource).OutOfSync))
	}
	return request
}

// Surroundings is what a sync depends on, beyond what was read of the Application.
type Surroundings struct {
	// Hooks are the hooks that a full sync would run.
	Hooks []Hook
	// Namespaces and Kinds are those that other syncs have created on the destination cluster.
	Namespaces sets.Set[string]
	Kinds      kinds.Catalog
}

// Operation is one sync. It computes only as much as it is asked for, because applying an object is costly.
// Mirrors Sync in gitops-engine's pkg/sync/sync_context.go.
type Operation struct {
	App     *analysis.App
	Request Request
	// Invalid is why Argo CD refuses the Application's spec. No sync starts then.
	Invalid *Refusal

	around Surroundings
	// tasks are the objects and hooks of the sync, in the order that they run.
	tasks []task
	steps map[object.Key]step
	// refused has the objects that fail the checks before anything is applied. With any, nothing is.
	refused map[object.Key]*Refusal
	// progress has, for each step that has been computed, how the sync stands as it gets there.
	progress []progress
	// deadlocks caches the result of Deadlocks.
	deadlocks *[]Deadlock
}

// progress is how a sync stands at the start of a step.
type progress struct {
	step   step
	failed bool
	wait   Wait
}

// New plans a sync of an Application.
func New(app *analysis.App, request Request, around Surroundings) *Operation {
	op := &Operation{App: app, Request: request, around: around}
	op.Invalid = Validate(app)
	op.tasks = tasksOf(app, request, around.Hooks)
	op.steps = make(map[object.Key]step, len(op.tasks))
	for _, t := range op.tasks {
		if t.resource != nil {
			op.steps[t.key] = t.step
		}
	}
	op.refused = op.check()
	return op
}

// Results returns what happens to each object and hook of the sync, in order.
func (op *Operation) Results() []Result {
	drift.PrepareSyncs(op.applied())
	results := make([]Result, 0, len(op.tasks))
	for _, t := range op.tasks {
		results = append(results, op.run(t))
	}
	return results
}

// applied lists the objects whose manifests the sync is likely to apply.
func (op *Operation) applied() (resources []*drift.Resource) {
	appliesAll := !op.Request.OutOfSyncOnly && op.App.Model.KnowsLiveState()
	for _, t := range op.tasks {
		r := t.resource
		if r != nil && (r.OutOfSync() || (appliesAll && !r.Options.Has(syncoptions.OutOfSyncOnly))) {
			resources = append(resources, r)
		}
	}
	return resources
}

// Result returns what happens to one object. The object may be a copy with an edit that has not been made yet.
func (op *Operation) Result(r *drift.Resource) Result {
	step, isTask := op.steps[r.Key]
	if isTask {
		return op.run(task{key: r.Key, resource: r, step: step})
	}
	if r.Status.Hook || r.Presence == drift.Uncompared {
		return Alone(op.App, r, op.Request)
	}
	return resultOf(r, Leave, NotSelected)
}

// Rejected reports whether the sync fails before it applies anything.
func (op *Operation) Rejected() bool { return op.Invalid != nil || len(op.refused) > 0 }

// run returns the result of a task, given all that comes before it.
func (op *Operation) run(t task) Result {
	left := Result{Key: t.key, Resource: t.resource, Verb: Leave, Reason: NotReached}
	if refusal := op.refused[t.key]; refusal != nil {
		left.Reason = Refused
		left.Refusal = refusal
		return left
	}
	if op.Rejected() {
		return op.unlessIdle(t, left)
	}
	before := op.progressAt(t.step)
	if t.step.phase == common.SyncPhaseSyncFail {
		if !before.failed {
			left.Reason = IsHook
			return left
		}
	} else if before.failed {
		return op.unlessIdle(t, left)
	}
	result := op.attempt(t)
	if result.Wait == NoWait {
		result.Wait = before.wait
	}
	return result
}

// unlessIdle returns the result of a task that is not reached. One that would have done nothing keeps its own reason.
func (op *Operation) unlessIdle(t task, notReached Result) Result {
	if t.resource == nil {
		return notReached
	}
	if own := Alone(op.App, t.resource, op.Request); own.Verb == Leave && own.Refusal == nil && own.Wait == NoWait {
		own.Live = nil
		return own
	}
	return notReached
}

// attempt returns the result of a task that the sync gets to.
func (op *Operation) attempt(t task) Result {
	if t.resource == nil {
		return Result{Key: t.key, Verb: RunHook, Reason: IsHook}
	}
	result := Alone(op.App, t.resource, op.Request)
	if result.Verb == Create && op.lacksNamespace(t.key.Namespace) {
		result = resultOf(t.resource, Leave, Refused)
		result.Refusal = &Refusal{By: NoNamespace, Message: fmt.Sprintf(
			"namespace %s does not exist, and neither a manifest nor CreateNamespace=true creates it", t.key.Namespace)}
	}
	return result
}

// progressAt runs the steps before one, and returns how the sync stands when it gets there.
func (op *Operation) progressAt(wanted step) progress {
	if len(op.progress) == 0 {
		op.progress = []progress{op.enter(progress{step: op.tasks[0].step})}
	}
	for {
		at := slices.IndexFunc(op.progress, func(p progress) bool { return p.step == wanted })
		if at >= 0 {
			return op.progress[at]
		}
		op.progress = append(op.progress, op.enter(op.finish(op.progress[len(op.progress)-1])))
	}
}

// enter starts a step. Its deletions are issued first, so one that awaits approval holds back the rest of the step.
func (op *Operation) enter(p progress) progress {
	for _, t := range op.tasksIn(p.step) {
		if t.prunes() && op.attempt(t).Wait == ForApproval {
			p.wait = ForApproval
		}
	}
	return p
}

// finish runs a step, and returns how the sync stands before the next.
func (op *Operation) finish(p progress) progress {
	for _, t := range op.tasksIn(p.step) {
		result := op.attempt(t)
		if result.Refusal != nil {
			p.failed = true
		}
		staysUnhealthy := result.Reason == Unchanged && !t.resource.Health.OK()
		if p.wait == NoWait && (staysUnhealthy || op.IsDeadlockedAt(t.key)) {
			p.wait = ForHealth
		}
	}
	next := slices.IndexFunc(op.tasks, func(t task) bool { return t.step.compare(p.step) > 0 })
	p.step = op.tasks[next].step
	return p
}

func (op *Operation) tasksIn(s step) []task {
	first, _ := slices.BinarySearchFunc(op.tasks, s, func(t task, s step) int { return t.step.compare(s) })
	end := first
	for end < len(op.tasks) && op.tasks[end].step == s {
		end++
	}
	return op.tasks[first:end]
}
