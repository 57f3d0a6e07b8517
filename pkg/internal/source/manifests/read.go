package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/cores"
)

// StandardInput is the file name given to what "-" reads.
const StandardInput = "<stdin>"

var (
	extensions     = []string{".yaml", ".yml", ".json"}
	skippedFolders = []string{".git", ".hg", ".svn", ".jj", ".terraform", ".venv", ".idea", ".vscode", "node_modules"}
)

// Read parses files, folders and, for "-", standard input, as Argo CD would: the last of duplicate keys wins. Each
// file is read once. No link is followed out of the checkout. Only a path that cannot be found is an error.
func Read(paths, excluded []string, stdin io.Reader) (documents []Document, problems []Problem, err error) {
	for _, pattern := range excluded {
		if !doublestar.ValidatePattern(pattern) {
			return nil, nil, fmt.Errorf("%q is not a glob", pattern)
		}
	}
	r := reader{excluded: excluded, seen: map[string]bool{}}
	for _, path := range paths {
		if path == "-" {
			if stdin != nil && !r.seen[path] {
				r.files = append(r.files, &file{name: StandardInput, stdin: stdin})
			}
			r.seen[path] = true
			continue
		}
		boundary, err := boundaryOf(path)
		if err != nil {
			r.refuse(file{name: path}, err)
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read %s: %w", path, cause(err))
		}
		r.root = path
		r.boundary = boundary
		kustomized := !info.IsDir() && hasKustomization(filepath.Dir(path))
		r.visit(file{name: path, resolved: canonical(path), kustomized: kustomized}, info)
	}
	cores.Each(r.files, (*file).read)
	for _, f := range r.files {
		documents = append(documents, f.documents...)
		problems = append(problems, f.problems...)
	}
	return documents, problems, nil
}

// reader finds the files to read under the paths that the user gives.
type reader struct {
	root string
	// boundary is the folder that links under root must stay in.
	boundary string
	excluded []string
	files    []*file
	// seen has paths with their links resolved, which also ends loops.
	seen map[string]bool
}

// file is a file to read and, once it is read, its documents and problems.
type file struct {
	name, resolved string
	stdin          io.Reader
	kustomized     bool
	documents      []Document
	problems       []Problem
}

// isExcluded reports whether an --exclude pattern matches a path as it is printed, relative to its -f, or by its last
// part.
func (r *reader) isExcluded(path string) bool {
	return slices.ContainsFunc(r.excluded, func(pattern string) bool {
		below, _ := filepath.Rel(r.root, path) // the path starts with the root
		return slices.ContainsFunc([]string{filepath.Clean(path), below, filepath.Base(path)}, func(name string) bool {
			return doublestar.MatchUnvalidated(filepath.ToSlash(filepath.Clean(pattern)), filepath.ToSlash(name))
		})
	})
}

func (r *reader) visit(f file, info fs.FileInfo) {
	if r.seen[f.resolved] || (f.name != "." && r.isExcluded(f.name)) {
		return
	}
	r.seen[f.resolved] = true
	if info.IsDir() {
		r.folder(f)
		return
	}
	if info.Size() > MaxFileSize {
		f.problems = []Problem{tooLarge(f.name)}
	}
	r.files = append(r.files, &f)
}

func (r *reader) folder(dir file) {
	entries, err := os.ReadDir(dir.name)
	if err != nil {
		r.files = append(r.files, dir.failed(err))
	}
	kustomized := dir.kustomized || hasKustomization(dir.name)
	for _, entry := range entries {
		child := file{
			name: filepath.Join(dir.name, entry.Name()), resolved: filepath.Join(dir.resolved, entry.Name()),
			kustomized: kustomized,
		}
		if entry.Type()&fs.ModeSymlink != 0 {
			child.resolved = canonical(child.name)
		}
		wanted := slices.Contains(extensions, strings.ToLower(filepath.Ext(child.name)))
		switch info, err := os.Stat(child.name); {
		case err != nil:
			if wanted && !r.isExcluded(child.name) {
				r.files = append(r.files, child.failed(err))
			}
		case info.IsDir() && slices.Contains(skippedFolders, entry.Name()):
		case !info.IsDir() && (!wanted || !info.Mode().IsRegular()):
		case !isInside(r.boundary, child.resolved):
			r.refuse(child, errLeadsOut)
		default:
			r.visit(child, info)
		}
	}
}

// refuse lists a file as unread, unless it is excluded.
func (r *reader) refuse(f file, err error) {
	if !r.isExcluded(f.name) {
		r.files = append(r.files, f.failed(err))
	}
}

func hasKustomization(dir string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// argoCDManifest matches text that any file with an Argo CD object has, however broken it is. Other files' problems are
// not failures.
var argoCDManifest = regexp.MustCompile(
	`kind["']?\s*:\s*["']?App(lication|licationSet|Project)\b|` +
		`argoproj\.io/v1alpha1[\s\S]*repoURL|name["']?\s*:\s*["']?argocd-cm\b`)

func (f *file) read() {
	if f.problems != nil {
		return
	}
	var data []byte
	var err error
	if f.stdin != nil {
		data, err = io.ReadAll(io.LimitReader(f.stdin, MaxFileSize+1))
	} else {
		data, err = os.ReadFile(f.name)
	}
	if err != nil {
		f.failed(err)
		return
	}
	f.documents, f.problems = parse(f.name, data, options{inChart: inChartTemplates(f.resolved), allowDuplicates: true})
	for i := range f.documents {
		f.documents[i].Kustomized = f.kustomized
	}
	// What is piped in is meant to be checked. The zeros are removed so that UTF-16 matches too.
	if len(f.problems) > 0 && f.stdin == nil && !argoCDManifest.Match(bytes.ReplaceAll(data, []byte{0}, nil)) {
		f.problems = []Problem{{File: f.name, Reason: "it holds no Application", Skipped: true}}
	}
}

func (f *file) failed(err error) *file {
	f.problems = []Problem{{File: f.name, Reason: "cannot be read: " + cause(err).Error()}}
	return f
}

// cause drops the operation and path that the caller's message already has.
func cause(err error) error {
	if pathError, found := errors.AsType[*fs.PathError](err); found {
		return pathError.Err
	}
	return err
}

// canonical returns a path as an absolute one with its links resolved, as far as that is possible.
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
