package drift

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/apply"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/cores"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/managedfields"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Sync is what a sync would do to one object.
type Sync struct {
	apply.Result
	// Changes lists what the sync changes, with the live value on the left and the new one on the right.
	Changes []object.Difference
	// Err is why the sync cannot be predicted.
	Err error

	changed *object.PathSet
}

// Sync predicts a sync of the object with the Application's options.
func (r *Resource) Sync() *Sync {
	if r.sync != nil {
		return r.sync
	}
	if r.Target == nil {
		return &Sync{Err: r.Unknown}
	}
	sync := remember(r.results, r.syncKey(), r.syncPreview().compute)
	if sync.Err == nil {
		r.restoreRewritten(&sync)
	}
	r.sync = &sync
	return r.sync
}

func (r *Resource) syncKey() string {
	return fmt.Sprintf("sync %v %q %t %s %p", r.Options, r.stringData, r.NullData, r.ruleKey(), r.Schema())
}

// PrepareSyncs does the costly part of Sync for many objects, on every core. It takes only built-in kinds without
// ignore rules: for those, the work reads the two objects and the options, and touches nothing that objects share.
func PrepareSyncs(resources []*Resource) {
	wanted := slices.DeleteFunc(slices.Clone(resources), func(r *Resource) bool {
		if r.sync != nil || r.Target == nil || r.results == nil || r.HasRules() {
			return true
		}
		builtIn := kinds.IsBuiltIn(r.Target.GVK()) && (r.Live == nil || kinds.IsBuiltIn(r.Live.GVK()))
		return !builtIn || r.results[r.syncKey()] != nil
	})
	for i, sync := range cores.Map(wanted, func(r *Resource) Sync { return r.syncPreview().compute() }) {
		wanted[i].results[wanted[i].syncKey()] = sync
	}
}

// restoreRewritten gives some fields their live values again. A webhook or a controller that rewrote a field on the
// last sync will do so on this one too.
func (r *Resource) restoreRewritten(sync *Sync) {
	var edits []object.Edit
	for _, field := range r.Fields {
		if r.isRewrittenOnSaving(field) {
			edits = append(edits, object.Become(field.Path, r.Live.ValueAt(field.Path)))
		}
	}
	if len(edits) > 0 {
		sync.Object = sync.Object.WithFitting(edits...)
		sync.Changes = apply.Changes(r.Live, sync.Object)
	}
}

// isRewrittenOnSaving reports whether a webhook or a controller gives a field its live value again after a sync.
func (r *Resource) isRewrittenOnSaving(f Field) bool {
	switch {
	case !f.Returns:
		return false
	case f.Cause == Webhook || f.Cause == DeleteFinalizer:
		return true
	case f.Detail == CanonicalForm || (f.Cause == ServerDefault && f.Detail == NoDetail):
		return false // apply.Sync knows these, and whether they outlast the rest of the write
	}
	// The last sync shows what the next will do only if the manifest is the same, and nobody has added to the field.
	addedByOthers := func(owner managedfields.Owner) bool {
		return owner.Extent == managedfields.Beneath && !isArgoCD(owner)
	}
	return !r.SourceMoved() && !slices.ContainsFunc(r.managedFields().Owners(f.Path), addedByOthers)
}

// Overwrites reports whether the sync changes a field's live value.
func (s *Sync) Overwrites(path object.Path) bool {
	if s.changed == nil {
		s.changed = object.NewPathSet(object.PathsOf(s.Changes)...)
	}
	return s.changed.Overlaps(path)
}

// Lost returns the differing fields whose live value a sync changes.
func (r *Resource) Lost() []Field {
	if len(r.Fields) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Fields), func(f Field) bool { return !r.Sync().Overwrites(f.Path) })
}

// Erased returns the live values that no diff shows, and that a sync changes.
func (r *Resource) Erased() []Field {
	return slices.DeleteFunc(r.In(report.Undeclared), func(f Field) bool { return !r.Sync().Overwrites(f.Path) })
}

// findErased adds the fields that a sync would overwrite although no diff shows them.
func (r *Resource) findErased() {
	if !r.Compared || r.syncMatchesDiff() || r.writtenByArgoCDAlone() {
		return
	}
	listed := object.NewPathSet(Paths(r.Fields)...)
	for _, change := range r.Sync().Changes {
		path := change.Path
		unattributed := len(r.managedFields().Entries) == 0 && !r.Target.Has(path)
		foreign := r.WriterOf(path).IsForeign() || unattributed
		if change.Left.Data == nil || !foreign {
			continue
		}
		if listed.Overlaps(path) || kinds.IsServerOwned(r.Key, path, nil) {
			continue
		}
		r.add(object.Difference{Path: path, Left: change.Right, Right: change.Left}, report.Undeclared)
		last := &r.Fields[len(r.Fields)-1]
		last.Cause = last.Writer.cause()
	}
}

// syncMatchesDiff reports whether a sync does just what Argo CD's diff predicts, as a plain client-side apply does.
func (r *Resource) syncMatchesDiff() bool {
	clientSide := !r.Options.Has(syncoptions.Replace) && !r.Options.Has(syncoptions.ServerSideApply)
	return clientSide && !r.comparer.DiffsOnServer() && !r.HasRules() && !r.NullData
}

// ErasedByOption reports whether a sync option is what erases a field: Replace=true, or the takeover of kubectl
// apply's fields under ServerSideApply=true.
func (r *Resource) ErasedByOption(f Field) bool {
	return r.Options.Has(syncoptions.Replace) ||
		(r.Options.Has(syncoptions.ServerSideApply) && f.Writer.Manager == "kubectl-client-side-apply")
}
