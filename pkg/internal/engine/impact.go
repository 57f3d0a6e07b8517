package engine

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/forecast"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Impact says what the next sync, or a deletion, does to each object. With checkouts, the sync is of
// what they hold.
func Impact(in Input, deleting bool) (*report.Report, error) {
	q := newRequest(in)
	q.readAllObjects()
	if deleting {
		q.impactOfDeleting()
		return q.report, nil
	}
	originals := slices.Clone(q.subjects)
	for i, s := range q.subjects {
		if len(in.Checkouts) > 0 {
			merged, err := s.AsMerged()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.Key, err)
			}
			q.subjects[i].App = merged
		}
	}
	q.runChecks(func(f checks.Finding) bool {
		return slices.Contains([]string{"prune-in-use", "prune-mass", "option-destructive", "ignore-not-respected",
			"respect-freezes-list"}, f.Code.Name)
	})
	for i, s := range q.subjects {
		described := q.describe(originals[i], nil)
		described.Fields, described.Actions = fieldsOf(s.App), syncActions(s.App)
		described.Summary = fmt.Sprintf("%s of %s would %s%s.",
			phrase.Pick(len(in.Checkouts) > 0, "With the checkout merged, the next sync", "The next sync"), s.Key.Name,
			summarizeEffects(described.Actions), timing(s.App))
		q.report.Applications = append(q.report.Applications, described)
	}
	q.summarizeActions("The next syncs")
	return q.report, nil
}

func (q *request) summarizeActions(what string) {
	if q.report.Summary = q.overall(); len(q.report.Applications) > 1 ||
		(len(q.sets) > 0 && len(q.report.Applications) > 0) {
		var all []report.Action
		for _, app := range q.report.Applications {
			all = append(all, app.Actions...)
		}
		q.report.Summary = fmt.Sprintf("%s would %s.", what, summarizeEffects(all))
	}
}

func timing(app *analysis.App) string {
	switch f := app.Forecast; {
	case f.Next != forecast.NoSync:
		return "; it starts by itself"
	case f.State == report.AutoSyncOn:
		return "; none is due"
	case f.State == report.AutoSyncOff:
		return "; automated sync is off"
	case f.State == report.AutoSyncUnknown:
		return "; whether it starts by itself is unknown"
	case f.State == report.AutoSyncRolling:
		return "; its ApplicationSet starts it"
	case app.HasOperation():
		return "; a sync is running now"
	}
	return "; automated sync is blocked"
}

func action(app *analysis.App, resource *drift.Resource, impact forecast.Impact) report.Action {
	taken := report.Action{
		Resource: owners.ResourceRef(app.App, resource.Key, nil), Action: impact.Next, Manual: impact.Manual,
		Reason: impact.Reason, UsedBy: []report.Ref{},
	}
	if resource.Presence == drift.Extra || impact.Next == report.EffectDelete {
		taken.UsedBy = refs(app, app.UsedBy(resource.Key))
	}
	return taken
}

func syncActions(app *analysis.App) []report.Action {
	actions := []report.Action{}
	for _, resource := range app.Resources {
		actions = append(actions, action(app, resource, app.Forecast.OnSync(resource)))
	}
	return actions
}

func summarizeEffects(actions []report.Action) string {
	var parts []string
	for _, effect := range []struct {
		report.Effect
		format string
	}{
		{report.EffectCreate, "create %s"}, {report.EffectOverwrite, "overwrite %s"},
		{report.EffectReplace, "replace %s"}, {report.EffectPrune, "prune %s"},
		{report.EffectDelete, "delete %s"}, {report.EffectWait, "wait for approval to delete %s"},
		{report.EffectUnknown, "have an unknown effect on %s"},
	} {
		if count := len(slices.DeleteFunc(slices.Clone(actions),
			func(a report.Action) bool { return a.Action != effect.Effect })); count > 0 {
			parts = append(parts, fmt.Sprintf(effect.format, phrase.Count(count, "object")))
		}
	}
	return phrase.Pick(len(parts) == 0, "change no object", phrase.List(parts))
}

// deletion follows a deletion down through sets and child Applications.
type deletion struct {
	*request
	seen map[object.Key]bool
}

func (q *request) impactOfDeleting() {
	d := deletion{q, map[object.Key]bool{}}
	var roots []object.Key
	for _, set := range q.sets {
		roots = append(roots, set.Key)
		d.ofSet(set)
	}
	for _, s := range q.subjects {
		if !d.seen[s.Key] {
			roots = append(roots, s.Key)
			d.ofApp(s, nil)
		}
	}
	for _, key := range roots {
		if owner := q.model.Owner(key).Key; owner != (object.Key{}) && owner != key {
			q.report.Notices = append(q.report.Notices, fmt.Sprintf("%s creates %s again %s", owner, key,
				phrase.Pick(argocd.IsApplicationSet(owner), "at once", "on its next sync")))
		}
	}
	q.summarizeActions("Deleting " + phrase.List(roots))
}

func (d deletion) ofSet(set *argocd.ApplicationSet) {
	// The controller can release its Applications only while a finalizer holds the set.
	released := !d.model.Install(set.Key).SetPolicy(set).AllowDelete() &&
		len(set.Doc.List("metadata", "finalizers")) > 0
	for _, child := range d.model.AllChildren(set.Key) {
		own := report.Action{
			Resource: owners.Ref(child.Key, nil), Action: report.EffectDelete, UsedBy: []report.Ref{},
			Reason: set.Key.String() + " owns it",
		}
		if released {
			own.Action, own.Reason = report.EffectLeave,
				fmt.Sprintf("the policy of %s forbids deleting it, and the set's finalizer releases it first", set.Key)
		} else if set.Spec.SyncPolicy.PreserveResourcesOnDeletion && forecast.Cascades(child.Application) {
			own.Reason += "; preserveResourcesOnDeletion does not help, because the template lists the finalizer itself"
		}
		if !d.seen[child.Key] {
			d.ofApp(subject{App: d.model.Analyze(child.Key)}, &own)
		}
	}
}

// ofApp describes one Application's deletion. own is what befalls it as the member of a set.
func (d deletion) ofApp(s subject, own *report.Action) {
	d.seen[s.Key] = true
	d.model.ReadAllObjects(s.App.App)
	described := d.describe(s, nil)
	described.Fields = []report.Field{}
	if own != nil {
		described.Actions = append(described.Actions, *own)
	}
	var below []object.Key
	for _, resource := range s.Resources {
		impact := s.Forecast.OnDelete(resource)
		if own != nil && own.Action == report.EffectLeave {
			impact = forecast.Impact{Next: report.EffectLeave, Reason: "its Application stays"}
		} else if !forecast.Cascades(s.Application) && s.Set != nil &&
			s.Set.Spec.SyncPolicy.PreserveResourcesOnDeletion {
			impact.Reason = "preserveResourcesOnDeletion keeps the resources finalizer off the Application"
		}
		taken := action(s.App, resource, impact)
		// The Application's own workloads go too.
		taken.UsedBy = slices.DeleteFunc(taken.UsedBy, func(user report.Ref) bool {
			return s.Resource(keyOf(user)) != nil
		})
		described.Actions = append(described.Actions, taken)
		if impact.Next == report.EffectDelete && s.App.App.Cluster == argocd.InCluster {
			below = append(below, resource.Key)
		}
	}
	described.Summary = fmt.Sprintf("Deleting %s would %s.", s.Key.Name, summarizeEffects(described.Actions))
	d.report.Applications = append(d.report.Applications, described)
	for _, key := range below {
		if argocd.IsApplication(key) || argocd.IsApplicationSet(key) {
			d.model.ReadOwner(key)
		}
		if set := d.model.Set(key); set != nil {
			d.ofSet(set)
		} else if d.model.App(key) != nil && !d.seen[key] {
			d.ofApp(subject{App: d.model.Analyze(key)}, nil)
		}
	}
}
