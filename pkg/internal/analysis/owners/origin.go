package owners

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Origin is a place that a value passes.
type Origin struct {
	report.Ref
	Doubt Doubt
}

// Doubt says why a value cannot be followed behind a place.
type Doubt int

// The doubts.
const (
	Certain Doubt = iota
	Unknown
	// WhichHelmValue is a chart in which the value that sets the field was not found.
	WhichHelmValue
)

// Refs lists the places as a report holds them.
func Refs(origins []Origin) []report.Ref {
	refs := make([]report.Ref, len(origins))
	for i, origin := range origins {
		refs[i] = origin.Ref
		refs[i].Note = map[Doubt]string{Unknown: "unknown: ", WhichHelmValue: "likely; "}[origin.Doubt] + origin.Note
	}
	return refs
}

// Origin lists each place that a field of an Application or an ApplicationSet passes, from its
// source down.
func (g *Graph) Origin(key object.Key, field object.Path) []Origin {
	return append(g.above(key, field, nil), Origin{Ref: Ref(key, field)})
}

// Rendered lists the places behind a field of an object that an Application deploys.
func (g *Graph) Rendered(app *snapshot.App, key object.Key, field object.Path) []Origin {
	return g.rendered(app, key, field, nil)
}

// above lists the places behind a field. passed ends the cycle of an Application that manages itself.
func (g *Graph) above(key object.Key, field object.Path, passed []object.Key) []Origin {
	switch owner := g.Owner(key); {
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
	return Origin{ref, Unknown}
}

func (g *Graph) rendered(parent *snapshot.App, key object.Key, field object.Path, passed []object.Key) []Origin {
	g.ReadObject(parent, key)
	if slices.ContainsFunc(parent.Resources, func(r snapshot.Resource) bool {
		return r.Key == key && r.Target != nil && !r.Target.Has(field)
	}) {
		return nil
	}
	places := g.InGit(parent, key, field)
	// A Helm parameter or a Kustomize override is in the parent's spec, which has owners of its own.
	if won := places[len(places)-1]; won.Kind == argocd.KindApplication && won.Name == parent.Key.Name &&
		won.RepoURL == "" {
		if owners := g.above(parent.Key, object.FromPointer(won.Path), passed); len(owners) > 0 {
			return append(owners, won)
		}
	}
	return places
}

func (g *Graph) generated(app *snapshot.App, field object.Path, passed []object.Key) []Origin {
	set := g.SetOf(app)
	place, err := g.written(app.Key, field)
	member, _ := g.Generated(app)
	if err == nil && place.Key == app.Key {
		return nil
	} else if err == nil {
		err = member.Confirm(app.Doc, field)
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
	for _, input := range member.Inputs(field) {
		if input.Selects {
			selectors = append(selectors, parameter(input))
		} else {
			origin = append(origin, g.input(set.Key, member, input, passed)...)
		}
	}
	writer := Origin{Ref: g.Ref(place)}
	switch written := set.Doc.ValueAt(place.Path); {
	case place.Inner != nil && len(selectors) > 0:
		writer.Note += ", which applies because of " + strings.Join(selectors, " and ")
	case place.Inner != nil:
	case !written.Present && !app.Doc.Has(field):
		writer.Note = "not set; this is where it would go"
	case !written.Present && field.HasPrefix(object.At("metadata", "finalizers")):
		writer.Note = "the controller's default, since the template lists none"
	case !written.Present:
		writer = unknown(writer.Ref, "the template has no such key, so a templated key may be what adds it")
	case len(origin) == 0 && member.Inferred && argocd.Templated(written.Data):
		origin = append(origin,
			unknown(g.Ref(Place{Key: set.Key, Path: member.GeneratorPath()}), member.WhyUnrunnable()))
	}
	return append(origin, writer)
}

func parameter(input appset.Input) string {
	name := input.Param.String()
	if len(input.Param) == 1 {
		name = input.Param.Last() // the default engine's names hold dots
	}
	return fmt.Sprintf("parameter %s = %s", strings.TrimPrefix(name, "."), object.JSON(input.Value))
}

func (g *Graph) input(set object.Key, member *appset.Generated, input appset.Input, passed []object.Key) []Origin {
	var owners []Origin
	ref := Ref(input.Holder, input.Path)
	switch {
	case input.File != nil:
		ref = FileRef(set, member, input.File)
	case input.Holder == set && input.Path == nil:
		ref = g.Ref(Place{Key: set, Path: member.GeneratorPath()})
	case input.Holder == set:
		// g.Ref gives the set's own file. A chart's value is a place apart, and comes before it.
		if ref = g.Ref(Place{Key: set, Path: input.Path}); ref.RepoURL == "" {
			owners = g.above(set, input.Path, passed)
		}
	}
	if ref.Note = parameter(input); member.Inferred {
		ref.Note += ", read off the live Application; " + member.WhyUnrunnable()
	}
	return append(owners, Origin{Ref: ref})
}

// FileRef points into a file that a member's git generator reads.
func FileRef(set object.Key, member *appset.Generated, file *appset.File) report.Ref {
	ref := Ref(set, member.GeneratorPath())
	ref.RepoURL, ref.Revision, ref.File, ref.Line = file.RepoURL, file.Revision, file.Name, file.Line()
	return ref
}
