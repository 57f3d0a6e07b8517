package collect

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/sorted"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/tree"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// fewPasts is how many Applications are worth a list of events each. More share the list of their namespace.
const fewPasts = 10

// pasts holds the records that a session has read for a history.
type pasts struct {
	lock   sync.Mutex
	byKey  map[object.Key]snapshot.Past
	events apiserver.Memo[object.Key, []corev1.Event]
}

// readPasts meets every NeedPast among the needs.
func (s *Session) readPasts(needs []snapshot.Need) {
	needs = slices.DeleteFunc(slices.Clone(needs), func(n snapshot.Need) bool { return n.What != snapshot.NeedPast })
	parallel.Each(needs, func(need snapshot.Need) {
		past := snapshot.Past{Of: need.Key}
		parallel.Do(
			func() { past.Own = s.readOwnPast(need.Key) },
			func() {
				events, err := s.readEvents(need.Key, len(needs) > fewPasts)
				past.Events = tree.EventsAbout(need.Key, events)
				if err != nil {
					past.EventsUnread = err.Error()
				}
			},
		)
		s.pasts.lock.Lock()
		defer s.pasts.lock.Unlock()
		s.pasts.byKey[need.Key] = past
	})
}

// readOwnPast gets an Application again, since the first reading kept only a part of its status.
func (s *Session) readOwnPast(key object.Key) *argocd.Past {
	if s.related.App(key) == nil {
		return nil
	}
	var live object.Object
	var past argocd.Past
	err := s.backend.Argo().GetAgain(cluster.ArgoRef(key.Kind, key.Namespace, key.Name), &live)
	if err == nil {
		past, err = argocd.ReadPast(live)
	}
	if err != nil {
		s.unread.Optional("the history of Application", key.QualifiedName(), err)
		return nil
	}
	return &past
}

func (s *Session) readEvents(about object.Key, shared bool) ([]corev1.Event, error) {
	list := func(about object.Key) ([]corev1.Event, error) {
		return s.pasts.events.Do(about, func() ([]corev1.Event, error) { return s.backend.Events(about) })
	}
	if shared {
		if events, err := list(object.Key{Namespace: about.Namespace}); err == nil {
			return events, nil
		}
	}
	return list(about)
}

func (p *pasts) copyTo(taken *snapshot.Snapshot) {
	for _, key := range sorted.Keys(p.byKey) {
		taken.Pasts = append(taken.Pasts, p.byKey[key])
	}
}
