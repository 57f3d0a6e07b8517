package helm

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/tool"
)

// ValuesSources names where a source takes its values from. The first wins.
func ValuesSources(set tool.Settings) []string {
	options := Release{Settings: set}.options()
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

// WithValuesSources adds to an error the list from ValuesSources, so that the user knows where to look.
func WithValuesSources(err error, sources []string) error {
	if len(sources) == 0 {
		return err
	}
	return fmt.Errorf("%w: %w; the values come from, highest precedence first: %s", tool.ErrValueUnknown, err,
		strings.Join(sources, ", "))
}

// values is all the values of a release, by where they are written.
type values struct {
	// defaults is the chart's values.yaml. It is unset when there is none.
	defaults tool.Site
	// subcharts has each subchart's values.yaml, by the subchart's key in the values.
	subcharts map[string]tool.Site
	// files are the Application's value files. The last wins.
	files []tool.Site
	// inline is helm.valuesObject or helm.values, so it has one site at most.
	inline     []tool.Site
	parameters tool.Site
	// merged is what the templates see.
	merged object.Object

	// fallback is where a new value goes if the Application has no place of its own, and the chart cannot be edited.
	fallback tool.Site
	// These are the source's Generated, ForAll and Shared.
	generated, forAll bool
	shared            func(in *checkout.Checkout, file string) bool
}

// values reads the values from all their sources, and merges them.
func (h Release) values() (values, error) {
	v := values{
		parameters: h.Setting("helm", "parameters"),
		fallback:   h.Setting("helm", "valuesObject"),
		subcharts:  map[string]tool.Site{},
		merged:     object.Object{},
		shared:     h.Source.Shared,
		generated:  h.Source.Generated,
		forAll:     h.Source.ForAll,
	}
	if h.Chart.Checkout != nil {
		v.defaults, _ = h.Chart.File("values.yaml")     // a chart need not have one
		subcharts, _ := dependencies(h.Source, h.Chart) // the rendering reports the error
		for _, sub := range subcharts {
			if sub.Checkout != nil {
				v.subcharts[sub.key], _ = sub.File("values.yaml")
				v.merged[sub.key] = map[string]any(v.subcharts[sub.key].Fields())
			}
		}
	}
	for _, layer := range h.KustomizeValues {
		// valuesInline has a path in its file, and is where a value goes if there is no other place.
		if layer.Path != nil {
			v.fallback = layer
		}
		if layer.Value != nil {
			v.files = append(v.files, layer)
		}
	}
	files, err := h.valueFiles()
	if err != nil {
		return v, err
	}
	for _, file := range files {
		if found, err := tool.FileSite(file.checkout, file.name); err == nil {
			v.files = append(v.files, found)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return v, err
		}
	}
	if h.options().ValuesObject != nil {
		v.inline = []tool.Site{h.Setting("helm", "valuesObject")}
	} else if h.options().Values != "" {
		documents, err := h.Setting("helm", "values").Embedded()
		if err != nil {
			return v, err
		}
		v.inline = documents[:1]
	}
	for _, layer := range v.layers() {
		v.merged = mergeValues(v.merged, layer.Fields())
	}
	for _, parameter := range h.options().Parameters {
		merged, err := v.merged.Apply(object.SetTo(parameterKey(parameter.Name), h.Expand(parameter.Value)))
		if err == nil {
			v.merged = merged
		}
	}
	return v, nil
}

// layers lists the maps of values: the chart's defaults, the files, and the inline values. The last wins.
func (v values) layers() []tool.Site {
	return slices.Concat([]tool.Site{v.defaults}, v.files, v.inline)
}

// mergeValues lays high over low, map by map, as Helm does.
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

// LocateValue lists the places that set a Helm value. The last wins.
func (h Release) LocateValue(key object.Path) ([]tool.Place, error) {
	v, err := h.values()
	if err != nil {
		return nil, err
	}
	return v.places(key), nil
}

// places lists the sources that set a key. The last wins.
func (v values) places(key object.Path) []tool.Place {
	var places []tool.Place
	note := "Helm value " + parameterName(key)
	if sub := v.subcharts[key[0].Name]; sub.File != "" && sub.Fields().Has(key[1:]) {
		places = append(places, sub.At(key[1:]).Place(note))
	}
	for _, layer := range v.layers() {
		if layer.Fields().Has(key) {
			places = append(places, layer.At(key).Place(note))
		}
	}
	if entry, found := v.parameter(key); found {
		place := entry.Child("value").Place(note)
		place.Key = key
		places = append(places, place)
	}
	return places
}

// withValuesSources is WithValuesSources for this release. A kustomization's chart takes no values from the source.
func (h Release) withValuesSources(err error) error {
	if h.KustomizeValues != nil {
		return err
	}
	return WithValuesSources(err, ValuesSources(h.Settings))
}
