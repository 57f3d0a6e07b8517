package printers

import (
	"cmp"
	"encoding/json"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	listedObjects = 8
	listedFields  = 6
	messageLength = 300
)

// node is an object in the tree that leads from the outermost owner down to the differing fields.
type node struct {
	ref       report.Ref
	note      string
	fields    []report.Field
	unhealthy []report.Unhealthy
	children  []*node
}

func (n *node) find(ref report.Ref) *node {
	if identity(n.ref) == identity(ref) {
		return n
	}
	for _, child := range n.children {
		if found := child.find(ref); found != nil {
			return found
		}
	}
	return nil
}

func (n *node) add(ref report.Ref) *node {
	child := &node{ref: ref, note: join(", ", ref.Note, prefixed("on ", ref.Cluster))}
	n.children = append(n.children, child)
	return child
}

// under finds an object below n, or adds it there.
func (n *node) under(ref report.Ref) *node {
	if found := n.find(ref); found != nil {
		return found
	}
	return n.add(ref)
}

func (n *node) label() string { return Line(cmp.Or(objectName(n.ref), written(n.ref))) }

// widest is where the notes of the tree can line up.
func (n *node) widest() int {
	width := 0
	if n.note != "" {
		width = columns(n.label())
	}
	for _, child := range n.children {
		if below := child.widest(); below > 0 {
			width = max(width, below+len("   "))
		}
	}
	return width
}

func (p *page) tree(app report.Application) {
	chain := app.Chain
	if len(chain) == 0 {
		chain = []report.Ref{{Kind: "Application", Namespace: app.Namespace, Name: app.Name}}
	}
	top := &node{}
	self := top
	for _, ref := range chain {
		self = self.add(ref)
		if p.View == Trace && objectName(ref) != "" {
			self.note = join("; ", self.note, prefixed("its source is ", written(ref)))
		}
	}
	self.note = join("; ", status(app), policy(app.AutoSync), self.note)
	asked := self
	for _, ref := range app.Via {
		asked = asked.add(ref)
	}
	// Drift comes first, so that it is never what shortening hides.
	for _, drifted := range []bool{true, false} {
		for _, field := range app.Fields {
			if (field.State == report.Drifted) == drifted {
				owner := self.under(field.Resource)
				owner.fields = append(owner.fields, field)
			}
		}
	}
	for _, sick := range app.Unhealthy {
		if p.View != Trace {
			owner := self.under(sick.Resource)
			owner.unhealthy = append(owner.unhealthy, sick)
			for _, ref := range sick.Via {
				ref.Cluster = "" // the object above has said it
				owner = owner.under(ref)
			}
		}
	}
	root := top.children[0]
	p.node(app, root, indent, indent, len(indent)+root.widest()+len("   "))
}

// node draws n after branch, and what belongs to it after trunk.
func (p *page) node(app report.Application, n *node, branch, trunk string, noteColumn int) {
	inside := trunk + "  "
	if len(n.children) > 0 {
		inside = trunk + "│ "
	}
	if lead := pad(branch+n.label(), noteColumn); columns(lead)+columns(n.note) <= p.width {
		p.line(lead + p.paint(dim, Line(n.note)))
	} else {
		p.line(branch + n.label())
		p.say(inside, dim, n.note)
	}
	for _, sick := range n.unhealthy {
		health := p.paint(yellow, Line(sick.Health)) + phrase.Pick(sick.Message == "", "", ": ")
		p.wrap(inside+health, inside+indent, plain, p.clip(sick.Message, messageLength))
	}
	fields, more := first(p, n.fields, listedFields)
	for _, field := range fields {
		p.field(inside, app, field)
	}
	p.more(inside, more, "field")
	children, more := first(p, n.children, listedObjects)
	for i, child := range children {
		if i < len(children)-1 {
			p.node(app, child, trunk+"├─ ", trunk+"│  ", noteColumn)
		} else {
			p.node(app, child, trunk+"└─ ", trunk+"   ", noteColumn)
		}
	}
	p.more(trunk, more, "object")
}

func (p *page) field(at string, app report.Application, field report.Field) {
	path := p.paint(bold, Line(jqPath(field.Path)))
	switch {
	case field.Redacted:
		p.wrap(at+path+"   ", at+indent, plain, "(a Secret's value, not shown)")
	case field.State == report.Same:
		p.wrap(at+path+"   ", at+indent, plain, p.clip(value(field.Live), p.width-columns(at+indent)))
	default:
		p.pair(at, path, desiredLabel(app, field), field.Desired, "live", field.Live)
	}
	p.say(at+indent, plain, join("; ", hidden(field), prefixed("written by ", writer(field)), fate(field)))
}

// pair shows two values of one field: beside it if they fit, and otherwise one above the other.
func (p *page) pair(
	at, name, leftLabel string, leftValue json.RawMessage, rightLabel string, rightValue json.RawMessage,
) {
	left, right := Line(value(leftValue)), Line(value(rightValue))
	beside := at + name + "   " + leftLabel + " " + p.paint(cyan, left) + ", " + rightLabel + " " +
		p.paint(yellow, right)
	if columns(beside) <= p.width {
		p.line(beside)
		return
	}
	labels := max(len(leftLabel), len(rightLabel)) + 1
	room := p.width - columns(at+indent) - labels
	if !p.Verbose && max(columns(left), columns(right)) > room {
		left, right = fromDifference(left, right, room)
		p.shortened = true
	}
	p.line(at + name)
	p.line(at + indent + pad(leftLabel, labels) + p.paint(cyan, p.clip(left, room)))
	p.line(at + indent + pad(rightLabel, labels) + p.paint(yellow, p.clip(right, room)))
}

// fromDifference drops a long start that two values share, so that clipping leaves what differs.
func fromDifference(left, right string, room int) (string, string) {
	a, b := []rune(left), []rune(right)
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	if shared <= room/2 {
		return left, right
	}
	start := shared - max(room/3, 0)
	return "…" + string(a[start:]), "…" + string(b[start:])
}

// origin lists the places that a traced value passes.
func (p *page) origin(places []report.Ref) {
	if len(places) == 0 {
		return
	}
	p.paragraph()
	p.say(indent, bold, "The value comes from")
	for i, ref := range places {
		lead := indent + "  → "
		if i == 0 {
			lead = indent + "    "
		}
		under := spaces(columns(lead)) + indent
		best, other := fieldName(ref), written(ref)
		if ref.File != "" || best == "" {
			best, other = other, best
		}
		p.wrap(lead, under, plain, best)
		p.say(under, dim, join("; ", ref.Note, other))
	}
	p.paragraph()
}
