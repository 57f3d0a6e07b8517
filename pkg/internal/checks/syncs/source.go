package syncs

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/util/git"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/nearmiss"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/tool"
)

// inSource explains a source that Argo CD cannot fetch or render.
func inSource(app *analysis.App, failure argocd.Failure, finding checks.Finding) checks.Finding {
	if failed := failedSource(app, failure); failed.Spec != nil {
		finding.Subject = checks.OnApp(app, failed.Path)
	}
	finding, usual := withUsualCause(app, finding, failure)
	switch failed := failedSource(app, failure); {
	case failed.Spec.Text("chart") != "" && isGitRepository(app, failed.RepoURL()):
		return chartInGit(app, failed,
			finding.WithNote("Argo CD reports: %s", phrase.Clip(failure.Cause, longestError)))
	case strings.Contains(failure.Cause, "cannot reference a different revision"):
		return refAtOtherRevision(app, failed, finding)
	case usual != nil && usual.outsideFiles:
		return finding.WithFixes(usual.proposals(app, failedSource(app, failure))...)
	case !app.Model.HasFiles():
		return finding.WithNote("--repo with a checkout would find the file and the line, and try fixes")
	}
	found := nearmiss.Search(app)
	switch unfetched := source.FailureIn(found.Unknown); {
	case unfetched != nil && !errors.Is(unfetched, source.ErrNeedsFetch):
		finding.Message = "Argo CD cannot compare it: " + phrase.Clip(unfetched.Error(), longestError)
		return finding.AtPlace(app, owners.GitSource{Source: failedSource(app, failure)},
			source.Place{File: unfetched.File, Line: unfetched.Line}).
			WithNote("Argo CD reports: %s", phrase.Clip(failure.Cause, longestError))
	case found.Unknown != nil:
		return finding.WithNote("it was not rendered here: %v", found.Unknown).WithFixes(proposeRef(app)...)
	case found.Err == nil:
		return finding.WithNote("the checkout renders here, so its files do not show the cause; that may be in a " +
			"commit that it lacks, or in the repo-server's tools, settings or credentials")
	}
	if local := source.FailureIn(found.Err); local != nil {
		finding = finding.AtPlace(app, found.Source, source.Place{File: local.File, Line: local.Line})
		if usual == nil {
			finding.Message = "Argo CD cannot compare it: " + phrase.Clip(local.Error(), longestError)
		}
	}
	if found.Edit != nil && found.Edit.KeepsIntent() {
		finding.Notes = []string{"Argo CD reports: " + phrase.Clip(failure.Cause, longestError)}
	}
	return withSearch(app, finding, "Argo CD cannot compare it", found).WithFixes(proposeRef(app)...)
}

func isGitRepository(app *analysis.App, repoURL string) bool {
	return strings.HasSuffix(repoURL, ".git") || app.Model.Checkout(repoURL) != nil
}

// chartInGit explains a source that names a chart in a Git repository, and proposes the chart's folder as its path.
func chartInGit(app *analysis.App, from argocd.Source, finding checks.Finding) checks.Finding {
	chart := from.Path.Child("chart")
	finding.Subject = checks.OnApp(app, chart)
	finding.Message = fmt.Sprintf("Argo CD cannot compare it: %s is a Git repository, and chart makes Argo CD take it "+
		"for a Helm repository; a chart in Git is named by path", from.RepoURL())
	tree := app.Model.Checkout(from.RepoURL())
	name := from.Spec.Text("chart")
	for _, folder := range []string{path.Join(from.Spec.Text("path"), name), from.Spec.Text("path"), "charts/" + name} {
		if tree != nil && tool.IsFile(tree, path.Join(folder, "Chart.yaml")) {
			proposal := checks.ProposeEdit(finding.Subject, "name the chart by path: "+folder,
				object.RemoveAt(chart), object.SetTo(from.Path.Child("path"), folder))
			proposal.Releases = true
			return finding.WithFixes(proposal)
		}
	}
	return finding
}

// refAtOtherRevision explains a chart whose value files come from its own repository, at another commit. The
// repo-server has one working tree for each repository.
func refAtOtherRevision(app *analysis.App, chart argocd.Source, finding checks.Finding) checks.Finding {
	for _, ref := range app.Sources() {
		name := ref.Spec.Text("ref")
		if name == "" || !git.SameURL(ref.RepoURL(), chart.RepoURL()) ||
			ref.TargetRevision() == chart.TargetRevision() {
			continue
		}
		follow := func(moved, fixed argocd.Source, what string) checks.Proposal {
			proposal := checks.ProposeEdit(checks.OnApp(app, nil), "take "+what+" from "+fixed.TargetRevision()+" too",
				object.SetTo(moved.Path.Child("targetRevision"), fixed.TargetRevision()))
			proposal.Releases = true
			return proposal.WithRole(checks.Choice)
		}
		finding.Subject = checks.OnApp(app, ref.Path.Child("targetRevision"))
		finding.Message = fmt.Sprintf("Argo CD cannot compare it: the chart is at %s and $%s at %s of the same "+
			"repository, and one rendering can read only one commit of it", chart.TargetRevision(), name,
			ref.TargetRevision())
		return finding.WithNote("give both the same targetRevision, or keep the chart in another repository").
			WithFixes(follow(chart, ref, "the chart"), follow(ref, chart, "$"+name))
	}
	return finding
}

// withSearch adds what a search of the near misses has found. An edit that keeps the intent is the cause and the fix,
// and its fault then follows lead in the message. Any other only narrows down the place.
func withSearch(app *analysis.App, finding checks.Finding, lead string, found nearmiss.Result) checks.Finding {
	if commit := nearmiss.BrokenBy(app); commit != nil {
		finding = finding.WithNote("it came with %s", analysis.DescribeCommit(commit))
	}
	edit := found.Edit
	if edit == nil {
		if found.GaveUp {
			return finding.WithNote("none of the first %d small edits of the source helps, and no more were tried",
				nearmiss.MostTries)
		}
		return finding
	}
	var faults, titles []string
	for _, miss := range edit.Misses {
		faults = append(faults, miss.Fault)
		titles = append(titles, miss.Title)
	}
	proposal := checks.ProposeSourceChange(app, edit.Source, strings.Join(titles, ", and "), edit.Change)
	proposal.Unverifiable = !edit.Rendered
	if !edit.KeepsIntent() {
		if finding.File == nil {
			finding = finding.AtPlace(app, edit.Source, edit.Misses[0].Place)
		}
		return finding.WithNote("it gets past this if you %s, which may not be what you want", proposal.Title)
	}
	finding.Message = lead + ": " + strings.Join(faults, "; ")
	finding.RootCause = ""
	finding.File = nil
	return finding.AtPlace(app, edit.Source, edit.Misses[0].Place).WithFixes(proposal)
}

// proposeRef proposes the ref that value files name and no source has, on the one source that can only be meant for it.
func proposeRef(app *analysis.App) []checks.Proposal {
	var wanted []string
	var idle []argocd.Source
	for _, from := range app.Sources() {
		for _, file := range from.Spec.List("helm", "valueFiles") {
			first, _, _ := strings.Cut(fmt.Sprint(file), "/")
			ref, isRef := strings.CutPrefix(first, "$")
			hasRef := func(s argocd.Source) bool { return s.Spec.Text("ref") == ref }
			if isRef && !strings.Contains(ref, "ARGOCD_") && !slices.ContainsFunc(app.Sources(), hasRef) {
				wanted = append(wanted, ref)
			}
		}
		if !from.IsChart() && from.Spec.Text("ref") == "" && from.Spec["helm"] == nil {
			idle = append(idle, from)
		}
	}
	if len(slices.Compact(wanted)) != 1 || len(idle) != 1 {
		return nil
	}
	proposal := checks.ProposeEdit(checks.OnApp(app, nil), fmt.Sprintf("set ref: %s on the source %s", wanted[0],
		idle[0].RepoURL()), object.SetTo(idle[0].Path.Child("ref"), wanted[0]))
	proposal.Releases = true
	return []checks.Proposal{proposal}
}

// proposeRevision proposes the branch or tag of the checkout that a missing one was probably meant to be.
func proposeRevision(app *analysis.App, from argocd.Source) (proposals []checks.Proposal) {
	tree := app.Model.Checkout(from.RepoURL())
	written := from.TargetRevision()
	if tree == nil || slices.Contains(tree.Revisions(), written) {
		return nil
	}
	// These name the same thing. A near miss may be another release, so only the user can take it.
	synonyms := []string{"v" + written, strings.TrimPrefix(written, "v"), strings.TrimPrefix(written, "origin/"),
		map[string]string{"master": "main", "main": "master"}[written]}
	for _, name := range tree.Revisions() {
		isSynonym := slices.Contains(synonyms, name)
		if !isSynonym && len(phrase.Near(written, []string{name})) == 0 {
			continue
		}
		proposal := checks.ProposeEdit(checks.OnApp(app, nil), "change targetRevision to "+name,
			object.SetTo(from.Path.Child("targetRevision"), name))
		proposal.Releases = true
		if isSynonym {
			return []checks.Proposal{proposal}
		}
		proposals = append(proposals, proposal.WithRole(checks.Choice))
	}
	return proposals[:min(len(proposals), 2)]
}

// proposeBuildOption returns the proposer of an option for every kustomize build of the Argo CD.
func proposeBuildOption(option string, role checks.Role) func(*analysis.App, argocd.Source) []checks.Proposal {
	return func(app *analysis.App, _ argocd.Source) []checks.Proposal {
		options := app.Install.Setting(argocd.SettingBuildOptions)
		if app.Install.ConfigMap == nil || strings.Contains(options, option) {
			return nil
		}
		path := object.At("data", argocd.SettingBuildOptions)
		proposal := checks.ProposeEdit(checks.Subject{Key: app.Install.SettingsKey()},
			fmt.Sprintf("add %s to %s in argocd-cm", option, argocd.SettingBuildOptions),
			object.SetTo(path, strings.TrimSpace(options+" "+option)))
		return []checks.Proposal{proposal.AsUnverifiable().WithRole(role).WithCaution(
			"it holds for every Application of this Argo CD; hard-refresh %s afterwards, since the error is cached",
			app.Key.Name)}
	}
}
