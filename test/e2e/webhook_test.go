//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
)

const mirrorConfiguration = `apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: $NAME}
webhooks:
  - name: mirror.example.com
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NAME}}
    rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]
    clientConfig: {url: %q, caBundle: %s}
`

func rewriteImage(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{
		UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
		Patch: []byte(`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "mirror/api:1"}]`),
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // the API server reports a broken answer
}

func TestAWebhookRewritesTheImage(t *testing.T) {
	ForEachVersion(t, func(t *testing.T, version string) {
		server := httptest.NewTLSServer(http.HandlerFunc(rewriteImage))
		t.Cleanup(server.Close)
		authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		s := NewStory(t, SharedLab(t, version))
		s.Create(s.Expand(fmt.Sprintf(mirrorConfiguration, server.URL, base64.StdEncoding.EncodeToString(authority))))
		s.Put("app/api.yaml", s.Fixture("deployment"))
		s.Create(App{}.YAML())
		s.Drifted("$NAME")
		s.Sync("$NAME", false)
		s.Sync("$NAME", false)
		s.Holds(`.spec.template.spec.containers[0].image == "mirror/api:1"`, "deployment/api")
		s.Drifted("$NAME")

		s.Why("fix", "$NAME")
		s.Finds("drift-webhook", `tojson | contains("mirror.example.com")`)
		s.Field("/spec/template/spec/containers/0/image", `.fate == "kept"`)
		s.Follow()
		s.Synced("$NAME")
	})
}
