package drift

import (
	"fmt"
	"slices"

	argodiff "github.com/argoproj/argo-cd/v2/util/argo/diff"
	"github.com/argoproj/argo-cd/v2/util/argo/normalizers"
	"github.com/go-logr/logr"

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

	// unannotated is shared by the objects with no options of their own, which is nearly all.
	unannotated *syncoptions.Effective
}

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
	if read.Health.Status != "" {
		r.Health = read.Health
	}
	r.Presence = c.presence(status, read)
	if r.Presence == Paired && !c.App.Evidence.Exact() {
		r.Target = r.lastApplied()
	}
	r.Options = c.options(r)

	selecting := ignorediff.Selecting(c.Rules, r.Key)
	if own, found := ignorediff.Annotated(r.Key, r.Target); found &&
		c.Install.Version.Has(argocd.ReadsIgnoreAnnotation) {
		selecting = append(selecting, own)
	}
	for _, rule := range selecting {
		r.Rules = append(r.Rules, Coverage{rule, ignorediff.Covers(rule.IgnoreRule, r.Live, r.Target)})
	}
	switch {
	case r.Presence != Paired:
	case r.Live == nil:
		r.Unknown = "the live object was not read"
	case r.Target == nil && c.comparisonFailed(status):
		r.Unknown = "Argo CD could not render the source"
	case r.Target == nil:
		r.Unknown = "the object keeps no record of what Argo CD last applied"
	default:
		r.findFields(read.Recorded)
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

func (r *Resource) findFields(recorded *snapshot.Comparison) {
	exact := r.comparer.App.Evidence.Exact()
	var drifted []object.Difference
	var err error
	// Most objects are in sync and under no rule, and Argo CD's word for that saves a comparison.
	if recorded == nil || recorded.Live != nil || len(r.Rules) > 0 {
		drifted, err = r.differences(r.ignores())
	}
	r.Reproduced = err == nil
	if recorded != nil {
		theirs := r.stillVisible(object.Diff(recorded.Predicted, recorded.Live))
		r.Reproduced = err == nil && slices.EqualFunc(drifted, theirs, func(a, b object.Difference) bool {
			return a.Path.Equal(b.Path)
		})
		if !r.Reproduced {
			drifted, err = theirs, nil
		}
	}
	if err != nil {
		r.Unknown = fmt.Sprintf("comparing it failed: %v", err)
		return
	}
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
		r.Fields[i].Cause, r.Fields[i].Detail = r.cause(r.Fields[i])
	}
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
	unruled, _ := r.differences(r.comparer.Settings.Implicit()) // an error leaves nothing to list
	for _, difference := range unruled {
		if _, hidden := r.HiddenBy(r.field(difference, report.Ignored)); hidden && !r.listed(difference.Path) {
			r.add(difference, report.Ignored)
		}
	}
}

func (r *Resource) findUndeclared() {
	if !r.ownership().anyOf(Person) {
		return
	}
	for _, difference := range object.Diff(kinds.Stored(r.Target, r.Schema()), r.Live) {
		path := difference.Path
		if !r.Target.Has(path) && !object.IsEmpty(difference.Right.Data) && !r.listed(path) &&
			path.Last() != object.LastApplied && r.WriterOf(path).Kind == Person {
			r.add(difference, report.Undeclared)
		}
	}
}

// ignores returns the rules in force for the object, in the form that Argo CD's diff takes.
func (r *Resource) ignores() []argocd.IgnoreRule {
	var ignores []argocd.IgnoreRule
	for _, coverage := range r.Rules {
		rule := ignorediff.Runnable(coverage.Rule.IgnoreRule, r.Live, r.Target)
		if !coverage.Rule.ManagersApply(r.Key) {
			rule.ManagedFieldsManagers = nil
		}
		ignores = append(ignores, rule)
	}
	return append(ignores, r.comparer.Settings.Implicit()...)
}

func (r *Resource) diffConfig(ignores []argocd.IgnoreRule) (argodiff.DiffConfig, error) {
	c := r.comparer
	tracking := c.Install.Tracking(r.Live)
	// A server-side diff is a dry run of a write, which this program never sends. The merge that the
	// server would do comes closest, and Argo CD's record wins where they disagree.
	merges := c.App.HasOption(syncoptions.ServerSideApply) || c.DiffsOnServer()
	builder := argodiff.NewDiffConfigBuilder().
		WithDiffSettings(ignores, c.Settings.Overrides(), c.Settings.Compare.IgnoreAggregatedRoles,
			normalizers.IgnoreNormalizerOpts{}).
		WithTracking(tracking.LabelKey, string(tracking.Method)).
		WithStructuredMergeDiff(merges).WithManager(syncManager).WithNoCache().WithLogger(logr.Discard())
	byManager := slices.ContainsFunc(ignores, func(rule argocd.IgnoreRule) bool {
		return len(rule.ManagedFieldsManagers) > 0
	})
	if merges || byManager ||
		argocd.HasAnnotationOption(r.Target, argocd.AnnotationSyncOptions, syncoptions.ServerSideApply) {
		builder = builder.WithGVKParser(kinds.Parser(r.Target.GVK(), r.Schema()))
	}
	return builder.Build()
}

// DiffsOnServer reports whether Argo CD compares this Application by a server-side dry run.
func (c *Comparer) DiffsOnServer() bool {
	asks := func(option string) bool {
		return argocd.HasAnnotationOption(c.App.Doc, argocd.AnnotationCompareOptions, option)
	}
	implied := c.App.HasOption(syncoptions.ServerSideApply) && c.Install.Version.Has(argocd.DiffsServerSideUnderSSA)
	return (asks(syncoptions.ServerSideDiff) || c.Install.Enabled(argocd.ParamServerSideDiff) || implied) &&
		!asks(syncoptions.NoServerSideDiff)
}

// differences runs Argo CD's diff. Left is what it expects, and Right what is live.
func (r *Resource) differences(ignores []argocd.IgnoreRule) (found []object.Difference, err error) {
	defer recoverInto(&err)
	config, err := r.diffConfig(ignores)
	if err != nil {
		return nil, err
	}
	result, err := argodiff.StateDiff(r.Live.Unstructured(), r.Target.Unstructured(), config)
	if err != nil || !result.Modified {
		return nil, err
	}
	predicted, err := object.Decode(result.PredictedLive)
	if err != nil {
		return nil, err
	}
	live, err := object.Decode(result.NormalizedLive)
	return object.Diff(predicted, live), err
}

// recoverInto turns the panics that Argo CD's diff raises on malformed objects into an error.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the object is malformed: %v", cause)
	}
}

// lastApplied returns what Argo CD last sent by client-side apply, unless that record is stale or is
// someone else's.
func (r *Resource) lastApplied() object.Object {
	applied := r.Live.LastApplied()
	if applied.Key().GroupKind() != r.Key.GroupKind() || applied.Map("metadata") == nil ||
		r.ownership().appliedServerSide() {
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
