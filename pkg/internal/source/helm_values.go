package source

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
)

// ValuesSources names where a Helm source takes its values from. The first wins. It needs no
// checkout and no helm, and is empty for other kinds of source.
func (s Source) ValuesSources() []string {
	if !s.IsHelm() {
		return nil
	}
	set, _ := s.settings() // empty on error
	options := helm{settings: set}.options()
	names := []string{"the chart's values.yaml"}
	for _, file := range options.ValueFiles {
		names = append(names, "value file "+credentials.ReplaceAllString(file, "$1$2"))
	}
	if options.ValuesObject != nil {
		names = append(names, "helm.valuesObject")
	} else if options.Values != "" {
		names = append(names, "helm.values")
	}
	if len(options.Parameters) > 0 {
		names = append(names, "helm.parameters")
	}
	if len(options.FileParameters) > 0 {
		names = append(names, "helm.fileParameters")
	}
	slices.Reverse(names)
	return names
}

// credentials matches a URL's user and query, around the parts that are safe to show.
var credentials = regexp.MustCompile(`^(\w[\w+]*://)(?:[^/@]*@)?([^?]*).*`)

func (s Source) withValuesSources(err error) error {
	sources := s.ValuesSources()
	if len(sources) == 0 {
		return err
	}
	return fmt.Errorf("%w: %w; the values come from, highest precedence first: %s", ErrValueUnknown, err,
		strings.Join(sources, ", "))
}

// values is all that a chart is given.
type values struct {
	// defaults is the chart's values.yaml. It is unset when there is none.
	defaults site
	// subcharts holds the values.yaml of each, by its key.
	subcharts map[string]site
	// fallback is where values go when the Application has none of its own, and the chart is not its to change.
	fallback  site
	generated bool
	shared    func(in *checkout.Checkout, file string) bool
	// files and inline are the Application's own, and the later wins. inline has one site at most.
	files, inline []site
	parameters    site
	merged        object.Object
}

func (h helm) values() (values, error) {
	v := values{
		parameters: h.setting("helm", "parameters"), fallback: h.setting("helm", "valuesObject"),
		subcharts: map[string]site{}, merged: object.Object{}, shared: h.source.Shared, generated: h.source.Generated,
	}
	if h.chart.checkout != nil {
		v.defaults, _ = h.chart.file("values.yaml")       // a chart need not have one
		dependencies, _ := h.source.dependencies(h.chart) // the rendering reports the error
		for _, sub := range dependencies {
			if sub.checkout != nil {
				v.subcharts[sub.key], _ = sub.file("values.yaml")
				v.merged[sub.key] = map[string]any(v.subcharts[sub.key].fields())
			}
		}
	}
	for _, tree := range h.inflated {
		// valuesInline has a path in its file, and is where a value goes if there is no other place.
		if tree.path != nil {
			v.fallback = tree
		}
		if tree.value != nil {
			v.files = append(v.files, tree)
		}
	}
	files, err := h.valueFiles()
	if err != nil {
		return v, err
	}
	for _, file := range files {
		if found, err := fileSite(file.checkout, file.name); err == nil {
			v.files = append(v.files, found)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return v, err
		}
	}
	if h.options().ValuesObject != nil {
		v.inline = []site{h.setting("helm", "valuesObject")}
	} else if h.options().Values != "" {
		documents, err := h.setting("helm", "values").embedded()
		if err != nil {
			return v, err
		}
		v.inline = documents[:1]
	}
	for _, tree := range v.trees() {
		v.merged = mergeValues(v.merged, tree.fields())
	}
	for _, parameter := range h.options().Parameters {
		if merged, err := v.merged.Apply(object.SetTo(parameterKey(parameter.Name), h.expand(parameter.Value))); err ==
			nil {
			v.merged = merged
		}
	}
	return v, nil
}

// trees lists the sources that are maps of values. The last wins.
func (v values) trees() []site { return slices.Concat([]site{v.defaults}, v.files, v.inline) }

func mergeValues(low, high map[string]any) map[string]any {
	merged := maps.Clone(low)
	for name, value := range high {
		below, _ := merged[name].(map[string]any)
		if above, isMap := value.(map[string]any); isMap && below != nil {
			value = mergeValues(below, above)
		}
		merged[name] = value
	}
	return merged
}

var parameterStep = regexp.MustCompile(`\[(\d+)\]|((?:\\.|[^.\[\\])+)`)

// parameterKey reads a name such as `env[0].value` or `labels.example\.com/team`.
func parameterKey(name string) object.Path {
	var key object.Path
	for _, step := range parameterStep.FindAllStringSubmatch(name, -1) {
		if index, err := strconv.Atoi(step[1]); err == nil {
			key = key.Item(index)
		} else {
			key = key.Child(strings.ReplaceAll(step[2], `\`, ""))
		}
	}
	return key
}

func parameterName(key object.Path) string {
	var name strings.Builder
	for _, step := range key {
		if step.InList {
			name.WriteString("[" + step.Name + "]")
		} else {
			name.WriteString("." + strings.NewReplacer(".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`).Replace(step.Name))
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}

// parameter returns the last entry of helm.parameters that sets a key.
func (v values) parameter(key object.Path) (site, bool) {
	for _, entry := range slices.Backward(v.parameters.items()) {
		if parameterKey(entry.child("name").string()).Equal(key) {
			return entry, true
		}
	}
	return site{}, false
}

// places lists the sources that set a key. The last wins.
func (v values) places(key object.Path) []Place {
	var places []Place
	note := "Helm value " + parameterName(key)
	if sub := v.subcharts[key[0].Name]; sub.file != "" && sub.fields().Has(key[1:]) {
		places = append(places, sub.at(key[1:]).place(note))
	}
	for _, tree := range v.trees() {
		if tree.fields().Has(key) {
			places = append(places, tree.at(key).place(note))
		}
	}
	if entry, found := v.parameter(key); found {
		places = append(places, entry.child("value").place(note))
	}
	return places
}

func isScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any, nil:
		return false
	}
	return true
}
