// Package source renders an Application's source from a local checkout, finds where a field is
// written, and works out the smallest change that gives it another value.
package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

var (
	// ErrNotHere means that the source does not produce the object asked for.
	ErrNotHere = errors.New("the source does not produce this object")
	// ErrValueUnknown means that no rendering showed which Helm value sets a field.
	ErrValueUnknown = errors.New("which Helm value sets this is unproven")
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

	variant variant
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
	case set.Chart != "":
		return nil, fmt.Errorf("chart %s comes from a Helm repository, and nothing is fetched", set.Chart)
	case kind == "Plugin":
		return nil, errors.New("the source is rendered by a config management plugin, which cannot be run here")
	case set.Path == "" && set.Ref != "":
		return valuesOnly{}, nil
	case s.Checkout == nil:
		return nil, errors.New("the source's repository is not checked out")
	case !isDir(s.Checkout, set.dir):
		return nil, fmt.Errorf("the checkout has no folder %s", set.dir)
	case kind == "Helm":
		return helm{set}, nil
	case kind == "Kustomize":
		return kustomize{set}, nil
	case kind == "Directory":
		return directory{set}, nil
	default:
		return nil, fmt.Errorf("sources of type %s cannot be rendered here", kind)
	}
}

// valuesOnly is a source that only lends its files to others.
type valuesOnly struct{ directory }

func (valuesOnly) render(context.Context) ([]manifests.Document, error) { return nil, nil }

func isDir(c *checkout.Checkout, name string) bool {
	info, err := fs.Stat(c.FS(), name)
	return err == nil && info.IsDir()
}

func isFile(c *checkout.Checkout, name string) bool {
	info, err := fs.Stat(c.FS(), name)
	return err == nil && !info.IsDir()
}

// readFile refuses a huge file before reading it.
func readFile(c *checkout.Checkout, name string) ([]byte, error) {
	if !fs.ValidPath(name) {
		return nil, fmt.Errorf("%s is outside the checkout", name)
	}
	info, err := fs.Stat(c.FS(), name)
	if err == nil && info.Size() > manifests.MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, manifests.MaxFileSize>>20)
	}
	data, err := fs.ReadFile(c.FS(), name)
	if pathError, found := errors.AsType[*fs.PathError](err); found {
		return nil, fmt.Errorf("cannot read %s: %w", name, pathError.Err)
	}
	return data, err
}

// inFolder reports whether a file lies in or under dir.
func inFolder(dir, file string) bool {
	for file != dir && file != path.Dir(file) {
		file = path.Dir(file)
	}
	return file == dir
}

func problemError(problem manifests.Problem) error {
	return fmt.Errorf("%s:%d: %s", problem.File, problem.Line, problem.Reason)
}

// MayRead reports whether a file of its repositories can bear on what the source renders.
func (s Source) MayRead(file string) bool {
	set, err := s.settings()
	switch {
	case s.Checkout == nil:
		return set.Helm != nil && slices.ContainsFunc(set.Helm.ValueFiles, func(name string) bool {
			return strings.HasSuffix(name, "/"+file)
		})
	case err != nil || inFolder(set.dir, file):
		return true
	case set.toolName() == "Helm":
		files, _ := helm{set}.valueFiles() // the rendering reports the error
		chart, _ := readFile(s.Checkout, path.Join(set.dir, "Chart.yaml"))
		return bytes.Contains(chart, []byte("file://")) || slices.ContainsFunc(files, func(f valueFile) bool {
			return f.name == file
		})
	}
	return set.toolName() != "Directory"
}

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
