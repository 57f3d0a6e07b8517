package drift

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	argodiff "github.com/argoproj/argo-cd/v2/util/argo/diff"
	"github.com/argoproj/gitops-engine/pkg/diff"
	jsonpatch "github.com/evanphx/json-patch"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// AfterSync returns the live object as a sync with the Application's options would leave it, before
// the API server fills in defaults.
func (r *Resource) AfterSync() (after object.Object, err error) {
	defer recoverInto(&err)
	if r.Target == nil {
		return nil, errors.New(r.Unknown)
	}
	sent := r.Target
	if r.Live != nil && r.Options.Has(syncoptions.Respect) {
		if sent, err = r.respecting(r.Target); err != nil {
			return nil, err
		}
	}
	if r.Live != nil && !r.Options.Has(syncoptions.Replace) && r.Options.Has(syncoptions.ServerSideApply) {
		// It changes the objects that it is given.
		result, err := diff.StructuredMergeDiff(sent.Clone().Unstructured(), r.Live.Clone().Unstructured(),
			kinds.Parser(sent.GVK(), r.Schema()), syncManager)
		if err != nil {
			return nil, err
		}
		return object.Decode(result.PredictedLive)
	}
	if r.Live == nil || r.Options.Has(syncoptions.Replace) {
		return sent, nil
	}
	merger, previous := mergerFor(sent), r.Live.LastApplied()
	if previous == nil {
		previous = object.Object{}
	}
	// kubectl records what it sends, and so the annotations map is never what it deletes.
	if sent, err = sent.Apply(object.SetTo(argocd.AnnotationPath(object.LastApplied), object.JSON(sent))); err != nil {
		return nil, err
	}
	patch, err := merger.threeWay(previous, sent, r.Live)
	if err != nil {
		return nil, err
	}
	return merger.apply(r.Live, patch)
}

// respecting returns a target as RespectIgnoreDifferences sends it: without its ignored fields, and
// then with the live ones patched in. The controller does not export this step.
func (r *Resource) respecting(target object.Object) (object.Object, error) {
	config, err := r.diffConfig(r.ignores())
	if err != nil {
		return nil, err
	}
	stripped, err := argodiff.Normalize([]*unstructured.Unstructured{r.Live.Unstructured()},
		[]*unstructured.Unstructured{target.Unstructured()}, config)
	if err != nil {
		return nil, err
	}
	merger, bareLive, bareTarget := mergerFor(target), object.From(stripped.Lives[0]), object.From(stripped.Targets[0])
	patch, err := merger.threeWay(r.Live, r.Live, bareLive)
	if err != nil {
		return nil, err
	}
	sent, err := merger.apply(bareTarget, patch)
	if err != nil || !r.comparer.Install.Version.Has(argocd.RestoresUnignored) {
		return sent, err
	}
	// Later releases put Git's list back, where Git has nothing ignored in it.
	for _, list := range r.coveredLists() {
		if declared := target.ValueAt(list); declared.Present && declared.Equal(bareTarget.ValueAt(list)) {
			if restored, err := sent.Apply(object.Become(list, declared)); err == nil && r.isAtomic(list) {
				sent = restored
			}
		}
	}
	return sent, nil
}

// coveredLists returns each list that has an ignored field somewhere inside it.
func (r *Resource) coveredLists() []object.Path {
	covered := Paths(slices.DeleteFunc(slices.Clone(r.Fields), func(f Field) bool {
		_, hidden := r.HiddenBy(f)
		return !hidden
	}))
	for _, coverage := range r.Rules {
		covered = append(covered, coverage.Paths...)
	}
	var lists []object.Path
	for _, path := range covered {
		for i, step := range path {
			if step.InList && r.Live.Has(path) && !slices.ContainsFunc(lists, path[:i].Equal) {
				lists = append(lists, path[:i])
			}
		}
	}
	return lists
}

// InAtomicList reports whether a field is inside a list that a patch replaces whole.
func (r *Resource) InAtomicList(path object.Path) bool {
	list, inList := path.FirstList()
	return inList && r.isAtomic(list)
}

// isAtomic reports whether a patch replaces a list whole, where it would otherwise merge by key.
func (r *Resource) isAtomic(list object.Path) bool {
	meta := mergerFor(r.Live).meta
	for i := 0; meta != nil && i < len(list); i++ {
		var err error
		if list[i].InList {
			continue
		}
		if i < len(list)-1 && !list[i+1].InList {
			if meta, _, err = meta.LookupPatchMetadataForStruct(list[i].Name); err != nil {
				return true
			}
			continue
		}
		var patch strategicpatch.PatchMeta
		if meta, patch, err = meta.LookupPatchMetadataForSlice(list[i].Name); err != nil ||
			!slices.Contains(patch.GetPatchStrategies(), "merge") {
			return true
		}
	}
	return meta == nil
}

// FrozenLists returns the lists that a sync takes whole from the cluster, or would with
// RespectIgnoreDifferences on. It finds out by adding an item in Git and seeing whether it is sent.
func (r *Resource) FrozenLists() []object.Path {
	if r.Target == nil || r.Live == nil {
		return nil
	}
	var frozen []object.Path
	for _, list := range r.coveredLists() {
		declared, _ := r.Target.Get(list)
		items, _ := declared.([]any)
		if len(items) == 0 || !r.isAtomic(list) || slices.ContainsFunc(frozen, list.HasPrefix) {
			continue
		}
		const marker = "argo-why-probe"
		probe := map[string]any{}
		first, _ := items[0].(map[string]any)
		maps.Copy(probe, first)
		probe[marker] = true
		probed, err := r.Target.Apply(object.AppendTo(list, probe))
		if err == nil {
			probed, err = r.respecting(probed)
		}
		sent, _ := probed.ValueAt(list).Data.([]any)
		if err == nil && !slices.ContainsFunc(sent, func(item any) bool {
			return object.Identifies(map[string]any{marker: true}, item)
		}) {
			frozen = append(frozen, list)
		}
	}
	return frozen
}

// merger patches as kubectl does: by strategic merge for a built-in kind, and by JSON merge otherwise.
type merger struct {
	meta strategicpatch.LookupPatchMeta
}

func mergerFor(o object.Object) merger {
	typed, err := clientscheme.Scheme.New(o.GVK())
	if err != nil {
		return merger{}
	}
	meta, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return merger{}
	}
	return merger{meta}
}

func (m merger) threeWay(previous, wanted, current object.Object) ([]byte, error) {
	text := func(o object.Object) []byte { return []byte(object.JSON(o)) }
	if m.meta == nil {
		return jsonmergepatch.CreateThreeWayJSONMergePatch(text(previous), text(wanted), text(current))
	}
	return strategicpatch.CreateThreeWayMergePatch(text(previous), text(wanted), text(current), m.meta, true)
}

func (m merger) apply(o object.Object, patch []byte) (object.Object, error) {
	patched, err := []byte(object.JSON(o)), error(nil)
	if m.meta == nil {
		patched, err = jsonpatch.MergePatch(patched, patch)
	} else {
		patched, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta(patched, patch, m.meta)
	}
	if err != nil {
		return nil, err
	}
	return object.Decode(patched)
}

// Overwrites reports whether a sync changes a field's live value, given the result of AfterSync.
func (r *Resource) Overwrites(after object.Object, f Field) bool {
	if r.Migrates(f) {
		return true
	}
	live := r.Live.ValueAt(f.Path)
	return !f.Permanent() && !after.ValueAt(f.Path).Equal(live) &&
		(!live.Present || !kinds.Stored(after, r.Schema()).ValueAt(f.Path).Equal(live))
}

// Migrates reports whether the move from client-side to server-side apply deletes a field: Argo CD
// takes over what an earlier manager wrote, and then drops what Git does not have. kubectl's code does
// that in every release, whatever the options, for the manager of the last-applied annotation.
func (r *Resource) Migrates(f Field) bool {
	if f.State != report.Undeclared || f.Writer.Manager == "" || !r.Options.Has(syncoptions.ServerSideApply) {
		return false
	}
	named := cmp.Or(r.comparer.App.Doc.Annotation("argocd.argoproj.io/client-side-apply-migration-manager"),
		"kubectl-client-side-apply")
	return f.Writer.Manager == r.WriterOf(argocd.AnnotationPath(object.LastApplied)).Manager ||
		(f.Writer.Manager == named && !r.Options.Has(syncoptions.NoMigration) &&
			r.comparer.Install.Version.Has(argocd.MigratesClientSideApply))
}
