package forecast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Impact is what a sync or a deletion does to one object.
type Impact struct {
	// Next is the effect of the next sync under the Application's policy; Manual, that of a full
	// sync with pruning.
	Next, Manual report.Effect
	Reason       string
}

// Uncounted reports whether IgnoreExtraneous keeps an extra object out of the Application's status.
func Uncounted(r *drift.Resource) bool {
	return argocd.HasAnnotationOption(r.Live, argocd.AnnotationCompareOptions, syncoptions.IgnoreExtraneous)
}

func countedExtra(r *drift.Resource) bool { return r.Presence == drift.Extra && !Uncounted(r) }

// OnSync returns what a sync does to one object.
func (f *Forecast) OnSync(r *drift.Resource) Impact {
	both := func(effect report.Effect, reason string) Impact { return Impact{effect, effect, reason} }
	switch {
	case r.Status.Hook:
		return both(report.EffectLeave, "it is a hook, which a full sync runs again and never prunes")
	case r.Presence == drift.Uncompared:
		return both(report.EffectLeave, "Argo CD lists it and does not manage it")
	case r.Presence == drift.Missing:
		return both(report.EffectCreate, "it is in Git and not in the cluster")
	case r.Presence == drift.Extra:
		return f.onPrune(r)
	case !r.OutOfSync() && r.Options.Has(syncoptions.OutOfSyncOnly):
		return both(report.EffectLeave, "it is in sync, and ApplyOutOfSyncOnly=true skips it")
	}
	impact := f.onApply(r)
	if f.Next == SelfHeal && !r.OutOfSync() && impact.Next != report.EffectLeave {
		impact.Next, impact.Reason = report.EffectLeave, "self-heal skips it; on a full sync "+impact.Reason
	}
	return impact
}

func (f *Forecast) onApply(r *drift.Resource) Impact {
	var changed []object.Path
	known := r.Compared && (!r.Inferred() || !r.SourceMoved() || !r.OutOfSync())
	for i, outcome := range f.Fates(r, r.Fields...) {
		if outcome.Overwritten() {
			changed = append(changed, r.Fields[i].Path)
		}
		known = known && outcome.Fate != report.FateUnknown
	}
	effect, reason := report.EffectLeave, "nothing in it changes"
	switch {
	case len(changed) > 0:
		effect, reason = report.EffectOverwrite, "it changes "+phrase.List(changed)
	case !known && r.OutOfSync():
		effect, reason = report.EffectOverwrite, "it is out of sync, in fields that could not be read"
	case !known && (len(r.Rules) > 0 || r.Status.Status != argocd.Synced):
		effect, reason = report.EffectUnknown, "it was not compared, and may differ in ignored fields"
	}
	if r.Options.Has(syncoptions.Replace) {
		effect = report.EffectReplace
		reason = phrase.Pick(r.Options.Has(syncoptions.Force),
			"Replace=true with Force=true deletes it and creates it again", "Replace=true writes it whole, and "+reason)
	}
	return Impact{effect, effect, reason}
}

func (f *Forecast) onPrune(r *drift.Resource) Impact {
	last := f.app.Status.OperationState
	approved := last.Running() && f.app.DeletionApproved(last.StartedAt)
	switch {
	case r.Live == nil:
		return Impact{report.EffectUnknown, report.EffectUnknown,
			"it left Git, and the live object, which may protect itself, was not read"}
	case r.Options.Has(syncoptions.PruneConfirm) && !approved:
		return Impact{report.EffectWait, report.EffectWait,
			"it left Git, and Prune=confirm holds the sync until the deletion is approved"}
	case r.Options.Has(syncoptions.PruneFalse):
		return Impact{report.EffectLeave, report.EffectLeave, "it left Git, and Prune=false protects it"}
	case f.Prune && f.State == report.AutoSyncBlockedEmpty:
		return Impact{report.EffectLeave, report.EffectPrune,
			"it left Git, and automated sync does not prune every object without allowEmpty"}
	case f.Prune || (last.Running() && last.Operation.Sync.Prune):
		return Impact{report.EffectPrune, report.EffectPrune, "it left Git" + PruneManner(r)}
	}
	return Impact{report.EffectLeave, report.EffectPrune, "it left Git, and " +
		phrase.Pick(f.Automated, "prune is off", "a sync prunes only when asked to") + PruneManner(r)}
}

// PruneManner adds to a sentence whatever is unusual about how an object would be pruned.
func PruneManner(r *drift.Resource) string {
	manner := ""
	if Uncounted(r) {
		manner += "; IgnoreExtraneous hides it from the status and does not protect it"
	}
	if r.Options.Has(syncoptions.PruneLast) {
		manner += "; PruneLast=true makes it go last, once the rest is healthy"
	}
	if r.Options.Has(syncoptions.Propagation + "orphan") {
		manner += "; the propagation policy orphans what it owns"
	} else if r.Options.Has(syncoptions.Propagation + "background") {
		manner += "; what it owns is deleted in the background"
	}
	if finalizers := r.Live.List("metadata", "finalizers"); len(finalizers) > 0 {
		manner += fmt.Sprintf("; the finalizer %s holds its deletion until it is removed", phrase.List(finalizers))
	}
	return manner
}

// Cascades reports whether deleting an Application deletes its objects.
func Cascades(app *argocd.Application) bool {
	return slices.ContainsFunc(app.Doc.Unstructured().GetFinalizers(), func(finalizer string) bool {
		return strings.HasPrefix(finalizer, "resources-finalizer.argocd.argoproj.io")
	})
}

// OnDelete returns what deleting the Application with kubectl does to one object.
func (f *Forecast) OnDelete(r *drift.Resource) Impact {
	impact := func(effect report.Effect, reason string) Impact { return Impact{Next: effect, Reason: reason} }
	_, contested := r.OtherOwner()
	_, marked := f.install.Tracking(r.Live).TrackedBy(r.Live)
	switch {
	case r.Presence == drift.Missing:
		return impact(report.EffectLeave, "it does not exist")
	case !Cascades(f.app):
		return impact(report.EffectLeave,
			"the Application has no resources finalizer; argocd app delete adds one, unless --cascade=false")
	case r.Key.GroupKind() == kinds.CRD:
		return impact(report.EffectLeave, "Argo CD never deletes a CustomResourceDefinition with its Application")
	case r.Key == f.app.Key:
		return impact(report.EffectDelete, "it is the Application itself")
	case r.Live == nil:
		return impact(report.EffectUnknown, "the live object, which may protect itself, was not read")
	case contested:
		return impact(report.EffectLeave, "it carries the tracking mark of another Application")
	case len(r.Live.List("metadata", "ownerReferences")) > 0:
		return impact(report.EffectUnknown,
			"it has an owner, so Argo CD passes over it, and it goes only if that owner does")
	case !marked:
		return impact(report.EffectLeave, "it does not carry the Application's tracking mark")
	case r.Options.Has(syncoptions.DeleteFalse):
		return impact(report.EffectLeave, "Delete=false protects it")
	case r.Live.Annotation("helm.sh/resource-policy") == "keep":
		return impact(report.EffectLeave, "helm.sh/resource-policy: keep protects it")
	case r.Options.Has(syncoptions.DeleteConfirm):
		return impact(report.EffectWait,
			"Delete=confirm holds the whole deletion until the Application is annotated deletion-approved")
	}
	return impact(report.EffectDelete, "the Application's finalizer deletes it"+
		phrase.Pick(HoldsData(r.Key) == "", "", "; "+HoldsData(r.Key)))
}

// HoldsData says what else is lost with an object of this kind, or "".
func HoldsData(key object.Key) string {
	switch {
	case key.GroupKind() == kinds.CRD:
		return "every object of its kind goes with it"
	case key.Group == "" && key.Kind == "Namespace":
		return "everything in it goes with it"
	case key.Group == "" && (key.Kind == "PersistentVolumeClaim" || key.Kind == "PersistentVolume"):
		return "it holds data"
	}
	return ""
}
