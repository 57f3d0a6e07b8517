package testutil

import (
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Ail gives the object deployed last a health, and the Application the same.
func (s *Scene) Ail(status, message string) *Scene {
	s.Last().Health = argocd.Health{Status: status, Message: message}
	s.App.Status.Health.Status = status
	s.dependents()
	return s
}

// Live merges YAML into the live side of the object deployed last, such as its status.
func (s *Scene) Live(overlay string) *Scene {
	s.T.Helper()
	s.Last().Live = s.Object(object.JSON(s.Last().Live), overlay)
	return s
}

func (s *Scene) dependents() *snapshot.Dependents {
	cluster := s.Snapshot.Clusters[0]
	at, found := slices.BinarySearchFunc(cluster.Dependents, s.Last().
		Key, func(d snapshot.Dependents, key object.Key) int {
		return d.Of.Compare(key)
	})
	if !found {
		cluster.Dependents = slices.Insert(cluster.Dependents, at, snapshot.Dependents{Of: s.Last().Key})
	}
	return &cluster.Dependents[at]
}

// Under adds an object below the one deployed last: under the latest ReplicaSet or Job, unless it is one.
func (s *Scene) Under(manifest string, overlays ...string) *Scene {
	s.T.Helper()
	live, below := s.Object(manifest, overlays...), s.dependents()
	live.Unstructured().SetNamespace(below.Of.Namespace)
	node := snapshot.Node{Key: live.Key(), Owner: below.Of, Object: live, Created: Now.Add(-time.Minute)}
	for _, earlier := range below.Nodes {
		switch {
		case earlier.GroupKind() == node.GroupKind():
			node.Revision = earlier.Revision
		case kinds.Owned[earlier.GroupKind()] != nil && kinds.Owned[node.GroupKind()] == nil:
			node.Owner = earlier.Key
		}
	}
	if node.GroupKind() == kinds.ReplicaSet || node.GroupKind() == kinds.ControllerRevision {
		node.Revision++
	}
	below.Nodes = append(below.Nodes, node)
	return s
}

// Release adds a ReplicaSet with the live pod template, under the overlays.
func (s *Scene) Release(name string, overlays ...string) *Scene {
	s.T.Helper()
	return s.Under("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: "+name+"}}",
		append([]string{"spec: {template: " + object.JSON(s.Last().Live.Map("spec", "template")) + "}"},
			overlays...)...)
}

// Pod adds a pod with the live pod template, and this status.
func (s *Scene) Pod(name, status string) *Scene {
	s.T.Helper()
	return s.Under("{apiVersion: v1, kind: Pod, metadata: {name: "+name+"}}",
		"spec: "+object.JSON(s.Last().Live.Map("spec", "template", "spec")), "status: "+status)
}

// Event adds a warning about the object that was added last.
func (s *Scene) Event(reason, message string) *Scene {
	below := s.dependents()
	event := snapshot.Event{About: below.Of, Warning: true, Reason: reason, Message: message, Last: Now}
	if len(below.Nodes) > 0 {
		event.About = below.Nodes[len(below.Nodes)-1].Key
	}
	below.Events = append(below.Events, event)
	return s
}
