package source

import (
	"fmt"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/yamledit"
)

// site is a value that can be pointed at and edited. It lies in a file, in YAML that is held in a
// string at another site, or else in the source's spec.
type site struct {
	checkout *checkout.Checkout
	file     string
	holder   *site
	// text is that of the file or string.
	text     []byte
	document int
	path     object.Path
	// value is nil where nothing is written yet.
	value any
}

// fileSites returns a site for each document of a file.
func fileSites(c *checkout.Checkout, name string) ([]site, error) {
	text, err := readFile(c, name)
	if err != nil {
		return nil, err
	}
	return site{checkout: c, file: c.Resolve(name), text: text}.documents(name)
}

func fileSite(c *checkout.Checkout, name string) (site, error) {
	sites, err := fileSites(c, name)
	if err != nil {
		return site{}, err
	}
	return sites[0], nil
}

// documentSite returns the site of an object that was read from the checkout.
func documentSite(c *checkout.Checkout, document manifests.Document) (site, error) {
	text, err := readFile(c, document.File)
	return site{
		checkout: c, file: c.Resolve(document.File), text: text,
		document: document.Index, path: document.Within, value: map[string]any(document.Object),
	}, err
}

// embedded returns a site for each document in the site's string.
func (s site) embedded() ([]site, error) {
	text, _ := s.value.(string)
	return site{checkout: s.checkout, file: s.file, holder: &s, text: []byte(text)}.documents(s.path.String())
}

func (s site) documents(name string) ([]site, error) {
	// This holds the text to the limits on nesting and aliases before it is expanded.
	if _, problems := manifests.ParseLenient(name, s.text); len(problems) > 0 {
		return nil, problemError(problems[0])
	}
	var sites []site
	for index, span := range yamledit.Split(s.text) {
		var err error
		if s.value, err = yamledit.Decode(s.text[span.Start:span.End]); err != nil {
			return nil, fmt.Errorf("%s does not parse: %w", name, err)
		}
		s.document = index
		sites = append(sites, s)
	}
	return sites, nil
}

func (s site) at(path object.Path) site {
	s.path = s.path.Join(path)
	s.value, _ = path.In(s.value)
	return s
}

func (s site) child(names ...string) site { return s.at(object.At(names...)) }

func (s site) items() []site {
	list, _ := s.value.([]any)
	items := make([]site, len(list))
	for i := range list {
		items[i] = s.at(object.Path(nil).Item(i))
	}
	return items
}

// fields is the site's map, or an empty one.
func (s site) fields() object.Object {
	if fields, _ := s.value.(map[string]any); fields != nil {
		return fields
	}
	return object.Object{}
}

// string is the site's string, or "".
func (s site) string() string {
	text, _ := s.value.(string)
	return text
}

func (s site) place(note string) Place {
	switch {
	case s.holder != nil:
		place := s.holder.place(note)
		if s.holder.startsLiteral(place.Line) {
			place.Line += yamledit.Line(s.text, s.document, s.path)
		}
		return place
	case s.file == "":
		return Place{SpecPath: s.path, Note: note}
	}
	return placeIn(s.checkout, s.file, yamledit.Line(s.text, s.document, s.path), note)
}

func placeIn(c *checkout.Checkout, file string, line int, note string) Place {
	c, file = c.Unmount(file)
	return Place{Checkout: c, File: file, Line: line, Note: note}
}

// isPackaged reports whether the site is in a chart's archive or a remote base, which a commit here cannot change.
func (s site) isPackaged() bool {
	if s.checkout == nil {
		return false
	}
	from, _ := s.checkout.Download()
	return from.Chart != "" || inFolder(checkout.Mounted, s.file)
}

// startsLiteral reports whether a line opens a `|` string, whose lines follow it one for one.
func (s site) startsLiteral(line int) bool {
	lines := strings.Split(string(s.text), "\n")
	return line > 0 && line <= len(lines) &&
		(strings.Contains(lines[line-1], ": |") || strings.Contains(lines[line-1], "- |"))
}

// proposal is a change to try. It has either a file's new content or edits to the spec.
type proposal struct {
	file      *FileChange
	specEdits []object.Edit
	place     Place
	caution   string
	// onlyIfAlone passes the proposal over when it changes other objects too.
	onlyIfAlone bool
	// err says why the change could not be written.
	err error
}

// propose makes edits whose paths are relative to the site.
func (s site) propose(note string, edits ...object.Edit) proposal {
	p := s.write(edits)
	if len(edits) == 1 {
		s = s.at(edits[0].Path)
	}
	p.place = s.place(note)
	return p
}

func (s site) write(edits []object.Edit) proposal {
	rooted := make([]object.Edit, len(edits))
	for i, edit := range edits {
		rooted[i] = object.Edit{Verb: edit.Verb, Path: s.path.Join(edit.Path), Value: edit.Value}
	}
	if s.holder == nil && s.file == "" {
		return proposal{specEdits: rooted}
	}
	after, err := yamledit.Apply(s.text, s.document, rooted...)
	switch {
	case err != nil && s.file != "":
		return proposal{err: fmt.Errorf("%s: %w", s.file, err)}
	case err != nil:
		return proposal{err: err}
	case s.holder != nil:
		return s.holder.write([]object.Edit{{Value: string(after)}})
	}
	return proposal{file: &FileChange{s.checkout, s.file, after}}
}

func (p proposal) alone() proposal {
	p.onlyIfAlone = true
	return p
}
