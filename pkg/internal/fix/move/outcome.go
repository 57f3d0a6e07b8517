package move

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// move is an object that changes owner. from or to is zero where there is none. They are equal when the Application is
// deleted and created again under its name.
type move struct {
	analysis.Place
	from, to object.Key
}

// outcome is what the goal's change leads to.
type outcome struct {
	// model is the state once that change has arrived.
	model *analysis.Model
	moves []move
	// deleted holds the Applications and ApplicationSets that go, and leaving those of them that had one of the moves.
	deleted, leaving sets.Set[object.Key]
}

// observe finds the objects that have changed owner in the run so far, and adds to the survivors.
func (r *run) observe() *outcome {
	o := &outcome{model: r.model, deleted: sets.New[object.Key](), leaving: sets.New[object.Key]()}
	for _, w := range r.log.Writes {
		if w.Verb == sync.Delete && argocd.IsOwner(w.Key) && r.base.Doc(w.Key) != nil {
			o.deleted.Insert(w.Key)
		}
	}
	if r.goal.deletes != (object.Key{}) {
		o.deleted.Insert(r.goal.deletes)
		o.leaving.Insert(r.goal.deletes)
	}
	renderers := r.renderers()
	for place, holder := range r.base.Holders() {
		from := holder.App.Key
		switch to := renderers[place]; {
		case r.goal.releases.Has(place):
			o.moves = append(o.moves, move{Place: place, from: from})
		case len(to) == 0:
			continue
		case !slices.Contains(to, from):
			o.moves = append(o.moves, move{Place: place, from: from, to: to[0]})
		case o.deleted.Has(from):
			o.moves = append(o.moves, move{Place: place, from: from, to: from})
		}
		r.survivors.Insert(place)
	}
	if r.goal.adoption != nil {
		o.moves = append(o.moves, r.goal.adoption.moves(r.base, r.model)...)
	}
	slices.SortFunc(o.moves, func(a, b move) int {
		return cmp.Or(a.Key.Compare(b.Key), cmp.Compare(a.Cluster, b.Cluster))
	})
	for _, m := range o.moves {
		r.survivors.Insert(m.Place)
		o.leaving = o.leaving.Union(o.deleted.Intersection(sets.New(r.base.Chain(m.from)...)))
	}
	return o
}

// renderers lists, for each object, the Applications that now have it in their manifests.
func (r *run) renderers() map[analysis.Place][]object.Key {
	renderers := map[analysis.Place][]object.Key{}
	for _, app := range r.model.Apps() {
		for _, listed := range app.Status.Resources {
			if !listed.RequiresPruning && !listed.Hook {
				place := analysis.Place{Cluster: app.Cluster, Key: listed.Key}
				renderers[place] = append(renderers[place], app.Key)
			}
		}
	}
	return renderers
}

// group is the objects that go to one Application, or come from it.
type group struct {
	app  object.Key
	keys []object.Key
}

func (o *outcome) byNewOwner() []group { return o.groups(func(m move) object.Key { return m.to }) }

// byOldOwner leaves out the Applications that are deleted.
func (o *outcome) byOldOwner() []group {
	all := o.groups(func(m move) object.Key { return m.from })
	return slices.DeleteFunc(all, func(g group) bool { return o.deleted.Has(g.app) })
}

// groups sorts the moves by an Application, parents first.
func (o *outcome) groups(owner func(move) object.Key) (all []group) {
	keys := map[object.Key][]object.Key{}
	for _, m := range o.moves {
		keys[owner(m)] = append(keys[owner(m)], m.Key)
	}
	delete(keys, object.Key{})
	for _, app := range parentsFirst(o.model, sets.KeySet(keys)) {
		all = append(all, group{app: app, keys: keys[app]})
	}
	return all
}

func (o *outcome) involved() []object.Key {
	apps := sets.New[object.Key]()
	for _, m := range o.moves {
		apps.Insert(m.from, m.to)
	}
	return sorted(apps.Delete(object.Key{}))
}

func parentsFirst(model *analysis.Model, keys sets.Set[object.Key]) []object.Key {
	return slices.SortedStableFunc(slices.Values(sorted(keys)), func(a, b object.Key) int {
		return len(model.Chain(a)) - len(model.Chain(b))
	})
}
