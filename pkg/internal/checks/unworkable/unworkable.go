// Package unworkable finds Applications and ApplicationSets that cannot work as they are written.
package unworkable

import (
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Checks lists the family.
var Checks = []checks.Check{projects, duplicateNames, missingPaths, sourceConflicts, templates}

// inFiles runs a check on whole Applications that were read from files. In a cluster, Argo CD's own conditions say
// the same.
func inFiles(check func(*analysis.App) []checks.Finding) func(*analysis.App) []checks.Finding {
	return func(app *analysis.App) []checks.Finding {
		if app.Model.FileSet == nil || !isWhole(app.Application) {
			return nil
		}
		return unlessPatched(app.Model.DocumentOf(app.App), check(app))
	}
}

// isWhole is false of a Kustomize patch.
func isWhole(app *argocd.Application) bool {
	return app.Spec.Project != "" && app.Doc.Map("spec", "destination") != nil && len(app.Sources()) > 0
}

// unlessPatched lowers findings to warnings where what is deployed may differ from the file.
func unlessPatched(document manifests.Document, found []checks.Finding) []checks.Finding {
	for i := range found {
		if document.Kustomized {
			found[i] = found[i].WithSeverity(report.Warning).
				WithNote("a kustomization may change this; to be sure, check what `kustomize build` gives")
		}
	}
	return found
}

// isUnfilled is true of a value that a template or a script has yet to fill in.
func isUnfilled(texts ...string) bool { return strings.ContainsAny(strings.Join(texts, ""), "{$<") }
