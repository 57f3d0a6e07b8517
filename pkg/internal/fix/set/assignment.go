package set

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// assignmentPattern splits an assignment at the first = or := that is outside quotes.
var assignmentPattern = regexp.MustCompile(`(?s)^((?:[^="]|"(?:[^"\\]|\\.)*")+?)(:?=)(.*)$`)

// assignment is PATH=VALUE or PATH:=JSON, as the user typed it.
type assignment struct {
	path   object.Path
	value  string
	isJSON bool
}

func splitAssignment(text string) (assignment, error) {
	parts := assignmentPattern.FindStringSubmatch(text)
	if parts == nil {
		return assignment{}, fmt.Errorf("%q is not PATH=VALUE or PATH:=JSON", text)
	}
	path, err := object.ParsePath(parts[1])
	if err != nil {
		return assignment{}, err
	}
	return assignment{path: path, value: parts[3], isJSON: parts[2] == ":="}, nil
}

// edit returns the edit that makes the assignment to a field of this shape in doc.
func (a assignment) edit(doc object.Object, shape argocd.Shape) (object.Edit, error) {
	var value any
	var err error
	if a.isJSON {
		err = kjson.Unmarshal([]byte(a.value), &value)
	} else {
		value, err = typed(a.value, shape, doc.ValueAt(a.path).Data)
	}
	if err != nil {
		return object.Edit{}, fmt.Errorf("%s: %w", a.path, err)
	}
	if value == nil {
		return object.RemoveAt(a.path), nil
	}
	return object.SetTo(a.path, value), nil
}

// ParseAssignment reads an assignment to a field of an Application. In PATH=VALUE the schema decides the type, and in
// PATH:=JSON null removes the field.
func ParseAssignment(text string, app object.Object, version argocd.Version) (object.Edit, error) {
	a, err := splitAssignment(text)
	if err != nil {
		return object.Edit{}, err
	}
	field, err := ApplicationField(a.path, version)
	if err != nil {
		return object.Edit{}, err
	}
	if !Settable(a.path) {
		return object.Edit{},
			fmt.Errorf("%s cannot be set; only the spec, labels, annotations and finalizers can", a.path)
	}
	edit, err := a.edit(app, field.Shape)
	if err != nil || edit.Verb != object.Set {
		return edit, err
	}
	if err := field.Check(edit.Value); err != nil {
		return edit, fmt.Errorf("%s: %w", edit.Path, err)
	}
	edit.Path = edit.Path.Within(app)
	return addingItem(app, edit), nil
}

// ParseFieldAssignment is ParseAssignment for an object that an Application deploys.
func ParseFieldAssignment(text string, resource *drift.Resource) (object.Edit, error) {
	a, err := splitAssignment(text)
	if err != nil {
		return object.Edit{}, err
	}
	doc := resource.Live
	if doc == nil {
		doc = resource.Target
	}
	a.path = kinds.InFull(doc, a.path)
	shape, err := fieldShape(resource, withItem(doc, a.path), a)
	if err != nil {
		return object.Edit{}, err
	}
	edit, err := a.edit(doc, shape)
	if err != nil {
		return object.Edit{}, err
	}
	edit.Path = edit.Path.Within(doc)
	return addingItem(doc, edit), nil
}

// lacksItem reports whether a path leads to a field of a named list item that an object does not have.
func lacksItem(doc object.Object, path object.Path) bool {
	return len(path) > 1 && path[len(path)-2].Identity != nil && !doc.Has(path.Parent())
}

// withItem returns the object with such an item added, so that its fields can be looked up.
func withItem(doc object.Object, path object.Path) object.Object {
	if !lacksItem(doc, path) {
		return doc
	}
	if added, err := doc.With(object.SetTo(path.Parent(), path[len(path)-2].Identity)); err == nil {
		return added
	}
	return doc
}

// addingItem returns an edit inside such an item as the edit that adds the item.
func addingItem(doc object.Object, edit object.Edit) object.Edit {
	if edit.Verb != object.Set || !lacksItem(doc, edit.Path) {
		return edit
	}
	at := len(edit.Path) - 2
	item := maps.Clone(edit.Path[at].Identity)
	item[edit.Path.Last()] = edit.Value
	return object.AppendTo(edit.Path[:at], item)
}

// fieldShape returns the type that an assignment's value must have in an object, or an error if Git cannot set the
// field. Where a field takes a number or a string, the value decides.
func fieldShape(resource *drift.Resource, doc object.Object, a assignment) (argocd.Shape, error) {
	path := a.path
	samples := kinds.Samples(doc, resource.Schema(), path)
	takes := func(sample any) bool {
		return slices.ContainsFunc(samples, func(s any) bool { return reflect.TypeOf(s) == reflect.TypeOf(sample) })
	}
	_, err := strconv.Atoi(a.value)
	isNumber := err == nil
	inMetadata := path[0].Name == "metadata"
	serverOwned := path[0].Name == "status" || kinds.IsServerOwned(resource.Key, path, doc.ValueAt(path).Data)
	switch {
	case serverOwned || (inMetadata && !Settable(path)):
		return argocd.Free, fmt.Errorf("%s of %s cannot be set from Git", path, resource.Key)
	case len(samples) == 0 && !doc.Has(path):
		return argocd.Free, fmt.Errorf("%s has no field %s", resource.Key, path)
	case inMetadata && len(path) == 3: // a label, an annotation or a finalizer
		return argocd.String, nil
	case len(samples) == 0 || (takes("") && takes(true)): // the schema does not say
		return argocd.Free, nil
	case takes(int64(0)) && (isNumber || !takes("")):
		return argocd.Integer, nil
	case takes(true):
		return argocd.Boolean, nil
	case takes(""):
		return argocd.String, nil
	case takes([]any{}):
		return argocd.List, nil
	}
	return argocd.Map, nil
}

// Settable reports whether a path is in the part of an Application that a layer above can own.
func Settable(path object.Path) bool {
	inMetadata := len(path) > 1 && path[0].Name == "metadata"
	return path[0].Name == "spec" ||
		(inMetadata && slices.Contains([]string{"labels", "annotations", "finalizers"}, path[1].Name))
}

// ApplicationField looks a path up in the Application schema, and suggests a key for one that is not there.
func ApplicationField(path object.Path, version argocd.Version) (*argocd.Field, error) {
	field := argocd.Schema(argocd.KindApplication)
	for i, step := range path {
		child := field.Child(step.Name)
		switch near := phrase.Guesses(step.Name, field.Keys()); {
		case field.Shape == argocd.List && !step.InList:
			return nil, fmt.Errorf("%s is a list; give a position, as in %s", path[:i], path[:i].Item(0))
		case child == nil && len(near) > 0:
			return nil, fmt.Errorf("an Application has no %s; did you mean %s?", path[:i+1], path[:i].Child(near[0]))
		case child == nil:
			return nil, fmt.Errorf("an Application has no %s", path[:i+1])
		case !version.Has(child.Exists):
			return nil,
				fmt.Errorf("%s needs Argo CD %s, and %s would drop it", path[:i+1], child.Exists.Since(), version)
		}
		field = child
	}
	return field, nil
}

// typed reads a value as its field's type. Where the schema gives none, a field that is a string now stays one; in any
// other, true, false and whole numbers get their own types, and the rest is a string.
func typed(text string, shape argocd.Shape, present any) (any, error) {
	isBoolean := text == "true" || text == "false"
	number, err := strconv.ParseInt(text, 10, 64)
	isInteger := err == nil && strconv.FormatInt(number, 10) == text
	_, wasText := present.(string)
	free := shape == argocd.Free && !wasText
	switch {
	case isBoolean && (free || shape == argocd.Boolean):
		return text == "true", nil
	case isInteger && (free || shape == argocd.Integer):
		return number, nil
	case shape == argocd.String || shape == argocd.Free:
		return text, nil
	case shape == argocd.List || shape == argocd.Map:
		return nil, fmt.Errorf("it is a %s; give it as PATH:=JSON", shape)
	case shape == argocd.Boolean:
		return nil, fmt.Errorf("%q is not true or false", text)
	}
	return nil, fmt.Errorf("%q is not a whole number", text)
}
