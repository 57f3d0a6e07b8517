package analysis

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
)

const (
	// fewCommits is how many commits are rendered one by one, from the newest. More are bisected.
	fewCommits = 8
	// mostCompared is how many commits are worth a look at their files, to spare their renderings.
	mostCompared = 60
)

// AtSync returns the Application with the sources and the revisions of a past sync, for rendering with AtResolved.
func (a *App) AtSync(sync argocd.RevisionHistory) *App {
	read := *a.App
	read.Application = a.Application.AtSync(sync)
	past := *a
	past.App = Detecting(&read)
	return &past
}

// Blame finds the commits behind the changes between two syncs of an Application.
type Blame struct {
	app      *App
	from, to argocd.RevisionHistory
	// renderings are by their revisions, and commits by the position of their source.
	renderings map[string]*Rendering
	commits    map[int][]*checkout.Commit
}

// Blame renders nothing yet.
func (a *App) Blame(from, to argocd.RevisionHistory) *Blame {
	return &Blame{
		app: a, from: from, to: to, renderings: map[string]*Rendering{}, commits: map[int][]*checkout.Commit{},
	}
}

// BlameSync is Blame for the latest sync of some revisions, and the one before it. It returns nil unless both are on
// record.
func (a *App) BlameSync(revisions []string) *Blame {
	syncs := a.Status.History
	if past, _ := a.Model.Past(a.Key); past.Own != nil {
		syncs = past.Own.History
	}
	// A sync that failed or still runs is not in the history.
	if result := a.Status.LastResult(); result != nil &&
		(len(syncs) == 0 || !slices.Equal(syncs[len(syncs)-1].All(), result.All())) {
		syncs = append(slices.Clip(syncs), result.RevisionHistory)
	}
	for i := len(syncs) - 1; i > 0; i-- {
		if slices.Equal(syncs[i].All(), revisions) && !slices.Equal(syncs[i-1].All(), revisions) {
			from := syncs[i-1]
			if !from.HasSource() {
				from.SourceSet = syncs[i].SourceSet
			}
			return a.Blame(from, syncs[i])
		}
	}
	return nil
}

// Commit returns the commit from which on a test holds. It must hold at the later sync, and not at the earlier. The
// result is nil after a rollback, without a checkout, and where the Application's own settings made the difference.
func (b *Blame) Commit(holds func(Rendering) bool) *checkout.Commit {
	sources := b.app.AtSync(b.to).Sources()
	target := b.to.All()
	revisions := slices.Clone(b.from.All())
	if len(revisions) != len(sources) || len(target) != len(sources) {
		return nil
	}
	holdsAt := func(revisions []string) bool {
		rendering := b.render(revisions)
		return rendering != nil && holds(*rendering)
	}
	settingsChanged := !b.from.Same(b.to.SourceSet)
	for i, source := range sources {
		if source.IsChart() && revisions[i] != target[i] {
			revisions[i] = target[i]
			settingsChanged = true
		}
	}
	if slices.Equal(revisions, target) || (settingsChanged && holdsAt(revisions)) {
		return nil
	}
	for i, source := range sources {
		if revisions[i] == target[i] {
			continue
		}
		// Sources that follow one branch of one repository move together.
		movedTo := func(revision string) []string {
			moved := slices.Clone(revisions)
			for j, other := range sources {
				if other.RepoURL() == source.RepoURL() && target[j] == target[i] {
					moved[j] = revision
				}
			}
			return moved
		}
		if moved := movedTo(target[i]); !slices.Equal(moved, target) && !holdsAt(moved) {
			revisions = moved
			continue
		}
		return firstWhere(b.candidates(i, source), func(commit *checkout.Commit) bool {
			return holdsAt(movedTo(string(commit.ID)))
		})
	}
	return nil
}

// OfField returns the commit that gave a field the value that it has at the later sync.
func (b *Blame) OfField(key object.Key, path object.Path) *checkout.Commit {
	before := b.render(b.from.All())
	after := b.render(b.to.All())
	if after == nil {
		return nil
	}
	holds := func(r Rendering) bool { return r.Targets[key].ValueAt(path).Equal(after.Targets[key].ValueAt(path)) }
	if before != nil && holds(*before) {
		return nil
	}
	return b.Commit(holds)
}

// Unchanged reports whether an object is known to have the same manifest at both syncs.
func (b *Blame) Unchanged(key object.Key) bool {
	before := b.render(b.from.All())
	after := b.render(b.to.All())
	return b.from.Same(b.to.SourceSet) && before != nil && after != nil && after.Targets[key] != nil &&
		object.Equal(before.Targets[key], after.Targets[key])
}

// render returns nil for revisions that do not render.
func (b *Blame) render(revisions []string) *Rendering {
	name := strings.Join(revisions, " ")
	if _, tried := b.renderings[name]; !tried {
		sync := argocd.RevisionHistory{SourceSet: b.to.SourceSet, RevisionSet: argocd.RevisionSet{Revisions: revisions}}
		b.renderings[name] = nil
		if rendering, err := b.app.AtSync(sync).Render(AtResolved); err == nil {
			b.renderings[name] = &rendering
		}
	}
	return b.renderings[name]
}

// candidates lists the commits of one source that may have changed the manifests, oldest first.
func (b *Blame) candidates(position int, source argocd.Source) []*checkout.Commit {
	if known, found := b.commits[position]; found {
		return known
	}
	tree, _ := b.app.Model.Tree(source.RepoURL(), source.TargetRevision()) // nil on error
	if tree == nil {
		return nil
	}
	commits := tree.CommitsBetween(b.from.All()[position], b.to.All()[position])
	if len(commits) > 1 && len(commits) <= mostCompared {
		commits = slices.DeleteFunc(commits, func(commit *checkout.Commit) bool {
			change, err := tree.Commit(string(commit.ID))
			if err != nil {
				return false
			}
			app := b.app.AtSync(b.to).App
			reversed := &checkout.Change{Before: change.After, After: change.Before, Files: change.Files}
			return len(b.app.Model.Readings(app, change)) == 0 && len(b.app.Model.Readings(app, reversed)) == 0
		})
	}
	b.commits[position] = commits
	return commits
}

// firstWhere returns the commit from which on a test holds. It must hold at the last. Among few commits, that is the
// newest such commit, as in git blame.
func firstWhere(commits []*checkout.Commit, holds func(*checkout.Commit) bool) *checkout.Commit {
	if len(commits) == 0 {
		return nil
	}
	first := len(commits) - 1
	if len(commits) > fewCommits {
		return commits[sort.Search(first, func(i int) bool { return holds(commits[i]) })]
	}
	for first > 0 && holds(commits[first-1]) {
		first--
	}
	return commits[first]
}

// DescribeCommit names a commit, its author and its subject.
func DescribeCommit(commit *checkout.Commit) string {
	return fmt.Sprintf("commit %s by %s (%q)", phrase.Revision(string(commit.ID)), commit.Author,
		phrase.Clip(commit.Subject, 80))
}
