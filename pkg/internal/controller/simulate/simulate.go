// Package simulate plays events forward on a copy of a snapshot, until no controller has anything left to do.
//
// An event is a patch, a commit, a sync or a deletion. Settle then lets ApplicationSets generate, parents sync, and
// automated sync and self-heal fire. All that they write goes into one log, of which each command shows a view.
package simulate

import (
	"maps"
	"slices"
	gosync "sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Simulation is a model that is being changed, with all that the controllers have written to it.
type Simulation struct {
	Log
	// Model is the state as it now is.
	Model *analysis.Model
	// From is the state before the latest events, which are those since the controllers last settled.
	From *analysis.Model
	// Manifests has an entry for each Application that was rendered again for the latest events.
	Manifests map[object.Key]*Manifests
	// Changed holds the Applications whose spec, metadata or manifests changed, read or not.
	Changed map[object.Key]bool

	// queue holds the Applications and ApplicationSets that their controller has yet to look at.
	queue sets.Set[object.Key]
	// seen holds the Applications that the controller has looked at, for the latest events.
	seen sets.Set[object.Key]
	// staleSets holds the ApplicationSets whose generators have new input.
	staleSets sets.Set[object.Key]
	// manifestsUnknown holds the Applications of which it is no longer known what they render.
	manifestsUnknown sets.Set[object.Key]
	// commits are those made so far. arriving is the last of them while it is among the latest events, or else nil.
	commits  []*Commit
	arriving *Commit
	// settled is set from the end of Settle until the next event.
	settled bool
	// timing is that of the write which is being followed, and so of every write that it leads to.
	timing Timing
	// created has, for each cluster, the namespaces and kinds that syncs have added.
	created map[string]sync.Surroundings

	// handovers are those that the old owner has yet to see.
	handovers []handover
	// vacated lists the deleted Applications whose names no ApplicationSet has been offered yet.
	vacated []*snapshot.App
	// holders finds the Application that has an object today.
	holders func() map[analysis.Place]analysis.Holder

	// today is the model before any event, whose projects decide what may be read.
	today *analysis.Model
	// untrusted is set for a pull request, whose author may have no access to the cluster.
	untrusted bool
	nesting   Nesting
}

// New starts from a copy of a model.
func New(model *analysis.Model) *Simulation {
	return &Simulation{
		Log:              Log{Stalled: map[object.Key]error{}, Synced: map[object.Key]*analysis.App{}},
		Model:            model.Fork(),
		From:             model,
		Manifests:        map[object.Key]*Manifests{},
		Changed:          map[object.Key]bool{},
		queue:            sets.New[object.Key](),
		seen:             sets.New[object.Key](),
		staleSets:        sets.New[object.Key](),
		manifestsUnknown: sets.New[object.Key](),
		created:          map[string]sync.Surroundings{},
		today:            model,
		holders:          gosync.OnceValue(model.Holders),
	}
}

// Fork returns a copy that can go another way.
func (s *Simulation) Fork() *Simulation {
	fork := *s
	fork.Log = s.clone()
	fork.Model = s.Model.Fork()
	fork.Manifests = make(map[object.Key]*Manifests, len(s.Manifests))
	for key, manifests := range s.Manifests {
		fork.Manifests[key] = new(*manifests)
	}
	fork.Changed = maps.Clone(s.Changed)
	fork.queue = s.queue.Clone()
	fork.seen = s.seen.Clone()
	fork.staleSets = s.staleSets.Clone()
	fork.manifestsUnknown = s.manifestsUnknown.Clone()
	fork.commits = slices.Clip(s.commits)
	fork.created = maps.Clone(s.created)
	fork.nesting = s.nesting.clone()
	return &fork
}

// beginEvent comes before each event. The first one after the controllers have settled starts from a clean slate.
func (s *Simulation) beginEvent() {
	if !s.settled {
		return
	}
	s.settled = false
	s.From = s.Model.Fork()
	s.Manifests = map[object.Key]*Manifests{}
	s.seen = sets.New[object.Key]()
	s.arriving = nil
}

// Refresh makes the controller look at an Application in the next Settle.
func (s *Simulation) Refresh(app object.Key) {
	s.beginEvent()
	s.queue.Insert(app)
}

// KnowsManifests reports whether it is known what an Application's sources now render.
func (s *Simulation) KnowsManifests(app object.Key) bool { return !s.manifestsUnknown.Has(app) }

// withTiming follows a write that is not certain. All that it leads to is no more certain than it is.
func (s *Simulation) withTiming(timing Timing, follow func()) {
	outer := s.timing
	s.timing = outer.and(timing)
	follow()
	s.timing = outer
}

// cause returns the cause of a write that a controller makes now.
func (s *Simulation) cause(trigger Trigger, by object.Key) Cause {
	return Cause{Trigger: trigger, By: by, Timing: s.timing}
}
