// package source renders an Application's source from a local checkout, finds where a field is
// written, and works out the smallest change that gives it another value.
package source

import (
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/directory"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/helm"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/outputs"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/tool"
)

var (
	// ErrNotHere means that the source does not produce the object asked for.
	ErrNotHere = tool.ErrNotHere
	// ErrNoCheckout means that a needed file is in Git, and neither --repo nor --fetch gives it.
	ErrNoCheckout = tool.ErrNoCheckout
	// ErrNeedsFetch means that something must be downloaded. Its text ends a sentence that names the thing.
	ErrNeedsFetch = tool.ErrNeedsFetch
	// ErrValueUnknown means that no rendering showed which Helm value sets a field.
	ErrValueUnknown = tool.ErrValueUnknown
)

// The types that a source shares with its tool, which package tool describes.
type (
	// Environment is what Argo CD tells a tool about the Application and its cluster.
	Environment = tool.Environment
	// Preferences say which changes an edit may make.
	Preferences = tool.Preferences
	// Place is somewhere a value is written.
	Place = tool.Place
	// FileChange is a file's whole new content.
	FileChange = tool.FileChange
	// Override is a changed value that does not show in a rendering, because another place wins.
	Override = tool.Override
	// Missing is a folder or a file that a source names, and that is not there.
	Missing = tool.Missing
)

// Source is one source of an Application, with the checkouts that have its files.
type Source struct {
	// Spec is spec.source, or one item of spec.sources.
	Spec     object.Object
	Checkout *checkout.Checkout
	// Refs has the checkout of each source that has a ref, by that ref. It is nil for one that is not checked out.
	Refs map[string]*checkout.Checkout
	// Type is status.sourceType. It is detected when empty.
	Type string
	Environment
	Renderer Renderer

	// Generated is set for an Application that an ApplicationSet generates. Nothing is appended to its lists, since the
	// ApplicationSet would then have to stop updating the whole list.
	Generated bool
	// FetchFailure is why --fetch did not give a checkout.
	FetchFailure error
	// Shared reports whether another Application reads a file too. It may be nil.
	Shared func(in *checkout.Checkout, file string) bool
	Preferences

	variant tool.Variant
	// outputs is set by Tools, for the tool that it is about to run.
	outputs *outputs.Store
	// chartEntry is set to render only one entry of a kustomization's helmCharts.
	chartEntry tool.ChartEntry
}

// Render returns the objects that Argo CD would get from the source, before it adds a namespace
// and its tracking ID.
func (s Source) Render() ([]object.Object, error) {
	built, err := s.build()
	if err != nil {
		return nil, err
	}
	objects := make([]object.Object, len(built.Documents))
	for i, document := range built.Documents {
		objects[i] = document.Object
	}
	return objects, nil
}

// Locate lists where a field's value comes from. The last place wins.
func (s Source) Locate(key object.Key, path object.Path) ([]Place, error) {
	built, err := s.build()
	if err != nil {
		return nil, s.withValuesSources(err)
	}
	target, err := built.Find(key)
	if err != nil {
		return nil, err
	}
	return built.tool.Locate(target, path.Within(target.Object))
}

// LocateValue lists the places that set a Helm value. The last wins. isHelm is false for any other tool.
func (s Source) LocateValue(key object.Path) (places []Place, isHelm bool, err error) {
	chosen, err := s.newTool()
	release, isHelm := chosen.(helm.Release)
	if err != nil || !isHelm {
		return nil, s.Type == helm.Kind.Name, err
	}
	places, err = release.LocateValue(key)
	return places, true, err
}

// IsPackaged reports whether the source is a chart from a Helm repository or a registry.
func (s Source) IsPackaged() bool { return argocd.Source{Spec: s.Spec}.IsChart() }

// HasFiles reports whether the source's files can be had, from a checkout or through --fetch.
func (s Source) HasFiles() bool { return s.Checkout != nil || s.forTool().Downloads() != nil }

// rendering is what a source produces, with the source and its tool.
type rendering struct {
	tool.Rendering
	source Source
	tool   tool.Tool
}

func (s Source) build() (rendering, error) {
	chosen, err := s.newTool()
	if err != nil {
		return rendering{}, err
	}
	built, err := s.forTool().Build()
	return rendering{Rendering: built, source: s, tool: chosen}, err
}

// Documents returns what the source renders, or nothing if it fails. Only a plain manifest has a line.
func (s Source) Documents() []manifests.Document {
	built, _ := s.build() // none on error
	if s.hasType(directory.Kind) {
		return built.Documents
	}
	documents := make([]manifests.Document, len(built.Documents))
	for i, document := range built.Documents {
		documents[i] = manifests.Document{Object: document.Object, File: document.File}
	}
	return documents
}

// FilesOf lists the files that declare an object. The last one wins. It is empty if the tool does not name files.
func (s Source) FilesOf(key object.Key) (files []string) {
	built, _ := s.build() // none on error
	for _, document := range built.Documents {
		if document.File != "" && built.WithNamespace(document.Object.Key()) == built.WithNamespace(key) {
			files = append(files, document.File)
		}
	}
	return files
}
