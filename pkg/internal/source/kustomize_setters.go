package source

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"
	kyamlutils "sigs.k8s.io/kustomize/kyaml/utils"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// setter is one place in a kustomization that writes a field.
type setter struct {
	site site
	note string
	// rewrite turns an edit of the field into edits relative to the site. It may be nil.
	rewrite func(object.Edit) []object.Edit
	// retext and line take its place in a file that is not YAML. retext returns the whole file.
	retext func(object.Edit) string
	line   int
}

func (s setter) place() Place {
	if s.retext != nil {
		return placeIn(s.site.checkout, s.site.file, s.line, s.note)
	}
	return s.site.place(s.note)
}

// propose returns none for a place that cannot be edited.
func (s setter) propose(edit object.Edit) []proposal {
	switch {
	case s.retext != nil:
		return []proposal{{file: &FileChange{s.site.checkout, s.site.file, []byte(s.retext(edit))}, place: s.place()}}
	case s.rewrite != nil:
		return []proposal{s.site.propose(s.note, s.rewrite(edit)...)}
	}
	return nil
}

func setterAt(at site, note string, rewrite func(object.Edit) []object.Edit) setter {
	return setter{site: at, note: note, rewrite: rewrite}
}

// inPlace is the rewrite for a site that holds the field's value as it is.
func inPlace(edit object.Edit) []object.Edit {
	return []object.Edit{{Verb: edit.Verb, Value: edit.Value}}
}

// setters lists what writes a field, in the order in which Kustomize applies it.
func (l lineage) setters(path object.Path) []setter {
	found := l.originSetters(path)
	for _, in := range l.layers {
		// both returns a key of the kustomization and, for the top one, of the spec.
		both := func(key string) []site {
			if in.dir == l.dir {
				return []site{in.child(key), l.setting("kustomize", key)}
			}
			return []site{in.child(key)}
		}
		found = append(found, l.generatorSetters(in, path)...)
		found = append(found,
			l.patchSetters(in.dir, path, append(both("patchesStrategicMerge"), both("patches")...))...)
		found = append(found, l.metadataSetters(in, path, both)...)
		found = append(found, l.patchSetters(in.dir, path, both("patchesJson6902"))...)
		found = append(found, l.replicaSetters(path, both("replicas"))...)
		found = append(found, l.imageSetters(path, both("images"))...)
		found = append(found, l.replacementSetters(in, path)...)
	}
	return found
}

func (l lineage) originSetters(path object.Path) []setter {
	switch {
	case l.origin.file == "" || (l.generated && isDataKey(path)):
		return nil
	case l.generated:
		return []setter{{site: l.origin, note: "generator"}}
	}
	return []setter{setterAt(l.origin.at(path), noteIfUnset(l.origin.fields(), path), inPlace)}
}

func (l lineage) patchSetters(dir string, path object.Path, lists []site) []setter {
	var found []setter
	for _, list := range lists {
		for _, patch := range l.patches(dir, list) {
			// A merge patch's own name and kind only say what it is for.
			if patch.fields().Has(path) && !path.Equal(object.At("metadata", "name")) {
				found = append(found, setterAt(patch.at(path), "patch", inPlace))
			}
			for _, operation := range patch.items() {
				found = append(found, l.operationSetters(operation, path)...)
			}
		}
	}
	return found
}

func (l lineage) operationSetters(operation site, path object.Path) []setter {
	at, value := object.FromPointer(operation.child("path").string()), operation.child("value")
	if at.Last() == "-" && len(path) >= len(at) {
		item, _ := l.built.Get(path[:len(at)])
		if identity := path[len(at)-1].Identity; object.Equal(item, value.value) ||
			identity != nil && object.Identifies(identity, value.value) {
			at[len(at)-1] = path[len(at)-1]
		}
	}
	switch {
	case operation.child("op").string() == "test" || !path.Overlaps(at):
		return nil
	case value.value == nil || len(at) > len(path):
		return []setter{{site: operation, note: "patch"}}
	}
	return []setter{setterAt(value.at(path[len(at):]), "patch", inPlace)}
}

func (l lineage) metadataSetters(in layer, path object.Path, both func(string) []site) []setter {
	var found []setter
	add := func(note string, rewrite func(object.Edit) []object.Edit, sites ...site) {
		for _, s := range sites {
			if s.value != nil {
				found = append(found, setterAt(s, note, rewrite))
			}
		}
	}
	addPairs := func(key string) {
		for _, pairs := range both(key) {
			add(key, inPlace, pairs.child(path.Last()))
		}
	}
	switch parent := path.Parent().Last(); {
	case path.Equal(object.At("metadata", "namespace")):
		add("namespace", inPlace, both("namespace")...)
	case path.Equal(object.At("metadata", "name")):
		add("namePrefix", nil, both("namePrefix")...)
		add("nameSuffix", nil, both("nameSuffix")...)
	case parent == "annotations":
		addPairs("commonAnnotations")
	case parent == "labels" || parent == "matchLabels" || parent == "selector":
		for _, entry := range in.child("labels").items() {
			if len(path) == 3 && parent == "labels" || entry.child("includeSelectors").value == true ||
				parent == "labels" && entry.child("includeTemplates").value == true {
				add("labels", inPlace, entry.child("pairs", path.Last()))
			}
		}
		addPairs("commonLabels")
	}
	return found
}

func (l lineage) isReplicas(path object.Path) bool {
	return path.Equal(object.At("spec", "replicas")) &&
		slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"},
			l.built.Key().Kind)
}

func (l lineage) replicaSetters(path object.Path, lists []site) []setter {
	var found []setter
	for _, list := range lists {
		for _, entry := range list.items() {
			if l.isReplicas(path) && slices.Contains(l.names(), entry.child("name").string()) {
				found = append(found, setterAt(entry.child("count"), "replicas", inPlace))
			}
		}
	}
	return found
}

// imageAt returns the container image that a path leads to, or "".
func imageAt(o object.Object, path object.Path) string {
	value, _ := o.Get(path)
	if image, _ := value.(string); path.Last() == "image" &&
		strings.HasSuffix(strings.ToLower(path.Parent().Parent().Last()), "containers") {
		return image
	}
	return ""
}

func (l lineage) imageSetters(path object.Path, lists []site) []setter {
	current := imageAt(l.built, path)
	if current == "" {
		return nil
	}
	lastName, _, _ := util.SplitImageName(current)
	firstName, _, _ := util.SplitImageName(imageAt(l.origin.fields(), path))
	var found []setter
	for _, list := range lists {
		for _, entry := range list.items() {
			image := parseImageOverride(entry.string())
			if entry.string() == "" && object.Into(entry.value, &image) != nil {
				continue
			}
			if image.Name != lastName && image.Name != firstName && image.NewName != lastName {
				continue
			}
			found = append(found, setter{site: entry, note: "images", rewrite: func(edit object.Edit) []object.Edit {
				wanted := scalarText(edit.Value)
				if entry.string() == "" {
					return imageEdits(current, wanted)
				}
				if name, _, _ := util.SplitImageName(wanted); name != image.Name || image.NewName != "" {
					wanted = image.Name + "=" + wanted
				}
				return []object.Edit{{Value: wanted}}
			}})
		}
	}
	return found
}

// imageEdits changes the parts of an images entry that differ.
func imageEdits(current, wanted string) []object.Edit {
	name, tag, digest := util.SplitImageName(current)
	newName, newTag, newDigest := util.SplitImageName(wanted)
	var edits []object.Edit
	if name != newName {
		edits = append(edits, object.SetTo(object.At("newName"), newName))
	}
	if tag != newTag || digest != newDigest {
		edits = append(edits, tagEdits(newTag, newDigest)...)
	}
	return edits
}

func tagEdits(tag, digest string) []object.Edit {
	return []object.Edit{
		object.Become(object.At("newTag"), object.Value{Data: tag, Present: tag != ""}),
		object.Become(object.At("digest"), object.Value{Data: digest, Present: digest != ""}),
	}
}

// replacementSetters names the replacements that write a field. Their value lies elsewhere.
func (l lineage) replacementSetters(in layer, path object.Path) []setter {
	var found []setter
	for _, replacement := range in.child("replacements").items() {
		for _, target := range replacement.child("targets").items() {
			for _, field := range target.child("fieldPaths").items() {
				if l.selectedBy(target.child("select")) && fieldPathLeadsTo(field.string(), path) {
					found = append(found, setter{site: field, note: "replacement"})
				}
			}
		}
	}
	return found
}

// fieldPathLeadsTo reads Kustomize's dotted form, as in containers.[name=api].image.
func fieldPathLeadsTo(fieldPath string, path object.Path) bool {
	return slices.EqualFunc(kyamlutils.SmarterPathSplitter(fieldPath, "."), path,
		func(part string, step object.Step) bool {
			key, value, _ := strings.Cut(strings.Trim(part, "[]"), "=")
			return part == step.Name || part == "*" ||
				step.Identity[key] != nil && scalarText(step.Identity[key]) == value
		})
}

// scalarText writes a value as a template would print it.
func scalarText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	return object.JSON(value)
}
