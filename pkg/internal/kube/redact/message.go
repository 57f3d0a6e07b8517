package redact

import "regexp"

var (
	secretDump = regexp.MustCompile(`(?s)(\{|map\[).*\b(data|stringData)\\*"?:.*[}\]]`)
	// quotedValue matches, after its lead, a value as the API server, server-side apply or a YAML parser quotes one.
	quotedValue = regexp.MustCompile(
		`(Invalid value: |, got |cannot unmarshal (?:!!\w+|number) |` +
			`invalid map key: |unknown anchor |found character )` +
			`("(?:[^"\\]|\\.)*"|(?:&?[\w.\[\] ]*(?:\{\})?)?\{.*\}|` + "`[^`]*`" + `|'[^']*'|[^\s,;]+)`)
)

// Message removes the objects and values that errors quote from Secrets, and from files that do not parse.
func Message(message string) string {
	if !mentions(message, "secret", "stringdata", ".data.", "yaml", "unmarshal") {
		return inText(message)
	}
	return inText(quotedValue.ReplaceAllString(secretDump.ReplaceAllString(message, Mask), "${1}"+Mask))
}
