package redact

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Masker masks the output of one command. The zero Masker is ready, and knows no copies. It is safe for concurrent use.
type Masker struct {
	mu     sync.RWMutex
	copies copies
	// scanned has the result of find for the texts of the last report.
	scanned map[reading][]span
}

// reading is a text, and how it is read.
type reading struct {
	text string
	kind textKind
}

// Masked is a value that has passed through a Masker, and so may be printed.
type Masked[T any] struct{ value T }

// Value returns what was masked.
func (m Masked[T]) Value() T { return m.value }

// Learn notes the credentials in what was read, so that copies of them are masked too. It takes a document, or any
// value with documents and messages in it, such as a snapshot. A nil Masker learns nothing.
func (m *Masker) Learn(read any) {
	if m == nil {
		return
	}
	// It learns apart, so that several calls can run at once.
	var found Masker
	// The objects of one chart, and the Applications of one fleet, repeat most of their texts.
	seen := map[[2]string]bool{}
	learner := rewriter{anyOrder: true, credential: found.learnCredential, text: func(at place, text string) string {
		if id := [2]string{at.key, text}; !seen[id] {
			seen[id] = true
			found.learnText(at, text)
		}
		return text
	}}
	learner.rewriteTyped(reflect.ValueOf(&read).Elem(), "")
	m.mu.Lock()
	defer m.mu.Unlock()
	m.copies.addAll(found.copies)
}

func (m *Masker) learnCredential(at place, value string) string {
	if !at.inSecret {
		m.copies.add(value)
		return value
	}
	plain := decoded(value)
	// A Secret's host, user or URL is no credential elsewhere, though its URL or its file may contain one.
	if !isDescription(at.key) || isCredential(at.key, plain) {
		m.copies.add(value)
		m.copies.add(plain)
	}
	m.learnText(place{}, plain)
	return value
}

func (m *Masker) learnText(at place, text string) string {
	if nameKeys.Has(at.key) && !strings.ContainsAny(text, " @?") {
		m.copies.addName(text)
		return text
	}
	// What has a telling shape is recognised wherever it is, and need not be remembered.
	found := slices.Concat(findInURLs(text), findAssignments(text, kindAt(at)))
	if kindAt(at) == inMessage {
		found = append(found, findQuotedValues(text)...)
	} else {
		found = append(found, findInYAML(text)...)
	}
	for _, part := range found {
		credential := text[part.start:part.end]
		m.copies.add(strings.Trim(credential, "\"`"))
		if _, password, isLogin := strings.Cut(credential, ":"); isLogin && strings.HasPrefix(text[part.end:], "@") {
			m.copies.add(password)
		}
	}
	return text
}

// messageKeys are the keys whose values are sentences.
var messageKeys = wordSet(`message messages reason evidenceReason summary fateReason refusal note notes notices title
	cautions what for writer unmanaged`)

func kindAt(at place) textKind {
	if messageKeys.Has(at.key) {
		return inMessage
	}
	return inFile
}

// Text masks a message, such as an error.
func (m *Masker) Text(message string) Masked[string] {
	return Masked[string]{m.replace(message, inMessage, plainMask)}
}

// Error masks the message of an error. errors.Is and errors.As see through the result.
func (m *Masker) Error(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{m.Text(err.Error()).Value(), err}
}

type maskedError struct {
	message string
	cause   error
}

func (e maskedError) Error() string { return e.message }

func (e maskedError) Unwrap() error { return e.cause }

// Words masks the words of a command line.
func (m *Masker) Words(words []string) Masked[[]string] {
	masked := slices.Clone(words)
	m.rewriter(plainMask).rewriteTyped(reflect.ValueOf(&masked).Elem(), "")
	return Masked[[]string]{masked}
}

func plainMask(string) string { return Mask }

// rewriter returns a rewriter that replaces each credential with what mask makes of it.
func (m *Masker) rewriter(mask func(credential string) string) rewriter {
	return rewriter{
		credential: func(_ place, value string) string { return mask(value) },
		text:       func(at place, text string) string { return m.replace(text, kindAt(at), mask) },
	}
}

// replace masks the credentials in a text. The masks that a snapshot left in it count as credentials, so that their
// numbers are given anew.
func (m *Masker) replace(text string, kind textKind, mask func(credential string) string) string {
	m.mu.RLock()
	own, wasScanned := m.scanned[reading{text, kind}]
	if !wasScanned {
		own = find(text, kind)
	}
	found := slices.Concat(own, m.copies.find(text))
	m.mu.RUnlock()
	if strings.Contains(text, Mask+"-") {
		for _, at := range anyMask.FindAllStringIndex(text, -1) {
			found = append(found, span{at[0], at[1]})
		}
	}
	if len(found) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, at := range merged(found) {
		out.WriteString(text[done:at.start])
		out.WriteString(mask(text[at.start:at.end]))
		done = at.end
	}
	return out.String() + text[done:]
}

// maskValue masks a value in JSON that was taken from a path.
func (m *Masker) maskValue(path object.Path, raw []byte, mask func(string) string) []byte {
	var value any
	if len(raw) == 0 {
		return raw
	}
	if object.Unmarshal(raw, &value) != nil {
		return []byte(object.JSON(Mask))
	}
	masked := m.rewriter(mask).at(nil, path, value)
	if object.Equal(masked, value) {
		return raw
	}
	return []byte(object.JSON(masked))
}
