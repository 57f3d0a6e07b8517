package appset

import (
	"errors"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Failure returns the first error in generating or rendering, which stalls the whole set.
func (r *Rendering) Failure() error {
	for _, member := range r.Applications {
		if _, err := member.Render(); err != nil {
			return err
		}
	}
	return r.Err
}

// BrokenTemplate finds the first template expression that fails, with the parameters of any Application.
func (r *Rendering) BrokenTemplate() (at object.Path, err error) {
	if errors.Is(r.Err, ErrPastLimit) && len(r.unnamed) == 0 {
		return argocd.PathGenerators, r.Err
	}
	for _, member := range append(r.WithPlaceholders(), r.unnamed...) {
		for _, part := range []object.Path{argocd.PathTemplate, r.generatorPath(member.Generator).Child("template"),
			argocd.PathTemplatePatch} {
			object.Walk(r.Set.Doc.ValueAt(part).Data, func(below object.Path, value any) {
				overridden := part.Equal(argocd.PathTemplate) &&
					!object.Equal(r.template(member.Generator).ValueAt(below).Data, value)
				if text, isText := value.(string); isText && err == nil && !overridden {
					if _, failure := member.expand(text); failure != nil && !errors.Is(failure, errNotInferred) {
						at, err = part.Join(below), failure
					}
				}
			})
		}
		if _, failure := member.Patch(); err == nil && failure != nil && !member.Inferred {
			at, err = argocd.PathTemplatePatch, errors.New("what the templatePatch renders is not a YAML map")
		}
	}
	return at, err
}

// Repeats reports whether the set generates a name more than once.
func (r *Rendering) Repeats(name string) bool { return slices.Contains(r.repeated, name) }
