package e2e

import (
	"encoding/json"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

// Live runs kubectl as the administrator, in the story's namespace unless args name another.
func (s *Story) Live(args ...string) string {
	s.Helper()
	return s.MustRun("kubectl", s.asAdmin(s.Name, args...)...)
}

// Argo runs kubectl as the administrator, in Argo CD's namespace.
func (s *Story) Argo(args ...string) string {
	s.Helper()
	return s.MustRun("kubectl", s.asAdmin(lab.Namespace, args...)...)
}

func (s *Story) asAdmin(namespace string, args ...string) []string {
	return append([]string{"--kubeconfig", s.Lab.Kubeconfig, "--namespace", namespace}, args...)
}

// Create applies manifests with kubectl, as a person would. Those that name no namespace go to the story's.
func (s *Story) Create(documents ...string) {
	s.Helper()
	if s.Lab == nil {
		return
	}
	// kubectl rejects --namespace when a manifest names another, so the default comes from a context.
	s.MustRun("kubectl", "--kubeconfig", s.kubeconfigInNamespace(), "apply", "--filename",
		s.scratch(s.Expand(joinDocuments(documents))))
}

// Namespace makes sure that a namespace exists.
func (s *Story) Namespace(name string) {
	s.Helper()
	if s.Lab == nil {
		return
	}
	namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	namespace.SetName(s.Expand(name))
	if _, err := s.Lab.Client.Resource(namespaces).
		Create(s.ctx, namespace, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		s.check(err)
	}
}

// Holds checks a jq predicate on what `kubectl get ARGS` returns, such as "deployment/api".
func (s *Story) Holds(predicate string, get ...string) {
	s.Helper()
	s.check(s.probe(predicate, get)())
}

// Eventually waits until Holds would pass.
func (s *Story) Eventually(predicate string, get ...string) {
	s.Helper()
	s.await(s.probe(predicate, get))
}

func (s *Story) probe(predicate string, get []string) func() error {
	s.Helper()
	test := s.predicate(predicate)
	args := append(s.asAdmin(s.Name, "get", "--output", "json", "--show-managed-fields"), get...)
	return func() error {
		result := s.runQuietly("kubectl", args...)
		if result.Status != 0 {
			return fmt.Errorf("kubectl get %s: %s", strings.Join(get, " "), result.Stderr)
		}
		return test(json.RawMessage(result.Stdout))
	}
}

// runQuietly keeps a poll's output out of a script's log.
func (s *Story) runQuietly(program string, args ...string) Result {
	quiet := *s
	quiet.session = s.base
	return quiet.runVerbatim(program, s.expandAll(args))
}

// Spoke starts the lab's second cluster if need be, creates the story's namespace there, and sets
// $SPOKE (its URL), $SPOKE_NAME and $SPOKE_KUBECONFIG. The story's kubeconfig does not know it.
func (s *Story) Spoke() *lab.Spoke {
	s.Helper()
	spoke, err := s.Lab.Spoke(s.ctx)
	s.check(err)
	s.Setenv("SPOKE", spoke.Server)
	s.Setenv("SPOKE_NAME", spoke.Name)
	s.Setenv("SPOKE_KUBECONFIG", spoke.Kubeconfig)
	s.MustRun("kubectl", "--kubeconfig", spoke.Kubeconfig, "create", "namespace", s.Name)
	return spoke
}
