package yamledit

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// DecodeTree is Decode for a document that Tree has parsed. It takes plain values from the tree, which halves the time
// for nearly every manifest. Anything on which YAML 1.1 and 1.2 may disagree is left to Decode.
func DecodeTree(document []byte, root *yaml.Node) (any, error) {
	if value, plain := plainValue(root); plain && !json.Valid(document) && !mayHaveBareTag(document) {
		return value, nil
	}
	return Decode(document)
}

// mayHaveBareTag looks for a ! that is a word by itself. It makes a value a string, and leaves no trace in the tree.
func mayHaveBareTag(document []byte) bool {
	const separators = " \t\r\n[]{},:"
	for at := 0; ; at++ {
		found := bytes.IndexByte(document[at:], '!')
		if found < 0 {
			return false
		}
		at += found
		startsWord := at == 0 || strings.IndexByte(separators, document[at-1]) >= 0
		endsWord := at+1 == len(document) || strings.IndexByte(separators+"<", document[at+1]) >= 0
		if startsWord && endsWord {
			return true
		}
	}
}

func plainValue(node *yaml.Node) (value any, plain bool) {
	if node.Style&yaml.TaggedStyle != 0 {
		return nil, false
	}
	switch node.Kind {
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i], plain = plainValue(item)
			if !plain {
				return nil, false
			}
		}
		return items, true
	case yaml.MappingNode:
		fields := make(map[string]any, len(node.Content)/2)
		for pair := range slices.Chunk(node.Content, 2) {
			key, plainKey := plainValue(pair[0])
			name, named := key.(string)
			fields[name], plain = plainValue(pair[1])
			if !plain || !plainKey || !named {
				return nil, false
			}
		}
		return fields, true
	case yaml.ScalarNode:
		return plainScalar(node)
	}
	return nil, false
}

// oldBooleans are strings in YAML 1.2, which Tree parses, and booleans in YAML 1.1, which Kubernetes parses.
var oldBooleans = []string{"y", "n", "yes", "no", "on", "off"}

func plainScalar(node *yaml.Node) (any, bool) {
	switch text := node.Value; {
	case node.Style != 0:
		return text, true
	case node.Tag == "!!null":
		return nil, true
	case text == "true" || text == "false":
		return text == "true", true
	case node.Tag == "!!int":
		number, err := strconv.ParseInt(text, 10, 64)
		return number, err == nil && strconv.FormatInt(number, 10) == text
	default:
		return text, node.Tag == "!!str" && (len(text) > 3 || !slices.Contains(oldBooleans, strings.ToLower(text)))
	}
}
