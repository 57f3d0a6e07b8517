package drift

import (
	"fmt"
	"slices"

	argodiff "github.com/argoproj/argo-cd/v2/util/argo/diff"
	"github.com/argoproj/argo-cd/v2/util/argo/normalizers"
	"github.com/go-logr/logr"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/apply"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Reproduced reports whether comparing here gives the same fields as Argo CD recorded.
func (r *Resource) Reproduced() bool {
	if r.Presence != Paired || r.Unknown != nil {
		return false
	}
	drifted, _ := r.drifted() // Unknown would hold the error
	recorded := object.PathsOf(drifted)
	if paths, plain := r.differ().plainDifferences(); plain && slices.EqualFunc(paths, recorded, object.Path.Equal) {
		return true
	}
	ours, err := r.differ().withRules()
	return err == nil && slices.EqualFunc(object.PathsOf(ours), recorded, object.Path.Equal)
}

// differ runs Argo CD's diff on one object. In its results, Left is what Argo CD expects and Right is what is live.
type differ struct{ *IgnoreRules }

func (i *IgnoreRules) differ() differ { return differ{i} }

// withRules lists the differences that Argo CD sees.
func (d differ) withRules() ([]object.Difference, error) { return d.cached("with rules", d.ignores) }

// withoutRules lists the differences that Argo CD would see if nobody had written an ignore rule.
func (d differ) withoutRules() ([]object.Difference, error) {
	return d.cached("without rules", d.comparer.Settings.Implicit)
}

func (d differ) cached(name string, ignores func() []argocd.IgnoreRule) ([]object.Difference, error) {
	type outcome struct {
		found []object.Difference
		err   error
	}
	crdSchema := d.comparer.Cluster.Schemas[snapshot.SchemaName(d.Live.GVK())]
	key := fmt.Sprintf("diff %s %s %p", name, d.ruleKey(), crdSchema)
	result := remember(d.results, key, func() outcome {
		found, err := d.diff(ignores())
		return outcome{found: d.withStaleTrackingID(found), err: err}
	})
	return result.found, result.err
}

// withStaleTrackingID adds another Application's tracking ID. On an object that has the instance label too, the
// imported diff hides that, as releases before 3.4.6 do.
// Mirrors Normalize in util/argo/resource_tracking.go.
func (d differ) withStaleTrackingID(found []object.Difference) []object.Difference {
	path := argocd.PathTrackingID
	stale := object.Difference{Path: path, Left: d.Target.ValueAt(path), Right: d.Live.ValueAt(path)}
	install := d.comparer.Install
	differs := stale.Left.Present && stale.Right.Present && !stale.Left.Equal(stale.Right)
	if !differs || !install.Version.Has(argocd.ShowsStaleTrackingID) || install.Tracking(d.Live).ByLabel() ||
		d.Ignores(path) || slices.ContainsFunc(object.PathsOf(found), path.Equal) {
		return found
	}
	return append(found, stale)
}

// diffConfig sets up Argo CD's diff as the application controller would for this object.
func (d differ) diffConfig(ignores []argocd.IgnoreRule) (argodiff.DiffConfig, error) {
	c := d.comparer
	tracking := c.Install.Tracking(d.Live)
	// A server-side diff is a dry run of a write, and this program sends no writes. A structured merge diff comes
	// closest to it. Where the two disagree, Argo CD's recorded comparison wins.
	merges := c.App.HasOption(syncoptions.ServerSideApply) || c.DiffsOnServer()
	builder := argodiff.NewDiffConfigBuilder().
		WithDiffSettings(ignores, c.Settings.Overrides(), c.Settings.Compare.IgnoreAggregatedRoles,
			normalizers.IgnoreNormalizerOpts{}).
		WithTracking(tracking.LabelKey, string(tracking.Method)).
		WithStructuredMergeDiff(merges).WithManager(apply.Manager).WithNoCache().WithLogger(logr.Discard())
	byManager := slices.ContainsFunc(ignores, func(rule argocd.IgnoreRule) bool {
		return len(rule.ManagedFieldsManagers) > 0
	})
	annotated := argocd.HasAnnotationOption(d.Target, argocd.AnnotationSyncOptions, syncoptions.ServerSideApply)
	if merges || byManager || annotated {
		builder = builder.WithGVKParser(kinds.Parser(d.Target.GVK(), d.Schema()))
	}
	return builder.Build()
}

// DiffsOnServer reports whether Argo CD compares this Application by a server-side dry run.
func (c *Comparer) DiffsOnServer() bool {
	asks := func(option string) bool {
		return argocd.HasAnnotationOption(c.App.Doc, argocd.AnnotationCompareOptions, option)
	}
	implied := c.App.HasOption(syncoptions.ServerSideApply) && c.Install.Version.Has(argocd.DiffsServerSideUnderSSA)
	enabled := asks(syncoptions.ServerSideDiff) || c.Install.Enabled(argocd.ParamServerSideDiff) || implied
	return enabled && !asks(syncoptions.NoServerSideDiff)
}

func (d differ) diff(ignores []argocd.IgnoreRule) (found []object.Difference, err error) {
	defer recoverInto(&err)
	if paths, plain := d.plainDifferences(); plain && len(paths) == 0 {
		return nil, nil
	}
	config, err := d.diffConfig(ignores)
	if err != nil {
		return nil, err
	}
	target, current := d.Target, d.Live
	if !d.HasRules() {
		target, current = kinds.WithoutCommonSchema(target, current)
	}
	result, err := argodiff.StateDiff(current.Unstructured(), target.Unstructured(), config)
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

// plainDifferences is a shortcut that spares a simulation of many objects most of its diffs. It lists the values in Git
// that are not live. plain is set when client-side apply would look at nothing else: the manifest has no list and no
// null, and has dropped no field since it was last applied.
func (d differ) plainDifferences() (paths []object.Path, plain bool) {
	applied := d.Live.LastApplied()
	clientSide := !d.Options.Has(syncoptions.ServerSideApply) && !d.comparer.DiffsOnServer()
	if applied == nil || !clientSide || d.Key.IsSecret() {
		return nil, false
	}
	plain = true
	object.Walk(d.Target, func(path object.Path, value any) {
		if _, inList := path.FirstList(); inList || value == nil {
			plain = false
		}
		if plain && !object.Equal(value, d.Live.ValueAt(path).Data) {
			paths = append(paths, path)
		}
	})
	object.Walk(applied, func(path object.Path, value any) {
		emptyAnnotations := object.IsEmpty(value) && path.Equal(object.At("metadata", "annotations"))
		if plain && !emptyAnnotations && !d.Target.Has(path) {
			plain = false
		}
	})
	return paths, plain
}

// recoverInto turns the panics that Argo CD's diff raises on malformed objects into an error.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the object is malformed: %v", cause)
	}
}

// ComparesLike reports whether comparing here finds the same fields in the same object under other settings.
func (r *Resource) ComparesLike(other *Resource) bool {
	if r.Presence != Paired || r.Unknown != nil || other.Presence != Paired || other.Unknown != nil {
		return true
	}
	own, errOwn := r.differ().withRules()
	others, errOthers := other.differ().withRules()
	return (errOwn == nil) == (errOthers == nil) &&
		slices.EqualFunc(object.PathsOf(own), object.PathsOf(others), object.Path.Equal)
}
