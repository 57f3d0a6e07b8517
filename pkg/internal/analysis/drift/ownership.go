package drift

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/apply"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/managedfields"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/writers"
)

// Ownership tells who wrote each field of a live object, from its managedFields.
type Ownership struct{ *Pair }

func (o Ownership) managedFields() *managedfields.Ownership {
	return remember(o.results, "ownership", func() *managedfields.Ownership { return managedfields.Of(o.Live) })
}

// WriterOf reads a field's writer from the live object's managedFields.
func (o Ownership) WriterOf(path object.Path) Writer {
	owners := o.owners(path)
	if len(owners) == 0 {
		return o.scalerToZero(path)
	}
	entry := owners[0]
	writer := Writer{Manager: entry.Manager, At: entry.WrittenAt()}
	writer.Kind, _ = kindOfManager(entry.Manager)
	if writer.Kind == Controller && len(path) > 0 && entry.Subresource != "status" {
		writer.Known = writers.Of(o.Live, path, entry.Manager)
	}
	if writer.Kind == Controller && entry.Subresource == "" {
		writer.Rollout, writer.Role = o.comparer.rolloutBehind(o.Key, path)
	}
	if writer.Kind == Controller && entry.Subresource == "scale" {
		writer.Kind = Autoscaler
		for _, autoscaler := range o.autoscalers() {
			// An HPA writes as the controller manager, and KEDA under its own name when it scales from zero.
			if entry.Manager == "kube-controller-manager" || autoscaler.Kind != "HorizontalPodAutoscaler" {
				writer.Scaler = autoscaler
			}
		}
	}
	return writer
}

// owners lists the owners of a field, the likeliest writer first. Of equally close owners Argo CD comes first, because
// a value that it shares with another manager is the one that it applied.
func (o Ownership) owners(path object.Path) []managedfields.Owner {
	rank := func(owner managedfields.Owner) int {
		if isArgoCD(owner) {
			return 0
		}
		return 1
	}
	owners := o.managedFields().Owners(path)
	slices.SortStableFunc(owners, func(a, b managedfields.Owner) int {
		return cmp.Or(b.Extent.Compare(a.Extent), rank(a)-rank(b), b.WrittenAt().Compare(a.WrittenAt()))
	})
	return owners
}

func isArgoCD(owner managedfields.Owner) bool {
	kind, _ := kindOfManager(owner.Manager)
	return kind == ArgoCD
}

// scalerToZero explains a replica count of zero that nobody owns. The scale subresource sends zero as
// an absent field, so its client is not recorded. KEDA scales to zero; an HPA alone does not.
func (o Ownership) scalerToZero(path object.Path) Writer {
	scaledToZero := path.Equal(object.At("spec", "replicas")) && o.Live.ValueAt(path).Data == int64(0)
	if !scaledToZero || len(o.managedFields().Entries) == 0 {
		return Writer{}
	}
	for _, autoscaler := range o.autoscalers() {
		if autoscaler.Kind != "HorizontalPodAutoscaler" {
			return Writer{Kind: Autoscaler, Scaler: autoscaler}
		}
	}
	return Writer{Kind: Unidentified}
}

// Autoscaler returns the autoscaler that targets the object, even if its last write has been overwritten.
func (o Ownership) Autoscaler() (object.Key, bool) {
	if found := o.autoscalers(); len(found) > 0 {
		return found[0], true
	}
	return object.Key{}, false
}

func (o Ownership) autoscalers() []object.Key {
	if !o.Live.Has(object.At("spec", "replicas")) {
		return nil
	}
	return o.comparer.Index.Autoscalers(o.comparer.Cluster, o.Key)
}

// Managers lists every field manager of the live object.
func (o Ownership) Managers() []string {
	var names []string
	for _, entry := range o.managedFields().Entries {
		names = append(names, entry.Manager)
	}
	return names
}

// ForeignWriters lists, for each writer other than Argo CD, the fields that it wrote. It leaves out the status, and
// what controllers put in the metadata.
func (o Ownership) ForeignWriters() map[string][]object.Path {
	written := map[string][]object.Path{}
	object.Walk(o.Live, func(path object.Path, _ any) {
		if path[0].Name == "status" || path.HasPrefix(object.At("metadata", "managedFields")) {
			return
		}
		writer := o.WriterOf(path)
		controllerMetadata := writer.Kind == Controller && path[0].Name == "metadata"
		if writer.IsForeign() && !controllerMetadata {
			written[writer.String()] = append(written[writer.String()], path)
		}
	})
	return written
}

// WrittenByArgoCD reports whether any part of the live object is on record as Argo CD's.
func (o Ownership) WrittenByArgoCD() bool { return o.writtenBy(ArgoCD) }

// writtenByArgoCDAlone reports whether the record shows that nobody else has written anything but the status.
func (o Ownership) writtenByArgoCDAlone() bool {
	entries := o.managedFields().Entries
	return len(entries) > 0 && !o.scalerToZero(object.At("spec", "replicas")).IsForeign() &&
		!slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
			kind, _ := kindOfManager(entry.Manager)
			return kind != ArgoCD && entry.Subresource != "status"
		})
}

// AppliedSince reports whether Argo CD has changed the live object at or after a moment.
func (o Ownership) AppliedSince(moment time.Time) bool {
	return slices.ContainsFunc(o.managedFields().Entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == apply.Manager && entry.Time != nil && !entry.Time.Time.Before(moment)
	})
}

func (o Ownership) writtenBy(wanted WriterKind) bool {
	return slices.ContainsFunc(o.managedFields().Entries, func(entry metav1.ManagedFieldsEntry) bool {
		kind, _ := kindOfManager(entry.Manager)
		return kind == wanted
	})
}

// appliedServerSide reports whether Argo CD's latest write was a server-side apply.
func (o Ownership) appliedServerSide() bool {
	var latest metav1.ManagedFieldsEntry
	for _, entry := range o.managedFields().Entries {
		winsTie := latest.Time.Equal(entry.Time) && entry.Operation == metav1.ManagedFieldsOperationApply
		later := latest.Time == nil || latest.Time.Before(entry.Time) || winsTie
		if entry.Manager == apply.Manager && later {
			latest = entry
		}
	}
	return latest.Operation == metav1.ManagedFieldsOperationApply
}

// OtherOwner returns the Application that the live object's tracking ID names, and whether that is another one.
func (o Ownership) OtherOwner() (object.Key, bool) {
	trackedBy, tracked := o.comparer.Install.Tracking(o.Live).TrackedBy(o.Live)
	return trackedBy, tracked && trackedBy != o.comparer.App.Key
}

// CopiedTrackingID returns the object that the live tracking ID names, if that is another one.
func (o Ownership) CopiedTrackingID() (object.Key, bool) {
	return o.comparer.Install.Tracking(o.Live).CopiedFrom(o.Live)
}

// GeneratedBy returns the ApplicationSet that generates the object, if it is such an Application.
func (o Ownership) GeneratedBy() (object.Key, bool) {
	if argocd.IsApplication(o.Key) && o.Live != nil {
		for _, owner := range o.Live.Unstructured().GetOwnerReferences() {
			if owner.Kind == argocd.KindApplicationSet {
				return argocd.ApplicationSetKey(o.Key.Namespace, owner.Name), true
			}
		}
	}
	return object.Key{}, false
}

// isTrackingID reports whether a field is the tracking label or one of the tracking annotations.
func (o Ownership) isTrackingID(f Field) bool {
	return slices.ContainsFunc(o.comparer.Install.Tracking(o.Live).Paths(), f.Path.Equal)
}

// wasSent reports whether Argo CD still owns a field that is not live, which means that admission removed it. Any other
// removal also takes the field out of managedFields, but admission runs after those are written.
func (o Ownership) wasSent(path object.Path) bool {
	return slices.ContainsFunc(o.managedFields().OwnersIn(o.Target, path), func(owner managedfields.Owner) bool {
		return isArgoCD(owner) && owner.Extent != managedfields.Above
	})
}

// lastApplied returns what Argo CD last sent by client-side apply. It returns nil when the last-applied annotation is
// stale, or is someone else's.
func (o Ownership) lastApplied() object.Object {
	return remember(o.results, "last applied", o.ownLastApplied)
}

func (o Ownership) ownLastApplied() object.Object {
	applied := o.Live.LastApplied()
	wellFormed := applied.Key().GroupKind() == o.Key.GroupKind() && applied.Map("metadata") != nil
	if !wellFormed || o.appliedServerSide() {
		return nil
	}
	if o.WriterOf(argocd.AnnotationPath(object.LastApplied)).IsForeign() {
		return nil
	}
	if annotations := applied.Map("metadata", "annotations"); len(annotations) == 0 {
		delete(applied.Map("metadata"), "annotations") // kubectl always writes the map
	}
	return applied
}
