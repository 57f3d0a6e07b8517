package owners

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// GitSource is one source of an Application. Files.Checkout is nil without a checkout.
type GitSource struct {
	argocd.Source
	Files source.Source
}

// Sources returns the sources that give an Application its manifests.
func (g *Graph) Sources(app *snapshot.App) []GitSource {
	sources, _ := g.SourcesAt(app, func(_ argocd.Source, tree *checkout.Checkout) (*checkout.Checkout, error) {
		return tree, nil
	})
	return sources
}

// SourcesAt is Sources at another revision. The function at maps each source's checkout to the one to use instead.
func (g *Graph) SourcesAt(
	app *snapshot.App, at func(argocd.Source, *checkout.Checkout) (*checkout.Checkout, error),
) (sources []GitSource, err error) {
	refs := map[string]*checkout.Checkout{}
	var failure error
	for _, s := range app.Sources() {
		tree, fetchErr := g.treeOf(s)
		failure = cmp.Or(failure, fetchErr)
		if tree != nil {
			if tree, err = at(s, tree); err != nil {
				return nil, err
			}
		}
		if ref := s.Spec.Text("ref"); ref != "" {
			refs[ref] = tree
		}
		if s.Renders() {
			files := source.Source{
				Spec:        s.Spec,
				Checkout:    tree,
				Refs:        refs,
				Type:        s.Type,
				Renderer:    g.Renderer,
				Environment: g.environment(app, s, tree),
				Generated:   g.SetOf(app) != nil,
				Shared:      func(in *checkout.Checkout, file string) bool { return len(g.Readers(app, in, file)) > 0 },
			}
			sources = append(sources, GitSource{s, files})
		}
	}
	for i := range sources {
		sources[i].Files.FetchFailure = failure
	}
	return sources, nil
}

// environment returns what Argo CD passes to the tool that renders a source.
func (g *Graph) environment(app *snapshot.App, s argocd.Source, tree *checkout.Checkout) source.Environment {
	install := g.Install(app.Key)
	environment := source.Environment{
		Release:        install.Version,
		InSources:      app.MultiSource(),
		AppName:        app.Key.Name,
		InstanceName:   install.InstanceName(app.Key),
		Namespace:      app.Spec.Destination.Namespace,
		ValueFileGlobs: install.Version.Has(argocd.ExpandsValueFileGlobs),
		AnyExtension:   install.Version.Has(argocd.ReadsAnyExtension),
	}
	environment.KeepsPlaceholders = !g.KnowsLiveState()
	// Another version of Kustomize has build options of its own.
	if s.Spec.Text("kustomize", "version") == "" {
		environment.RootOnly = install.LacksBuildOption("LoadRestrictionsNone")
		environment.NoCharts = install.LacksBuildOption("--enable-helm")
	}
	if install.Version.Has(argocd.ExportsProjectName) {
		environment.Project = app.Spec.Project
	}
	if (tree != nil || g.Fetches()) && s.Type != "Directory" {
		environment.KubeVersion, environment.APIVersions = g.Capabilities(g.Cluster(app))
	}
	return environment
}

// InSource calls try on the sources of an Application until one does not return source.ErrNotHere, and returns that
// source. It goes from the last to the first, since the last source that has an object wins. When it finds none, it
// returns the likeliest source with an error that says why it cannot be sure.
func (g *Graph) InSource(app *snapshot.App, try func(source.Source) error) (GitSource, error) {
	sources := g.Sources(app)
	var unsure []GitSource
	for i := len(sources) - 1; i >= 0; i-- {
		if !sources[i].Files.HasFiles() {
			unsure = append(unsure, sources[i])
		} else if err := try(sources[i].Files); !errors.Is(err, source.ErrNotHere) {
			return sources[i], err
		}
	}
	switch {
	case len(unsure) == 1 && unsure[0].IsChart():
		_, err := unsure[0].Files.Render() // it says what --fetch would bring
		return unsure[0], err
	case len(unsure) == 1:
		return unsure[0], source.ErrNoCheckout
	case len(unsure) > 1:
		return GitSource{},
			fmt.Errorf("any of the %d sources of %s may hold it: %w", len(unsure), app.Key.Name, source.ErrNoCheckout)
	case len(sources) == 0:
		return GitSource{}, fmt.Errorf("%s has no source", app.Key)
	}
	return sources[0], errors.New("the checkout does not produce it; it may be at another revision")
}

// Annotate adds the source's repository, revision and path to a reference.
func (s GitSource) Annotate(ref report.Ref) report.Ref {
	ref.RepoURL = s.RepoURL()
	ref.Revision = s.Spec.Text("targetRevision")
	ref.SourcePath = s.Spec.Text("path")
	if ref.Revision == "" && ref.RepoURL != "" {
		ref.Revision = "HEAD"
	}
	if s.IsChart() {
		ref.SourcePath = s.Spec.Text("chart")
	}
	return ref
}

// SourceOf returns the source that the files of a checkout belong to, when they are used in rendering this source. That
// is this source, one that provides its value files, or a chart or a base that it depends on.
func (s GitSource) SourceOf(app *snapshot.App, of *checkout.Checkout) GitSource {
	from, _ := of.Download()
	if from.Chart == "" {
		for _, other := range append([]argocd.Source{s.Source}, app.Sources()...) {
			sameRevision := from.Revision == "" || from.Revision == other.TargetRevision()
			if !other.IsChart() && of.Serves(other.RepoURL()) && sameRevision {
				return GitSource{other, s.Files}
			}
		}
	}
	spec := object.Object{"repoURL": from.RepoURL, "targetRevision": from.Revision, "chart": from.Chart}
	return GitSource{argocd.Source{Spec: spec}, s.Files}
}

// InGit lists where an Application's source writes a field of one of its objects. The last place wins.
func (g *Graph) InGit(app *snapshot.App, key object.Key, field object.Path) []Origin {
	var places []source.Place
	from, err := g.InSource(app, func(s source.Source) (err error) {
		places, err = s.Locate(key, field)
		return err
	})
	base := Origin{Ref: from.Annotate(Ref(key, field))}
	if values := from.Files.ValuesSources(); len(places) == 0 && len(values) > 0 {
		base.Doubt = WhichHelmValue
		base.Note = "Helm takes values from these, and the first wins: " + strings.Join(values, ", ")
		if errors.Is(err, source.ErrNeedsFetch) {
			base.Note += "; --fetch would download the chart, and tell which"
		}
	} else if err != nil && !errors.Is(err, source.ErrNoCheckout) {
		base.Note = err.Error()
	}
	if len(places) == 0 {
		return []Origin{base}
	}
	return from.origins(app, Ref(key, field), places)
}

// HelmValue lists where each of an Application's charts sets a value. Within a chart, the last place wins.
func (g *Graph) HelmValue(app *snapshot.App, key object.Path) (found []Origin, isHelm bool, err error) {
	for _, from := range g.Sources(app) {
		places, isChart, failure := from.Files.LocateValue(key)
		if isChart {
			isHelm = true
			err = cmp.Or(err, failure)
			found = append(found, from.origins(app, report.Ref{}, places)...)
		}
	}
	return found, isHelm, err
}

// origins describes the places of a source that write one field or value, in the order in which they apply.
func (s GitSource) origins(app *snapshot.App, of report.Ref, places []source.Place) []Origin {
	refs := make([]Origin, len(places))
	for i, place := range places {
		if place.SpecPath != nil {
			refs[i].Ref = Ref(app.Key, s.Path.Join(place.SpecPath))
		} else {
			refs[i].Ref = s.SourceOf(app, place.Checkout).Annotate(of)
		}
		refs[i].File = place.File
		refs[i].Line = place.Line
		refs[i].Note = place.Note
		refs[i].Written = place
		refs[i].Overridden = place.Value != nil && i < len(places)-1
	}
	return refs
}
