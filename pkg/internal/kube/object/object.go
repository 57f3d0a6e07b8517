// Package object reads, compares and patches Kubernetes objects without giving them a Go type,
// so that fields newer than this program survive.
package object

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// LastApplied is the annotation in which client-side apply keeps what it last sent.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Object is decoded JSON: its values are maps, slices, strings, int64, float64, bool and nil.
// A nil Object is one that does not exist. Objects are shared, so change only a Clone.
type Object map[string]any

// Decode reads one JSON object. The text "null" gives nil.
func Decode(data []byte) (Object, error) {
	var fields map[string]any
	err := kjson.Unmarshal(data, &fields)
	return fields, err
}

// UnmarshalJSON keeps whole numbers as int64, as Kubernetes does.
func (o *Object) UnmarshalJSON(data []byte) (err error) {
	*o, err = Decode(data)
	return err
}

// Clone returns a deep copy.
func (o Object) Clone() Object {
	if o == nil {
		return nil
	}
	return runtime.DeepCopyJSON(o)
}

// Unstructured wraps the object, without copying it, for a Kubernetes or Argo CD function.
func (o Object) Unstructured() *unstructured.Unstructured {
	if o == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: o}
}

// From is the reverse of Unstructured.
func From(u *unstructured.Unstructured) Object {
	if u == nil {
		return nil
	}
	return u.Object
}

// Get returns the value at a path, and whether there is one.
func (o Object) Get(path Path) (any, bool) {
	if o == nil {
		return nil, false
	}
	return path.In(map[string]any(o))
}

// Has reports whether a path has a value.
func (o Object) Has(path Path) bool {
	_, found := o.Get(path)
	return found
}

// under returns the value under these keys. Unlike Get it builds no Path, which matters in lookups that are made for
// every object.
func (o Object) under(keys []string) any {
	var value any = map[string]any(o)
	for _, key := range keys {
		value, _ = Step{Name: key}.in(value)
	}
	return value
}

// Text returns the string under these keys, or "".
func (o Object) Text(keys ...string) string {
	text, _ := o.under(keys).(string)
	return text
}

// Map returns the map under these keys, or nil.
func (o Object) Map(keys ...string) Object {
	fields, _ := o.under(keys).(map[string]any)
	return fields
}

// List returns the list under these keys, or nil.
func (o Object) List(keys ...string) []any {
	items, _ := o.under(keys).([]any)
	return items
}

// Annotation returns one annotation, or "".
func (o Object) Annotation(name string) string { return o.Text("metadata", "annotations", name) }

// GVK returns the object's group, version and kind.
func (o Object) GVK() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.Text("apiVersion"), o.Text("kind"))
}

// Key returns the object's identity.
func (o Object) Key() Key {
	gvk := o.GVK()
	return Key{
		Group:     gvk.Group,
		Kind:      gvk.Kind,
		Namespace: o.Text("metadata", "namespace"),
		Name:      o.Text("metadata", "name"),
	}
}

// LastApplied returns what client-side apply last sent for the object, or nil.
func (o Object) LastApplied() Object {
	applied, err := Decode([]byte(o.Annotation(LastApplied)))
	if err != nil {
		return nil
	}
	return applied
}

// Equal compares two decoded JSON values. 1 equals 1.0.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case string:
		if b, alike := b.(string); alike {
			return a == b
		}
	case bool, int64:
		if reflect.TypeOf(a) == reflect.TypeOf(b) {
			return a == b
		}
	case map[string]any:
		if b, alike := b.(map[string]any); alike && (a == nil) == (b == nil) {
			return address(a) == address(b) || maps.EqualFunc(a, b, Equal)
		}
	case []any:
		if b, alike := b.([]any); alike && (a == nil) == (b == nil) {
			return slices.EqualFunc(a, b, Equal)
		}
	case Object:
		if b, alike := b.(Object); alike {
			return Equal(map[string]any(a), map[string]any(b))
		}
	}
	if a == nil || b == nil {
		return isNull(a) && isNull(b)
	}
	return reflect.DeepEqual(a, b) || JSON(a) == JSON(b)
}

// isNull reports whether a value is null in JSON, without encoding a large one.
func isNull(value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case string:
		return false
	case map[string]any:
		return value == nil
	case []any:
		return value == nil
	}
	return JSON(value) == "null"
}

// address identifies a map. Edited objects share the maps that the edits leave alone.
func address(fields map[string]any) uintptr { return reflect.ValueOf(fields).Pointer() }

// JSON writes a value on one line, with map keys sorted and without HTML escapes.
func JSON(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "null" // only NaN and infinities, which JSON input cannot hold
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// Plain turns a Go value into decoded JSON.
func Plain(value any) any {
	var plain any
	_ = kjson.Unmarshal([]byte(JSON(value)), &plain) // JSON always returns valid text
	return plain
}

// Into decodes a value into a struct. Keys match by exact case, as in Kubernetes.
func Into(value, view any) error { return kjson.Unmarshal([]byte(JSON(value)), view) }

// IsEmpty reports whether a value is null, zero, false, or an empty string, list or map.
func IsEmpty(value any) bool {
	switch v := value.(type) {
	case nil:
		return true
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return reflect.ValueOf(value).IsZero()
}
