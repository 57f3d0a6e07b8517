package fix

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/options"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/pause"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

var pausePath = argo.AnnotationPath(pause.Annotation)

// Pause stops automated sync so that no layer above turns it on again. Every step is a live patch,
// the outermost layer first, so that each is shielded before it is made.
func Pause(app *analysis.App, record pause.Record) (Trial, error) {
	s := &shield{draft: newDraft(app.World, app.Key), claimed: additionsOnRecord(app.World, object.Key{}), shielded: map[object.Key]bool{}}
	if err := s.protect(app.Key, []object.Path{argo.PathAutomated, pausePath}); err != nil {
		return Trial{}, err
	}
	for _, addition := range slices.Backward(s.additions) {
		if list := object.FromPointer(addition.List); indexOf(s.world.Doc(addition.Object), addition) < 0 {
			if err := s.write(addition.Object, checks.Direct, object.AppendTo(list, addition.Item)); err != nil {
				return Trial{}, err
			}
		}
	}
	record.Format, record.At, record.Additions = pause.Format, app.World.Now(), s.additions
	record.Automated, _ = app.Doc.ValueAt(argo.PathAutomated).Data.(map[string]any)
	edits := []object.Edit{object.RemoveAt(argo.PathAutomated), object.SetTo(pausePath, object.JSON(record))}
	if member, _ := s.world.Member(s.world.App(app.Key)); member != nil {
		for _, edit := range edits {
			if leaves, err := member.Leaves(app.Doc, edit); err == nil && !leaves {
				return Trial{}, fmt.Errorf("tried on a copy, %s still undid the change to %s", app.Set.Key, edit.Path)
			}
		}
	}
	if err := s.writeRepeatable(edits...); err != nil {
		return Trial{}, err
	}
	if app.Operating() {
		s.caution("a sync is already running, and a pause does not stop it; argocd app terminate-op does")
	}
	if len(s.additions) > 0 {
		s.caution("if a controller turns automated sync on again before it has seen the earlier steps, repeat the last one")
	}
	fix, err := s.finish("pause automated sync of " + app.Key.Name)
	return Trial{Fix: fix, World: s.world}, err
}

func (d *draft) writeRepeatable(edits ...object.Edit) error {
	d.writes = append(d.writes, write{repeatable: true}) // keeps the edits out of the step before
	err := d.write(d.app, checks.Direct, edits...)
	d.writes[len(d.writes)-1].repeatable = true
	d.writes = slices.DeleteFunc(d.writes, func(w write) bool { return len(w.Edits) == 0 })
	return err
}

// shield collects the exceptions that let a live change stand, layer by layer.
type shield struct {
	*draft
	additions []pause.Addition
	// claimed holds what pauses on record have added, which this one shares.
	claimed  []pause.Addition
	shielded map[object.Key]bool
}

func (s *shield) protect(key object.Key, fields []object.Path) error {
	owner := s.world.Owner(key)
	if owner.Unread {
		return fmt.Errorf("%s is managed by %s, which could not be read, so a pause would not hold", key, owner.Key)
	}
	var changed []object.Path
	if set := s.world.Set(owner.Key); set != nil {
		changed = s.exceptInSet(set, key, fields)
	} else if owner.Key != (object.Key{}) {
		changed = s.ignoreInParent(owner.Key, key, fields)
	}
	if len(changed) == 0 || s.shielded[owner.Key] {
		return nil
	}
	s.shielded[owner.Key] = true
	return s.protect(owner.Key, changed)
}

func pointers(fields []object.Path) []string {
	texts := make([]string, len(fields))
	for i, field := range fields {
		texts[i] = field.Pointer()
	}
	return texts
}

func (s *shield) exceptInSet(set *argo.Set, child object.Key, fields []object.Path) (changed []object.Path) {
	if !appset.Updates(set, s.world.Install(set.Key)) {
		return nil
	}
	// The annotation's name is this program's own. Without a pause on record, it is left from one
	// that was applied in part, and so is its exception.
	preserved := pause.Addition{Object: set.Key, List: argo.PathPreservedAnnotations.Pointer(), Item: pause.Annotation}
	leftover := indexOf(set.Doc, preserved) >= 0 && !slices.ContainsFunc(s.claimed, preserved.Same)
	inSpec := slices.DeleteFunc(slices.Clone(fields), pausePath.Equal)
	if s.add(set.Key, argo.PathExceptions, argo.Exception{Name: child.Name, JSONPointers: pointers(inSpec)}, leftover) {
		changed = append(changed, argo.PathExceptions)
	}
	if len(inSpec) < len(fields) && s.add(set.Key, argo.PathPreservedAnnotations, pause.Annotation, true) {
		changed = append(changed, argo.PathPreservedAnnotations)
	}
	return changed
}

func (s *shield) ignoreInParent(parent, child object.Key, fields []object.Path) (changed []object.Path) {
	if s.add(parent, argo.PathRules, argo.IgnoreRule{Group: child.Group, Kind: child.Kind, Namespace: child.Namespace, Name: child.Name, JSONPointers: pointers(fields)}, false) {
		changed = append(changed, argo.PathRules)
	}
	s.caution("until resume, Git's changes to %s of %s do not land", phrase.List(slices.DeleteFunc(slices.Clone(fields), pausePath.Equal)), child)
	if s.add(parent, argo.PathOptions, options.Respect, false) {
		changed = append(changed, argo.PathOptions)
		if len(s.base.App(parent).Spec.IgnoreDifferences) > 0 {
			s.caution("until resume, %s also applies to the other rules of %s", options.Respect, parent)
		}
	}
	return changed
}

// add notes an item that the pause needs, and reports whether it is the pause's to take away again.
// One that the user wrote is not.
func (s *shield) add(key object.Key, list object.Path, item any, always bool) bool {
	doc := s.world.Doc(key)
	addition := pause.Addition{Object: key, List: list.Pointer(), Item: object.Plain(item)}
	if slices.ContainsFunc(s.additions, addition.Same) {
		return true
	}
	if indexOf(doc, addition) >= 0 && !always && !slices.ContainsFunc(s.claimed, addition.Same) {
		return false
	}
	for depth := len(list); depth > 0 && !doc.Has(list[:depth]); depth-- {
		addition.Created = list[:depth].Pointer()
	}
	for _, other := range s.claimed {
		if other.Object == key && other.List == addition.List && other.Created != "" {
			addition.Created = other.Created
		}
	}
	s.additions = append(s.additions, addition)
	return true
}

func indexOf(doc object.Object, addition pause.Addition) int {
	items, _ := doc.ValueAt(object.FromPointer(addition.List)).Data.([]any)
	return slices.IndexFunc(items, func(item any) bool { return object.Equal(item, addition.Item) })
}

// additionsOnRecord lists what the pauses of all Applications but one have added.
func additionsOnRecord(world *analysis.World, but object.Key) []pause.Addition {
	var additions []pause.Addition
	for _, app := range world.Snapshot.Apps {
		if record, _ := pause.Read(app.Doc); record != nil && app.Key != but {
			additions = append(additions, record.Additions...)
		}
	}
	return additions
}
