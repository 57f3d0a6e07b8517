package collect

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/timeline"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// linger is how long an object is still followed once no Application lists it. The news of its deletion may be
// on the way.
const linger = 3 * time.Second

type memberID struct {
	cluster string
	key     object.Key
}

// member is an object that a watch follows.
type member struct {
	memberID
	// version is the API version that Argo CD uses, or "".
	version string
	role    timeline.Role
	app     object.Key
	install *install
	// listers are the Applications that have it among their resources. lists is the reverse, for a subject.
	listers int
	lists   map[*member]bool
	stream  *stream
	// since is zero for one that was there when the watch began. If it turns out to be younger than that, it was
	// created; if it is older and joins is set, it has joined.
	since time.Time
	joins bool
	// introduced is set once its stream has shown how it is.
	introduced bool
	// unserved is set while the cluster lacks its kind, which it has by the time that Argo CD calls it synced.
	unserved, synced bool
	hook             bool
}

func (m *member) trackedBy(o object.Object) object.Key {
	if key, marked := m.install.Tracking(o).TrackedBy(o); marked {
		return key
	}
	return object.Key{}
}

// follow makes an object a member, in the strongest role that it is given.
func (w *watch) follow(id memberID, role timeline.Role, app object.Key, in *install) *member {
	m := w.members[id]
	if m == nil {
		m = &member{memberID: id, role: role, app: app, install: in}
		if w.ready {
			m.since, m.joins = w.started, role != timeline.Owner
		}
		w.members[id], w.unbound = m, append(w.unbound, m)
	} else if role > m.role {
		m.role, m.app = role, app
	}
	delete(w.leaving, m)
	return m
}

// followTargets starts from what the session has read.
func (w *watch) followTargets(taken *snapshot.Snapshot) {
	graph := owners.New(taken, nil, nil)
	followOwners := func(key object.Key, in *install) {
		for _, owner := range graph.Chain(key) {
			w.follow(memberID{argocd.InCluster, owner}, timeline.Owner, key, in)
		}
	}
	var namespaces []string
	for _, target := range taken.Targets {
		apps, _ := w.appsOf(target.Owner) // the session has read them
		for _, app := range apps {
			w.followObjects(w.followApp(app), app)
			followOwners(app.Key, w.installOf(app))
			namespaces = append(namespaces, app.Key.Namespace)
		}
		if set := graph.Set(target.Owner); set != nil {
			followOwners(set.Key, w.installOfSet(set))
			w.awaitApps(set.Key.Namespace)
		}
	}
	if len(w.request.Targets) == 0 {
		here := !w.request.AllNamespaces && slices.Equal(distinct(namespaces...), []string{w.kubeconfig.namespace})
		w.awaitApps(phrase.Pick(here, w.kubeconfig.namespace, ""))
	}
}

func (w *watch) followApp(app *argocd.Application) *member {
	return w.follow(memberID{argocd.InCluster, app.Key}, timeline.Subject, app.Key, w.installOf(app))
}

// awaitApps watches all the Applications of a namespace, or of the cluster, for those that come to be asked about.
func (w *watch) awaitApps(namespace string) {
	w.open(scope{argocd.InCluster, argocd.ApplicationKey(namespace, "")}, "", object.Key{}).adopts = true
}

// adopt returns the member for an object of a stream, after making one of an Application that the request now covers.
func (w *watch) adopt(s *stream, key object.Key) *member {
	m := w.members[memberID{s.cluster, key}]
	if !s.adopts || (m != nil && m.role == timeline.Subject) {
		return m
	}
	app := applicationIn(s.items[key])
	if app == nil || !w.covers(app) {
		return m
	}
	if m = w.followApp(app); m.stream == nil {
		s.add(m)
	}
	if set, generated := app.ApplicationSet(); generated {
		w.follow(memberID{argocd.InCluster, set}, timeline.Owner, key, m.install)
	}
	return m
}

func (w *watch) covers(app *argocd.Application) bool {
	if len(w.request.Targets) > 0 {
		set, _ := app.ApplicationSet()
		return slices.Contains(w.askedSets, set)
	}
	selector, err := labels.Parse(w.request.Selector)
	return err == nil && selector.Matches(labels.Set(app.Doc.Unstructured().GetLabels()))
}

// followObjects brings the members in step with what an Application lists. app is nil once it is gone.
func (w *watch) followObjects(subject *member, app *argocd.Application) {
	was := subject.lists
	subject.lists = map[*member]bool{}
	if app != nil {
		server := w.destination(app)
		for _, resource := range app.Status.Resources {
			m := w.follow(memberID{server, resource.Key}, timeline.Resource, app.Key, subject.install)
			m.version, m.hook, subject.lists[m] = resource.Version, resource.Hook, true
			// What an Application had when it came to be followed has not joined it.
			if m.joins && was == nil {
				m.since, m.joins = time.Now(), false
			}
			if m.synced = resource.Status == argocd.Synced; m.unserved && m.synced {
				m.unserved, m.since, w.unbound = false, w.started, append(w.unbound, m)
			}
		}
		// A failed comparison says nothing of what has left.
		if app.Status.Sync.Status == argocd.Unknown {
			maps.Copy(subject.lists, was)
		}
	}
	for m := range subject.lists {
		if !was[m] {
			if m.listers++; m.listers == 1 && m.role == timeline.Resource {
				m.app = subject.key
			}
		}
	}
	for m := range was {
		if !subject.lists[m] {
			if m.listers--; m.listers == 0 && m.role == timeline.Resource {
				w.leaving[m] = time.Now()
			}
		}
	}
}

// dropLeavers stops following what has left its Application, but sees a deletion through. A hook comes and
// goes from the list while a sync runs.
func (w *watch) dropLeavers(now time.Time) {
	for m, since := range w.leaving {
		if now.Sub(since) < linger {
			continue
		}
		if s := m.stream; s != nil && s.items[m.key] != nil {
			if m.hook || s.decode(s.items[m.key]).Text("metadata", "deletionTimestamp") != "" {
				continue
			}
			w.pass(m, nil, s.items[m.key], now, timeline.Left)
		}
		w.release(m)
		delete(w.leaving, m)
		delete(w.members, m.memberID)
	}
}
