package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
)

// Parameter is a Helm value, as KEY=VALUE, or else a Kustomize image.
type Parameter struct {
	Helm bool
	Text string
}

func (p Parameter) title() string {
	return "set " + phrase.Pick(p.Helm, "Helm value ", "image ") + p.Text
}

// change finds the one source that the parameter is for, and the change there.
func (p Parameter) change(sources []owners.GitSource) (from owners.GitSource, change source.Change, err error) {
	name, value, _ := strings.Cut(p.Text, "=")
	sources = slices.DeleteFunc(sources, func(s owners.GitSource) bool {
		return (p.Helm && !s.Files.IsHelm()) || (!p.Helm && !s.Files.IsKustomize())
	})
	if len(sources) == 0 {
		return from, change,
			fmt.Errorf("no source of the Application is rendered by %s", phrase.Pick(p.Helm, "Helm", "Kustomize"))
	}
	set := func(s owners.GitSource) (source.Change, error) {
		if p.Helm {
			return s.Files.SetHelmValue(name, value)
		}
		return s.Files.SetKustomizeImage(p.Text)
	}
	if count := len(sources); count > 1 {
		sources = slices.DeleteFunc(sources, func(s owners.GitSource) bool {
			_, err := set(s)
			return err != nil || (p.Helm && !s.Files.HasHelmValue(name))
		})
		if len(sources) != 1 {
			return from, change, fmt.Errorf("of the %d sources that could take %s, %d are known to have it; name the "+
				"object and its field instead, and pass --repo or --fetch", count, p.Text, len(sources))
		}
	}
	change, err = set(sources[0])
	return sources[0], change, err
}

// SetParameters gives Helm values and Kustomize images their values, in the place that wins.
func SetParameters(app *analysis.App, parameters []Parameter) (Simulation, error) {
	d := newDraft(app.Model, app.Key)
	var titles []string
	for _, parameter := range parameters {
		d.writes = append(d.writes, write{
			Change: checks.Change{Key: app.Key, Layer: checks.InGit}, kind: editSource, parameter: &parameter,
		})
		titles = append(titles, parameter.title())
	}
	return d.concludeSet(app, titles)
}

// SetFields gives fields of one of an Application's objects their values, by a change to its source.
func SetFields(app *analysis.App, resource *drift.Resource, edits []object.Edit) (Simulation, error) {
	d := newDraft(app.Model, app.Key)
	if err := d.change(checks.Change{Key: resource.Key, Layer: checks.InGit, Edits: edits}); err != nil {
		return Simulation{}, err
	}
	var titles []string
	for _, edit := range edits {
		titles = append(titles, titleOf(edit)+" on "+resource.Key.String())
		switch {
		case !resource.Ignores(edit.Path):
		case app.HasOption(syncoptions.Respect):
			d.caution("a rule ignores %s and the Application syncs with %s, so the live value stays as it is",
				edit.Path, syncoptions.Respect)
		default:
			d.caution("a rule ignores %s, so the value lands only with a sync that something else starts", edit.Path)
		}
		if edit.Path.Equal(object.At("spec", "replicas")) {
			if scalers := app.Model.Autoscalers(app.Cluster, resource.Key); len(scalers) > 0 {
				d.caution("%s scales it, and will overrule this; change that one's limits instead",
					phrase.List(scalers))
			}
		}
	}
	return d.concludeSet(app, titles)
}
