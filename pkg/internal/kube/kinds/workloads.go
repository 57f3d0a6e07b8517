package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// The workload kinds, and the kinds that they create or use.
var (
	Pod                = schema.GroupKind{Kind: "Pod"}
	Claim              = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Deployment         = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSet         = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSet        = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSet          = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	ControllerRevision = schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}
	Job                = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJob            = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	Rollout            = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}
	AnalysisRun        = schema.GroupKind{Group: "argoproj.io", Kind: "AnalysisRun"}
)

// Workload describes a kind that runs pods. Code that treats workload kinds differently looks the difference up
// here, so that a new kind is one more entry in the table below. A path is nil where the kind has no such field.
type Workload struct {
	Kind schema.GroupKind
	// ShortName is kubectl's abbreviation, for when there is no cluster to ask.
	ShortName string
	// PodTemplate is the path of the pod template.
	PodTemplate object.Path
	// Owns lists the kinds below the workload, down to its pods.
	Owns []schema.GroupKind
	// Role says what the workload does with its pods.
	Role Role
	// Pods says where the workload counts its pods.
	Pods PodCounts

	// Paused is the path of the boolean that pauses a rollout.
	Paused object.Path
	// Strategy describes the rollout strategy.
	Strategy Strategy
	// Revisions says how the workload tells its pod templates apart.
	Revisions Revisions
	// Stall is the sign that a rollout is stuck.
	Stall StallSign
	// WaitsForReadyPods is set when a rollout replaces no pod that is not ready. A broken pod then outlives the fix
	// to its template.
	WaitsForReadyPods bool
	// InSteps is set when a rollout goes through steps, at which it may pause or abort. Package rollouts reads those.
	InSteps bool
	// RestartNeedsPlugin is set when kubectl rollout restart does not know the kind.
	RestartNeedsPlugin bool

	// Immutable lists, as JSON pointers, the fields that an update may not change.
	// Mirrors the Validate*Update functions in k8s.io/kubernetes/pkg/apis.
	Immutable []string
}

// Role says what a workload does with its pods.
type Role int

// The roles. The zero value is for a kind that is no workload.
const (
	// RollsOut keeps pods running, and replaces them when its template changes.
	RollsOut Role = iota + 1
	// IsRevision keeps the pods of one revision of the workload above it.
	IsRevision
	// Replicates keeps pods running, and leaves them alone when its template changes.
	Replicates
	// RunsOnce runs pods until they complete.
	RunsOnce
	// Schedules creates a workload that runs once, again and again.
	Schedules
)

// StallSign is the sign that a workload's rollout is stuck.
type StallSign int

// The signs of a stuck rollout.
const (
	// StallInConditions is a condition such as Ready=False, as for any custom resource.
	StallInConditions StallSign = iota
	// StallAtDeadline is a progress deadline, after which the workload's health is Degraded.
	StallAtDeadline
	// StallInPods is a pod that stays unready. The workload itself is Progressing for ever.
	StallInPods
)

// PodCounts holds the paths of a workload's pod counts.
type PodCounts struct {
	// Desired counts the pods that it should have.
	Desired object.Path
	// Current counts the pods that it has, of any template.
	Current object.Path
	// Updated counts the pods of the latest template.
	Updated object.Path
	// Available counts the pods that serve.
	Available object.Path
}

// Strategy describes a workload's rollout strategy.
type Strategy struct {
	// Path leads to the map with the keys type and rollingUpdate.
	Path object.Path
	// HasOnDelete is set when the type may be OnDelete, which replaces a pod only once somebody deletes it.
	HasOnDelete bool
	// AlwaysAllowsRollingUpdate is set when the API server accepts the key rollingUpdate under any type.
	AlwaysAllowsRollingUpdate bool
}

// Revisions says how a workload tells its pod templates apart.
type Revisions struct {
	// HashLabel is the label that the controller adds to the pod template of each revision.
	HashLabel string
	// Current and Update are the paths of the revisions that a rollout leads from and to.
	Current, Update object.Path
	// Annotation is the annotation in which the cluster counts the revisions.
	Annotation string
	// AnnotationIsWritable is set when the API server saves a manifest's own value for that annotation.
	AnnotationIsWritable bool
}

// PodTemplate is where most workloads have their pod template, custom resources included.
var PodTemplate = object.At("spec", "template")

var replicaCounts = PodCounts{
	Desired:   object.At("spec", "replicas"),
	Current:   object.At("status", "replicas"),
	Updated:   object.At("status", "updatedReplicas"),
	Available: object.At("status", "availableReplicas"),
}

// Workloads is the table of all workload kinds.
var Workloads = []Workload{
	{
		Kind:        Deployment,
		ShortName:   "deploy",
		PodTemplate: PodTemplate,
		Owns:        []schema.GroupKind{ReplicaSet, Pod},
		Role:        RollsOut,
		Pods:        replicaCounts,
		Paused:      object.At("spec", "paused"),
		Strategy:    Strategy{Path: object.At("spec", "strategy")},
		Revisions: Revisions{
			HashLabel:            "pod-template-hash",
			Annotation:           deploymentRevision,
			AnnotationIsWritable: true,
		},
		Stall:     StallAtDeadline,
		Immutable: []string{"/spec/selector"},
	},
	{
		Kind:        StatefulSet,
		ShortName:   "sts",
		PodTemplate: PodTemplate,
		Owns:        []schema.GroupKind{ControllerRevision, Pod},
		Role:        RollsOut,
		Pods:        replicaCounts,
		Strategy:    Strategy{Path: object.At("spec", "updateStrategy"), HasOnDelete: true},
		Revisions: Revisions{
			Current: object.At("status", "currentRevision"),
			Update:  object.At("status", "updateRevision"),
		},
		Stall:             StallInPods,
		WaitsForReadyPods: true,
		Immutable: []string{
			"/spec/selector", "/spec/serviceName", "/spec/podManagementPolicy", "/spec/volumeClaimTemplates",
		},
	},
	{
		Kind:        DaemonSet,
		ShortName:   "ds",
		PodTemplate: PodTemplate,
		Owns:        []schema.GroupKind{ControllerRevision, Pod},
		Role:        RollsOut,
		Pods: PodCounts{
			Desired:   object.At("status", "desiredNumberScheduled"),
			Current:   object.At("status", "currentNumberScheduled"),
			Updated:   object.At("status", "updatedNumberScheduled"),
			Available: object.At("status", "numberAvailable"),
		},
		Strategy: Strategy{
			Path:                      object.At("spec", "updateStrategy"),
			HasOnDelete:               true,
			AlwaysAllowsRollingUpdate: true,
		},
		Revisions: Revisions{Annotation: "deprecated.daemonset.template.generation"},
		Stall:     StallInPods,
		Immutable: []string{"/spec/selector"},
	},
	{
		Kind:               Rollout,
		PodTemplate:        PodTemplate,
		Owns:               []schema.GroupKind{AnalysisRun, ReplicaSet, Pod},
		InSteps:            true,
		Role:               RollsOut,
		Pods:               replicaCounts,
		Paused:             object.At("spec", "paused"),
		Revisions:          Revisions{HashLabel: "rollouts-pod-template-hash"},
		RestartNeedsPlugin: true,
	},
	{
		Kind:        ReplicaSet,
		PodTemplate: PodTemplate,
		Owns:        []schema.GroupKind{Pod},
		Role:        IsRevision,
		Pods:        replicaCounts,
		Immutable:   []string{"/spec/selector"},
	},
	{
		Kind:        schema.GroupKind{Kind: "ReplicationController"},
		PodTemplate: PodTemplate,
		Owns:        []schema.GroupKind{Pod},
		Role:        Replicates,
		Pods:        replicaCounts,
	},
	{
		Kind:        Job,
		PodTemplate: PodTemplate,
		Owns:        []schema.GroupKind{Pod},
		Role:        RunsOnce,
		Pods:        PodCounts{Desired: object.At("spec", "parallelism")},
		Immutable: []string{
			"/spec/selector", "/spec/template", "/spec/completionMode", "/spec/podFailurePolicy", "/spec/managedBy",
		},
	},
	{
		Kind:        CronJob,
		ShortName:   "cj",
		PodTemplate: object.At("spec", "jobTemplate", "spec", "template"),
		Owns:        []schema.GroupKind{Job, Pod},
		Role:        Schedules,
	},
}

// WorkloadOf returns the table's entry for an object's kind. It is zero for a kind that is no workload.
func WorkloadOf(key object.Key) Workload {
	for i := range Workloads {
		if Workloads[i].Kind == key.GroupKind() {
			return Workloads[i]
		}
	}
	return Workload{}
}

// Owned lists, for each kind of workload, the kinds below it.
var Owned = ownedKinds()

func ownedKinds() map[schema.GroupKind][]schema.GroupKind {
	owned := map[schema.GroupKind][]schema.GroupKind{}
	for _, workload := range Workloads {
		owned[workload.Kind] = workload.Owns
	}
	return owned
}

// PodTemplates lists every path at which some kind of workload has its pod template.
func PodTemplates() []object.Path {
	var paths []object.Path
	for _, workload := range Workloads {
		if !slices.ContainsFunc(paths, workload.PodTemplate.Equal) {
			paths = append(paths, workload.PodTemplate)
		}
	}
	return paths
}

// PodSpec returns the path of the pod spec in a workload or a pod. It goes by the object's shape, so that it also
// serves custom resources that the table lacks.
func PodSpec(workload object.Object) (object.Path, bool) {
	for _, parent := range append(PodTemplates(), nil) {
		if spec := parent.Child("spec"); workload.Has(spec.Child("containers")) {
			return spec, true
		}
	}
	return nil, false
}

// Count reads the pod count at a path. It is 0 where the path is nil or the object lacks it.
func Count(workload object.Object, path object.Path) int {
	count, _ := workload.ValueAt(path).Data.(int64)
	return int(count)
}

// InFull returns the path of a field that may be given from a workload's pod spec down, as in .containers[web].image.
func InFull(workload object.Object, path object.Path) object.Path {
	spec, found := PodSpec(workload)
	if !found || len(path) == 0 ||
		slices.Contains([]string{"apiVersion", "kind", "metadata", "spec", "status"}, path[0].Name) {
		return path
	}
	return spec.Join(path)
}
