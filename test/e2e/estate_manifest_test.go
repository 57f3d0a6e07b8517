//go:build e2e

package e2e

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"
)

// manifest is an object, or a part of one, that is still being written.
type manifest map[string]any

func (e *estate) parse(format string, args ...any) (parsed manifest) {
	e.Helper()
	text := strings.ReplaceAll(e.Expand(fmt.Sprintf(format, args...)), "\t", " ")
	e.check(yaml.Unmarshal([]byte(text), &parsed))
	return parsed
}

func (e *estate) format(m manifest) string {
	e.Helper()
	text, err := yaml.Marshal(m)
	e.check(err)
	return string(text)
}

// get returns nil for a field that is absent.
func (m manifest) get(path ...string) (value any) {
	value = map[string]any(m)
	for _, name := range path {
		fields, _ := value.(map[string]any)
		value = fields[name]
	}
	return value
}

func (m manifest) name() string { return fmt.Sprint(m.get("metadata", "name")) }

// set keeps a manifest that it is given, so that later changes to that show here too.
func (m manifest) set(value any, path ...string) {
	if part, ok := value.(manifest); ok {
		value = map[string]any(part)
	}
	if len(path) == 1 {
		m[path[0]] = value
		return
	}
	if m[path[0]] == nil {
		m[path[0]] = map[string]any{}
	}
	manifest(m[path[0]].(map[string]any)).set(value, path[1:]...)
}

func (m manifest) add(item any, path ...string) {
	list, _ := m.get(path...).([]any)
	m.set(append(list, item), path...)
}

func (m manifest) remove(path ...string) {
	parent, _ := m.get(path[:len(path)-1]...).(map[string]any)
	delete(parent, path[len(path)-1])
}

func (m manifest) annotate(argoName, value string) {
	m.set(value, "metadata", "annotations", "argocd.argoproj.io/"+argoName)
}
