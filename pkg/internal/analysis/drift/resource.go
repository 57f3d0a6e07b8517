// Package drift finds the fields in which an object differs from Git, who wrote them, and why.
package drift

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/managedfields"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Presence says on which sides an object exists.
type Presence int

// The presences.
const (
	// Paired is in Git and in the cluster.
	Paired Presence = iota
	// Missing is in Git alone.
	Missing
	// Extra is in the cluster alone, and marked as the Application's.
	Extra
	// Uncompared is a hook, or an object that Argo CD lists and passes over.
	Uncompared
)

// Resource is one object of an Application, compared.
type Resource struct {
	Key object.Key
	// Status is shared with the Application, since a fleet has a hundred thousand of them.
	Status   *argocd.ResourceStatus
	Presence Presence
	// Target is nil when it is not known. Under inferred evidence it is what Argo CD last applied.
	Target, Live object.Object
	Health       argocd.Health
	Options      syncoptions.Effective
	Rules        []Coverage
	Fields       []Field
	// Compared is set when Fields lists every difference from Git.
	Compared bool
	// Unknown says why a paired object could not be compared.
	Unknown error
	// NullData is set for a Secret whose manifest has data: with nothing after it.
	NullData bool

	comparer   *Comparer
	recorded   *snapshot.Comparison
	stringData []string
	results    map[string]any
	sync       *Sync
}

// Coverage is what one rule takes out of one object's comparison.
type Coverage struct {
	Rule  ignorediff.Rule
	Paths []object.Path
}

// Field is one difference between Git and the cluster.
type Field struct {
	Path          object.Path
	Desired, Live object.Value
	State         report.FieldState
	Writer        Writer
	Cause         Cause
	// Detail completes the cause, where it has more to say.
	Detail Detail
	// Returns is set when the difference comes back as the object is saved, or at once afterwards.
	Returns bool
}

// In returns the fields in one state.
func (r *Resource) In(state report.FieldState) []Field {
	return slices.DeleteFunc(slices.Clone(r.Fields), func(f Field) bool { return f.State != state })
}

// Caused returns the drifted fields with any of these causes.
func (r *Resource) Caused(causes ...Cause) []Field {
	return slices.DeleteFunc(r.In(report.Drifted), func(f Field) bool { return !slices.Contains(causes, f.Cause) })
}

// OutOfSync reports whether Argo CD finds, or on its next look will find, the object out of sync.
func (r *Resource) OutOfSync() bool {
	switch {
	case r.Presence == Uncompared:
		return false
	case r.Presence != Paired:
		return true
	case r.Compared:
		return len(r.In(report.Drifted)) > 0
	}
	return r.Status.Status == argocd.OutOfSync
}

// Hides reports whether a rule that selects the object takes this field out of the comparison.
func (r *Resource) Hides(c Coverage, f Field) bool {
	if ignorediff.Under(f.Path, c.Paths) {
		return true
	}
	if !c.Rule.ManagersApply(r.Key) || len(c.Rule.ManagedFieldsManagers) == 0 {
		return false
	}
	// Managers hide only values that both sides have, and an atomic list is one value.
	list, inList := f.Path.FirstList()
	onBothSides := (f.Desired.Present && f.Live.Present) || (inList && r.Target.Has(list) && r.Live.Has(list))
	return onBothSides && slices.ContainsFunc(r.owners(f.Path), func(owner managedfields.Owner) bool {
		return slices.Contains(c.Rule.ManagedFieldsManagers, owner.Manager) &&
			(owner.Extent == managedfields.Above || (f.Desired.Present && f.Live.Present))
	})
}

// HiddenBy returns the first rule that hides a field.
func (r *Resource) HiddenBy(f Field) (ignorediff.Rule, bool) {
	for _, coverage := range r.Rules {
		if r.Hides(coverage, f) {
			return coverage.Rule, true
		}
	}
	return ignorediff.Rule{}, false
}

// Ignores reports whether a rule's pointer or jq path covers a field.
func (r *Resource) Ignores(path object.Path) bool {
	_, hidden := r.HiddenBy(Field{Path: path})
	return hidden
}

// WouldHide returns the drifted fields that a rule would hide, if it were added.
func (r *Resource) WouldHide(rule ignorediff.Rule) []Field {
	drifted := r.In(report.Drifted)
	if len(drifted) == 0 || !rule.Selects(r.Key) {
		return nil
	}
	coverage := r.coverage(rule)
	return slices.DeleteFunc(drifted, func(f Field) bool { return !r.Hides(coverage, f) })
}

// Paths lists the fields' paths.
func Paths(fields []Field) []object.Path {
	paths := make([]object.Path, len(fields))
	for i, field := range fields {
		paths[i] = field.Path
	}
	return paths
}

// Inferred reports whether Target is only what Argo CD last applied.
func (r *Resource) Inferred() bool { return !r.comparer.App.Evidence.Exact() }

// CoverageOf returns what one of the Application's rules covers here, if it selects the object.
func (r *Resource) CoverageOf(rule ignorediff.Rule) (Coverage, bool) {
	for _, c := range r.Rules {
		if c.Rule.Holder == rule.Holder && c.Rule.Path.Equal(rule.Path) && c.Rule.Override == rule.Override {
			return c, true
		}
	}
	return Coverage{}, false
}

// HiddenByRule returns the differing fields that one of the Application's rules hides.
func (r *Resource) HiddenByRule(rule ignorediff.Rule) []Field {
	coverage, selected := r.CoverageOf(rule)
	return slices.DeleteFunc(r.In(report.Ignored), func(f Field) bool { return !selected || !r.Hides(coverage, f) })
}

// Schema returns the schema of a custom resource, or nil.
func (r *Resource) Schema() *kinds.Schema {
	if r.Live == nil {
		return r.comparer.Index.Schema(r.comparer.Cluster, r.Target)
	}
	return r.comparer.Index.Schema(r.comparer.Cluster, r.Live)
}

// HasRules reports whether any ignore rule selects the object.
func (r *Resource) HasRules() bool { return len(r.Rules) > 0 }

// Causes lists the fields' causes.
func Causes(fields []Field) []Cause {
	causes := make([]Cause, len(fields))
	for i, field := range fields {
		causes[i] = field.Cause
	}
	return causes
}
