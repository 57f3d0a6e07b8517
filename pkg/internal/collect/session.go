package collect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/destination"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/evidence"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/related"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/watch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Session is an open way to Argo CD. It only reads, and opens at most one port-forward to the Redis of each install.
type Session struct {
	*connection
	ctx    context.Context
	cancel context.CancelFunc

	objects      *evidence.Reader
	related      *related.Set
	destinations *destination.Reader
	access       *access
	pasts        *pasts

	takenAt time.Time
	targets []snapshot.Target
	needs   snapshot.Needs
	// needsUser is set once a permission or every Application was asked for. A pause asks for the latter, and records
	// who made it.
	needsUser bool
}

// Open reads the targets of a request.
func Open(ctx context.Context, flags *genericclioptions.ConfigFlags, request Request) (*Session, error) {
	request.Evidence = cmp.Or(request.Evidence, evidence.Auto)
	switch report.Evidence(request.Evidence) {
	case evidence.Auto, report.EvidenceCache, report.EvidenceServer, report.EvidenceInferred:
	default:
		return nil, fmt.Errorf("--evidence takes auto, cache, server or inferred, not %q", request.Evidence)
	}
	ctx, cancel := context.WithCancel(ctx)
	s, err := withEitherBackend(ctx, flags, request, func(c *connection) (*Session, error) {
		s := newSession(ctx, cancel, c)
		return s, s.readTargets()
	})
	if err := cmp.Or(ctx.Err(), err); err != nil {
		cancel()
		return nil, err
	}
	return s, nil
}

func newSession(ctx context.Context, cancel context.CancelFunc, c *connection) *Session {
	objects := evidence.NewReader(ctx, c.backend, c.installs, c.reads, c.unread, c.request.evidenceOptions())
	return &Session{
		connection:   c,
		ctx:          ctx,
		cancel:       cancel,
		objects:      objects,
		related:      related.New(c.inventory, c.installs, c.reads, c.unread),
		destinations: destination.NewReader(c.backend, objects, c.reads, c.unread),
		access:       newAccess(),
		pasts:        &pasts{byKey: map[object.Key]snapshot.Past{}},
		takenAt:      time.Now().UTC().Truncate(time.Second),
	}
}

// Close ends every connection.
func (s *Session) Close() { s.cancel() }

// readTargets resolves the request, and reads its Applications' owners and objects at the same time.
func (s *Session) readTargets() error {
	if err := s.backend.Start(s.installs); err != nil {
		return err
	}
	var err error
	s.targets, err = s.directory.Resolver().Resolve(s.request.query())
	if err != nil {
		return s.directory.Explain(err)
	}
	if err := s.planReads(); err != nil {
		return err
	}
	reads := s.reads.All()
	var apps []*argocd.Application
	for _, read := range reads {
		apps = append(apps, read.Original)
	}
	if err := s.backend.ChooseDestinations(apps, s.installs); err != nil {
		return err
	}
	parallel.Do(
		func() { s.addRelated(apps) },
		func() { err = s.objects.Read(s.reads.WorthReading(reads)) },
	)
	if err != nil {
		return err
	}
	parallel.Each(reads, s.related.AddOtherOwners)
	return nil
}

// planReads adds a read for each Application that the targets stand for.
func (s *Session) planReads() error {
	for _, asked := range s.targets {
		apps, err := s.inventory.AppsOf(asked.Owner)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", asked.Owner, err)
		}
		for _, app := range apps {
			s.reads.AddTarget(app, asked.Via)
		}
	}
	bySelector := len(s.request.Targets) == 0 && (s.request.AllNamespaces || s.request.Selector != "")
	s.reads.ChooseDepth(bySelector)
	return nil
}

// addRelated puts the targets' Applications and ApplicationSets in the snapshot, with their owners and siblings.
func (s *Session) addRelated(apps []*argocd.Application) {
	parallel.Each(apps, s.related.AddApp)
	var askedSets []object.Key
	for _, asked := range s.targets {
		if argocd.IsApplicationSet(asked.Owner) {
			askedSets = append(askedSets, asked.Owner)
		}
	}
	parallel.Each(askedSets, s.related.AddOwner)
	if len(s.request.Targets) == 0 && s.request.Selector == "" {
		s.related.CheckForAllApps()
	}
}

// Snapshot returns what has been read so far.
func (s *Session) Snapshot() *snapshot.Snapshot {
	taken := &snapshot.Snapshot{TakenAt: s.takenAt, Targets: s.targets, Needs: &s.needs}
	s.related.CopyTo(taken)
	if s.needsUser {
		taken.User = s.backend.User()
	}
	taken.Installs = s.installs.ForSnapshot(taken, s.related.InstallOfSet)
	s.access.copyTo(taken)
	s.pasts.copyTo(taken)
	taken.Clusters = s.destinations.ForSnapshot(taken.Apps)
	s.backend.CompleteSnapshot(taken)
	taken.Unread = append(s.unread.Lines(), s.reads.Skipped()...)
	return taken
}

// Read fetches what an analysis lacked. What cannot be had is recorded as unread.
func (s *Session) Read(needs []snapshot.Need) (*snapshot.Snapshot, error) {
	var reads []*evidence.Read
	for _, need := range needs {
		if need.What == snapshot.NeedAllApps || need.What == snapshot.NeedPermission {
			s.needsUser = true
		}
		app := s.related.App(need.App)
		if app == nil {
			continue
		}
		read := s.reads.Deepen(app.Application, need)
		if read != nil && !slices.Contains(reads, read) {
			reads = append(reads, read)
		}
	}
	var err error
	parallel.Do(
		func() { err = s.objects.Read(reads) },
		func() { parallel.Each(needs, s.meet) },
		func() { s.destinations.ReadDependents(needs, s.related.App) },
		func() { s.readPasts(needs) },
	)
	if err := cmp.Or(s.ctx.Err(), err); err != nil {
		return nil, err
	}
	parallel.Each(reads, s.related.AddOtherOwners)
	return s.Snapshot(), nil
}

// meet reads a need that shares no requests with others.
func (s *Session) meet(need snapshot.Need) {
	switch need.What {
	case snapshot.NeedOwner:
		s.related.AddOwner(need.App)
	case snapshot.NeedGenerated:
		s.related.AddGenerated(need.App)
	case snapshot.NeedAllApps:
		s.related.AddAllApps()
	case snapshot.NeedAllSets:
		s.related.AddAllSets()
	case snapshot.NeedAppsOfRepo:
		s.related.AddAppsOfRepo(need.RepoURL, need.AtMost)
	case snapshot.NeedPolicy:
		s.readPolicy(need.Key)
	case snapshot.NeedPermission:
		s.askPermission(need.Permission)
	default:
		s.destinations.Read(need)
	}
}

// Observer is told what a watch sees.
type Observer = watch.Observer

// Watched is how a watch ended.
type Watched = watch.Result

// Watch follows the session's Applications, their owners and their objects, until the context ends or nothing is
// left that may be watched.
func (s *Session) Watch(ctx context.Context, taken *snapshot.Snapshot, observer Observer) Watched {
	session := watch.Session{
		Source:    s.backend,
		Inventory: s.inventory,
		Installs:  s.installs,
		Related:   s.related,
		Query:     s.request.query(),
		Namespace: s.directory.Resolver().Namespace,
	}
	return watch.Run(ctx, session, taken, observer)
}
