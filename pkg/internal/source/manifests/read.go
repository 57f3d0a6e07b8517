package manifests

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// StandardInput is the file name given to what "-" reads.
const StandardInput = "<stdin>"

var (
	extensions     = []string{".yaml", ".yml", ".json"}
	skippedFolders = []string{".git", ".hg", ".svn", ".jj", ".terraform", ".venv", ".idea", ".vscode", "node_modules"}
)

// Read parses files, folders and, for "-", standard input. Each file is read once. Only a path
// that cannot be found is an error.
func Read(paths []string, stdin io.Reader) ([]Document, []Problem, error) {
	r := reader{seen: map[string]bool{}}
	for _, path := range paths {
		if path == "-" {
			if stdin != nil && !r.seen[path] {
				r.stream(StandardInput, stdin, false)
			}
			r.seen[path] = true
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read %s: %w", path, cause(err))
		}
		r.visit(path, info)
	}
	return r.documents, r.problems, nil
}

type reader struct {
	documents []Document
	problems  []Problem
	// seen holds paths with their links resolved, which also ends loops.
	seen map[string]bool
}

func (r *reader) visit(path string, info fs.FileInfo) {
	resolved := canonical(path)
	if r.seen[resolved] {
		return
	}
	r.seen[resolved] = true
	switch {
	case info.IsDir():
		r.folder(path)
	case info.Size() > MaxFileSize:
		r.problems = append(r.problems, tooLarge(path))
	default:
		file, err := os.Open(path)
		if err != nil {
			r.fail(path, err)
			return
		}
		defer func() { _ = file.Close() }()
		r.stream(path, file, inChartTemplates(resolved))
	}
}

func (r *reader) folder(path string) {
	entries, err := os.ReadDir(path)
	if err != nil {
		r.fail(path, err)
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		wanted := slices.Contains(extensions, strings.ToLower(filepath.Ext(child)))
		switch info, err := os.Stat(child); {
		case err != nil:
			if wanted {
				r.fail(child, err)
			}
		case info.IsDir() && !slices.Contains(skippedFolders, entry.Name()), wanted && info.Mode().IsRegular():
			r.visit(child, info)
		}
	}
}

func (r *reader) stream(name string, from io.Reader, inChart bool) {
	data, err := io.ReadAll(io.LimitReader(from, MaxFileSize+1))
	if err != nil {
		r.fail(name, err)
		return
	}
	documents, problems := parse(name, data, options{inChart: inChart})
	r.documents, r.problems = append(r.documents, documents...), append(r.problems, problems...)
}

func (r *reader) fail(name string, err error) {
	r.problems = append(r.problems, Problem{File: name, Reason: "cannot be read: " + cause(err).Error()})
}

// cause drops the operation and path that the caller's message already has.
func cause(err error) error {
	if pathError, found := errors.AsType[*fs.PathError](err); found {
		return pathError.Err
	}
	return err
}

func canonical(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func inChartTemplates(path string) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) != "templates" {
			continue
		}
		if _, err := os.Stat(filepath.Join(filepath.Dir(dir), "Chart.yaml")); err == nil {
			return true
		}
	}
	return false
}
