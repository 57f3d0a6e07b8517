package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
)

// Commit is a push to the branch that one source follows.
type Commit struct {
	// App is the Application that the commit is meant for, and Source the one of its sources that it changes.
	App    object.Key
	Source argocd.Source
	// Changes is what it does to that Application's manifests.
	Changes []ObjectChange
	// Checkouts hold the commit, and Files names what it edits. Both are nil when it is to be made by hand.
	Checkouts []*checkout.Checkout
	Files     []string
}

var (
	errOthersUnread = errors.New(
		"not every Application could be read, and the commit also reaches any that follows this repository")
	errHydrated = errors.New("the commit reaches it by way of the source hydrator, whose output is not known")
)

// Commit gives every Application and ApplicationSet that follows the branch its new revision, and what that renders.
func (s *Simulation) Commit(c Commit) error {
	if c.Files != nil && !s.Model.ReadAppsOfRepo(c.Source.RepoURL(), 0) {
		s.unknown(c.App, false, errOthersUnread)
	}
	before := s.Model.Fork()
	if c.Checkouts != nil {
		s.Model.Checkouts = c.Checkouts
	}
	s.commits++
	for _, app := range before.Apps() {
		at := slices.IndexFunc(app.Sources(), c.reaches)
		if at < 0 {
			continue
		}
		if err := s.receive(c, before, app, at); err != nil {
			return err
		}
	}
	for _, read := range s.Model.Snapshot.Sets {
		set := s.Model.Set(read.Key)
		if set == nil || c.Files == nil ||
			!ReadsGit(set) {
			continue
		}
		if err := s.Reread(set.Key, before); err != nil {
			return err
		}
	}
	return nil
}

// reaches takes HEAD for any branch, since only the remote knows which that is.
func (c Commit) reaches(source argocd.Source) bool {
	branch := func(s argocd.Source) string { return strings.TrimPrefix(s.TargetRevision(), "refs/heads/") }
	mine, theirs := branch(c.Source), branch(source)
	anyBranch := (mine == "HEAD" || theirs == "HEAD") && !checkout.LooksPinned(theirs)
	return !source.IsChart() && (mine == theirs || anyBranch) &&
		checkout.Address(source.RepoURL()) == checkout.Address(c.Source.RepoURL())
}

func (s *Simulation) receive(c Commit, before *analysis.Model, app *snapshot.App, source int) (err error) {
	if app.Hydrated() {
		s.unknown(app.Key, false, errHydrated)
	}
	tree, _ := before.Tree(c.Source.RepoURL(), c.Source.TargetRevision()) // the commit's files are from it
	reads := func(from owners.GitSource) bool {
		return slices.ContainsFunc(c.Files, func(file string) bool { return from.Files.ReadsFile(tree, file) })
	}
	switch {
	case app.Key == c.App && len(c.Changes) > 0 && c.Files == nil:
		err = s.EditManifests(app.Key, c.Changes...)
	case app.Key == c.App && len(c.Changes) > 0:
		err = s.EditManifests(app.Key, c.Changes...)
		s.followFiles(before, app.Key, c.Changes)
	case c.Files == nil && object.Equal(app.Sources()[source].Spec, c.Source.Spec) &&
		(c.Source.Renders() || app.Key == c.App):
		s.Changed[app.Key], s.opaque[app.Key] = true, true
	case slices.ContainsFunc(before.Sources(app), reads):
		s.followFiles(before, app.Key, nil)
	}
	// A revision that changes nothing starts no sync of what is in sync.
	if !s.Changed[app.Key] && app.Status.Sync.Status == argocd.Synced {
		return err
	}
	moved := s.edit(app.Key)
	revisions := slices.Clone(moved.Status.Sync.All())
	if source < len(revisions) {
		revisions[source] = fmt.Sprintf("<new commit %d>", s.commits)
	}
	moved.Status.Sync.RevisionSet = argocd.RevisionSet{Revisions: revisions}
	moved.JustCommitted = (c.Files == nil && s.Changed[app.Key]) ||
		slices.ContainsFunc(c.Files, func(file string) bool { return app.WatchesFile(app.Sources()[source], file) })
	return err
}

// followFiles renders an Application before and after a commit, and takes over what differs, but for the objects
// whose change is known already.
func (s *Simulation) followFiles(before *analysis.Model, key object.Key, known []ObjectChange) {
	old, errOld := before.Analyze(key).Render(analysis.AsOnDisk)
	now, errNow := s.analyze(key).Render(analysis.AsOnDisk)
	if err := cmp.Or(errOld, errNow); err != nil {
		if known == nil {
			s.unknown(key, false, fmt.Errorf("it may read a file that the commit changes: %w", err))
		}
		return
	}
	for _, change := range known {
		now.Targets[change.Key] = old.Targets[change.Key]
	}
	if s.retarget(key, old, now) {
		s.edit(key).ManifestsChanged = true
	}
}

// followSpec gives an Application the manifests of its new source or destination.
func (s *Simulation) followSpec(before *analysis.App) {
	after := s.analyze(before.Key)
	from, to := before.Spec.Destination, after.Spec.Destination
	sameRevisions := slices.EqualFunc(before.Sources(), after.Sources(), func(a, b argocd.Source) bool {
		return a.TargetRevision() == b.TargetRevision()
	})
	view := analysis.AsOnDisk
	if !sameRevisions {
		view = analysis.AtTargetRevision
	}
	old, errOld := before.Render(view)
	now, errNow := after.Render(view)
	if err := cmp.Or(errOld, errNow); err != nil || to.Server+to.Name != from.Server+from.Name {
		s.opaque[before.Key] = true
		s.unknown(before.Key, false, errors.New("what a sync would do with the new source or destination is not known"))
		return
	}
	s.retarget(before.Key, old, now)
}

// Merge gives an Application the manifests of the checkouts as they are on disk, as if those had been pushed.
func (s *Simulation) Merge(key object.Key) error {
	app := s.analyze(key)
	now, err := app.Render(analysis.AsOnDisk)
	if err != nil {
		return err
	}
	old, err := app.Render(analysis.AtResolved)
	if err != nil {
		s.unknown(key, false, fmt.Errorf("the rendering could not be checked against Argo CD's, because %w", err))
		old = assumeRenderedAlike(app, now)
	}
	if s.retarget(key, old, now) {
		merged := s.edit(key)
		merged.Status.Sync.RevisionSet, merged.JustCommitted = argocd.RevisionSet{Revision: "the checkout"}, true
	}
	return nil
}

// assumeRenderedAlike takes Argo CD's targets for a rendering of a revision that the checkout lacks. The values of
// its Secrets are masked, and so count as unchanged.
func assumeRenderedAlike(app *analysis.App, now analysis.Rendering) analysis.Rendering {
	old := analysis.Rendering{Targets: map[object.Key]object.Object{}}
	for _, r := range app.Resources {
		if r.Target != nil {
			old.Targets[r.Key] = r.Target
		}
		if r.Key.IsSecret() && now.Targets[r.Key] != nil {
			old.Targets[r.Key] = now.Targets[r.Key]
		}
	}
	return old
}
