package history

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// subject is one Application whose past is being rebuilt. It may be gone.
type subject struct {
	*history
	key object.Key
	// app is the Application as it is, or as it was last declared. cluster is the server that it deploys to.
	app     *analysis.App
	cluster string
	exists  bool
	past    argocd.Past

	operations []*operation
	// keys has every object that it is known to have had.
	keys sets.Set[object.Key]
}

// visitApp adds the past of an Application, once.
func (h *history) visitApp(key object.Key) {
	events := h.eventsOf(key)
	h.addOwnerEvents(key, events)
	s := h.newSubject(key)
	if s == nil {
		for _, op := range operationsOf(argocd.Past{}, events, h.model.Now()) {
			e := op.entry()
			e.App = key
			e.Key = key
			h.insert(e)
		}
		if len(h.byKey[key]) > 0 {
			h.miss("the objects of "+key.String(),
				"its spec is gone with it, and no parent or ApplicationSet is found to have declared it")
		}
		return
	}
	h.subjects = append(h.subjects, s)
	s.operations = operationsOf(s.past, events, h.model.Now())
	s.noteHistory()
	steps := s.renderSyncs()
	for _, op := range s.operations {
		e := op.entry()
		e.App = key
		e.Key = key
		h.insert(e)
		s.addResults(op)
	}
	s.addObjectEvents(events)
	s.addCreations()
	s.replay(steps)
	s.addEdits()
	s.addReleases()
	s.addPause()
}

// newSubject returns nil for an Application that is gone, and whose declaration is not known.
func (h *history) newSubject(key object.Key) *subject {
	s := &subject{history: h, key: key, keys: sets.New[object.Key]()}
	if live := h.model.App(key); live != nil {
		s.exists = true
		s.app = h.model.Analyze(key)
		s.cluster = live.Cluster
		s.past = argocd.Past{History: live.Status.History, Operation: live.Status.OperationState}
		if past, _ := h.model.Past(key); past.Own != nil {
			s.past = *past.Own
		}
		for _, resource := range live.Status.Resources {
			if !resource.Hook {
				s.keys.Insert(resource.Key)
			}
		}
		return s
	}
	doc := h.lastDeclared(key)
	declared, err := argocd.NewApplication(doc, argocd.Status{})
	if doc == nil || err != nil {
		return nil
	}
	s.cluster = argocd.InCluster
	if to := h.model.Install(key).Resolve(declared.Spec.Destination); !to.IsInCluster() {
		s.cluster = cmp.Or(to.Server, to.Name)
	}
	s.app = s.as(doc)
	return s
}

// as returns the Application as it would be with another document, and with these objects.
func (s *subject) as(doc object.Object, resources ...snapshot.Resource) *analysis.App {
	var status argocd.Status
	for _, r := range resources {
		status.Resources = append(status.Resources,
			argocd.ResourceStatus{Key: r.Key, Status: argocd.OutOfSync, RequiresPruning: r.Target == nil})
	}
	declared, err := argocd.NewApplication(doc, status)
	if err != nil {
		return s.app
	}
	read := &snapshot.App{
		Application: declared, Install: s.model.Install(s.key).Namespace, Cluster: s.cluster,
		Evidence: report.EvidenceCache, Resources: resources, Whole: true,
	}
	if s.model.Cluster(read) == nil {
		read.Cluster = s.model.Hub().Server
	}
	fork := s.model.Fork()
	fork.PutApp(read)
	return fork.Analyze(declared.Key)
}

// add adds an entry about one of the Application's objects.
func (s *subject) add(e Entry) *Entry {
	e.App = s.key
	e.Cluster = s.cluster
	s.keys.Insert(e.Key)
	if argocd.IsOwner(e.Key) && s.cluster == argocd.InCluster {
		s.adopt(s.key, e.Key)
	}
	return s.history.add(e)
}

// docAt returns the Application's spec and metadata at a moment, or nil where that is not known.
func (s *subject) docAt(moment time.Time) object.Object {
	if s.unchangedSince(s.past.SpecWritten, moment) {
		return s.app.Doc
	}
	return s.declaredAt(s.key, moment)
}

// unchangedSince reports whether a write to the live Application was before a moment. Times have only seconds, so one
// in the same second counts only if it created the Application.
func (s *subject) unchangedSince(written, moment time.Time) bool {
	return s.exists && !written.IsZero() &&
		(written.Before(moment) || (written.Equal(moment) && written.Equal(s.past.Created)))
}

// presence is whether an object exists now, and since when.
type presence struct {
	// known is false where the object could not be looked for.
	known, exists bool
	// created is zero where it is not on record.
	created time.Time
}

// survived reports whether the object that exists now is known, or likely, to have existed at a moment.
func (p presence) survived(moment time.Time) bool { return p.exists && !p.created.After(moment) }

func presenceOf(live object.Object) presence {
	if live == nil {
		return presence{known: true}
	}
	return presence{known: true, exists: true, created: live.Unstructured().GetCreationTimestamp().UTC()}
}

// ownerPresence looks for an Application or an ApplicationSet.
func (h *history) ownerPresence(key object.Key) presence {
	if !h.model.ReadOwner(key) {
		canTell := h.model.Snapshot.Needs != nil || h.model.Snapshot.AllApps
		return presence{known: canTell && !slices.Contains(h.model.Snapshot.UnreadOwners, key)}
	}
	found := presenceOf(h.model.Doc(key))
	if past, _ := h.model.Past(key); past.Own != nil {
		found.created = past.Own.Created
	}
	return found
}

// presence looks for an object that the Application has had.
func (s *subject) presence(key object.Key, version string) presence {
	if argocd.IsOwner(key) && s.cluster == argocd.InCluster {
		return s.ownerPresence(key)
	}
	if r := s.app.Resource(key); r != nil && (r.Live != nil || r.Presence == drift.Missing) {
		return presenceOf(r.Live)
	}
	if _, listed := s.app.Status.Resource(key); listed {
		return presence{known: true, exists: true}
	}
	if s.app.Cluster.Server == s.cluster {
		if live, known := s.model.LiveObject(s.app.Cluster, key, version); known {
			return presenceOf(live)
		}
	}
	// Where it cannot be read, another Application may show that it has only changed hands.
	taken := !s.model.Snapshot.Needs.Pending() && slices.ContainsFunc(s.model.AllApps(), func(app *snapshot.App) bool {
		_, listed := app.Status.Resource(key)
		return listed && app.Cluster == s.cluster
	})
	return presence{known: taken, exists: taken}
}
