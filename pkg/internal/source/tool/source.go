package tool

import (
	"cmp"
	"errors"
	"maps"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/fetch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/outputs"
)

var (
	// ErrNotHere means that the source does not produce the object asked for.
	ErrNotHere = errors.New("the source does not produce this object")
	// ErrNoCheckout means that a needed file is in Git, and neither --repo nor --fetch gives it.
	ErrNoCheckout = errors.New("no checkout of the repository was given")
	// ErrNeedsFetch means that something must be downloaded. Its text ends a sentence that names the thing.
	ErrNeedsFetch = errors.New("which --fetch would download")
	// ErrValueUnknown means that no rendering showed which Helm value sets a field.
	ErrValueUnknown = errors.New("it is not certain which Helm value sets this")
)

// Source is a source as a tool sees it. The fields that it shares with source.Source are described there.
type Source struct {
	Spec     object.Object
	Checkout *checkout.Checkout
	Refs     map[string]*checkout.Checkout
	Type     string
	Environment
	// Renderer is nil for a source that is only inspected.
	Renderer     Renderer
	Generated    bool
	FetchFailure error
	Shared       func(in *checkout.Checkout, file string) bool
	Preferences

	// Outputs may be nil.
	Outputs *outputs.Store
	Variant Variant
	// ChartEntry is set to render only one entry of a kustomization's helmCharts.
	ChartEntry ChartEntry
}

// Preferences say which changes an edit may make.
type Preferences struct {
	// TakesFollowers accepts a change that alters other fields of the object too, if no other is found.
	TakesFollowers bool
	// ForAll asks for a place that the Application shares with others.
	ForAll bool
}

// Renderer lets a tool render a changed copy of its source, through the same cache as any other rendering.
type Renderer interface {
	Render(Source) ([]manifests.Document, error)
	// Downloads is nil unless the user allows them.
	Downloads() *fetch.Cache
}

// Environment is what Argo CD tells a tool about the Application and its cluster.
type Environment struct {
	// AppName is the default release name, and Namespace is the destination's.
	AppName, Namespace string
	// InstanceName has the Application's namespace in front, where that is not Argo CD's own.
	InstanceName, Project string
	// Release is the version of Argo CD.
	Release argocd.Version
	// InSources is set for an item of spec.sources.
	InSources      bool
	KubeVersion    string
	APIVersions    []string
	ValueFileGlobs bool
	// AnyExtension is set where Argo CD knows directory.disableExtensionFilter.
	AnyExtension bool
	// RootOnly is set when Kustomize is known to load no file from outside a kustomization's folder, and NoCharts when
	// it is known to lack --enable-helm.
	RootOnly, NoCharts bool
	// KeepsPlaceholders is set when the Vault plugin may be left out, because no live value is compared or copied.
	KeepsPlaceholders bool
}

// ChartEntry names one entry of a kustomization's helmCharts.
type ChartEntry struct {
	Dir   string
	Index int
	// Namespace is that of the nearest kustomization at or above the entry that has one.
	Namespace string
}

// Variant asks for something other than the plain rendering.
type Variant int

const (
	// Plain is what Argo CD renders.
	Plain Variant = iota
	// SecondRun is Plain again, run anew if that can differ. It shows the values that a chart generates anew each time.
	SecondRun
	// WithOrigins has Kustomize note the file that each object comes from.
	WithOrigins
)

// As returns a copy of the source that renders a variant.
func (s Source) As(variant Variant) Source {
	s.Variant = variant
	return s
}

// IsPackaged reports whether the source is a chart from a Helm repository or a registry.
func (s Source) IsPackaged() bool { return argocd.Source{Spec: s.Spec}.IsChart() }

// NoCheckoutError says why the source's repository is not at hand.
func (s Source) NoCheckoutError() error { return cmp.Or(s.FetchFailure, ErrNoCheckout) }

// Downloads returns the cache of downloads, or nil without --fetch.
func (s Source) Downloads() *fetch.Cache {
	if s.Renderer == nil {
		return nil
	}
	return s.Renderer.Downloads()
}

// With returns the source as it is once files have new contents and its spec is edited.
func (s Source) With(files []FileChange, specEdits []object.Edit) (Source, error) {
	for _, file := range files {
		s.Checkout = file.shownIn(s.Checkout)
		s.Refs = maps.Clone(s.Refs)
		for name, ref := range s.Refs {
			s.Refs[name] = file.shownIn(ref)
		}
	}
	var err error
	s.Spec, err = s.Spec.Apply(specEdits...)
	return s, err
}
