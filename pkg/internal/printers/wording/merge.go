package wording

import (
	"cmp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/lists"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// mergeEffectsByHarm lists what a merge can do, with the most harmful first.
var mergeEffectsByHarm = []report.Effect{
	report.EffectDelete, report.EffectPrune, report.EffectReplace, report.EffectWait, report.EffectUnknown,
	report.EffectUpdate, report.EffectCreate, report.EffectRun, report.EffectLeave,
}

// SharedChange is one change that a merge makes, with every object that gets it.
type SharedChange struct {
	// Action is that of the first object. For one that takes the place of another, its changes lead from that one.
	Action  report.Action
	Objects []report.Ref
	// Applications are qualified names.
	Applications []string
	// Abridged is set when the content of a new Application's objects has been left out.
	Abridged bool
}

// SharedChanges groups the actions that differ only in which object they are about. An object and its successor are one
// change. Those that would be refused come first, then the most harmful, and then those with the most objects.
// Incidental ones come last. Unless whole is set, a new Application's objects are only named.
func SharedChanges(r *report.Report, whole bool) []*SharedChange {
	var changes []*SharedChange
	byKey := map[string]*SharedChange{}
	for _, app := range r.Applications {
		renamed := newNames(app)
		for _, action := range app.Actions {
			if action.ReplacedBy.Name != "" {
				continue
			}
			abridged := !whole && app.Change == report.EffectCreate && action.Replaces == nil
			switch {
			case abridged:
				action.Changes = nil
			case action.Replaces != nil:
				action.Changes = action.Replaces.Changes
			case !whole:
				action.Changes = lists.Filter(action.Changes, func(c report.FieldChange) bool {
					return c.Before == nil || renamed[string(c.Before)] != string(c.After) || c.After == nil
				})
			}
			key := changeKey(action)
			if byKey[key] == nil {
				byKey[key] = &SharedChange{Action: action, Abridged: abridged}
				changes = append(changes, byKey[key])
			}
			byKey[key].add(QualifiedName(app), action.Resource)
		}
	}
	slices.SortStableFunc(changes, func(a, b *SharedChange) int {
		return cmp.Or(last(a.Action.Incidental)-last(b.Action.Incidental), a.refusedFirst()-b.refusedFirst(),
			a.harmfulFirst()-b.harmfulFirst(),
			len(b.Objects)-len(a.Objects))
	})
	return changes
}

// newNames maps the old name of each regenerated object to its new one, both as JSON. A reference that only follows
// such a name is no change of its own.
func newNames(app report.Application) map[string]string {
	names := map[string]string{}
	for _, action := range app.Actions {
		if old := action.Replaces; old != nil && old.Regenerated {
			names[object.JSON(old.Resource.Name)] = object.JSON(action.Resource.Name)
		}
	}
	return names
}

// last is a rank that sorts what is marked to the end.
func last(marked bool) int {
	if marked {
		return 1
	}
	return 0
}

// changeKey is equal for actions that read the same. Objects of different kinds share one only where there is no diff.
func changeKey(action report.Action) string {
	verb := verbOf(action)
	if verb != renames {
		action.Replaces = nil
	}
	action.Resource = report.Ref{Group: action.Resource.Group, Kind: action.Resource.Kind}
	if len(action.Changes) == 0 {
		action.Resource = report.Ref{}
		action.Changes = nil
	}
	return verb + object.JSON(action)
}

func (c *SharedChange) add(application string, resource report.Ref) {
	c.Objects = append(c.Objects, resource)
	if len(c.Applications) == 0 || c.Applications[len(c.Applications)-1] != application {
		c.Applications = append(c.Applications, application)
	}
}

func (c *SharedChange) refusedFirst() int { return last(c.Action.Refusal == "") }

func (c *SharedChange) harmfulFirst() int {
	switch c.Verb() {
	case regenerates:
		return slices.Index(mergeEffectsByHarm, report.EffectUnknown) // before the updates that follow from it
	case renames, recreates:
		return slices.Index(mergeEffectsByHarm, report.EffectReplace)
	}
	return slices.Index(mergeEffectsByHarm, c.Action.Action)
}

// The verbs for an object that takes the place of another.
const (
	regenerates = "regenerate"
	renames     = "rename"
	recreates   = "recreate"
)

// Verb is what happens to the objects.
func (c *SharedChange) Verb() string { return verbOf(c.Action) }

func verbOf(action report.Action) string {
	switch old := action.Replaces; {
	case action.Refusal != "":
		return "fail"
	case old == nil:
		return string(action.Action)
	case old.Regenerated:
		return regenerates
	case old.Resource.Name == action.Resource.Name:
		return recreates
	}
	return renames
}

// Title names the objects and their Applications. A name that several objects have is given once. list joins names.
func (c *SharedChange) Title(list func([]string) string) string {
	first := c.Action.Resource
	objects := OnCluster(ObjectName(first), first)
	if len(c.Objects) > 1 {
		objects = list(lists.Unique(lists.Map(c.Objects,
			func(ref report.Ref) string { return ref.Kind + " " + ref.Name })))
	}
	if c.Verb() == renames {
		objects = ObjectName(c.Action.Replaces.Resource) + " to " + first.Name
	}
	return objects + " in " + list(ShortNames(c.Applications))
}

// SharedSummary is one sentence about a merge that is true of several Applications.
type SharedSummary struct {
	Change     report.Effect
	Incidental bool
	// Applications are short names.
	Applications []string
	Text         string
}

// SharedSummaries groups the Applications whose summaries differ only in their names, with the most harmful first.
func SharedSummaries(r *report.Report) []SharedSummary {
	withoutName := func(app report.Application) string {
		return strings.TrimSuffix(strings.TrimPrefix(app.Summary, app.Name+" "), ".")
	}
	var summaries []SharedSummary
	for _, apps := range lists.GroupBy(r.Applications, withoutName) {
		summaries = append(summaries, SharedSummary{
			Change:       apps[0].Change,
			Incidental:   apps[0].IsIncidental(),
			Applications: ShortNames(lists.Map(apps, QualifiedName)),
			Text:         withoutName(apps[0]),
		})
	}
	return lists.SortedBy(summaries, func(s SharedSummary) int {
		return last(s.Incidental)*len(mergeEffectsByHarm) + slices.Index(mergeEffectsByHarm, s.Change)
	})
}
