package ignorediff

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/argoproj/argo-cd/v2/util/argo/normalizers"
	"github.com/sirupsen/logrus"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// generator makes objects whose every leaf has its own value, so that a leaf can be recognised
// after the lists around it have shifted.
type generator struct {
	*rand.Rand
	leaves int
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) value(depth int) any {
	switch shape := g.IntN(4); {
	case depth == 0 || shape == 0:
		g.leaves++
		return fmt.Sprintf("leaf-%d", g.leaves)
	case shape == 1:
		items := make([]any, 1+g.IntN(3))
		for i := range items {
			items[i] = g.value(depth - 1)
		}
		return items
	}
	fields := map[string]any{}
	for range 1 + g.IntN(3) {
		fields[pick(g, "name", "port", "a/b", "c.d", "e~f", "0")] = g.value(depth - 1)
	}
	return fields
}

func (g *generator) object() object.Object {
	return object.Object{
		"apiVersion": pick(g, "v1", "apps/v1", "apps/v1", "example.com/v1"),
		"kind":       pick(g, "Deployment", "Deployment", "Service"),
		"metadata":   map[string]any{"name": pick(g, "api", "web"), "namespace": pick(g, "prod", "")},
		"spec":       g.value(4),
	}
}

func (g *generator) rule(o object.Object) argocd.IgnoreRule {
	rule := argocd.IgnoreRule{
		Group: pick(g, "*", "*", "*", "apps", "", "app?", "apps/v1", "{apps,example.com}", "["),
		Kind:  pick(g, "*", "*", "Deployment", "deployment", "De*"),
		Name:  pick(g, "", "", "", "", "api", "*"), Namespace: pick(g, "", "", "", "", "prod"),
	}
	var paths []object.Path
	object.Walk(o["spec"], func(path object.Path, _ any) { paths = append(paths, object.At("spec").Join(path)) })
	for range 1 + g.IntN(3) {
		path := pick(g, paths...)
		path = path[:1+g.IntN(len(path))].Within(o)
		if g.IntN(2) == 0 {
			rule.JSONPointers = append(rule.JSONPointers,
				pick(g, path.Pointer(), path.Pointer(), path.Pointer()[1:], path.Pointer()+"/", path.Pointer()+"/-1"))
		} else {
			rule.JQPathExpressions = append(rule.JQPathExpressions,
				pick(g, path.String(), path.JQ(object.EveryItem), path.JQ(object.SameItem),
					path.String()+", .missing[].x", "del("+path.String()+")"))
		}
	}
	return rule
}

func TestWhatARuleHidesAgreesWithArgoCD(t *testing.T) {
	logrus.SetOutput(io.Discard)
	g := &generator{Rand: rand.New(rand.NewPCG(1, 2))}
	hidden, shown := 0, 0
	for range 4000 {
		o := g.object()
		rule := Rule{IgnoreRule: g.rule(o)}
		normalizer, err := normalizers.NewIgnoreNormalizer([]argocd.IgnoreRule{rule.IgnoreRule}, nil,
			normalizers.IgnoreNormalizerOpts{})
		theirs := o.Clone().Unstructured()
		if err != nil {
			t.Fatalf("%s: %v", object.JSON(rule.IgnoreRule), err)
		}
		_ = normalizer.Normalize(theirs) // the diff only logs an error, and goes on with the object as it is
		survives := map[string]bool{}
		object.Walk(theirs.Object, func(_ object.Path, leaf any) { survives[object.JSON(leaf)] = true })

		var covered []object.Path
		if rule.Selects(o.Key()) {
			covered = Covers(rule.IgnoreRule, o)
		}
		object.Walk(o["spec"], func(path object.Path, leaf any) {
			hides := Under(object.At("spec").Join(path).Within(o), covered)
			if hides == survives[object.JSON(leaf)] {
				t.Fatalf("rule %s\nobject %s\nhides %s: we say %t", object.JSON(rule.IgnoreRule), object.JSON(o),
					path, hides)
			}
			if hides {
				hidden++
			} else {
				shown++
			}
		})
	}
	if hidden < 1000 || shown < 1000 {
		t.Fatalf("the sample is lopsided: %d hidden, %d shown", hidden, shown)
	}
}

func TestNarrowestCoversExactlyItsFields(t *testing.T) {
	o, _ := object.Decode(
		[]byte(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "labels": {"x/y": "1", "z": "2"}},
		"spec": {"containers": [{"name": "a\"$(x)", "env": [{"name": "A", "a-b": 1}]},
			{"name": "b", "env": [{"name": "A", "a-b": 1}]}]}}`))
	paths := []object.Path{object.At("metadata", "labels", "x/y"),
		object.FromPointer("/spec/containers/0/env/0/a-b").Within(o)}
	covered := Covers(Narrowest(o.Key(), paths), o)
	if len(covered) != 2 || !covered[0].Equal(paths[0]) || !covered[1].Equal(paths[1]) {
		t.Fatalf("covers %v, want %v", covered, paths)
	}
}

func TestRunawayExpressionsAreCutOff(t *testing.T) {
	for _, expression := range []string{`def f: f; f`, `select([range(1e12)])`,
		`select(reduce range(60) as $i ("x"; . + .))`} {
		if err := RunJQ(expression, object.Object{"kind": "Pod"}); !errors.Is(err, ErrRunaway) {
			t.Errorf("%s: got %v", expression, err)
		}
	}
}

func TestAnExpressionThatIsSlowOnOneObjectStillRunsOnOthers(t *testing.T) {
	const expression = `.data | select(if .endless then until(false; .) else true end)`
	slow, quick := object.Object{"data": map[string]any{"endless": true}}, object.Object{"data": map[string]any{}}
	if err := RunJQ(expression, slow); !errors.Is(err, ErrRunaway) {
		t.Errorf("on the slow object: %v", err)
	}
	if err := RunJQ(expression, quick); err != nil {
		t.Errorf("on the quick object: %v", err)
	}
}
