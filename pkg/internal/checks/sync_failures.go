package checks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/forecast"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/options"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var namespaceMissing = &Code{
	Name: "sync-namespace-missing", Family: Syncs, Severity: report.Error, Past: true,
	Summary:     "The last sync failed because a namespace does not exist.",
	Explanation: `CreateNamespace=true creates the destination namespace, and no other. Any other needs a Namespace among the manifests.`,
}

var annotationTooLong = &Code{
	Name: "sync-annotation-too-long", Family: Syncs, Severity: report.Error, Past: true,
	Summary: "The last sync failed because an object is too large for client-side apply.",
	Explanation: `Client-side apply keeps a copy of the object in an annotation, and annotations may total 262144 bytes. Server-side apply
keeps no copy.`,
}

var immutableField = &Code{
	Name: "sync-immutable-field", Family: Syncs, Severity: report.Error, Past: true,
	Summary: "The last sync failed because Git changes a field that cannot change.",
	Explanation: `Revert the change, give the object a new name, or delete it so that a sync creates it again. Replace=true alone does not
help, since it meets the same validation; with Force=true it deletes the object on every sync.`,
}

var crdMissing = &Code{
	Name: "sync-crd-missing", Family: Syncs, Severity: report.Error, Past: true,
	Summary: "The last sync failed because the cluster does not serve a kind.",
	Explanation: `Install the CustomResourceDefinition first, or put it in the same Application. If an operator in an earlier wave creates
it, set SkipDryRunOnMissingResource=true on the resource. The manifest may also use an API version that has been removed.`,
}

var syncFailed = &Code{
	Name: "sync-failed", Family: Syncs, Severity: report.Error, Past: true,
	Summary: "The last sync failed.",
	Explanation: `The message is the API server's, a hook's or Argo CD's own. Once its retries are spent, neither automated sync nor self-heal
tries that revision again. Any of the sync failures is only a warning once the source has changed since.`,
}

var comparisonFailed = &Code{
	Name: "comparison-failed", Family: Syncs, Severity: report.Error, Past: true,
	Summary: "Argo CD cannot compare the Application.",
	Explanation: `The source does not render, the repository or the cluster cannot be reached, or the project forbids the spec. The status
is Unknown and nothing syncs. With no condition at all, look for a broken key in argocd-cm.`,
}

var (
	noNamespace = regexp.MustCompile(`namespaces? "([^"]+)" not found`)
	tooLong     = regexp.MustCompile(`metadata\.annotations: Too long`)
	immutable   = regexp.MustCompile(`is immutable|may not change once set|updates to \w+ spec for fields other than|cannot change roleRef`)
	noKind      = regexp.MustCompile(`could not find [^ ]*/\w+ for requested resource|no matches for kind|could not find version|Make sure the "\w+" CRD is installed|server could not find the requested resource`)
	rpcNoise    = regexp.MustCompile(`rpc error: code = \w+ desc = `)
	// kubectl puts the whole patch before the reason.
	patchDump = regexp.MustCompile(`(?s)error when applying patch:.*for: "[^"]*": |error when \w+ "[^"]*": `)
)

var failedSync = Check{Codes: []*Code{namespaceMissing, annotationTooLong, immutableField, crdMissing, syncFailed}, App: func(app *analysis.App) []Finding {
	last := app.Status.OperationState
	if !last.Failed() && (!last.Running() || last.RetryCount == 0) {
		return nil
	}
	var failures []argo.ResourceResult
	moved := false
	if result := last.SyncResult; result != nil {
		failures = slices.DeleteFunc(slices.Clone(result.Resources), func(r argo.ResourceResult) bool { return !r.Failed() })
		moved = movedSince(app, result)
	}
	if len(failures) == 0 {
		failures = []argo.ResourceResult{{Message: last.Message}}
	}
	var found []Finding
	for _, failure := range failures {
		finding := explainFailure(app, failure)
		if moved {
			finding = finding.as(report.Warning).note("the source has changed since that sync")
		}
		if last.Running() {
			finding = finding.note("Argo CD is retrying, with the options that the operation started with")
		}
		if !slices.ContainsFunc(found, func(f Finding) bool { return f.Message == finding.Message }) {
			found = append(found, finding)
		}
	}
	return found
}}

func movedSince(app *analysis.App, result *argo.SyncResult) bool {
	return !slices.Equal(result.All(), app.Status.Sync.All()) || !app.SameSources(result.Sourced)
}

// failedToSync reports whether the last sync, of what Git still holds, failed on an object.
func failedToSync(app *analysis.App, key object.Key) bool {
	result := app.Status.LastResult()
	return result != nil && !movedSince(app, result) &&
		slices.ContainsFunc(result.Resources, func(r argo.ResourceResult) bool { return r.Is(key) && r.Failed() })
}

// again offers another try, for when the cause was outside Git and has gone.
func again(app *analysis.App, title string, role Role) []Proposal {
	if app.Operating() || app.Forecast.Move != forecast.Rest {
		return nil
	}
	return []Proposal{{Title: title, Role: role, Sync: &Sync{}, Unprovable: true}}
}

func explainFailure(app *analysis.App, failure argo.ResourceResult) Finding {
	subject, what := Subject{app.Key, operationPath, Direct}, "an object"
	for _, resource := range app.Resources {
		if failure.Is(resource.Key) {
			failure.Key = resource.Key
		}
	}
	if failure.Name != "" {
		subject, what = Subject{Key: failure.Key, In: OnLive}, failure.String()
	}
	reason := phrase.Clip(patchDump.ReplaceAllString(failure.Message, ""), 400)
	retry := again(app, "sync again, once the cause is gone", Choice)
	switch {
	case noNamespace.MatchString(failure.Message):
		namespace := noNamespace.FindStringSubmatch(failure.Message)[1]
		finding := namespaceMissing.at(onApp(app, argo.PathOptions), "the last sync failed because namespace %s does not exist", namespace)
		if namespace != app.Spec.Destination.Namespace {
			return finding.note("CreateNamespace=true covers only the destination namespace; add a Namespace to the manifests")
		}
		return finding.fix(retryWith(app, options.CreateNamespace))
	case tooLong.MatchString(failure.Message):
		finding := annotationTooLong.at(subject, "the last sync failed because %s is too large for client-side apply", what)
		if !app.HasOption(options.ServerSideApply) {
			finding = finding.fix(annotateInGit(app, failure.Key, options.ServerSideApply)...)
		}
		return finding.fix(retryWith(app, options.ServerSideApply).caution("every object of the Application is then applied, and compared, server-side"))
	case immutable.MatchString(failure.Message):
		return immutableField.at(subject, "the last sync failed because Git changes a field of %s that cannot change", what).note("%s", reason).
			note("revert the change, rename the object, or delete it so that a sync creates it again; Replace=true alone does not help")
	case noKind.MatchString(failure.Message):
		finding := crdMissing.at(subject, "the last sync failed because the cluster did not serve the kind or version of %s", what).note("%s", reason)
		status, _ := app.Status.Resource(failure.Key)
		if kind, served := app.Cluster.Catalog.Find(failure.GroupKind()); served && kind.Version == status.Version {
			return finding.note("the cluster serves it now").fix(again(app, "sync again", Remedy)...)
		}
		return finding.note("install its CustomResourceDefinition first, or add that to this Application")
	case failure.HookType != "":
		return syncFailed.at(subject, "the last sync failed in the %s hook %s: %s", failure.HookType, what, reason).fix(retry...)
	case failure.Name != "":
		return syncFailed.at(subject, "the last sync failed on %s: %s", what, reason).fix(retry...)
	}
	return syncFailed.at(subject, "the last sync failed: %s", reason).fix(retry...)
}

// retryWith proposes an option and the sync that must follow: a change of options starts none.
func retryWith(app *analysis.App, option string) Proposal {
	proposal := Proposal{Title: "sync again, with the spec's " + option}
	if !app.HasOption(option) {
		proposal = addOption(app, option)
		proposal.Title += ", and sync again"
	}
	if app.Operating() {
		proposal.Title = strings.TrimSuffix(proposal.Title, ", and sync again")
		return proposal.caution("the running operation keeps its old options; sync again once it has given up")
	}
	proposal.Sync = &Sync{}
	return proposal
}

func annotateInGit(app *analysis.App, key object.Key, option string) []Proposal {
	resource := app.Resource(key)
	if resource == nil || resource.Target == nil || len(app.World.Checkouts) == 0 {
		return nil
	}
	value := strings.Join(append(argo.AnnotationOptions(resource.Target, argo.AnnotationSyncOptions), option), ",")
	return []Proposal{editing(Subject{Key: key, In: InGit}, "set "+option+" on "+key.String()+" alone",
		object.SetTo(argo.AnnotationPath(argo.AnnotationSyncOptions), value))}
}

var failedComparison = Check{Codes: []*Code{comparisonFailed}, App: func(app *analysis.App) []Finding {
	subject := Subject{app.Key, object.At("status", "conditions"), Direct}
	if condition, failing := app.Status.ComparisonError(); failing {
		return []Finding{comparisonFailed.at(subject, "Argo CD cannot compare it: %s", phrase.Clip(rpcNoise.ReplaceAllString(condition.Message, ""), 600))}
	}
	if app.Status.Sync.Status == argo.Unknown {
		return []Finding{comparisonFailed.at(subject, "Argo CD cannot compare it, and gives no reason").
			note("that happens when argocd-cm cannot be loaded, or the project forbids one of its kinds")}
	}
	return nil
}}
