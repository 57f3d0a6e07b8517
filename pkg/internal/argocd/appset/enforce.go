package appset

import (
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// alwaysPreserved are the annotations that the controller leaves on every Application.
var alwaysPreserved = []string{"notified.notifications.argoproj.io", argocd.AnnotationRefresh,
	"argocd.argoproj.io/hydrate"}

// Updates reports whether the controller writes to the set's existing Applications.
func Updates(set *argocd.ApplicationSet, install *argocd.Install) bool {
	return install.SetPolicy(set).AllowUpdate() && !install.Enabled(argocd.ParamSetDryRun)
}

// RevertsEveryEdit reports whether the controller undoes every edit to the spec of the set's Applications.
func RevertsEveryEdit(set *argocd.ApplicationSet, install *argocd.Install) bool {
	return len(set.Spec.IgnoreApplicationDifferences) == 0 && Updates(set, install)
}

// Preserved lists the labels and annotations whose live value beats the template's.
func Preserved(set *argocd.ApplicationSet, install *argocd.Install) []object.Path {
	var paths []object.Path
	for _, name := range slices.Concat(alwaysPreserved, set.Spec.PreservedFields.Annotations,
		install.Names(argocd.ParamPreservedAnnotations)) {
		paths = append(paths, argocd.AnnotationPath(name))
	}
	for _, name := range slices.Concat(set.Spec.PreservedFields.Labels, install.Names(argocd.ParamPreservedLabels)) {
		paths = append(paths, object.At("metadata", "labels", name))
	}
	return paths
}

// IgnoreRule is an ignoreApplicationDifferences entry as the rule that the controller makes of it.
func IgnoreRule(ignored argocd.IgnoreApplicationDifference) ignorediff.Rule {
	return ignorediff.Rule{IgnoreRule: ignored.ToApplicationResourceIgnoreDifferences()}
}

// Reconcile returns a live Application as the controller would leave it. It follows the controller:
// strip the exceptions from both sides, and send a merge patch from one to the other.
func (m *Generated) Reconcile(live object.Object) (object.Object, error) {
	set, install := m.rendering.Set, m.rendering.inputs.Install
	if !Updates(set, install) {
		return live, nil
	}
	generated, err := m.Render()
	if err != nil {
		return nil, err
	}
	var edits []object.Edit
	for _, pointer := range []string{"/spec", "/metadata/labels", "/metadata/annotations", "/metadata/finalizers"} {
		owned := object.FromPointer(pointer)
		edits = append(edits, object.Become(owned, generated.ValueAt(owned)))
	}
	for _, path := range Preserved(set, install) {
		if value := live.ValueAt(path); value.Present {
			edits = append(edits, object.Become(path, value))
		}
	}
	wanted, err := live.Apply(edits...)
	if err != nil {
		return nil, err
	}
	var ignores []argocd.IgnoreRule
	for _, ignored := range set.Spec.IgnoreApplicationDifferences {
		ignores = append(ignores, IgnoreRule(ignored).IgnoreRule)
	}
	side := func(o object.Object) []byte {
		if install.Version.Has(argocd.WipesEmptyLeftovers) {
			return []byte(object.JSON(withoutZeros(ignorediff.Strip(collapsed(o), ignores...))))
		}
		return []byte(object.JSON(collapsed(ignorediff.Strip(o, ignores...))))
	}
	patch, err := jsonpatch.CreateMergePatch(side(live), side(wanted))
	if err != nil {
		return nil, err
	}
	return mergePatched(live, patch)
}

func mergePatched(o object.Object, patch []byte) (object.Object, error) {
	merged, err := jsonpatch.MergePatch([]byte(object.JSON(o)), patch)
	if err != nil {
		return nil, err
	}
	return object.Decode(merged)
}

// collapsed drops the empty maps that Argo CD's normalisation of a spec drops.
func collapsed(app object.Object) object.Object {
	app = withoutZeros(app)
	source := app.Map("spec", "source")
	for name, parent := range map[string]object.Object{
		"syncPolicy": app.Map("spec"), "helm": source, "kustomize": source, "directory": source,
	} {
		if object.IsEmpty(parent[name]) {
			delete(parent, name)
		}
	}
	return app
}

// withoutZeros drops what a round trip through Argo CD's types drops. An empty struct stays, as
// `automated: {}` must, and so does `enabled: false`.
func withoutZeros(app object.Object) object.Object {
	var edits []object.Edit
	schema := argocd.Schema(argocd.KindApplication)
	object.Walk(app, func(path object.Path, value any) {
		field := schema.At(path)
		if field != nil && field.Shape != argocd.Free && field.Fields == nil && object.IsEmpty(value) &&
			schema.At(path.Parent()).Fields != nil && path.Last() != "enabled" {
			edits = append(edits, object.RemoveAt(path))
		}
	})
	bare, err := app.Apply(edits...)
	if err != nil {
		return app.Clone()
	}
	return bare
}

// Same reports whether two versions of an Application agree on a field, as Argo CD's types see it.
func Same(a, b object.Object, field object.Path) bool {
	return collapsed(a).ValueAt(field).Equal(collapsed(b).ValueAt(field))
}

// Changes lists where two versions of an Application differ, as Argo CD's types see it.
func Changes(before, after object.Object) []object.Difference {
	return object.Diff(collapsed(before), collapsed(after))
}

// KeepsEdit reports whether the controller lets an edit to the live Application stand.
func (m *Generated) KeepsEdit(live object.Object, edit object.Edit) (bool, error) {
	edited, err := live.Apply(edit)
	if err != nil {
		return false, err
	}
	enforced, err := m.Reconcile(edited)
	if err != nil {
		return false, err
	}
	field := edit.Path.Positional()
	if edit.Verb == object.Remove && field[len(field)-1].InList {
		field = field.Parent()
	}
	return Same(edited, enforced, field), nil
}

// Confirm checks the rendering against the live Application, around one field.
func (m *Generated) Confirm(live object.Object, field object.Path) error {
	if list, inList := field.FirstList(); inList {
		field = list
	}
	enforced, err := m.Reconcile(live)
	if err == nil && !Same(live, enforced, field) {
		err = fmt.Errorf("%s of %s is not what %s renders here, so its controller is behind or reads other inputs",
			field, m.Name, m.rendering.Set.Key)
	}
	return err
}

// Follow returns a live Application after its set changes from one version to another. It carries
// over only what the change alters, so a field that could not be rendered stays as it is.
func Follow(live object.Object, before, after *Generated) (object.Object, error) {
	old, err := before.Reconcile(live)
	if err != nil {
		old = live // the change may be what repairs the set
	}
	changed, err := after.Reconcile(live)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.CreateMergePatch([]byte(object.JSON(old)), []byte(object.JSON(changed)))
	if err != nil {
		return nil, err
	}
	return mergePatched(live, patch)
}
