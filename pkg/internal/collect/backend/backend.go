// Package backend defines what a session needs from its way to Argo CD. There are two ways: package kube reads API
// servers with a kubeconfig, and package login reads argocd-server with a login. No other package tells them apart.
package backend

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/destination"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/evidence"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/install"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/inventory"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/target"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/unread"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/watch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Backend is one way to read Argo CD. Each package that reads from it declares the part that it uses.
type Backend interface {
	inventory.Source
	install.Source
	evidence.Source
	destination.Source
	watch.Source

	// Directory returns where the words of a command line are looked up.
	Directory(known *inventory.Inventory, installs *install.Registry) Directory
	// Start checks the options, and sends in the background the requests that every answer needs.
	Start(installs *install.Registry) error
	// ChooseDestinations decides which of the targets' destinations --destination-context stands for.
	ChooseDestinations(apps []*argocd.Application, installs *install.Registry) error
	// CompleteSnapshot adds what only this backend has to look up, or to doubt.
	CompleteSnapshot(taken *snapshot.Snapshot)
	// Projects lists every AppProject.
	Projects() Projects
	// ReadPolicy returns argocd-rbac-cm.
	ReadPolicy(namespace string) (object.Object, error)
	// CanI reports whether Argo CD's RBAC gives the caller a permission.
	CanI(resource, action, name string) (bool, error)
	// Events lists Argo CD's events about the Applications and ApplicationSets of a name, and perhaps others. An empty
	// name or namespace stands for all.
	Events(about object.Key) ([]corev1.Event, error)
	// User returns the name that a pause is signed with, or "".
	User() string
}

// Directory is a backend's target.Directory.
type Directory interface {
	target.Directory
	// Resolver returns a resolver that uses this directory and the user's namespace.
	Resolver() target.Resolver
	// Explain names the real trouble behind a target that could not be resolved.
	Explain(lookup error) error
	// ObjectNames lists the names of a kind's objects in the user's namespace, for completion.
	ObjectNames(kind kinds.Kind) []string
	// CheckForArgoCD returns a target.NoArgoCD if another backend may see Applications where this one sees none.
	CheckForArgoCD() error
}

// Projects is the result of listing AppProjects.
type Projects struct {
	// Items is nil when not all could be listed, and Err then says why.
	Items []object.Object
	Err   error
	// Hidden reports whether a project may exist although Items lacks it. It is nil if none can.
	Hidden func(name string) bool
}

// Options are what both backends are made with.
type Options struct {
	// ArgoNamespace is the value of --argocd-namespace.
	ArgoNamespace string
	// Unread is where the backend records what it cannot read.
	Unread *unread.List
}
