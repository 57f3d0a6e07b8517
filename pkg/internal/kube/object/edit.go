package object

import (
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
)

// Verb is what an Edit does.
type Verb int

// The three ways to change an object.
const (
	// Set writes a value, and creates the maps above it.
	Set Verb = iota
	// Remove deletes a map key or a list item. Removing what is absent changes nothing.
	Remove
	// Append adds an item to the end of a list, and creates the list and the maps above it.
	Append
)

// Edit is one change to an object. Value is decoded JSON.
type Edit struct {
	Verb  Verb
	Path  Path
	Value any
}

// SetTo makes a Set edit from any Go value.
func SetTo(path Path, value any) Edit { return Edit{Set, path, Plain(value)} }

// RemoveAt makes a Remove edit.
func RemoveAt(path Path) Edit { return Edit{Verb: Remove, Path: path} }

// AppendTo makes an Append edit from any Go value.
func AppendTo(list Path, item any) Edit { return Edit{Append, list, Plain(item)} }

// Become makes the edit that gives a path this value, or takes it away.
func Become(path Path, value Value) Edit {
	if !value.Present {
		return RemoveAt(path)
	}
	return Edit{Set, path, value.Data}
}

// Apply returns a copy of the object with the edits made, each on the result of the one before.
func (o Object) Apply(edits ...Edit) (Object, error) {
	var root any = map[string]any(o.Clone())
	for _, edit := range edits {
		if edit.Verb == Remove {
			if _, found := edit.Path.In(root); !found {
				continue
			}
		}
		var err error
		if root, err = edit.apply(root, edit.Path); err != nil {
			return nil, fmt.Errorf("cannot change %s: %w", edit.Path, err)
		}
	}
	fields, isMap := root.(map[string]any)
	if !isMap {
		return nil, fmt.Errorf("an object cannot become %s", JSON(root))
	}
	return fields, nil
}

func (e Edit) apply(here any, rest Path) (any, error) {
	if len(rest) == 0 {
		return e.result(here)
	}
	step, removing := rest[0], e.Verb == Remove && len(rest) == 1
	if items, isList := here.([]any); isList || (step.InList && here == nil) {
		at, found := step.position(items)
		switch {
		case !found && e.Verb == Set && len(rest) == 1 &&
			(step.Identity != nil || step.Name == strconv.Itoa(len(items))):
			return append(items, runtime.DeepCopyJSONValue(e.Value)), nil
		case !found:
			return nil, fmt.Errorf("the list has no item %s", step.Name)
		case removing:
			return slices.Delete(items, at, at+1), nil
		}
		var err error
		items[at], err = e.apply(items[at], rest[1:])
		return items, err
	}
	fields, isMap := here.(map[string]any)
	if !isMap && here != nil {
		return nil, fmt.Errorf("%q is not inside a map", step.Name)
	}
	if fields == nil {
		fields = map[string]any{}
	}
	if removing {
		delete(fields, step.Name)
		return fields, nil
	}
	var err error
	fields[step.Name], err = e.apply(fields[step.Name], rest[1:])
	return fields, err
}

func (e Edit) result(old any) (any, error) {
	value := runtime.DeepCopyJSONValue(e.Value)
	if e.Verb != Append {
		return value, nil
	}
	items, isList := old.([]any)
	if !isList && old != nil {
		return nil, fmt.Errorf("it is not a list")
	}
	return append(items, value), nil
}
