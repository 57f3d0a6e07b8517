package checkout

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing/fstest"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// At returns the repository as of a commit, tag or branch, without the edits of the working tree.
func (c *Checkout) At(revision string) (*Checkout, error) {
	hash, err := c.repository.ResolveRevision(plumbing.Revision(revision))
	var top *gitobject.Tree
	if err == nil && revision != "" {
		if commit, err := c.repository.CommitObject(*hash); err == nil {
			top, _ = commit.Tree() // a missing tree is a missing revision
		}
	}
	if top == nil {
		return nil, fmt.Errorf("the checkout lacks revision %s, which git fetch brings",
			cmp.Or(phrase.Revision(revision), "that Argo CD resolved"))
	}
	return &Checkout{dir: c.dir, head: hash.String(), remotes: c.remotes, repository: c.repository, disk: commitFS{top},
		committed: true, download: c.download}, nil
}

var fixedRevision = regexp.MustCompile(`^([0-9a-f]{7,64}|refs/tags/.*|[v=<>~^ ]*\d+\.[\dxX*].*)$`)

// IsPinned reports whether a targetRevision is a commit, a tag or a range of tags, which no merge moves.
func (c *Checkout) IsPinned(revision string) bool {
	has := func(name plumbing.ReferenceName) bool {
		_, err := c.repository.Reference(name, false)
		return err == nil
	}
	if has(plumbing.NewBranchReferenceName(revision)) || has(plumbing.NewRemoteReferenceName("origin", revision)) {
		return false
	}
	return LooksPinned(revision) || has(plumbing.NewTagReferenceName(revision))
}

// commitFS reads a commit's files as they are asked for.
type commitFS struct{ top *gitobject.Tree }

// mostLinks ends a loop of links.
const mostLinks = 40

func (c commitFS) Open(name string) (fs.File, error) {
	files := fstest.MapFS{name: {Mode: fs.ModeDir}}
	folder, file, err := c.find(name, mostLinks)
	switch {
	case err != nil:
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	case file != nil:
		text, err := file.Contents()
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: name, Err: err}
		}
		files[name] = &fstest.MapFile{Data: []byte(text)}
	default:
		delete(files, ".")
		for _, entry := range folder.Entries {
			mode, _ := entry.Mode.ToOSFileMode() // an unknown mode reads as a file
			files[path.Join(name, entry.Name)] = &fstest.MapFile{Mode: mode & fs.ModeDir}
		}
	}
	return files.Open(name)
}

// find returns a folder or a file, and follows the links that stay inside the commit.
func (c commitFS) find(name string, links int) (*gitobject.Tree, *gitobject.File, error) {
	if !fs.ValidPath(name) || links == 0 {
		return nil, nil, fs.ErrNotExist
	}
	folder, steps := c.top, strings.Split(name, "/")
	for i, step := range steps {
		if step == "." {
			break
		}
		if inner, err := folder.Tree(step); err == nil {
			folder = inner
			continue
		}
		file, err := folder.File(step)
		if err != nil || (file.Mode != filemode.Symlink && i < len(steps)-1) {
			return nil, nil, fs.ErrNotExist
		}
		if file.Mode != filemode.Symlink {
			return nil, file, nil
		}
		target, err := file.Contents()
		if err != nil || path.IsAbs(target) {
			return nil, nil, fs.ErrNotExist
		}
		return c.find(path.Join(path.Join(steps[:i]...), target, path.Join(steps[i+1:]...)), links-1)
	}
	return folder, nil, nil
}

// LooksPinned is IsPinned by the revision's spelling alone.
func LooksPinned(revision string) bool { return fixedRevision.MatchString(revision) }
