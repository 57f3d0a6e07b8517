package catalog_test

import (
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// checkManifests is check -f with --discover, in a cluster that has no project.
func checkManifests(t *testing.T, text string) []report.Finding {
	in := engine.FilesInput{Projects: []object.Object{}}
	in.Documents, in.Problems = manifests.Parse("apps.yaml", []byte(text))
	r, err := engine.Files(in)
	if err != nil {
		t.Fatal(err)
	}
	return r.Findings
}

func argoManifest(kind, spec string) string {
	return "---\napiVersion: argoproj.io/v1alpha1\nkind: " + kind + "\nmetadata: {name: api}\nspec: {" + spec + "}\n"
}

func applicationWith(source string) string {
	return argoManifest("Application",
		"project: api, destination: {name: hub}, source: {repoURL: 'https://example.com/a', "+source+"}")
}

var fileCases = []codeCase{
	{name: "no project", code: "app-project-missing", manifests: applicationWith(""), subject: "/spec/project"},
	{
		name: "a project among the files", code: "app-project-missing", quiet: true,
		manifests: applicationWith("") + argoManifest("AppProject", ""),
	},
	{
		name: "a denied repository", code: "app-not-permitted", subject: "/spec/source/repoURL",
		manifests: applicationWith("") + argoManifest("AppProject", "sourceRepos: ['*', '!https://example.com/a']"),
	},
	{name: "twice in a file", code: "app-name-duplicate", manifests: applicationWith("") + applicationWith("")},
	{
		name: "twice in a set", code: "app-name-duplicate", subject: "/spec/template/metadata/name",
		manifests: argoManifest("ApplicationSet", "generators: [{list: {elements: [{a: x}, {a: x}]}}], template: "+
			"{metadata: {name: '{{a}}'}, spec: {project: api, destination: {name: hub}, source: {path: a}}}"),
	},
	{
		name: "no such ref", code: "app-path-missing", subject: "/spec/source/helm/valueFiles/0",
		manifests: applicationWith("chart: api, helm: {valueFiles: [$values/prod.yaml]}"),
	},
	{
		name: "two tools", code: "app-source-conflict", subject: "/spec/source/plugin",
		manifests: applicationWith("helm: {releaseName: a}, plugin: {name: a}"),
	},
	{
		name: "a name that fails", code: "appset-template-invalid", subject: "/spec/template/metadata/name",
		manifests: argoManifest("ApplicationSet", "goTemplate: true, goTemplateOptions: [missingkey=error], "+
			"generators: [{list: {elements: [{a: x}]}}], template: {metadata: {name: '{{.b}}'}}"),
	},
}
