package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	// mostCommits is how far back a branch is searched.
	mostCommits = 300
	// mostGenerations is how many commits a git generator is run on.
	mostGenerations = 30
	// longerThanPoll is a time in which a git generator is sure to have seen a commit.
	longerThanPoll = 10 * time.Minute
)

// generation is what an ApplicationSet generates at one time. It is zero where there is no set.
type generation struct{ *appset.Rendering }

func (h *history) generate(doc object.Object, files []*checkout.Checkout) generation {
	set, err := argocd.NewApplicationSet(doc, argocd.ApplicationSetStatus{})
	if doc == nil || err != nil {
		return generation{}
	}
	return generation{appset.Render(set, appset.Inputs{Install: h.model.Install(set.Key), Checkouts: files})}
}

func (g generation) names() (names []string) {
	if g.Rendering != nil {
		for _, generated := range g.Applications {
			names = append(names, generated.Name)
		}
	}
	return names
}

// app returns one generated Application, or nil.
func (g generation) app(name string) object.Object {
	if g.Rendering == nil || g.Named(name) == nil {
		return nil
	}
	doc, _ := g.Named(name).Render() // nil on error
	return doc
}

// isWhole reports whether every Application that the controller generated is known.
func (g generation) isWhole() bool {
	return g.Rendering == nil || (g.Err == nil && len(g.Unrunnable) == 0)
}

// regeneration is a change in what an ApplicationSet generates.
type regeneration struct {
	*history
	set           object.Key
	before, after generation
	since         time.Time
	// cause is the parent's write to the set. Without it or polled, only what the set generated is noted.
	cause *Entry
	// polled is set for a commit that a git generator reads. The controller sees that some minutes later, or never if
	// another undoes it. until is the time of the next such commit.
	polled bool
	until  time.Time
	blame  func(holds func(generation) bool) *checkout.Commit
}

func (r regeneration) add() {
	names := slices.Concat(r.before.names(), r.after.names())
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		key := argocd.ApplicationKey(r.set.Namespace, name)
		r.adopt(r.set, key)
		if !r.mayConcern(key) {
			continue
		}
		before := r.before.app(name)
		after := r.after.app(name)
		switch {
		case r.cause == nil && !r.polled:
			r.putDeclaration(key, r.since, after)
		case before == nil && after != nil && r.before.isWhole():
			r.putDeclaration(key, r.since, after)
			r.created(key)
		case before != nil && after == nil && r.after.isWhole():
			if r.declaredAt(key, r.since) == nil {
				r.putDeclaration(key, time.Time{}, before)
			}
			r.deleted(key)
		case before != nil && after != nil && r.after.Err == nil:
			r.updated(key, before)
		}
	}
}

func (r regeneration) entry(key object.Key, kind report.EventType, holds func(generation) bool) Entry {
	e := Entry{
		Time: r.since, Type: kind, App: key, Key: key, Cluster: argocd.InCluster, By: bySetController, cause: r.cause,
		blame: func() *checkout.Commit { return r.blame(holds) },
	}
	if r.polled {
		e.Latest = r.model.Now()
		if !r.until.IsZero() && r.until.Add(longerThanPoll).Before(e.Latest) {
			e.Latest = r.until.Add(longerThanPoll)
		}
	} else {
		e.Time = r.cause.Time
		e.Earliest = r.cause.Earliest
	}
	return e
}

// created gives the commit to the record of a creation. Without one, the Application may have existed already.
func (r regeneration) created(key object.Key) {
	e := r.entry(key, report.EventCreated, func(g generation) bool { return g.app(key.Name) != nil })
	e.Message = r.set.String() + " began to generate it"
	e.unconfirmed = true
	r.history.add(e)
}

func (r regeneration) deleted(key object.Key) {
	e := r.entry(key, report.EventDeleted, func(g generation) bool { return g.app(key.Name) == nil })
	e.Message = r.set.String() + " no longer generated it"
	set := r.before.Set
	if r.after.Rendering == nil {
		e.Message = "with " + r.set.String()
		e.By = r.cause.By
	} else {
		set = r.after.Set
	}
	now := r.ownerPresence(key)
	_, latest := e.span()
	wasSeen := !r.polled || len(r.eventsOf(key)) > 0 || r.generatedFor(key) > longerThanPoll
	undone := r.polled && now.exists
	e.unconfirmed = !r.model.Install(r.set).SetPolicy(set).AllowDelete() || now.survived(latest) || !wasSeen || undone
	added := r.history.add(e)
	if now.known && !now.exists {
		r.absent.Insert(added)
	}
}

// generatedFor returns how long the set had generated an Application.
func (r regeneration) generatedFor(key object.Key) time.Duration {
	since := r.declarations[key][0].since
	if created := r.ownerPresence(r.set).created; created.After(since) {
		since = created
	}
	return r.since.Sub(since)
}

func (r regeneration) updated(key object.Key, before object.Object) {
	after, err := r.after.Named(key.Name).Reconcile(before)
	if err != nil {
		return
	}
	changes := appset.Changes(before, after)
	if len(changes) == 0 {
		return
	}
	r.putDeclaration(key, r.since, after)
	for _, field := range changes {
		e := r.entry(key, report.EventChanged, func(g generation) bool {
			return g.app(key.Name).ValueAt(field.Path).Equal(field.Right)
		})
		e.Change = field
		e.Message = "for " + r.set.String()
		if r.polled {
			live := r.model.Doc(key).ValueAt(field.Path)
			e.unconfirmed = !r.ownerPresence(key).survived(r.since) || !live.Equal(field.Right)
		}
		r.history.add(e)
	}
}

// visitSet adds the past of an ApplicationSet, but for what a parent did to it.
func (h *history) visitSet(key object.Key) {
	h.addOwnerEvents(key, h.eventsOf(key))
	doc := h.model.Doc(key)
	if doc == nil {
		return
	}
	for _, child := range h.model.Children(key) {
		h.adopt(key, child.Key)
	}
	created := presenceOf(doc).created
	if !created.IsZero() {
		h.add(Entry{Time: created, Type: report.EventCreated, Key: key, Cluster: argocd.InCluster, Recorded: true,
			origin: fromObjects})
	}
	var generators []object.Object
	object.Walk(doc.List("spec", "generators"), func(path object.Path, _ any) {
		if path.Last() == "repoURL" && path.Parent().Last() == "git" {
			fields, _ := path.Parent().In(doc.List("spec", "generators"))
			generators = append(generators, fields.(map[string]any))
		}
	})
	for _, generator := range generators {
		h.followGenerator(doc, generator, created)
	}
}

// followGenerator runs a git generator on each commit that touches its paths.
func (h *history) followGenerator(set, generator object.Object, created time.Time) {
	tree := h.model.Checkout(generator.Text("repoURL"))
	if tree == nil {
		return
	}
	generateAt := func(files *checkout.Checkout) generation {
		all := slices.Clone(h.model.Checkouts)
		all[slices.Index(all, tree)] = files
		return h.generate(set, all)
	}
	var found []regeneration
	var next time.Time
	for _, commit := range tree.Log(cmp.Or(generator.Text("revision"), "HEAD"), mostCommits) {
		if commit.Time.Before(created) || commit.Time.Add(longerThanPoll).Before(h.Since) {
			break
		}
		change, err := tree.Commit(string(commit.ID))
		if err != nil ||
			!slices.ContainsFunc(change.Files, func(file string) bool { return mayRead(generator, file) }) {
			continue
		}
		if len(found) == mostGenerations {
			h.miss("what "+set.Key().String()+" generated before "+next.Format(time.DateOnly),
				fmt.Sprintf("its generator is run on %d commits at most", mostGenerations))
			break
		}
		before, errBefore := tree.At(change.Before.Head())
		after, errAfter := tree.At(string(commit.ID))
		if errBefore != nil || errAfter != nil {
			break
		}
		r := regeneration{
			history: h, set: set.Key(), since: commit.Time, until: next, polled: true,
			before: generateAt(before), after: generateAt(after),
			blame: func(func(generation) bool) *checkout.Commit { return commit },
		}
		if r.before.isWhole() && r.after.isWhole() && !appset.SameOutput(r.before.Rendering, r.after.Rendering) {
			found = append(found, r)
			next = commit.Time
		}
	}
	for _, r := range slices.Backward(found) {
		r.add()
	}
}

// mayRead reports whether a file lies under the fixed part of one of a git generator's paths.
func mayRead(generator object.Object, file string) bool {
	return slices.ContainsFunc(slices.Concat(generator.List("directories"), generator.List("files")),
		func(item any) bool {
			fields, _ := item.(map[string]any)
			pattern := object.Object(fields).Text("path")
			return strings.HasPrefix(file, pattern[:strings.IndexAny(pattern+"*", "*?[{")])
		})
}
