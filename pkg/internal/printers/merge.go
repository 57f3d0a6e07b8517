package printers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// fold is one change, with every object that gets it.
type fold struct {
	report.Action
	objects      []report.Ref
	applications []string
}

// mergeEffects are in the order of their harm.
var mergeEffects = []report.Effect{
	report.EffectDelete, report.EffectPrune, report.EffectReplace, report.EffectWait, report.EffectUnknown,
	report.EffectUpdate, report.EffectCreate, report.EffectRun, report.EffectLeave,
}

// folds joins the actions that differ only in their objects' names.
func folds(r *report.Report) (all []*fold) {
	byChange := map[string]*fold{}
	for _, app := range r.Applications {
		for _, action := range app.Actions {
			alike := action
			alike.Resource = report.Ref{Group: action.Resource.Group, Kind: action.Resource.Kind}
			change := object.JSON(alike)
			if byChange[change] == nil {
				byChange[change] = &fold{Action: action}
				all = append(all, byChange[change])
			}
			f := byChange[change]
			if f.objects = append(f.objects, action.Resource); len(f.applications) == 0 ||
				f.applications[len(f.applications)-1] != qualified(app) {
				f.applications = append(f.applications, qualified(app))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *fold) int {
		return cmp.Or(min(len(b.Refusal), 1)-min(len(a.Refusal), 1),
			slices.Index(mergeEffects, a.Action.Action)-slices.Index(mergeEffects, b.Action.Action),
			len(b.objects)-len(a.objects))
	})
	return all
}

// what names the objects, by their common name where they differ only in their namespaces or clusters.
func (f *fold) what(list func([]string) string) string {
	if len(f.objects) == 1 {
		return join(" ", objectName(f.Resource), prefixed("on ", f.Resource.Cluster))
	}
	names := each(grouped(f.objects, func(ref report.Ref) string { return ref.Name }), func(refs []report.Ref) string {
		return refs[0].Name
	})
	return fmt.Sprintf("%s %s (%d objects)", f.Resource.Kind, list(names), len(f.objects))
}

func (f *fold) verb() string { return phrase.Pick(f.Refusal == "", string(f.Action.Action), "fail") }

// outcome is one sentence that several Applications share.
type outcome struct {
	change       report.Effect
	applications []string
	text         string
}

func outcomes(r *report.Report) []outcome {
	text := func(app report.Application) string {
		return strings.TrimSuffix(strings.TrimPrefix(app.Summary, app.Name+" "), ".")
	}
	all := each(grouped(r.Applications, text), func(apps []report.Application) outcome {
		return outcome{apps[0].Change, shortNames(each(apps, qualified)), text(apps[0])}
	})
	slices.SortStableFunc(all, func(a, b outcome) int {
		return slices.Index(mergeEffects, a.change) - slices.Index(mergeEffects, b.change)
	})
	return all
}

// diffLines shows changed fields as a diff: a line for each value that is short, and the lines that differ of a text.
func diffLines(changes []report.FieldChange) (lines []string) {
	for _, change := range changes {
		path, before, after := jqPath(change.Path), asLines(change.Before), asLines(change.After)
		if change.Redacted {
			lines = append(lines, "! "+path+": changes (a secret value, not shown)")
			continue
		}
		if strings.Count(before, "\n") <= 1 && strings.Count(after, "\n") <= 1 {
			lines = append(lines, prefixed("- "+path+": ", asLine(change.Before)),
				prefixed("+ "+path+": ", asLine(change.After)))
			continue
		}
		lines = append(lines, "@@ "+path+" @@")
		lines = append(lines, changedLines(before, after, 2)...)
	}
	return each(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), Line)
}

func asLine(raw json.RawMessage) string {
	if len(raw) == 0 {
		return ""
	}
	return value(raw)
}

// asLines writes a text of several lines as it is, and any other value as YAML.
func asLines(raw json.RawMessage) string {
	var text string
	if len(raw) == 0 {
		return ""
	} else if json.Unmarshal(raw, &text) == nil && strings.Contains(strings.TrimSpace(text), "\n") {
		return strings.TrimSuffix(text, "\n") + "\n"
	} else if converted, err := yaml.JSONToYAML(raw); err == nil && (raw[0] == '{' || raw[0] == '[') {
		return string(converted)
	}
	return value(raw) + "\n"
}

// merge puts the verdict and the dangers first, then each Application, then each change once.
func (p *page) merge(r *report.Report) {
	const listedFolds, listedLines = 30, 20
	p.say("", bold, r.Summary)
	p.findings(r)
	p.paragraph()
	shown, more := first(p, outcomes(r), listedFolds)
	for _, o := range shown {
		p.wrap(indent+pad(p.paint(effectStyles[o.change], string(o.change)), len("unknown  ")),
			spaces(len("  unknown  ")),
			plain, p.names(o.applications)+": "+o.text)
	}
	p.more(indent, more, "outcome")
	changes, more := first(p, folds(r), listedFolds)
	for _, f := range changes {
		p.paragraph()
		p.wrap(p.paint(effectStyles[f.Action.Action], Line(f.verb()))+" ", indent, bold,
			f.what(p.names)+" in "+p.names(shortNames(f.applications)))
		p.say(indent, dim, actionReason(f.Action, p.names))
		lines, more := first(p, diffLines(f.Changes), listedLines)
		for _, line := range lines {
			p.foldedLine(indent, line)
		}
		p.more(indent, more, "line")
	}
	p.paragraph()
	p.more("", more, "change")
	p.remarks(r)
}

// foldedLine lets a long line of a diff go on under itself, since what differs may be at its end.
func (p *page) foldedLine(at, line string) {
	const mostLines = 4
	room, under := p.width-columns(at)-len("    "), ""
	if columns(at+line) <= p.width {
		room = len(line)
	}
	for part := range slices.Chunk([]rune(p.clipEnd(line, mostLines*room)), room) {
		p.line(at + under + p.paint(diffStyles[line[0]], string(part)))
		under = "    "
	}
}

// clipEnd is clip for a line whose spaces count.
func (p *page) clipEnd(line string, width int) string {
	if runes := []rune(line); !p.Details && len(runes) > width {
		p.shortened = true
		return string(runes[:width-1]) + "…"
	}
	return line
}
