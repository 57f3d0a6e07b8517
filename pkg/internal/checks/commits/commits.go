// Package commits finds what a merge would break, and what keeps a merged commit from running.
package commits

import (
	"fmt"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Checks lists the family.
var Checks = []checks.Check{
	{
		Codes: []*checks.Code{
			notTracked, notSeen, overridden, noEffect, notSynced, notRunning, needsRestart, superseded,
		},
		Commit: checkCommit,
	},
	{
		Codes: []*checks.Code{
			deletesApplication, racesMove, losesData, revertsEdit, hasNoEffect, willFail, needsRestart, redefines,
		},
		Merge: checkMerge,
	},
	{Codes: []*checks.Code{willFail}, BrokenFiles: checkBrokenFiles},
}

func code(name string, severity report.Severity, summary, explanation string) *checks.Code {
	return &checks.Code{
		Name:        name,
		Family:      checks.Commits,
		Severity:    severity,
		Summary:     summary,
		Explanation: explanation,
	}
}

var (
	notTracked = code("commit-not-tracked", report.Warning, "The Application follows a revision that lacks the commit.",
		`Its targetRevision is a tag, a commit or a branch whose history does not hold the commit, so no sync will ever
bring it. A squash or a rebase gives a merged change another hash: trace the commit that is on the branch.`)
	notSeen = code("commit-not-seen", report.Warning, "Argo CD has not looked at the commit yet.",
		`Argo CD polls Git every two to three minutes, unless a webhook tells it sooner. A refresh makes it look now.
Under manifest-generate-paths it takes a commit outside those paths for one that changes nothing, and may keep
the manifests that it has until a hard refresh.`)
	overridden = code("commit-overridden", report.Warning, "Another value wins over the one that the commit changes.",
		`Helm takes parameters over inline values, those over value files, and a later file over an earlier one.
Kustomize takes the Application's images, replicas and patches over an overlay's, and those over a base's. An
.argocd-source file, which Image Updater writes, wins over the Application.`)
	noEffect = code("commit-no-effect", report.Warning, "The commit changes nothing that the Application renders.",
		`The file is outside the source, in a subfolder without directory.recurse, not listed in a kustomization or in
helm.valueFiles, or changed in a way that no manifest shows. It is information where another Application does get the
change, or where only the wording of a file differs.`)
	notSynced = code("commit-not-synced", report.Warning, "Argo CD has the commit, and the cluster does not.",
		`Automated sync is off or blocked, a hook or a wave holds the sync, the sync has failed, pruning is off, an
ignore rule hides the difference, or a parent has not passed its change on. It is an error where the commit does not
render or the sync cannot succeed.`)
	notRunning = code("commit-not-running", report.Warning,
		"The commit is applied, and what it changes is not healthy.",
		`The rollout of a workload that it changes has not ended, has failed, or is held by a pause or by the OnDelete
update strategy.`)
	needsRestart = code("commit-needs-restart", report.Warning, "Pods keep the old data of a ConfigMap or a Secret.",
		`A container reads its environment, and any file mounted by subPath, once as it starts. A sync changes the
ConfigMap and restarts nothing. A hash of the data in the pod template, as Kustomize's generators and a chart's checksum
annotation give, makes each change roll the pods.`)
	superseded = code("commit-superseded", report.Warning, "A later commit has replaced what this one changes.",
		`At the revision that Argo CD has, some value that the commit sets is another, or an object that it adds is
gone. Trace the later commit.`)

	deletesApplication = code("merge-deletes-application", report.Warning, "The merge deletes an Application.",
		`It leaves a generator, or a parent that prunes. With the resources finalizer, which an ApplicationSet adds by
default, its objects go with it. A new name is a deletion too. To keep the objects, first remove the finalizer, in a
merge of its own. A set needs preserveResourcesOnDeletion, and a template that does not list the finalizer.`)
	racesMove = code("merge-races-move", report.Warning, "An object changes owner, and the old owner may prune it.",
		`Argo CD does not order the syncs of two Applications. If the one that loses the object syncs first, it deletes
the object, with what garbage collection takes, and the other creates it again.`)
	losesData = code("merge-loses-data", report.Warning, "The sync recreates an object that holds data.",
		`Under Replace=true with Force=true a sync deletes the object and creates it again. A volume claim loses its
volume, and a StatefulSet with whenDeleted: Delete loses its claims.`)
	revertsEdit = code("merge-reverts-edit", report.Warning, "The sync that follows the merge undoes a live edit.",
		`A sync applies every object, and not only those that a commit changes. A new revision also starts a sync of any
Application of the repository that is OutOfSync and has automated sync. Put the edit in Git, or pause the Application.`)
	hasNoEffect = code("merge-has-no-effect", report.Warning, "A change in the merge never reaches the cluster.",
		`A parameter or another file overrides it, nothing lists its file, the Application follows another revision, an
ignore rule or the policy of an ApplicationSet keeps it out, or it removes an object that is not pruned.`)
	willFail = code("merge-will-fail", report.Error, "After the merge, an Application fails to render or to sync.",
		`Its source does not render, its project forbids a source, a destination or a kind, the cluster does not serve a
kind or lacks a namespace, the API server refuses a change such as one to an immutable field, or its ApplicationSet
cannot generate. Admission webhooks and hooks are not run, and may still fail.`)
)

// inFile points at a file of a source.
func inFile(source owners.GitSource, file string, line int) *report.Ref {
	return &report.Ref{RepoURL: source.RepoURL(), File: file, Line: line}
}

// overrideFinding reports a changed value that has no effect, because a value elsewhere overrides it.
func overrideFinding(code *checks.Code, app *analysis.App, o analysis.Override) checks.Finding {
	winner := fmt.Sprintf("%s:%d", o.By.File, o.By.Line)
	subject := checks.OnApp(app, o.Source.Path.Join(o.By.SpecPath))
	if o.By.File == "" {
		winner = "the Application's " + strings.TrimPrefix(o.By.SpecPath[:min(len(o.By.SpecPath), 2)].String(), ".")
	}
	finding := code.At(subject, "%s changes %s, but %s overrides it", o.File, o.What, winner).
		WithNote("change the value there too, or remove it there").
		InApp(app)
	if o.By.File != "" {
		finding.File = inFile(o.Source, o.By.File, o.By.Line)
	}
	return finding
}

// skippedFileFinding reports a changed file that is in an Application's folder, and that it does not render.
func skippedFileFinding(code *checks.Code, app *analysis.App, skipped analysis.Skipped) checks.Finding {
	finding := code.At(checks.OnApp(app, nil), "%s is not rendered: %s", skipped.File, skipped.Reason)
	finding.File = inFile(skipped.Source, skipped.File, 0)
	return finding.InApp(app)
}

func revisionSubject(app *analysis.App, source argocd.Source) checks.Subject {
	return checks.OnApp(app, source.Path.Child("targetRevision"))
}
