package history

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// The messages of Argo CD's events about anything but operations.
var (
	setWrote       = regexp.MustCompile(`^(created|updated|Deleted) Application "(.+)"$`)
	personWrote    = regexp.MustCompile(`^(.+) (created|deleted|updated) (?i:application(?:sets?)?)(?: spec)?$`)
	personOnObject = regexp.MustCompile(`^(.+) (deleted|patched) resource ([^/ ]*)/(\S+) '(.+)'$`)
	personRan      = regexp.MustCompile(`^(.+) ran action (\S+) on resource ([^/]*)/([^/]+)/(\S+)$`)
)

var typeOfVerb = map[string]report.EventType{
	"created": report.EventCreated, "deleted": report.EventDeleted,
	"updated": report.EventApplied, "patched": report.EventApplied,
}

const throughServer = "through Argo CD's UI, CLI or API"

// eventsOf returns the events about an Application or an ApplicationSet, from the cluster and the logs.
func (h *history) eventsOf(key object.Key) []snapshot.Event {
	past, _ := h.model.Past(key)
	h.noteEvents(past)
	events := slices.Clone(past.Events)
	for _, line := range h.log.Events {
		alsoInCluster := slices.ContainsFunc(past.Events, func(e snapshot.Event) bool {
			return e.Message == line.Message && e.Last.Sub(line.Last).Abs() <= lag
		})
		if line.About.Kind == key.Kind && line.About.Name == key.Name && !alsoInCluster {
			events = append(events, line)
		}
	}
	slices.SortStableFunc(events, func(a, b snapshot.Event) int { return a.Last.Compare(b.Last) })
	return events
}

// addOwnerEvents adds what events say was done to an Application or an ApplicationSet, and by a set to its own.
func (h *history) addOwnerEvents(key object.Key, events []snapshot.Event) {
	for _, event := range events {
		e := Entry{Time: event.Last, Recorded: true, Cluster: argocd.InCluster, origin: fromEvents}
		if match := setWrote.FindStringSubmatch(event.Message); match != nil {
			e.Key = argocd.ApplicationKey(key.Namespace, match[2])
			e.Type = typeOfVerb[strings.ToLower(match[1])]
			e.By = bySetController
			e.Message = "for " + key.String()
			h.adopt(key, e.Key)
		} else if match := personWrote.FindStringSubmatch(event.Message); match != nil {
			e.Key = key
			e.Type = typeOfVerb[match[2]]
			e.By = match[1]
			e.Message = throughServer
			e.byHand = true
		} else {
			continue
		}
		if argocd.IsApplication(e.Key) {
			e.App = e.Key
		}
		h.add(e)
	}
}

// addObjectEvents adds what people did to the Application's objects through argocd-server. Its events name no
// namespace, so an object counts only if the Application has had one of that name.
func (s *subject) addObjectEvents(events []snapshot.Event) {
	for _, event := range events {
		e := Entry{Time: event.Last, Recorded: true, Type: report.EventApplied, origin: fromEvents, byHand: true}
		var named object.Key
		if match := personOnObject.FindStringSubmatch(event.Message); match != nil {
			named = object.Key{Group: match[3], Kind: match[4], Name: match[5]}
			e.Type = typeOfVerb[match[2]]
			e.By = match[1]
			e.Message = throughServer
		} else if match := personRan.FindStringSubmatch(event.Message); match != nil {
			named = object.Key{Group: match[3], Kind: match[4], Name: match[5]}
			e.By = match[1]
			e.Message = "by the action " + match[2]
		} else {
			continue
		}
		if key, found := s.resolve(named); found {
			e.Key = key
			s.add(e)
		}
	}
}

// resolve finds the namespace of an object that an event or a result names.
func (s *subject) resolve(named object.Key) (object.Key, bool) {
	var found []object.Key
	for key := range s.keys {
		if key.GroupKind() == named.GroupKind() && key.Name == named.Name {
			found = append(found, key)
		}
	}
	if len(found) == 1 {
		return found[0], true
	}
	kind, known := s.app.Catalog().Find(named.GroupKind())
	if kind.Namespaced {
		named.Namespace = s.app.Spec.Destination.Namespace
	}
	return named, known && len(found) == 0
}

// resultKey returns the object of a sync's result, which gives a cluster-scoped object a namespace.
func (s *subject) resultKey(result argocd.ResourceResult) object.Key {
	key := result.Key
	if kind, known := s.app.Catalog().Find(key.GroupKind()); known && !kind.Namespaced {
		key.Namespace = ""
	}
	return key
}

// addResults adds what the last operation says that it did to each object.
func (s *subject) addResults(op *operation) {
	if op.last == nil || op.last.SyncResult == nil {
		return
	}
	for _, result := range op.last.SyncResult.Resources {
		e := Entry{Time: op.end, Key: s.resultKey(result), By: op.by, Recorded: true, during: op, origin: fromResults}
		e.Type = result.Wrote(op.by == bySelfHeal)
		if e.Type == "" {
			continue
		}
		e.Message = map[report.EventType]string{report.EventDeleted: pruned}[e.Type]
		if op.by == bySelfHeal && e.Type != report.EventDeleted {
			e.Message = "to put Git's version back"
		}
		s.add(e)
	}
}

// addLogged adds the writes that the logs have.
func (h *history) addLogged() {
	h.log.Writes = slices.Clone(h.log.Writes)
	slices.SortStableFunc(h.log.Writes, func(a, b snapshot.Write) int { return a.Time.Compare(b.Time) })
	for _, write := range h.log.Writes {
		e := Entry{
			Time: write.Time, Type: write.Type, Key: write.Key, Change: write.Change, By: write.By, Recorded: true,
			Cluster: argocd.InCluster, origin: fromControllerLog,
		}
		if write.Audited {
			e.origin = fromAuditLog
			e.byHand = !write.ByController
		}
		if argocd.IsApplication(write.Key) {
			e.App = write.Key
		}
		if s := h.holderOf(write.Key); s != nil {
			e.App = cmp.Or(e.App, s.key)
			e.Cluster = s.cluster
			if op := s.operationAt(write.Time); op != nil && write.ByController {
				e.during = op
				e.By = cmp.Or(op.by, e.By)
			}
		}
		h.add(e)
	}
}

// holderOf returns an Application that has had an object, or nil.
func (h *history) holderOf(key object.Key) *subject {
	at := slices.IndexFunc(h.subjects, func(s *subject) bool { return s.keys.Has(key) })
	if at < 0 {
		return nil
	}
	return h.subjects[at]
}

// operationAt returns the operation that was running at a moment, or nil unless there is exactly one.
func (s *subject) operationAt(moment time.Time) (found *operation) {
	for _, op := range s.operations {
		if op.covers(moment.Truncate(time.Second)) {
			if found != nil {
				return nil
			}
			found = op
		}
	}
	return found
}
