package tool

import (
	"fmt"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/yamledit"
)

// Site is a value that can be located and edited. It is in a file, in the source's spec, or in YAML that is a string
// at another site, as with helm.values or an inline patch.
type Site struct {
	// Checkout and File are unset for a site in the spec.
	Checkout *checkout.Checkout
	File     string
	// Text is the content of the file or the string.
	Text []byte
	// Path leads to the value from the top of its document.
	Path object.Path
	// Value is nil where nothing is written yet.
	Value any

	// parent is the site of the string that holds this site's YAML document, such as helm.values, or nil if the
	// document is not embedded. An edit here is written by replacing that string.
	parent *Site
	// document is the index of the site's document in Text.
	document int
}

// FileSites returns a site for each document of a file.
func FileSites(c *checkout.Checkout, name string) ([]Site, error) {
	text, err := ReadFile(c, name)
	if err != nil {
		return nil, err
	}
	return Site{Checkout: c, File: c.Resolve(name), Text: text}.documents(name)
}

// FileSite returns the site of a file's first document.
func FileSite(c *checkout.Checkout, name string) (Site, error) {
	sites, err := FileSites(c, name)
	if err != nil {
		return Site{}, err
	}
	return sites[0], nil
}

// DocumentSite returns the site of an object that was read from the checkout.
func DocumentSite(c *checkout.Checkout, document manifests.Document) (Site, error) {
	text, err := ReadFile(c, document.File)
	return Site{
		Checkout: c, File: c.Resolve(document.File), Text: text,
		document: document.Index, Path: document.Within, Value: map[string]any(document.Object),
	}, err
}

// Embedded returns a site for each document in the site's string.
func (s Site) Embedded() ([]Site, error) {
	text, _ := s.Value.(string)
	return Site{Checkout: s.Checkout, File: s.File, parent: &s, Text: []byte(text)}.documents(s.Path.String())
}

// documents returns a copy of the site for each document in its text. name is for errors.
func (s Site) documents(name string) ([]Site, error) {
	// This checks the limits on nesting and aliases before Decode expands the text.
	if _, problems := manifests.ParseLenient(name, s.Text); len(problems) > 0 {
		return nil, ProblemError(problems[0])
	}
	var sites []Site
	for index, span := range yamledit.Split(s.Text) {
		var err error
		s.Value, err = manifests.Value(s.Text[span.Start:span.End])
		if err != nil {
			return nil, fmt.Errorf("%s does not parse: %w", name, err)
		}
		s.document = index
		sites = append(sites, s)
	}
	return sites, nil
}

// At returns the site at a path below this one. Nothing need be written there.
func (s Site) At(path object.Path) Site {
	s.Path = s.Path.Join(path)
	s.Value, _ = path.In(s.Value)
	return s
}

// Child is At for a path of map keys.
func (s Site) Child(names ...string) Site { return s.At(object.At(names...)) }

// Items returns a site for each item of the site's list.
func (s Site) Items() []Site {
	list, _ := s.Value.([]any)
	items := make([]Site, len(list))
	for i := range list {
		items[i] = s.At(object.Path(nil).Item(i))
	}
	return items
}

// Fields returns the site's map, or an empty one.
func (s Site) Fields() object.Object {
	if fields, _ := s.Value.(map[string]any); fields != nil {
		return fields
	}
	return object.Object{}
}

// AsString returns the site's string, or "".
func (s Site) AsString() string {
	text, _ := s.Value.(string)
	return text
}

// Place returns where the site is written, as a report shows it.
func (s Site) Place(note string) Place {
	place := s.position(note)
	switch s.Value.(type) {
	case nil, map[string]any, []any:
	default:
		place.Key = s.Path
		place.Value = s.Value
	}
	return place
}

func (s Site) position(note string) Place {
	switch {
	case s.parent != nil:
		place := s.parent.position(note)
		if s.parent.startsLiteral(place.Line) {
			place.Line += yamledit.Line(s.Text, s.document, s.Path)
		}
		return place
	case s.File == "":
		return Place{SpecPath: s.Path, Note: note}
	}
	return PlaceIn(s.Checkout, s.File, yamledit.Line(s.Text, s.document, s.Path), note)
}

// PlaceIn returns the Place for a line of a file. For a remote base it names the repository that the file is really in.
func PlaceIn(c *checkout.Checkout, file string, line int, note string) Place {
	c, file = c.Unmount(file)
	return Place{Checkout: c, File: file, Line: line, Note: note}
}

// IsPackaged reports whether the site is in a chart's archive or a remote base, which a commit here cannot change.
func (s Site) IsPackaged() bool {
	if s.Checkout == nil {
		return false
	}
	from, _ := s.Checkout.Download()
	return from.Chart != "" || InFolder(checkout.Mounted, s.File)
}

// startsLiteral reports whether a line opens a `|` string, whose lines follow it one for one.
func (s Site) startsLiteral(line int) bool {
	lines := strings.Split(string(s.Text), "\n")
	return line > 0 && line <= len(lines) &&
		(strings.Contains(lines[line-1], ": |") || strings.Contains(lines[line-1], "- |"))
}

// Propose returns the change that makes these edits, whose paths are relative to the site.
func (s Site) Propose(note string, edits ...object.Edit) Proposal {
	p := s.write(edits)
	if len(edits) == 1 {
		s = s.At(edits[0].Path)
	}
	p.Place = s.Place(note)
	return p
}

func (s Site) write(edits []object.Edit) Proposal {
	rooted := make([]object.Edit, len(edits))
	for i, edit := range edits {
		rooted[i] = object.Edit{Verb: edit.Verb, Path: s.Path.Join(edit.Path), Value: edit.Value}
	}
	if s.parent == nil && s.File == "" {
		return Proposal{SpecEdits: rooted}
	}
	after, err := yamledit.Apply(s.Text, s.document, rooted...)
	switch {
	case err != nil && s.File != "":
		return Proposal{Err: fmt.Errorf("%s: %w", s.File, err)}
	case err != nil:
		return Proposal{Err: err}
	case s.parent != nil:
		return s.parent.write([]object.Edit{{Value: string(after)}})
	}
	return Proposal{File: &FileChange{Checkout: s.Checkout, Path: s.File, After: after}}
}

// Place is somewhere a value is written.
type Place struct {
	Checkout *checkout.Checkout
	File     string
	Line     int
	// SpecPath is set in place of File for a value in the source's own spec, and is relative to it.
	SpecPath object.Path
	Note     string
	// Value is the number, text or boolean that is written there, under Key. It is nil for anything else.
	Key   object.Path
	Value any
}

// NoteIfUnset returns the note for the Place of a field that a manifest lacks, or "".
func NoteIfUnset(written object.Object, path object.Path) string {
	if written.Has(path) {
		return ""
	}
	return "the manifest does not set this field"
}
