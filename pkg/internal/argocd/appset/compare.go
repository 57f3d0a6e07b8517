package appset

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// SameAs reports whether two members are sure to render alike, which spares rendering them.
func (m *Generated) SameAs(other *Generated) bool {
	return other != nil && m.Generator == other.Generator && reflect.DeepEqual(m.Params, other.Params) &&
		sameTemplates(m.rendering, other.rendering, m.Generator)
}

func sameTemplates(a, b *Rendering, generator int) bool {
	return reflect.DeepEqual(a.Set.Spec, b.Set.Spec) && object.Equal(a.template(generator), b.template(generator))
}

// SameOutput reports whether two renderings of a set are sure to give the same Applications.
func SameOutput(before, after *Rendering) bool {
	for generator := range after.Unrunnable {
		if !sameTemplates(before, after, generator) {
			return false
		}
	}
	return len(before.Unrunnable) == len(after.Unrunnable) &&
		slices.EqualFunc(before.Applications, after.Applications, (*Generated).SameAs)
}

// FailureSince is Failure for the members that have changed, with the controller's refusal of a name that is
// generated twice.
// Mirrors validateGeneratedApplications in applicationset/controllers/applicationset_controller.go.
func (r *Rendering) FailureSince(before *Rendering) error {
	for _, member := range r.Applications {
		if r.byName[member.Name] != member {
			return fmt.Errorf("it generates the name %s twice", member.Name)
		} else if member.SameAs(before.Named(member.Name)) {
			continue
		} else if _, err := member.Render(); err != nil {
			return err
		}
	}
	return nil
}

// OwnedBy returns a generated Application with the reference to its set that the controller adds.
func OwnedBy(set object.Key, app object.Object) object.Object {
	owner := map[string]any{"apiVersion": argocd.Group + "/v1alpha1", "kind": set.Kind, "name": set.Name}
	if owned, err := app.Apply(object.SetTo(object.At("metadata", "ownerReferences"), []any{owner})); err == nil {
		return owned
	}
	return app
}
