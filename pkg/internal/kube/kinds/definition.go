package kinds

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// Definition is a CustomResourceDefinition, for trying objects against. It reads each version's schema once.
type Definition struct {
	crd      object.Object
	versions map[string]*definedVersion
}

type definedVersion struct {
	schema  Schema
	openAPI spec.Schema
}

// NewDefinition takes the manifest of a CustomResourceDefinition.
func NewDefinition(crd object.Object) *Definition {
	return &Definition{crd: crd, versions: map[string]*definedVersion{}}
}

// version returns nil for a version that is not served.
func (d *Definition) version(name string) *definedVersion {
	if d.versions[name] != nil {
		return d.versions[name]
	}
	for _, item := range d.crd.List("spec", "versions") {
		if !object.Identifies(map[string]any{"name": name, "served": true}, item) {
			continue
		}
		written, _ := object.At("schema", "openAPIV3Schema").In(item)
		text := []byte(object.JSON(written))
		v := &definedVersion{}
		// The API server refuses a definition with a malformed schema, which here allows anything.
		_ = object.Unmarshal(text, &v.schema)
		_ = json.Unmarshal(text, &v.openAPI)
		d.versions[name] = v
	}
	return d.versions[name]
}

// Schema returns the schema of a version, or nil.
func (d *Definition) Schema(version string) *Schema {
	if v := d.version(version); v != nil {
		return &v.schema
	}
	return nil
}

// Refuses says why the API server would not create an object, or returns "". Rules in CEL are not evaluated.
func (d *Definition) Refuses(manifest object.Object) string {
	name := manifest.GVK().Version
	v := d.version(name)
	if v == nil {
		return "version " + name + " is not served"
	}
	stored := map[string]any(Stored(manifest, &v.schema))
	problems := phrase.Strings(validate.NewSchemaValidator(&v.openAPI, nil, "", strfmt.Default).Validate(stored).Errors)
	slices.Sort(problems)
	return strings.ReplaceAll(phrase.Clauses(problems), " in body ", " ")
}
