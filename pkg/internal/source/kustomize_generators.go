package source

import (
	"path"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

const generatorsKey = "configMapGenerator"

// generators returns a layer's entries for the ConfigMap.
func (l lineage) generators(in layer) []site {
	return slices.DeleteFunc(in.child(generatorsKey).items(), func(entry site) bool {
		return !l.generated && entry.child("behavior").value == nil || l.built.Key().Kind != "ConfigMap" ||
			!slices.Contains(l.names(), entry.child("name").string())
	})
}

func isDataKey(field object.Path) bool { return len(field) == 2 && field[0].Name == "data" }

// generatorSetters finds the env file, literal or file that gives a ConfigMap one key.
func (l lineage) generatorSetters(in layer, field object.Path) (found []setter) {
	if !isDataKey(field) {
		return nil
	}
	key := field.Last()
	open := func(name string) site {
		name = l.source.Checkout.Resolve(path.Join(in.dir, name))
		text, _ := readFile(l.source.Checkout, name) // the build has read it
		return site{checkout: l.source.Checkout, file: name, text: text}
	}
	for _, entry := range l.generators(in) {
		for _, listed := range append(entry.child("envs").items(), entry.child("env")) {
			if listed.string() != "" {
				found = append(found, envSetters(open(listed.string()), key)...)
			}
		}
		for _, literal := range entry.child("literals").items() {
			if strings.HasPrefix(literal.string(), key+"=") {
				found = append(found,
					setter{site: literal, note: "generator literal", rewrite: func(edit object.Edit) []object.Edit {
						return []object.Edit{{Verb: edit.Verb, Value: key + "=" + scalarText(edit.Value)}}
					}})
			}
		}
		for _, listed := range entry.child("files").items() {
			named, name, renamed := strings.Cut(listed.string(), "=")
			if !renamed {
				named, name = path.Base(named), named
			}
			if named == key {
				found = append(found, setter{site: open(name), note: "generator file", line: 1,
					retext: func(edit object.Edit) string { return scalarText(edit.Value) }})
			}
		}
	}
	return found
}

func envSetters(file site, key string) (found []setter) {
	lines := strings.SplitAfter(string(file.text), "\n")
	for i, line := range lines {
		if !strings.HasPrefix(strings.TrimLeft(line, "\uFEFF \t"), key+"=") {
			continue
		}
		found = append(found,
			setter{site: file, note: "generator env file", line: i + 1, retext: func(edit object.Edit) string {
				changed := ""
				if edit.Verb == object.Set {
					start, _, _ := strings.Cut(line, "=")
					changed = start + "=" + scalarText(edit.Value) + line[len(strings.TrimRight(line, "\r\n")):]
				}
				return strings.Join(slices.Concat(lines[:i], []string{changed}, lines[i+1:]), "")
			}})
	}
	return found
}

// newLiterals gives the key a literal in the Application's own kustomization, which merges over a base's.
func (l lineage) newLiterals(top layer, edit object.Edit) (proposals []proposal) {
	if !l.generated || !isDataKey(edit.Path) || edit.Verb != object.Set {
		return nil
	}
	literal := edit.Path.Last() + "=" + scalarText(edit.Value)
	for _, entry := range l.generators(top) {
		proposals = append(proposals,
			entry.propose("a new generator literal", object.AppendTo(object.At("literals"), literal)))
	}
	entry := map[string]any{"name": l.names()[0], "behavior": "merge", "literals": []any{literal}}
	return append(proposals, top.propose("a new generator", object.AppendTo(object.At(generatorsKey), entry)))
}
