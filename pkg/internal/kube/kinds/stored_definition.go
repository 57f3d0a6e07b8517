package kinds

import (
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// storedSchema is the schema of one version of a CRD, as written and as the API server keeps it.
type storedSchema struct{ written, stored any }

// storedSchemas has the last few schemas of each CRD, by its name. A schema is nearly all of its CRD, often a megabyte,
// and one prediction decodes it many times. Comparing it takes a twentieth as long.
var storedSchemas struct {
	sync.Mutex
	byName map[string][]storedSchema
}

// decodeDefinition is Decode for a CustomResourceDefinition. Its results share their schemas.
func decodeDefinition(crd object.Object) (object.Object, error) {
	paths := schemaPaths(crd)
	var removals []object.Edit
	for _, path := range paths {
		removals = append(removals, object.RemoveAt(path))
	}
	typed, fillDefaults := goType(crd.GVK())
	stored, err := throughGoType(crd.WithFitting(removals...), typed, fillDefaults)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		holder, _ := stored.ValueAt(path.Parent()).Data.(map[string]any)
		if holder[path.Last()], err = decodeSchema(crd.Key().Name, crd.ValueAt(path).Data); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

func decodeSchema(name string, written any) (any, error) {
	const mostKept = 8
	storedSchemas.Lock()
	defer storedSchemas.Unlock()
	known := storedSchemas.byName[name]
	for _, schema := range known {
		if object.Equal(schema.written, written) || object.Equal(schema.stored, written) {
			return schema.stored, nil
		}
	}
	var typed apiextensionsv1.JSONSchemaProps
	if err := object.Into(written, &typed); err != nil {
		return nil, err
	}
	if storedSchemas.byName == nil {
		storedSchemas.byName = map[string][]storedSchema{}
	}
	stored := object.Plain(typed)
	storedSchemas.byName[name] = append(known[max(len(known)-mostKept+1, 0):], storedSchema{written, stored})
	return stored, nil
}

func schemaPaths(crd object.Object) (paths []object.Path) {
	for i := range crd.List("spec", "versions") {
		if path := object.At("spec", "versions").Item(i).Child("schema",
			"openAPIV3Schema"); crd.ValueAt(path).Data != nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// WithoutCommonSchema returns two versions of a CRD without the properties that their schemas have in common. Every
// sort of apply replaces the list of versions whole, so the two differ as before, and Argo CD's diff has far less to
// encode. Any other objects are returned as they are.
func WithoutCommonSchema(a, b object.Object) (_, _ object.Object) {
	names := func(crd object.Object) (names []any) {
		for i := range crd.List("spec", "versions") {
			names = append(names, crd.ValueAt(object.At("spec", "versions").Item(i).Child("name")).Data)
		}
		return names
	}
	if a.Key().GroupKind() != CRD || !object.Equal(names(a), names(b)) {
		return a, b
	}
	var removals []object.Edit
	for _, path := range schemaPaths(a) {
		removals = commonProperties(removals, path, a.ValueAt(path).Data, b.ValueAt(path).Data)
	}
	return a.WithFitting(removals...), b.WithFitting(removals...)
}

// commonProperties adds the removal of each property that is equal in two schemas, at any depth.
func commonProperties(removals []object.Edit, path object.Path, a, b any) []object.Edit {
	left, _ := a.(map[string]any)
	right, _ := b.(map[string]any)
	if left == nil || right == nil {
		return removals
	}
	others := object.Object(right).Map("properties")
	for name, property := range object.Object(left).Map("properties") {
		at := path.Child("properties", name)
		if property != nil && object.Equal(property, others[name]) {
			removals = append(removals, object.RemoveAt(at))
		} else {
			removals = commonProperties(removals, at, property, others[name])
		}
	}
	return commonProperties(removals, path.Child("items"), left["items"], right["items"])
}
