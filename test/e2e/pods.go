package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// podOwner is a Deployment, a ReplicaSet or a Job.
type podOwner struct {
	metav1.PartialObjectMetadata
	Spec struct {
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
}

const revisionAnnotation = "deployment.kubernetes.io/revision"

// Pod makes a pod of a Job, or of a Deployment's present ReplicaSet, and gives it the status that a kubelet would.
// The status "ready" makes the ReplicaSet available too.
func (s *Story) Pod(name, owner, status string) {
	s.Helper()
	of := s.podOwner(owner)
	pod := corev1.Pod{ObjectMeta: of.Spec.Template.ObjectMeta, Spec: of.Spec.Template.Spec}
	pod.APIVersion = "v1"
	pod.Kind = "Pod"
	pod.Name = name
	pod.OwnerReferences = []metav1.OwnerReference{
		*metav1.NewControllerRef(&of, schema.FromAPIVersionAndKind(of.APIVersion, of.Kind)),
	}
	manifest, err := json.Marshal(pod)
	s.check(err)
	s.Live("create", "--filename", s.scratch(string(manifest)))
	if status != "ready" {
		s.Status("pod/"+name, status)
		return
	}
	s.Status("pod/"+name, `{phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	s.Status("replicaset/"+of.Name, fmt.Sprintf(
		"{replicas: 1, fullyLabeledReplicas: 1, readyReplicas: 1, availableReplicas: 1, observedGeneration: %d}",
		of.Generation))
}

// Status merges YAML into an object's status.
func (s *Story) Status(object, status string) {
	s.Helper()
	patch, err := yaml.YAMLToJSON([]byte(status))
	s.check(err)
	s.Live("patch", object, "--subresource", "status", "--type", "merge", "--patch", `{"status":`+string(patch)+"}")
}

func (s *Story) podOwner(object string) (owner podOwner) {
	s.Helper()
	read := func(what string, into any) {
		s.check(json.Unmarshal([]byte(s.Live("get", what, "--output", "json")), into))
	}
	if !strings.HasPrefix(object, "deployment/") {
		s.Eventually(".spec.template", object)
		read(object, &owner)
		return owner
	}
	s.Eventually(".status.observedGeneration == .metadata.generation", object)
	var deployment appsv1.Deployment
	var replicaSets struct{ Items []podOwner }
	read(object, &deployment)
	read("replicasets", &replicaSets)
	for _, owner := range replicaSets.Items {
		if metav1.IsControlledBy(&owner, &deployment) &&
			owner.Annotations[revisionAnnotation] == deployment.Annotations[revisionAnnotation] {
			return owner
		}
	}
	s.Fatalf("%s has no ReplicaSet of its present revision", object)
	return owner
}

// Metric serves JSON on loopback, at the URL that the key url of Secret metric then has. With no valid JSON, the server
// answers with an error.
func (s *Story) Metric(answer string) {
	s.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !json.Valid([]byte(answer)) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, answer) // the analysis reports a failure
	}))
	context.AfterFunc(s.ctx, server.Close)
	s.Create(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: metric}, stringData: {url: %q}}", server.URL))
}
