package text

import (
	"cmp"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/escape"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/layout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	// branchWidth is how far each level of the tree is indented.
	branchWidth = 3
	// noteGap is the least space between an object's name and its note.
	noteGap = 3
)

// node is an object in the tree that leads from the outermost owner down to the differing fields.
type node struct {
	ref  report.Ref
	note string
	// aside follows the note, if the line has room for it.
	aside     string
	fields    []report.Field
	unhealthy []report.Unhealthy
	children  []*node
}

func (n *node) find(ref report.Ref) *node {
	if sameObject(n.ref, ref) {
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
	child := &node{ref: ref, note: wording.Join(", ", ref.Note, wording.Prefixed("on ", ref.Cluster))}
	n.children = append(n.children, child)
	return child
}

func (n *node) findOrAdd(ref report.Ref) *node {
	if found := n.find(ref); found != nil {
		return found
	}
	return n.add(ref)
}

func (n *node) addFields(fields []report.Field) {
	for _, field := range fields {
		owner := n.findOrAdd(field.Resource)
		owner.fields = append(owner.fields, field)
	}
}

func (n *node) label() string {
	return escape.Line(cmp.Or(wording.ObjectName(n.ref), wording.SourceLocation(n.ref)))
}

// labelWidth returns the column at which the widest label with a note ends, so that the notes can line up.
func (n *node) labelWidth() int {
	width := 0
	if n.note != "" {
		width = layout.Columns(n.label())
	}
	for _, child := range n.children {
		if below := child.labelWidth(); below > 0 {
			width = max(width, below+branchWidth)
		}
	}
	return width
}

// objectTree builds and draws the tree of one Application.
type objectTree struct {
	*printer
	app report.Application
	// noteColumn is where the notes line up.
	noteColumn int
}

func (p *printer) tree(app report.Application) {
	t := objectTree{printer: p, app: app}
	root := t.build()
	t.noteColumn = len(indent) + root.labelWidth() + noteGap
	t.draw(root, indent, indent)
}

func (t objectTree) build() (root *node) {
	root, application := t.ownerChain()
	status := wording.Join(", ", t.verdict.unlessSaid(t.app.SyncStatus), t.verdict.unlessSaid(t.app.Health))
	application.note = wording.Join("; ", status, syncPolicy(t.app.AutoSync), application.note)
	if !t.Details {
		application.aside = wording.Prefixed("at ", revision(t.app))
	}
	owner := application
	for _, ref := range t.app.Via {
		owner = owner.add(ref)
	}
	// What the verdict is about comes first, so that shortening never hides it.
	drifted := lists.Filter(t.app.Fields, isDrifted)
	if t.app.Health == "Degraded" {
		t.addUnhealthy(application)
		application.addFields(drifted)
	} else {
		application.addFields(drifted)
		t.addUnhealthy(application)
	}
	application.addFields(lists.Filter(t.app.Fields, func(f report.Field) bool { return !isDrifted(f) }))
	return root
}

// ownerChain returns the nodes of the outermost owner and of the Application, which may be the same.
func (t objectTree) ownerChain() (root, application *node) {
	chain := t.app.Chain
	if len(chain) == 0 {
		chain = []report.Ref{{Kind: "Application", Namespace: t.app.Namespace, Name: t.app.Name}}
	}
	top := &node{}
	application = top
	for _, ref := range t.shortenChain(chain) {
		application = application.add(ref)
		if t.options.View == view.Trace && wording.ObjectName(ref) != "" {
			source := wording.Prefixed("its source is ", wording.SourceLocation(ref))
			application.note = wording.Join("; ", application.note, source)
		}
	}
	return top.children[0], application
}

// shortenChain keeps only the last of a chain of owners, when there is no room for all.
func (t objectTree) shortenChain(chain []report.Ref) []report.Ref {
	if t.limits.owners || len(chain) <= 1 {
		return chain
	}
	t.MarkShortened()
	return chain[len(chain)-1:]
}

func (t objectTree) addUnhealthy(application *node) {
	if t.options.View == view.Trace {
		return
	}
	for _, unhealthy := range t.app.Unhealthy {
		owner := application.findOrAdd(unhealthy.Resource)
		owner.unhealthy = append(owner.unhealthy, unhealthy)
		for _, ref := range t.shortenChain(unhealthy.Via) {
			ref.Cluster = "" // the object above has named the cluster
			owner = owner.findOrAdd(ref)
		}
	}
}

// draw writes a node's own line after branch, and the lines below it after trunk.
func (t objectTree) draw(n *node, branch, trunk string) {
	inside := trunk + "  "
	if len(n.children) > 0 {
		inside = trunk + "│ "
	}
	t.drawLabel(n, branch, inside)
	for _, unhealthy := range n.unhealthy {
		message := t.verdict.unlessSaid(unhealthy.Message)
		lead := inside + t.Paint(layout.Yellow, escape.Line(unhealthy.Health))
		if message != "" {
			lead += ": "
		}
		t.Wrap(lead, inside+indent, layout.Plain, t.Sentence(message, t.limits.message))
	}
	fields := layout.AtMost(t.Shortener, n.fields, t.limits.fields)
	for _, field := range fields {
		t.field(inside, t.app, field)
	}
	t.More(inside, len(n.fields)-len(fields), "field")
	children := layout.AtMost(t.Shortener, n.children, t.limits.objects)
	for i, child := range children {
		if i < len(children)-1 {
			t.draw(child, trunk+"├─ ", trunk+"│  ")
		} else {
			t.draw(child, trunk+"└─ ", trunk+"   ")
		}
	}
	t.More(trunk, len(n.children)-len(children), "object")
}

// drawLabel writes a node's name, with its note beside it if that fits and otherwise under it.
func (t objectTree) drawLabel(n *node, branch, inside string) {
	lead := layout.Pad(branch+n.label(), t.noteColumn)
	withAside := wording.Join("; ", n.note, n.aside)
	if layout.Columns(lead)+layout.Columns(n.note) > t.Width {
		t.Wrap(branch, inside, layout.Plain, n.label())
		t.Say(inside, layout.Dim, withAside)
		return
	}
	note := escape.Line(withAside)
	if layout.Columns(lead+note) > t.Width {
		note = escape.Line(n.note)
	}
	t.Line(lead + t.Paint(layout.Dim, note))
}
