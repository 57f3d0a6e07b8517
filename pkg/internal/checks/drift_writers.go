package checks

import (
	"fmt"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/options"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var manualEdit = &Code{
	Name: string(drift.ManualEdit), Family: Differences, Severity: report.Warning,
	Summary: "A person changed the field in the cluster.",
	Explanation: `The field's manager is an interactive client: kubectl, oc, helm, k9s, Lens, a web console or the Argo CD UI. Kubernetes
records the client and not the user; the audit log has the user. A script that runs kubectl looks the same.

Either Git is right and a sync reverts the edit (fix --keep git), or the edit is right and belongs in Git
(fix --keep live). An ignore rule would only hide the next edit too.`,
}

var autoscaled = &Code{
	Name: string(drift.Autoscaled), Family: Differences, Severity: report.Warning,
	Summary: "An autoscaler and Git both set the replica count.",
	Explanation: `Every sync resets the count, and the autoscaler sets it again. Ignore the field and add RespectIgnoreDifferences=true, or
take it out of Git. Under client-side apply, taking it out resets the count to 1 once.`,
}

var otherController = &Code{
	Name: string(drift.OtherController), Family: Differences, Severity: report.Warning,
	Summary: "Another controller writes a field that Git also sets.",
	Explanation: `CA injection, role aggregation and operators all do this. One of the two should own the field: take it out of Git, or
ignore it and add RespectIgnoreDifferences=true. A field manager that is not a known interactive client counts as a
controller; if a person used it, treat the difference as a manual edit.`,
}

var foreignWrites = Check{Codes: []*Code{manualEdit, autoscaled, otherController}, App: func(app *analysis.App) []Finding {
	var found []Finding
	for _, resource := range app.Resources {
		for _, fields := range byManager(resource.Caused(drift.ManualEdit)) {
			choices := []Proposal{syncing(resource).as(KeepGit), adopting(resource, fields).as(KeepLive)}
			if app.Forecast.Pause != nil {
				slices.Reverse(choices) // a pause is there to keep the edit
			}
			found = append(found, written(manualEdit, resource, fields).fix(choices...))
		}
		for _, fields := range byManager(resource.Caused(drift.Autoscaled)) {
			found = append(found, written(autoscaled, resource, fields).fix(yielding(app, resource, fields)...))
		}
		for _, fields := range byManager(resource.Caused(drift.OtherController)) {
			found = append(found, written(otherController, resource, fields).fix(yielding(app, resource, fields)...))
		}
	}
	return found
}}

func byManager(fields []drift.Field) [][]drift.Field {
	var groups [][]drift.Field
	for _, field := range fields {
		at := slices.IndexFunc(groups, func(group []drift.Field) bool { return group[0].Writer.Manager == field.Writer.Manager })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], field)
	}
	return groups
}

func written(code *Code, resource *drift.Resource, fields []drift.Field) Finding {
	writer := fields[0].Writer
	finding := code.at(Subject{resource.Key, fields[0].Path, OnLive}, "%s changed %s on %s", writer, phrase.List(drift.Paths(fields)), resource.Key).marked(writer.Manager)
	if !writer.At.IsZero() {
		finding = finding.note("%s last wrote to the object at %s", writer.Manager, writer.At.Format(time.RFC3339))
	}
	return finding
}

func syncing(resources ...*drift.Resource) Proposal {
	keys := analysis.Keys(resources)
	return Proposal{Title: "sync " + phrase.List(keys), Sync: &Sync{Resources: keys}}
}

// adopting proposes that Git take the live values.
func adopting(resource *drift.Resource, fields []drift.Field) Proposal {
	edits := make([]object.Edit, len(fields))
	for i, field := range fields {
		edits[i] = object.Become(field.Path, field.Live)
	}
	return editing(Subject{Key: resource.Key, In: InGit}, fmt.Sprintf("put the live %s in Git", phrase.List(drift.Paths(fields))), edits...)
}

// undeclaring proposes that Git stop setting fields.
func undeclaring(resource *drift.Resource, fields []drift.Field) Proposal {
	edits := make([]object.Edit, len(fields))
	for i, field := range fields {
		edits[i] = object.RemoveAt(field.Path)
	}
	return editing(Subject{Key: resource.Key, In: InGit}, fmt.Sprintf("remove %s from Git", phrase.List(drift.Paths(fields))), edits...)
}

// yielding proposes the two ways to leave fields to their other writer.
func yielding(app *analysis.App, resource *drift.Resource, fields []drift.Field) []Proposal {
	if resource.Live.Has(object.At("aggregationRule")) && fields[0].Path[0].Name == "rules" {
		fields = []drift.Field{{Path: object.At("rules"), Desired: resource.Target.ValueAt(object.At("rules"))}}
	}
	proposals := []Proposal{ignoring(app, resource, fields, true)}
	if slices.ContainsFunc(fields, func(f drift.Field) bool { return !f.Desired.Present }) {
		return proposals
	}
	removal := undeclaring(resource, fields)
	if !resource.Options.Has(options.ServerSideApply) {
		// The field stays in the last-applied record, so Argo CD still sees a difference until a sync.
		removal = removal.as(Choice).unprovable().caution("the next sync deletes the live value once%s, unless you first drop the field with kubectl apply edit-last-applied",
			phrase.Pick(fields[0].Cause == drift.Autoscaled, ", which scales to 1", ""))
	}
	return append(proposals, removal)
}
