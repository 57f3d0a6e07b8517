package object

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Step is one move into a map or a list.
type Step struct {
	// Name is a map key, or a list position in decimal.
	Name string
	// InList is set when the step is known to enter a list.
	InList bool
	// Identity holds the fields that tell a list item from its neighbours, such as its name.
	// It finds the same item in another version of the object, where its position may differ.
	Identity map[string]any
}

// Path leads from the top of an object to one value.
type Path []Step

// At builds a path from map keys and list positions.
func At(names ...string) Path { return Path(nil).Child(names...) }

// Child extends a copy of the path by map keys.
func (p Path) Child(names ...string) Path {
	child := append(make(Path, 0, len(p)+len(names)), p...)
	for _, name := range names {
		child = append(child, Step{Name: name})
	}
	return child
}

// Item extends a copy of the path by a list position.
func (p Path) Item(index int) Path { return p.Join(Path{{Name: strconv.Itoa(index), InList: true}}) }

// Join returns the path followed by another.
func (p Path) Join(rest Path) Path { return slices.Concat(p, rest) }

// Parent drops the last step.
func (p Path) Parent() Path { return p[:max(len(p)-1, 0)] }

// Last is the name of the last step.
func (p Path) Last() string {
	if len(p) == 0 {
		return ""
	}
	return p[len(p)-1].Name
}

// ItemName returns the name of the pair whose value the path leads to, such as an environment variable's, or "".
func (p Path) ItemName() string {
	for i, step := range slices.Backward(p) {
		if !step.InList {
			continue
		}
		name, _ := step.Identity["name"].(string)
		// The last three are those of a plugin's parameters.
		if i+1 < len(p) && slices.Contains([]string{"value", "string", "array", "map"}, p[i+1].Name) {
			return name
		}
		return ""
	}
	return ""
}

// HasPrefix reports whether the path is prefix, or lies under it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.EqualFunc(p[:len(prefix)], prefix, Step.same)
}

// Equal reports whether two paths lead to the same place.
func (p Path) Equal(other Path) bool { return len(p) == len(other) && p.HasPrefix(other) }

// Overlaps reports whether one path lies at or under the other.
func (p Path) Overlaps(other Path) bool { return p.HasPrefix(other) || other.HasPrefix(p) }

// FirstList returns the outermost list that the path enters.
func (p Path) FirstList() (Path, bool) {
	at := slices.IndexFunc(p, func(s Step) bool { return s.InList })
	return p[:max(at, 0)], at >= 0
}

func (s Step) same(other Step) bool {
	if s.Identity != nil && other.Identity != nil {
		return Equal(s.Identity, other.Identity)
	}
	return s.Name == other.Name
}

// In returns the value that the path leads to from root.
func (p Path) In(root any) (any, bool) {
	for _, step := range p {
		var found bool
		root, found = step.in(root)
		if !found {
			return nil, false
		}
	}
	return root, true
}

func (s Step) in(parent any) (any, bool) {
	switch parent := parent.(type) {
	case map[string]any:
		value, found := parent[s.Name]
		return value, found
	case []any:
		if at, found := s.position(parent); found {
			return parent[at], true
		}
	}
	return nil, false
}

// position finds the step's item in a list: by identity if it has one, and otherwise by its number.
func (s Step) position(items []any) (int, bool) {
	at, err := strconv.Atoi(s.Name)
	inRange := err == nil && at >= 0 && at < len(items)
	if s.Identity == nil {
		return at, inRange
	}
	if inRange && Identifies(s.Identity, items[at]) {
		return at, true
	}
	at = slices.IndexFunc(items, func(item any) bool { return Identifies(s.Identity, item) })
	return at, at >= 0
}

// Identifies reports whether a list item has all the fields of an identity.
func Identifies(identity map[string]any, item any) bool {
	fields, _ := item.(map[string]any)
	for name, value := range identity {
		if !Equal(fields[name], value) {
			return false
		}
	}
	return true
}

// Within fits the path to one object: each list step that exists there gets that object's
// position and the item's identity.
func (p Path) Within(o Object) Path {
	fitted := slices.Clone(p)
	var here any = map[string]any(o)
	for i, step := range p {
		if items, isList := here.([]any); isList {
			fitted[i].InList = true
			if at, found := step.position(items); found {
				fitted[i].Name = strconv.Itoa(at)
				if step.Identity == nil {
					fitted[i].Identity = identityOf(items[at], identifyingFields(items))
				}
			}
		} else if _, isMap := here.(map[string]any); isMap {
			fitted[i].InList = false // digits, which are a key here
		}
		here, _ = step.in(here)
	}
	return fitted
}

// ItemNames returns the name of each list item along the path, with "" for one that has none. It is nil if none has.
func (p Path) ItemNames() (names []string) {
	for _, step := range p {
		if step.InList {
			name, _ := step.Identity["name"].(string)
			names = append(names, name)
		}
	}
	if strings.Join(names, "") == "" {
		return nil
	}
	return names
}

// Positional returns the path without identities, so that list items are found by position alone.
func (p Path) Positional() Path {
	bare := slices.Clone(p)
	for i := range bare {
		bare[i].Identity = nil
	}
	return bare
}

var (
	escapePointer   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")
	jqIdentifier    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// Pointer writes the path as a JSON Pointer.
func (p Path) Pointer() string {
	var out strings.Builder
	for _, step := range p {
		out.WriteString("/" + escapePointer.Replace(step.Name))
	}
	return out.String()
}

// String writes the path as a jq path with list positions.
func (p Path) String() string {
	return p.JQ(func(s Step) string { return "[" + s.Name + "]" })
}

// JQ writes the path as a jq expression. item gives the text for each step that enters a list.
func (p Path) JQ(item func(Step) string) string {
	var out strings.Builder
	for _, step := range p {
		switch {
		case step.InList:
			out.WriteString(item(step))
		case jqIdentifier.MatchString(step.Name):
			out.WriteString("." + step.Name)
		default:
			if strings.HasSuffix(out.String(), " | ") {
				out.WriteString(".")
			}
			out.WriteString("[" + JSON(step.Name) + "]")
		}
	}
	return "." + strings.TrimPrefix(strings.TrimSuffix(out.String(), " | "), ".")
}

// EveryItem writes a list step as all items of a list that may be missing.
func EveryItem(Step) string { return "[]?" }

// SameItem writes a list step as the item with this identity, or as every item when it has none.
func SameItem(s Step) string {
	if s.Identity == nil {
		return EveryItem(s)
	}
	var tests []string
	for _, name := range slices.Sorted(maps.Keys(s.Identity)) {
		tests = append(tests, At(name).String()+" == "+JSON(s.Identity[name]))
	}
	return "[]? | select(" + strings.Join(tests, " and ") + ") | "
}

// Walk visits every leaf under root, in a stable order. An empty map or list counts as a leaf.
func Walk(root any, visit func(Path, any)) { walk(nil, root, visit) }

func walk(path Path, value any, visit func(Path, any)) {
	switch v := value.(type) {
	case Object:
		walk(path, map[string]any(v), visit)
		return
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			walk(path.Child(name), v[name], visit)
		}
		if len(v) > 0 {
			return
		}
	case []any:
		for i, item := range v {
			walk(path.Item(i), item, visit)
		}
		if len(v) > 0 {
			return
		}
	}
	visit(path, value)
}

// MapStrings returns a copy of a value in which change has rewritten every string.
func MapStrings(value any, change func(string) string) any {
	switch v := value.(type) {
	case string:
		return change(v)
	case map[string]any:
		fields := make(map[string]any, len(v))
		for name, field := range v {
			fields[name] = MapStrings(field, change)
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = MapStrings(item, change)
		}
		return items
	}
	return value
}
