package engine

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// FieldPaths lists the fields that trace and set may be asked about, for the first target. An Application has those
// of its schema too. Without a snapshot there are only those.
func FieldPaths(in Input) (paths []object.Path) {
	var doc object.Object
	version, isApplication := argocd.Newest, true
	if in.Snapshot != nil {
		q := newRequest(in)
		if len(q.subjects) == 0 {
			return nil
		}
		s := q.subjects[0]
		doc, version, isApplication = s.Doc, s.Install.Version, len(s.via) == 0
		if !isApplication {
			if resource := s.Resource(s.via[0]); resource == nil {
				return nil
			} else if doc = resource.Live; doc == nil {
				doc = resource.Target
			}
		}
	}
	object.Walk(map[string]any(doc), func(path object.Path, _ any) {
		if len(path) == 0 || path.Last() == object.LastApplied {
			return
		}
		if fix.Settable(path) ||
			(!isApplication && !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, path[0].Name)) {
			paths = append(paths, path)
		}
	})
	if isApplication {
		spec := object.At("spec")
		paths = append(paths, schemaPaths(spec, argocd.Schema(argocd.KindApplication).At(spec), version)...)
	}
	return paths
}

func schemaPaths(at object.Path, field *argocd.Field, version argocd.Version) (paths []object.Path) {
	switch {
	case !version.Has(field.Exists):
		return nil
	case len(field.Fields) == 0:
		return []object.Path{at}
	}
	for _, key := range field.Keys() {
		paths = append(paths, schemaPaths(at.Child(key), field.Fields[key], version)...)
	}
	return paths
}
