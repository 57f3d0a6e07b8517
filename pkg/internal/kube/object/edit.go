package object

import (
	"errors"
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
func SetTo(path Path, value any) Edit { return Edit{Verb: Set, Path: path, Value: Plain(value)} }

// RemoveAt makes a Remove edit.
func RemoveAt(path Path) Edit { return Edit{Verb: Remove, Path: path} }

// AppendTo makes an Append edit from any Go value.
func AppendTo(list Path, item any) Edit { return Edit{Verb: Append, Path: list, Value: Plain(item)} }

// Become makes the edit that gives a path this value, or that removes the path if the value is absent.
func Become(path Path, value Value) Edit {
	if !value.Present {
		return RemoveAt(path)
	}
	return Edit{Verb: Set, Path: path, Value: value.Data}
}

// Apply returns a copy of the object with the edits made, each on the result of the one before.
func (o Object) Apply(edits ...Edit) (Object, error) { return o.Clone().With(edits...) }

// With is Apply without the deep copy. The result shares all that the edits leave alone, so it must not be changed in
// place.
func (o Object) With(edits ...Edit) (Object, error) {
	var root any = map[string]any(o)
	copied := copies{}
	for _, edit := range edits {
		if edit.Verb == Remove {
			if _, found := edit.Path.In(root); !found {
				continue
			}
		}
		var err error
		if root, err = edit.apply(root, edit.Path, copied); err != nil {
			return nil, fmt.Errorf("cannot change %s: %w", edit.Path, err)
		}
	}
	fields, isMap := root.(map[string]any)
	if !isMap {
		return nil, fmt.Errorf("an object cannot become %s", JSON(root))
	}
	return fields, nil
}

// WithFitting is With that passes over each edit which does not fit the object.
func (o Object) WithFitting(edits ...Edit) Object {
	if edited, err := o.With(edits...); err == nil {
		return edited
	}
	if len(edits) == 1 {
		return o
	}
	half := len(edits) / 2
	return o.WithFitting(edits[:half]...).WithFitting(edits[half:]...)
}

// copies has the maps that a series of edits has copied, by their addresses. Later edits change those in place.
type copies map[uintptr]map[string]any

// of returns a map that may be changed.
func (c copies) of(fields map[string]any) map[string]any {
	if own := c[address(fields)]; own != nil {
		return own
	}
	own := make(map[string]any, len(fields))
	maps.Copy(own, fields)
	c[address(own)] = own
	return own
}

// apply returns a copy of a value with the edit made at the rest of its path.
func (e Edit) apply(here any, rest Path, copied copies) (any, error) {
	if len(rest) == 0 {
		return e.result(here)
	}
	step := rest[0]
	if items, isList := here.([]any); isList || (step.InList && here == nil) {
		return e.applyInList(slices.Clone(items), rest, copied)
	}
	fields, isMap := here.(map[string]any)
	if !isMap && here != nil {
		return nil, fmt.Errorf("%q is not inside a map", step.Name)
	}
	fields = copied.of(fields)
	if e.Verb == Remove && len(rest) == 1 {
		delete(fields, step.Name)
		return fields, nil
	}
	var err error
	fields[step.Name], err = e.apply(fields[step.Name], rest[1:], copied)
	return fields, err
}

// applyInList makes the edit in a list, which it may change in place.
func (e Edit) applyInList(items []any, rest Path, copied copies) (any, error) {
	step := rest[0]
	isLastStep := len(rest) == 1
	at, found := step.position(items)
	if !found {
		canAppend := step.Identity != nil || step.Name == strconv.Itoa(len(items))
		if e.Verb == Set && isLastStep && canAppend {
			return append(items, runtime.DeepCopyJSONValue(e.Value)), nil
		}
		return nil, fmt.Errorf("the list has no item %s", step.Name)
	}
	if e.Verb == Remove && isLastStep {
		return slices.Delete(items, at, at+1), nil
	}
	var err error
	items[at], err = e.apply(items[at], rest[1:], copied)
	return items, err
}

// result returns the value that the edit leaves in place of old.
func (e Edit) result(old any) (any, error) {
	value := runtime.DeepCopyJSONValue(e.Value)
	if e.Verb != Append {
		return value, nil
	}
	items, isList := old.([]any)
	if !isList && old != nil {
		return nil, errors.New("it is not a list")
	}
	return append(slices.Clip(items), value), nil
}

// Follow returns a copy of the object with the changes that lead from before to after. A list that changed is replaced
// whole.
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
