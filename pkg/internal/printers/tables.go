package printers

import (
	"cmp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	listedNames = 4
	listedRows  = 12
)

func (p *page) names(names []string) string { return p.list(names, listedNames) }

// effects are in the order of their harm.
var effects = []report.Effect{
	report.EffectDelete, report.EffectPrune, report.EffectReplace, report.EffectWait,
	report.EffectUnknown, report.EffectOverwrite, report.EffectCreate, report.EffectLeave,
}

var effectStyles = map[report.Effect]style{
	report.EffectDelete: red, report.EffectPrune: red, report.EffectReplace: red,
	report.EffectWait: yellow, report.EffectOverwrite: yellow, report.EffectUpdate: yellow, report.EffectCreate: green,
}

// actions gives a row to each object that something happens to, and one to each reason for leaving the rest.
func (p *page) actions(actions []report.Action) {
	actions = slices.SortedStableFunc(slices.Values(actions), func(a, b report.Action) int {
		return slices.Index(effects, a.Action) - slices.Index(effects, b.Action)
	})
	var rows []row
	add := func(action report.Action, objects, reason string) {
		rows = append(rows,
			row{[]string{p.paint(effectStyles[action.Action], Line(string(action.Action))), Line(objects)}, reason})
	}
	for _, alike := range grouped(actions, func(a report.Action) [2]report.Effect {
		return [2]report.Effect{a.Action, a.Manual}
	}) {
		if untouched(alike[0]) && !p.Details {
			for _, left := range grouped(alike, func(a report.Action) string { return a.Reason }) {
				p.shortened = p.shortened || len(left) > 1
				add(left[0], phrase.Pick(len(left) > 1, phrase.Count(len(left), "object"),
					objectName(left[0].Resource)), left[0].Reason)
			}
			continue
		}
		shown, more := first(p, alike, listedRows)
		for _, action := range shown {
			add(action, objectName(action.Resource), actionReason(action, p.names))
		}
		if more > 0 {
			add(alike[0], phrase.Count(more, "more object"), "")
		}
	}
	p.table(indent, rows)
}

func (p *page) generated(all []report.Generated) {
	const listed = 30
	shown, more := first(p, all, listed)
	p.paragraph()
	p.table(indent, each(shown, func(g report.Generated) row {
		return row{[]string{Line(g.Name)},
			join("; ", element(g), prefixed("to ", destination(g)), phrase.Pick(g.Exists, "", "not in the cluster"))}
	}))
	p.more(indent, more, "Application")
}

// rules shows what each ignore rule does now.
func (p *page) rules(app report.Application) {
	if len(app.Rules) == 0 {
		return
	}
	p.say("", bold, "Ignore rules of "+qualified(app))
	rules, more := first(p, app.Rules, listedRows)
	for _, rule := range rules {
		p.wrap(indent, indent+indent, plain, join(" ", fieldName(rule.Source), bracketed(rule.Source.Note)))
		rows := []row{{[]string{p.paint(dim, "selects")}, cmp.Or(p.names(each(rule.Selects, objectName)), "nothing")}}
		if p.Details && len(rule.Covers) > 0 {
			rows = append(rows, row{[]string{p.paint(dim, "covers")}, p.names(each(rule.Covers, fieldName))})
		}
		if len(rule.Selects) > 0 {
			rows = append(rows, row{[]string{p.paint(dim, "hides")},
				cmp.Or(p.names(each(rule.Hides, fieldName)), "no difference now")})
		}
		p.table(indent+indent, rows)
	}
	p.more(indent, more, "rule")
}

// options shows each object's sync options, and where they come from.
func (p *page) options(app report.Application) {
	if len(app.Options) == 0 || !p.Details {
		return
	}
	p.paragraph()
	p.say("", bold, "Sync options of "+qualified(app))
	for _, options := range grouped(app.Options, func(o report.Option) report.Ref { return o.Resource }) {
		p.say(indent, plain, objectName(options[0].Resource))
		p.table(indent+indent, each(options, func(o report.Option) row {
			return row{[]string{Line(o.Option)}, "from " + place(o.From)}
		}))
	}
}

// codes is the catalogue, or the page of one code.
func (p *page) codes(r *report.Report) {
	if len(r.Codes) == 1 || p.Details {
		for _, code := range r.Codes {
			p.paragraph()
			p.wrap(p.badge(code.Severity, code.Code)+": ", indent, bold, code.Summary)
			for paragraph := range strings.SplitSeq(code.Explanation, "\n\n") {
				p.paragraph()
				p.say("", plain, paragraph)
			}
		}
		return
	}
	for _, family := range grouped(r.Codes, func(c report.Code) string { return c.Family }) {
		p.paragraph()
		p.say("", bold, family[0].Family)
		p.table(indent, each(family, func(c report.Code) row {
			return row{[]string{c.Code, p.paint(severityStyles[c.Severity], string(c.Severity))}, c.Summary}
		}))
	}
	p.paragraph()
	p.say("", dim, "`"+p.Program+" codes CODE` explains one.")
}
