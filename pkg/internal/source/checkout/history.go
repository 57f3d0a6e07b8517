package checkout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// Contains reports whether the history of a revision, as origin has it, holds a commit. It fails where the clone
// lacks what it takes to tell.
func (c *Checkout) Contains(revision, commit string) (bool, error) {
	if revision == "HEAD" {
		revision = cmp.Or(c.defaultBranch(), revision)
	}
	tip, errTip := c.commit(revision, true)
	wanted, errWanted := c.commit(commit, false)
	if err := cmp.Or(errTip, errWanted); err != nil {
		return false, err
	}
	common := c.store.commonAncestors(tip, wanted)
	if len(common) == 0 && c.IsShallow() {
		return false, fmt.Errorf("%w: it is shallow, and lacks the history of %s; %s", ErrIncomplete,
			phrase.Revision(revision), deepen)
	}
	return slices.ContainsFunc(common, is(wanted)), nil
}

func is(commit *gitobject.Commit) func(*gitobject.Commit) bool {
	return func(other *gitobject.Commit) bool { return other.Hash == commit.Hash }
}

// parents leaves out those that a shallow clone lacks.
func (s *store) parents(commit *gitobject.Commit) (parents []*gitobject.Commit) {
	s.Lock()
	defer s.Unlock()
	for _, hash := range commit.ParentHashes {
		if _, read := s.commits[hash]; !read {
			s.commits[hash], _ = s.repository.CommitObject(hash) // nil on error
		}
		if s.commits[hash] != nil {
			parents = append(parents, s.commits[hash])
		}
	}
	return parents
}

// commonAncestors walks back from both commits only until their histories have met. go-git's own walk reads all
// history, and fails where a shallow clone ends.
// Mirrors paint_down_to_common in Git's commit-reach.c.
func (s *store) commonAncestors(a, b *gitobject.Commit) []*gitobject.Commit {
	return remember(s, [2]plumbing.Hash{a.Hash, b.Hash}, func() (common []*gitobject.Commit) {
		const fromA, fromB, stale = 1, 2, 4
		marks, queue := map[plumbing.Hash]int{a.Hash: fromA}, []*gitobject.Commit{a, b}
		marks[b.Hash] |= fromB
		for slices.ContainsFunc(queue, func(c *gitobject.Commit) bool { return marks[c.Hash]&stale == 0 }) {
			slices.SortStableFunc(queue, func(x, y *gitobject.Commit) int {
				return y.Committer.When.Compare(x.Committer.When)
			})
			next := queue[0]
			mark := marks[next.Hash]
			if queue = queue[1:]; mark == fromA|fromB {
				if mark |= stale; !slices.ContainsFunc(common, is(next)) {
					common = append(common, next)
				}
			}
			for _, parent := range s.parents(next) {
				if marks[parent.Hash]&mark != mark {
					marks[parent.Hash] |= mark
					queue = append(queue, parent)
				}
			}
		}
		return common
	})
}

// mergeBase returns the tree that two commits both start from. After criss-cross merges there are several, which
// are merged in their turn.
func (s *store) mergeBase(a, b *gitobject.Commit) (tree plumbing.Hash, found bool) {
	common := s.commonAncestors(a, b)
	best := slices.DeleteFunc(slices.Clone(common), func(old *gitobject.Commit) bool {
		return slices.ContainsFunc(common, func(other *gitobject.Commit) bool {
			return other.Hash != old.Hash && slices.ContainsFunc(s.commonAncestors(other, old), is(old))
		})
	})
	if len(best) == 0 {
		return tree, false
	}
	tree = best[0].TreeHash
	for _, other := range best[1:] {
		base, _ := s.mergeBase(best[0], other) // with none, both start from nothing
		if merged, err := s.merge(base, tree, other.TreeHash); err == nil {
			tree = merged
		}
	}
	return tree, true
}
