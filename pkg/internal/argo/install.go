package argo

import (
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-cd/v2/applicationset/utils"
	"github.com/argoproj/argo-cd/v2/common"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	argoutil "github.com/argoproj/argo-cd/v2/util/argo"
	"github.com/argoproj/argo-cd/v2/util/glob"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
)

// SettingsName is the ConfigMap that holds Argo CD's settings.
const SettingsName = "argocd-cm"

// Install is one Argo CD.
type Install struct {
	Namespace string  `json:"namespace"`
	Version   Version `json:"version,omitzero"`
	// ConfigMap is argocd-cm, less the keys that no answer uses. It is nil when it was not read.
	ConfigMap object.Object `json:"configMap,omitempty"`
	// Params holds the controllers' settings under their argocd-cmd-params-cm keys, whether they
	// came from there, from a flag or from the environment. It is nil when none could be read.
	Params   map[string]string `json:"params"`
	Projects []Project         `json:"projects,omitempty"`
	// Clusters is nil when the cluster Secrets were not read.
	Clusters []ClusterSecret `json:"clusters"`
}

// ClusterSecret is a registered cluster, without its credentials.
type ClusterSecret struct {
	Secret      string            `json:"secret"`
	Name        string            `json:"name"`
	Server      string            `json:"server"`
	Project     string            `json:"project,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// The keys of Install.Params.
const (
	ParamApplicationNamespaces = "application.namespaces"
	ParamServerSideDiff        = "controller.diff.server.side"
	ParamHealTimeout           = "controller.self.heal.timeout.seconds"
	ParamHealBackoff           = "controller.self.heal.backoff.timeout.seconds"
	ParamHealFactor            = "controller.self.heal.backoff.factor"
	ParamHealCap               = "controller.self.heal.backoff.cap.seconds"
	ParamRedisDB               = "redis.db"
	ParamRedisPrefix           = "redis.key.prefix"
	ParamSetPolicy             = "applicationsetcontroller.policy"
	ParamSetPolicyOverride     = "applicationsetcontroller.enable.policy.override"
	ParamSetDryRun             = "applicationsetcontroller.dryrun"
	ParamProgressiveSyncs      = "applicationsetcontroller.enable.progressive.syncs"
	ParamPreservedAnnotations  = "applicationsetcontroller.global.preserved.annotations"
	ParamPreservedLabels       = "applicationsetcontroller.global.preserved.labels"
)

// SettingsKey identifies the install's argocd-cm.
func (i *Install) SettingsKey() object.Key {
	return object.Key{Kind: "ConfigMap", Namespace: i.Namespace, Name: SettingsName}
}

// Setting returns one key of argocd-cm.
func (i *Install) Setting(key string) string { return i.ConfigMap.Text("data", key) }

// Enabled reads a boolean parameter.
func (i *Install) Enabled(param string) bool {
	enabled, _ := strconv.ParseBool(i.Params[param])
	return enabled
}

// Number reads a numeric parameter.
func (i *Install) Number(param string, otherwise int) int {
	if n, err := strconv.Atoi(i.Params[param]); err == nil {
		return n
	}
	return otherwise
}

// Names reads a comma-separated parameter.
func (i *Install) Names(param string) []string {
	return strings.FieldsFunc(i.Params[param], func(r rune) bool { return r == ',' || r == ' ' })
}

// Watches reports whether the controller reconciles Applications in a namespace.
func (i *Install) Watches(namespace string) bool {
	return namespace == i.Namespace || glob.MatchStringInList(i.Names(ParamApplicationNamespaces), namespace, glob.REGEXP)
}

// Project returns the project with this name.
func (i *Install) Project(name string) (Project, bool) {
	at := slices.IndexFunc(i.Projects, func(p Project) bool { return p.Metadata.Name == name })
	if at < 0 {
		return Project{}, false
	}
	return i.Projects[at], true
}

// SetPolicy returns what the ApplicationSet controller may do to this set's Applications.
func (i *Install) SetPolicy(set *Set) v1alpha1.ApplicationsSyncPolicy {
	override := i.Enabled(ParamSetPolicyOverride)
	if i.Params[ParamSetPolicyOverride] == "" {
		override = i.Params[ParamSetPolicy] == ""
	}
	policy, known := utils.Policies[i.Params[ParamSetPolicy]]
	if !known {
		policy = v1alpha1.ApplicationsSyncPolicySync
	}
	return utils.DefaultPolicy(&set.Spec.SyncPolicy, policy, override)
}

// RollsOut reports whether RollingSync, and not automated sync, syncs the set's Applications.
func (i *Install) RollsOut(set *Set) bool {
	return set.Spec.Strategy.Type == "RollingSync" && i.Enabled(ParamProgressiveSyncs)
}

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
	tracking := Tracking{v1alpha1.TrackingMethod(i.Setting("application.resourceTrackingMethod")), i.Setting("application.instanceLabelKey"), i}
	if tracking.LabelKey == "" {
		tracking.LabelKey = common.LabelKeyAppInstance
	}
	switch tracking.Method {
	case argoutil.TrackingMethodLabel, argoutil.TrackingMethodAnnotation, argoutil.TrackingMethodAnnotationAndLabel:
		return tracking
	}
	byAnnotation := i.Version.Does(TracksByAnnotation)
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
	if t.install.ConfigMap == nil || (id == "" && t.install.Version.Known() && t.install.Version.Does(AcceptsAnyInstallationID)) {
		return o.Annotation(common.AnnotationInstallationID)
	}
	return id
}

// Claimant returns the Application that an object's mark names.
func (t Tracking) Claimant(o object.Object) (object.Key, bool) {
	if o == nil {
		return object.Key{}, false
	}
	instance := argoutil.NewResourceTracking().GetAppName(o.Unstructured(), t.LabelKey, t.Method, t.installationID(o))
	if namespace, name, qualified := strings.Cut(instance, "_"); qualified {
		return ApplicationKey(namespace, name), true
	}
	return ApplicationKey(t.install.Namespace, instance), instance != ""
}

// Original returns the object that a tracking annotation was written for, when that is not this one.
func (t Tracking) Original(o object.Object) (object.Key, bool) {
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

// Marked returns a copy of a manifest with the mark that Argo CD gives it on rendering.
func (t Tracking) Marked(o object.Object, app *Application) object.Object {
	marked := o.Clone()
	if o.Key().Kind != "CustomResourceDefinition" {
		// It fails only on labels that are not strings, which the sync would reject too.
		_ = argoutil.NewResourceTracking().SetAppInstance(marked.Unstructured(), t.LabelKey, t.install.InstanceName(app.Key),
			app.Spec.Destination.Namespace, t.Method, t.install.Setting("installationID"))
	}
	return marked
}

// Paths lists the places where the mark may be written.
func (t Tracking) Paths() []object.Path {
	paths := []object.Path{AnnotationPath(common.AnnotationKeyAppInstance), AnnotationPath(common.AnnotationInstallationID)}
	if t.Method != argoutil.TrackingMethodAnnotation {
		paths = append(paths, object.At("metadata", "labels", t.LabelKey))
	}
	return paths
}
