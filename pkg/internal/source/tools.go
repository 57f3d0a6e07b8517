package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/directory"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/helm"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/kustomize"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/tool"
)

// kinds lists the tools. Of those that a spec configures, the first wins. Of those whose markers a folder has, the
// last wins, so that a kustomization beside a Chart.yaml is built with Kustomize, as in Argo CD.
var kinds = []tool.Kind{helm.Kind, kustomize.Kind, directory.Kind}

// pluginType is the type of a source that a config management plugin renders.
const pluginType = "Plugin"

// typeOf returns a source's type, as status.sourceType spells it.
func typeOf(set tool.Settings) string {
	if set.Source.Type != "" {
		return set.Source.Type
	}
	if set.Plugin != nil {
		return pluginType
	}
	if configured := configuredKinds(set); len(configured) > 0 {
		return configured[0].Name
	}
	return detectedKind(set).Name
}

// configuredKinds lists the tools that the spec has settings for.
func configuredKinds(set tool.Settings) []tool.Kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind tool.Kind) bool { return !kind.Configured(set) })
}

// detectedKind returns the tool that the source's files are made for.
func detectedKind(set tool.Settings) tool.Kind {
	isPresent := func(marker string) bool {
		return set.Source.Checkout != nil && tool.IsFile(set.Source.Checkout, path.Join(set.Dir, marker))
	}
	for _, kind := range slices.Backward(kinds) {
		if slices.ContainsFunc(kind.Markers, isPresent) {
			return kind
		}
	}
	if set.Source.IsPackaged() {
		return helm.Kind
	}
	return directory.Kind
}

// kindNamed returns the tool for a type of source. For an unknown type it returns Directory, and false.
func kindNamed(sourceType string) (tool.Kind, bool) {
	for _, kind := range kinds {
		if kind.Name == sourceType {
			return kind, true
		}
	}
	return directory.Kind, false
}

// hasType reports whether a tool renders the source.
func (s Source) hasType(kind tool.Kind) bool {
	set, _ := s.settings() // on error, only Type can tell
	return typeOf(set) == kind.Name
}

// newTool returns the tool that renders the source.
func (s Source) newTool() (tool.Tool, error) {
	set, err := s.settings()
	if err != nil {
		return nil, err
	}
	sourceType := typeOf(set)
	kind, known := kindNamed(sourceType)
	switch {
	case sourceType == pluginType:
		return nil, errors.New("the source is rendered by a config management plugin, which cannot be run here")
	case len(configuredKinds(set)) > 1:
		return nil, errors.New("the source has settings for more than one tool, and Argo CD refuses to choose")
	case s.IsPackaged():
		return helm.Kind.New(set)
	case set.Path == "" && set.Ref != "":
		return valuesOnly{directory.Folder{Settings: set}}, nil
	case s.Checkout == nil:
		return nil, set.Source.NoCheckoutError()
	case errors.Is(errOfFolder(s.Checkout, set.Dir), checkout.ErrIncomplete):
		return nil, errOfFolder(s.Checkout, set.Dir)
	case !tool.IsDir(s.Checkout, set.Dir):
		return nil, fmt.Errorf("the checkout has no folder %s", set.Dir)
	case !known:
		return nil, fmt.Errorf("sources of type %s cannot be rendered here", sourceType)
	}
	return kind.New(set)
}

func errOfFolder(in *checkout.Checkout, dir string) error {
	_, err := fs.Stat(in.FS(), dir)
	return err
}

// valuesOnly is a source with a ref and no path. It renders nothing, and only provides value files to other sources.
type valuesOnly struct{ directory.Folder }

func (valuesOnly) Render(context.Context) ([]manifests.Document, error) { return nil, nil }

func (s Source) settings() (tool.Settings, error) { return s.forTool().Settings() }

// forTool returns the source as the tools see it. They have their own type because they cannot import this package.
func (s Source) forTool() tool.Source {
	converted := tool.Source{
		Spec:         s.Spec,
		Checkout:     s.Checkout,
		Refs:         s.Refs,
		Type:         s.Type,
		Environment:  s.Environment,
		Generated:    s.Generated,
		FetchFailure: s.FetchFailure,
		Shared:       s.Shared,
		Preferences:  s.Preferences,
		Outputs:      s.outputs,
		Variant:      s.variant,
		ChartEntry:   s.chartEntry,
	}
	if s.Renderer != nil {
		converted.Renderer = toolRenderer{s.Renderer}
	}
	return converted
}

// fromTool is the reverse of forTool.
func fromTool(s tool.Source, renderer Renderer) Source {
	return Source{
		Spec:         s.Spec,
		Checkout:     s.Checkout,
		Refs:         s.Refs,
		Type:         s.Type,
		Environment:  s.Environment,
		Renderer:     renderer,
		Generated:    s.Generated,
		FetchFailure: s.FetchFailure,
		Shared:       s.Shared,
		Preferences:  s.Preferences,
		variant:      s.Variant,
		chartEntry:   s.ChartEntry,
	}
}

// toolRenderer is a Renderer as a tool.Renderer.
type toolRenderer struct{ Renderer }

func (r toolRenderer) Render(s tool.Source) ([]manifests.Document, error) {
	return r.Renderer.Render(fromTool(s, r.Renderer))
}
