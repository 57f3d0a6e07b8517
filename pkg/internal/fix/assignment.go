package fix

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// assignment splits at the first = that is outside quotes.
var assignment = regexp.MustCompile(`(?s)^((?:[^="]|"(?:[^"\\]|\\.)*")+?)(:?=)(.*)$`)

// ParseAssignment reads PATH=VALUE, whose type the schema decides, or PATH:=JSON, where null removes.
func ParseAssignment(text string, app object.Object, version argocd.Version) (object.Edit, error) {
	parts := assignment.FindStringSubmatch(text)
	if parts == nil {
		return object.Edit{}, fmt.Errorf("%q is not PATH=VALUE or PATH:=JSON", text)
	}
	path, err := object.ParsePath(parts[1])
	if err != nil {
		return object.Edit{}, err
	}
	field, err := ApplicationField(path, version)
	if err != nil {
		return object.Edit{}, err
	}
	if !Settable(path) {
		return object.Edit{},
			fmt.Errorf("%s cannot be set; only the spec, labels, annotations and finalizers can", path)
	}
	var value any
	if parts[2] == "=" {
		value, err = typed(parts[3], field.Shape, app.ValueAt(path).Data)
	} else if err = kjson.Unmarshal([]byte(parts[3]), &value); err == nil && value == nil {
		return object.RemoveAt(path), nil
	} else if err == nil {
		err = field.Check(value)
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
