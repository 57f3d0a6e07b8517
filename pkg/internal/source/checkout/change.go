package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// Change is a repository before and after a merge or a commit.
type Change struct {
	Before, After *Checkout
	// Files lists the paths that differ, with the other names that links give them.
	Files []string
}

// Between compares two revisions of one checkout.
func Between(before, after *Checkout) (*Change, error) {
	type question [2]plumbing.Hash
	s, from, to := before.store, before.disk.(commitFS), after.disk.(commitFS)
	var err error
	files := remember(s, question{from.top, to.top}, func() (files []string) {
		var edits map[string]edit
		edits, err = s.diff(from.top, to.top)
		for name, edit := range edits {
			for _, side := range []entry{edit.from, edit.to} {
				if err == nil && side.mode.IsFile() {
					_, err = s.size(side.hash)
				}
			}
			files = append(files, name)
		}
		return slices.Compact(slices.Sorted(slices.Values(from.withLinks(files))))
	})
	return &Change{before, after, files}, err
}

// withLinks adds the names under which links show these files.
func (c commitFS) withLinks(files []string) []string {
	type question plumbing.Hash
	targets := remember(c.store, question(c.top), func() map[string]string {
		targets := map[string]string{}
		all, _ := c.store.diff(plumbing.ZeroHash, c.top) // as many as can be read
		for name, file := range all {
			if file.to.isLink() {
				_, targets[name], _ = c.find(name, mostLinks) // a target that is absent may be about to appear
			}
		}
		return targets
	})
	for link, target := range targets {
		for _, file := range files {
			if rest, under := strings.CutPrefix(file+"/", target+"/"); under {
				files = append(files, path.Join(link, rest))
			}
		}
	}
	return files
}

// Commit returns what a commit changed from its first parent. Each side stands for the revisions that hold the commit.
func (c *Checkout) Commit(revision string) (*Change, error) {
	commit, err := c.commit(revision, false)
	if err != nil {
		return nil, err
	}
	parent := &gitobject.Commit{}
	if len(commit.ParentHashes) > 0 {
		if parent, err = c.commit(commit.ParentHashes[0].String(), false); err != nil {
			return nil, fmt.Errorf("what %s changed cannot be told without its parent: %w", revision, err)
		}
	}
	before, errBefore := c.view(parent.Hash, parent.TreeHash)
	after, errAfter := c.view(commit.Hash, commit.TreeHash)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
	}
	before.standsFor = func(revision string) bool {
		holds, err := c.Contains(revision, after.head)
		return holds || (err != nil && !c.IsPinned(revision))
	}
	after.standsFor = before.standsFor
	return Between(before, after)
}

// MergeInto returns what a base becomes if the working tree is committed and merged into it. Each side stands for
// the base's branch, and gives any other revision as it is.
func (c *Checkout) MergeInto(base string) (*Change, error) {
	tip, errBase := c.commit(base, false)
	head, errHead := c.commit("HEAD", false)
	if err := cmp.Or(errBase, errHead); err != nil {
		return nil, err
	}
	start, related := c.store.mergeBase(tip, head)
	if !related && c.IsShallow() {
		return nil, fmt.Errorf("the clone is shallow, and ends before the commit where it left %s; %s", base, deepen)
	} else if !related {
		return nil, fmt.Errorf("the checkout and %s have no history in common", base)
	}
	working, err := c.store.workingTree(head.TreeHash)
	if err != nil {
		return nil, err
	}
	merged, err := c.store.merge(start, tip.TreeHash, working)
	if _, conflicting := errors.AsType[conflicts](err); conflicting {
		return nil, fmt.Errorf("the checkout does not merge into %s: %w; merge or rebase first", base, err)
	}
	before, errBefore := c.view(tip.Hash, tip.TreeHash)
	after, errAfter := c.view(head.Hash, merged)
	if err := cmp.Or(err, errBefore, errAfter); err != nil {
		return nil, err
	}
	before.standsFor = c.branchOf(base, tip)
	after.standsFor = before.standsFor
	return Between(before, after)
}

// Unchanged returns a checkout that has no part in a merge, as the Change that leaves it at its last commit.
func (c *Checkout) Unchanged() (*Change, error) {
	head, err := c.At("HEAD")
	if err != nil {
		return nil, err
	}
	head.standsFor = func(revision string) bool { return revision == "" || revision == "HEAD" }
	return &Change{Before: head, After: head}, nil
}

// Moves reports whether the change reaches what a targetRevision names.
func (c *Change) Moves(revision string) bool { return len(c.Files) > 0 && c.Before.standsFor(revision) }

// branchOf returns the test of whether a targetRevision is the branch that a base names. A commit stands for the
// branches that end at it, or else for those that hold it.
func (c *Checkout) branchOf(base string, tip *gitobject.Commit) func(string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(base, "refs/heads/"), "refs/remotes/")
	if _, rest, _ := strings.Cut(name, "/"); c.store.references("refs/remotes/")[name] != nil && !c.isBranch(name) {
		name = rest
	} else if !c.isBranch(name) {
		name = ""
	}
	branches, holding := []string{name}, []string{}
	if name == "" || name == "HEAD" {
		branches = nil
		for _, prefix := range []string{"refs/heads/", origin} {
			for branch, reference := range c.store.references(prefix) {
				if branch == "HEAD" {
					continue
				} else if reference.Hash() == tip.Hash {
					branches = append(branches, branch)
				} else if holds, _ := c.Contains(prefix+branch, tip.Hash.String()); holds {
					holding = append(holding, branch)
				}
			}
		}
	}
	if len(branches) == 0 {
		branches = holding
	}
	usual := c.defaultBranch()
	return func(revision string) bool {
		if revision == "" || revision == "HEAD" {
			return usual == "" || len(branches) == 0 || slices.Contains(branches, usual)
		}
		revision = strings.TrimPrefix(revision, "refs/heads/")
		return slices.Contains(branches, revision) || (name == "" && !c.isBranch(revision) && !c.IsPinned(revision))
	}
}

// defaultBranch is what HEAD names in the remote, as far as the clone shows, or "".
func (c *Checkout) defaultBranch() string {
	if head := c.store.references(origin)["HEAD"]; head != nil && head.Target() != "" {
		return strings.TrimPrefix(head.Target().String(), origin)
	}
	if main := c.isBranch("main"); main != c.isBranch("master") {
		return phrase.Pick(main, "main", "master")
	}
	return ""
}

// URLs lists the addresses by which Applications may know the repository.
func (c *Checkout) URLs() []string {
	if len(c.remotes) == 0 {
		return []string{c.dir}
	}
	return c.remotes
}

// Has reports whether either side has a file or a folder.
func (c *Change) Has(name string) bool {
	_, errBefore := fs.Stat(c.Before.FS(), name)
	_, errAfter := fs.Stat(c.After.FS(), name)
	return errBefore == nil || errAfter == nil
}
