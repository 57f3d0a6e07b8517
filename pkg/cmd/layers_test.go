package cmd

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages under pkg/internal, lowest first. One that is not listed is in the layer of its parent.
var layers = [][]string{
	{"phrase", "cores"},
	{"kube"},
	{"source/process", "source/git", "source/yamledit", "source/manifests", "source/checkout"},
	{"argocd"},
	{"source"},
	{"snapshot"},
	{"controller/apply"},
	{"analysis/drift", "analysis/owners"},
	{"controller/autosync"},
	{"analysis"},
	{"controller/sync"},
	{"controller/simulate"},
	{"analysis/contrast"},
	{"analysis/health", "analysis/nearmiss", "analysis/preview", "analysis/progress", "analysis/timeline"},
	{"analysis/history", "analysis/upgrade"},
	{"checks"},
	{"fix"},
	{"engine", "collect", "printers", "testutil"},
	{"cli"},
}

// layerOf returns the position of a package in layers, or -1.
func layerOf(name string) int {
	for ; name != "."; name = path.Dir(name) {
		if at := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) }); at >= 0 {
			return at
		}
	}
	return -1
}

func TestNoPackageImportsAHigherOne(t *testing.T) {
	const root = "../internal/"
	err := filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		importer := path.Dir(strings.TrimPrefix(filepath.ToSlash(name), root))
		if layerOf(importer) < 0 {
			t.Errorf("%s is in no layer", importer)
		}
		for _, spec := range file.Imports {
			_, imported, isOurs := strings.Cut(strings.Trim(spec.Path.Value, `"`), "kubectl-argo-why/pkg/internal/")
			if isOurs && layerOf(imported) > layerOf(importer) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
