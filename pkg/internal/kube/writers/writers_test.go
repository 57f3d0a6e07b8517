package writers

import (
	"cmp"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

func TestAControllerIsKnownByItsFieldAndObject(t *testing.T) {
	const (
		webhook     = `{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"`
		application = `{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"`
		injected    = `, "metadata": {"annotations": {"cert-manager.io/inject-ca-from": "a/b"}}}`
		bundle      = "/webhooks/0/clientConfig/caBundle"
		images      = "/spec/source/kustomize/images/0"
	)
	for _, c := range []struct{ live, pointer, manager, want string }{
		{webhook + injected, bundle, "controller", "cert-manager"},
		{webhook + "}", bundle, "cert-manager-cainjector", "cert-manager"},
		{webhook + "}", bundle, "manager", ""},
		{webhook + injected, bundle, "vault-k8s", ""},
		{webhook + "}", "/webhooks/0/failurePolicy", "pilot-discovery", "Istio"},
		{webhook + "}", "/webhooks/0/namespaceSelector/matchExpressions", "admissionsenforcer", "AKS"},
		{application + "}", images, "manager", "Argo CD Image Updater"},
		{application + "}", "/spec/source/targetRevision", "manager", ""},
		{application + `, "metadata": {"annotations": {"kargo.akuity.io/authorized-stage": "a:b"}}}`, images, "kargo",
			"Kargo"},
		{`{"apiVersion": "s3.aws.upbound.io/v1beta1", "kind": "Bucket"}`, "/spec/forProvider/tags", "provider",
			"Crossplane"},
		{`{"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster"}`, "/spec/postgresql", "manager", "CloudNativePG"},
		{`{"apiVersion": "example.com/v1", "kind": "Cluster"}`, "/spec/postgresql", "manager", ""},
		{`{"apiVersion": "v1", "kind": "Secret"}`, "/data/a", "externalsecrets.external-secrets.io/a",
			"External Secrets"},
	} {
		live, err := object.Decode([]byte(c.live))
		if err != nil {
			t.Fatal(err)
		}
		got := cmp.Or(Of(live, object.FromPointer(c.pointer), c.manager), &Known{}).Name
		if got != c.want {
			t.Errorf("%s by %s on %s: got %q, want %q", c.pointer, c.manager, c.live, got, c.want)
		}
	}
}
