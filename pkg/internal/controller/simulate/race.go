package simulate

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// isRace reports whether a write changes or deletes an Application or an ApplicationSet that had its own reason to act
// at the start. Either may then get there first. One that is about to be deleted still syncs, hooks and all, if it
// is first.
func (s *Simulation) isRace(start *Simulation, write Write) bool {
	key := write.Key
	if !argocd.IsOwner(key) || !start.queue.Has(key) || (write.Verb != sync.Update && write.Verb != sync.Delete) {
		return false
	}
	app := start.Model.App(key)
	if app == nil {
		return write.Verb == sync.Update && start.staleSets.Has(key)
	}
	wasEdited := app != start.From.App(key)
	return wasEdited || app.Status.Sync.Status == argocd.OutOfSync || len(start.readings(app)) > 0
}

// addRaced adds to the log what happens only when children act before their parents. Both simulations had start writes
// when they parted.
func (s *Simulation) addRaced(other *Simulation, start int) {
	usual := map[analysis.Place][]Write{}
	for _, write := range s.Writes[start:] {
		if write.Held == nil {
			usual[placeOf(write)] = append(usual[placeOf(write)], write)
		}
	}
	for _, write := range other.Writes[start:] {
		if !isCovered(write, usual[placeOf(write)]) {
			write.Raced = true
			s.Writes = append(s.Writes, write)
		}
	}
	for _, deletion := range other.Deletions {
		if s.Model.App(deletion.App.Key) != nil {
			s.Deletions = append(s.Deletions, deletion)
		}
	}
	for _, unknown := range other.Unknowns {
		s.noteUnknown(unknown)
	}
}

func placeOf(write Write) analysis.Place {
	return analysis.Place{Cluster: write.Cluster, Key: write.Key}
}

// isCovered reports whether some writes to an object already say all that another one does: they have its verb, change
// each of its fields, and lose as many live values.
func isCovered(write Write, others []Write) bool {
	var changed []object.Path
	found := false
	lost := 0
	for _, other := range others {
		if other.Verb == sync.Create && (write.Verb == sync.Create || write.Verb == sync.Update) {
			return true
		}
		if other.Verb == write.Verb {
			found = true
			changed = append(changed, object.PathsOf(other.Changes)...)
			lost += len(other.Lost)
		}
	}
	for _, change := range write.Changes {
		if !slices.ContainsFunc(changed, change.Path.Overlaps) {
			return false
		}
	}
	return found && lost >= len(write.Lost)
}
