package argocd

import (
	"strings"

	"github.com/argoproj/argo-cd/v2/common"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	argoutil "github.com/argoproj/argo-cd/v2/util/argo"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// InstanceName returns the name of an Application in tracking IDs and cache keys.
func (i *Install) InstanceName(app object.Key) string {
	if app.Namespace == i.Namespace {
		return app.Name
	}
	return app.Namespace + "_" + app.Name
}

// Tracking is an install's resource tracking method: the label or annotation by which it recognises the objects that it
// manages.
type Tracking struct {
	Method   v1alpha1.TrackingMethod
	LabelKey string
	install  *Install
}

// Tracking returns the install's resource tracking method. If the settings or the release could not be read, it goes by
// whether sample has a tracking annotation.
func (i *Install) Tracking(sample object.Object) Tracking {
	tracking := Tracking{
		Method:   v1alpha1.TrackingMethod(i.Setting(SettingTrackingMethod)),
		LabelKey: i.Setting("application.instanceLabelKey"),
		install:  i,
	}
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

// installationID returns the installation ID that an object must have to be tracked. That is the object's own when any
// would do, or when the setting is not known.
func (t Tracking) installationID(o object.Object) string {
	id := t.install.Setting("installationID")
	version := t.install.Version
	acceptsAny := id == "" && version.Known() && version.Has(AcceptsAnyInstallationID)
	if t.install.ConfigMap == nil || acceptsAny {
		return o.Annotation(common.AnnotationInstallationID)
	}
	return id
}

// TrackedBy returns the Application that an object's tracking annotation or label names. The tracking method decides
// which of the two is read.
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
	key := o.Key()
	named := object.Key{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
	if key.Namespace == "" {
		named.Namespace = ""
	}
	return named, named != key
}

// WithTrackingID returns a copy of a manifest with the tracking ID that Argo CD adds on rendering.
func (t Tracking) WithTrackingID(o object.Object, app *Application) object.Object {
	tracked := o.Clone()
	if o.Key().Kind != "CustomResourceDefinition" {
		// It fails only on labels that are not strings, which the sync would reject too.
		_ = argoutil.NewResourceTracking().
			SetAppInstance(tracked.Unstructured(), t.LabelKey, t.install.InstanceName(app.Key),
				app.Spec.Destination.Namespace, t.Method, t.install.Setting("installationID"))
	}
	return tracked
}

// Paths lists the label and the annotations in which the tracking ID may be written.
func (t Tracking) Paths() []object.Path {
	paths := []object.Path{AnnotationPath(common.AnnotationKeyAppInstance),
		AnnotationPath(common.AnnotationInstallationID)}
	if t.Method != argoutil.TrackingMethodAnnotation {
		paths = append(paths, object.At("metadata", "labels", t.LabelKey))
	}
	return paths
}

// ByLabel reports whether the label decides which Application has an object.
func (t Tracking) ByLabel() bool { return t.Method == argoutil.TrackingMethodLabel }

// LabelPath leads to the tracking label.
func (t Tracking) LabelPath() object.Path { return object.At("metadata", "labels", t.LabelKey) }

// PathTrackingID leads to the tracking annotation.
var PathTrackingID = AnnotationPath(common.AnnotationKeyAppInstance)
