package object

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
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
func (o Object) Apply(edits ...Edit) (Object, error) { return o.Clone().With(edits...) }

// With is Apply with a result that shares all that the edits leave alone, and so must not be changed in place.
func (o Object) With(edits ...Edit) (Object, error) {
	var root any = map[string]any(o)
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
		items = slices.Clone(items)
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
	if fields = maps.Clone(fields); fields == nil {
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
	return append(slices.Clip(items), value), nil
}

// Follow returns a copy of the object that has changed as another did between two versions. Lists change whole.
func (o Object) Follow(before, after Object) (Object, error) {
	patch, err := jsonpatch.CreateMergePatch([]byte(JSON(before)), []byte(JSON(after)))
	if err != nil {
		return nil, err
	}
	return o.MergePatch(patch)
}

// MergePatch returns a copy of the object under an RFC 7386 patch.
func (o Object) MergePatch(patch []byte) (Object, error) {
	merged, err := jsonpatch.MergePatch([]byte(JSON(o)), patch)
	if err != nil {
		return nil, err
	}
	return Decode(merged)
}
