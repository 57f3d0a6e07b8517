// Package progress finds how far a commit has got in each Application that it touches, and what blocks it.
package progress

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Progress is the state of a commit in one Application.
type Progress struct {
	// App is as the cluster has it, or as the commit declares it where the cluster has none.
	*analysis.App
	// Exists is false for an Application that the commit adds and the cluster lacks, or that it has deleted.
	Exists bool
	// Owners lists the parents and ApplicationSets through which the commit changes the Application.
	Owners []object.Key
	Stage  report.Stage
	// StageReason says why the commit is at that stage.
	StageReason StageReason
	// Moving is set when the commit will advance without anyone's help.
	Moving bool
	// Source is the source that does not have the commit yet.
	Source argocd.Source
	// Files are the commit's files that the Application reads.
	Files []string
	// Objects are the objects that StageReason is about, and Paths their fields.
	Objects []object.Key
	Paths   []object.Path
	// Above is the state in the parent that has yet to pass the change on.
	Above *Progress
	// Release is the state of the Rollout that runs the commit's pods, if one does.
	Release *rollouts.State
	// Stale lists the workloads whose pods have older data than the cluster.
	Stale     []Stale
	Overrides []analysis.Override
	Skipped   []analysis.Skipped
	// Err has the details of a reason such as DoesNotRender, Refused or Unknown.
	Err error
	// Doubts lists what could not be checked, and might change the stage.
	Doubts []error

	// replaced is true for each object whose change a later commit has undone.
	replaced map[object.Key]bool
}

// StageReason is why a commit is at a stage.
type StageReason int

// The reasons, in the order in which a commit meets them on its way from Git to the pods.
const (
	OtherRevision      StageReason = iota // targetRevision is pinned to a revision without the commit
	NotOnBranch                           // the tracked branch lacks the commit
	NotPolled                             // Argo CD has not fetched the commit
	NotPolledAndManual                    // the same, and a manual sync must follow
	KeepsOldManifests                     // manifest-generate-paths does not cover the commit's files
	SpecNotCompared                       // the Application has changed, and has not been refreshed
	Untouched                             // the Application reads none of the commit's files
	SameOutput                            // the manifests are the same before and after
	DoesNotRender                         // the commit breaks the source
	Undelivered                           // a parent has not applied its change to the Application
	SetIsBehind                           // the ApplicationSet controller has not written the change
	SetKeeps                              // the ApplicationSet's policy or exceptions keep the change out
	SetStalled                            // the ApplicationSet cannot generate
	BeingDeleted                          // the Application's deletion has not finished
	AwaitsSync                            // no sync has started
	Syncing                               // a sync is running
	JustSynced                            // a sync has ended, and Argo CD has not compared since
	SyncFailed                            // the sync has failed
	Refused                               // the API server would refuse an object
	NotPruned                             // an object that left Git is not pruned
	Ignored                               // an ignore rule covers the changed field
	EditedSince                           // the field was synced, and then edited in the cluster
	HookNotRun                            // a changed hook waits for a full sync
	RollingOut                            // a changed object is not healthy yet
	RolloutHeld                           // the rollout is paused, or its strategy is OnDelete
	OldData                               // pods started before their ConfigMap or Secret changed
	Replaced                              // a later commit has undone the change
	Running                               // the cluster has the change
	Gone                                  // the commit deletes the Application, and it is gone
	Unknown                               // the stage could not be found
)

// comesBefore reports whether a commit meets this reason earlier than the other.
func (r StageReason) comesBefore(other StageReason) bool { return r < other }

// stopsAt sets the stage. moving says whether the commit will advance from there without help.
func (p *Progress) stopsAt(stage report.Stage, reason StageReason, moving bool) *Progress {
	p.Stage = stage
	p.StageReason = reason
	p.Moving = moving
	return p
}

func (p *Progress) unknown(err error) *Progress {
	p.Err = err
	return p.stopsAt(report.StageUnknown, Unknown, false)
}

// Query is a commit to trace, and the Applications to trace it in.
type Query struct {
	*checkout.Change
	// Scope selects the Applications and ApplicationSets to look at.
	Scope func(object.Key) bool
	// Named selects the Applications to report even if the commit does not touch them.
	Named func(object.Key) bool
}

// tracer follows a commit from the outermost owners down, because a parent's change decides what its children get.
type tracer struct {
	Query
	model *analysis.Model
	// declared has the commit's change to each Application and ApplicationSet, as found in its owner.
	declared map[object.Key]*declaration
	found    map[object.Key]*Progress
}

// declaration is the commit's change to the manifest of an Application or an ApplicationSet.
type declaration struct {
	analysis.ObjectChange
	// parent is the Application that renders this manifest, or renders its ApplicationSet. It is nil when only a git
	// generator causes the change.
	parent *Progress
	// set is the ApplicationSet that generates the Application, if any.
	set *argocd.ApplicationSet
	// pendingSetChange is the commit's change to that ApplicationSet, until the cluster has it.
	pendingSetChange *declaration
}

// Trace returns the commit's progress in each Application, sorted by name. The model's checkouts must resolve each
// revision as it is now.
func (c Query) Trace(model *analysis.Model) []*Progress {
	t := &tracer{
		Query:    c,
		model:    model,
		declared: map[object.Key]*declaration{},
		found:    map[object.Key]*Progress{},
	}
	var keys []object.Key
	for _, app := range model.Apps() {
		keys = append(keys, app.Key)
	}
	for _, set := range model.Snapshot.Sets {
		keys = append(keys, set.Key)
	}
	keys = slices.DeleteFunc(keys, func(key object.Key) bool { return !c.Scope(key) })
	depths := map[object.Key]int{}
	for _, key := range keys {
		depths[key] = t.depth(key)
	}
	slices.SortStableFunc(keys, func(a, b object.Key) int { return depths[a] - depths[b] })
	visited := sets.New[object.Key]()
	for len(keys) > 0 {
		for _, key := range keys {
			visited.Insert(key)
			if argocd.IsApplicationSet(key) {
				t.visitSet(key)
			} else if progress := t.visitApp(key); progress != nil {
				t.found[key] = progress
			}
		}
		// Next come the Applications and ApplicationSets that the commit adds, and that the cluster lacks.
		keys = slices.DeleteFunc(slices.SortedFunc(maps.Keys(t.declared), object.Key.Compare),
			func(key object.Key) bool {
				return visited.Has(key) || model.ReadOwner(key)
			})
	}
	t.addSkipped()
	return slices.SortedFunc(maps.Values(t.found), func(a, b *Progress) int { return a.Key.Compare(b.Key) })
}

// depth returns how many Applications and ApplicationSets are above key. It follows tracking IDs, because Graph.Owner
// ignores a parent once the child has left Git and awaits pruning.
func (t *tracer) depth(key object.Key) (depth int) {
	for seen := sets.New[object.Key](); t.model.Doc(key) != nil && !seen.Has(key); depth++ {
		seen.Insert(key)
		doc := t.model.Doc(key)
		if owner := t.model.Owner(key).Key; argocd.IsApplicationSet(owner) {
			key = owner
		} else {
			key, _ = t.model.Install(key).Tracking(doc).TrackedBy(doc)
		}
	}
	return depth
}

// addSkipped notes the commit's files that are in an Application's folder, and that nothing renders.
func (t *tracer) addSkipped() {
	apps := slices.DeleteFunc(t.model.Apps(), func(app *snapshot.App) bool { return !t.Scope(app.Key) })
	for key, skipped := range t.model.Skips(apps, t.Change) {
		if t.found[key] == nil {
			t.found[key] = t.untouched(t.model.App(key))
		}
		t.found[key].Skipped = append(t.found[key].Skipped, skipped)
	}
}

// untouched returns the progress of an Application that reads none of the commit's files.
func (t *tracer) untouched(app *snapshot.App) *Progress {
	p := &Progress{App: t.model.Analyze(app.Key), Exists: true}
	for _, source := range app.Sources() {
		if !source.IsChart() && t.After.Serves(source.RepoURL()) {
			if !t.tracks(p, source) || !t.hasSeen(p, source) {
				p.Moving = false
				return p
			}
			break
		}
	}
	return p.stopsAt(report.StageNoEffect, Untouched, false)
}
