package checkout

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"
)

// Dirty reports whether the disk differs from Head under these paths, or anywhere when none is
// given. Ignored files and submodules do not count. It is false when Head cannot be read.
func (c *Checkout) Dirty(paths ...string) bool {
	commit, err := c.repository.CommitObject(plumbing.NewHash(c.head))
	if err != nil {
		return false
	}
	top, err := commit.Tree()
	if err != nil {
		return false
	}
	scan := dirtyScan{checkout: c}
	for _, name := range paths {
		scan.paths = append(scan.paths, c.Resolve(name))
	}
	return scan.folder(".", top, c.ignoreRules(".git/info/exclude", nil))
}

type dirtyScan struct {
	checkout *Checkout
	paths    []string
}

func (s dirtyScan) covers(name string) bool {
	return len(s.paths) == 0 || slices.ContainsFunc(s.paths, func(wanted string) bool {
		return wanted == "." || strings.HasPrefix(name+"/", wanted+"/") || strings.HasPrefix(wanted, name+"/")
	})
}

func (s dirtyScan) folder(dir string, committed *gitobject.Tree, ignored []gitignore.Pattern) bool {
	var domain []string
	if dir != "." {
		domain = strings.Split(dir, "/")
	}
	ignored = slices.Concat(ignored, s.checkout.ignoreRules(path.Join(dir, ".gitignore"), domain))
	tracked := map[string]bool{git.GitDirName: true}
	for _, entry := range committed.Entries {
		tracked[entry.Name] = true
		if name := path.Join(dir, entry.Name); s.covers(name) && s.changed(name, entry, ignored) {
			return true
		}
	}
	onDisk, _ := fs.ReadDir(s.checkout.root.FS(), dir) // a missing folder showed above, in its files
	return slices.ContainsFunc(onDisk, func(entry fs.DirEntry) bool {
		name := path.Join(dir, entry.Name())
		if tracked[entry.Name()] || !s.covers(name) || gitignore.NewMatcher(ignored).Match(strings.Split(name, "/"), entry.IsDir()) {
			return false
		}
		return !entry.IsDir() || s.folder(name, &gitobject.Tree{}, ignored)
	})
}

func (s dirtyScan) changed(name string, entry gitobject.TreeEntry, ignored []gitignore.Pattern) bool {
	differs := func(data []byte) bool { return plumbing.ComputeHash(plumbing.BlobObject, data) != entry.Hash }
	switch entry.Mode {
	case filemode.Submodule:
		return false
	case filemode.Dir:
		inner, err := s.checkout.repository.TreeObject(entry.Hash)
		return err == nil && s.folder(name, inner, ignored)
	case filemode.Symlink:
		target, err := s.checkout.root.Readlink(name)
		return err != nil || differs([]byte(target))
	}
	data, err := s.checkout.readDisk(name)
	if err != nil {
		return !errors.Is(err, fs.ErrPermission)
	}
	// With autocrlf, Git stores LF and checks out CRLF.
	return differs(data) && differs(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))
}

func (c *Checkout) readDisk(name string) ([]byte, error) {
	return fs.ReadFile(tree{&Checkout{root: c.root}}, name)
}

func (c *Checkout) ignoreRules(file string, domain []string) []gitignore.Pattern {
	data, _ := c.readDisk(file) // most folders have none
	var rules []gitignore.Pattern
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			rules = append(rules, gitignore.ParsePattern(line, domain))
		}
	}
	return rules
}
