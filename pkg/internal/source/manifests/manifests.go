// package manifests reads Kubernetes objects from files, and remembers where each was written.
package manifests

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/yamledit"
)

// Document is one object and the place it was read from.
type Document struct {
	Object object.Object
	File   string
	// Index is the position of the object's document in the stream, as yamledit counts.
	Index int
	// Within leads to the object inside a List, and is nil otherwise.
	Within object.Path

	// Kustomized is set for a file with a kustomization beside or above it, which may patch what it says.
	Kustomized bool
	// outline is parsed again on first use, except for Argo CD's own kinds: few others are ever asked for a line.
	outline func() yamledit.Outline
}

// Line returns the line of the field at path, or of its nearest existing ancestor.
func (d Document) Line(path object.Path) int {
	if d.outline == nil {
		return 0
	}
	return d.outline().Line(d.Within.Join(path))
}

// Problem is a file or document that was not read. Line is 0 when it concerns the whole file.
type Problem struct {
	File   string
	Line   int
	Reason string
	// Skipped marks a template, or a file that cannot contain an Application. Neither is a failure.
	Skipped bool
}

// Parse reads a YAML or JSON stream. Documents without apiVersion and kind are left out.
func Parse(name string, data []byte) ([]Document, []Problem) { return parse(name, data, options{}) }

// ParseLenient is Parse, except that the last of duplicate keys wins, as it does in Argo CD.
func ParseLenient(name string, data []byte) ([]Document, []Problem) {
	return parse(name, data, options{allowDuplicates: true, repeats: true})
}

type options struct {
	inChart, allowDuplicates bool
	// repeats is set when the same documents are likely to be parsed again.
	repeats bool
}

func parse(name string, data []byte, how options) ([]Document, []Problem) {
	if len(data) > MaxFileSize {
		return nil, []Problem{tooLarge(name)}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, []Problem{{File: name, Reason: "the text is neither UTF-8 nor UTF-16"}}
	}
	if at := bytes.Index(text, []byte("{{")); how.inChart && at >= 0 {
		return nil, []Problem{unrendered(name, 1+bytes.Count(text[:at], []byte("\n")))}
	}
	var documents []Document
	var problems []Problem
	checker := newChecker(how.allowDuplicates)
	for index, span := range yamledit.Split(text) {
		value, root, fault := how.decode(text[span.Start:span.End], checker)
		if fault == nil {
			outline := sync.OnceValue(func() yamledit.Outline { return yamledit.NewOutline(text, span) })
			if fields, _ := value.(map[string]any); root != nil && fields["apiVersion"] == "argoproj.io/v1alpha1" {
				outline = func() yamledit.Outline { return yamledit.OutlineOf(root, span) }
			}
			documents = collect(documents, Document{File: name, Index: index, outline: outline}, value)
			continue
		}
		problem := Problem{File: name, Line: span.Line + max(fault.line, 1) - 1, Reason: fault.reason}
		if line := templateLine(text[span.Start:span.End]); line > 0 {
			problem = unrendered(name, span.Line+line-1)
		}
		// A template is named once, however many of its documents are broken in a row.
		repeated := problem.Skipped && len(problems) > 0 && problems[len(problems)-1].Skipped
		if !repeated {
			problems = append(problems, problem)
		}
	}
	return documents, problems
}

// fault is what is wrong with a document, at a line counted from the document's start.
type fault struct {
	line   int
	reason string
}

// decode gives no tree for a document that repeats.
func (how options) decode(document []byte, checker *checker) (any, *yaml.Node, *fault) {
	if !how.repeats {
		return decode(document, checker)
	}
	value, fault := decodeOnce(document, checker)
	return value, nil, fault
}

func decode(document []byte, checker *checker) (value any, root *yaml.Node, _ *fault) {
	root, err := yamledit.Tree(document)
	if err != nil {
		return nil, nil, syntaxFault(document, err)
	}
	if root == nil {
		return nil, nil, nil
	}
	if fault := checker.check(root); fault != nil {
		return nil, nil, fault
	}
	value, err = yamledit.DecodeTree(document, root)
	if err != nil {
		return nil, nil, syntaxFault(document, err)
	}
	return value, root, nil
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	// The library counts lines from 0 in the errors of its parser, and from 1 in its scanner's.
	parserError = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
)

// syntaxFault turns the YAML library's error into a fault with the right line, and with none of the document's text.
func syntaxFault(document []byte, err error) *fault {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // 0 when the error names none
	reason := parts[2]
	if strings.Contains(reason, "exceeded max depth") {
		return tooDeep(line)
	}
	if anchor := unknownAnchor.FindStringSubmatch(reason); anchor != nil {
		// The name is left out because it may be an unquoted password.
		before, _, _ := bytes.Cut(document, []byte("*"+anchor[1]))
		return &fault{1 + bytes.Count(before, []byte("\n")), "an alias has no anchor; quote a value that starts with *"}
	}
	if parserError.MatchString(reason) {
		line = min(line+1, 1+bytes.Count(bytes.TrimRight(document, "\r\n"), []byte("\n")))
	}
	return &fault{line, "does not parse: " + reason}
}

// collect adds the manifest in a value, or the items of a List, to documents. place says where the value is written.
func collect(documents []Document, place Document, value any) []Document {
	place.Object, _ = value.(map[string]any)
	kind := place.Object.Text("kind")
	isManifest := kind == "List" || (kind != "" && place.Object.Text("apiVersion") != "")
	if !isManifest {
		return documents
	}
	items, hasItems := place.Object["items"]
	_, itemsAreList := items.([]any)
	isList := strings.HasSuffix(kind, "List") && hasItems && (itemsAreList || items == nil)
	if !isList {
		return append(documents, place)
	}
	for i, item := range place.Object.List("items") {
		// The API server leaves the type out of the items of a list such as ApplicationList.
		if fields, isMap := item.(map[string]any); isMap && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["apiVersion"] = place.Object["apiVersion"]
			fields["kind"] = strings.TrimSuffix(kind, "List")
		}
		inside := place
		inside.Within = place.Within.Child("items").Item(i)
		documents = collect(documents, inside, item)
	}
	return documents
}

var (
	// helmAction matches an action that reads one of Helm's own objects or templates.
	helmAction = regexp.MustCompile(
		`\{\{[^}]*([\s($|{]\.(Values|Release|Chart|Capabilities|Files)\b|\b(include|template|define) ")`)
	jinjaStatement = regexp.MustCompile(`\{%-?\s*(if|for|set|include|raw|macro|block)\b`)
	// lineAction matches a line that starts with an action.
	lineAction = regexp.MustCompile(`(?m)^[ \t]*\{\{`)
	// bareAction matches an action that starts a value without quotes.
	bareAction         = regexp.MustCompile(`(?m)^[ \t]*(- +|[^\s#"']+: +)+\{\{`)
	applicationSetKind = regexp.MustCompile(`(?m)^kind: *["']?ApplicationSet\b`)
)

// templateLine returns the first line that shows a broken document to be a template, or 0. An ApplicationSet has Go
// template actions of its own, so only Helm's and Jinja's count there.
func templateLine(document []byte) int {
	signs := []*regexp.Regexp{helmAction, jinjaStatement, lineAction, bareAction}
	if applicationSetKind.Match(document) {
		signs = signs[:2]
	}
	for _, sign := range signs {
		if at := sign.FindIndex(document); at != nil {
			return 1 + bytes.Count(document[:at[0]], []byte("\n"))
		}
	}
	return 0
}

func unrendered(name string, line int) Problem {
	return Problem{
		File: name, Line: line, Skipped: true,
		Reason: "an unrendered template",
	}
}

func tooLarge(name string) Problem {
	return Problem{File: name, Reason: fmt.Sprintf("the file is larger than the limit of %d MiB", MaxFileSize>>20)}
}

// NeedsHelm reports whether a text contains a template action that only Helm can fill in.
func NeedsHelm(text string) bool { return helmAction.MatchString(text) }
