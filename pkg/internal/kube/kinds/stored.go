package kinds

import (
	"slices"
	"strings"

	gescheme "github.com/argoproj/gitops-engine/pkg/utils/kube/scheme"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Stored returns a manifest as the API server would keep it: with defaults filled in and, for a built-in
// kind, with empty values dropped and quantities in their canonical form. One that does not decode stays as it is.
func Stored(manifest object.Object, custom *Schema) object.Object {
	if stored, err := Decode(manifest, custom); err == nil {
		return stored
	}
	return manifest.Clone()
}

// Decode is Stored with the error that the API server gives for a value of the wrong type.
func Decode(manifest object.Object, custom *Schema) (object.Object, error) {
	if manifest == nil {
		return nil, nil
	}
	if manifest.GVK() == CRD.WithVersion("v1") {
		return decodeDefinition(manifest)
	}
	if typed, fillDefaults := goType(manifest.GVK()); typed != nil {
		return throughGoType(manifest, typed, fillDefaults)
	}
	var metadata metav1.ObjectMeta
	if err := object.Into(manifest["metadata"], &metadata); err != nil {
		return nil, err
	}
	stored := manifest.Clone()
	delete(stored, "metadata")
	custom.coerce(map[string]any(stored))
	stored["apiVersion"] = manifest["apiVersion"]
	stored["kind"] = manifest["kind"]
	stored["metadata"] = object.Plain(metadata)
	return stored, nil
}

func throughGoType(manifest object.Object, typed any, fillDefaults func()) (object.Object, error) {
	if err := object.Into(manifest, typed); err != nil {
		return nil, err
	}
	fillDefaults()
	return object.Decode([]byte(object.JSON(typed)))
}

// Saved is Decode followed by a round trip through etcd. That fills in a field's deprecated alias, moves stringData
// into data, and drops empty lists.
func Saved(manifest object.Object, custom *Schema) (object.Object, error) {
	gvk := manifest.GVK()
	typed, fillDefaults := goType(gvk)
	if typed == nil || !IsBuiltIn(gvk) {
		return Decode(manifest, custom)
	}
	if err := object.Into(manifest, typed); err != nil {
		return nil, err
	}
	fillDefaults()
	if message, ok := typed.(protobufMessage); ok {
		encoded, err := message.Marshal()
		if err != nil {
			return nil, err
		}
		message.Reset()
		if err := message.Unmarshal(encoded); err != nil {
			return nil, err
		}
	}
	if internal, err := gescheme.Scheme.ConvertToVersion(typed, runtime.InternalGroupVersioner); err == nil {
		if served, err := gescheme.Scheme.ConvertToVersion(internal, gvk.GroupVersion()); err == nil {
			typed = served
		}
	}
	typed.GetObjectKind().SetGroupVersionKind(gvk)
	return object.Decode([]byte(object.JSON(typed)))
}

type protobufMessage interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
	Reset()
}

// HasGoType reports whether the API server decodes the kind into a struct, and so drops its empty values.
func HasGoType(gvk schema.GroupVersionKind) bool { return IsBuiltIn(gvk) || gvk.GroupKind() == CRD }

// goType returns an empty struct for a kind, and a function that fills in its defaults. Both are nil for a custom
// resource.
func goType(gvk schema.GroupVersionKind) (_ runtime.Object, fillDefaults func()) {
	if gvk == CRD.WithVersion("v1") {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		return crd, func() { apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd) }
	}
	typed, err := gescheme.Scheme.New(gvk)
	if err != nil || !IsBuiltIn(gvk) {
		return nil, nil
	}
	return typed, func() { gescheme.Scheme.Default(typed) }
}

// coerce drops unknown fields and nulls, and fills in defaults.
// Mirrors unstructuredSchemaCoercer in k8s.io/apiextensions-apiserver/pkg/apiserver/customresource_handler.go.
func (s *Schema) coerce(value any) {
	if s == nil {
		return
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			s.Items.coerce(item)
		}
	case map[string]any:
		for name, field := range value {
			property, dropped := s.At(object.At(name))
			forbiddenNull := field == nil && property != nil && !property.Nullable
			if dropped || forbiddenNull {
				delete(value, name)
			}
		}
		for name, property := range s.Properties {
			_, set := value[name]
			hasDefault := property != nil && property.Default != nil
			if hasDefault && !set && value != nil {
				value[name] = object.Plain(property.Default)
			}
		}
		for name, field := range value {
			property, _ := s.At(object.At(name))
			property.coerce(field)
		}
	}
}

// DeploymentRevision is the path of the annotation in which a Deployment's controller counts its rollouts.
var DeploymentRevision = object.At("metadata", "annotations", deploymentRevision)

const deploymentRevision = "deployment.kubernetes.io/revision"

var serverMetadata = []string{"resourceVersion", "uid", "generation", "creationTimestamp", "selfLink", "managedFields",
	"deletionTimestamp"}

// IsServerMetadata reports whether a field is metadata that only the API server writes.
func IsServerMetadata(path object.Path) bool {
	return len(path) > 1 && path[0].Name == "metadata" && slices.Contains(serverMetadata, path[1].Name)
}

// IsServerOwned reports whether the cluster generates a field's value, which then means nothing in another cluster.
func IsServerOwned(key object.Key, path object.Path, value any) bool {
	inSpec := func(names ...string) bool {
		return len(path) > 1 && path[0].Name == "spec" && slices.Contains(names, path[1].Name)
	}
	switch key.GroupKind().String() {
	case "Service":
		headless := value == "None" || object.Equal(value, []any{"None"})
		if (inSpec("clusterIP", "clusterIPs") && !headless) || inSpec("healthCheckNodePort") {
			return true
		}
	case "Job.batch":
		if strings.HasSuffix(path.Last(), "controller-uid") {
			return true
		}
	}
	return IsServerMetadata(path) || path.Equal(DeploymentRevision)
}
