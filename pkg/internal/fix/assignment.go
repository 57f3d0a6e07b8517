package fix

import (
	"fmt"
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

// assignment splits at the first = that is outside quotes.
var assignment = regexp.MustCompile(`(?s)^((?:[^="]|"(?:[^"\\]|\\.)*")+?)(:?=)(.*)$`)

// ParseAssignment reads PATH=VALUE, whose type the schema decides, or PATH:=JSON, where null removes.
func ParseAssignment(text string, app object.Object, version argocd.Version) (object.Edit, error) {
	var field *argocd.Field
	edit, err := parseAssignment(text, app, func(path object.Path, _ string) (_ argocd.Shape, err error) {
		if field, err = ApplicationField(path, version); err != nil {
			return argocd.Free, err
		}
		if !Settable(path) {
			err = fmt.Errorf("%s cannot be set; only the spec, labels, annotations and finalizers can", path)
		}
		return field.Shape, err
	})
	if err == nil && edit.Verb == object.Set {
		if err = field.Check(edit.Value); err != nil {
			err = fmt.Errorf("%s: %w", edit.Path, err)
		}
	}
	return edit, err
}

// ParseFieldAssignment is ParseAssignment for an object that an Application deploys.
func ParseFieldAssignment(text string, resource *drift.Resource) (object.Edit, error) {
	o := resource.Live
	if o == nil {
		o = resource.Target
	}
	edit, err := parseAssignment(text, o, func(path object.Path, value string) (argocd.Shape, error) {
		samples := kinds.Samples(o, resource.Schema(), path)
		takes := func(sample any) bool {
			return slices.ContainsFunc(samples, func(s any) bool { return reflect.TypeOf(s) == reflect.TypeOf(sample) })
		}
		_, notNumber := strconv.Atoi(value)
		switch {
		case path[0].Name == "status" || kinds.IsServerOwned(resource.Key, path, o.ValueAt(path).Data) ||
			(path[0].Name == "metadata" && !Settable(path)):
			return argocd.Free, fmt.Errorf("%s of %s cannot be set from Git", path, resource.Key)
		case len(samples) == 0 && !o.Has(path):
			return argocd.Free, fmt.Errorf("%s has no field %s", resource.Key, path)
		case path[0].Name == "metadata" && len(path) == 3:
			return argocd.String, nil
		case len(samples) == 0 || (takes("") && takes(true)): // the schema does not say
			return argocd.Free, nil
		case takes(int64(0)) && (notNumber == nil || !takes("")):
			return argocd.Integer, nil
		case takes(true):
			return argocd.Boolean, nil
		case takes(""):
			return argocd.String, nil
		case takes([]any{}):
			return argocd.List, nil
		}
		return argocd.Map, nil
	})
	edit.Path = edit.Path.Within(o)
	return edit, err
}

func parseAssignment(
	text string, in object.Object, shapeOf func(path object.Path, value string) (argocd.Shape, error),
) (object.Edit, error) {
	parts := assignment.FindStringSubmatch(text)
	if parts == nil {
		return object.Edit{}, fmt.Errorf("%q is not PATH=VALUE or PATH:=JSON", text)
	}
	path, err := object.ParsePath(parts[1])
	if err != nil {
		return object.Edit{}, err
	}
	shape, err := shapeOf(path, parts[3])
	if err != nil {
		return object.Edit{}, err
	}
	var value any
	if parts[2] == "=" {
		value, err = typed(parts[3], shape, in.ValueAt(path).Data)
	} else if err = kjson.Unmarshal([]byte(parts[3]), &value); err == nil && value == nil {
		return object.RemoveAt(path), nil
	}
	if err != nil {
		return object.Edit{}, fmt.Errorf("%s: %w", path, err)
	}
	return object.SetTo(path, value), nil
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

// typed reads a value as its field's type. Where the schema is silent, the present value's type
// decides, and with none only true, false and whole numbers are not strings.
func typed(text string, shape argocd.Shape, present any) (any, error) {
	truth, isBoolean := map[string]bool{"true": true, "false": false}[text]
	number, err := strconv.ParseInt(text, 10, 64)
	isInteger := err == nil && strconv.FormatInt(number, 10) == text
	_, wasText := present.(string)
	free := shape == argocd.Free && !wasText
	switch {
	case isBoolean && (free || shape == argocd.Boolean):
		return truth, nil
	case isInteger && (free || shape == argocd.Integer):
		return number, nil
	case shape == argocd.String || shape == argocd.Free:
		return text, nil
	case shape == argocd.List || shape == argocd.Map:
		return nil, fmt.Errorf("it is a %s; give it as PATH:=JSON", shape)
	}
	return nil, fmt.Errorf("%q is not %s", text,
		phrase.Pick(shape == argocd.Boolean, "true or false", "a whole number"))
}
