// Package jsonpatch turns edits into RFC 6902 operations, and builds the tests that make a stale patch fail. No
// operation that it builds from an object contains a credential.
package jsonpatch

import (
	"encoding/json"
	"errors"
	"slices"

	mergepatch "github.com/evanphx/json-patch/v5"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// ErrCredential is the error for an edit whose value must not appear in a command or a diff.
var ErrCredential = errors.New("the value to write holds a credential, which is never printed")

// Paths that several kinds of step patch or test.
var (
	// PathOperation is where a sync is requested on an Application.
	PathOperation = object.At("operation")
	// PathOperationState is the state of the last sync. It is read only in part, so a patch cannot test it whole.
	PathOperationState = object.At("status", "operationState")
	// PathFinalizers is the list of an object's finalizers.
	PathFinalizers = object.At("metadata", "finalizers")
)

// patcher collects the operations of one patch.
type patcher struct {
	// doc is the object as the operations so far leave it.
	doc object.Object
	ops []report.Operation
	// guarded lists the paths that have a test already.
	guarded object.PathSet
}

// FromEdits returns the operations that make edits to an object. Each comes after a test that fails if the object has
// changed at that place since it was read.
func FromEdits(doc object.Object, edits []object.Edit) ([]report.Operation, error) {
	p := &patcher{doc: doc, ops: []report.Operation{}}
	for len(edits) > 0 {
		batch := edits[:max(leadingReplacements(p.doc, edits), 1)]
		edits = edits[len(batch):]
		if slices.ContainsFunc(batch, func(e object.Edit) bool { return !redact.Printable(p.doc, e.Path, e.Value) }) {
			return nil, ErrCredential
		}
		after, err := p.doc.With(batch...)
		if err != nil {
			return nil, err
		}
		for _, edit := range batch {
			p.add(edit, after)
		}
		p.doc = after
	}
	return p.ops, nil
}

// leadingReplacements counts the first edits that each replace another value outside any list. Those do not affect each
// other, so one copy of the object serves them all.
func leadingReplacements(doc object.Object, edits []object.Edit) int {
	edited := &object.PathSet{}
	for i, edit := range edits {
		if _, inList := edit.Path.Within(doc).FirstList(); inList || edit.Verb != object.Set ||
			doc.ValueAt(edit.Path).Data == nil || edited.Overlaps(edit.Path) {
			return i
		}
		edited.Add(edit.Path)
	}
	return len(edits)
}

// add appends the operations for one edit. after is the object with that edit.
func (p *patcher) add(edit object.Edit, after object.Object) {
	path := edit.Path.Within(p.doc).Within(after).Positional()
	if edit.Verb == object.Remove {
		if p.doc.Has(edit.Path) {
			path = edit.Path.Within(p.doc).Positional()
			p.guard(path)
			p.emit("remove", path.Pointer(), nil)
		}
		return
	}
	// JSON Patch creates no parents, so the outermost missing one is added whole.
	for depth := range path {
		outer := path[:depth+1]
		isNewItem := path[depth].InList && depth == len(path)-1 && !p.doc.Has(edit.Path)
		if p.doc.ValueAt(outer).Data == nil || isNewItem {
			if path[depth].InList {
				p.guard(outer.Parent())
			} else {
				p.guard(outer)
			}
			p.emit("add", outer.Pointer(), after.ValueAt(outer).Data)
			return
		}
	}
	p.guard(path)
	if edit.Verb == object.Append {
		p.emit("add", path.Pointer()+"/-", edit.Value)
	} else {
		p.emit("replace", path.Pointer(), edit.Value)
	}
}

// guard tests the outermost list item on the path that is short enough to read, and failing that the
// value itself. The API server passes a test for null on an absent key.
func (p *patcher) guard(path object.Path) {
	const readable = 400
	if p.guarded.Covers(path) || isUntestable(path) {
		return
	}
	for depth, step := range path.Within(p.doc) {
		at := path[:depth+1]
		value := p.doc.ValueAt(at).Data
		last := depth == len(path)-1
		isShortItem := step.InList && len(object.JSON(value)) <= readable
		if (last || isShortItem) && assertable(p.doc, at) {
			p.emit("test", at.Pointer(), value)
			p.guarded.Add(at)
			return
		}
		object.Walk(step.Identity, func(key object.Path, value any) {
			if len(key) > 0 && assertable(p.doc, at.Join(key)) {
				p.emit("test", at.Join(key).Pointer(), value)
			}
		})
	}
}

func (p *patcher) emit(op, pointer string, value any) {
	operation := report.Operation{Op: op, Path: pointer}
	if op != "remove" {
		operation.Value = json.RawMessage(object.JSON(value))
	}
	p.ops = append(p.ops, operation)
}

// isUntestable is true of a value that was read only in part, or that is too long to print twice.
func isUntestable(path object.Path) bool {
	return path.Equal(PathOperationState) || path.Equal(argocd.AnnotationPath(object.LastApplied))
}

// TestsIn returns the tests of a patch that an object passes as it is. The patch's other tests pass only after one of
// its own edits.
func TestsIn(patch []report.Operation, doc object.Object) []report.Operation {
	return slices.DeleteFunc(slices.Clone(patch), func(op report.Operation) bool { return !Passes(doc, op) })
}

// Add returns the operation that adds a value.
func Add(path object.Path, value any) report.Operation {
	return report.Operation{Op: "add", Path: path.Pointer(), Value: json.RawMessage(object.JSON(value))}
}

// Merge returns the JSON Merge Patch between two objects. Unlike a JSON Patch it creates a missing map of annotations,
// but it can test nothing. It is for the argocd command, whose patches are not atomic anyway.
func Merge(before, after object.Object) json.RawMessage {
	// This fails only for a document that is not an object.
	patch, _ := mergepatch.CreateMergePatch([]byte(object.JSON(before)), []byte(object.JSON(after)))
	return patch
}

// ToEdit turns an operation back into an edit. within is the place of the patched object in its YAML document.
func ToEdit(operation report.Operation, within object.Path) object.Edit {
	var value any
	_ = kjson.Unmarshal(operation.Value, &value) // a removal has none
	switch path := within.Join(object.FromPointer(operation.Path)); {
	case operation.Op == "remove":
		return object.RemoveAt(path)
	case path.Last() == "-":
		return object.AppendTo(path.Parent(), value)
	default:
		return object.SetTo(path, value)
	}
}
