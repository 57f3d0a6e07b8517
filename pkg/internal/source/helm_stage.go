package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

const (
	// Both limits are far above any real chart, and end loops of links and dependencies.
	maxChartDepth = 32
	maxChartFiles = 20000
)

// stage is a temporary folder that holds all that one run of helm may read.
type stage struct {
	checkout *checkout.Checkout
	dir      string
	visited  int
	// schemaRefersOut is set when validating the values would make helm fetch another schema.
	schemaRefersOut bool
}

func (s *stage) write(name string, data []byte) error {
	name = filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o600)
}

// copyChart also brings the file:// dependencies that `helm dependency build` would.
func (s *stage) copyChart(from, to string, depth int) error {
	chart, err := fileSite(s.checkout, path.Join(from, "Chart.yaml"))
	if err != nil {
		return err
	}
	if err := s.copy(from, to, depth); err != nil {
		return err
	}
	for _, dependency := range chart.child("dependencies").items() {
		local, isLocal := strings.CutPrefix(dependency.child("repository").string(), "file://")
		name := dependency.child("name").string()
		if !isLocal || !fs.ValidPath(name) || s.isVendored(from, name) {
			continue
		}
		if err := s.copyChart(path.Join(from, local), path.Join(to, "charts", name), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) isVendored(chart, name string) bool {
	entries, _ := fs.ReadDir(s.checkout.FS(), path.Join(chart, "charts")) // often absent
	archive := regexp.MustCompile(`^` + regexp.QuoteMeta(name) + `(-v?\d.*\.tgz)?$`)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return archive.MatchString(entry.Name()) })
}

func (s *stage) copy(from, to string, depth int) error {
	if s.visited++; depth > maxChartDepth || s.visited > maxChartFiles {
		return fmt.Errorf("the chart is too deep or too large at %s", from)
	}
	if !isDir(s.checkout, from) {
		data, err := readFile(s.checkout, from)
		if err != nil {
			return err
		}
		s.schemaRefersOut = s.schemaRefersOut || schemaRefersOut(from, data, depth)
		return s.write(to, data)
	}
	entries, err := fs.ReadDir(s.checkout.FS(), from)
	for _, entry := range entries {
		if err == nil && entry.Name() != ".git" {
			err = s.copy(path.Join(from, entry.Name()), path.Join(to, entry.Name()), depth+1)
		}
	}
	return err
}

// A schema leads elsewhere through a reference, or through a dialect that helm does not carry.
var (
	outsideReference = regexp.MustCompile(`"\$(ref|dynamicRef|recursiveRef)"\s*:\s*"[^#]`)
	schemaDialect    = regexp.MustCompile(`"\$schema"\s*:\s*"(https?://json-schema\.org/)?`)
)

func schemaRefersOut(name string, data []byte, depth int) bool {
	if path.Base(name) == "values.schema.json" {
		dialect := schemaDialect.FindSubmatch(data)
		return outsideReference.Match(data) || dialect != nil && dialect[1] == nil
	}
	if path.Ext(name) != ".tgz" {
		return false
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil || depth > maxChartDepth {
		return true
	}
	archive := tar.NewReader(io.LimitReader(unzipped, manifests.MaxFileSize))
	for {
		header, err := archive.Next()
		if err != nil {
			return !errors.Is(err, io.EOF)
		}
		if content, err := io.ReadAll(archive); err != nil || schemaRefersOut(header.Name, content, depth+1) {
			return true
		}
	}
}
