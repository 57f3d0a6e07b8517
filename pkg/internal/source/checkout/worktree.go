package checkout

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// scan reads a working tree as `git add --all` would.
type scan struct {
	*store
	tracked map[string]*index.Entry
	// folders holds those with a tracked file in them, and indexed is when the index was written.
	folders map[string]bool
	indexed time.Time
	files   map[string]entry
}

// workingTree returns the tree that a commit of every edit would have.
func (s *store) workingTree(head plumbing.Hash) (plumbing.Hash, error) {
	scan := &scan{store: s, tracked: map[string]*index.Entry{}, folders: map[string]bool{}, files: map[string]entry{}}
	excluded, err := scan.readIndex()
	if err != nil {
		return head, fmt.Errorf("cannot read Git's index: %w", err)
	}
	committed, err := s.diff(plumbing.ZeroHash, head)
	if err = cmp.Or(err, scan.folder(".", patternsIn(excluded, "."))); err != nil {
		return head, err
	}
	for name, was := range committed {
		if now := scan.files[name]; now.same(was.to) {
			delete(scan.files, name)
		} else {
			scan.files[name] = now
		}
	}
	return s.with(head, scan.files)
}

// readIndex also returns the text of info/exclude.
func (s *scan) readIndex() (excluded []byte, err error) {
	s.Lock()
	defer s.Unlock()
	staged, err := s.repository.Storer.Index()
	if err != nil {
		return nil, err
	}
	for _, e := range staged.Entries {
		if s.tracked[e.Name] = e; e.SkipWorktree || e.Mode == filemode.Submodule {
			s.files[e.Name] = entry{mode: e.Mode, hash: e.Hash}
		}
		for dir := path.Dir(e.Name); !s.folders[dir]; dir = path.Dir(dir) {
			s.folders[dir] = true
		}
	}
	gitDir := s.repository.Storer.(*filesystem.Storage).Filesystem()
	if info, err := gitDir.Stat("index"); err == nil {
		s.indexed = info.ModTime()
	}
	if file, err := gitDir.Open("info/exclude"); err == nil {
		defer file.Close()
		return io.ReadAll(file)
	}
	return nil, nil
}

func patternsIn(text []byte, dir string) (patterns []gitignore.Pattern) {
	var domain []string
	if dir != "." {
		domain = strings.Split(dir, "/")
	}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, domain))
		}
	}
	return patterns
}

func (s *scan) folder(dir string, patterns []gitignore.Pattern) error {
	entries, err := fs.ReadDir(s.disk, dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.Name() == git.GitDirName && dir != "." {
			return nil // a submodule, or another repository
		} else if e.Name() == ".gitignore" && e.Type().IsRegular() {
			text, _ := fs.ReadFile(s.disk, path.Join(dir, e.Name())) // file reports the error
			patterns = slices.Concat(patterns, patternsIn(text, dir))
		}
	}
	ignored := gitignore.NewMatcher(patterns)
	for _, e := range entries {
		name := path.Join(dir, e.Name())
		switch known := s.tracked[name] != nil || s.folders[name]; {
		case e.Name() == git.GitDirName || s.files[name].exists():
		case !known && ignored.Match(strings.Split(name, "/"), e.IsDir()):
		case e.IsDir():
			err = s.folder(name, patterns)
		case e.Type().IsRegular() || e.Type() == fs.ModeSymlink:
			s.files[name], err = s.file(name, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// file takes the index's word for a file that has not been touched since Git looked at it.
func (s *scan) file(name string, e fs.DirEntry) (entry, error) {
	info, err := e.Info()
	if err != nil {
		return entry{}, err
	}
	staged := cmp.Or(s.tracked[name], &index.Entry{IntentToAdd: true})
	switch {
	case e.Type() == fs.ModeSymlink:
		target, err := fs.ReadLink(s.disk, name)
		return entry{mode: filemode.Symlink, hash: s.putBlob([]byte(filepath.ToSlash(target)))}, err
	case !staged.IntentToAdd && int64(staged.Size) == info.Size() && staged.ModifiedAt.Equal(info.ModTime()) &&
		info.ModTime().Before(s.indexed):
		return entry{mode: staged.Mode, hash: staged.Hash}, nil
	case info.Size() > largestKept:
		return s.largeFile(name, info.Size())
	}
	data, err := fs.ReadFile(s.disk, name)
	if err != nil {
		return entry{}, err
	}
	// Where the disk has CRLF and Git has LF, Git converts.
	if crlf := []byte("\r\n"); bytes.Contains(data, crlf) && !staged.IntentToAdd {
		if was, err := s.blob(staged.Hash); err == nil && !bytes.Contains(was, crlf) {
			data = bytes.ReplaceAll(data, crlf, []byte("\n"))
		}
	}
	return entry{mode: filemode.Regular, hash: s.putBlob(data)}, nil
}

func (s *store) largeFile(name string, size int64) (entry, error) {
	file, err := s.disk.Open(name)
	if err != nil {
		return entry{}, err
	}
	defer file.Close()
	hasher := plumbing.NewHasher(plumbing.BlobObject, size)
	if _, err := io.Copy(hasher, file); err != nil {
		return entry{}, err
	}
	s.Lock()
	defer s.Unlock()
	s.uncommitted[hasher.Sum()] = name
	return entry{mode: filemode.Regular, hash: hasher.Sum()}, nil
}
