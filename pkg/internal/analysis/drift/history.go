package drift

import (
	"fmt"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// lastSyncs indexes the last operation, which every object of an Application asks about.
type lastSyncs struct {
	applied                   map[object.Key]bool
	resultMoved, historyMoved bool
}

func (c *Comparer) syncs() *lastSyncs {
	if c.lastSyncs != nil {
		return c.lastSyncs
	}
	status := c.App.Status
	c.lastSyncs = &lastSyncs{applied: map[object.Key]bool{}}
	c.lastSyncs.historyMoved = len(status.History) == 0 ||
		c.App.SourceChangedSince(status.History[len(status.History)-1])
	if result := status.LastResult(); result != nil && !status.OperationState.Operation.Sync.DryRun {
		c.lastSyncs.resultMoved = c.App.SourceChangedSince(result.RevisionHistory)
		for _, done := range result.Resources {
			if key := done.Key; done.Status == argocd.Synced {
				c.lastSyncs.applied[key] = true
				key.Namespace = "" // results give cluster-scoped objects a namespace
				c.lastSyncs.applied[key] = true
			}
		}
	}
	return c.lastSyncs
}

// InLastOperation reports whether the last operation applied the object.
func (r *Resource) InLastOperation() bool { return r.comparer.syncs().applied[r.Key] }

// LastSync returns the sync that last applied the object, or nil when none is on record.
func (r *Resource) LastSync() *argocd.RevisionHistory {
	switch status := r.comparer.App.Status; {
	case r.InLastOperation():
		return &status.LastResult().RevisionHistory
	case len(status.History) > 0:
		return &status.History[len(status.History)-1]
	}
	return nil
}

// SourceMoved reports whether the revision or the source's settings changed since the object was last applied,
// or it never was.
func (r *Resource) SourceMoved() bool {
	if r.InLastOperation() {
		return r.comparer.syncs().resultMoved
	}
	return r.comparer.syncs().historyMoved
}

// lastAppliedState is what the last-applied record says about one field.
type lastAppliedState struct {
	// known is false when there is no record.
	known bool
	// gitChanged: Git's value is not the one last applied. untouched: the live value still is.
	gitChanged, untouched bool
}

func (r *Resource) historyOf(f Field) lastAppliedState {
	applied := r.lastApplied()
	if applied == nil {
		return lastAppliedState{}
	}
	was := applied.ValueAt(f.Path)
	stored := remember(r, fmt.Sprintf("stored last applied %p", r.Schema()), func() object.Object {
		return kinds.Stored(applied, r.Schema())
	})
	return lastAppliedState{
		known: true, gitChanged: !was.Equal(r.Target.ValueAt(f.Path)),
		untouched: was.Equal(f.Live) || stored.ValueAt(f.Path).Equal(f.Live),
	}
}
