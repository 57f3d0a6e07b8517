package owners

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Origin is one of the places that a value passes on its way from where it is written to where it is used.
type Origin struct {
	report.Ref
	Doubt Doubt
	// Written has the value at the place, if it is in a source. Overridden is set where a later place wins.
	Written    source.Place
	Overridden bool
}

// Doubt says why a value cannot be traced further back than an Origin.
type Doubt int

// The doubts.
const (
	Certain Doubt = iota
	Unknown
	// WhichHelmValue means that the field comes from a chart, and the value that sets it was not found.
	WhichHelmValue
)

// prefix returns the words with which a note admits the doubt.
func (d Doubt) prefix() string {
	switch d {
	case Unknown:
		return "unknown: "
	case WhichHelmValue:
		return "likely; "
	}
	return ""
}

// Refs converts origins to the references of a report.
func Refs(origins []Origin) []report.Ref {
	refs := make([]report.Ref, len(origins))
	for i, origin := range origins {
		refs[i] = origin.Ref
		refs[i].Note = origin.Doubt.prefix() + origin.Note
	}
	return refs
}

// Origin lists each place that a field of an Application or an ApplicationSet passes, from its
// source down.
func (g *Graph) Origin(key object.Key, field object.Path) []Origin {
	return append(g.above(key, field, nil), Origin{Ref: Ref(key, field)})
}

// Rendered lists the places that a field of an Application's object comes from.
func (g *Graph) Rendered(app *snapshot.App, key object.Key, field object.Path) []Origin {
	return g.rendered(app, key, field, nil)
}

// above lists the places in an object's owners that a field comes from. passed lists the objects already visited, since
// an Application may manage itself.
func (g *Graph) above(key object.Key, field object.Path, passed []object.Key) []Origin {
	owner := g.Owner(key)
	switch {
	case slices.Contains(passed, key) || owner.Key == (object.Key{}):
		return nil
	case owner.Unreadable:
		return []Origin{unknown(Ref(owner.Key, nil), "it could not be read")}
	case argocd.IsApplicationSet(owner.Key):
		return g.generated(g.App(key), field, append(passed, key))
	default:
		return g.rendered(g.App(owner.Key), key, field, append(passed, key))
	}
}

func unknown(ref report.Ref, reason string) Origin {
	ref.Note = reason
	return Origin{Ref: ref, Doubt: Unknown}
}

// rendered lists the places in a parent Application's source, or in its spec, that a field comes from.
func (g *Graph) rendered(parent *snapshot.App, key object.Key, field object.Path, passed []object.Key) []Origin {
	g.ReadObject(parent, key)
	lacksField := func(r snapshot.Resource) bool { return r.Key == key && r.Target != nil && !r.Target.Has(field) }
	if slices.ContainsFunc(parent.Resources, lacksField) {
		return nil
	}
	places := g.InGit(parent, key, field)
	// A Helm parameter or a Kustomize override is in the parent's spec, which has owners of its own.
	won := places[len(places)-1]
	inParentSpec := won.Kind == argocd.KindApplication && won.Name == parent.Key.Name && won.RepoURL == ""
	if inParentSpec {
		if owners := g.above(parent.Key, object.FromPointer(won.Path), passed); len(owners) > 0 {
			return append(owners, won)
		}
	}
	return places
}

// generated lists the places in an ApplicationSet, and in its inputs, that a field of a generated Application comes
// from.
func (g *Graph) generated(app *snapshot.App, field object.Path, passed []object.Key) []Origin {
	set := g.SetOf(app)
	place, err := g.written(app.Key, field)
	generated, _ := g.Generated(app)
	if err == nil && place.Key == app.Key {
		return nil
	}
	if err == nil {
		err = generated.Confirm(app.Doc, field)
	}
	if err != nil {
		return []Origin{unknown(Ref(set.Key, nil), err.Error())}
	}
	if field.HasPrefix(argocd.PathAutomated) && g.Install(set.Key).UsesRollingSync(set) {
		strategy := g.Ref(Place{Key: set.Key, Path: object.At("spec", "strategy")})
		strategy.Note = "RollingSync turns automated sync off, whatever the template says"
		return []Origin{{Ref: strategy}}
	}
	var origin []Origin
	var selectors []string
	for _, input := range generated.Inputs(field) {
		if input.Selects {
			selectors = append(selectors, parameter(input))
		} else {
			origin = append(origin, g.input(set.Key, generated, input, passed)...)
		}
	}
	writer := Origin{Ref: g.Ref(place)}
	written := set.Doc.ValueAt(place.Path)
	switch {
	case place.Inner != nil && len(selectors) > 0:
		writer.Note += ", which applies because of " + strings.Join(selectors, " and ")
	case place.Inner != nil:
	// The note already says where in the templatePatch it is.
	case !written.Present && !app.Doc.Has(field):
		writer.Note = "not set; this is where it would go"
	case !written.Present && field.HasPrefix(object.At("metadata", "finalizers")):
		writer.Note = "the controller's default, since the template lists none"
	case !written.Present:
		writer = unknown(writer.Ref, "the template has no such key, so a templated key may be what adds it")
	case len(origin) == 0 && generated.Inferred && argocd.Templated(written.Data):
		origin = append(origin,
			unknown(g.Ref(Place{Key: set.Key, Path: generated.GeneratorPath()}), generated.WhyUnrunnable()))
	}
	return append(origin, writer)
}

// parameter describes a generator's parameter and its value, for a note.
func parameter(input appset.Input) string {
	name := input.Param.String()
	if len(input.Param) == 1 {
		name = input.Param.Last() // the default engine's names hold dots
	}
	return fmt.Sprintf("parameter %s = %s", strings.TrimPrefix(name, "."), object.JSON(input.Value))
}

// input lists the places that one of a generator's parameters comes from.
func (g *Graph) input(set object.Key, generated *appset.Generated, input appset.Input, passed []object.Key) []Origin {
	var owners []Origin
	ref := Ref(input.WrittenIn, input.Path)
	switch {
	case input.File != nil:
		ref = FileRef(set, generated, input.File)
	case input.WrittenIn == set && input.Path == nil:
		ref = g.Ref(Place{Key: set, Path: generated.GeneratorPath()})
	case input.WrittenIn == set:
		// Without a repository, the ApplicationSet's own value comes from further up, such as a chart's value.
		ref = g.Ref(Place{Key: set, Path: input.Path})
		if ref.RepoURL == "" {
			owners = g.above(set, input.Path, passed)
		}
	}
	ref.Note = parameter(input)
	if generated.Inferred {
		ref.Note += ", read off the live Application; " + generated.WhyUnrunnable()
	}
	return append(owners, Origin{Ref: ref})
}

// FileRef points into a file that the git generator of a generated Application reads.
func FileRef(set object.Key, generated *appset.Generated, file *appset.File) report.Ref {
	ref := Ref(set, generated.GeneratorPath())
	ref.RepoURL = file.RepoURL
	ref.Revision = file.Revision
	ref.File = file.Name
	ref.Line = file.Line()
	return ref
}
