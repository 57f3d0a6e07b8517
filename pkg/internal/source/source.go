// Package source renders an Application's source from a local checkout, finds where a field is
// written, and works out the smallest change that gives it another value.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/fetch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

var (
	// ErrNotHere means that the source does not produce the object asked for.
	ErrNotHere = errors.New("the source does not produce this object")
	// ErrNoCheckout means that Git holds a file that is needed, and neither --repo nor --fetch gives it.
	ErrNoCheckout = errors.New("no checkout of the repository was given")
	// ErrNeedsFetch ends the sentence that names what is remote.
	ErrNeedsFetch = errors.New("which --fetch would download")
	// ErrValueUnknown means that no rendering showed which Helm value sets a field.
	ErrValueUnknown = errors.New("it is not certain which Helm value sets this")
)

// Source is one source of an Application, with the checkouts that hold its files.
type Source struct {
	// Spec is spec.source, or one item of spec.sources.
	Spec     object.Object
	Checkout *checkout.Checkout
	// Refs holds the sources that `$ref` value files name, by ref. One not checked out is nil.
	Refs map[string]*checkout.Checkout
	// Type is status.sourceType. It is detected when empty.
	Type string
	Environment
	Renderer Renderer

	// Generated is set for an ApplicationSet's Application, whose lists cannot grow without being frozen.
	Generated bool
	// FetchFailure is why --fetch did not give a checkout.
	FetchFailure error
	// Shared reports whether another Application reads a file too. It may be nil.
	Shared func(in *checkout.Checkout, file string) bool

	variant variant
	// inflating is set to render only one entry of a kustomization's helmCharts.
	inflating inflation
}

// Environment is what Argo CD tells a tool about the Application and its cluster.
type Environment struct {
	// AppName is the default release name, and Namespace is the destination's.
	AppName, Namespace string
	// InstanceName has the Application's namespace in front, where that is not Argo CD's own.
	InstanceName, Project string
	KubeVersion           string
	APIVersions           []string
	ValueFileGlobs        bool
	// AnyExtension is set where Argo CD knows directory.disableExtensionFilter.
	AnyExtension bool
}

// Place is somewhere a value is written.
type Place struct {
	Checkout *checkout.Checkout
	File     string
	Line     int
	// SpecPath is set in place of File for a value in the source's own spec, and is relative to it.
	SpecPath object.Path
	Note     string
}

// tool is one way of turning files into objects.
type tool interface {
	render(ctx context.Context) ([]manifests.Document, error)
	locate(target manifests.Document, path object.Path) ([]Place, error)
	// propose lists the changes that might make an edit, best first.
	propose(target manifests.Document, edit object.Edit) (iter.Seq[proposal], error)
}

// Render returns the objects that Argo CD would get from the source, before it adds a namespace
// and its tracking ID.
func (s Source) Render() ([]object.Object, error) {
	built, err := s.build()
	if err != nil {
		return nil, err
	}
	objects := make([]object.Object, len(built.documents))
	for i, document := range built.documents {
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
	target, err := built.find(key)
	if err != nil {
		return nil, err
	}
	return built.tool.locate(target, path.Within(target.Object))
}

// rendering is a source with what it produces.
type rendering struct {
	source    Source
	tool      tool
	documents []manifests.Document
}

func (s Source) build() (rendering, error) {
	chosen, err := s.tool()
	if err != nil {
		return rendering{}, err
	}
	documents, err := s.Renderer.Render(s)
	return rendering{s, chosen, documents}, err
}

// find takes the last match, as Argo CD does with an object that appears twice.
func (r rendering) find(key object.Key) (manifests.Document, error) {
	for _, document := range slices.Backward(r.documents) {
		if found := document.Object.Key(); r.placed(found) == r.placed(key) {
			return document, nil
		}
	}
	// A cluster-scoped object may be rendered with a namespace, which Argo CD drops.
	for _, document := range r.documents {
		found := document.Object.Key()
		if found.Namespace = ""; found == key {
			return document, nil
		}
	}
	return manifests.Document{}, fmt.Errorf("%s: %w", key, ErrNotHere)
}

// contentHash is what Kustomize puts after the name of a generated object.
var contentHash = regexp.MustCompile(`-[245-9bcdfghkmt]{10}$`)

// findRehashed is find for an object whose content has changed, and with it perhaps its name.
func (r rendering) findRehashed(key object.Key) (manifests.Document, error) {
	found, err := r.find(key)
	if err == nil || !contentHash.MatchString(key.Name) {
		return found, err
	}
	stem := func(key object.Key) object.Key {
		key.Name = contentHash.ReplaceAllString(key.Name, "-")
		return r.placed(key)
	}
	for _, document := range r.documents {
		if stem(document.Object.Key()) == stem(key) {
			return document, nil
		}
	}
	return found, err
}

// placed gives a key the destination's namespace if it has none.
func (r rendering) placed(key object.Key) object.Key {
	if key.Namespace == "" {
		key.Namespace = r.source.Namespace
	}
	return key
}

func (s Source) tool() (tool, error) {
	set, err := s.settings()
	if err != nil {
		return nil, err
	}
	switch kind := set.toolName(); {
	case kind == "Plugin":
		return nil, errors.New("the source is rendered by a config management plugin, which cannot be run here")
	case s.IsPackaged():
		return set.helm()
	case set.Path == "" && set.Ref != "":
		return valuesOnly{}, nil
	case s.Checkout == nil:
		return nil, s.noCheckout()
	case !isDir(s.Checkout, set.dir):
		return nil, fmt.Errorf("the checkout has no folder %s", set.dir)
	case kind == "Helm":
		return set.helm()
	case kind == "Kustomize" && s.inflating.Dir != "":
		return newKustomize(set).inflate(s.inflating)
	case kind == "Kustomize":
		return newKustomize(set), nil
	case kind == "Directory":
		return directory{set}, nil
	default:
		return nil, fmt.Errorf("sources of type %s cannot be rendered here", kind)
	}
}

// IsPackaged reports whether the source is a chart from a Helm repository or a registry.
func (s Source) IsPackaged() bool { return argocd.Source{Spec: s.Spec}.IsChart() }

// HasFiles is false for a source that only a checkout, or --fetch, would let be rendered.
func (s Source) HasFiles() bool { return s.Checkout != nil || s.downloads() != nil }

func (s Source) noCheckout() error { return cmp.Or(s.FetchFailure, ErrNoCheckout) }

func (s Source) downloads() *fetch.Cache {
	if s.Renderer == nil {
		return nil
	}
	return s.Renderer.Downloads()
}

// valuesOnly is a source that only lends its files to others.
type valuesOnly struct{ directory }

func (valuesOnly) render(context.Context) ([]manifests.Document, error) { return nil, nil }

// FilesOf lists the files that declare an object, the one that counts last. It is empty where that cannot be told.
func (s Source) FilesOf(key object.Key) (files []string) {
	built, _ := s.build() // none on error
	for _, document := range built.documents {
		if document.File != "" && built.placed(document.Object.Key()) == built.placed(key) {
			files = append(files, document.File)
		}
	}
	return files
}
