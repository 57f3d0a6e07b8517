package source

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

// lineage is the way that one object takes through the kustomizations.
type lineage struct {
	kustomize
	built object.Object
	// origin is the manifest or generator entry that the object starts as. It may be unknown.
	origin    site
	generated bool
	// chart is set when the object comes from an entry of helmCharts.
	chart inflation
	// layers are the kustomizations that it passes, in order. The last is the Application's.
	layers []layer
}

type layer struct {
	site
	dir string
}

func (k kustomize) lineageOf(built object.Object) (lineage, error) {
	l := lineage{kustomize: k, built: built}
	top, err := k.layerAt(k.dir)
	if err != nil {
		return l, err
	}
	file, generated := k.originFile(built.Key())
	l.generated = generated
	if chart, inflated := inflationOf(file); inflated {
		l.chart, file = chart, kustomizationFile(k.source.Checkout, chart.Dir)
	}
	if l.layers = l.layersTo(file, top, map[string]bool{}); l.layers == nil {
		l.layers = append(l.components(top, map[string]bool{}), top)
	}
	l.origin = l.originIn(file)
	return l, nil
}

// originFile asks Kustomize which file holds or generates an object. It is "" when it cannot say.
func (k kustomize) originFile(key object.Key) (file string, generated bool) {
	documents, _ := k.source.Renderer.Render(k.source.as(withOrigins)) // none on error
	for _, document := range documents {
		var origin resource.Origin
		if document.Object.Key() == key &&
			yaml.Unmarshal([]byte(document.Object.Annotation("config.kubernetes.io/origin")), &origin) == nil {
			return k.source.Checkout.Resolve(path.Join(k.dir, cmp.Or(origin.Path, origin.ConfiguredIn))), origin.Path ==
				""
		}
	}
	return "", false
}

// originIn picks the entry whose name fits best, since prefixes and suffixes came later.
func (l lineage) originIn(file string) (origin site) {
	key, longest := l.built.Key(), 0
	consider := func(candidate site, name, namespace string) {
		fit := 2 * len(name)
		if namespace == key.Namespace {
			fit++
		}
		if name != "" && strings.Contains(key.Name, name) && fit > longest {
			origin, longest = candidate, fit
		}
	}
	documents, _ := fileSites(l.source.Checkout, file) // none on error
	for _, document := range documents {
		for _, entry := range document.child(map[string]string{"ConfigMap": "configMapGenerator",
			"Secret": "secretGenerator"}[key.Kind]).items() {
			consider(entry, entry.child("name").string(), entry.child("namespace").string())
		}
		for _, candidate := range append(document.child("items").items(), document) {
			if written := candidate.fields().Key(); written.GroupKind() == key.GroupKind() {
				consider(candidate, written.Name, written.Namespace)
			}
		}
	}
	return origin
}

func (k kustomize) layerAt(dir string) (layer, error) {
	dir = k.source.Checkout.Resolve(dir)
	file, err := fileSite(k.source.Checkout,
		cmp.Or(kustomizationFile(k.source.Checkout, dir), path.Join(dir, "kustomization.yaml")))
	return layer{file, dir}, err
}

// listed returns the paths under some of a layer's keys, with those that the spec adds.
func (l lineage) listed(in layer, keys ...string) []string {
	var names []string
	for _, key := range keys {
		entries := in.child(key).items()
		if in.dir == l.dir {
			entries = append(entries, l.setting("kustomize", key).items()...)
		}
		for _, entry := range entries {
			name, isRemote := remoteBase(entry.string())
			if !isRemote {
				name = l.source.Checkout.Resolve(path.Join(in.dir, entry.string()))
			}
			names = append(names, name)
		}
	}
	return names
}

// layersTo returns the layers from the one that lists file up to here, or nil.
func (l lineage) layersTo(file string, here layer, seen map[string]bool) []layer {
	// One base may be used twice, under different prefixes or namespaces.
	name := l.built.Key().Name
	if here.dir != l.dir && (!strings.Contains(name, here.child("namePrefix").string()) ||
		!strings.Contains(name, here.child("nameSuffix").string())) || seen[here.dir] {
		return nil
	}
	seen[here.dir] = true
	own := append(l.components(here, map[string]bool{}), here)
	children := l.listed(here, "resources", "bases", "components")
	if here.file == file || slices.Contains(children, file) {
		return own
	}
	for _, child := range children {
		if inner, err := l.layerAt(child); err == nil {
			if below := l.layersTo(file, inner, seen); below != nil {
				below = slices.DeleteFunc(below, func(a layer) bool {
					return slices.ContainsFunc(own, func(b layer) bool { return a.dir == b.dir })
				})
				return append(below, own...)
			}
		}
	}
	return nil
}

func (l lineage) components(of layer, seen map[string]bool) []layer {
	var layers []layer
	for _, dir := range l.listed(of, "components") {
		if component, err := l.layerAt(dir); err == nil && !seen[dir] {
			seen[dir] = true
			layers = append(append(layers, l.components(component, seen)...), component)
		}
	}
	return layers
}

// names lists what the object is called on its way, first name first.
func (l lineage) names() []string {
	name := cmp.Or(l.origin.fields().Key().Name, l.origin.child("name").string(), l.built.Key().Name)
	names := []string{name}
	for _, passed := range l.layers {
		name = passed.child("namePrefix").string() + name + passed.child("nameSuffix").string()
		names = append(names, name)
	}
	return slices.Compact(append(names, l.built.Key().Name))
}

// selectedBy reports whether a patch's target takes in the object.
func (l lineage) selectedBy(target site) bool {
	matches := func(key string, values ...string) bool {
		pattern, err := regexp.Compile("^(?:" + cmp.Or(target.child(key).string(), ".*") + ")$")
		return err == nil && slices.ContainsFunc(values, pattern.MatchString)
	}
	selects := func(key string, pairs map[string]string) bool {
		selector, err := labels.Parse(target.child(key).string())
		return err == nil && selector.Matches(labels.Set(pairs))
	}
	key, metadata := l.built.Key(), l.built.Unstructured()
	return matches("group", key.Group) && matches("kind", key.Kind) && matches("name", l.names()...) &&
		matches("namespace", cmp.Or(key.Namespace, "default"), cmp.Or(l.origin.fields().Key().Namespace, "default")) &&
		selects("labelSelector", metadata.GetLabels()) && selects("annotationSelector", metadata.GetAnnotations())
}

// patches returns the documents of those entries of a list of patches that apply to the object.
func (l lineage) patches(dir string, list site) []site {
	var applied []site
	for _, entry := range list.items() {
		text, file := entry.child("patch"), entry.child("path").string()
		if isInline(entry.string()) {
			text = entry
		} else {
			file = cmp.Or(file, entry.string())
		}
		documents, _ := text.embedded() // the build has shown that patches parse
		if file != "" {
			documents, _ = fileSites(l.source.Checkout, path.Join(dir, file))
		}
		for _, document := range documents {
			target, own := entry.child("target"), document.fields().Key()
			if target.value != nil && l.selectedBy(target) ||
				target.value == nil && own.Kind == l.built.Key().Kind && slices.Contains(l.names(), own.Name) {
				applied = append(applied, document)
			}
		}
	}
	return applied
}

// owns reports whether a site belongs to this Application alone, unlike a shared base.
func (l lineage) owns(s site) bool {
	return s.file == "" || (inFolder(l.dir, s.file) && !s.isPackaged())
}

func (k kustomize) locate(target manifests.Document, path object.Path) ([]Place, error) {
	l, err := k.lineageOf(target.Object)
	if err != nil {
		return nil, err
	}
	var places []Place
	if chart, rendered, inflated := l.inflatedBy(); inflated {
		if places, err = chart.locate(rendered, path); err != nil {
			return nil, err
		}
	}
	for _, s := range l.setters(path) {
		places = append(places, s.place())
	}
	if len(places) == 0 {
		places = append(places, l.layers[len(l.layers)-1].place("built by this kustomization"))
	}
	return places, nil
}
