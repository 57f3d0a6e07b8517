//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// judge names what happened to the object, and lists where the prediction was wrong.
func (c *specimen) judge(predicted report.Action) (outcome string, misses []string) {
	recreated := c.after == nil || c.after.GetUID() != c.before.GetUID()
	recreates := strings.HasPrefix(predicted.Reason, "the sync deletes it")
	switch {
	case predicted.Action == report.EffectUnknown || strings.Contains(predicted.Reason, "could not be"):
		return "not predicted", nil
	case c.failure != "" && predicted.Refusal == "":
		return "missed refusal", []string{c.failure}
	case c.failure == "" && predicted.Refusal != "":
		return "false refusal", []string{predicted.Refusal}
	case c.after == nil && recreates:
		return "deleted and refused", nil
	// After a failed Force, kubectl creates the old object again.
	case c.after == nil || (recreated != recreates && (c.failure == "" || recreates)):
		return "wrong about recreation", []string{predicted.Reason}
	}
	before, after := essence(c.before), essence(c.after)
	c.dropAllocations(after, recreated, predicted.Changes)
	if valueAt(before, []string{"spec", "type"}) == "ExternalName" { // its first address decides its family
		unstructured.RemoveNestedField(after, "spec", "ipFamilies")
	}
	switch misses = unexplained(before, after, predicted.Changes); {
	case len(misses) > 0:
		return "wrong fields", misses
	case c.failure != "":
		return "refused", nil
	case recreated:
		return "recreated", nil
	case len(predicted.Changes) > 0:
		return "changed", nil
	}
	return "unchanged", nil
}

// essence is an object without its status and the bookkeeping of the server, kubectl and the controllers.
func essence(o *unstructured.Unstructured) map[string]any {
	bare := o.DeepCopy().Object
	delete(bare, "status")
	for _, name := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(bare, "metadata", name)
	}
	for _, name := range counters {
		unstructured.RemoveNestedField(bare, "metadata", "annotations", name)
	}
	unstructured.RemoveNestedField(bare, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return bare
}

var counters = []string{"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"}

// dropAllocations removes the addresses, ports and UIDs that the server has just made up, which nobody can
// predict. Those that it kept stay, and are compared.
func (c *specimen) dropAllocations(value any, recreated bool, changes []report.FieldChange) {
	isNew := func(name string, value any) bool {
		// A new object can get the old one's port by chance.
		givenUp := recreated && slices.ContainsFunc(changes, func(change report.FieldChange) bool {
			return strings.Contains(string(change.Before), asJSON(value))
		})
		return givenUp || !strings.Contains(asJSON(essence(c.before)), asJSON(name)+":"+asJSON(value))
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			c.dropAllocations(item, recreated, changes)
		}
	case map[string]any:
		for name, field := range value {
			allocated := slices.Contains([]string{"clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"},
				name) ||
				strings.HasSuffix(name, "controller-uid")
			if allocated && !strings.Contains(asJSON(field), "None") && isNew(name, field) {
				delete(value, name)
			}
			c.dropAllocations(field, recreated, changes)
		}
	}
}

// unexplained checks each change against the object afterwards, and undoes it there. That must give the object before.
func unexplained(before, after map[string]any, changes []report.FieldChange) (misses []string) {
	var undone any = after
	for _, change := range changes {
		path := strings.Split(change.Path, "/")[1:]
		for i, step := range path {
			path[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
		}
		was, wanted, is := decoded(change.Before), decoded(change.After), valueAt(undone, path)
		if items, inList := valueAt(undone, path[:len(path)-1]).([]any); inList && wanted == nil {
			path[len(path)-1], is = strconv.Itoa(len(items)), nil // the position of a removed item is its old one
		}
		if change.Redacted {
			if was = valueAt(before, path); asJSON(was) == asJSON(is) {
				misses = append(misses, change.Path+" was to change, and did not")
			}
		} else if len(disagreements("", wanted, is, nil)) > 0 {
			misses = append(misses, fmt.Sprintf("%s was to be %s, and is %s", change.Path, asJSON(wanted), asJSON(is)))
		}
		undone = withValue(undone, path, was)
	}
	return append(misses, disagreements("", before, undone, changes)...)
}

func decoded(raw json.RawMessage) (value any) {
	_ = json.Unmarshal(raw, &value) // an absent value is nil
	return value
}

func valueAt(value any, path []string) any {
	for _, step := range path {
		items, _ := value.([]any)
		fields, _ := value.(map[string]any)
		value = fields[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			value = items[i]
		}
	}
	return value
}

// withValue leaves nil in the place of a list item, so that the later ones keep their positions.
func withValue(root any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if items, isList := root.([]any); isList {
		i, _ := strconv.Atoi(path[0])
		items = append(items, make([]any, max(0, i+1-len(items)))...)
		items[i] = withValue(items[i], path[1:], value)
		return items
	}
	fields, _ := root.(map[string]any)
	if fields == nil {
		fields = map[string]any{}
	}
	fields[path[0]] = withValue(fields[path[0]], path[1:], value)
	return fields
}

// disagreements compares leaves. A report has no way to tell null or {} from an absent field, nor to give the new
// order of a list in whose items it names changes.
func disagreements(path string, was, is any, changes []report.FieldChange) (found []string) {
	wasFields, wasMap := was.(map[string]any)
	isFields, isMap := is.(map[string]any)
	wasItems, wasList := was.([]any)
	isItems, isList := is.([]any)
	isItems = slices.DeleteFunc(slices.Clone(isItems), func(item any) bool { return item == nil })
	switch {
	case (wasMap || was == nil) && (isMap || is == nil):
		names := slices.AppendSeq(slices.Collect(maps.Keys(wasFields)), maps.Keys(isFields))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			found = append(found, disagreements(path+"/"+name, wasFields[name], isFields[name], changes)...)
		}
	case wasList && isList && len(wasItems) == len(isItems):
		mayMove := slices.ContainsFunc(changes, func(c report.FieldChange) bool {
			return strings.HasPrefix(c.Path, path+"/")
		})
		for i, item := range is.([]any) {
			if item == nil {
				continue
			}
			at := fmt.Sprint(path, "/", i)
			twin := slices.IndexFunc(wasItems, func(old any) bool {
				return mayMove && len(disagreements(at, old, item, changes)) == 0
			})
			twin = max(twin, 0)
			found = append(found, disagreements(at, wasItems[twin], item, changes)...)
			wasItems = slices.Delete(slices.Clone(wasItems), twin, twin+1)
		}
	case asJSON(was) != asJSON(is):
		found = append(found,
			fmt.Sprintf("%s went from %s to %s unannounced", cmp.Or(path, "/"), asJSON(was), asJSON(is)))
	}
	return found
}
