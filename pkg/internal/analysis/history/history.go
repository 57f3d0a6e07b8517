// Package history rebuilds what happened to Applications and their objects. It takes what the cluster and the logs have
// on record, and derives the rest by rendering one sync after the other.
package history

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// mostSearched is how many Applications are searched for something that is gone.
const mostSearched = 40

// Query says what a history is about, besides the targets of the snapshot.
type Query struct {
	// Field narrows it to one field of the target.
	Field object.Path
	// Since is zero for as far back as the sources reach.
	Since time.Time
	// Fleet is set when the user named no target, and Everything when that covers all Applications, so that those which
	// are gone count too.
	Fleet, Everything bool
}

// Result is a history.
type Result struct {
	// Entries are oldest first.
	Entries []*Entry
	Reach   []report.Reach
	Unread  []report.Unread
	// Wanted selects the records of a log that would add to it.
	Wanted snapshot.LogFilter
}

// history is the state of one run.
type history struct {
	Query
	timeline
	model *analysis.Model
	log   snapshot.Log

	// owners are the Applications and ApplicationSets that were asked about, and objects the other objects. The key of
	// one that is gone may lack its namespace.
	owners, objects []object.Key
	// searching is set when one of those is gone, so that any owner may have had it.
	searching bool

	visited      sets.Set[object.Key]
	subjects     []*subject
	children     map[object.Key][]object.Key
	parents      map[object.Key]object.Key
	declarations map[object.Key][]declaration
	// absent has the deletions of objects that are still gone.
	absent sets.Set[*Entry]
	limits limits
}

// Run builds the history of a model's targets.
func (q Query) Run(model *analysis.Model, log snapshot.Log) Result {
	h := &history{
		Query: q, model: model, log: log,
		timeline:     timeline{byKey: map[object.Key][]*Entry{}},
		visited:      sets.New[object.Key](),
		children:     map[object.Key][]object.Key{},
		parents:      map[object.Key]object.Key{},
		declarations: map[object.Key][]declaration{},
		absent:       sets.New[*Entry](),
	}
	starts, gone := h.findStarts()
	for _, key := range starts {
		h.request(key)
	}
	if model.Snapshot.Needs.Pending() {
		return Result{}
	}
	for _, key := range starts {
		h.visit(key)
	}
	for _, key := range starts {
		h.visitGoneBelow(key, sets.New[object.Key]())
	}
	for _, key := range gone {
		h.visit(key)
		h.visitGoneBelow(key, sets.New[object.Key]())
	}
	if model.Snapshot.Needs.Pending() {
		return Result{}
	}
	h.addLogged()
	return Result{Entries: h.selected(), Reach: h.reach(), Unread: h.limits.unread, Wanted: h.logFilter()}
}

// request asks at once for all that an owner's past needs, so that nothing is rendered twice.
func (h *history) request(key object.Key) {
	for _, link := range h.model.Chain(key) {
		h.model.Past(link)
		if app := h.model.App(link); app != nil && h.model.HasFiles() {
			h.model.Capabilities(h.model.Cluster(app))
		}
	}
	if app := h.model.App(key); app != nil && !h.searching {
		h.model.ReadAllObjects(app)
	}
}

// visit adds the past of an Application or an ApplicationSet, after that of its owners.
func (h *history) visit(key object.Key) {
	for _, link := range h.model.Chain(key) {
		if h.visited.Has(link) {
			continue
		}
		h.visited.Insert(link)
		if argocd.IsApplicationSet(link) {
			h.visitSet(link)
		} else {
			h.visitApp(link)
		}
	}
}

// visitGoneBelow visits the Applications and ApplicationSets that an owner has had, and that are gone.
func (h *history) visitGoneBelow(key object.Key, passed sets.Set[object.Key]) {
	passed.Insert(key)
	for i := 0; i < len(h.children[key]); i++ {
		child := h.children[key][i]
		wanted := h.searching || h.Everything || (argocd.IsApplicationSet(key) && matchesAny(h.owners, key))
		if passed.Has(child) || !wanted || !h.mayConcern(child) {
			continue
		}
		if !h.model.ReadOwner(child) || matchesAny(h.owners, key) && argocd.IsApplicationSet(key) {
			h.visit(child)
		}
		h.visitGoneBelow(child, passed)
	}
}
