package jsonpatch

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var pathUID = object.At("metadata", "uid")

// IsArgoAnnotation reports whether a path is an annotation that gives Argo CD options for one object. Such a value is
// no credential, even on a Secret.
func IsArgoAnnotation(path object.Path) bool {
	return slices.ContainsFunc([]string{argocd.AnnotationSyncOptions, argocd.AnnotationCompareOptions,
		argocd.AnnotationIgnoreDifferences},
		func(name string) bool { return path.Equal(argocd.AnnotationPath(name)) })
}

// assertable reports whether a command may quote the value at a path. Every test of a value that a user wrote passes
// through here, because a step that would print a credential is withheld.
func assertable(doc object.Object, path object.Path) bool {
	isPublic := IsArgoAnnotation(path) || path.Equal(pathUID) || path.HasPrefix(PathFinalizers)
	if doc.Key().IsSecret() && !isPublic {
		return false
	}
	return redact.Printable(doc, path, doc.ValueAt(path).Data)
}

// Test returns the operation that tests a value. A test for nil passes where the key is absent.
func Test(path object.Path, value any) report.Operation {
	return report.Operation{Op: "test", Path: path.Pointer(), Value: json.RawMessage(object.JSON(value))}
}

// Unchanged returns tests that an object passes while it has the values that doc has at these paths. A map or list
// that is too long, or that has a credential in it, is tested by its other parts.
func Unchanged(doc object.Object, paths ...object.Path) (tests []report.Operation) {
	const longest = 4096
	for _, path := range paths {
		path = NearestTestable(doc, path)
		value := doc.ValueAt(path).Data
		if assertable(doc, path) && len(object.JSON(value)) <= longest {
			tests = append(tests, Test(path, value))
			continue
		}
		switch parts := value.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(parts)) {
				tests = append(tests, Unchanged(doc, path.Child(name))...)
			}
		case []any:
			for i := range parts {
				tests = append(tests, Unchanged(doc, path.Item(i))...)
			}
		}
	}
	return AppendNew(nil, tests...)
}

// NearestTestable shortens a path that the object lacks to one that can be tested. JSON Patch can test that a map lacks
// a key, but not that a list lacks an item, nor anything below a missing key.
func NearestTestable(doc object.Object, path object.Path) object.Path {
	for len(path) > 1 && !doc.Has(path) && (path[len(path)-1].InList || !doc.Has(path.Parent())) {
		path = path.Parent()
	}
	return path.Within(doc).Positional()
}

// AppendNew adds the tests that no earlier one covers.
func AppendNew(tests []report.Operation, more ...report.Operation) []report.Operation {
	tested := &object.PathSet{}
	for _, test := range tests {
		tested.Add(object.FromPointer(test.Path))
	}
	for _, test := range more {
		if path := object.FromPointer(test.Path); !tested.Covers(path) {
			tests = append(tests, test)
			tested.Add(path)
		}
	}
	return tests
}

// Passes reports whether an operation is a test that succeeds on an object.
func Passes(doc object.Object, op report.Operation) bool {
	path := object.FromPointer(op.Path).Within(doc)
	return op.Op == "test" && doc.Has(path.Parent()) && object.JSON(doc.ValueAt(path).Data) == string(op.Value)
}

// SameUID returns the test that tells an object from a later one of the same name.
func SameUID(doc object.Object) []report.Operation {
	if !doc.Has(pathUID) {
		return nil
	}
	return Unchanged(doc, pathUID)
}

// Arrived returns tests that an object passes once it has changed as from before to after, and not until then.
func Arrived(before, after object.Object) (tests []report.Operation) {
	if argocd.IsApplication(after.Key()) {
		before = argocd.Normalized(before)
		after = argocd.Normalized(after)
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
		case value != nil && !assertable(after, path):
			// The value is a credential, so it gets no test.
		case len(items) > len(was):
			// Each new item is tested alone, so that one that is appended later does not undo this.
			for i := len(was); i < len(items); i++ {
				tests = append(tests, Test(path.Item(i), items[i]))
			}
		default:
			tests = append(tests, Test(path, value))
		}
	}
	return slices.CompactFunc(tests, func(a, b report.Operation) bool { return a.Path == b.Path })
}
