package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/util/glob"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

// directory renders a folder of plain manifests.
type directory struct{ settings }

func (d directory) render(context.Context) ([]manifests.Document, error) {
	options := cmp.Or(d.Directory, &directorySettings{})
	var documents []manifests.Document
	err := fs.WalkDir(d.source.Checkout.FS(), d.dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != d.dir && (!options.Recurse || entry.Name() == ".git"):
			return fs.SkipDir
		case entry.IsDir() || !options.selects(strings.TrimPrefix(name, d.dir+"/")):
			return nil
		case path.Ext(name) == ".jsonnet":
			return fmt.Errorf("%s is Jsonnet, which cannot be rendered here", name)
		}
		found, err := d.read(name)
		documents = append(documents, found...)
		return err
	})
	return documents, err
}

func (o directorySettings) selects(name string) bool {
	matches := func(pattern string) bool {
		matched, _ := glob.MatchWithError(pattern, name) // a bad pattern matches nothing, as in Argo CD
		return matched
	}
	return slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name)) &&
		!matches(o.Exclude) && (o.Include == "" || matches(o.Include))
}

func (d directory) read(name string) ([]manifests.Document, error) {
	text, err := readFile(d.source.Checkout, name)
	if errors.Is(err, fs.ErrNotExist) || isDir(d.source.Checkout, name) {
		return nil, nil // a link to nothing, or to a folder
	}
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	if err != nil || has("+argocd:skip-file-rendering") {
		return nil, err
	}
	documents, problems := manifests.ParseLenient(name, text)
	// Argo CD passes over a broken YAML file that does not look like a manifest.
	if len(problems) > 0 &&
		(len(documents) > 0 || path.Ext(name) == ".json" || has("apiVersion:") && has("kind:") && has("metadata:")) {
		return nil, problemError(problems[0])
	}
	return documents, nil
}

func (d directory) locate(target manifests.Document, path object.Path) ([]Place, error) {
	file, err := documentSite(d.source.Checkout, target)
	if err != nil {
		return nil, err
	}
	return []Place{file.at(path).place(noteIfUnset(target.Object, path))}, nil
}

func noteIfUnset(written object.Object, path object.Path) string {
	if written.Has(path) {
		return ""
	}
	return "the manifest does not set this field"
}

func (d directory) propose(target manifests.Document, edit object.Edit) (iter.Seq[proposal], error) {
	file, err := documentSite(d.source.Checkout, target)
	if err != nil {
		return nil, err
	}
	return slices.Values([]proposal{file.propose("", edit)}), nil
}
