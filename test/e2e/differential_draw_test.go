//go:build e2e

package e2e

import (
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

//go:embed testdata/differential-shapes.yaml
var shapesText string

type shapeBook struct {
	Shapes     []shape
	Definition map[string]any
}

type shape struct {
	Resource string
	Object   map[string]any
}

func readShapes(group string) (book shapeBook, err error) {
	return book, yaml.Unmarshal([]byte(strings.ReplaceAll(shapesText, "GROUP", group)), &book)
}

// dice answers each question by a hash, so that one answer does not shift the others.
type dice string

func (d dice) roll(question string, sides int) int {
	sum := sha256.Sum256([]byte(string(d) + " " + question))
	return int(binary.BigEndian.Uint32(sum[:]) >> 1 % uint32(sides))
}

func choose[T any](d dice, question string, options ...T) T {
	return options[d.roll(question, len(options))]
}

// revision draws an object that agrees with others of the same base, but for a share of its choices.
type revision struct {
	name      string
	base, own dice
	percent   int
}

func (r revision) roll(question string, sides int) int {
	if r.own.roll("departs "+question, 100) < r.percent {
		return r.own.roll(question, sides)
	}
	return r.base.roll(question, sides)
}

func (r revision) draw(path string, shape any) any {
	switch shape := shape.(type) {
	case string:
		return strings.ReplaceAll(shape, "NAME", r.name)
	case []any:
		items := []any{}
		for i, item := range shape {
			items = append(items, r.draw(path+"/"+strconv.Itoa(i), item))
		}
		return items
	case map[string]any:
		if options, ok := shape["oneOf"].([]any); ok {
			return r.draw(path+"|", options[r.roll("which "+path, len(options))])
		}
		if options, ok := shape["someOf"].([]any); ok {
			return r.drawSome(path, options)
		}
		return r.drawFields(path, shape)
	}
	return shape
}

func (r revision) drawSome(path string, options []any) []any {
	items := []any{}
	for i, option := range options {
		if at := path + "/" + strconv.Itoa(i); r.roll("has "+at, 3) > 0 {
			items = append(items, r.draw(at, option))
		}
	}
	if r.roll("order "+path, 4) == 0 {
		slices.Reverse(items)
	}
	return items
}

func (r revision) drawFields(path string, shape map[string]any) map[string]any {
	fields := map[string]any{}
	for key, field := range shape {
		name, optional := strings.CutSuffix(key, "?")
		value := r.draw(path+"/"+name, field)
		_, isMap := value.(map[string]any)
		_, isList := value.([]any)
		// Argo CD renders nothing of a source in which one label or annotation is null.
		nullable := !strings.HasSuffix(path, "/labels") && !strings.HasSuffix(path, "/annotations")
		switch presence := r.roll("has "+path+"/"+name, 30); {
		case !optional || presence < 17:
			fields[name] = value
		case presence == 17 && nullable:
			fields[name] = nil
		case presence == 18 && isMap:
			fields[name] = map[string]any{}
		case presence == 18 && isList:
			fields[name] = []any{}
		}
	}
	return fields
}

// specimen is one case: an object's history, its next manifest, and how that is synced. All follow from the seed.
type specimen struct {
	seed int
	dice
	shape   shape
	options string
	// respects is RespectIgnoreDifferences, which only a whole Application can have.
	respects bool

	// base is the dice of the first manifest that the API server takes.
	base          dice
	history       []string
	target        *unstructured.Unstructured
	rule          map[string]any
	before, after *unstructured.Unstructured
	failure       string
}

func newSpecimen(book shapeBook, seed int) *specimen {
	d := dice(strconv.Itoa(seed))
	return &specimen{
		seed: seed, dice: d, shape: choose(d, "shape", book.Shapes...), respects: d.roll("respects", 3) == 0,
		options: choose(d, "options", "", "", "", "", "ServerSideApply=true", "ServerSideApply=true",
			"ServerSideApply=true", "ServerSideApply=true", "Replace=true", "Replace=true", "Replace=true,Force=true",
			"Force=true"),
	}
}

func (c *specimen) name() string { return fmt.Sprintf("case-%d", c.seed) }

func (c *specimen) manifest(label string, percent int) *unstructured.Unstructured {
	r := revision{name: c.name(), base: c.base, own: c.dice + dice(label), percent: percent}
	return &unstructured.Unstructured{Object: r.drawFields("", c.shape.Object)}
}

// drawTarget is the next commit, which often leaves the manifest as it was.
func (c *specimen) drawTarget() {
	c.target = c.manifest("target", choose(c.dice, "commit", 0, 10, 20, 40))
	if c.options != "" {
		annotate(c.target, "argocd.argoproj.io/sync-options", c.options)
	}
}

func annotate(o *unstructured.Unstructured, name, value string) {
	annotations := map[string]string{name: value}
	maps.Copy(annotations, o.GetAnnotations())
	o.SetAnnotations(annotations)
}

// drawRule ignores a manager, or some of the fields that either side has.
func (c *specimen) drawRule() {
	if !c.respects && c.roll("ignores", 3) > 0 {
		return
	}
	c.rule = map[string]any{
		"group": c.target.GroupVersionKind().Group, "kind": c.target.GetKind(), "name": c.name(),
	}
	places := slices.Concat(placesIn(place{}, c.target.Object), placesIn(place{}, essence(c.before)))
	if len(places) == 0 || c.roll("by manager", 4) == 0 {
		c.rule["managedFieldsManagers"] = []string{choose(c.dice, "manager", editors...)}
		return
	}
	var pointers, expressions []string
	for i := range 3 {
		chosen := choose(c.dice, fmt.Sprint("place ", i), places...)
		pointers, expressions = append(pointers, chosen.pointer), append(expressions, chosen.jq)
	}
	if c.roll("by jq", 2) == 0 {
		c.rule["jqPathExpressions"] = expressions
	} else {
		c.rule["jsonPointers"] = pointers
	}
}

type place struct{ pointer, jq string }

// placesIn leaves out what names an object or a list item, and what differs from one run to the next.
func placesIn(at place, value any) (places []place) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if slices.Contains([]string{"apiVersion", "kind", "name", "namespace", "port", "containerPort",
				"mountPath"},
				name) || strings.Contains(name, "argoproj.io/") || name == "app.kubernetes.io/instance" {
				continue
			}
			child := place{at.pointer + "/" + strings.ReplaceAll(name, "/", "~1"), fmt.Sprintf("%s.%q?", at.jq, name)}
			if child.pointer != "/metadata" {
				places = append(places, child)
			}
			places = append(places, placesIn(child, value[name])...)
		}
	case []any:
		for i, item := range value {
			child := place{fmt.Sprintf("%s/%d", at.pointer, i), at.jq + "[]?"}
			if fields, _ := item.(map[string]any); fields["name"] != nil {
				child.jq += fmt.Sprintf(" | select(.name == %q) | ", fields["name"])
			}
			places = append(places, placesIn(child, item)...)
		}
	}
	return places
}
