package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Manifests is what the latest events do to the manifests of one Application.
type Manifests struct {
	// IsNew is set when the events have created the Application.
	IsNew bool
	// Readings lists the files of the commit that the Application read before it.
	Readings      []analysis.Reading
	Before, After analysis.Rendering
	// Objects and Hooks are those that differ.
	Objects, Hooks []analysis.ObjectChange
	Overrides      []analysis.Override
	// Generated lists the fields that are left out of Objects, because they differ in every rendering.
	Generated []GeneratedField
	// Err is why it does not render afterwards, and ErrBefore why it did not before. Interim is why it does not
	// until a sync of its parent gives it another source.
	Err, ErrBefore, Interim error
	// Unwatched is set when manifest-generate-paths does not cover the change, which then starts no sync.
	Unwatched bool
	// Backlog lists the objects that the same waiting sync ships, though the commit does not change them.
	Backlog []object.Key

	// inForce is the rendering that the Application's targets stand for.
	inForce analysis.Rendering
	// input is the renderInput of the last rendering, or "" before the first.
	input string
	// synced is set once a sync has been played since the last rendering.
	synced bool
}

// Of returns the change to one object, or nil.
func (m *Manifests) Of(key object.Key) *analysis.ObjectChange {
	at, found := slices.BinarySearchFunc(m.Objects, key, func(c analysis.ObjectChange, key object.Key) int {
		return c.Key.Compare(key)
	})
	if !found {
		return nil
	}
	return &m.Objects[at]
}

var (
	errMoved       = errors.New("it moves to another cluster, which leaves its objects behind in the old one")
	errSpecUnknown = errors.New("what a sync would do with the new source or destination is not known")
)

// renderInput is equal for two versions of an Application that render the same files in the same way.
func renderInput(app *snapshot.App) string {
	spec := argocd.Normalized(app.Doc).Map("spec")
	return object.JSON([]any{spec["source"], spec["sources"], spec["sourceHydrator"], spec["destination"]})
}

// specChanged lets the controller compare an Application whose spec has just been written. One that has yet to get the
// arriving commit is rendered when it does.
func (s *Simulation) specChanged(key object.Key) {
	s.Changed[key] = true
	s.queue.Insert(key)
	if s.Model.KnowsStatus() && s.arriving == nil {
		s.renderIfNeeded(key)
	}
}

// renderIfNeeded renders an Application that is new, that reads a changed file, or that has another source or
// destination than at its last rendering.
func (s *Simulation) renderIfNeeded(key object.Key) {
	app := s.Model.App(key)
	was := s.From.App(key)
	manifests := s.Manifests[key]
	if manifests == nil && was != nil {
		if app.Application == was.Application || renderInput(app) == renderInput(was) {
			return
		}
		manifests = s.renderBefore(was, nil)
	}
	if manifests == nil || manifests.input == renderInput(app) {
		return
	}
	if err := s.nesting.Passed(); err != nil && was == nil {
		s.manifestsUnknown.Insert(key)
		s.unknownSync(key, err)
		return
	}
	s.renderAfter(key, manifests)
}

// renderBefore renders an Application as it was before the latest events.
func (s *Simulation) renderBefore(was *snapshot.App, readings []analysis.Reading) *Manifests {
	manifests := &Manifests{Readings: readings}
	s.Manifests[was.Key] = manifests
	if s.Model.HasFiles() {
		s.Model.ReadAllObjects(was)
	}
	manifests.Before, manifests.ErrBefore = s.renderAsItWas(was)
	manifests.inForce = manifests.Before
	s.assumeDeployed(was.Key, manifests.Before)
	return manifests
}

func (s *Simulation) renderAsItWas(was *snapshot.App) (analysis.Rendering, error) {
	from := s.From.Fork()
	from.PutApp(analysis.Detecting(was))
	return from.Analyze(was.Key).Render(s.view(was.Key, beforeCommit))
}

// renderAfter gives an Application the manifests that it has now.
func (s *Simulation) renderAfter(key object.Key, m *Manifests) {
	app := analysis.Detecting(s.Model.App(key))
	s.Model.PutApp(app)
	m.input = renderInput(app)
	m.Interim = m.Err
	m.synced = false
	m.After, m.Err = s.Model.Analyze(key).Render(s.view(key, afterCommit))
	if m.Err != nil && !source.IsFault(m.Err) && m.IsNew {
		if twin, found := s.renderingOfTwin(app); found {
			m.After = twin
			m.Err = nil
		}
	}
	if app.Hydrated() {
		m.Err = fmt.Errorf("%w, and is not rendered here", errHydrated)
	}
	if m.Err != nil && !source.IsFault(m.Err) && !errors.Is(m.Err, source.ErrPutOff) {
		m.Err = cmp.Or(brokenFile(m.Readings), m.Err)
	}
	if m.Err != nil {
		s.noteUnrendered(key, m)
		return
	}
	s.manifestsUnknown.Delete(key)
	if m.ErrBefore != nil && m.inForce.Targets == nil {
		s.standInForBase(key, m)
	}
	// A plan says itself what its commit changes.
	if m.ErrBefore == nil && s.arriving != nil && len(s.knownEdits(key)) == 0 {
		s.setAsideGenerated(key, m)
	}
	m.Objects = m.Before.ChangesTo(m.After)
	m.Hooks = m.Before.HookChangesTo(m.After)
	was := s.From.App(key)
	if len(m.Readings) > 0 && renderInput(was) == m.input {
		m.Overrides = s.Model.Overrides(app, m.Readings, s.view(key, beforeCommit), s.view(key, afterCommit))
		m.Unwatched = !s.isWatched(app)
	}
	if was != nil && s.changesCluster(was, app) {
		s.manifestsUnknown.Insert(key)
		s.unknownSync(key, errMoved)
		return
	}
	if read := s.Model.AsRead(key); read != nil && read.Evidence == report.EvidenceInferred {
		s.takeRenderingForGit(key, m.inForce)
	}
	s.retarget(key, m.inForce, s.withoutKnownEdits(key, m.inForce, m.After))
	m.inForce = m.After
}

// brokenFile returns the error of a file that the commit leaves unreadable, or nil. Argo CD fails on that, whatever
// keeps the source from being rendered here.
func brokenFile(readings []analysis.Reading) error {
	for _, reading := range readings {
		for _, file := range reading.Files {
			if err := source.SyntaxError(reading.Change.After, file); err != nil &&
				source.SyntaxError(reading.Change.Before, file) == nil {
				return fmt.Errorf("the checkout does not render: %w", err)
			}
		}
	}
	return nil
}

// knownEdits returns what the arriving commit says that it does to an Application's manifests.
func (s *Simulation) knownEdits(key object.Key) []ObjectChange {
	if s.arriving == nil {
		return nil
	}
	return s.arriving.edits[key]
}

// withoutKnownEdits returns a new rendering with the old manifests of the objects whose edits have been made already.
func (s *Simulation) withoutKnownEdits(key object.Key, old, now analysis.Rendering) analysis.Rendering {
	now.Targets = maps.Clone(now.Targets)
	for _, change := range s.knownEdits(key) {
		now.Targets[change.Key] = old.Targets[change.Key]
	}
	return now
}

// noteUnrendered notes that what an Application renders is not known, unless the commit itself says what changes.
func (s *Simulation) noteUnrendered(key object.Key, m *Manifests) {
	m.Objects = nil
	m.Hooks = nil
	was := s.From.App(key)
	sameSpec := was != nil && renderInput(was) == m.input
	if sameSpec && len(s.knownEdits(key)) > 0 {
		return
	}
	s.manifestsUnknown.Insert(key)
	switch {
	case sameSpec:
		err := fmt.Errorf("it may read a file that the commit changes: %w", m.Err)
		s.noteUnknown(Unknown{App: key, Topic: OfManifests, Err: err})
	case was != nil:
		s.noteUnknown(Unknown{App: key, Topic: OfManifests, Err: errSpecUnknown})
	}
}

func (s *Simulation) changesCluster(was, now *snapshot.App) bool {
	from := was.Spec.Destination
	to := now.Spec.Destination
	if to.Server == from.Server && to.Name == from.Name {
		return false
	}
	return s.Model.Destination(s.Model.Install(now.Key), to).Server != was.Cluster
}

// standInForBase finds what stands for a base that does not render. That is nothing if Argo CD fails on it too, so that
// the change repairs the Application, and otherwise Argo CD's own rendering.
func (s *Simulation) standInForBase(key object.Key, m *Manifests) {
	app := s.edit(key)
	listed := app.Status.Resources
	_, broken := app.Status.ComparisonError()
	if broken || !s.Model.KnowsLiveState() {
		app.Status.Conditions = nil
		app.Status.Sync.Status = argocd.OutOfSync
		app.Status.Resources = nil
		app.Resources = nil
	}
	if !source.IsFault(m.ErrBefore) || len(app.Resources) > 0 {
		s.unknownState(key, fmt.Errorf("the base was not rendered: %w", m.ErrBefore))
	}
	if broken {
		s.keepLeftovers(key, listed, m.After)
	}
	m.Before = renderingOfArgoCD(s.analyze(key), m.After)
	m.inForce = m.Before
}

// keepLeftovers lists, for a repaired Application, the objects that it had and no longer renders. A sync may prune
// them.
func (s *Simulation) keepLeftovers(key object.Key, had []argocd.ResourceStatus, now analysis.Rendering) {
	app := s.edit(key)
	for _, status := range had {
		if status.Hook || now.Targets[status.Key] != nil || status.GroupKind() == kinds.CRD {
			continue
		}
		live, known := s.Model.LiveObject(s.Model.Cluster(app), status.Key, status.Version)
		if known && live == nil {
			continue
		}
		status.Status = argocd.OutOfSync
		status.RequiresPruning = true
		app.Status.Resources = append(app.Status.Resources, status)
		if known {
			app.Resources = append(app.Resources, snapshot.Resource{Key: status.Key, Live: live})
		}
	}
}

// renderingOfArgoCD takes Argo CD's targets for a rendering that could not be made here. Argo CD hides the values of
// Secrets, so those count as unchanged from now.
func renderingOfArgoCD(app *analysis.App, now analysis.Rendering) analysis.Rendering {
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

// takeRenderingForGit gives the base's manifests to the objects that keep no usable record of what Argo CD applied.
func (s *Simulation) takeRenderingForGit(key object.Key, base analysis.Rendering) {
	app := s.edit(key)
	for _, read := range s.Model.AsRead(key).Resources {
		read.Target = base.Targets[read.Key]
		isKnown := slices.ContainsFunc(app.Resources, func(r snapshot.Resource) bool { return r.Key == read.Key })
		if !isKnown && read.Target != nil && !read.IsSecret() {
			app.Resources = append(app.Resources, read)
		}
	}
}
