// Package fix turns what a check wants into steps at the layer that owns each value, and tries them
// on a copy of the snapshot.
package fix

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// draft is a fix in the making: a world with the changes made, and the writes that make them.
type draft struct {
	base, model *analysis.Model
	// app is the Application that the fix is for.
	app      object.Key
	writes   []write
	cautions []string
	// affected holds each Application that the fix may change.
	affected map[object.Key]bool
	// unverified is set when some effect could not be played on the copy.
	unverified  bool
	destructive bool
	// inCheckout is set when a checkout turned out to hold a change already.
	inCheckout bool
	// blocker is why the steps cannot simply be run, if they cannot.
	blocker error
}

// write is edits to one object, at the layer where they belong.
type write struct {
	checks.Change
	before object.Object
	// repeatable is sent as a merge patch with no tests, so that sending it twice does no harm.
	repeatable bool
	// ready is the step for a write that is not to an object: a file that a generator reads.
	ready *report.Step
}

func newDraft(model *analysis.Model, app object.Key) *draft {
	return &draft{base: model, model: model.Fork(), app: app, affected: map[object.Key]bool{}}
}

func (d *draft) fork() *draft {
	fork := *d
	fork.model, fork.writes, fork.cautions, fork.affected = d.model.Fork(), slices.Clone(d.writes),
		slices.Clone(d.cautions), maps.Clone(d.affected)
	return &fork
}

func (d *draft) caution(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.cautions, text) {
		d.cautions = append(d.cautions, text)
	}
}

func (d *draft) block(reason error) {
	if d.blocker == nil {
		d.blocker = reason
	}
}

// change makes a change in the copy, at the layer that owns it.
func (d *draft) change(c checks.Change) error {
	if c.Layer == checks.InGit || c.Layer == checks.OnLive {
		return d.changeResource(c)
	}
	for _, edit := range c.Edits {
		var err error
		if app := d.model.App(c.Key); c.Layer == checks.Owned && app != nil && d.model.SetOf(app) != nil {
			err = d.lift(c.Key, edit, false)
		} else {
			err = d.write(c.Key, c.Layer, edit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) record(c checks.Change, before object.Object) {
	if last := len(d.writes) - 1; last >= 0 && d.writes[last].Key == c.Key && d.writes[last].Layer == c.Layer &&
		!d.writes[last].repeatable {
		d.writes[last].Edits = slices.Concat(d.writes[last].Edits, c.Edits)
		return
	}
	d.writes = append(d.writes, write{Change: c, before: before})
}

// write edits an Application, a set or argocd-cm as it stands, and lets a set's Applications follow.
func (d *draft) write(key object.Key, route checks.Layer, edits ...object.Edit) error {
	before, oldSet := d.model.Doc(key), d.model.Set(key)
	if before == nil {
		return fmt.Errorf("%s was not read", key)
	}
	after, err := before.Apply(edits...)
	if err != nil {
		return err
	}
	if err := d.model.PutDoc(key, after); err != nil {
		return err
	}
	d.record(checks.Change{Key: key, Edits: edits, Layer: route}, before)
	if oldSet != nil {
		return d.regenerate(oldSet, d.model.Set(key), edits)
	}
	if argocd.IsApplication(key) {
		d.affected[key] = true
	}
	return nil
}

func (d *draft) regenerate(before, after *argocd.ApplicationSet, edits []object.Edit) error {
	children := d.model.Children(before.Key)
	shared := sharedEdits(before, d.model.Install(before.Key), edits)
	for _, child := range children {
		doc, err := child.Doc.Apply(shared...)
		if shared == nil || err != nil {
			doc, err = d.follow(child, before, after)
		}
		if err != nil {
			return fmt.Errorf("%s would no longer render: %w", child.Key, err)
		}
		if !object.Equal(doc, child.Doc) {
			d.affected[child.Key] = true
			if err := d.model.PutDoc(child.Key, doc); err != nil {
				return err
			}
		}
	}
	for _, listed := range before.Status.Resources {
		key := argocd.ApplicationKey(before.Key.Namespace, listed.Name)
		if d.model.App(key) == nil && (shared != nil || d.rendersDifferently(listed.Name, before, after, edits)) {
			d.affected[key] = true
		}
	}
	return nil
}

// sharedEdits returns edits to a template as edits to its Applications, when nothing can make them
// differ from one to the next. That spares rendering each Application of a large set.
func sharedEdits(set *argocd.ApplicationSet, install *argocd.Install, edits []object.Edit) []object.Edit {
	ownTemplate := func(generator any) bool {
		_, has := object.At(appset.GeneratorType(generator), "template", "spec").In(generator)
		return has
	}
	if !appset.RevertsEveryEdit(set, install) || set.Spec.TemplatePatch != "" || install.UsesRollingSync(set) ||
		slices.ContainsFunc(set.Doc.List("spec", "generators"), ownTemplate) {
		return nil
	}
	var shared []object.Edit
	for _, edit := range edits {
		if !edit.Path.HasPrefix(argocd.PathTemplate.Child("spec")) || argocd.Templated(edit.Value) {
			return nil
		}
		edit.Path = edit.Path[len(argocd.PathTemplate):]
		shared = append(shared, edit)
	}
	return shared
}

func (d *draft) follow(child *snapshot.App, before, after *argocd.ApplicationSet) (object.Object, error) {
	member, err := d.model.Rendering(before).Application(child.Application)
	if err != nil {
		return child.Doc, nil //nolint:nilerr // the set does not produce it now, so the change cannot reach it
	}
	twin, survives := member.In(d.model.Rendering(after))
	if !survives {
		return nil, errors.Join(errors.New("the set would delete it"), d.model.Rendering(after).Err)
	}
	return appset.Follow(child.Doc, member, twin)
}

// rendersDifferently judges an Application of the set that was not read.
func (d *draft) rendersDifferently(name string, before, after *argocd.ApplicationSet, edits []object.Edit) bool {
	render := func(set *argocd.ApplicationSet) object.Object {
		at := slices.IndexFunc(d.model.Rendering(set).Applications, func(m *appset.Generated) bool {
			return m.Name == name
		})
		if at < 0 {
			return nil
		}
		app, _ := d.model.Rendering(set).Applications[at].Render()
		return app
	}
	if old := render(before); old != nil {
		return !object.Equal(old, render(after))
	}
	return slices.ContainsFunc(edits, func(e object.Edit) bool {
		return e.Path.HasPrefix(argocd.PathTemplate) || e.Path.Equal(argocd.PathTemplatePatch)
	})
}

// editApp replaces the draft's Application with a copy whose lists may be changed.
func (d *draft) editApp() *snapshot.App {
	app := *d.model.App(d.app)
	application := *app.Application
	application.Status.Resources = slices.Clone(application.Status.Resources)
	app.Application, app.Resources = &application, slices.Clone(app.Resources)
	d.model.PutApp(&app)
	return &app
}

func forget(app *snapshot.App, key object.Key) {
	app.Resources = slices.DeleteFunc(app.Resources, func(r snapshot.Resource) bool { return r.Key == key })
	app.Status.Resources = slices.DeleteFunc(app.Status.Resources, func(r argocd.ResourceStatus) bool {
		return r.Key == key
	})
}

// changeResource edits a manifest or a live object of the draft's Application.
func (d *draft) changeResource(c checks.Change) (err error) {
	app := d.editApp()
	at := slices.IndexFunc(app.Resources, func(r snapshot.Resource) bool { return r.Key == c.Key })
	if at < 0 {
		return fmt.Errorf("%s was not read", c.Key)
	}
	if c.Key.IsSecret() && slices.ContainsFunc(c.Edits, func(e object.Edit) bool {
		return e.Verb != object.Remove && !isArgoAnnotation(e.Path)
	}) {
		return errors.New("it would print a Secret's value; copy that to its source by hand")
	}
	d.affected[d.app] = true
	resource := &app.Resources[at]
	side := &resource.Live
	if c.Layer == checks.InGit {
		side = &resource.Target
	}
	if *side == nil {
		d.unverified = true
		d.record(c, resource.Live.LastApplied())
		return nil
	}
	d.record(c, *side)
	if *side, err = side.Apply(c.Edits...); err != nil {
		return err
	}
	if recorded := resource.Recorded; c.Layer == checks.InGit && recorded != nil && recorded.Live != nil {
		predicted, err := recorded.Predicted.Apply(c.Edits...)
		resource.Recorded = &snapshot.Comparison{Live: recorded.Live, Predicted: predicted}
		return err
	}
	resource.Recorded = nil
	if _, marked := d.model.Install(d.app).Tracking(resource.Live).TrackedBy(resource.Live); !marked &&
		resource.Target == nil {
		forget(app, c.Key)
	}
	return nil
}

func isArgoAnnotation(path object.Path) bool {
	return slices.ContainsFunc([]string{argocd.AnnotationSyncOptions, argocd.AnnotationCompareOptions,
		argocd.AnnotationIgnoreDifferences},
		func(name string) bool { return path.Equal(argocd.AnnotationPath(name)) })
}
