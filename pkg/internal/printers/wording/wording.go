// Package wording has the words that text, Markdown, scripts and CI formats share, so that they all say a thing the
// same way. Its results are not escaped, unless a function says so.
package wording

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(lists.NonEmpty(parts), separator)
}

// Prefixed returns text after a prefix, or "" when text is empty.
func Prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// Bracketed returns text in parentheses, or "" when text is empty.
func Bracketed(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}

// Timestamp returns a time in UTC, or "" for the zero time.
func Timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return phrase.Time(t)
}

// JQPath turns a JSON Pointer into a jq path, and leaves "" as it is.
func JQPath(pointer string) string {
	if pointer == "" {
		return ""
	}
	return object.FromPointer(pointer).String()
}

// Value returns a field's value as compact JSON.
func Value(raw json.RawMessage) string {
	if len(raw) == 0 {
		return "(absent)"
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, raw); err != nil {
		return string(raw)
	}
	return compact.String()
}

// CommonPrefix counts the characters with which two texts both start.
func CommonPrefix(a, b []rune) int {
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	return shared
}

// ObjectName returns "Kind namespace/name".
func ObjectName(ref report.Ref) string {
	return Join(" ", ref.Kind, Join("/", ref.Namespace, ref.Name))
}

// FieldName returns the object's name, and then the jq path if the reference has one.
func FieldName(ref report.Ref) string { return Join(" ", ObjectName(ref), JQPath(ref.Path)) }

// OnCluster adds to a name the cluster of a reference, if it has one.
func OnCluster(name string, ref report.Ref) string {
	return Join(" ", name, Prefixed("on ", ref.Cluster))
}

// SourceLocation says where a reference is on disk or in Git.
func SourceLocation(ref report.Ref) string {
	file := ref.File
	if file != "" && ref.Line > 0 {
		file = fmt.Sprintf("%s:%d", file, ref.Line)
	}
	repository := Join(" ", ref.RepoURL, Prefixed("at ", phrase.Revision(ref.Revision)))
	return Join(" in ", cmp.Or(file, Prefixed("path ", ref.SourcePath)), repository)
}

// Location says where a reference is, both in the cluster and in its source.
func Location(ref report.Ref) string {
	return Join(", ", OnCluster(FieldName(ref), ref), SourceLocation(ref))
}

// Unread says what could not be read, and why.
func Unread(unread report.Unread) string { return Join(": ", unread.What, unread.Reason) }

// IsCommand reports whether a finding's note is a whole command, which the reader will want to paste.
func IsCommand(note string) bool {
	return strings.HasPrefix(note, "kubectl ") || strings.HasPrefix(note, "argocd app ")
}
