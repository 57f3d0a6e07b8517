package checkout

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// At returns the repository as of a commit, tag or branch, without the edits of the working tree.
func (c *Checkout) At(revision string) (*Checkout, error) {
	if c.standsFor != nil && c.standsFor(revision) {
		return c, nil
	}
	commit, err := c.commit(revision, c.standsFor != nil)
	if err != nil {
		return nil, err
	}
	return c.view(commit.Hash, commit.TreeHash)
}

// For returns what Argo CD reads at a targetRevision. Only one side of a Change can tell; any other checkout stands
// for every revision.
func (c *Checkout) For(revision string) (*Checkout, error) {
	if c.standsFor == nil {
		return c, nil
	}
	return c.At(revision)
}

// view shows a tree as the files of a commit.
func (c *Checkout) view(commit, tree plumbing.Hash) (*Checkout, error) {
	files := commitFS{store: c.store, top: tree}
	if head, err := c.commit("HEAD", false); err == nil {
		files.head = head.TreeHash
	}
	files, err := c.store.withArchives(files)
	return &Checkout{
		dir: c.dir, head: commit.String(), remotes: c.remotes, store: c.store, disk: files, download: c.download,
	}, err
}

const origin = "refs/remotes/origin/"

// commit resolves a revision. A branch may be one of origin's, which with remoteFirst wins over the local one.
func (c *Checkout) commit(revision string, remoteFirst bool) (*gitobject.Commit, error) {
	type question struct {
		revision    string
		remoteFirst bool
	}
	commit := remember(c.store, question{revision, remoteFirst}, func() *gitobject.Commit {
		names := []string{revision, origin + strings.TrimPrefix(revision, "refs/heads/")}
		if remoteFirst {
			slices.Reverse(names)
		}
		for _, name := range names {
			if found := c.store.resolve(name); found != nil && revision != "" {
				return found
			}
		}
		return c.store.resolve(c.newestTag(revision))
	})
	if commit != nil {
		return commit, nil
	}
	name := cmp.Or(phrase.Revision(revision), "that Argo CD resolved")
	if c.IsShallow() {
		return nil, fmt.Errorf("%w: it is shallow, and lacks revision %s; %s", ErrIncomplete, name, deepen)
	}
	return nil, lacking(name)
}

const deepen = "run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, or clone with " +
	"`fetch-depth: 0` in GitHub Actions and `GIT_DEPTH: 0` in GitLab CI"

// lacking is a revision that a whole clone does not have.
type lacking string

func (l lacking) Error() string {
	return "the checkout lacks revision " + string(l) + ", which git fetch brings"
}
func (l lacking) Unwrap() error { return ErrIncomplete }

func (s *store) resolve(revision string) *gitobject.Commit {
	s.Lock()
	defer s.Unlock()
	if revision == "" {
		return nil
	}
	hash, err := s.repository.ResolveRevision(plumbing.Revision(revision))
	if err != nil {
		return nil
	}
	commit, _ := s.repository.CommitObject(*hash) // nil on error
	return commit
}

// references maps the names under a prefix, without it, to what they point at.
func (s *store) references(prefix string) map[string]*plumbing.Reference {
	type question string
	return remember(s, question(prefix), func() map[string]*plumbing.Reference {
		s.Lock()
		defer s.Unlock()
		found := map[string]*plumbing.Reference{}
		if all, err := s.repository.References(); err == nil {
			_ = all.ForEach(func(reference *plumbing.Reference) error { // one that cannot be read is as good as none
				if name, under := strings.CutPrefix(reference.Name().String(), prefix); under {
					found[name] = reference
				}
				return nil
			})
		}
		return found
	})
}

// newestTag returns the tag that a range such as 1.x stands for, or "".
// Mirrors resolveSemverRevision in util/git/client.go.
func (c *Checkout) newestTag(revision string) (tag string) {
	wanted, err := semver.NewConstraint(revision)
	if _, exact := semver.NewVersion(revision); err != nil || exact == nil || revision == "" {
		return ""
	}
	var newest *semver.Version
	for name := range c.store.references("refs/tags/") {
		if v, err := semver.NewVersion(name); err == nil && wanted.Check(v) &&
			(newest == nil || v.GreaterThan(newest)) {
			newest, tag = v, "refs/tags/"+name
		}
	}
	return tag
}

var fixedRevision = regexp.MustCompile(`^([0-9a-f]{7,64}|refs/tags/.*|[v=<>~^ ]*\d+\.[\dxX*].*)$`)

// IsPinned reports whether a targetRevision is a commit, a tag or a range of tags, which no merge moves.
func (c *Checkout) IsPinned(revision string) bool {
	return !c.isBranch(revision) && (LooksPinned(revision) || c.store.references("refs/tags/")[revision] != nil)
}

func (c *Checkout) isBranch(name string) bool {
	return c.store.references("refs/heads/")[name] != nil || c.store.references(origin)[name] != nil
}

// LooksPinned is IsPinned by the revision's spelling alone.
func LooksPinned(revision string) bool { return fixedRevision.MatchString(revision) }

// IsShallow reports whether the clone's history is cut off.
func (c *Checkout) IsShallow() bool {
	c.store.Lock()
	defer c.store.Unlock()
	ends, _ := c.store.repository.Storer.Shallow() // none on error
	return len(ends) > 0
}
