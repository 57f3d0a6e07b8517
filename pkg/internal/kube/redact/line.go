package redact

// InLine reports whether a line of a file gives a credential, by the name of its key.
func InLine(line string) bool { return inText(line) != line }
