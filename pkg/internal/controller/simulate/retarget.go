package simulate

import (
	"fmt"
	"slices"

	"github.com/argoproj/gitops-engine/pkg/sync/syncwaves"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/secrets"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// retarget changes an Application's manifests as two renderings of it differ. Where the first is not what Argo CD
// rendered, nothing is claimed from either: the object is left unread.
func (s *Simulation) retarget(key object.Key, old, now analysis.Rendering) {
	changes := old.ChangesTo(now)
	if len(changes) == 0 {
		return
	}
	s.Model.ReadMissingObjects(s.Model.App(key))
	before := s.analyze(key)
	app := s.edit(key)
	s.Changed[key] = true
	app.ManifestsChanged = true
	noteStringData(app, now)
	changed := sets.New[object.Key]()
	for _, change := range changes {
		changed.Insert(change.Key)
	}
	app.Resources = slices.DeleteFunc(app.Resources, func(r snapshot.Resource) bool { return changed.Has(r.Key) })
	app.Status.Resources = slices.DeleteFunc(app.Status.Resources, func(r argocd.ResourceStatus) bool {
		return changed.Has(r.Key)
	})
	for _, change := range changes {
		status := argocd.ResourceStatus{Key: change.Key, Status: argocd.OutOfSync, RequiresPruning: change.After == nil}
		read, err := s.retargeted(before, change.Key, change.Before, change.After)
		switch {
		case err != nil:
			s.unknownState(key, err)
			status.Status = argocd.Unknown
			status.RequiresPruning = false
		case read.Target == nil && (read.Live == nil || change.Key.GroupKind() == kinds.CRD):
			continue // it was never created or, having no tracking ID, is simply let go
		default:
			app.Resources = append(app.Resources, read)
		}
		if change.After != nil {
			status.SyncWave = syncwaves.Wave(change.After.Unstructured())
		} else {
			status.SyncWave = syncwaves.Wave(change.Before.Unstructured())
		}
		app.Status.Resources = append(app.Status.Resources, status)
	}
}

// noteStringData takes from a rendering which keys of each Secret are under stringData. Argo CD's masked copy does not
// say, and a sync overwrites such a key even if a rule ignores it.
func noteStringData(app *snapshot.App, rendering analysis.Rendering) {
	for i, r := range app.Resources {
		if manifest := rendering.Targets[r.Key]; r.IsSecret() && r.StringData == nil && manifest != nil {
			app.Resources[i].StringData = secrets.StringDataKeys(manifest)
		}
	}
}

// retargeted returns both sides of an object whose manifest changes from old to now. Either may be nil.
func (s *Simulation) retargeted(app *analysis.App, key object.Key, old, now object.Object) (snapshot.Resource, error) {
	read := snapshot.Resource{Key: key, Target: now}
	r := app.Resource(key)
	var theirs object.Object
	switch {
	case r != nil && r.Live == nil && r.Presence != drift.Missing:
		return read, fmt.Errorf("%s was not read", key)
	case r != nil:
		read.Live = r.Live
		theirs = r.Target
	case now != nil && !s.hasDeleted(app.Cluster.Server, key):
		// It may exist already, made by hand or by another Application.
		holder, isHeld := s.holders()[analysis.Place{Cluster: app.Cluster.Server, Key: key}]
		if !isHeld || s.AccessTo(app, key) == NotRead {
			read.Live = s.liveIfPermitted(app, now)
			break
		}
		read.Live = holder.Live
		if holder.Target != nil && old == nil {
			return withHiddenValuesOf(read, s.heldManifest(holder), holder.Target), nil
		}
	}
	if !analysis.Agree(old, theirs) {
		return read, fmt.Errorf("rendered here, %s is not what Argo CD renders at the same revision", key)
	}
	if !s.Model.KnowsLiveState() && old != nil && now != nil && !key.IsSecret() {
		// The live object is only what Git had, so Git's own difference stands for Argo CD's comparison.
		read.Recorded = &snapshot.Comparison{Live: old, Predicted: now}
		return read, nil
	}
	return withHiddenValuesOf(read, old, theirs), nil
}

// withHiddenValuesOf hides in a new manifest what is hidden in theirs, the snapshot's form of the old manifest.
func withHiddenValuesOf(read snapshot.Resource, old, theirs object.Object) snapshot.Resource {
	now := read.Target
	if read.IsSecret() && now != nil {
		read.StringData = secrets.StringDataKeys(now)
		read.Target = secrets.HideLike(now, old, theirs)
	} else if old != nil && now != nil {
		read.Target = withMasksOf(theirs, old, now)
	}
	return read
}

// withMasksOf gives a new manifest the masks that a snapshot has for the credentials that have not changed. They would
// otherwise differ from the live object, which has the same masks.
func withMasksOf(stored, old, now object.Object) object.Object {
	for _, d := range object.Diff(old, stored) {
		if !redact.HasMask(d.Right.Data) || !now.ValueAt(d.Path).Equal(d.Left) {
			continue
		}
		if masked, err := now.With(object.Become(d.Path, d.Right)); err == nil {
			now = masked
		}
	}
	return now
}

// liveIfPermitted returns the live object of a manifest, or nil if there is none or it may not be read.
func (s *Simulation) liveIfPermitted(app *analysis.App, target object.Object) object.Object {
	if s.AccessTo(app, target.Key()) != NotRead {
		live, _ := s.Model.LiveObject(app.Cluster, target.Key(), target.GVK().Version)
		return live
	}
	err := fmt.Errorf("%s was not read, because project %s is not known to permit it", target.Key(), app.Spec.Project)
	s.noteUnknown(Unknown{App: app.Key, Topic: OfAccess, Err: err})
	return nil
}
