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
	source  Source
	dir     string
	visited int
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

// copyChart also brings the dependencies that `helm dependency build` would.
func (s *stage) copyChart(from chartFiles, to string, depth int) error {
	dependencies, err := s.source.dependencies(from)
	if err != nil {
		return err
	}
	if err := s.copy(from.checkout, from.dir, to, depth); err != nil {
		return err
	}
	for i, sub := range dependencies {
		if sub.vendored {
			continue
		}
		// Helm goes by the name in Chart.yaml, and not by the folder's.
		if err := s.copyChart(sub.chartFiles, path.Join(to, "charts", fmt.Sprint("dependency-", i)),
			depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) copy(in *checkout.Checkout, from, to string, depth int) error {
	if s.visited++; depth > maxChartDepth || s.visited > maxChartFiles {
		return fmt.Errorf("the chart is too deep or too large at %s", from)
	}
	if !isDir(in, from) {
		data, err := readFile(in, from)
		if err != nil {
			return err
		}
		s.schemaRefersOut = s.schemaRefersOut || schemaRefersOut(from, data, depth)
		return s.write(to, data)
	}
	entries, err := fs.ReadDir(in.FS(), from)
	for _, entry := range entries {
		if err == nil && entry.Name() != ".git" {
			err = s.copy(in, path.Join(from, entry.Name()), path.Join(to, entry.Name()), depth+1)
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
