package fix

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var errCredential = errors.New("the value to write holds a credential, which is never printed")

// patcher turns edits into RFC 6902 operations, each behind a test that fails if the object has
// changed there since it was read.
type patcher struct {
	doc     object.Object
	ops     []report.Operation
	guarded []object.Path
}

func operations(doc object.Object, edits []object.Edit) ([]report.Operation, error) {
	p := &patcher{doc: doc, ops: []report.Operation{}}
	for _, edit := range edits {
		if redact.Masked(edit.Value) {
			return nil, errCredential
		}
		after, err := p.doc.With(edit)
		if err != nil {
			return nil, err
		}
		p.add(edit, after)
		p.doc = after
	}
	return p.ops, nil
}

func (p *patcher) add(edit object.Edit, after object.Object) {
	path := edit.Path.Within(p.doc).Within(after).Positional()
	if edit.Verb == object.Remove {
		if path = edit.Path.Within(p.doc).Positional(); p.doc.Has(edit.Path) {
			p.guard(path)
			p.emit("remove", path.Pointer(), nil)
		}
		return
	}
	// JSON Patch creates no parents, so the outermost missing one is added whole.
	for depth := range path {
		if outer := path[:depth+1]; p.doc.ValueAt(outer).Data == nil ||
			(path[depth].InList && depth == len(path)-1 && !p.doc.Has(edit.Path)) {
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
	if slices.ContainsFunc(p.guarded, path.HasPrefix) || isUntestable(p.doc, path) {
		return
	}
	for depth, step := range path.Within(p.doc) {
		at := path[:depth+1]
		value := p.doc.ValueAt(at).Data
		last := depth == len(path)-1
		if (last || (step.InList && len(object.JSON(value)) <= readable)) && !redact.Masked(value) {
			p.emit("test", at.Pointer(), value)
			p.guarded = append(p.guarded, at)
			return
		}
		object.Walk(step.Identity, func(key object.Path, value any) {
			if len(key) > 0 {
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

// isUntestable is true of a value that was masked or read only in part, or that is too long to print twice.
func isUntestable(doc object.Object, path object.Path) bool {
	return path.Equal(lastOperation) || path.Equal(argocd.AnnotationPath(object.LastApplied)) ||
		(doc.Key().IsSecret() && !isArgoAnnotation(path))
}

func testOf(path object.Path, value any) report.Operation {
	return report.Operation{Op: "test", Path: path.Pointer(), Value: json.RawMessage(object.JSON(value))}
}

// arrived returns tests that an object passes once it has changed as from before to after, and not until then.
func arrived(before, after object.Object) (tests []report.Operation) {
	if argocd.IsApplication(after.Key()) {
		before, after = argocd.Normalized(before), argocd.Normalized(after)
	}
	for _, difference := range object.Diff(before, after) {
		path := difference.Path.Positional()
		if list, inList := path.FirstList(); inList && !difference.Right.Present {
			path = list
		}
		// A test for null needs the map around its key.
		for !after.Has(path) && len(path) > 1 && object.IsEmpty(after.ValueAt(path.Parent()).Data) {
			path = path.Parent()
		}
		was, _ := before.ValueAt(path).Data.([]any)
		items, _ := after.ValueAt(path).Data.([]any)
		switch value := after.ValueAt(path).Data; {
		case redact.Masked(value) || (value != nil && after.Key().IsSecret() && !isArgoAnnotation(path)):
		case len(items) > len(was):
			// Each new item is tested alone, so that one that is appended later does not undo this.
			for i := len(was); i < len(items); i++ {
				tests = append(tests, testOf(path.Item(i), items[i]))
			}
		default:
			tests = append(tests, testOf(path, value))
		}
	}
	return slices.CompactFunc(tests, func(a, b report.Operation) bool { return a.Path == b.Path })
}
