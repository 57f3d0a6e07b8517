package printers

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// node is an object in the tree that leads from the outermost owner down to the differing fields.
type node struct {
	ref report.Ref
	// aside follows the note where the line has room.
	note, aside string
	fields      []report.Field
	unhealthy   []report.Unhealthy
	children    []*node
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
	if !p.limits.owners && len(chain) > 1 {
		chain, p.shortened = chain[len(chain)-1:], true
	}
	top := &node{}
	self := top
	for _, ref := range chain {
		self = self.add(ref)
		if p.View == Trace && objectName(ref) != "" {
			self.note = join("; ", self.note, prefixed("its source is ", written(ref)))
		}
	}
	self.note = join("; ", join(", ", p.beyondVerdict(app.SyncStatus), p.beyondVerdict(app.Health)),
		policy(app.AutoSync), self.note)
	self.aside = phrase.Pick(p.Details, "", prefixed("at ", revision(app)))
	asked := self
	for _, ref := range app.Via {
		asked = asked.add(ref)
	}
	// What the verdict is about comes first, so that it is never what shortening hides.
	degraded := app.Health == "Degraded"
	if degraded {
		p.addUnhealthy(self, app.Unhealthy)
	}
	self.addFields(app.Fields, true)
	if !degraded {
		p.addUnhealthy(self, app.Unhealthy)
	}
	self.addFields(app.Fields, false)
	root := top.children[0]
	p.node(app, root, indent, indent, len(indent)+root.widest()+len("   "))
}

func (n *node) addFields(fields []report.Field, drifted bool) {
	for _, field := range fields {
		if (field.State == report.Drifted) == drifted {
			owner := n.under(field.Resource)
			owner.fields = append(owner.fields, field)
		}
	}
}

func (p *page) addUnhealthy(self *node, unhealthy []report.Unhealthy) {
	if p.View == Trace {
		return
	}
	for _, sick := range unhealthy {
		owner, via := self.under(sick.Resource), sick.Via
		owner.unhealthy = append(owner.unhealthy, sick)
		if !p.limits.owners && len(via) > 1 {
			via, p.shortened = via[len(via)-1:], true
		}
		for _, ref := range via {
			ref.Cluster = "" // the object above has said it
			owner = owner.under(ref)
		}
	}
}

// node draws n after branch, and what belongs to it after trunk.
func (p *page) node(app report.Application, n *node, branch, trunk string, noteColumn int) {
	inside := trunk + "  "
	if len(n.children) > 0 {
		inside = trunk + "│ "
	}
	if lead := pad(branch+n.label(), noteColumn); columns(lead)+columns(n.note) <= p.width {
		whole := Line(join("; ", n.note, n.aside))
		p.line(lead + p.paint(dim, phrase.Pick(columns(lead+whole) <= p.width, whole, Line(n.note))))
	} else {
		p.wrap(branch, inside, plain, n.label())
		p.say(inside, dim, join("; ", n.note, n.aside))
	}
	for _, sick := range n.unhealthy {
		message := p.beyondVerdict(sick.Message)
		health := p.paint(yellow, Line(sick.Health)) + phrase.Pick(message == "", "", ": ")
		p.wrap(inside+health, inside+indent, plain, p.clip(message, p.limits.message))
	}
	fields := atMost(p, n.fields, p.limits.fields)
	for _, field := range fields {
		p.field(inside, app, field)
	}
	p.more(inside, len(n.fields)-len(fields), "field")
	children := atMost(p, n.children, p.limits.objects)
	for i, child := range children {
		if i < len(children)-1 {
			p.node(app, child, trunk+"├─ ", trunk+"│  ", noteColumn)
		} else {
			p.node(app, child, trunk+"└─ ", trunk+"   ", noteColumn)
		}
	}
	p.more(trunk, len(n.children)-len(children), "object")
}

func (p *page) field(at string, app report.Application, field report.Field) {
	switch path := jqPath(field.Path); {
	case field.Redacted:
		p.beside(at, path, "(a Secret's value, not shown)")
	case field.State == report.Same:
		p.beside(at, path, p.clip(value(field.Live), p.width-columns(at+indent)))
	default:
		p.pair(at, path, desiredLabel(app, field), field.Desired, "live", field.Live)
	}
	wrote := prefixed("written by ", writer(field))
	if p.beyondVerdict(cmp.Or(field.Writer, field.Manager)) == "" && strings.Contains(p.verdict, jqPath(field.Path)) {
		wrote = prefixed("written at ", timestamp(field.WrittenAt))
	}
	// A long reason that another field has given is not repeated.
	p.say(at+indent, plain, join("; ", hidden(field), wrote, cmp.Or(p.unsaid(fate(field)), fateWords[field.Fate])))
}

// beside writes a text after a field's path, or under a path that leaves no room.
func (p *page) beside(at, path, text string) {
	if lead := at + p.paint(bold, Line(path)) + "   "; columns(lead) < p.width {
		p.wrap(lead, at+indent, plain, text)
		return
	}
	p.wrap(at, at+indent, bold, path)
	p.say(at+indent, plain, text)
}

// pair shows two values of one field: beside it if they fit, and otherwise one above the other.
func (p *page) pair(
	at, name, leftLabel string, leftValue json.RawMessage, rightLabel string, rightValue json.RawMessage,
) {
	left, right := Line(value(leftValue)), Line(value(rightValue))
	beside := at + p.paint(bold, Line(name)) + "   " + leftLabel + " " + p.paint(cyan, left) + ", " + rightLabel + " " +
		p.paint(yellow, right)
	if columns(beside) <= p.width {
		p.line(beside)
		return
	}
	labels := max(len(leftLabel), len(rightLabel)) + 1
	room := p.width - columns(at+indent) - labels
	if !p.Details && max(columns(left), columns(right)) > room {
		left, right = fromDifference(left, right, room)
		p.shortened = true
	}
	p.wrap(at, at+indent, bold, name)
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
