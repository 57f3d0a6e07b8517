package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/pause"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// findStarts sorts the targets, and returns the Applications and ApplicationSets whose past may tell of them: those
// that exist, and those that only events name.
func (h *history) findStarts() (starts, gone []object.Key) {
	for _, target := range h.model.Snapshot.Targets {
		switch {
		case argocd.IsOwner(target.Gone):
			h.owners = append(h.owners, target.Gone)
			gone = append(gone, h.toldOf(target.Gone)...)
			starts = append(starts, h.candidates(target.Gone)...)
		case target.Gone.Name != "":
			h.objects = append(h.objects, target.Gone)
			starts = append(starts, h.candidates(target.Gone)...)
		case len(target.Via) > 0 && target.Owner.Name == "":
			h.objects = append(h.objects, target.Via[0])
			starts = append(starts, h.candidates(target.Via[0])...)
		case len(target.Via) > 0:
			h.objects = append(h.objects, target.Via[0])
			starts = append(starts, target.Owner)
		case !h.Fleet || h.mayHaveChanged(target.Owner):
			h.owners = append(h.owners, target.Owner)
			starts = append(starts, target.Owner)
		}
	}
	if h.Everything {
		gone = h.toldOf(object.Key{})
		for _, set := range h.model.AllSets() {
			starts = append(starts, set.Key)
		}
	}
	for _, key := range h.owners {
		if h.model.Set(key) != nil {
			for _, child := range h.model.AllChildren(key) {
				starts = append(starts, child.Key)
			}
		}
	}
	// An ApplicationSet's events name the Applications that it has deleted.
	slices.SortStableFunc(gone, func(a, b object.Key) int { return strings.Compare(b.Kind, a.Kind) })
	return starts, gone
}

// toldOf returns the Applications and ApplicationSets that are gone, and that events or logs tell of. The zero key
// stands for all.
func (h *history) toldOf(wanted object.Key) (keys []object.Key) {
	past, _ := h.model.Past(wanted)
	h.noteEvents(past)
	for _, event := range past.Events {
		if !event.Last.Before(h.Since) && !slices.Contains(keys, event.About) && !h.model.ReadOwner(event.About) {
			keys = append(keys, event.About)
		}
	}
	if len(keys) == 0 && wanted.Name != "" && len(h.log.Events) > 0 {
		wanted.Namespace = cmp.Or(wanted.Namespace, h.model.Install(wanted).Namespace)
		keys = append(keys, wanted)
	}
	return keys
}

// mayHaveChanged reports whether an Application of a fleet is worth a look: it has synced since the time that was
// asked about, or it differs from Git.
func (h *history) mayHaveChanged(key object.Key) bool {
	app := h.model.App(key)
	if app == nil || app.Status.Sync.Status != argocd.Synced || app.Doc.Annotation(pause.Annotation) != "" {
		return true
	}
	last := app.Status.OperationState
	return last != nil && (last.Running() || !last.FinishedAt.Before(h.Since))
}

// candidates returns the owners that may have had an object which none has now, the likeliest first.
func (h *history) candidates(gone object.Key) []object.Key {
	h.searching = true
	var near, parents []object.Key
	for _, app := range h.model.AllApps() {
		inNamespace := func(r argocd.ResourceStatus) bool { return r.Namespace == gone.Namespace || r.Key == gone }
		declares := func(r argocd.ResourceStatus) bool { return argocd.IsOwner(r.Key) }
		to := app.Spec.Destination.Namespace
		switch {
		case !argocd.IsOwner(gone) && (to == gone.Namespace || slices.ContainsFunc(app.Status.Resources, inNamespace) ||
			gone.Namespace == "" && len(h.model.AllApps()) <= mostSearched):
			near = append(near, app.Key)
		case app.Cluster == argocd.InCluster &&
			(to == app.Install || slices.ContainsFunc(app.Status.Resources, declares)):
			parents = append(parents, app.Key)
		}
	}
	for _, set := range h.model.AllSets() {
		parents = append(parents, set.Key)
	}
	// The names of an owner and of what it deploys tend to start alike.
	slices.SortStableFunc(parents, func(a, b object.Key) int { return likeness(b, gone) - likeness(a, gone) })
	all := slices.Concat(near, parents)
	if len(all) > mostSearched {
		h.miss(fmt.Sprintf("the past of %d other Applications and ApplicationSets", len(all)-mostSearched),
			fmt.Sprintf("only the %d likeliest are searched; name the owner to see its history", mostSearched))
	}
	return all[:min(len(all), mostSearched)]
}

func likeness(owner, gone object.Key) (best int) {
	for _, name := range []string{gone.Name, gone.Namespace} {
		shared := 0
		for shared < min(len(name), len(owner.Name)) && name[shared] == owner.Name[shared] {
			shared++
		}
		best = max(best, shared)
	}
	return best
}

// matches reports whether a key is the one that the user named, who may have left the namespace out.
func matches(named, key object.Key) bool {
	return named.GroupKind() == key.GroupKind() && named.Name == key.Name &&
		(named.Namespace == "" || named.Namespace == key.Namespace)
}

func matchesAny(named []object.Key, key object.Key) bool {
	return slices.ContainsFunc(named, func(n object.Key) bool { return matches(n, key) })
}

// mayConcern reports whether a generated or declared Application is worth rendering. That spares the siblings of a
// target, unless one of them may have been the owner of what is gone.
func (h *history) mayConcern(key object.Key) bool {
	isTarget := func(t snapshot.Target) bool { return slices.Contains(h.model.Chain(t.Owner), key) }
	return h.Everything || h.searching || slices.ContainsFunc(h.owners, argocd.IsApplicationSet) ||
		slices.ContainsFunc(h.model.Snapshot.Targets, isTarget)
}

// asksAbout reports whether an object of an Application is part of the question.
func (h *history) asksAbout(app, key object.Key) bool {
	if h.Everything || matchesAny(h.objects, key) || matchesAny(h.owners, key) || matchesAny(h.owners, app) {
		return true
	}
	for set, children := range h.children {
		if argocd.IsApplicationSet(set) && matchesAny(h.owners, set) &&
			(slices.Contains(children, app) || slices.Contains(children, key)) {
			return true
		}
	}
	return false
}

// logFilter selects the records of a log that are about the question.
func (h *history) logFilter() snapshot.LogFilter {
	type name struct{ kind, namespace, name string }
	objects := map[name]object.Key{}
	apps := sets.New[string]()
	want := func(key object.Key) { objects[name{key.Kind, key.Namespace, key.Name}] = key }
	for _, key := range slices.Concat(h.owners, h.objects, h.visited.UnsortedList()) {
		want(key)
		if argocd.IsOwner(key) {
			apps.Insert(key.Name)
		}
	}
	catalog := h.model.Hub().Catalog.With(kinds.BuiltIn().Kinds...)
	for _, s := range h.subjects {
		catalog = catalog.With(s.app.Cluster.Catalog.Kinds...)
		for key := range s.keys {
			if h.asksAbout(s.key, key) {
				want(key)
			}
		}
	}
	return snapshot.LogFilter{
		Catalog: catalog,
		Since:   h.Since,
		App:     func(name string) bool { return h.Everything || apps.Has(name) },
		Object: func(key object.Key) (object.Key, bool) {
			if known, found := objects[name{key.Kind, key.Namespace, key.Name}]; found {
				return known, key.Group == "" || key.Group == known.Group
			}
			known, found := objects[name{key.Kind, "", key.Name}]
			if argocd.IsOwner(known) {
				known.Namespace = key.Namespace
			}
			return known, found
		},
	}
}
