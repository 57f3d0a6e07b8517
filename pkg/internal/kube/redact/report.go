package redact

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/cores"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/secrets"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Report masks a report, in place.
func (m *Masker) Report(r *report.Report) Masked[*report.Report] {
	m.scan(r)
	for i := range r.Applications {
		m.maskApplication(&r.Applications[i])
	}
	for i := range r.Differences {
		d := &r.Differences[i]
		d.Value, d.Other, d.Redacted = m.maskChange(d.Resource, d.Path, d.Item, d.Value, d.Other)
	}
	for i := range r.History {
		e := &r.History[i]
		e.Before, e.After, e.Redacted = m.maskChange(e.Resource, e.Path, e.Item, e.Before, e.After)
	}
	m.maskFixes(r.Fixes)
	for _, finding := range r.Findings {
		m.maskFixes(finding.Fixes)
	}
	// The catalogue is the program's own text, and gives examples of credentials.
	codes := r.Codes
	r.Codes = nil
	m.rewriteStrings(r)
	r.Codes = codes
	return Masked[*report.Report]{r}
}

// Event masks an event of a watch.
func (m *Masker) Event(e report.Event) Masked[report.Event] {
	if !e.Redacted {
		e.Before, e.After, e.Redacted = m.maskChange(e.Resource, e.Path, e.Item, e.Before, e.After)
	}
	m.rewriteStrings(&e)
	return Masked[report.Event]{e}
}

// scan searches each distinct string of a report for credentials, on every core. The commands of a large report's fixes
// run to megabytes, and each is looked at twice.
func (m *Masker) scan(r *report.Report) {
	scanned := map[reading][]span{}
	rewriter{
		credential: func(_ place, value string) string { return value },
		text: func(at place, text string) string {
			scanned[reading{text, kindAt(at)}] = nil
			return text
		},
	}.rewriteTyped(reflect.ValueOf(r), "")
	readings := slices.Collect(maps.Keys(scanned))
	for i, found := range cores.Map(readings, func(r reading) []span { return find(r.text, r.kind) }) {
		scanned[readings[i]] = found
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scanned = scanned
}

// rewriteStrings masks every string in a value. A report repeats most of its strings, so each is masked once.
func (m *Masker) rewriteStrings(value any) {
	masked := map[reading]string{}
	rewriter := m.rewriter(plainMask)
	rewriter.text = func(at place, text string) string {
		read := reading{text, kindAt(at)}
		result, seen := masked[read]
		if !seen {
			result = m.replace(text, read.kind, plainMask)
			masked[read] = result
		}
		return result
	}
	rewriter.rewriteTyped(reflect.ValueOf(value), "")
}

func (m *Masker) maskApplication(app *report.Application) {
	for i := range app.Fields {
		f := &app.Fields[i]
		if !f.Redacted {
			f.Desired, f.Live, f.Redacted = m.maskChange(f.Resource, f.Path, f.Item, f.Desired, f.Live)
		}
	}
	for _, action := range app.Actions {
		m.maskFieldChanges(action.Resource, action.Changes)
		if action.Replaces != nil {
			m.maskFieldChanges(action.Resource, action.Replaces.Changes)
		}
	}
}

func (m *Masker) maskFieldChanges(resource report.Ref, changes []report.FieldChange) {
	for i := range changes {
		c := &changes[i]
		// These are not in the JSON, which is all that the last pass covers.
		for j, name := range c.Items {
			c.Items[j] = m.Text(name).Value()
		}
		if !c.Redacted {
			c.Before, c.After, c.Redacted = m.maskChange(resource, c.Path, c.Item, c.Before, c.After)
		}
	}
}

// maskChange masks two versions of a field. It leaves both out where they are a Secret's values, and where masks are
// all that differs. Where more differs, a credential that only the second has gets a mask of its own.
func (m *Masker) maskChange(
	resource report.Ref, pointer, item string, before, after json.RawMessage,
) (maskedBefore, maskedAfter json.RawMessage, leftOut bool) {
	path := pathOf(pointer, item)
	if secrets.IsValue(object.Key{Group: resource.Group, Kind: resource.Kind}, path) {
		return nil, nil, true
	}
	earlier := sets.New[string]()
	maskedBefore = m.maskValue(path, before, func(credential string) string {
		earlier.Insert(credential)
		return Mask
	})
	maskedAfter = m.maskValue(path, after, plainMask)
	if earlier.Len() == 0 {
		return maskedBefore, maskedAfter, false
	}
	if bytes.Equal(maskedBefore, maskedAfter) && !bytes.Equal(before, after) {
		return nil, nil, true
	}
	maskedAfter = m.maskValue(path, after, func(credential string) string {
		if earlier.Has(credential) {
			return Mask
		}
		return changedMask
	})
	return maskedBefore, maskedAfter, false
}

// pathOf reads a path of a report, and gives its last list item its name back.
func pathOf(pointer, item string) object.Path {
	path := object.FromPointer(pointer)
	for i, step := range slices.Backward(path) {
		if step.InList {
			path[i].Identity = map[string]any{"name": item}
			break
		}
	}
	return path
}

const withheld = "a step has no command or diff, because that would show a credential; make the change by hand"

func (m *Masker) maskFixes(fixes []report.Fix) {
	for i := range fixes {
		fix := &fixes[i]
		// Fixes share their lists, and each must be judged on its real steps.
		fix.Steps = slices.Clone(fix.Steps)
		fix.Changes = slices.Clone(fix.Changes)
		for j := range fix.Steps {
			if !m.maskStep(&fix.Steps[j]) && !slices.Contains(fix.Cautions, withheld) {
				fix.Cautions = append(slices.Clip(fix.Cautions), withheld)
			}
		}
		for j := range fix.Changes {
			c := &fix.Changes[j]
			path := pathOf(c.Path, c.Item)
			c.Before = m.maskValue(path, c.Before, plainMask)
			c.After = m.maskValue(path, c.After, plainMask)
		}
		for _, write := range fix.Writes {
			m.maskFieldChanges(write.Resource, write.Changes)
		}
	}
}

// maskStep reports whether a step can be printed as it is. If not, only its target is left: with a mask in it, a
// command, a diff or a patch would write that mask.
func (m *Masker) maskStep(step *report.Step) bool {
	intact := true
	note := func(credential string) string {
		intact = false
		return credential
	}
	for _, op := range step.Patch {
		m.maskValue(object.FromPointer(op.Path), op.Value, note)
	}
	runnable := *step
	runnable.Target = report.Ref{}
	m.rewriter(note).rewriteTyped(reflect.ValueOf(&runnable), "")
	if !intact {
		*step = report.Step{Target: step.Target, Patch: []report.Operation{}}
	}
	return intact
}
