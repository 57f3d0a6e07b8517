package checkout

import (
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/git"
)

// mostCommits is how far back a search goes through a branch's history.
const mostCommits = 1000

// Commit says who made a commit, and why.
type Commit = git.Commit

// FirstWhere finds by bisection the commit of a branch from which on a test holds. The test must hold at the revision
// until, and not at since. It returns nil if since is not in the history that the clone has.
func (c *Checkout) FirstWhere(since, until string, holds func(*Checkout) bool) *Commit {
	commits := c.CommitsBetween(since, until)
	first := sort.Search(len(commits)-1, func(i int) bool {
		view, err := c.view(commits[i])
		return err == nil && holds(view)
	})
	if len(commits) == 0 {
		return nil
	}
	return commits[first]
}

// CommitsBetween lists the commits that took a branch from one revision to another, oldest first. A merge counts as
// one.
func (c *Checkout) CommitsBetween(since, until string) (commits []*git.Commit) {
	start := c.store.Resolve(since)
	for commit := c.store.Resolve(until); start != nil && commit != nil && len(commits) < mostCommits; {
		if commit.ID == start.ID {
			slices.Reverse(commits)
			return commits
		}
		if len(commit.Parents) == 0 {
			break
		}
		commits = append(commits, commit)
		commit = c.store.Resolve(string(commit.Parents[0]))
	}
	return nil
}

// Log lists the newest commits of a revision, newest first. A merge counts as one.
func (c *Checkout) Log(revision string, most int) (commits []*Commit) {
	commit, _ := c.commit(revision, false) // nil on error
	for commit != nil && len(commits) < min(most, mostCommits) {
		commits = append(commits, commit)
		if len(commit.Parents) == 0 {
			break
		}
		commit = c.store.Resolve(string(commit.Parents[0]))
	}
	return commits
}

// Revisions lists the names of the branches and tags.
func (c *Checkout) Revisions() (names []string) {
	for _, reference := range slices.Sorted(maps.Keys(c.store.references())) {
		name, found := shortBranchName(reference)
		if tag, isTag := strings.CutPrefix(reference, "refs/tags/"); isTag {
			name = tag
			found = true
		}
		if found && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
