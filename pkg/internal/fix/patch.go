package fix

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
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
		after, err := p.doc.Apply(edit)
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
	if slices.ContainsFunc(p.guarded, path.HasPrefix) || path.Equal(lastOperation) {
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

// command writes the kubectl line that sends a patch of type json or merge.
func command(cluster *snapshot.Cluster, key object.Key, patchType string, patch any) string {
	return kubectl(cluster, key, []string{"patch"}, "--type", patchType, "-p", printable(object.JSON(patch)))
}

// Refresh is the command that makes Argo CD read an Application's source now, and not at its next poll.
func Refresh(hub *snapshot.Cluster, app object.Key) string {
	return kubectl(hub, app, []string{"annotate", "--overwrite"}, argocd.AnnotationRefresh+"=normal")
}

// kubectl writes a line that acts on one object.
func kubectl(cluster *snapshot.Cluster, key object.Key, verb []string, args ...string) string {
	kind, found := cluster.Catalog.With(kinds.BuiltIn().Kinds...).Find(key.GroupKind())
	if !found || kind.Plural == "" {
		kind.Plural = strings.ToLower(key.Kind)
	}
	words := append([]string{"kubectl"}, cluster.Flags...)
	if key.Namespace != "" {
		words = append(words, "-n", key.Namespace)
	}
	resource := strings.TrimSuffix(kind.Plural+"."+key.Group, ".") + "/" + key.Name
	return shellescape.QuoteCommand(slices.Concat(words, verb, []string{resource}, args))
}

// printable escapes what a terminal would act on, in a way that leaves JSON meaning the same.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) || r > 0xffff {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}
