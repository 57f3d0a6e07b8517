package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/git"
)

// Change is a repository before and after a merge or a commit.
type Change struct {
	Before, After *Checkout
	// Files lists the paths that differ, with the other names that links give them.
	Files []string
}

// Between compares two revisions of one checkout.
func Between(before, after *Checkout) (*Change, error) {
	type cacheKey [2]git.ID
	type result struct {
		files []string
		err   error
	}
	from := before.disk.(commitFS)
	to := after.disk.(commitFS)
	compared := remember(before.store, cacheKey{from.top, to.top}, func() result {
		files, err := from.changedFiles(to)
		return result{files, err}
	})
	return &Change{Before: before, After: after, Files: compared.files}, compared.err
}

// changedFiles lists the paths that differ in another commit. It fails if a partial clone lacks one of those files.
func (c commitFS) changedFiles(other commitFS) ([]string, error) {
	differences, err := c.store.Diff(c.top, other.top)
	var files []string
	for name, difference := range differences {
		for _, side := range []git.Entry{difference.From, difference.To} {
			if err == nil && side.IsBlob() {
				_, err = c.store.Size(side.ID)
			}
		}
		files = append(files, name)
	}
	files = c.withLinks(files)
	slices.Sort(files)
	return slices.Compact(files), err
}

// withLinks adds the names under which links show these files.
func (c commitFS) withLinks(files []string) []string {
	type cacheKey git.ID
	targets := remember(c.store, cacheKey(c.top), func() map[string]string {
		targets := map[string]string{}
		all, _ := c.store.Files(c.top) // as many as can be read
		for name, file := range all {
			if file.IsLink() {
				_, targets[name], _ = c.find(name, maxLinks) // a target that is absent may be about to appear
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

// Commit returns what a commit changed from its first parent. Each side represents the revisions that contain the
// commit. A range, BASE..TIP, counts as one commit with all that TIP has and BASE lacks.
func (c *Checkout) Commit(revision string) (*Change, error) {
	base, tip, isRange := strings.Cut(strings.Replace(revision, "...", "..", 1), "..")
	if isRange {
		revision = cmp.Or(tip, "HEAD")
	}
	commit, err := c.commit(revision, false)
	if err != nil {
		return nil, err
	}
	parent := &git.Commit{}
	if isRange {
		parent, err = c.startOfRange(cmp.Or(base, "HEAD"), commit)
		if err != nil {
			return nil, err
		}
	} else if len(commit.Parents) > 0 {
		parent, err = c.commit(string(commit.Parents[0]), false)
		if err != nil {
			return nil, fmt.Errorf("what %s changed cannot be told without its parent: %w", revision, err)
		}
	}
	return c.changeBetween(parent, commit, func(revision string) bool {
		contains, err := c.Contains(revision, string(commit.ID))
		return contains || (err != nil && !c.IsPinned(revision))
	})
}

// startOfRange returns the last commit that a tip shares with a base.
func (c *Checkout) startOfRange(base string, tip *git.Commit) (*git.Commit, error) {
	start, err := c.commit(base, false)
	if err != nil {
		return nil, err
	}
	shared, err := c.store.mergeBases(start, tip)
	switch {
	case err != nil:
		return nil, err
	case len(shared) == 0:
		return nil, fmt.Errorf("the ends of the range have no history in common; if the clone is shallow, %s", deepen)
	case shared[0] == tip.ID:
		return nil, fmt.Errorf("the range is empty, since %s has all of it; name the commit that it started from", base)
	}
	return c.commit(string(shared[0]), false)
}

// changeBetween compares two commits, each of which then represents the same targetRevisions.
func (c *Checkout) changeBetween(from, to *git.Commit, represents func(revision string) bool) (*Change, error) {
	before, err := c.view(from)
	if err != nil {
		return nil, err
	}
	after, err := c.view(to)
	if err != nil {
		return nil, err
	}
	before.represents = represents
	after.represents = represents
	return Between(before, after)
}

// MergeInto returns what a base becomes if the working tree is committed and merged into it. Each side represents
// the base's branch, and gives any other revision as it is.
func (c *Checkout) MergeInto(base string) (*Change, error) {
	tip, err := c.commit(base, false)
	if err != nil {
		return nil, err
	}
	head, err := c.commit("HEAD", false)
	if err != nil {
		return nil, err
	}
	mergeBases, err := c.store.mergeBases(tip, head)
	switch {
	case err != nil:
		return nil, err
	case len(mergeBases) == 0 && c.IsShallow():
		return nil, fmt.Errorf("the clone is shallow, and ends before the commit where it left %s; %s", base, deepen)
	case len(mergeBases) == 0:
		return nil, fmt.Errorf("the checkout and %s have no history in common", base)
	}
	edits, err := c.store.Uncommitted(c.store.root, head.Tree)
	if err != nil {
		return nil, err
	}
	merged := &git.Commit{ID: head.ID}
	if fastForward := slices.Contains(mergeBases, tip.ID); fastForward {
		merged.Tree, err = c.store.Overlay(head.Tree, edits)
	} else {
		merged.Tree, err = c.store.Merge(tip.ID, head.ID, edits)
	}
	if _, conflicting := errors.AsType[git.ConflictError](err); conflicting {
		return nil, fmt.Errorf("the checkout does not merge into %s: %w; merge or rebase first", base, err)
	}
	if err != nil {
		return nil, err
	}
	return c.changeBetween(tip, merged, c.branchOf(base, tip))
}

// Unchanged returns the Change that leaves a checkout at its last commit, for a repository that a merge does not touch.
func (c *Checkout) Unchanged() (*Change, error) {
	head, err := c.At("HEAD")
	if err != nil {
		return nil, err
	}
	head.represents = func(revision string) bool { return revision == "" || revision == "HEAD" }
	return &Change{Before: head, After: head}, nil
}

// Moves reports whether the change alters the files that a targetRevision reads.
func (c *Change) Moves(revision string) bool {
	return len(c.Files) > 0 && c.Before.represents(revision)
}

// Has reports whether either side has a file or a folder.
func (c *Change) Has(name string) bool {
	_, errBefore := fs.Stat(c.Before.FS(), name)
	_, errAfter := fs.Stat(c.After.FS(), name)
	return errBefore == nil || errAfter == nil
}
