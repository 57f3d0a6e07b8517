package forecast

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Impact is what a sync or a deletion does to one object.
type Impact struct {
	// Next is the effect of the next sync under the Application's policy; Manual, that of a full sync with pruning.
	Next, Manual report.Effect
	Because      Because

	resource *drift.Resource
	// skipped is set when self-heal is next, and passes the object over.
	skipped bool
}

// Because is what decides an Impact.
type Because int

// What decides the impact of a sync.
const (
	IsHook Because = iota
	NotManaged
	Missing
	OutOfSyncOnly
	Refused
	Unchanged
	Changed
	ChangedUnseen
	NotCompared
	Replaced
	Recreated
	LiveUnread
	PruneConfirm
	PruneFalse
	NeedsAllowEmpty
	Pruned
	PruneOff
	PruneNotAsked
)

// What decides the impact of a deletion.
const (
	Absent Because = PruneNotAsked + 1 + iota
	NoFinalizer
	ResourcesPreserved
	IsCRD
	IsItself
	TrackedElsewhere
	HasOwner
	Untracked
	DeleteFalse
	HelmKeeps
	DeleteConfirm
	Cascaded
	AppStays
	OwnedBySet
	ReleasedBySet
)

// Uncounted reports whether IgnoreExtraneous keeps an extra object out of the Application's status.
func Uncounted(r *drift.Resource) bool {
	return argocd.HasAnnotationOption(r.Live, argocd.AnnotationCompareOptions, syncoptions.IgnoreExtraneous)
}

func countedExtra(r *drift.Resource) bool { return r.Presence == drift.Extra && !Uncounted(r) }

// Cascades reports whether deleting an Application deletes its objects.
func Cascades(app *argocd.Application) bool {
	return slices.ContainsFunc(app.Doc.Unstructured().GetFinalizers(), func(finalizer string) bool {
		return strings.HasPrefix(finalizer, "resources-finalizer.argocd.argoproj.io")
	})
}

// OnSync returns what a sync does to one object.
func (f *Forecast) OnSync(r *drift.Resource) Impact {
	both := func(effect report.Effect, because Because) Impact {
		return Impact{Next: effect, Manual: effect, Because: because, resource: r}
	}
	switch {
	case r.Status.Hook:
		return both(report.EffectLeave, IsHook)
	case r.Presence == drift.Uncompared:
		return both(report.EffectLeave, NotManaged)
	case r.Presence == drift.Extra:
		next, manual, because := f.onPrune(r)
		return Impact{Next: next, Manual: manual, Because: because, resource: r}
	case !r.OutOfSync() && r.Options.Has(syncoptions.OutOfSyncOnly):
		return both(report.EffectLeave, OutOfSyncOnly)
	}
	impact := both(onApply(r))
	if f.Next == SelfHeal && !r.OutOfSync() && impact.Next != report.EffectLeave {
		impact.Next, impact.skipped = report.EffectLeave, true
	}
	return impact
}

func onApply(r *drift.Resource) (report.Effect, Because) {
	sync := r.Sync()
	known := sync.Err == nil && r.Compared && (!r.Inferred() || !r.SourceMoved() || !r.OutOfSync())
	switch {
	case sync.Recreated || (r.Presence == drift.Paired && sync.Err != nil && r.Options.Has(syncoptions.Replace) &&
		r.Options.Has(syncoptions.Force)):
		return report.EffectReplace, Recreated
	case sync.Refusal != nil && (known || r.Presence == drift.Missing):
		return report.EffectLeave, Refused
	case r.Presence == drift.Missing:
		return report.EffectCreate, Missing
	case r.Options.Has(syncoptions.Replace):
		return report.EffectReplace, Replaced
	case known && len(sync.Changes) > 0:
		return report.EffectOverwrite, Changed
	case !known && r.OutOfSync():
		return report.EffectOverwrite, ChangedUnseen
	case !known && (r.HasRules() || r.Status.Status != argocd.Synced || r.Compared),
		r.StringDataUnknown() && len(r.In(report.Ignored)) > 0:
		return report.EffectUnknown, NotCompared
	}
	return report.EffectLeave, Unchanged
}

// Mirrors pruneObject in gitops-engine's pkg/sync/sync_context.go.
func (f *Forecast) onPrune(r *drift.Resource) (next, manual report.Effect, _ Because) {
	last := f.app.Status.OperationState
	approved := last.Running() && f.app.DeletionApproved(last.StartedAt)
	switch {
	case r.Live == nil:
		return report.EffectUnknown, report.EffectUnknown, LiveUnread
	case r.Options.Has(syncoptions.PruneConfirm) && !approved:
		return report.EffectWait, report.EffectWait, PruneConfirm
	case r.Options.Has(syncoptions.PruneFalse):
		return report.EffectLeave, report.EffectLeave, PruneFalse
	case f.Prune && f.Why == WouldPruneAll:
		return report.EffectLeave, report.EffectPrune, NeedsAllowEmpty
	case f.Prune || (last.Running() && last.Operation.Sync.Prune):
		return report.EffectPrune, report.EffectPrune, Pruned
	case f.Automated:
		return report.EffectLeave, report.EffectPrune, PruneOff
	}
	return report.EffectLeave, report.EffectPrune, PruneNotAsked
}

// OnDelete returns what deleting the Application with kubectl does to one object.
func (f *Forecast) OnDelete(r *drift.Resource) Impact {
	effect, because := f.onDelete(r)
	return Impact{Next: effect, Because: because, resource: r}
}

// Mirrors finalizeApplicationDeletion and shouldBeDeleted in controller/appcontroller.go.
func (f *Forecast) onDelete(r *drift.Resource) (report.Effect, Because) {
	_, contested := r.OtherOwner()
	_, tracked := f.install.Tracking(r.Live).TrackedBy(r.Live)
	switch {
	case r.Presence == drift.Missing:
		return report.EffectLeave, Absent
	case !Cascades(f.app) && f.set != nil && f.set.Spec.SyncPolicy.PreserveResourcesOnDeletion:
		return report.EffectLeave, ResourcesPreserved
	case !Cascades(f.app):
		return report.EffectLeave, NoFinalizer
	case r.Key.GroupKind() == kinds.CRD:
		return report.EffectLeave, IsCRD
	case r.Key == f.app.Key:
		return report.EffectDelete, IsItself
	case r.Live == nil && r.Status.Hook:
		return report.EffectDelete, Cascaded
	case r.Live == nil:
		return report.EffectUnknown, LiveUnread
	case contested:
		return report.EffectLeave, TrackedElsewhere
	case len(r.Live.List("metadata", "ownerReferences")) > 0:
		return report.EffectUnknown, HasOwner
	case !tracked:
		return report.EffectLeave, Untracked
	case r.Options.Has(syncoptions.DeleteFalse):
		return report.EffectLeave, DeleteFalse
	case r.Live.Annotation("helm.sh/resource-policy") == "keep":
		return report.EffectLeave, HelmKeeps
	case r.Options.Has(syncoptions.DeleteConfirm):
		return report.EffectWait, DeleteConfirm
	}
	return report.EffectDelete, Cascaded
}
