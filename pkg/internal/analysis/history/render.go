package history

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
)

// step is an operation with the manifests that it applied.
type step struct {
	*operation
	// targets is nil where they could not be rendered.
	targets map[object.Key]object.Object
}

// renderSyncs renders each operation whose writes can be told from its manifests. The renderings run in parallel.
func (s *subject) renderSyncs() (steps []step) {
	var wanted []*operation
	for _, op := range s.operations {
		steps = append(steps, step{operation: op})
		if !op.inHistory && op.last == nil {
			if declared, err := argocd.NewApplication(s.docAt(op.start), argocd.Status{}); err == nil {
				op.SourceSet = declared.SourceSet()
			}
		}
		if (op.appliedAll() || op.last != nil) && op.HasSource() && len(op.All()) == max(len(op.Sources), 1) {
			wanted = append(wanted, op)
		}
	}
	// The last sync before the time that was asked about is what the first one in it changed.
	for len(wanted) > 1 && wanted[1].end.Before(s.Since) && wanted[1].appliedAll() && s.exists {
		wanted = wanted[1:]
	}
	if !s.model.HasFiles() || s.model.Snapshot.Needs.Pending() {
		return steps
	}
	s.prefetch(wanted)
	for i, step := range steps {
		if !slices.Contains(wanted, step.operation) {
			continue
		}
		rendering, err := s.at(step.operation).Render(analysis.AtResolved)
		if err != nil {
			s.miss("the manifests of earlier syncs of "+s.key.Name, err.Error())
			continue
		}
		steps[i].targets = rendering.Targets
		s.keys.Insert(slices.Collect(maps.Keys(rendering.Targets))...)
	}
	return steps
}

// at returns the Application as an operation had it.
func (s *subject) at(op *operation) *analysis.App {
	app := s.app
	if doc := s.docAt(op.start); doc != nil &&
		!object.Equal(doc.Map("spec", "destination"), app.Doc.Map("spec", "destination")) {
		app = s.as(doc)
	}
	return app.AtSync(op.RevisionHistory)
}

func (s *subject) prefetch(operations []*operation) {
	batch := source.NewBatch(s.model.Renderer)
	defer batch.Close()
	for _, op := range operations {
		app := s.at(op)
		app.Model = app.Model.Fork()
		app.Model.Renderer = batch
		_, _ = app.Render(analysis.AtResolved) // it only notes what to render
	}
	batch.Run()
}

// unstable is what a source generates anew in each rendering, so that no rendering here shows what was applied.
type unstable struct {
	fields map[object.Key][]object.Path
	// names has the kinds of which an object gets a new name each time.
	names sets.Set[schema.GroupKind]
}

// findUnstable renders a step once more. Only a chart can differ.
func (s *subject) findUnstable(last step) unstable {
	found := unstable{fields: map[object.Key][]object.Path{}, names: sets.New[schema.GroupKind]()}
	if s.exists && s.app.Status.SourceType == "Directory" {
		return found
	}
	again, err := s.at(last.operation).RenderAgain(analysis.AtResolved)
	if err != nil {
		return found
	}
	for _, change := range (analysis.Rendering{Targets: last.targets}).ChangesTo(again) {
		if change.Before == nil || change.After == nil {
			found.names.Insert(change.Key.GroupKind())
		} else {
			found.fields[change.Key] = object.PathsOf(change.Fields())
		}
		s.miss("the past values of "+s.key.Name+" that its chart generates", "each rendering gives others")
	}
	return found
}
