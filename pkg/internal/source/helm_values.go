package source

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// ValuesSources names where a Helm source takes its values from. The first wins. It needs no
// checkout and no helm, and is empty for other kinds of source.
func (s Source) ValuesSources() []string {
	set, _ := s.settings() // on error, only Type can tell that it is Helm
	if set.toolName() != "Helm" {
		return nil
	}
	options := helm{set}.options()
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
	// files and inline are the Application's own, and the later wins. inline has one site at most.
	files, inline []site
	parameters    site
	merged        object.Object
}

func (h helm) values() (values, error) {
	v := values{parameters: h.setting("helm", "parameters"), merged: object.Object{}}
	v.defaults, _ = fileSite(h.source.Checkout, path.Join(h.dir, "values.yaml")) // a chart need not have one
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
	subcharts, _ := fs.ReadDir(h.source.Checkout.FS(), path.Join(h.dir, "charts")) // often absent
	for _, subchart := range subcharts {
		if found, err := fileSite(h.source.Checkout,
			path.Join(h.dir, "charts", subchart.Name(), "values.yaml")); err == nil {
			v.merged[subchart.Name()] = map[string]any(found.fields())
		}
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

// write makes an edit of the merged values where the Application already sets that key, or else in
// the highest place that it has.
func (v values) write(edit object.Edit) []proposal {
	note := "Helm value " + parameterName(edit.Path)
	text, isText := edit.Value.(string)
	parameter := map[string]any{
		"name": parameterName(edit.Path), "value": strings.ReplaceAll(scalarText(edit.Value), "$", "$$"),
	}
	if entry, found := v.parameter(edit.Path); found {
		set := object.Edit{Path: object.At("value"), Value: parameter["value"]}
		if edit.Verb == object.Remove {
			return []proposal{entry.propose(note, object.RemoveAt(nil))}
		}
		return []proposal{entry.propose(note, set),
			entry.propose(note, set, object.SetTo(object.At("forceString"), isText))}
	}
	// A list replaces the whole of the one below it.
	unit, inList := edit.Path.FirstList()
	if !inList {
		unit = edit.Path
	}
	own := slices.Concat(v.files[max(len(v.files)-1, 0):], v.inline)
	for _, tree := range slices.Backward(own) {
		if tree.fields().Has(unit) {
			return v.writeIn(tree, unit, edit, note)
		}
	}
	switch hasParameters := len(v.parameters.items()) > 0; {
	case hasParameters && edit.Verb == object.Set && !inList && isScalar(edit.Value):
		if _, err := strconv.Atoi(text); err == nil ||
			slices.Contains([]string{"true", "false", "null"}, strings.ToLower(text)) {
			parameter["forceString"] = true
		}
		return []proposal{v.parameters.propose(note, object.AppendTo(nil, parameter))}
	case len(own) > 0:
		return v.writeIn(own[len(own)-1], unit, edit, note)
	case hasParameters || v.defaults.file == "":
		return v.writeIn(site{path: object.At("helm", "valuesObject")}, unit, edit, note)
	}
	proposals := v.writeIn(v.defaults, unit, edit, note)
	for i := range proposals {
		proposals[i].caution = sharedChart(v.defaults.file)
	}
	return proposals
}

func sharedChart(file string) string {
	return file + " is part of the chart, so this changes every Application that uses it"
}

// writeIn edits one tree. unit is the part of the key that the tree sets as a whole.
func (v values) writeIn(tree site, unit object.Path, edit object.Edit, note string) []proposal {
	var proposals []proposal
	if tree.fields().Has(unit) {
		proposals = append(proposals, tree.propose(note, edit))
		if edit.Verb != object.Remove {
			return proposals
		}
	}
	after, err := v.merged.Apply(edit)
	if err != nil {
		return proposals
	}
	value, _ := after.Get(unit) // null takes away what a lower source sets
	return append(proposals, tree.propose(note, object.Edit{Path: unit, Value: value}))
}

func isScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any, nil:
		return false
	}
	return true
}
