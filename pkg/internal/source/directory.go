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

func (d directory) render(ctx context.Context) (documents []manifests.Document, err error) {
	names, err := d.files()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		var found []manifests.Document
		if isJsonnet(name) {
			found, err = d.evaluate(ctx, name)
		} else {
			found, err = d.read(name)
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

// files lists what Argo CD reads of the folder.
// Mirrors getPotentiallyValidManifests in reposerver/repository/repository.go.
func (d directory) files() (names []string, err error) {
	err = fs.WalkDir(d.source.Checkout.FS(), d.dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != d.dir && (!d.options().Recurse || entry.Name() == ".git"):
			return fs.SkipDir
		case !entry.IsDir() && d.selects(name):
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func (d directory) options() *directorySettings { return cmp.Or(d.Directory, &directorySettings{}) }

func (d directory) selects(name string) bool {
	o := d.options()
	matches := func(pattern string) bool {
		// A bad pattern matches nothing, as in Argo CD.
		matched, _ := glob.MatchWithError(pattern, strings.TrimPrefix(name, d.dir+"/"))
		return matched
	}
	manifest := (o.DisableExtensionFilter && d.source.AnyExtension) ||
		slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name))
	return manifest && !matches(o.Exclude) && (o.Include == "" || matches(o.Include))
}

// Selection says what a plain directory makes of a file: whether it lies where the source looks, and whether include,
// exclude and its extension then let it through.
func (s Source) Selection(file string) (within, selected bool) {
	set, err := s.settings()
	if err != nil || set.toolName() != "Directory" {
		return false, false
	}
	d := directory{set}
	within = path.Dir(file) == d.dir || (d.options().Recurse && inFolder(d.dir, file))
	return within, within && d.selects(file)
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
	if isJsonnet(target.File) {
		return d.locateInJsonnet(target, path), nil
	}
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
	if isJsonnet(target.File) {
		byHand := proposal{err: fmt.Errorf("%s is Jsonnet, which is edited by hand", target.File)}
		return slices.Values(append(d.variableProposals(target, edit), byHand)), nil
	}
	file, err := documentSite(d.source.Checkout, target)
	if err != nil {
		return nil, err
	}
	return slices.Values([]proposal{file.propose("", edit)}), nil
}
