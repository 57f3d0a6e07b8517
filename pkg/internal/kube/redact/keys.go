package redact

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Outside Secrets and URLs, the name of its key is all that marks a credential.
var (
	credentialKey = regexp.MustCompile(
		`(?i)(password|passwd|passphrase|secret|token|credentials?|(api|access|private|secret|license)[_.-]?key)$`)
	// referenceKey names where a credential is kept, or a digest of it.
	referenceKey = regexp.MustCompile(`(?i)existing|pull[_.-]?secret|tls|cert|checksum|hash|/`)
	// assignment is a line of YAML, JSON, a properties file or a command line.
	assignment = regexp.MustCompile(
		`([\w.-]+)["']?[ \t]*[:=][ \t]*("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s"'{\[|>&*#][^\s,}]*)`)
)

var lastLetters = []string{"word", "swd", "rase", "ret", "ken", "ial", "ials", "key"}

func namesCredential(key string) bool {
	// Nearly every key fails the quick test.
	ends := func(letters string) bool {
		return len(key) >= len(letters) && strings.EqualFold(key[len(key)-len(letters):], letters)
	}
	return slices.ContainsFunc(lastLetters, ends) && credentialKey.MatchString(key) && !referenceKey.MatchString(key)
}

// isPlaceholder is true of a value that only switches something on, or stands for a credential kept elsewhere.
func isPlaceholder(value string) bool {
	return slices.Contains([]string{"true", "false", "null", ""}, strings.Trim(value, "+")) ||
		strings.Contains(value, "{{") ||
		strings.HasPrefix(value, "$") || strings.HasPrefix(value, "<path:") || wholeMask.MatchString(value)
}

// Copy returns a manifest with its URLs and its keys masked. A Secret's values are left for Secret.
func Copy(manifest object.Object) object.Object {
	copied := object.Object(object.MapStrings(map[string]any(manifest), Text).(map[string]any))
	Keys(copied)
	return copied
}

// Keys masks, in place, each value whose key names a credential: in maps, in name and value pairs such as Helm
// parameters and env, and in text such as Helm values and configuration files.
func Keys(o object.Object) {
	if o.Key().IsSecret() {
		return
	}
	for name, value := range o {
		switch text, isText := value.(string); {
		case name == "labels" || name == "matchLabels" || name == "selector" || name == "managedFields":
		case name == object.LastApplied && isText:
			o[name] = inLastApplied(text)
		case isCredential(name, value), name == "value" && isCredential(o.Text("name"), value):
			o[name] = maskOf(fmt.Sprint(value))
		default:
			o[name] = within(value)
		}
	}
}

func isCredential(key string, value any) bool {
	switch value := value.(type) {
	case string:
		return namesCredential(key) && !isPlaceholder(value)
	case int64:
		return namesCredential(key)
	}
	return false
}

func within(value any) any {
	switch value := value.(type) {
	case string:
		return inText(value)
	case map[string]any:
		Keys(value)
	case []any:
		for i, item := range value {
			value[i] = within(item)
		}
	}
	return value
}

func inLastApplied(text string) string {
	if !mentionsCredential(text) {
		return text
	}
	applied, err := object.Decode([]byte(text))
	if err != nil {
		return inText(text)
	}
	before := object.JSON(applied)
	if Keys(applied); object.JSON(applied) == before {
		return text
	}
	return object.JSON(applied)
}

func mentionsCredential(text string) bool {
	return mentions(text, "pass", "secret", "token", "credential", "key")
}

// mentions looks for lower-case words in text of any case, far faster than a regular expression.
func mentions(text string, words ...string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
}

func inText(text string) string {
	if !strings.ContainsAny(text, ":=") || !mentionsCredential(text) {
		return text
	}
	var out strings.Builder
	for {
		at := assignment.FindStringSubmatchIndex(text)
		if at == nil {
			return out.String() + text
		}
		value := strings.Trim(text[at[4]:at[5]], `"'`)
		// A slash or a colon before the word makes it part of a path or an ID.
		inPath := at[2] > 0 && strings.ContainsRune("/:", rune(text[at[2]-1]))
		if inPath || !isCredential(text[at[2]:at[3]], value) {
			out.WriteString(text[:at[3]])
			text = text[at[3]:]
			continue
		}
		out.WriteString(text[:at[4]] + strings.Replace(text[at[4]:at[5]], value, maskOf(value), 1))
		text = text[at[5]:]
	}
}
