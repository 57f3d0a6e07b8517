package differences

import (
	"fmt"
	"slices"
	gosync "sync"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var manualEdit = &checks.Code{
	Name:     string(drift.ManualEdit),
	Family:   checks.Differences,
	Severity: report.Warning,
	Summary:  "A person changed the field in the cluster.",
	Explanation: `The field's manager is an interactive client: kubectl, oc, helm, k9s, Lens, a web console or the Argo
CD UI. Kubernetes records the client and not the user; the audit log has the user. A script that runs kubectl looks the
same.

Either Git is right and a sync reverts the edit (fix --keep git), or the edit is right and belongs in Git (fix --keep
live). An ignore rule would only hide the next edit too.`,
}

var autoscaled = &checks.Code{
	Name:     string(drift.Autoscaled),
	Family:   checks.Differences,
	Severity: report.Warning,
	Summary:  "An autoscaler and Git both set the replica count.",
	Explanation: `Every sync resets the count, and the autoscaler sets it again. Ignore the field and add
RespectIgnoreDifferences=true, or take it out of Git. Under client-side apply, taking it out resets the count to 1
once.`,
}

var otherController = &checks.Code{
	Name:     string(drift.OtherController),
	Family:   checks.Differences,
	Severity: report.Warning,
	Summary:  "Another controller writes a field that Git also sets.",
	Explanation: `CA injection, role aggregation and operators all do this. One of the two should own the field: take
it out of Git, or ignore it and add RespectIgnoreDifferences=true. A field manager that is not a known interactive
client counts as a controller; if a person used it, treat the difference as a manual edit.`,
}

var foreignWrites = checks.Check{
	Codes: []*checks.Code{manualEdit, autoscaled, otherController},
	App:   checkForeignWrites,
}

func checkForeignWrites(app *analysis.App) []checks.Finding {
	var found []checks.Finding
	elsewhere := gosync.OnceValue(func() []string { return additionsElsewhere(app) })
	for _, resource := range app.Resources {
		for _, fields := range byManager(resource.Caused(drift.ManualEdit)) {
			revert := checks.ProposeSync(resource).WithRole(checks.KeepGit)
			keep := proposeKeepHotFix(resource, fields, elsewhere())
			choices := slices.Insert(slices.Clone(keep), 0, revert)
			if app.Forecast.Pause != nil {
				choices = append(keep, revert) // a pause is there to keep the edit
			}
			found = append(found, changedBy(manualEdit, resource, fields).WithFixes(choices...))
		}
		for _, fields := range byManager(resource.Caused(drift.Autoscaled)) {
			found = append(found, changedBy(autoscaled, resource, fields).
				WithFixes(proposeHandOver(app, resource, fields)...))
		}
		for _, fields := range byManager(resource.Caused(drift.OtherController)) {
			found = append(found, changedBy(otherController, resource, fields).
				WithFixes(proposeHandOver(app, resource, fields)...))
		}
	}
	return found
}

func byManager(fields []drift.Field) [][]drift.Field {
	var groups [][]drift.Field
	for _, field := range fields {
		at := slices.IndexFunc(groups, func(group []drift.Field) bool {
			return group[0].Writer.Manager == field.Writer.Manager
		})
		if at < 0 {
			at = len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], field)
	}
	return groups
}

// changedBy starts a finding about fields that one field manager changed.
func changedBy(code *checks.Code, resource *drift.Resource, fields []drift.Field) checks.Finding {
	writer := fields[0].Writer
	finding := code.At(checks.Subject{Key: resource.Key, Path: fields[0].Path, In: checks.OnLive},
		"%s changed %s on %s", writer, phrase.List(drift.Paths(fields)), resource.Key).WithFingerprint(writer.Manager)
	if original, copied := resource.CopiedTrackingID(); copied {
		finding = finding.WithNote("it copies the metadata of %s, with Argo CD's tracking ID; stop it copying, or "+
			"declare the object in one place only", original)
	}
	switch {
	case writer.Role == rollouts.ScalesDown:
		finding = finding.WithClause(", whose pods it has taken over by workloadRef").
			WithNote("a sync would start the Deployment's own pods again, beside those of the Rollout")
	case writer.Role == rollouts.Routes:
		finding = finding.WithClause(", to direct its traffic")
	case writer.Known != nil:
		finding = finding.WithNote("%s", writer.Known.Advice)
	}
	if onlyLastApplied(resource, fields) {
		finding = finding.WithNote("Git no longer sets it, but the last-applied annotation does, so the next sync " +
			"removes it or puts back its default")
	}
	return finding
}

// proposeHandOver proposes the two ways to leave fields to their other writer: ignore them, or remove them from Git.
func proposeHandOver(app *analysis.App, resource *drift.Resource, fields []drift.Field) []checks.Proposal {
	if resource.Live.Has(object.At("aggregationRule")) && fields[0].Path[0].Name == "rules" {
		fields = []drift.Field{{Path: object.At("rules"), Desired: resource.Target.ValueAt(object.At("rules"))}}
	}
	proposals := slices.Concat(proposeAtSource(resource, fields), proposeRules(app, resource, fields))
	if onlyLastApplied(resource, fields) {
		return append([]checks.Proposal{checks.ProposeForget(resource, drift.Paths(fields)...)}, proposals...)
	}
	if slices.ContainsFunc(fields, func(f drift.Field) bool { return !f.Desired.Present }) {
		return proposals
	}
	removal := checks.ProposeRemoveFromGit(resource, fields)
	if !resource.Options.Has(syncoptions.ServerSideApply) {
		// The field stays in the last-applied record, so Argo CD still sees a difference until a sync.
		consequence := ""
		if fields[0].Cause == drift.Autoscaled {
			consequence = ", which scales to 1"
		}
		removal = removal.WithRole(checks.Choice).AsUnverifiable().WithCaution("the next sync deletes the live "+
			"value once%s, unless you first drop the field with kubectl apply edit-last-applied",
			consequence)
	}
	return append(proposals, removal)
}

// proposeAtSource proposes what needs no ignore rule, where the writer is known.
func proposeAtSource(resource *drift.Resource, fields []drift.Field) []checks.Proposal {
	writer := fields[0].Writer
	switch {
	case writer.Role == rollouts.ScalesDown && fields[0].Live.Data == int64(0):
		return []checks.Proposal{checks.ProposeKeepLive(resource, fields)}
	case writer.Known != nil && writer.Known.Switch != nil:
		title := fmt.Sprintf("set %s in Git, which stops %s", writer.Known.Switch.Path, writer.Known.Name)
		proposal := checks.ProposeEdit(checks.Subject{Key: resource.Key, In: checks.InGit}, title, *writer.Known.Switch)
		return []checks.Proposal{proposal.WithRole(checks.Choice).AsUnverifiable()}
	}
	return nil
}

// proposeRules proposes ignoring fields, and protecting them. RespectIgnoreDifferences takes the list of a route whole
// from the cluster, so that Git's changes to it never land. A route is kept out of syncs instead.
func proposeRules(app *analysis.App, resource *drift.Resource, fields []drift.Field) []checks.Proposal {
	if fields[0].Writer.Role != rollouts.Routes || !resource.InAtomicList(fields[0].Path) {
		return []checks.Proposal{checks.ProposeIgnore(app, resource, fields, true)}
	}
	proposal := checks.ProposeIgnore(app, resource, fields, false)
	if !app.HasOption(syncoptions.OutOfSyncOnly) {
		proposal = proposal.And(checks.ProposeOption(app, syncoptions.OutOfSyncOnly))
	}
	return []checks.Proposal{proposal.WithCaution("a commit that changes %s itself still applies Git's weights, "+
		"and the Rollout may not write its own again before its next step", resource.Key)}
}

// onlyLastApplied reports whether the fields have left Git, and are still in the last-applied annotation.
func onlyLastApplied(resource *drift.Resource, fields []drift.Field) bool {
	if slices.ContainsFunc(fields, func(f drift.Field) bool { return f.Desired.Present }) {
		return false
	}
	applied := resource.Live.LastApplied()
	return !slices.ContainsFunc(fields, func(f drift.Field) bool { return !applied.Has(f.Path) })
}
