package argocd

import (
	"strings"

	"github.com/argoproj/argo-cd/v2/common"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	argoutil "github.com/argoproj/argo-cd/v2/util/argo"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// InstanceName is how tracking marks and cache keys name an Application.
func (i *Install) InstanceName(app object.Key) string {
	if app.Namespace == i.Namespace {
		return app.Name
	}
	return app.Namespace + "_" + app.Name
}

// Tracking is how an install marks the objects that it manages.
type Tracking struct {
	Method   v1alpha1.TrackingMethod
	LabelKey string
	install  *Install
}

// Tracking returns the install's way of marking. Where that could not be read, the marks on the
// object at hand decide.
func (i *Install) Tracking(sample object.Object) Tracking {
	tracking := Tracking{v1alpha1.TrackingMethod(i.Setting("application.resourceTrackingMethod")),
		i.Setting("application.instanceLabelKey"), i}
	if tracking.LabelKey == "" {
		tracking.LabelKey = common.LabelKeyAppInstance
	}
	switch tracking.Method {
	case argoutil.TrackingMethodLabel, argoutil.TrackingMethodAnnotation, argoutil.TrackingMethodAnnotationAndLabel:
		return tracking
	}
	byAnnotation := i.Version.Has(TracksByAnnotation)
	if i.ConfigMap == nil || !i.Version.Known() {
		byAnnotation = sample.Annotation(common.AnnotationKeyAppInstance) != ""
	}
	tracking.Method = argoutil.TrackingMethodLabel
	if byAnnotation {
		tracking.Method = argoutil.TrackingMethodAnnotation
	}
	return tracking
}

func (t Tracking) installationID(o object.Object) string {
	id := t.install.Setting("installationID")
	if t.install.ConfigMap == nil ||
		(id == "" && t.install.Version.Known() && t.install.Version.Has(AcceptsAnyInstallationID)) {
		return o.Annotation(common.AnnotationInstallationID)
	}
	return id
}

// TrackedBy returns the Application that an object's mark names.
func (t Tracking) TrackedBy(o object.Object) (object.Key, bool) {
	if o == nil {
		return object.Key{}, false
	}
	instance := argoutil.NewResourceTracking().GetAppName(o.Unstructured(), t.LabelKey, t.Method, t.installationID(o))
	if namespace, name, qualified := strings.Cut(instance, "_"); qualified {
		return ApplicationKey(namespace, name), true
	}
	return ApplicationKey(t.install.Namespace, instance), instance != ""
}

// CopiedFrom returns the object that a tracking annotation was written for, when that is not this one.
func (t Tracking) CopiedFrom(o object.Object) (object.Key, bool) {
	if o == nil {
		return object.Key{}, false
	}
	id := argoutil.NewResourceTracking().GetAppInstance(o.Unstructured(), t.LabelKey, t.Method, t.installationID(o))
	if id == nil {
		return object.Key{}, false
	}
	key, named := o.Key(), object.Key{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
	if key.Namespace == "" {
		named.Namespace = ""
	}
	return named, named != key
}

// WithTrackingID returns a copy of a manifest with the mark that Argo CD gives it on rendering.
func (t Tracking) WithTrackingID(o object.Object, app *Application) object.Object {
	marked := o.Clone()
	if o.Key().Kind != "CustomResourceDefinition" {
		// It fails only on labels that are not strings, which the sync would reject too.
		_ = argoutil.NewResourceTracking().
			SetAppInstance(marked.Unstructured(), t.LabelKey, t.install.InstanceName(app.Key),
				app.Spec.Destination.Namespace, t.Method, t.install.Setting("installationID"))
	}
	return marked
}

// Paths lists the places where the mark may be written.
func (t Tracking) Paths() []object.Path {
	paths := []object.Path{AnnotationPath(common.AnnotationKeyAppInstance),
		AnnotationPath(common.AnnotationInstallationID)}
	if t.Method != argoutil.TrackingMethodAnnotation {
		paths = append(paths, object.At("metadata", "labels", t.LabelKey))
	}
	return paths
}
