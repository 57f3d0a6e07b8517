package appset

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

var (
	action = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// plainAction only prints one parameter: {{ .a.b }}, or {{ a.b }} for the default engine.
	plainAction = regexp.MustCompile(`^\{\{-?\s*(\.?[\w./\[\]-]*[\w\]])\s*-?\}\}$`)
)

// infer reads parameters off a live Application, under whichever unrunnable generator's template
// fits it best.
func (r *Rendering) infer(live *argocd.Application) *Generated {
	var best *Generated
	fewest := 0
	for _, generator := range slices.Sorted(maps.Keys(r.Unrunnable)) {
		member := &Generated{
			Name: live.Key.Name, Generator: generator, Params: Params{}, Inferred: true, rendering: r,
			seen: map[string]string{},
		}
		misfits := 0
		object.Walk(r.template(generator), func(path object.Path, written any) {
			if !member.learn(written, live.Doc.ValueAt(path).Data) {
				misfits++
			}
		})
		if best == nil || misfits < fewest {
			best, fewest = member, misfits
		}
	}
	return best
}

// learn notes what one template value shows, and reports whether the live value fits it.
func (m *Generated) learn(written, live any) bool {
	text, _ := written.(string)
	value, isText := live.(string)
	actions := action.FindAllString(text, -1)
	if len(actions) == 0 || !isText || text == value {
		return object.Equal(written, live)
	}
	literals := action.Split(text, -1)
	for i := range literals {
		literals[i] = regexp.QuoteMeta(literals[i])
	}
	match := func(hole string) []string {
		pattern, err := regexp.Compile("(?s)^" + strings.Join(literals, hole) + "$")
		if err != nil {
			return nil
		}
		return pattern.FindStringSubmatch(value)
	}
	greedy := match("(.*)")
	plain := !slices.ContainsFunc(actions, func(a string) bool {
		return !plainAction.MatchString(a) || strings.Contains(a, " end")
	})
	if greedy == nil && plain {
		return false
	}
	m.seen[text] = value
	// "a-b-c" under "{{x}}-{{y}}" splits two ways, and neither is evidence.
	if plain && slices.Equal(greedy, match("(.*?)")) {
		for i, written := range actions {
			m.setParam(plainAction.FindStringSubmatch(written)[1], greedy[i+1])
		}
	}
	return true
}

func (m *Generated) setParam(name, value string) {
	path := object.At(name)
	if m.rendering.Set.Spec.GoTemplate {
		if !strings.HasPrefix(name, ".") {
			return // a function or a keyword
		}
		path = object.At(strings.Split(name, ".")[1:]...)
	}
	if params, err := object.Object(m.Params).Apply(object.SetTo(path, value)); err == nil {
		m.Params = params
	}
}
