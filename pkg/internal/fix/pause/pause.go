// Package pause plans the steps that stop an Application's automated sync so that nothing above it turns that on
// again, and the steps that undo this.
package pause

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	pauserecord "github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/pause"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/draft"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/guard"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/harm"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/jsonpatch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/steps"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// pausePath is the annotation that stores the record of a pause.
var pausePath = argocd.AnnotationPath(pauserecord.Annotation)

// Pause stops automated sync so that no layer above turns it on again. Every step is a live patch. The outermost layer
// comes first, so that each layer ignores a change before the change is made.
func Pause(app *analysis.App, record pauserecord.Record) (steps.Simulation, error) {
	d := draft.New(app.Model, app.Key)
	d.Options.DespiteBrokenSource = true
	additions, err := additionsFor(d)
	if err != nil {
		return steps.Simulation{}, err
	}
	for _, addition := range slices.Backward(additions) {
		if indexOf(d.Model.Doc(addition.Object), addition) >= 0 {
			continue
		}
		edit := object.AppendTo(object.FromPointer(addition.List), addition.Item)
		if err := d.Write(addition.Object, checks.Direct, edit); err != nil {
			return steps.Simulation{}, err
		}
	}
	record.Format = pauserecord.Format
	record.At = app.Model.Now()
	record.Additions = additions
	record.Automated, _ = app.Doc.ValueAt(argocd.PathAutomated).Data.(map[string]any)
	edits := []object.Edit{object.RemoveAt(argocd.PathAutomated), object.SetTo(pausePath, object.JSON(record))}
	if err := checkSetKeeps(d, app, edits); err != nil {
		return steps.Simulation{}, err
	}
	if err := d.WriteAnnotation(app.Key, edits...); err != nil {
		return steps.Simulation{}, err
	}
	d.LastWrite().Preconditions = sharedAdditionsInPlace(d.Basis(), additions)
	warnOfLimits(&d.Notes, app, record)
	result, err := steps.Simulate(d, steps.Request{
		Title: "pause automated sync of " + app.Key.Name, Intent: harm.Intent{Siblings: true},
	})
	if err == nil && result.Model.Doc(app.Key).Has(argocd.PathAutomated) {
		return steps.Simulation{}, errors.New("in a simulation, a parent turned automated sync on again")
	}
	return result, err
}

// checkSetKeeps returns an error if the Application's ApplicationSet would undo one of the edits, even with the
// draft's additions.
func checkSetKeeps(d *draft.Draft, app *analysis.App, edits []object.Edit) error {
	generated, _ := d.Model.Generated(d.Model.App(app.Key)) // with no known way to generate it, there is nothing to try
	if generated == nil {
		return nil
	}
	for _, edit := range edits {
		if keeps, err := generated.KeepsEdit(app.Doc, edit); err == nil && !keeps {
			return fmt.Errorf("tried on a copy, %s still undid the change to %s", app.Set.Key, edit.Path)
		}
	}
	return nil
}

// sharedAdditionsInPlace asserts the additions that other pauses made and this one needs too. The resume of those
// pauses may remove them before this plan is run.
func sharedAdditionsInPlace(basis guard.Basis, additions []pauserecord.Addition) (preconditions []guard.Precondition) {
	for _, addition := range additions {
		doc := basis.Model.Doc(addition.Object)
		if at := indexOf(doc, addition); at >= 0 {
			tests := jsonpatch.Unchanged(doc, object.FromPointer(addition.List).Item(at))
			preconditions = append(preconditions, basis.SameValues(basis.InHub(addition.Object), tests)...)
		}
	}
	return preconditions
}

// OtherSyncer says who starts syncs of an Application whatever its policy is, and how to stop that. It returns "" if
// nobody is known to.
func OtherSyncer(app *analysis.App) string {
	for _, promoter := range app.Model.Promoters(app.App) {
		if stage := promoter.Key; stage.GroupKind() == owners.Stage {
			return fmt.Sprintf("%s syncs %s at each promotion, whatever its sync policy is; to hold that, set "+
				"autoPromotionEnabled: false for the Stage in ProjectConfig %s", stage, app.Key.Name, stage.Namespace)
		}
	}
	return ""
}

// warnOfLimits adds a caution for each thing that a user may expect of a pause, and that it does not do.
func warnOfLimits(notes *draft.Notes, app *analysis.App, record pauserecord.Record) {
	if !record.Until.IsZero() {
		notes.Caution("nothing resumes by itself: from %s on, explain and check only warn that the pause is overdue",
			record.Until.Format(time.RFC3339))
	}
	if syncer := OtherSyncer(app); syncer != "" {
		notes.Caution("%s", syncer)
	}
	for _, promoter := range app.Model.Promoters(app.App) {
		if promoter.Key.GroupKind() == owners.ImageUpdater {
			notes.Caution("Image Updater goes on choosing tags, and the first sync after the pause deploys its latest")
		}
	}
	if app.HasOperation() {
		notes.Caution("a sync is already running, and a pause does not stop it; argocd app terminate-op does")
	}
	for _, key := range app.Model.Chain(app.Key) {
		if parent := app.Model.App(key); parent != nil && key != app.Key && parent.HasOperation() {
			notes.Caution("%s is syncing with its present options, which can undo the pause; let that sync end first",
				key)
		}
	}
	if len(record.Additions) > 0 {
		notes.Caution(
			"a controller that is slow to see the first patches may turn automated sync on again; if so, repeat the "+
				"patch of %s", app.Key.Name)
	}
}
