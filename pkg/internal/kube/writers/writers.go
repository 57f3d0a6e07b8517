// Package writers recognises the common controllers by what they write. Many call themselves manager or controller, so
// the name alone identifies nothing. The table only improves wording, and names a switch at the source.
package writers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Known is a controller, with one thing that it writes.
type Known struct {
	Name string
	// Advice says how to make it stop, or what to change in its place.
	Advice string
	// Switch is an edit to the object's manifest that makes it stop.
	Switch *object.Edit

	// kinds, where it is given, lists the kinds that it writes.
	kinds []string
	// fields matches the JSON pointers that it writes.
	fields *regexp.Regexp
	// A write is this controller's if any one of these is found: a part of the manager's name, the start of a label
	// or an annotation of the object, or the object's API group. With none of them, the field is evidence enough.
	manager, mark, group string
}

var (
	webhooks = []string{"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"}
	caBundle = regexp.MustCompile(`/caBundle$`)
	anything = regexp.MustCompile(`^/`)
)

// ImageUpdater is Argo CD Image Updater, where it writes to an Application and not to Git.
var ImageUpdater = &Known{
	Name: "Argo CD Image Updater", kinds: []string{"Application"},
	manager: "image-updater", mark: "argocd-image-updater.argoproj.io/",
	fields: regexp.MustCompile(`^/spec/sources?(/\d+)?/(kustomize|helm)(/images|/parameters|$)`),
	Advice: "with write-back-method git, it commits the image and leaves the Application alone",
}

// table has the more particular entries first.
var table = []*Known{
	{
		Name: "Kargo", kinds: []string{"Application"}, manager: "kargo", mark: "kargo.akuity.io/authorized-stage",
		fields: regexp.MustCompile(`^/spec/sources?(/\d+)?/(targetRevision|kustomize|helm)`),
		Advice: "its argocd-update step writes the Application; a promotion that only pushes to Git does not",
	},
	ImageUpdater,
	{
		Name: "cert-manager", fields: caBundle, manager: "cainjector", mark: "cert-manager.io/inject-",
		Advice: "it injects the CA because of a cert-manager.io/inject annotation, so Git needs no caBundle",
	},
	{
		Name: "OpenShift's service CA", fields: regexp.MustCompile(`/caBundle$|^/data(/service-ca\.crt)?$`),
		manager: "service-ca-operator", mark: "service.beta.openshift.io/inject-cabundle",
		Advice: "it injects the CA because of the inject-cabundle annotation, so Git needs no value there",
	},
	{
		Name: "OpenShift", kinds: []string{"ServiceAccount"},
		fields:  regexp.MustCompile(`^/(imagePullSecrets|secrets)`),
		manager: "openshift", mark: "openshift.io/internal-registry-pull-secret-ref",
		Advice: "it adds the pull secret of its own registry to every service account",
	},
	{
		Name: "AKS", kinds: webhooks, fields: regexp.MustCompile(`/namespaceSelector`), manager: "admissionsenforcer",
		Advice: "it keeps webhooks away from its own namespaces, unless they have the annotation " + aksSwitch,
		Switch: new(object.SetTo(object.At("metadata", "annotations", aksSwitch), "true")),
	},
	{
		Name: "Istio", kinds: webhooks, fields: regexp.MustCompile(`/(failurePolicy|caBundle)$`),
		manager: "pilot-discovery", mark: "istio.io/rev",
		Advice: "istiod sets the CA, and then the policy Fail; the charts' value base.validationFailurePolicy: Fail " +
			"makes Git agree",
	},
	{
		Name: "Reloader", fields: regexp.MustCompile(`^/spec/template/(metadata/annotations|.*/env)`),
		manager: "reloader", mark: "reloader.stakater.com/",
		Advice: "it restarts pods with a STAKATER_ variable; under --reload-strategy=annotations it writes an " +
			"annotation, which Argo CD does not compare",
	},
	{
		Name: "KEDA", fields: regexp.MustCompile(`^/spec/replicas$|^/metadata/labels/scaledobject`), manager: "keda",
		Advice: "it scales to and from zero; the annotation autoscaling.keda.sh/paused-replicas on the ScaledObject " +
			"holds a count",
	},
	{
		Name: "External Secrets", kinds: []string{"Secret"}, fields: anything,
		manager: "external-secrets", mark: "reconcile.external-secrets.io/",
		Advice: "an ExternalSecret has this Secret as its target; take the keys out of Git, and if Git declares the " +
			"Secret itself, set creationPolicy: Merge",
	},
	{
		Name: "Kyverno", fields: anything, manager: "kyverno", mark: "generate.kyverno.io/policy-name",
		Advice: "a policy generates or mutates the object; change that policy, or exclude the object from it",
	},
	{
		Name: "Kyverno", fields: regexp.MustCompile(`^/spec/rules`), group: "kyverno.io",
		Advice: "it derives rules for pod controllers; the annotation pod-policies.kyverno.io/autogen-controllers: " +
			"none stops that",
	},
	{
		Name: "Crossplane", fields: regexp.MustCompile(`^/spec/forProvider/`),
		Advice: "the provider fills in what the spec leaves open; managementPolicies without LateInitialize stops that",
	},
	{
		Name: "CloudNativePG", fields: regexp.MustCompile(`^/spec/`), group: "postgresql.cnpg.io",
		Advice: "the operator fills in defaults and PostgreSQL parameters; write the same values in Git",
	},
}

const aksSwitch = "admissions.enforcer/disabled"

// Of returns the controller that is known to write a field of a live object under a manager's name, or nil.
func Of(live object.Object, path object.Path, manager string) *Known {
	pointer := path.Pointer()
	for _, known := range table {
		ofKind := known.kinds == nil || slices.Contains(known.kinds, live.Key().Kind)
		if ofKind && known.fields.MatchString(pointer) && known.wrote(live, strings.ToLower(manager)) {
			return known
		}
	}
	// Kargo has a name of its own, so a nameless writer of these fields is the only other one that is common.
	if manager == "manager" && live.Key().Kind == "Application" && ImageUpdater.fields.MatchString(pointer) {
		return ImageUpdater
	}
	return nil
}

// nameless lists the managers that a program gets from the name of its binary, in a scaffolded project.
var nameless = []string{"manager", "controller", "main", "operator", "provider", "background-controller"}

func (k *Known) wrote(live object.Object, manager string) bool {
	if k.manager != "" && strings.Contains(manager, k.manager) {
		return true
	}
	// A controller with another name of its own is not this one, whatever the object says.
	if !slices.Contains(nameless, manager) && !strings.Contains(manager, strings.ToLower(k.Name)) {
		return false
	}
	switch {
	case k.group != "":
		return live.Key().Group == k.group
	case k.mark != "":
		return hasKey(live.Map("metadata", "annotations"), k.mark) || hasKey(live.Map("metadata", "labels"), k.mark)
	}
	return k.manager == ""
}

func hasKey(values object.Object, prefix string) bool {
	for name := range values {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
