package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/secrets"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const pruned = "pruned, since it had left Git"

// replay derives an Application's writes from the manifests of its syncs, one after the other.
type replay struct {
	*subject
	unstable unstable
	// previous is the last sync that is known to have applied everything, or zero.
	previous step
	// doubt is the first operation since then that may have applied a part of another revision.
	doubt *operation
	// held has the last manifest of each object that is in Git, and gone those that are known to have been deleted.
	held map[object.Key]object.Object
	gone sets.Set[object.Key]
	// seen has every object so far. whole is set if that goes back to the Application's first sync.
	seen  sets.Set[object.Key]
	whole bool
}

func (s *subject) replay(steps []step) {
	r := &replay{subject: s, gone: sets.New[object.Key](), seen: sets.New[object.Key]()}
	for _, step := range slices.Backward(steps) {
		if step.targets != nil {
			r.unstable = s.findUnstable(step)
			break
		}
	}
	deletions := slices.DeleteFunc(s.of(s.key, report.EventDeleted), s.isRedundant)
	for _, step := range steps {
		for len(deletions) > 0 && deletions[0].Time.Before(step.end) {
			r.cascade(deletions[0], step.operation)
			deletions = deletions[1:]
		}
		r.play(step)
	}
	for _, deletion := range deletions {
		r.cascade(deletion, nil)
	}
}

func (r *replay) play(next step) {
	switch {
	case next.targets == nil && next.appliedAll():
		r.previous = step{}
		r.held = nil
		r.whole = false
	case next.targets == nil || (!next.appliedAll() && r.previous.operation == nil):
		if r.doubt == nil && (r.previous.operation == nil || !slices.Equal(next.All(), r.previous.All())) {
			r.doubt = next.operation
		}
	case r.previous.operation == nil:
		r.begin(next)
	default:
		r.compare(next)
	}
	if next.targets != nil && next.appliedAll() {
		r.previous = next
		r.held = next.targets
		r.doubt = nil
		r.seen.Insert(slices.Collect(maps.Keys(next.targets))...)
	}
}

// begin takes the oldest sync in reach. What it changed is known only if it was the Application's first.
func (r *replay) begin(first step) {
	isFirst := (first.inHistory && first.ID == 0) || r.followsCreation(first.operation)
	r.whole = isFirst && r.seen.Len() == 0
	for _, change := range (analysis.Rendering{}).ChangesTo(analysis.Rendering{Targets: first.targets}) {
		var cause *Entry
		if isFirst && !r.unstable.names.Has(change.Key.GroupKind()) {
			cause = r.arrive(first, change, nil)
		}
		r.declare(r.subject, change, first, cause, nil)
	}
	if r.Field != nil {
		r.blameBefore(first)
	}
}

// followsCreation reports whether an operation is the first since the Application is recorded to have been created or
// deleted. An event of that outlasts no later event.
func (r *replay) followsCreation(op *operation) bool {
	var previous time.Time
	if op.position > 0 {
		previous = r.operations[op.position-1].end
	}
	return slices.ContainsFunc(r.byKey[r.key], func(e *Entry) bool {
		isTurn := e.Type == report.EventCreated || e.Type == report.EventDeleted
		return isTurn && e.origin&fromEvents != 0 && e.Time.After(previous) && !e.Time.After(op.start)
	})
}

// compare derives the writes of a sync from what differs since the one before.
func (r *replay) compare(next step) {
	blame := r.app.Blame(r.previous.RevisionHistory, next.RevisionHistory)
	before := analysis.Rendering{Targets: r.previous.targets}
	for _, change := range before.ChangesTo(analysis.Rendering{Targets: next.targets}) {
		var cause *Entry
		switch {
		case !r.reached(next, change.Key):
			continue
		case change.Before != nil && change.After != nil:
			cause = r.update(next, change, blame)
		case r.unstable.names.Has(change.Key.GroupKind()):
			continue
		case change.Before == nil:
			cause = r.arrive(next, change, blame)
		default:
			cause = r.leave(next, change, blame)
		}
		r.declare(r.subject, change, next, cause, blame)
	}
}

// reached reports whether a sync got to an object. One that was partial, failed or still runs has a result for each.
func (r *replay) reached(by step, key object.Key) bool {
	return by.appliedAll() ||
		slices.ContainsFunc(by.last.SyncResult.Resources, func(result argocd.ResourceResult) bool {
			return result.Is(key) && result.Wrote(true) != ""
		})
}

// written starts the entry of a write by a sync. holds is true of the manifests from the guilty commit on.
func (r *replay) written(by step, key object.Key, blame *analysis.Blame, holds func(analysis.Rendering) bool) Entry {
	e := Entry{Time: by.end, Key: key, By: by.by, during: by.operation}
	if by.end.Sub(by.start) > lag {
		e.Earliest = by.start
	}
	if r.doubt != nil {
		e.Earliest = r.doubt.start
		e.By = ""
		e.Message = "in this sync, or in a partial or failed one before it"
	}
	if blame == nil {
		return e
	}
	previous := r.previous
	e.blame = func() *checkout.Commit {
		if commit := blame.Commit(holds); commit != nil || previous.Same(by.SourceSet) {
			return commit
		}
		return r.sourceChangedBy(previous.end, by.start)
	}
	return e
}

// sourceChangedBy returns the commit with which an owner changed the Application's source between two moments. It
// returns nil unless there is exactly one.
func (s *subject) sourceChangedBy(from, to time.Time) (found *checkout.Commit) {
	for _, e := range s.of(s.key, report.EventChanged) {
		path := e.Change.Path
		isSource := path.HasPrefix(object.At("spec", "source")) || path.HasPrefix(object.At("spec", "sources"))
		if !isSource || e.Time.Before(from) || e.Time.After(to.Add(lag)) {
			continue
		}
		if e.commit() == nil || (found != nil && found.ID != e.Commit.ID) {
			return nil
		}
		found = e.Commit
	}
	return found
}

// update adds the fields that a sync changed, and returns the first of those entries, or nil.
func (r *replay) update(by step, change analysis.ObjectChange, blame *analysis.Blame) (first *Entry) {
	skipped := r.skippedFields(by, change)
	for _, field := range change.Fields() {
		if slices.ContainsFunc(r.unstable.fields[change.Key], field.Path.Overlaps) || skipped(field.Path) {
			continue
		}
		e := r.written(by, change.Key, blame, func(at analysis.Rendering) bool {
			return at.Targets[change.Key] != nil && at.Targets[change.Key].ValueAt(field.Path).Equal(field.Right)
		})
		e.Type = report.EventChanged
		e.Change = field
		first = cmp.Or(first, r.add(e))
	}
	return first
}

// skippedFields returns a test for the fields that a sync may not have written, because a rule ignores them.
func (r *replay) skippedFields(by step, change analysis.ObjectChange) func(object.Path) bool {
	doc := r.docAt(by.start)
	if doc == nil {
		doc = r.app.Doc
	}
	options := doc.List("spec", "syncPolicy", "syncOptions")
	if !slices.Contains(options, any(syncoptions.Respect)) &&
		!slices.Contains(options, any(syncoptions.OutOfSyncOnly)) {
		return func(object.Path) bool { return false }
	}
	target, live := change.After, change.Before
	if change.Key.IsSecret() {
		target, live = secrets.Hide(target, live)
	}
	resource := r.as(doc, snapshot.Resource{Key: change.Key, Target: target, Live: live}).Resource(change.Key)
	return func(path object.Path) bool { return resource != nil && resource.Ignores(path) }
}

// arrive adds an object that came into Git. It was created only if it did not exist already.
func (r *replay) arrive(by step, change analysis.ObjectChange, blame *analysis.Blame) *Entry {
	key := change.Key
	e := r.written(by, key, blame, func(at analysis.Rendering) bool { return at.Targets[key] != nil })
	e.manifest = change.After
	now := r.presence(key, change.After.GVK().Version)
	from, _ := e.span()
	isNew := r.gone.Has(key) || (r.whole && blame != nil && !r.seen.Has(key))
	switch {
	case now.exists && !now.created.IsZero() && now.created.Before(from):
		e.Type = report.EventJoined
		e.Message = "it existed already"
	case isNew:
		e.Type = report.EventCreated
	default:
		e.Type = report.EventJoined
		e.Message = "it was created, unless it existed already"
	}
	r.gone.Delete(key)
	return r.add(e)
}

// leave adds an object that left Git. That is a deletion only where the policy of the time prunes it.
func (r *replay) leave(by step, change analysis.ObjectChange, blame *analysis.Blame) *Entry {
	key := change.Key
	e := r.written(by, key, blame, func(at analysis.Rendering) bool { return at.Targets[key] == nil })
	e.manifest = change.Before
	e.Type = report.EventLeft
	now := r.presence(key, change.Before.GVK().Version)
	switch {
	case now.survived(by.end):
		e.Message = "it left Git, and was not deleted"
	case r.prunes(by, change.Before) && r.doubt == nil && !r.deletedSince(key, r.previous.end, by.start):
		e.Type = report.EventDeleted
		e.Message = pruned
	case now.known && !now.exists:
		e.Message = "it left Git and is gone, but nothing shows whether this sync pruned it"
	default:
		e.Message = "it left Git; nothing shows whether this sync pruned it"
	}
	added := r.add(e)
	if added.Type == report.EventDeleted {
		r.gone.Insert(key)
	}
	if now.known && !now.exists {
		r.absent.Insert(added)
	}
	return added
}

// deletedSince reports whether someone is on record as deleting an object between two syncs.
func (r *replay) deletedSince(key object.Key, from, to time.Time) bool {
	return slices.ContainsFunc(r.of(key, report.EventDeleted), func(e *Entry) bool {
		return e.during == nil && !e.Time.Before(from) && !e.Time.After(to)
	})
}

// prunes reports whether a sync is known to have pruned an object that had left Git. Only the last operation says so
// itself, and its results are entries of their own.
func (r *replay) prunes(by step, manifest object.Object) bool {
	doc := r.docAt(by.start)
	if r.unchangedSince(r.past.PruneWritten, by.start) {
		doc = r.app.Doc
	} else if !object.Equal(doc.Map("spec", "syncPolicy"), r.docAt(by.start.Add(-lag)).Map("spec", "syncPolicy")) {
		return false // the sync raced with a change of the policy
	}
	if by.by != byAutomatedSync || by.last != nil || doc == nil {
		return false
	}
	app := r.as(doc, liveOnly(manifest))
	policy, _ := app.Automated(app.Install.Version)
	resource := app.Resource(manifest.Key())
	return policy.Prune && resource != nil && manifest.Key().GroupKind() != kinds.CRD &&
		sync.Alone(app, resource, sync.Request{Prune: true}).Verb == sync.Delete
}

// liveOnly returns an object as a sync leaves it, once Git no longer has it.
func liveOnly(manifest object.Object) snapshot.Resource {
	if manifest.Key().IsSecret() {
		manifest, _ = secrets.Hide(manifest, nil)
	}
	return snapshot.Resource{Key: manifest.Key(), Live: manifest}
}
