// Package snapshot is everything that was read, as plain data. A Secret's values are hidden as Argo CD
// hides them. Other credentials are real until the snapshot is written.
package snapshot

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/admission"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Snapshot is the state of one cluster's Argo CD, as far as a question needs it.
type Snapshot struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Format     int       `json:"format"`
	TakenAt    time.Time `json:"takenAt"`
	// User is who read it, as the API server knows them, when a command needed that.
	User string `json:"user,omitempty"`
	// Targets is what was asked about.
	Targets  []Target          `json:"targets"`
	Installs []*argocd.Install `json:"installs"`
	// Clusters starts with the one that Argo CD runs in.
	Clusters []*Cluster               `json:"clusters"`
	Apps     []*App                   `json:"applications"`
	Sets     []*argocd.ApplicationSet `json:"applicationSets,omitempty"`
	// AllApps is set when Apps holds every Application of the cluster.
	AllApps bool `json:"allApplications,omitempty"`
	// UnreadOwners are Applications and sets that something names as its owner, and that may exist.
	UnreadOwners []object.Key `json:"unreadOwners,omitempty"`
	Unread       []Unread     `json:"unread,omitempty"`
	// WholeRepos lists the repositories of which every Application is in Apps.
	WholeRepos []string `json:"wholeRepositories,omitempty"`
	// Pasts is in the order of its keys.
	Pasts []Past `json:"pasts,omitempty"`

	// Limits says what the snapshot cannot know. One that is stored has none.
	Limits Limits `json:"-"`
	// Watch is what --watch saw before the snapshot was taken.
	Watch *Watch `json:"-"`
	// Answers has what argocd-server said of each Need.Permission.
	Answers map[string]Answer `json:"-"`
	// Needs is nil unless the session that read the snapshot is still open.
	Needs *Needs `json:"-"`
}

// Answer says whether the login has a permission, or why that is not known.
type Answer struct {
	Allowed, Known bool
	Reason         string
}

// Target is one thing that was asked about.
type Target struct {
	// Owner is the Application or ApplicationSet. It is zero for an object that has none.
	Owner object.Key `json:"owner,omitzero"`
	// Via leads from the object that the Application manages down to the one that was named.
	Via []object.Key `json:"via,omitempty"`
	// Unmanaged says why the object has no Application.
	Unmanaged string `json:"unmanaged,omitempty"`
	// Gone is set, for a history, in place of an object that was not found. Unmanaged then has that error. Its
	// namespace is empty where the user gave none.
	Gone object.Key `json:"-"`
}

// App is an Application with what was read of its objects.
type App struct {
	*argocd.Application
	// Install is the namespace of the Argo CD that runs it, and Cluster the server it deploys to.
	Install        string
	Cluster        string
	Evidence       report.Evidence
	EvidenceReason string
	Resources      []Resource
	// Tree is the part of Argo CD's resource tree that lies under unhealthy objects and hooks.
	Tree []Node
	// Whole is set when all of its objects have been read, as far as they can be.
	Whole bool
	// JustCommitted is set in a simulation, from a commit under its manifest-generate-paths until the next sync.
	JustCommitted bool
	// ManifestsChanged is set in a simulation, once a commit has changed what it renders.
	ManifestsChanged bool
}

// Resource is one object of an Application. With exact evidence a nil side does not exist; with
// inferred evidence Target is always nil.
type Resource struct {
	object.Key
	Target object.Object `json:"target,omitempty"`
	Live   object.Object `json:"live,omitempty"`
	// Recorded is Argo CD's own comparison, while the live object is still the one it compared.
	Recorded *Comparison   `json:"recorded,omitempty"`
	Health   argocd.Health `json:"health,omitzero"`
	// StringData lists the keys that a Secret's manifest writes under stringData. It is nil when that is not known.
	StringData []string `json:"stringData,omitzero"`
	// NullData is set when that manifest has data: with nothing after it.
	NullData bool `json:"nullData,omitempty"`
}

// Comparison is the two sides that Argo CD compared. Both are nil when it found them equal.
type Comparison struct {
	Live      object.Object `json:"live,omitempty"`
	Predicted object.Object `json:"predicted,omitempty"`
}

// Cluster is a destination.
type Cluster struct {
	// Server is the URL that Argo CD knows it by, or its name when the URL could not be read.
	Server string `json:"server"`
	// Flags make kubectl reach it.
	Flags []string `json:"flags,omitempty"`
	// Login is set when it was read through argocd-server. Flags are then those of the argocd command.
	Login bool `json:"login,omitempty"`
	// Reached is false when the kubeconfig has no way there.
	Reached     bool          `json:"reached"`
	Catalog     kinds.Catalog `json:"catalog"`
	KubeVersion string        `json:"kubeVersion,omitempty"`
	// Schemas holds custom resources' schemas, by "apiVersion kind".
	Schemas     map[string]*kinds.Schema `json:"schemas,omitempty"`
	Autoscalers []Autoscaler             `json:"autoscalers,omitempty"`
	Uses        []Use                    `json:"uses,omitempty"`
	// Claims has the volume claims of each namespace in which they were read.
	Claims map[string][]Claim `json:"claims,omitempty"`
	// Objects holds live objects that no Application lists. One without a live side does not exist.
	Objects []Resource `json:"objects,omitempty"`
	// Dependents is in the order of its keys.
	Dependents []Dependents `json:"dependents,omitempty"`
	// Mutators is nil when they were not read.
	Mutators []admission.Mutator `json:"mutators,omitzero"`
}

// SchemaName is a kind's key in Cluster.Schemas.
func SchemaName(gvk schema.GroupVersionKind) string {
	return gvk.GroupVersion().String() + " " + gvk.Kind
}

// Autoscaler is a HorizontalPodAutoscaler, or the object that owns one, such as a KEDA ScaledObject.
type Autoscaler struct {
	Key    object.Key `json:"autoscaler"`
	Scales object.Key `json:"scales"`
}

// Claim is a PersistentVolumeClaim, with the object that it is deleted with, if there is one.
type Claim struct {
	Key   object.Key `json:"claim"`
	Owner object.Key `json:"owner,omitzero"`
}

// Use records that a workload's pods mount or read an object.
type Use struct {
	User object.Key `json:"user"`
	Used object.Key `json:"used"`
}
