package object

import (
	"slices"
	"strconv"
)

// Value is a field's value, or its absence.
type Value struct {
	Data    any
	Present bool
}

// ValueAt returns the value at a path, or its absence.
func (o Object) ValueAt(path Path) Value {
	data, present := o.Get(path)
	return Value{data, present}
}

// Equal reports whether two values are the same. It treats null as absent, as the API server does.
func (v Value) Equal(other Value) bool { return Equal(v.Data, other.Data) }

// Difference is one place where two objects disagree.
type Difference struct {
	Path        Path
	Left, Right Value
}

// Diff lists the smallest places where two objects differ. Items of a list are paired by their
// identity where they have one. A list that cannot be paired, or differs only in order, is one
// difference.
func Diff(left, right Object) []Difference {
	return diff(nil, Value{map[string]any(left), true}, Value{map[string]any(right), true})
}

func diff(path Path, left, right Value) []Difference {
	leftMap, leftIsMap := left.Data.(map[string]any)
	rightMap, rightIsMap := right.Data.(map[string]any)
	bothMapsOrAbsent := (leftIsMap || left.Data == nil) && (rightIsMap || right.Data == nil)
	if bothMapsOrAbsent && len(leftMap)+len(rightMap) > 0 {
		return diffMaps(path, leftMap, rightMap)
	}
	if left.Equal(right) {
		return nil
	}
	leftList, _ := left.Data.([]any)
	rightList, _ := right.Data.([]any)
	if found := diffLists(path, leftList, rightList); len(found) > 0 {
		return found
	}
	return []Difference{{Path: path, Left: left, Right: right}}
}

func diffMaps(path Path, left, right map[string]any) []Difference {
	// Most of an object is equal, and needs no paths and no order.
	var names []string
	for name, value := range left {
		if !Equal(value, right[name]) {
			names = append(names, name)
		}
	}
	for name := range right {
		if _, inLeft := left[name]; !inLeft {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	var found []Difference
	for _, name := range names {
		l, inLeft := left[name]
		r, inRight := right[name]
		found = append(found, diff(path.Child(name), Value{l, inLeft}, Value{r, inRight})...)
	}
	return found
}

// diffLists compares two lists item by item. It returns nil when their items cannot be paired.
func diffLists(path Path, left, right []any) []Difference {
	if len(left) == 0 || len(right) == 0 {
		return nil
	}
	if fields := identifyingFields(left, right); fields != nil {
		return diffIdentified(path, left, right, fields)
	}
	if _, ofMaps := left[0].(map[string]any); !ofMaps || len(left) != len(right) || SameItems(left, right) {
		return nil
	}
	var found []Difference
	for i := range left {
		found = append(found, diff(path.Item(i), Value{left[i], true}, Value{right[i], true})...)
	}
	return found
}

// diffIdentified compares two lists whose items are paired by the values of these fields.
func diffIdentified(path Path, left, right []any, fields []string) []Difference {
	itemPath := func(index int, item any) Path {
		return path.Join(Path{{Name: strconv.Itoa(index), InList: true, Identity: identityOf(item, fields)}})
	}
	unpaired := map[string]any{}
	for _, item := range left {
		unpaired[JSON(identityOf(item, fields))] = item
	}
	var found []Difference
	for i, item := range right {
		identity := JSON(identityOf(item, fields))
		if twin, paired := unpaired[identity]; paired {
			found = append(found, diff(itemPath(i, item), Value{twin, true}, Value{item, true})...)
		} else {
			found = append(found, Difference{Path: itemPath(i, item), Right: Value{item, true}})
		}
		delete(unpaired, identity)
	}
	for i, item := range left {
		if _, alone := unpaired[JSON(identityOf(item, fields))]; alone {
			found = append(found, Difference{Path: itemPath(i, item), Left: Value{item, true}})
		}
	}
	return found
}

// identities lists the merge keys of Kubernetes' own lists, in the order in which to try them. Custom resources tend to
// use the same ones.
var identities = [][]string{
	{"mountPath"}, {"devicePath"}, {"containerPort"}, {"name"}, {"port"}, {"uid"}, {"ip"},
	{"containerPort", "protocol"}, {"port", "protocol"}, {"kind", "name"}, {"topologyKey"},
}

// identifyingFields returns fields whose values tell apart the items within each list, or nil.
func identifyingFields(lists ...[]any) []string {
	for _, fields := range identities {
		if !slices.ContainsFunc(lists, func(items []any) bool { return !uniqueBy(items, fields) }) {
			return fields
		}
	}
	return nil
}

// uniqueBy reports whether every item has these fields, and no two have the same values in them.
func uniqueBy(items []any, fields []string) bool {
	seen := map[[2]any]bool{}
	for _, item := range items {
		values, _ := item.(map[string]any)
		var identity [2]any
		for i, name := range fields {
			identity[i] = values[name]
			if !isScalarKey(identity[i]) {
				return false
			}
		}
		if seen[identity] {
			return false
		}
		seen[identity] = true
	}
	return true
}

func isScalarKey(value any) bool {
	switch value.(type) {
	case string, int64, float64:
		return true
	}
	return false
}

// identityOf returns these fields of an item, or nil when it lacks one.
func identityOf(item any, fields []string) map[string]any {
	values, _ := item.(map[string]any)
	var identity map[string]any
	for _, name := range fields {
		if !isScalarKey(values[name]) {
			return nil
		}
		if identity == nil {
			identity = map[string]any{}
		}
		identity[name] = values[name]
	}
	return identity
}

// SameItems reports whether two lists are equal but for their order.
func SameItems(left, right []any) bool {
	sorted := func(items []any) []string {
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = JSON(item)
		}
		slices.Sort(texts)
		return texts
	}
	return slices.Equal(sorted(left), sorted(right))
}

// PathsOf lists where the differences are.
func PathsOf(differences []Difference) []Path {
	paths := make([]Path, len(differences))
	for i, difference := range differences {
		paths[i] = difference.Path
	}
	return paths
}
