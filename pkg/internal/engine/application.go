package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// describe fills in what every command says of an Application. Its lists are empty rather than nil, for JSON.
func (q *request) describe(s subject, findings []checks.Finding) report.Application {
	described := report.Application{
		Namespace:       s.Key.Namespace,
		Name:            s.Key.Name,
		SyncStatus:      cmp.Or(s.Status.Sync.Status, argocd.Unknown),
		Health:          cmp.Or(s.Status.Health.Status, argocd.Unknown),
		Summary:         verdict(s, findings),
		Evidence:        s.Evidence,
		EvidenceReason:  s.EvidenceReason,
		Revisions:       append([]string{}, s.Status.Sync.All()...),
		Chain:           q.chainOf(s.Key),
		Via:             refs(s.App, s.via),
		AutoSync:        s.Forecast.Report(),
		TargetRevisions: []string{},
		Conditions:      []report.Condition{},
		Origin:          []report.Ref{},
		Fields:          fieldsOf(s.App),
		Actions:         []report.Action{},
		Unhealthy:       describeUnhealthy(s.App),
		Rules:           []report.Rule{},
		Options:         []report.Option{},
		Since:           troubledSince(s.App),
	}
	for _, source := range s.Sources() {
		described.TargetRevisions = append(described.TargetRevisions, source.TargetRevision())
	}
	for _, condition := range s.Status.Conditions {
		described.Conditions = append(described.Conditions,
			report.Condition{Type: condition.Type, Message: condition.Message})
	}
	return described
}

// troubledSince returns the earliest time that anything wrong with an Application has on record, or zero. Argo CD
// records none for the sync status.
func troubledSince(app *analysis.App) time.Time {
	var times []time.Time
	if app.Status.Health.Status != argocd.Healthy {
		times = append(times, app.Status.Health.Since)
	}
	for _, condition := range app.Status.Conditions {
		times = append(times, condition.Since)
	}
	if last := app.Status.OperationState; last.Failed() || last.Running() {
		times = append(times, last.StartedAt)
	}
	if pause := app.Forecast.Pause; pause != nil {
		times = append(times, pause.At)
	}
	for _, r := range app.Resources {
		for _, field := range r.Fields {
			if field.State == report.Drifted && field.Writer.IsForeign() {
				times = append(times, field.Writer.At)
			}
		}
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare).UTC()
}

func (q *request) describeAll(findings [][]checks.Finding) {
	for i, s := range q.subjects {
		q.report.Applications = append(q.report.Applications, q.describe(s, findings[i]))
	}
}

func unhealthy(app *analysis.App) []*drift.Resource {
	return app.Where(func(r *drift.Resource) bool { return !r.Health.OK() })
}

// chainOf lists the owners of an Application, outermost first, with a note on how each produces the next. Before
// them come the controllers that decide what its Git says.
func (q *request) chainOf(key object.Key) []report.Ref {
	keys := q.model.Chain(key)
	chained := make([]report.Ref, len(keys))
	for i, link := range keys {
		ref := owners.Ref(link, nil)
		app := q.model.App(link)
		switch {
		case !q.model.KnowsStatus():
			ref = q.model.Ref(owners.Place{Key: link})
		case q.model.Doc(link) == nil:
			ref.Note = "could not be read"
		case q.fleet():
			// The report on a fleet has no notes, which would need every owner to be rendered.
		case app == nil && i+1 < len(keys):
			if generated, _ := q.model.Generated(q.model.App(keys[i+1])); generated != nil {
				ref.Note = generated.Label()
			}
		case app != nil && i+1 < len(keys):
			if sources := q.model.Sources(app); len(sources) == 1 {
				ref = sources[0].Annotate(ref)
			}
			ref.Note = describePolicy(app.Application, q.model.Install(link).Version)
		}
		if q.model.Owner(link).Key == link {
			ref.Note = strings.TrimPrefix(ref.Note+"; manages itself", "; ")
		}
		chained[i] = ref
	}
	if q.fleet() || !q.model.KnowsStatus() || q.model.App(key) == nil {
		return chained
	}
	var above []report.Ref
	for _, promoter := range q.model.Promoters(q.model.App(key)) {
		ref := owners.Ref(promoter.Key, nil)
		ref.Note = promoter.At
		above = append(above, ref)
	}
	return append(above, chained...)
}

func describePolicy(app *argocd.Application, version argocd.Version) string {
	policy, automated := app.Automated(version)
	switch {
	case !automated:
		return "auto-sync off"
	case policy.SelfHeal:
		return "auto-sync on, self-heal on"
	}
	return "auto-sync on, self-heal off"
}

func fieldsOf(app *analysis.App) []report.Field {
	fields := []report.Field{}
	differing := app.Where(func(r *drift.Resource) bool { return len(r.Fields) > 0 })
	if len(differing) == 0 {
		return fields
	}
	outlook := sync.OutlookOf(app)
	for _, resource := range differing {
		for _, field := range resource.Fields {
			fields = append(fields, reportField(app, resource.Key, field, outlook.Fate(resource, field)))
		}
	}
	return fields
}

func reportField(app *analysis.App, key object.Key, field drift.Field, outcome sync.Outcome) report.Field {
	shown := report.Field{
		Resource:   owners.ResourceRef(app.App, key, nil),
		Path:       field.Path.Pointer(),
		State:      field.State,
		Manager:    field.Writer.Manager,
		Writer:     field.Writer.String(),
		WrittenAt:  field.Writer.At,
		Fate:       outcome.Fate,
		FateReason: outcome.Reason(),
		Item:       field.Path.ItemName(),
		Desired:    fix.Raw(field.Desired),
		Live:       fix.Raw(field.Live),
	}
	if field.State == report.Drifted {
		shown.Cause = string(field.Cause)
	}
	return shown
}

// rulesOf describes each ignore rule: the objects that it selects, the fields that it covers, and the differences that
// it hides.
func (q *request) rulesOf(app *analysis.App) []report.Rule {
	described := []report.Rule{}
	for _, rule := range app.Rules {
		selected := app.Selected(rule)
		if rule.Global() && len(selected) == 0 {
			continue
		}
		entry := report.Rule{
			Source:  q.ref(app, checks.RuleSubject(rule, nil)),
			Selects: refs(app, analysis.Keys(selected)),
			Covers:  []report.Ref{},
			Hides:   []report.Ref{},
		}
		for _, resource := range selected {
			coverage, _ := resource.CoverageOf(rule)
			for _, path := range coverage.Paths {
				entry.Covers = append(entry.Covers, owners.ResourceRef(app.App, resource.Key, path))
			}
			for _, field := range resource.HiddenByRule(rule) {
				entry.Hides = append(entry.Hides, owners.ResourceRef(app.App, resource.Key, field.Path))
			}
		}
		described = append(described, entry)
	}
	return described
}

// optionsOf lists the sync options in force for each object, and where each is set.
func (q *request) optionsOf(app *analysis.App) []report.Option {
	described := []report.Option{}
	listed := map[string]report.Ref{}
	for _, resource := range app.Resources {
		for _, option := range resource.Options {
			from := owners.ResourceRef(app.App, resource.Key, option.Path)
			switch option.From {
			case syncoptions.FromApplication:
				if _, found := listed[option.Text]; !found {
					listed[option.Text] = q.ref(app, checks.Subject{Key: app.Key, Path: option.Path})
				}
				from = listed[option.Text]
			case syncoptions.FromTarget:
				from.Note = "annotation in Git"
			case syncoptions.FromLive:
				from.Note = "annotation on the live object"
			}
			described = append(described, report.Option{
				Resource: owners.ResourceRef(app.App, resource.Key, nil),
				Option:   option.Text,
				From:     from,
			})
		}
	}
	return described
}
