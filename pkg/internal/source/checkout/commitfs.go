package checkout

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// commitFS reads a commit's files as they are asked for.
type commitFS struct {
	store *store
	top   plumbing.Hash
	// head is the tree that is checked out, whose submodules are on the disk.
	head plumbing.Hash
}

// mostLinks ends a loop of links.
const mostLinks = 40

var errSubmodule = fmt.Errorf("%w: a submodule is checked out at another commit", ErrIncomplete)

// find follows the links that stay inside the commit, and returns the path without them. It stops at a submodule,
// whose entry it names by its whole path.
func (c commitFS) find(name string, links int) (found entry, resolved string, err error) {
	found = entry{".", filemode.Dir, c.top}
	if !fs.ValidPath(name) || links == 0 {
		return entry{}, name, fs.ErrNotExist
	} else if name == "." {
		return found, name, nil
	}
	steps := strings.Split(name, "/")
	for i, step := range steps {
		switch found, err = c.store.child(found.folder(), step); {
		case !found.exists():
			return found, name, cmp.Or(err, fs.ErrNotExist)
		case found.mode == filemode.Submodule:
			if c.top != c.head {
				if out, _, _ := (commitFS{c.store, c.head, c.head}).find(name, links); !out.same(found) {
					return found, name, errSubmodule
				}
			}
			found.name = path.Join(steps[:i+1]...)
			return found, name, nil
		case found.isLink():
			target, err := c.store.blob(found.hash)
			if err != nil || path.IsAbs(string(target)) {
				return entry{}, name, cmp.Or(err, fs.ErrNotExist)
			}
			return c.find(path.Join(path.Join(steps[:i]...), string(target), path.Join(steps[i+1:]...)), links-1)
		}
	}
	return found, name, nil
}

// inSubmodule returns the files of a submodule as they are checked out, and a path's name there. No link leads out of
// them, where the Git directory and its credentials are.
func (s *store) inSubmodule(top, name string) (fs.FS, string) {
	type question string
	return remember(s, question(top), func() fs.FS {
		if s.root != nil {
			if root, err := s.root.OpenRoot(top); err == nil {
				return root.FS()
			}
		}
		return fstest.MapFS{}
	}), path.Join(".", strings.TrimPrefix(name, top))
}

func (c commitFS) Stat(name string) (fs.FileInfo, error) {
	found, resolved, err := c.find(name, mostLinks)
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: err}
	} else if found.mode == filemode.Submodule {
		return fs.Stat(c.store.inSubmodule(found.name, resolved))
	}
	found.name = path.Base(name)
	return fileInfo{c.store, found}, nil
}

func (c commitFS) ReadDir(name string) ([]fs.DirEntry, error) {
	found, resolved, err := c.find(name, mostLinks)
	var entries []entry
	switch {
	case err != nil:
	case found.mode == filemode.Submodule:
		return fs.ReadDir(c.store.inSubmodule(found.name, resolved))
	case !found.isDir():
		err = errors.New("not a directory")
	default:
		entries, err = c.store.tree(found.hash)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: err}
	}
	listed := make([]fs.DirEntry, len(entries))
	for i, e := range entries {
		listed[i] = fs.FileInfoToDirEntry(fileInfo{c.store, e})
	}
	return listed, nil
}

// Open gives a folder without its entries, which ReadDir has.
func (c commitFS) Open(name string) (fs.File, error) {
	found, resolved, err := c.find(name, mostLinks)
	var data []byte
	switch {
	case err != nil || found.isDir():
	case found.mode == filemode.Submodule:
		files, inside := c.store.inSubmodule(found.name, resolved)
		return files.Open(inside)
	default:
		data, err = c.store.blob(found.hash)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return openFile{bytes.NewReader(data), fileInfo{c.store, found}}, nil
}

type openFile struct {
	content *bytes.Reader
	info    fileInfo
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f openFile) Close() error               { return nil }

func (f openFile) Read(into []byte) (int, error) {
	if f.info.IsDir() {
		return 0, &fs.PathError{Op: "read", Path: f.info.Name(), Err: errors.New("is a directory")}
	}
	return f.content.Read(into)
}

type fileInfo struct {
	store *store
	entry entry
}

func (i fileInfo) Name() string       { return i.entry.name }
func (i fileInfo) IsDir() bool        { return i.Mode().IsDir() }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) Sys() any           { return nil }

func (i fileInfo) Mode() fs.FileMode {
	mode, _ := i.entry.mode.ToOSFileMode() // an unknown mode reads as a file
	return mode
}

func (i fileInfo) Size() int64 {
	size, _ := i.store.size(i.entry.hash) // reading the file reports the error
	return size
}

// Mentions reports whether a file, or any file under a folder, may hold a text.
func (c *Checkout) Mentions(name, text string) bool {
	files, committed := c.disk.(commitFS)
	if !committed || len(c.edited) > 0 {
		return true
	}
	found, _, err := files.find(name, mostLinks)
	return !errors.Is(err, fs.ErrNotExist) && c.store.mentions(found, text)
}

func (s *store) mentions(in entry, text string) bool {
	type question struct {
		hash plumbing.Hash
		text string
	}
	return remember(s, question{in.hash, text}, func() bool {
		switch {
		case in.isDir():
			entries, err := s.tree(in.hash)
			return err != nil || slices.ContainsFunc(entries, func(e entry) bool { return s.mentions(e, text) })
		case in.isLink() || in.mode == filemode.Submodule || path.Ext(in.name) == ".tgz":
			return true
		}
		data, err := s.blob(in.hash)
		return err != nil || bytes.Contains(data, []byte(text))
	})
}
