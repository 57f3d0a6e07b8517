package upgrades

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var drifts = &checks.Code{
	Name:     "upgrade-drifts",
	Family:   checks.Upgrades,
	Severity: report.Warning,
	Summary:  "The new release finds a difference that the old one does not.",
	Explanation: `The object is compared under both releases. With self-heal, a difference that no sync can clear is
synced for ever. It is info where a difference goes away.`,
}

var serverSideDiff = &checks.Code{
	Name:     "upgrade-server-side-diff",
	Family:   checks.Upgrades,
	Severity: report.Warning,
	Summary:  "The Application will be compared by a dry run on the API server.",
	Explanation: `From 3.6, ServerSideApply=true implies a server-side diff. The plugin sends no dry run, so it reports
only the objects that differ now, and those that the API server is known to refuse. A refusal makes the status
Unknown.`,
}

var schemaGap = &checks.Code{
	Name:     "upgrade-schema",
	Family:   checks.Upgrades,
	Severity: report.Warning,
	Summary:  "The cluster has fields that are newer than the schemas in Argo CD.",
	Explanation: `Under ServerSideApply=true without a server-side diff, Argo CD compares built-in kinds with the
schemas that it was compiled with. One field that those lack, also in a status, makes the Application Unknown. It is
info where an upgrade of Argo CD ends that.`,
}

var comparison = checks.Check{Codes: []*checks.Code{drifts, serverSideDiff, schemaGap}, Upgrade: each(checkComparison)}

var pathPreserveUnknown = object.At("spec", "preserveUnknownFields")

func checkComparison(u *upgrade.Upgrade, app *upgrade.Application) (found []checks.Finding) {
	for _, d := range app.Drifting {
		if app.Manifests == nil || app.Manifests.Of(d.Resource.Key) == nil {
			found = append(found, drifting(u, app, d))
		}
	}
	for _, d := range app.Settling {
		finding := drifts.At(checks.Subject{Key: d.Resource.Key, Path: d.Fields[0].Path, In: checks.OnLive},
			"%s of %s will no longer count as a difference", phrase.List(drift.Paths(d.Fields)), d.Resource.Key)
		found = append(found, finding.WithSeverity(report.Info))
	}
	return slices.Concat(found, checkServerSideDiff(u, app), checkSchema(u, app))
}

func drifting(u *upgrade.Upgrade, app *upgrade.Application, d upgrade.Fields) checks.Finding {
	path := d.Fields[0].Path
	finding := drifts.At(checks.Subject{Key: d.Resource.Key, Path: path, In: checks.InGit},
		"%s will be OutOfSync on %s", d.Resource.Key, phrase.List(drift.Paths(d.Fields)))
	install := app.Before.Install
	switch {
	case path.Equal(pathPreserveUnknown):
		finding = withReason(finding, u, app.Key, argocd.IgnoresEveryStatus).
			WithNote("the API server drops the value false, so no sync clears that")
		return finding.WithFixes(checks.ProposeIgnore(app.Before, app.Before.Resource(d.Resource.Key), d.Fields, false))
	case path.Equal(argocd.PathTrackingID):
		return withReason(finding, u, app.Key, argocd.ShowsStaleTrackingID).
			WithNote("a sync takes the object from the Application that %s names", object.JSON(d.Fields[0].Live.Data))
	case path.Overlaps(install.Tracking(nil).LabelPath()) || u.Gains(app.Key, argocd.TracksByAnnotation) &&
		path.HasPrefix(object.At("metadata")):
		return withReason(finding, u, app.Key, argocd.TracksByAnnotation).WithFixes(proposeLabelTracking(install))
	}
	return finding
}

func checkServerSideDiff(u *upgrade.Upgrade, app *upgrade.Application) (found []checks.Finding) {
	if app.Before.DiffsOnServer() || !app.Restarted.DiffsOnServer() {
		return nil
	}
	subject := checks.OptionSubject(app.Before, syncoptions.ServerSideApply)
	options := checks.OnApp(app.Before, argocd.AnnotationPath(argocd.AnnotationCompareOptions))
	optOut := checks.ProposeAnnotation(options, "add the compare option "+syncoptions.NoServerSideDiff,
		append(argocd.AnnotationOptions(app.Before.Doc, argocd.AnnotationCompareOptions), syncoptions.NoServerSideDiff))
	for _, r := range app.Restarted.Where(func(r *drift.Resource) bool {
		return r.Presence == drift.Paired &&
			r.OutOfSync()
	}) {
		recurs := !slices.ContainsFunc(r.In(report.Drifted), func(f drift.Field) bool { return !f.Cause.Recurs() })
		if refusal := r.Sync().Refusal; refusal != nil {
			found = append(found, serverSideDiff.At(subject, "the status will be Unknown, because the dry run of %s "+
				"fails: %v", r.Key, refusal).WithFixes(optOut))
		} else if recurs {
			found = append(found, serverSideDiff.At(subject, "%s will probably be Synced, since the API server "+
				"compares it", r.Key).WithSeverity(report.Info))
		}
	}
	for i := range found {
		found[i] = withReason(found[i], u, app.Key, argocd.DiffsServerSideUnderSSA)
	}
	return found
}

func checkSchema(u *upgrade.Upgrade, app *upgrade.Application) []checks.Finding {
	known := app.Restarted.Install.Version.Tools().Kubernetes
	running, err := version.ParseGeneric(app.Restarted.Cluster.KubeVersion)
	isNewer := err == nil && running.Minor() > known.Minor()
	subject := checks.OnApp(app.Before, argocd.PathSyncOptions)
	if failure, fails := app.Before.Status.ComparisonError(); fails {
		if strings.Contains(failure.Message, "field not declared in schema") && u.ArgoCD.Known() && !isNewer {
			return []checks.Finding{schemaGap.At(subject, "%s will probably be compared again, with the schemas of "+
				"Kubernetes %s; automated sync then applies all that has waited", app.Key.Name, known).
				WithSeverity(report.Info)}
		}
		return nil
	}
	hasWorkload := slices.ContainsFunc(app.Restarted.Resources, func(r *drift.Resource) bool {
		return kinds.KeepsPods(r.Key) && r.Key.Group == "apps"
	})
	if u.Kubernetes == nil || !isNewer || !hasWorkload || !app.Before.HasOption(syncoptions.ServerSideApply) ||
		app.Restarted.DiffsOnServer() {
		return nil
	}
	options := checks.OnApp(app.Before, argocd.AnnotationPath(argocd.AnnotationCompareOptions))
	onServer := checks.ProposeAnnotation(options, "add the compare option "+syncoptions.ServerSideDiff,
		append(argocd.AnnotationOptions(app.Before.Doc, argocd.AnnotationCompareOptions), syncoptions.ServerSideDiff))
	return []checks.Finding{schemaGap.At(subject, "the status may become Unknown: Argo CD %s compares with the "+
		"schemas of Kubernetes %s, and any field that %d.%d adds to a workload fails that",
		app.Restarted.Install.Version.Release(), known, running.Major(), running.Minor()).
		WithNote("upgrade Argo CD first, or compare on the server").WithFixes(onServer)}
}
