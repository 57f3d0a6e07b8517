//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/argo-why/kubectl-argo-why/test/remotes"
)

var settingsChart = remotes.Chart{Name: "app", Version: "1.0.0", Files: map[string]string{
	"values.yaml": "mode: default\n",
	"templates/cm.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\n" +
		"data: {mode: {{ .Values.mode | quote }}, chart: {{ .Chart.Version }}}\n",
}}

const setWithAChart = `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: $NAME, namespace: argocd}
spec:
  goTemplate: true
  generators: [{list: {elements: [{env: test, tier: small}, {env: prod, tier: large}]}}]
  template:
    metadata: {name: "$NAME-{{.env}}"}
    spec:
      project: default
      sources:
        - repoURL: %s
          chart: app
          targetRevision: 1.0.0
          helm:
            releaseName: "{{.env}}"
            valueFiles: [$values/common.yaml, "$values/{{.env}}.yaml"]
            valuesObject: {tier: "{{.tier}}"}
        - {repoURL: "file://$REPO", targetRevision: main, ref: values}
      destination: {server: "https://kubernetes.default.svc", namespace: $NAME}
      syncPolicy: {automated: {}}
`

func TestAValueOfARemoteChartChangesInOneEnvironment(t *testing.T) {
	ForEachVersion(t, func(t *testing.T, version string) {
		host, s := remotes.Serve(t, settingsChart), NewStory(t, SharedLab(t, version))
		s.Put("common.yaml", "mode: common\n")
		s.Put("test.yaml", "region: eu\n")
		s.Put("prod.yaml", "region: us\n")
		s.Create(s.Expand(fmt.Sprintf(setWithAChart, host.URL)))
		s.Synced("$NAME-test")
		s.Synced("$NAME-prod")

		s.Why("trace", "configmap/prod", "-n", "$NAME", "--field", ".data.mode", "--repo", "$REPO")
		s.Says(`.applications[0].origin[0].note | contains("--fetch")`)
		s.Why("trace", "configmap/prod", "-n", "$NAME", "--field", ".data.mode", "--fetch")
		s.Says(`[.applications[0].origin[] | select(.file) | [.file, .line, .repoURL == "file://$REPO"]] ==
			[["templates/cm.yaml", null, false], ["values.yaml", 1, false], ["common.yaml", 1, true]]`)

		s.Why("set", "$NAME-prod", "--helm-set", "mode=fast", "--fetch")
		s.Says(`.fixes[0] | .simulated and .affects == ["argocd/$NAME-prod"] and
			[.writes[].changes[].after] == ["fast"]`)
		s.Says(`[.fixes[].steps[] | [.target.file, .checkout]] == [["prod.yaml", null]]`)
		s.Follow()
		s.Refresh("$NAME-prod")
		s.Eventually(`.data.mode == "fast"`, "configmap/prod")
		s.Synced("$NAME-prod")

		s.Why("set", "$NAME-prod", "--helm-set", "tier=huge", "--repo", "$REPO", "--fetch")
		s.Says(`[.fixes[].steps[].patch[-1].path] == ["/spec/generators/0/list/elements/1/tier"]`)
		s.Synced("$NAME-test")
		s.Holds(`.data.mode == "common"`, "configmap/test")
	})
}

// A plan is simulated only where the rendering made here agrees with Argo CD's.
func TestRemoteSourcesRenderAsInArgoCD(t *testing.T) {
	ForEachVersion(t, func(t *testing.T, version string) {
		host, s := remotes.Serve(t, settingsChart), NewExclusiveStory(t, SharedLab(t, version))
		s.Setting("kustomize.buildOptions", "--enable-helm")
		base := remotes.Commit(t, t.TempDir(), map[string]string{
			"base/kustomization.yaml": "resources: [cm.yaml]\n",
			"base/cm.yaml":            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: base}\ndata: {mode: slow}\n",
		})
		s.Put("base/kustomization.yaml", "resources: ['"+base+"//base?ref=main']\n")
		s.Put("umbrella/Chart.yaml", "apiVersion: v2\nname: umbrella\nversion: 1.0.0\n"+
			"dependencies: [{name: app, version: 1.0.0, repository: '"+host.URL+"'}]\n")
		s.Put("umbrella/values.yaml", "app:\n  mode: slow\n")
		s.Put("inflated/kustomization.yaml",
			"helmCharts:\n- {name: app, version: 1.0.0, releaseName: inflated, repo: '"+host.URL+"'}\n")
		s.Put("jsonnet/main.jsonnet",
			"function(mode) {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'jsonnet'}, "+
				"data: {mode: mode}}\n")
		sources := map[string]string{
			"base": "base", "umbrella": "$NAME-umbrella", "inflated": "inflated", "jsonnet": "jsonnet",
		}
		for path := range sources {
			s.Create(s.Expand(App{Name: "$NAME-" + path, Path: path,
				Spec: []string{"syncPolicy: {automated: {}}"}}.YAML()))
		}
		s.Argo("patch", "app/$NAME-jsonnet", "--type=merge", "-p",
			`{"spec": {"source": {"directory": {"jsonnet": {"tlas": [{"name": "mode", "value": "slow"}]}}}}}`)
		for path, name := range sources {
			s.Synced("$NAME-" + path)
			s.Why("set", "configmap/"+name, "-n", "$NAME", ".data.mode=fast", "--repo", "$REPO", "--fetch")
			s.Says(`.fixes[0] | .simulated and [.writes[].changes[].after] == ["fast"]`)
			s.Follow()
			s.Refresh("$NAME-" + path)
			s.Eventually(`.data.mode == "fast"`, "configmap/"+name)
		}
	})
}
