package ignorediff

import (
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/yamledit"
)

// Rewrite returns the fewest edits to the rule's holder that turn it into another rule.
func (r Rule) Rewrite(holder object.Object, to argocd.IgnoreRule) ([]object.Edit, error) {
	if r.Origin == InSpec {
		return slices.Concat(r.selectorEdits(to), r.listEdits(r.Path, to)), nil
	}
	written, _ := holder.Get(r.Path)
	text, _ := written.(string)
	if r.Origin == InLegacyKey {
		return r.rewriteLegacy(text, to)
	}
	edited, err := yamledit.Apply([]byte(text), 0, r.listEdits(nil, to)...)
	if err != nil {
		return nil, err
	}
	if r.Origin == InAnnotation || (r.Group == to.Group && r.Kind == to.Kind && !r.needsCoreKey(to)) {
		return []object.Edit{object.SetTo(r.Path, string(edited))}, nil
	}
	key, possible := SplitKey(to)
	if !possible {
		return nil, errors.New("a ConfigMap key cannot hold a glob")
	}
	moved := object.At("data", key)
	if existing := holder.Text("data", key); existing != "" {
		if edited, err = merged(existing, to); err != nil {
			return nil, err
		}
	}
	return []object.Edit{object.SetTo(moved, string(edited)), object.RemoveAt(r.Path)}, nil
}

func (r Rule) needsCoreKey(to argocd.IgnoreRule) bool {
	return to.Group == "" && len(to.ManagedFieldsManagers) > 0 && r.Override != "/"+to.Kind
}

// merged adds a rule's lists to those in the YAML of a key that already exists.
func merged(text string, rule argocd.IgnoreRule) ([]byte, error) {
	var existing Rule
	if err := yaml.Unmarshal([]byte(text), &existing.IgnoreRule); err != nil {
		return nil, err
	}
	union := func(have, more []string) []string {
		return slices.Concat(have, slices.DeleteFunc(slices.Clone(more), func(s string) bool {
			return slices.Contains(have, s)
		}))
	}
	return yamledit.Apply([]byte(text), 0, existing.listEdits(nil, argocd.IgnoreRule{
		JSONPointers:          union(existing.JSONPointers, rule.JSONPointers),
		JQPathExpressions:     union(existing.JQPathExpressions, rule.JQPathExpressions),
		ManagedFieldsManagers: union(existing.ManagedFieldsManagers, rule.ManagedFieldsManagers),
	})...)
}

// rewriteLegacy edits YAML in a string, in YAML in a string. A rule that changes its group or kind
// moves out of its entry, whose health checks and actions stay where they are.
func (r Rule) rewriteLegacy(text string, to argocd.IgnoreRule) ([]object.Edit, error) {
	var entries object.Object
	if err := yaml.Unmarshal([]byte(text), &entries); err != nil {
		return nil, err
	}
	section := object.At(r.Override, "ignoreDifferences")
	inner, err := yamledit.Apply([]byte(entries.Text(r.Override, "ignoreDifferences")), 0, r.listEdits(nil, to)...)
	if err != nil {
		return nil, err
	}
	edits := []object.Edit{object.SetTo(section, string(inner))}
	if r.Group != to.Group || r.Kind != to.Kind || r.needsCoreKey(to) {
		moved := object.At(to.Group+"/"+to.Kind, "ignoreDifferences")
		if entries.Has(moved) {
			return nil, fmt.Errorf("the entry %s exists already; merge the two by hand", moved[0].Name)
		}
		if len(entries.Map(r.Override)) == 1 {
			section = section.Parent()
		}
		edits = []object.Edit{object.SetTo(moved, string(inner)), object.RemoveAt(section)}
	}
	edited, err := yamledit.Apply([]byte(text), 0, edits...)
	return []object.Edit{object.SetTo(r.Path, string(edited))}, err
}

func (r Rule) selectorEdits(to argocd.IgnoreRule) []object.Edit {
	var edits []object.Edit
	for _, part := range []struct{ key, from, to string }{
		{KeyGroup, r.Group, to.Group}, {KeyKind, r.Kind, to.Kind}, {KeyName, r.Name, to.Name},
		{KeyNamespace, r.Namespace, to.Namespace},
	} {
		if part.from != part.to {
			edits = append(edits,
				object.Become(r.Path.Child(part.key), object.Value{Data: part.to, Present: part.to != ""}))
		}
	}
	return edits
}

func (r Rule) listEdits(base object.Path, to argocd.IgnoreRule) []object.Edit {
	return slices.Concat(
		editList(base.Child(KeyJQ), r.JQPathExpressions, to.JQPathExpressions),
		editList(base.Child(KeyPointers), r.JSONPointers, to.JSONPointers),
		editList(base.Child(KeyManagers), r.ManagedFieldsManagers, to.ManagedFieldsManagers),
	)
}

// editList replaces the items that left with those that came, and removes or appends the rest.
func editList(list object.Path, from, to []string) []object.Edit {
	if len(to) == 0 && len(from) > 0 {
		return []object.Edit{object.RemoveAt(list)}
	}
	came := slices.DeleteFunc(slices.Clone(to), func(s string) bool { return slices.Contains(from, s) })
	var edits, removals []object.Edit
	for i, item := range from {
		switch {
		case slices.Contains(to, item):
		case len(came) > 0:
			edits, came = append(edits, object.SetTo(list.Item(i), came[0])), came[1:]
		default:
			removals = slices.Insert(removals, 0, object.RemoveAt(list.Item(i)))
		}
	}
	edits = append(edits, removals...)
	for _, item := range came {
		edits = append(edits, object.AppendTo(list, item))
	}
	return edits
}
