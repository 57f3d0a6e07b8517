package helm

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
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/process"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/tool"
)

// These limits are far above any real chart, and end loops of links and dependencies.
const (
	maxChartDepth = 32
	maxChartFiles = 20000
	// maxChartSize counts the chart's files, and what its archives unpack to.
	maxChartSize = 256 << 20
)

// stage is a copy of everything that one run of helm may read.
type stage struct {
	source  tool.Source
	files   []stagedFile
	visited int
	size    int64
	// schemaRefersOut is set when validating the values would make helm fetch another schema.
	schemaRefersOut bool
	// readsClock is set when a template may print the time, and isRandom when it may generate a value.
	readsClock, isRandom bool
}

type stagedFile struct {
	name string
	data []byte
}

func (s *stage) add(name string, data []byte) { s.files = append(s.files, stagedFile{name, data}) }

// writeTo writes the files into a folder.
func (s *stage) writeTo(dir string) error {
	for _, file := range s.files {
		name := filepath.Join(dir, file.name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(name, file.data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// copyChart copies a chart, with the dependencies that `helm dependency build` would add.
func (s *stage) copyChart(from Chart, to string, depth int) error {
	subcharts, err := dependencies(s.source, from)
	if err != nil {
		return err
	}
	if err := s.copy(from.Checkout, from.Dir, to, depth); err != nil {
		return err
	}
	for i, sub := range subcharts {
		if sub.vendored {
			continue
		}
		// Helm goes by the name in Chart.yaml, and not by the folder's.
		err := s.copyChart(sub.Chart, path.Join(to, "charts", fmt.Sprint("dependency-", i)),
			depth+1)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) copy(in *checkout.Checkout, from, to string, depth int) error {
	if err := s.count(depth, 0); err != nil {
		return err
	}
	if !tool.IsDir(in, from) {
		data, err := tool.ReadFile(in, from)
		if err != nil {
			return err
		}
		s.size += int64(len(data))
		s.add(to, data)
		return s.inspect(to, data, depth)
	}
	if from != "." && tool.InFolder(in.Resolve(from), in.Resolve(path.Dir(from))) {
		return fmt.Errorf("the link %s leads back, so the chart is deeper than %w of %d folders", from,
			process.ErrPastLimit, maxChartDepth)
	}
	entries, err := fs.ReadDir(in.FS(), from)
	for _, entry := range entries {
		if err == nil && entry.Name() != ".git" {
			err = s.copy(in, path.Join(from, entry.Name()), path.Join(to, entry.Name()), depth+1)
		}
	}
	return err
}

// count adds a file or a folder to the chart, and fails past a limit.
func (s *stage) count(depth int, size int64) error {
	s.visited++
	s.size += min(size, maxChartSize+1)
	switch {
	case depth > maxChartDepth:
		return fmt.Errorf("the chart is deeper than %w of %d folders, as when it depends on itself",
			process.ErrPastLimit, maxChartDepth)
	case s.visited > maxChartFiles:
		return fmt.Errorf("the chart has more than %w of %d files", process.ErrPastLimit, maxChartFiles)
	case s.size > maxChartSize:
		return fmt.Errorf("the chart is larger than %w of %d MiB", process.ErrPastLimit, maxChartSize>>20)
	}
	return nil
}

// inspect looks for calls that matter and for a schema that refers outside itself, in a file or in a packed chart.
// The name is matched loosely, since helm cleans the names in an archive, and a disk may ignore their case.
func (s *stage) inspect(name string, data []byte, depth int) error {
	name = strings.ToUpper(name)
	if strings.Contains(name, "VALUES.SCHEMA.JSON") && schemaRefersOut(data) {
		s.schemaRefersOut = true
	}
	if !strings.Contains(name, ".TGZ") {
		// The notes and the manual are not part of the output.
		if path.Base(name) != "NOTES.TXT" && path.Base(name) != "README.MD" {
			s.noteCalls(data)
		}
		return nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(bytes.TrimLeft(data, "\ufeff")))
	if err != nil {
		s.schemaRefersOut = true // what cannot be read here is not known to be safe
		return nil               //nolint:nilerr // helm reports a broken chart
	}
	return s.inspectArchive(tar.NewReader(io.LimitReader(unzipped, 2*maxChartSize)), depth+1)
}

func (s *stage) inspectArchive(archive *tar.Reader, depth int) error {
	for {
		header, err := archive.Next()
		if err != nil {
			s.schemaRefersOut = s.schemaRefersOut || !errors.Is(err, io.EOF)
			return nil
		}
		if err := s.count(depth, header.Size); err != nil {
			return err
		}
		content, _ := io.ReadAll(archive) // Next repeats the error
		if err := s.inspect(header.Name, content, depth); err != nil {
			return err
		}
	}
}
