package testutil

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Deploy adds an object that is in Git and, by client-side apply, in the cluster. The methods below
// act on the object deployed last.
func (s *Scene) Deploy(manifest string, overlays ...string) *Scene {
	s.T.Helper()
	target := s.Install.Tracking(nil).WithTrackingID(s.Object(manifest, overlays...), s.App.Application)
	s.App.Resources = append(s.App.Resources, snapshot.Resource{
		Key: target.Key(), Target: target, Live: target.Clone(),
	})
	s.App.Status.Resources = append(s.App.Status.Resources,
		argocd.ResourceStatus{Key: target.Key(), Status: argocd.Synced})
	s.change(&s.Last().Live, object.SetTo(argocd.AnnotationPath(object.LastApplied), object.JSON(target)))
	var paths []object.Path
	object.Walk(s.Last().Live, func(path object.Path, _ any) { paths = append(paths, path) })
	s.own("argocd-controller", "", paths)
	return s
}

// Last returns the object deployed last.
func (s *Scene) Last() *snapshot.Resource { return &s.App.Resources[len(s.App.Resources)-1] }

// LastStatus returns its entry in the Application's status.
func (s *Scene) LastStatus() *argocd.ResourceStatus {
	return &s.App.Status.Resources[len(s.App.Status.Resources)-1]
}

func (s *Scene) change(o *object.Object, edit object.Edit) {
	s.T.Helper()
	var err error
	if *o, err = o.Apply(edit); err != nil {
		s.T.Fatal(err)
	}
}

func (s *Scene) outOfSync() *Scene {
	s.App.Status.Sync.Status, s.LastStatus().Status = argocd.OutOfSync, argocd.OutOfSync
	return s
}

func edit(pointer string, value any) object.Edit {
	if value == nil {
		return object.RemoveAt(object.FromPointer(pointer))
	}
	return object.SetTo(object.FromPointer(pointer), value)
}

// Edit changes the live object as a field manager, or with nil removes a field. A write to
// /spec/replicas goes through the scale subresource.
func (s *Scene) Edit(manager, pointer string, value any) *Scene {
	s.T.Helper()
	s.change(&s.Last().Live, edit(pointer, value))
	subresource := map[string]string{"/spec/replicas": "scale"}[pointer]
	s.own(manager, subresource, []object.Path{object.FromPointer(pointer)})
	return s.outOfSync()
}

// Commit changes the manifest in Git, at a new revision.
func (s *Scene) Commit(pointer string, value any) *Scene {
	s.T.Helper()
	s.change(&s.Last().Target, edit(pointer, value))
	s.App.Status.Sync.Revision = "r2"
	return s.outOfSync()
}

// LeaveGit makes the object one to prune.
func (s *Scene) LeaveGit() *Scene {
	s.Last().Target, s.LastStatus().RequiresPruning = nil, true
	return s.outOfSync()
}

// DeleteLive makes the object a missing one.
func (s *Scene) DeleteLive() *Scene {
	s.Last().Live = nil
	return s.outOfSync()
}

// own gives fields to a manager in managedFields, and takes them from the others.
func (s *Scene) own(manager, subresource string, paths []object.Path) {
	live := s.Last().Live
	entries := slices.Clone(live.List("metadata", "managedFields"))
	entry := object.Object{
		"manager": manager, "operation": "Update", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1",
		"fieldsV1": map[string]any{},
	}
	if subresource != "" {
		entry["subresource"] = subresource
	}
	entries = slices.DeleteFunc(entries, func(other any) bool {
		earlier := object.Object(other.(map[string]any))
		same := earlier.Text("manager") == manager && earlier.Text("subresource") == subresource
		if same {
			entry = earlier
		}
		return same
	})
	for _, path := range paths {
		field := fieldsPath(path.Within(live))
		if live.Has(path) {
			s.change(&entry, object.SetTo(field, map[string]any{}))
		}
		for i, other := range entries {
			rest := object.Object(other.(map[string]any))
			s.change(&rest, object.RemoveAt(field))
			entries[i] = map[string]any(rest)
		}
	}
	s.change(&s.Last().Live, object.SetTo(object.At("metadata", "managedFields"), append(entries, entry)))
}

// fieldsPath spells a path as managedFields does. A list whose items have no identity is one field.
func fieldsPath(path object.Path) object.Path {
	field := object.At("fieldsV1")
	for _, step := range path {
		switch {
		case step.Identity != nil:
			field = field.Child("k:" + object.JSON(step.Identity))
		case step.InList:
			return field
		default:
			field = field.Child("f:" + step.Name)
		}
	}
	return field
}
