package history

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/health"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// addCreations adds when the Application, and each object that exists, was created.
func (s *subject) addCreations() {
	if !s.past.Created.IsZero() {
		s.history.add(Entry{
			Time: s.past.Created, Type: report.EventCreated, App: s.key, Key: s.key, Cluster: argocd.InCluster,
			Recorded: true, origin: fromObjects,
		})
	}
	for _, r := range s.app.Resources {
		created := presenceOf(r.Live).created
		if created.IsZero() || r.Status.Hook || argocd.IsOwner(r.Key) {
			continue
		}
		s.addCreation(r.Key, created)
	}
}

func (s *subject) addCreation(key object.Key, created time.Time) {
	e := Entry{Time: created, Type: report.EventCreated, Key: key, Recorded: true, origin: fromObjects}
	e.during = s.operationAt(created)
	if e.during != nil {
		e.By = e.during.by
	}
	s.add(e)
}

// addEdits adds the live values that others than Argo CD have written, by managedFields.
func (s *subject) addEdits() {
	for _, r := range s.app.Resources {
		if r.Live == nil {
			continue
		}
		owned := sync.OnceValue(r.ForeignWriters)
		for _, field := range r.Fields {
			writer := field.Writer
			if !writer.IsForeign() || field.Cause.FromGit() || !field.Live.Present ||
				argocd.IsRequest(field.Path) {
				continue
			}
			e := Entry{
				Time: writer.At, Type: report.EventChanged, Key: r.Key, By: writer.String(), Recorded: true,
				Change: object.Difference{Path: field.Path, Right: field.Live}, BeforeUnknown: true,
				Message: "in the cluster", origin: fromObjects, byHand: true,
			}
			// A manager has one time for all its fields, that of its last write. A scale has none.
			if writer.At.IsZero() || len(owned()[writer.String()]) > 1 {
				e.Time = cmp.Or(writer.At, s.model.Now())
				e.Earliest = cmp.Or(presenceOf(r.Live).created, s.past.Created)
			}
			s.add(e)
		}
	}
}

// addReleases adds the changes between a workload's ReplicaSets or ControllerRevisions, which outlast Argo CD's history
// and need no checkout.
func (s *subject) addReleases() {
	for _, r := range s.app.Resources {
		if !kinds.KeepsPods(r.Key) || r.Live == nil || !s.asksAbout(s.key, r.Key) {
			continue
		}
		s.model.ReadDependents(s.app.App, r.Key)
		below := s.model.Dependents(s.app.App, r.Key)
		s.addSteps(below)
		for _, release := range health.Releases(below) {
			op := s.operationAt(release.Created)
			for _, change := range release.Changes {
				e := Entry{
					Time: release.Created, Type: report.EventChanged, Key: r.Key, Change: change, Recorded: true,
					Message: fmt.Sprintf("revision %d of its pods", release.Revision), during: op, origin: fromReleases,
				}
				if op != nil {
					e.By = op.by
				}
				s.add(e)
			}
		}
	}
}

// stepReasons are the reasons of the events in which Argo Rollouts tells how a release goes on.
var stepReasons = []string{
	"RolloutStepCompleted", "RolloutPaused", "RolloutResumed", "RolloutAborted", "RolloutCompleted", "SwitchService",
	"TrafficWeightUpdated",
}

// addSteps adds the steps of a Rollout, for as long as their events last.
func (s *subject) addSteps(below snapshot.Dependents) {
	for _, event := range slices.Backward(below.Events) {
		if event.About == below.Of && slices.Contains(stepReasons, event.Reason) && s.Field == nil {
			s.add(Entry{
				Time: event.Last, Type: report.EventStep, Key: below.Of, By: "Argo Rollouts", Message: event.Message,
				Recorded: true, origin: fromReleases,
			})
		}
	}
}

func (s *subject) addPause() {
	if record := s.app.Forecast.Pause; record != nil && s.exists {
		s.insert(Entry{
			Time: record.At, Type: report.EventPaused, App: s.key, Key: s.key, Cluster: argocd.InCluster,
			By: record.By, Message: "automated sync: " + record.Reason, Recorded: true,
		})
	}
}

// blameBefore goes on in Git where the syncs on record end, to the commit that gave the field its oldest known value.
func (r *replay) blameBefore(first step) {
	for _, target := range r.objects {
		value := first.targets[target].ValueAt(r.Field)
		if !value.Present || slices.ContainsFunc(r.unstable.fields[target], r.Field.Overlaps) {
			continue
		}
		oldest := first.RevisionHistory
		oldest.Revisions = slices.Clone(first.All())
		for i, from := range r.at(first.operation).Sources() {
			if tree := r.model.Checkout(from.RepoURL()); tree != nil && !from.IsChart() {
				if log := tree.Log(from.Resolved, mostCommits); len(log) > 0 {
					oldest.Revisions[i] = string(log[len(log)-1].ID)
				}
			}
		}
		commit := r.app.Blame(oldest, first.RevisionHistory).OfField(target, r.Field)
		if commit == nil {
			continue
		}
		r.insert(Entry{
			Time: commit.Time, Type: report.EventCommit, App: r.key, Cluster: r.cluster, Key: target, Commit: commit,
			Change: object.Difference{Path: r.Field.Within(first.targets[target]), Right: value}, BeforeUnknown: true,
			By: commit.Author, Message: commit.Subject,
		})
	}
}
