package preview

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Redefined is an object of any Application on which a merge has an effect by changing its CustomResourceDefinition.
type Redefined struct {
	App        *analysis.App
	Key        object.Key
	Definition object.Key
	// Refusal is why the API server will refuse its manifest. Otherwise Drifting lists the fields that will differ.
	Refusal  string
	Drifting []object.Path
}

// Redefined tries each manifest of a kind against the old and the new definition of that kind.
func (p *Preview) Redefined() (found []Redefined) {
	for _, app := range p.Applications {
		for _, change := range app.Manifests.Objects {
			if change.Key.GroupKind() == kinds.CRD && change.Before != nil && change.After != nil {
				found = append(found, p.redefinedBy(change, app.App.App.Cluster)...)
			}
		}
	}
	return found
}

func (p *Preview) redefinedBy(change analysis.ObjectChange, cluster string) (found []Redefined) {
	kind, valid := kinds.DefinedBy(change.After)
	if !valid {
		return nil
	}
	model := p.Simulation.Model
	before := kinds.NewDefinition(change.Before)
	after := kinds.NewDefinition(change.After)
	isOfKind := func(r argocd.ResourceStatus) bool { return r.GroupKind() == kind.GroupKind() }
	model.AllApps()
	for _, read := range model.Apps() {
		if read.Cluster != cluster || !slices.ContainsFunc(read.Status.Resources, isOfKind) {
			continue
		}
		model.ReadAllObjects(read)
		app := model.Analyze(read.Key)
		for _, r := range app.Resources {
			if !isOfKind(*r.Status) || r.Target == nil || before.Refuses(r.Target) != "" {
				continue
			}
			effect := Redefined{App: app, Key: r.Key, Definition: change.Key, Refusal: after.Refuses(r.Target)}
			if effect.Refusal == "" && r.Live != nil {
				effect.Drifting = newlyDrifting(r, after)
			}
			if effect.Refusal != "" || len(effect.Drifting) > 0 {
				found = append(found, effect)
			}
		}
	}
	return found
}

// newlyDrifting compares an object as the API server will serve it: without the fields that the definition has lost,
// and with its new defaults.
func newlyDrifting(r *drift.Resource, definition *kinds.Definition) []object.Path {
	served := r.WithLive(kinds.Stored(r.Live, definition.Schema(r.Live.GVK().Version)))
	already := drift.Paths(r.In(report.Drifted))
	return slices.DeleteFunc(drift.Paths(served.In(report.Drifted)), func(path object.Path) bool {
		return slices.ContainsFunc(already, path.Overlaps)
	})
}
