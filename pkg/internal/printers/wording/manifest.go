package wording

import (
	"encoding/json"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/escape"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// ManifestDiff shows changed fields as a unified diff of YAML, with the keys above them as context. Its lines are
// escaped already.
func ManifestDiff(changes []report.FieldChange) []string {
	var lines []string
	var open object.Path
	for _, change := range changes {
		path := object.FromPointer(change.Path)
		if len(path) == 0 {
			continue
		}
		parent := path.Parent()
		shared := 0
		for shared < min(len(open), len(parent)) && open[shared].Name == parent[shared].Name {
			shared++
		}
		for depth := shared; depth < len(parent); depth++ {
			lines = append(lines, "  "+indentation(depth)+heading(parent[:depth+1], change.Items))
		}
		lines = append(lines, changedValue(path, change)...)
		open = parent
	}
	return lists.Map(lines, escape.Visible)
}

func indentation(depth int) string { return strings.Repeat("  ", depth) }

// heading is the line that opens a map, a list or one of its items. items names the list items along the path.
func heading(path object.Path, items []string) string {
	last := path[len(path)-1]
	if !last.InList {
		return yamlKey(last.Name) + ":"
	}
	position := len(lists.Filter(path, func(step object.Step) bool { return step.InList })) - 1
	if position < len(items) && items[position] != "" {
		return "- name: " + items[position]
	}
	return "- # item " + last.Name
}

func yamlKey(name string) string {
	line, _ := yaml.Marshal(name) // a string always encodes
	return strings.Join(strings.Fields(string(line)), " ")
}

// changedValue returns the lines in which the two values of a field differ.
func changedValue(path object.Path, change report.FieldChange) []string {
	const contextLines = 2
	last := path[len(path)-1]
	at := indentation(len(path) - 1)
	if change.Redacted {
		return []string{"! " + at + heading(path, change.Items) + " changes (a secret value, not shown)"}
	}
	before := entryAsYAML(last, change.Before)
	after := entryAsYAML(last, change.After)
	changed := ChangedLines(before, after, contextLines)
	// A change far down in a long value still needs its key.
	if first, _, _ := strings.Cut(before, "\n"); len(changed) > 0 && first != "" && changed[0][2:] != first {
		changed = append([]string{"  " + first, "    …"}, changed...)
	}
	return lists.Map(changed, func(line string) string { return line[:2] + at + line[2:] })
}

// entryAsYAML writes a value as an entry of a map or an item of a list, and nothing for one that is absent.
func entryAsYAML(step object.Step, raw json.RawMessage) string {
	if len(raw) == 0 {
		return ""
	}
	wrapped := "{" + object.JSON(step.Name) + ":" + string(raw) + "}"
	if step.InList {
		wrapped = "[" + string(raw) + "]"
	}
	converted, err := yaml.JSONToYAML([]byte(wrapped))
	if err != nil {
		return wrapped + "\n"
	}
	return string(converted)
}
