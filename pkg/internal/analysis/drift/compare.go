package drift

import (
	"errors"
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Comparer compares the objects of one Application.
type Comparer struct {
	Index *snapshot.Index
	App   *snapshot.App

	Install  *argocd.Install
	Cluster  *snapshot.Cluster
	Settings *ignorediff.Settings
	// Rules holds the Application's own rules, then those of argocd-cm.
	Rules []ignorediff.Rule
	Cache Cache

	// unannotated is shared by the objects with no options of their own, which is nearly all.
	unannotated *syncoptions.Effective
	// lastSyncs is nil until an object asks when it was last applied.
	lastSyncs *lastSyncs
}

// Why an object could not be compared.
var (
	errLiveUnread    = errors.New("the live object was not read")
	errNotRendered   = errors.New("Argo CD could not render the source")
	errNoLastApplied = errors.New("the object keeps no record of what Argo CD last applied")
	errTargetUnread  = errors.New("its manifest in Git was not read")
)

func (c *Comparer) options(r *Resource) syncoptions.Effective {
	list, version := c.App.Spec.SyncPolicy.SyncOptions, c.Install.Version
	if r.Target.Annotation(argocd.AnnotationSyncOptions) != "" ||
		r.Live.Annotation(argocd.AnnotationSyncOptions) != "" {
		return syncoptions.For(list, version, r.Target, r.Live)
	}
	if c.unannotated == nil {
		c.unannotated = new(syncoptions.For(list, version, nil, nil))
	}
	return *c.unannotated
}

// All compares every object that the Application's status or evidence names.
func (c *Comparer) All() []*Resource {
	read := map[object.Key]snapshot.Resource{}
	for _, resource := range c.App.Resources {
		read[resource.Key] = resource
	}
	var all []*Resource
	for i, status := range c.App.Status.Resources {
		all = append(all, c.Compare(&c.App.Status.Resources[i], read[status.Key]))
		delete(read, status.Key)
	}
	for key, unlisted := range read {
		all = append(all, c.Compare(&argocd.ResourceStatus{Key: key, Status: argocd.Unknown}, unlisted))
	}
	slices.SortFunc(all, func(a, b *Resource) int { return a.Key.Compare(b.Key) })
	return all
}

// Compare compares one object. read is zero when nothing was read of it.
func (c *Comparer) Compare(status *argocd.ResourceStatus, read snapshot.Resource) *Resource {
	r := &Resource{
		Key: status.Key, Status: status, Target: read.Target, Live: read.Live, Health: status.Health, comparer: c,
	}
	r.recorded, r.stringData, r.NullData, r.results = read.Recorded, read.StringData, read.NullData, c.Cache.of(read)
	if read.Health.Status != "" {
		r.Health = read.Health
	}
	r.Presence = c.presence(status, read)
	if r.Presence == Paired && !c.App.Evidence.Exact() && r.Target == nil {
		r.Target = r.lastApplied()
	}
	r.Options = c.options(r)

	selecting := ignorediff.Selecting(c.Rules, r.Key)
	if own, found := ignorediff.Annotated(r.Key, r.Target); found &&
		c.Install.Version.Has(argocd.ReadsIgnoreAnnotation) {
		selecting = append(selecting, own)
	}
	for _, rule := range selecting {
		r.Rules = append(r.Rules, r.coverage(rule))
	}
	switch {
	case r.Presence == Missing && r.Target == nil:
		r.Unknown = errTargetUnread
	case r.Presence != Paired:
	case r.Live == nil:
		r.Unknown = errLiveUnread
	case r.Target == nil && c.comparisonFailed(status):
		r.Unknown = errNotRendered
	case r.Target == nil:
		r.Unknown = errNoLastApplied
	default:
		r.findFields()
	}
	return r
}

// comparisonFailed reports whether Argo CD failed to load one side. It then lists every object as one to prune,
// or as missing, and means neither.
func (c *Comparer) comparisonFailed(status *argocd.ResourceStatus) bool {
	_, failed := c.App.Status.ComparisonError()
	return failed && status.Status == argocd.Unknown
}

func (c *Comparer) presence(status *argocd.ResourceStatus, read snapshot.Resource) Presence {
	wasRead := read.Key == status.Key
	switch {
	case status.Hook || status.Status == "":
		return Uncompared
	case c.comparisonFailed(status):
		return Paired
	case wasRead && c.App.Evidence.Exact() && read.Target == nil:
		if read.Live == nil {
			return Uncompared // pruned since Argo CD looked
		}
		return Extra
	case status.RequiresPruning:
		return Extra
	case wasRead && read.Live == nil, !wasRead && status.Health.Status == "Missing":
		return Missing
	}
	return Paired
}

func (r *Resource) coverage(rule ignorediff.Rule) Coverage {
	return Coverage{rule, remember(r, fmt.Sprintf("covers %q", parts(rule)), func() []object.Path {
		return ignorediff.Covers(rule.IgnoreRule, r.Live, r.Target)
	})}
}

func (r *Resource) findFields() {
	drifted, err := r.drifted()
	if err != nil {
		r.Unknown = fmt.Errorf("comparing it failed: %w", err)
		return
	}
	exact := r.comparer.App.Evidence.Exact()
	if !exact && r.Status.Status == argocd.Synced {
		drifted = nil // Git has caught up with the edit, which the last-applied record cannot show
	}
	r.Compared = exact || len(drifted) > 0 || r.Status.Status == argocd.Synced
	for _, difference := range drifted {
		r.add(difference, report.Drifted)
	}
	r.findIgnored()
	r.findUndeclared()
	for i := range r.Fields {
		r.explain(&r.Fields[i])
	}
	r.findErased()
}

// drifted takes Argo CD's word where there is one: it may come from a server-side diff, or a newer release.
func (r *Resource) drifted() ([]object.Difference, error) {
	if r.recorded != nil {
		return r.stillVisible(object.Diff(r.recorded.Predicted, r.recorded.Live)), nil
	}
	return r.differences(true)
}

// stillVisible drops recorded differences that a rule newer than the record hides.
func (r *Resource) stillVisible(differences []object.Difference) []object.Difference {
	return slices.DeleteFunc(differences, func(d object.Difference) bool {
		_, hidden := r.HiddenBy(Field{Path: d.Path, Desired: d.Left, Live: d.Right})
		return hidden
	})
}

func (r *Resource) field(d object.Difference, state report.FieldState) Field {
	path := d.Path.Within(r.Target).Within(r.Live)
	return Field{Path: path, Desired: d.Left, Live: d.Right, State: state, Writer: r.WriterOf(path)}
}

func (r *Resource) add(d object.Difference, state report.FieldState) {
	field := r.field(d, state)
	// The comparison works on copies with defaults filled in and ignored parts cut out.
	if declared := r.Target.ValueAt(field.Path); state != report.Undeclared &&
		(declared.Present || !r.Live.Has(field.Path)) {
		field.Desired = declared
	} else {
		field.Desired = object.Value{}
	}
	if field.Live = r.Live.ValueAt(field.Path); field.Live.Equal(field.Desired) {
		field.Desired, field.Live = d.Left, d.Right
	}
	r.Fields = append(r.Fields, field)
}

func (r *Resource) listed(path object.Path) bool {
	return slices.ContainsFunc(r.Fields, func(f Field) bool { return f.Path.Overlaps(path) })
}

func (r *Resource) findIgnored() {
	if len(r.Rules) == 0 {
		return
	}
	unruled, _ := r.differences(false) // an error leaves nothing to list
	for _, difference := range unruled {
		if _, hidden := r.HiddenBy(r.field(difference, report.Ignored)); hidden && !r.listed(difference.Path) {
			r.add(difference, report.Ignored)
		}
	}
}

func (r *Resource) findUndeclared() {
	if !r.writtenBy(Person) {
		return
	}
	for _, difference := range object.Diff(r.storedTarget(), r.Live) {
		path := difference.Path
		if !r.Target.Has(path) && !object.IsEmpty(difference.Right.Data) && !r.listed(path) &&
			path.Last() != object.LastApplied && r.WriterOf(path).Kind == Person {
			r.add(difference, report.Undeclared)
		}
	}
}

// lastApplied returns what Argo CD last sent by client-side apply, unless that record is stale or is
// someone else's.
func (r *Resource) lastApplied() object.Object { return remember(r, "last applied", r.ownLastApplied) }

func (r *Resource) storedTarget() object.Object {
	return remember(r, fmt.Sprintf("stored %p", r.Schema()), func() object.Object {
		return kinds.Stored(r.Target, r.Schema())
	})
}

func (r *Resource) ownLastApplied() object.Object {
	applied := r.Live.LastApplied()
	if applied.Key().GroupKind() != r.Key.GroupKind() || applied.Map("metadata") == nil ||
		r.appliedServerSide() {
		return nil
	}
	if writer := r.WriterOf(argocd.AnnotationPath(object.LastApplied)); writer.Kind != ArgoCD && writer.Kind != Nobody {
		return nil
	}
	if annotations := applied.Map("metadata", "annotations"); len(annotations) == 0 {
		delete(applied.Map("metadata"), "annotations") // kubectl always writes the map
	}
	return applied
}
