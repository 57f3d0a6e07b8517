package redact

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// place is what is known of a value from the fields around it.
type place struct {
	// key is the name that the value goes by. In a pair such as {name: DB_PASS, value: x}, it is the pair's name.
	key string
	// inSecret is set under the data of a Secret.
	inSecret bool
	// inContainer is set directly under a key such as passwords, whose values may have any name.
	inContainer bool
}

// child returns the place of one field of a map that stands here.
func (p place) child(fields object.Object, key string) place {
	next := place{key: key, inSecret: p.inSecret, inContainer: isContainer(p.key)}
	switch key {
	case "stringData":
		next.inSecret = true
	case "data":
		next.inSecret = p.inSecret || fields["kind"] == "Secret"
	case "patch":
		next.inSecret = p.inSecret || fields.Text("target", "kind") == "Secret"
	case "literals":
		next.inSecret = p.inSecret || p.key == "secretGenerator"
	case "value", "string", "array", "map":
		// These pair with a name in env, in Helm and plugin parameters, and in a JSON Patch.
		next.key = cmp.Or(fields.Text("name"), fields.Text("key"), lastSegment(fields.Text("path")), p.key)
		next.inSecret = p.inSecret || strings.HasPrefix(fields.Text("path"), "/stringData")
		next.inContainer = p.inContainer || next.inContainer
	case "key":
		// A bare key selects an entry or a label.
		next.inContainer = false
	case "secretKey":
		if fields["remoteRef"] != nil {
			// An ExternalSecret names the key that it will write.
			return place{key: "key"}
		}
	}
	return next
}

func lastSegment(pointer string) string {
	if pointer == "" {
		return ""
	}
	return path.Base(pointer)
}

// holdsCredential reports whether a scalar that stands here is a credential as a whole.
func (p place) holdsCredential(value string) bool {
	if p.inSecret {
		return strings.Trim(value, "+") != "" && !wholeMask.MatchString(value) && !strings.HasPrefix(value, "{{")
	}
	if p.inContainer && !isDescription(p.key) && !mentions(p.key, credentialFragments...) {
		return !isPlaceholder(value) && !quantity.MatchString(value)
	}
	return isCredential(p.key, value)
}

// rewriter walks a decoded document, and replaces its scalars.
type rewriter struct {
	// credential is given each scalar that is a credential as a whole.
	credential func(at place, value string) string
	// text is given every other string.
	text func(at place, value string) string
	// anyOrder spares the sorting of each map's keys. A snapshot needs that, since it numbers its masks as they appear.
	anyOrder bool
}

// rewrite returns the value with its replacements, and whether there were any. It never changes its argument.
func (r rewriter) rewrite(value any, at place) (any, bool) {
	switch value := value.(type) {
	case object.Object:
		return r.rewriteMap(value, at)
	case map[string]any:
		return r.rewriteMap(value, at)
	case []any:
		return r.rewriteList(value, at)
	case string:
		replaced := r.rewriteString(value, at)
		return replaced, replaced != value
	case int64:
		digits := strconv.FormatInt(value, 10)
		if !at.holdsCredential(digits) {
			return value, false
		}
		if replaced := r.credential(at, digits); replaced != digits {
			return replaced, true
		}
	}
	return value, false
}

// publicFields never contain a credential, and are large or must stay comparable.
var publicFields = wordSet(`managedFields openAPIV3Schema labels matchLabels selector`)

func (r rewriter) rewriteMap(fields map[string]any, at place) (any, bool) {
	var copied map[string]any
	rewriteField := func(key string, value any) {
		if publicFields.Has(key) && !at.inSecret && isMapOrList(value) {
			return
		}
		replaced, changed := r.rewrite(value, at.child(fields, key))
		if !changed {
			return
		}
		if copied == nil {
			copied = maps.Clone(fields)
		}
		copied[key] = replaced
	}
	if r.anyOrder {
		for key, value := range fields {
			rewriteField(key, value)
		}
	} else {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			rewriteField(key, fields[key])
		}
	}
	if copied == nil {
		return fields, false
	}
	return copied, true
}

func isMapOrList(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

func (r rewriter) rewriteList(items []any, at place) (any, bool) {
	var copied []any
	for i, item := range items {
		replaced, changed := r.rewrite(item, itemPlace(items, i, at))
		if !changed {
			continue
		}
		if copied == nil {
			copied = slices.Clone(items)
		}
		copied[i] = replaced
	}
	if copied == nil {
		return items, false
	}
	return copied, true
}

// itemPlace names a list's item after the flag before it, as in [--token, X], and otherwise after the list.
func itemPlace(items []any, i int, list place) place {
	item, isText := items[i].(string)
	if !isText || list.inSecret {
		return list
	}
	if i > 0 && !strings.HasPrefix(item, "-") {
		if flag, _ := items[i-1].(string); strings.HasPrefix(flag, "-") && !strings.ContainsAny(flag, "= ") {
			return place{key: flag}
		}
	}
	if mentions(list.key, "secrets") && looksLikeName(item) {
		// A list of secrets names Secrets.
		return place{}
	}
	return list
}

func (r rewriter) rewriteString(text string, at place) string {
	if at.holdsCredential(text) {
		return r.credential(at, text)
	}
	// An object in one line of JSON, such as the last-applied annotation, must be masked just as the object is.
	line := strings.TrimSuffix(text, "\n")
	if strings.HasPrefix(line, `{"`) && !strings.Contains(line, "\n") {
		if embedded, err := object.Decode([]byte(line)); err == nil {
			replaced, changed := r.rewrite(embedded, place{})
			if !changed {
				return text
			}
			return object.JSON(replaced) + text[len(line):]
		}
	}
	return r.text(at, text)
}

// at rewrites a value that stands at a path. The fields around it are taken from doc, which may be nil.
func (r rewriter) at(doc object.Object, from object.Path, value any) any {
	var where place
	for i, step := range from {
		if publicFields.Has(step.Name) && (i < len(from)-1 || isMapOrList(value)) {
			return value
		}
		switch holder := doc.ValueAt(from[:i]).Data.(type) {
		case map[string]any:
			where = where.child(holder, step.Name)
		case []any:
			if position, err := strconv.Atoi(step.Name); err == nil && position >= 0 && position < len(holder) {
				where = itemPlace(holder, position, where)
			}
		default:
			if !step.InList {
				where = where.child(identityBefore(from, i), step.Name)
			}
		}
	}
	replaced, _ := r.rewrite(value, where)
	return replaced
}

// identityBefore returns the fields that identify the list item in which a path's step is taken, if any.
func identityBefore(path object.Path, step int) object.Object {
	if step == 0 {
		return nil
	}
	return path[step-1].Identity
}
