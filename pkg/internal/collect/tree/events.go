package tree

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// RoutineReasons are the reasons of most events. None of them explains a fault.
var RoutineReasons = []string{
	"Scheduled", "Pulling", "Pulled", "Created", "Started", "SuccessfulCreate", "SuccessfulDelete", "ScalingReplicaSet",
	"Completed", "SawCompletedJob",
}

// containerPath finds the container's name in an event's field path, such as spec.containers{api}.
var containerPath = regexp.MustCompile(`\{(.+)\}`)

// EventsOf returns the latest events about the nodes, newest first. It compares UIDs, since an earlier object may have
// had the same name.
func EventsOf(nodes []snapshot.Node, events []corev1.Event) []snapshot.Event {
	type kindAndName struct{ kind, name string }
	byName := map[kindAndName]snapshot.Node{}
	for _, node := range nodes {
		byName[kindAndName{node.Kind, node.Name}] = node
	}
	var found []snapshot.Event
	for _, event := range events {
		about := event.InvolvedObject
		node, known := byName[kindAndName{about.Kind, about.Name}]
		uid := node.Object.Text("metadata", "uid")
		ofEarlierObject := uid != "" && about.UID != "" && uid != string(about.UID)
		if known && !ofEarlierObject {
			found = append(found, storedEvent(event, node.Key))
		}
	}
	slices.SortFunc(found, func(a, b snapshot.Event) int {
		return cmp.Or(b.Last.Compare(a.Last), a.About.Compare(b.About), strings.Compare(a.Message, b.Message))
	})
	return withoutRepeats(found)
}

func storedEvent(event corev1.Event, about object.Key) snapshot.Event {
	last := cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
	if event.Series != nil {
		last = event.Series.LastObservedTime.Time
	}
	stored := snapshot.Event{
		About:   about,
		Warning: event.Type == corev1.EventTypeWarning,
		Reason:  event.Reason,
		Message: phrase.Clip(event.Message, 600),
		Last:    last.UTC().Truncate(time.Second),
	}
	if match := containerPath.FindStringSubmatch(event.InvolvedObject.FieldPath); match != nil {
		stored.Container = match[1]
	}
	return stored
}

// withoutRepeats keeps the first event of each reason for each object and container. The first word of the message
// counts too, since the kubelet has one reason for all probes, and one for every step of a pull. A Rollout keeps the
// event of each of its steps.
func withoutRepeats(events []snapshot.Event) []snapshot.Event {
	seen := map[snapshot.Event]bool{}
	return slices.DeleteFunc(events, func(event snapshot.Event) bool {
		event.Last = time.Time{}
		if !kinds.ReleasesInSteps(event.About) {
			event.Message, _, _ = strings.Cut(event.Message, " ")
		}
		repeated := seen[event]
		seen[event] = true
		return repeated
	})
}

// EventsAbout returns Argo CD's events about an Application or an ApplicationSet, and any earlier one of its name,
// oldest first. An empty part of the key matches anything. Changes of health are left out, as they are most of them.
func EventsAbout(key object.Key, events []corev1.Event) (found []snapshot.Event) {
	// An event's name ends in the time in nanoseconds, while its timestamps have only seconds.
	order := func(e corev1.Event) string { return e.Name[strings.LastIndex(e.Name, ".")+1:] }
	events = slices.DeleteFunc(slices.Clone(events), func(e corev1.Event) bool {
		return key.Name != "" && (e.InvolvedObject.Name != key.Name || e.InvolvedObject.Kind != key.Kind)
	})
	slices.SortFunc(events, func(a, b corev1.Event) int { return strings.Compare(order(a), order(b)) })
	for _, event := range events {
		ref := event.InvolvedObject
		about := object.Key{Group: argocd.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
		if !argocd.IsOwner(about) || strings.HasPrefix(event.Message, "Updated health status") {
			continue
		}
		stored := storedEvent(event, about)
		// Like events are folded into one, which keeps the times of the first and the last.
		if first := event.FirstTimestamp.UTC(); event.Count > 1 && first.Before(stored.Last) {
			earlier := stored
			earlier.Last = first
			found = append(found, earlier)
		}
		found = append(found, stored)
	}
	slices.SortStableFunc(found, func(a, b snapshot.Event) int { return a.Last.Compare(b.Last) })
	return found
}
