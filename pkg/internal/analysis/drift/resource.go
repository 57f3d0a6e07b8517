// Package drift finds the fields in which an object differs from Git, who wrote them, and why.
package drift

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Presence says whether an object is in Git, in the cluster, or in both.
type Presence int

// The presences.
const (
	// Paired is in Git and in the cluster.
	Paired Presence = iota
	// Missing is in Git alone.
	Missing
	// Extra is only in the cluster, and has the Application's tracking ID.
	Extra
	// Uncompared is a hook, or an object that Argo CD lists and does not compare.
	Uncompared
)

// Resource is one object of an Application, compared with Git. Each embedded part answers one sort of question, and
// the methods of Resource itself combine them. Only a Comparer makes one, and it must not be copied.
type Resource struct {
	Pair
	Comparison
	IgnoreRules
	Ownership
	SyncHistory

	// Status is the object's entry in the Application's status. It is shared and not copied, since a fleet has a
	// hundred thousand of them.
	Status   *argocd.ResourceStatus
	Presence Presence
	Health   argocd.Health

	// recorded is Argo CD's own comparison, where that was read.
	recorded *snapshot.Comparison
	// sync caches the result of Sync.
	sync *Sync
}

// newResource connects the parts of a Resource to its pair of objects.
func newResource(pair Pair) *Resource {
	r := &Resource{Pair: pair}
	r.Ownership = Ownership{Pair: &r.Pair}
	r.IgnoreRules = IgnoreRules{Pair: &r.Pair, ownership: r.Ownership}
	r.SyncHistory = SyncHistory{Pair: &r.Pair}
	return r
}

// OutOfSync reports whether Argo CD finds, or on its next look will find, the object out of sync.
func (r *Resource) OutOfSync() bool {
	switch {
	case r.Presence == Uncompared:
		return false
	case r.Presence != Paired:
		return true
	case r.Compared:
		return slices.ContainsFunc(r.Fields, func(f Field) bool { return f.State == report.Drifted })
	}
	return r.Status.Status == argocd.OutOfSync
}
