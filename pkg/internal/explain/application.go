package explain

import (
	"cmp"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/chain"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/forecast"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/options"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// describe fills in what every command says of an Application.
func (q *inquiry) describe(s subject, findings []checks.Finding) report.Application {
	described := report.Application{
		Namespace: s.Key.Namespace, Name: s.Key.Name,
		SyncStatus: cmp.Or(s.Status.Sync.Status, argo.Unknown), Health: cmp.Or(s.Status.Health.Status, argo.Unknown),
		Summary: verdict(s, findings), Evidence: s.Evidence, EvidenceReason: s.EvidenceReason,
		Revisions: append([]string{}, s.Status.Sync.All()...), Chain: q.chainOf(s.Key), Via: refs(s.App, s.via), AutoSync: s.Forecast.AutoSync,
		Origin: []report.Ref{}, Fields: fieldsOf(s.App), Actions: []report.Action{},
		Unhealthy: []report.Unhealthy{}, Rules: []report.Rule{}, Options: []report.Option{},
	}
	for _, resource := range unhealthy(s.App) {
		described.Unhealthy = append(described.Unhealthy, report.Unhealthy{
			Resource: chain.ResourceRef(s.App.App, resource.Key, nil), Health: resource.Health.Status, Message: resource.Health.Message,
		})
	}
	return described
}

func (q *inquiry) describeAll(findings [][]checks.Finding) {
	for i, s := range q.subjects {
		q.report.Applications = append(q.report.Applications, q.describe(s, findings[i]))
	}
}

func unhealthy(app *analysis.App) []*drift.Resource {
	return app.Where(func(r *drift.Resource) bool { return !r.Health.Working() })
}

func (q *inquiry) chainOf(key object.Key) []report.Ref {
	keys := q.world.Chain(key)
	chained := make([]report.Ref, len(keys))
	for i, link := range keys {
		ref := chain.Ref(link, nil)
		switch app := q.world.App(link); {
		case q.world.Offline():
			ref = q.world.Ref(chain.Place{Key: link})
		case q.world.Doc(link) == nil:
			ref.Note = "could not be read"
		case q.fleet():
		case app == nil && i+1 < len(keys):
			if member, _ := q.world.Member(q.world.App(keys[i+1])); member != nil {
				ref.Note = member.Label()
			}
		case app != nil && i+1 < len(keys):
			if sources := q.world.Sources(app); len(sources) == 1 {
				ref = sources[0].Mark(ref)
			}
			ref.Note = policyInBrief(app.Application, q.world.Install(link).Version)
		}
		if q.world.Owner(link).Key == link {
			ref.Note = strings.TrimPrefix(ref.Note+"; manages itself", "; ")
		}
		chained[i] = ref
	}
	return chained
}

func policyInBrief(app *argo.Application, version argo.Version) string {
	switch policy, automated := app.Automated(version); {
	case !automated:
		return "auto-sync off"
	case policy.SelfHeal:
		return "auto-sync on, self-heal on"
	}
	return "auto-sync on, self-heal off"
}

func fieldsOf(app *analysis.App) []report.Field {
	fields := []report.Field{}
	for _, resource := range app.Resources {
		for i, outcome := range app.Forecast.Fates(resource, resource.Fields...) {
			fields = append(fields, reportField(app, resource.Key, resource.Fields[i], outcome))
		}
	}
	return fields
}

func reportField(app *analysis.App, key object.Key, field drift.Field, outcome forecast.Outcome) report.Field {
	shown := report.Field{
		Resource: chain.ResourceRef(app.App, key, nil), Path: field.Path.Pointer(), State: field.State,
		Manager: field.Writer.Manager, Writer: field.Writer.String(), WrittenAt: field.Writer.At,
		Fate: outcome.Fate, FateReason: outcome.Reason, Redacted: key.IsSecret() && masked(field.Path),
	}
	if field.State == report.Drifted {
		shown.Cause = string(field.Cause)
	}
	if !shown.Redacted {
		shown.Desired, shown.Live = fix.Raw(field.Desired), fix.Raw(field.Live)
	}
	return shown
}

// masked reports whether a field of a Secret holds a mask, and not its value.
func masked(path object.Path) bool {
	if annotations := object.At("metadata", "annotations"); path.Overlaps(annotations) {
		return len(path) <= len(annotations) || !redact.PlainAnnotation(path[len(annotations)].Name)
	}
	return path[0].Name == "data" || path[0].Name == "stringData"
}

func (q *inquiry) rulesOf(app *analysis.App) []report.Rule {
	described := []report.Rule{}
	for _, rule := range app.Rules {
		selected := app.Selected(rule)
		if rule.Global() && len(selected) == 0 {
			continue
		}
		entry := report.Rule{Source: q.ref(app, checks.RuleSubject(rule, nil)), Selects: refs(app, analysis.Keys(selected)), Covers: []report.Ref{}, Hides: []report.Ref{}}
		for _, resource := range selected {
			coverage, _ := resource.CoverageOf(rule)
			for _, path := range coverage.Paths {
				entry.Covers = append(entry.Covers, chain.ResourceRef(app.App, resource.Key, path))
			}
			for _, field := range resource.HiddenByRule(rule) {
				entry.Hides = append(entry.Hides, chain.ResourceRef(app.App, resource.Key, field.Path))
			}
		}
		described = append(described, entry)
	}
	return described
}

func (q *inquiry) optionsOf(app *analysis.App) []report.Option {
	described := []report.Option{}
	listed := map[string]report.Ref{}
	for _, resource := range app.Resources {
		for _, option := range resource.Options {
			from := chain.ResourceRef(app.App, resource.Key, option.Path)
			switch option.From {
			case options.FromApplication:
				if _, found := listed[option.Text]; !found {
					listed[option.Text] = q.ref(app, checks.Subject{Key: app.Key, Path: option.Path})
				}
				from = listed[option.Text]
			case options.FromTarget:
				from.Note = "annotation in Git"
			case options.FromLive:
				from.Note = "annotation on the live object"
			}
			described = append(described, report.Option{Resource: chain.ResourceRef(app.App, resource.Key, nil), Option: option.Text, From: from})
		}
	}
	return described
}
