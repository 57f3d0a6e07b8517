// Package progress finds how far a commit has got in each Application that it touches, and what holds it.
package progress

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Progress is the state of a commit in one Application.
type Progress struct {
	// App is as the cluster has it, or as the commit declares it where the cluster has none.
	*analysis.App
	Exists bool
	// Owners lists the layers through which the commit changes it.
	Owners []object.Key
	Stage  report.Stage
	Why    Why
	// Moving is set when it gets further with no help.
	Moving bool
	// Source is the one that holds the commit back, and Files are those of the commit that the Application reads.
	Source argocd.Source
	Files  []string
	// Objects are what Why is about, and Paths their fields.
	Objects []object.Key
	Paths   []object.Path
	// Above is the state in the parent that has yet to pass the change on.
	Above *Progress
	// Stale lists the workloads whose pods have older data than the cluster.
	Stale     []Stale
	Overrides []analysis.Override
	Skipped   []analysis.Skipped
	// Err is the reason of DoesNotRender, Refused and Unknown. Doubts are what the stage was found without.
	Err    error
	Doubts []error

	// replaced holds the objects whose change a later commit has undone.
	replaced map[object.Key]bool
}

// Why is what decides a stage.
type Why int

// The reasons, by stage.
const (
	OtherRevision Why = iota
	NotOnBranch

	NotPolled
	NotPolledAndManual
	KeepsOldManifests
	SpecNotCompared

	Untouched
	SameOutput

	DoesNotRender
	Undelivered
	SetIsBehind
	SetKeeps
	SetStalled
	BeingDeleted
	AwaitsSync
	Syncing
	SyncFailed
	Refused
	NotPruned
	Ignored
	EditedSince
	HookNotRun

	RollingOut
	RolloutHeld
	OldData

	Replaced
	Running
	Gone
	Unknown
)

func (p *Progress) is(stage report.Stage, why Why, moving bool) *Progress {
	p.Stage, p.Why, p.Moving = stage, why, moving
	return p
}

func (p *Progress) unknown(err error) *Progress {
	p.Err = err
	return p.is(report.StageUnknown, Unknown, false)
}

// Commit is what is traced.
type Commit struct {
	*checkout.Change
	// Scope picks the Applications and sets to look at, and Named those to answer for even if they are untouched.
	Scope, Named func(object.Key) bool
}

// tracer goes from the outermost owners down.
type tracer struct {
	Commit
	model *analysis.Model
	// declared holds what the commit does to each Application and set, by way of the layer above.
	declared map[object.Key]*declaration
	found    map[object.Key]*Progress
}

// declaration is a change to an Application or a set.
type declaration struct {
	analysis.ObjectChange
	// parent renders it, or its set. It is nil for one that a git generator alone changes.
	parent *Progress
	// set generates it, and setWaits is the set's own change, while that has not arrived.
	set      *argocd.ApplicationSet
	setWaits *declaration
}

// Trace returns the Applications in order. The model's checkouts must give each revision as it is now.
func (c Commit) Trace(model *analysis.Model) []*Progress {
	t := &tracer{c, model, map[object.Key]*declaration{}, map[object.Key]*Progress{}}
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
	for visited := sets.New[object.Key](); len(keys) > 0; {
		for _, key := range keys {
			if visited.Insert(key); argocd.IsApplicationSet(key) {
				t.visitSet(key)
			} else if progress := t.visitApp(key); progress != nil {
				t.found[key] = progress
			}
		}
		// What the commit adds, and the cluster lacks, comes after all that it has.
		keys = slices.DeleteFunc(slices.SortedFunc(maps.Keys(t.declared), object.Key.Compare),
			func(key object.Key) bool {
				return visited.Has(key) || model.ReadOwner(key)
			})
	}
	t.addSkipped()
	return slices.SortedFunc(maps.Values(t.found), func(a, b *Progress) int { return a.Key.Compare(b.Key) })
}

// depth goes by the marks alone, since a parent does not own a child that has left Git.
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

// addSkipped answers for each Application in whose folder the commit puts a file that nothing reads.
func (t *tracer) addSkipped() {
	apps := slices.DeleteFunc(t.model.Apps(), func(app *snapshot.App) bool { return !t.Scope(app.Key) })
	for key, skipped := range t.model.Skips(apps, t.Change) {
		if t.found[key] == nil {
			t.found[key] = t.untouched(t.model.App(key))
		}
		t.found[key].Skipped = append(t.found[key].Skipped, skipped)
	}
}

// untouched answers for an Application that reads no file of the commit.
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
	return p.is(report.StageNoEffect, Untouched, false)
}
