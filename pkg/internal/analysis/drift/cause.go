package drift

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Cause is why a field differs. Its value is the code of the finding that says so.
type Cause string

// The causes.
const (
	ManualEdit      Cause = "drift-manual-edit"
	Autoscaled      Cause = "drift-autoscaler"
	OtherController Cause = "drift-controller"
	EmptyValue      Cause = "drift-empty-value"
	ServerDefault   Cause = "drift-server-default"
	Equivalent      Cause = "drift-equivalent-value"
	GitAhead        Cause = "drift-git-ahead"
	UnstableRender  Cause = "drift-unstable-render"
	Unexplained     Cause = "drift-unexplained"
	Shared          Cause = "resource-shared"
	FrozenList      Cause = "respect-freezes-list"
)

// Recurs reports whether the API server brings the difference back on every write.
func (c Cause) Recurs() bool { return c == EmptyValue || c == ServerDefault || c == Equivalent }

// Permanent reports whether no sync changes the live value. One does undo a controller's respelling,
// if only until that controller writes again.
func (f Field) Permanent() bool {
	return f.Cause.Recurs() && (f.Cause != Equivalent || !f.Writer.IsForeign())
}

// LastSync returns the sync that last applied the object, or nil when none is on record.
func (r *Resource) LastSync() *argocd.RevisionHistory {
	status := r.comparer.App.Status
	if result := status.LastResult(); result != nil && !status.OperationState.Operation.Sync.DryRun {
		if slices.ContainsFunc(result.Resources, func(done argocd.ResourceResult) bool {
			return done.Is(r.Key) && done.Status == argocd.Synced
		}) {
			return &result.RevisionHistory
		}
	}
	if len(status.History) == 0 {
		return nil
	}
	return &status.History[len(status.History)-1]
}

// SourceMoved reports whether the revision or the source's settings changed since the object was
// last applied, or it never was.
func (r *Resource) SourceMoved() bool {
	app, last := r.comparer.App, r.LastSync()
	return last == nil || !slices.Equal(last.All(), app.Status.Sync.All()) || !app.SameSources(last.SourceSet)
}

// OtherOwner returns the other Application whose mark the live object carries.
func (r *Resource) OtherOwner() (object.Key, bool) {
	trackedBy, marked := r.comparer.Install.Tracking(r.Live).TrackedBy(r.Live)
	return trackedBy, marked && trackedBy != r.comparer.App.Key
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
	was, stored := applied.ValueAt(f.Path), kinds.Stored(applied, r.Schema()).ValueAt(f.Path)
	return lastAppliedState{
		known: true, gitChanged: !was.Equal(r.Target.ValueAt(f.Path)), untouched: was.Equal(f.Live) ||
			stored.Equal(f.Live),
	}
}

func (r *Resource) cause(f Field) (Cause, string) {
	applied, foreign := r.historyOf(f), f.Writer.IsForeign()
	if r.isTrackingID(f) {
		if _, contested := r.OtherOwner(); contested {
			return Shared, ""
		}
		if !foreign {
			return GitAhead, "the object does not carry this Application's tracking mark yet"
		}
	}
	if f.State == report.Drifted && r.frozen(f) {
		return FrozenList, ""
	}
	if applied.gitChanged && (applied.untouched || !foreign) {
		return r.renderChanged(f, applied)
	}
	if cause, detail := r.serverSideCause(f, applied); cause != "" {
		return cause, detail
	}
	switch f.Writer.Kind {
	case Person:
		return ManualEdit, ""
	case Autoscaler:
		return Autoscaled, ""
	case Controller:
		return OtherController, ""
	case Unidentified:
		return Unexplained, f.Writer.String() + " wrote it, and that may be a person or a program"
	}
	return r.withoutOtherWriter(f, applied)
}

func (r *Resource) isTrackingID(f Field) bool {
	return slices.ContainsFunc(r.comparer.Install.Tracking(r.Live).Paths(), f.Path.Equal)
}

// frozen reports whether RespectIgnoreDifferences keeps Git's value for the field out of a sync.
func (r *Resource) frozen(f Field) bool {
	if !r.Options.Has(syncoptions.Respect) || len(r.Rules) == 0 {
		return false
	}
	return slices.ContainsFunc(r.FrozenLists(), f.Path.HasPrefix)
}

// renderChanged explains a rendered value that is not the one last applied.
func (r *Resource) renderChanged(f Field, applied lastAppliedState) (Cause, string) {
	switch {
	case r.SourceMoved() && r.mayRenderDifferently() && r.looksGenerated(f):
		return GitAhead, "if the difference comes back after a sync, the chart renders differently each time"
	case r.SourceMoved():
		return GitAhead, ""
	case !r.mayRenderDifferently():
		return Unexplained, "the last sync applied a value that is not in this revision, as a local sync or " +
			"RespectIgnoreDifferences does"
	case applied.known:
		return UnstableRender, ""
	}
	return UnstableRender, "an admission webhook that rewrites the value would look the same"
}

// looksGenerated picks out what charts make up: passwords, certificates, tokens and timestamps.
func (r *Resource) looksGenerated(f Field) bool {
	const shortest = 16
	desired, _ := f.Desired.Data.(string)
	live, _ := f.Live.Data.(string)
	return f.Path.Last() != "image" && desired != "" && live != "" &&
		(r.Key.IsSecret() || (len(desired) == len(live) && len(live) >= shortest))
}

// mayRenderDifferently is false when every source is plain files or Kustomize, which are repeatable.
func (r *Resource) mayRenderDifferently() bool {
	return slices.ContainsFunc(r.comparer.App.Sources(), func(s argocd.Source) bool {
		return s.Type == "Helm" || s.Type == "Plugin"
	})
}

// serverSideCause recognises differences that the API server makes by itself.
func (r *Resource) serverSideCause(f Field, applied lastAppliedState) (Cause, string) {
	declared, stored := r.Target.ValueAt(f.Path), kinds.Stored(r.Target, r.Schema()).ValueAt(f.Path)
	switch {
	case f.Live.Data == nil && object.IsEmpty(f.Desired.Data):
		typed, inMetadata := kinds.IsBuiltIn(r.Target.GVK()), f.Path[0].Name == "metadata" && len(f.Path) == 2
		if inMetadata || (typed && !stored.Present) ||
			(!typed && f.Path[0].Name != "metadata" && (applied.known || !r.SourceMoved())) {
			return EmptyValue, ""
		}
	case declared.Data == nil && f.Live.Data != nil && stored.Equal(f.Live):
		return ServerDefault, ""
	case f.Live.Data != nil && declared.Data != nil && !r.Key.IsSecret():
		if stored.Equal(f.Live) {
			return Equivalent, "the API server fills in defaults and writes values in its own form"
		}
		// Order is a change when a person made it, and may be one when Git has moved with no record.
		orderCounts := f.Writer.Kind == Person || (!applied.known && r.SourceMoved())
		if how := equivalence(declared.Data, f.Live.Data, !orderCounts); how != "" {
			return Equivalent, how
		}
	}
	return "", ""
}

func equivalence(desired, live any, anyOrder bool) string {
	if desiredItems, isList := desired.([]any); isList {
		if liveItems, _ := live.([]any); anyOrder && object.SameItems(desiredItems, liveItems) {
			return "the items are the same, in another order"
		}
		return ""
	}
	a, b := fmt.Sprint(desired), fmt.Sprint(live)
	var structureA, structureB map[string]any
	switch {
	case a == b:
		return "one side is a string and the other is not"
	case strings.TrimSpace(a) == strings.TrimSpace(b):
		return "only the white space around it differs"
	case sameWhenParsed(a, b, time.ParseDuration, func(x, y time.Duration) bool { return x == y }):
		return "both are the same duration"
	case hasUnit(a+b) && sameWhenParsed(a, b, resource.ParseQuantity, resource.Quantity.Equal):
		return "both are the same quantity"
	case strings.HasPrefix(a, "{") && yaml.Unmarshal([]byte(a), &structureA) == nil &&
		yaml.Unmarshal([]byte(b), &structureB) == nil &&
		object.Equal(structureA, structureB):
		return "both are the same JSON, laid out differently"
	}
	return ""
}

// hasUnit keeps versions such as 1.1 and 1.10 from passing as one quantity.
func hasUnit(text string) bool { return strings.ContainsAny(text, "mkKMGTP") }

func sameWhenParsed[T any](a, b string, parse func(string) (T, error), equal func(T, T) bool) bool {
	x, errA := parse(a)
	y, errB := parse(b)
	return errA == nil && errB == nil && equal(x, y)
}

// withoutOtherWriter explains a field that Argo CD wrote, or that is gone.
func (r *Resource) withoutOtherWriter(f Field, applied lastAppliedState) (Cause, string) {
	_, dropped := r.Schema().At(f.Path)
	switch {
	case dropped && !f.Live.Present:
		return Unexplained, "the schema of this kind has no such field, so the API server discards it on every sync"
	case !applied.known && r.SourceMoved() && !f.Live.Present:
		return GitAhead, "there is no last-applied record, so a field that was removed by hand would look the same"
	case !applied.known && r.SourceMoved():
		return r.renderChanged(f, applied)
	case !f.Live.Present:
		return Unexplained, "it was removed after the last sync or while being saved, and Kubernetes keeps no " +
			"record of who removes a field"
	case f.Writer.Kind == Nobody && len(r.ownership().entries) == 0:
		return Unexplained, "the object has no managedFields to name a writer"
	case !r.Target.Has(f.Path):
		return ServerDefault, "it appeared as Argo CD saved the object, so an admission webhook may be what adds it"
	case f.Writer.Kind == Nobody:
		return Unexplained, "no manager owns the value, so it may be a default that replaced a removed field"
	case !applied.known && r.mayRenderDifferently():
		return r.renderChanged(f, applied)
	}
	return Unexplained, "it changed as Argo CD saved the object, which an admission webhook can do"
}
