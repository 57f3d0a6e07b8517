package lab

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
)

// AppNamespaces matches the namespaces besides argocd in which Applications are reconciled.
const AppNamespaces = "team-*"

const paramsConfigMap = "argocd-cmd-params-cm"

// installation is what the stock manifests say about how to run each component.
type installation struct {
	params    map[string]string
	templates map[string]corev1.PodTemplateSpec // by workload name
}

// install creates Argo CD's stock manifests, and what its pods would add on their first start.
func (l *Lab) install(ctx context.Context, opts Options) (*installation, error) {
	in := &installation{
		params:    map[string]string{"application.namespaces": AppNamespaces},
		templates: map[string]corev1.PodTemplateSpec{},
	}
	maps.Copy(in.params, opts.Params)
	server, err := writeKeyPair(l.file("argocd-server"), nil, "argocd-server")
	if err != nil {
		return nil, err
	}
	l.ServerCert = l.file("argocd-server.crt")
	stock, err := os.ReadFile(l.release("install.yaml"))
	if err != nil {
		return nil, err
	}
	objects, err := decode(fmt.Sprintf(`apiVersion: v1
kind: Namespace
metadata: {name: %s}
---
%s
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-redis}
stringData: {auth: %q}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec:
  sourceRepos: ["*"]
  sourceNamespaces: [%q]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
`, Namespace, stock, l.RedisPassword, AppNamespaces))
	if err != nil {
		return nil, err
	}

	for _, object := range objects {
		kind := object.GetKind()
		name := object.GetName()
		switch {
		case kind == "ConfigMap" && name == paramsConfigMap:
			object.Object["data"] = in.params
		case kind == "ConfigMap" && name == "argocd-cm" && opts.Settings != nil:
			object.Object["data"] = opts.Settings
		case kind == "Secret" && name == "argocd-secret":
			object.Object["stringData"] = map[string]string{
				"server.secretkey": rand.Text(), "tls.crt": string(server.certPEM), "tls.key": string(server.keyPEM),
			}
		case kind == "Deployment" || kind == "StatefulSet":
			if err := in.addWorkload(object); err != nil {
				return nil, err
			}
		}
		if _, err := l.create(ctx, object); err != nil {
			return nil, err
		}
	}
	return in, nil
}

func (in *installation) addWorkload(object *unstructured.Unstructured) error {
	var workload struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &workload)
	in.templates[object.GetName()] = workload.Spec.Template
	return err
}

// env is what a kubelet would put in the component's environment from argocd-cmd-params-cm.
func (in *installation) env(component string) []string {
	var env []string
	for _, variable := range in.templates[component].Spec.Containers[0].Env {
		if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil &&
			from.ConfigMapKeyRef.Name == paramsConfigMap {
			if value, ok := in.params[from.ConfigMapKeyRef.Key]; ok {
				env = append(env, variable.Name+"="+value)
			}
		}
	}
	return env
}

func decode(manifests string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewBufferString(manifests))
	for {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(object)
		switch {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object.Object != nil:
			objects = append(objects, object)
		}
	}
}

// create creates an object. It retries while the kind is unknown, as it is for a moment after its CRD is made.
func (l *Lab) create(
	ctx context.Context, object *unstructured.Unstructured,
) (created *unstructured.Unstructured, err error) {
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		created, err = l.resource(object).Create(ctx, object, metav1.CreateOptions{FieldManager: "lab"})
		return !apierrors.IsNotFound(err), nil
	})
	if err != nil {
		return nil, fmt.Errorf("creating %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return created, nil
}

// resource returns the client for an object. It knows only the kinds that the lab creates, which saves discovery.
func (l *Lab) resource(object *unstructured.Unstructured) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	if slices.Contains([]string{"Namespace", "Node", "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding"},
		object.GetKind()) {
		return l.Client.Resource(plural)
	}
	return l.Client.Resource(plural).Namespace(cmp.Or(object.GetNamespace(), Namespace))
}
