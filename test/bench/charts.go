package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// components is how many parts the large chart has. Each is four objects, and 30 values.
const components = 25

// largeChart measures set and history on a chart of a hundred objects.
func (b *bench) largeChart() error {
	const name, syncs = "platform", 10
	repo := filepath.Join(b.lab.Dir, name)
	if err := b.createFrom(name, chartFiles(0)); err != nil {
		return err
	}
	for release := range syncs {
		if release > 0 {
			if err := errors.Join(b.commit(repo, chartFiles(release)), b.do("kubectl", "--namespace", "argocd",
				"annotate", "application", name, "argocd.argoproj.io/refresh=normal")); err != nil {
				return err
			}
		}
		if err := b.do("kubectl", "--namespace", "argocd", "wait", "application/"+name, "--timeout=5m",
			fmt.Sprintf("--for=jsonpath={.status.history[-1:].id}=%d", release)); err != nil {
			return err
		}
	}
	ours := func(prints string, words ...string) command {
		return command{
			kubeconfig: b.lab.ArgoKubeconfig,
			words:      slices.Concat([]string{"kubectl", "argo-why"}, words, []string{"--repo", repo, "-o", "json"}),
			prints:     []string{prints},
		}
	}
	template := command{words: []string{"helm", "template", name, repo}, prints: []string{"kind: Deployment"}}
	costs, err := b.measure(slowRuns, template,
		ours("replicas: 7", "set", "deployment/part17", "--namespace", name, ".spec.replicas=7"),
		ours(`"subject": "Deploy"`, "history", name))
	if err != nil {
		return err
	}
	b.row("`set` on a chart of 100 objects", "s", costs[1].seconds, "`helm template`", costs[0].seconds, 10)
	b.row("`history` of ten syncs of that chart", "s", costs[2].seconds, "ten times `helm template`",
		syncs*costs[0].seconds, 1)
	return errors.Join(b.largeLog(name), b.do("kubectl", "--namespace", "argocd", "delete", "application", name))
}

// largeLog measures the memory of history with an audit log on standard input, in which every record is wanted.
func (b *bench) largeLog(name string) error {
	record := `{"auditID":"1","stage":"ResponseComplete","verb":"patch","user":{"username":"on-call"},` +
		`"objectRef":{"resource":"configmaps","namespace":"` + name +
		`","name":"part1"},"responseStatus":{"code":200},` +
		`"annotations":{"reason":"` + strings.Repeat("x", 2000) + `"},"stageTimestamp":"2026-03-02T10:00:00Z"}`
	reading := func(megabytes int) command {
		return command{
			kubeconfig: b.lab.ArgoKubeconfig,
			words: []string{"sh", "-c", `yes "$1" | head -n "$2" | kubectl argo-why history "$3" --log - -o json`, "sh",
				record, fmt.Sprint(megabytes << 20 / len(record)), name},
			prints: []string{"on-call"},
		}
	}
	costs, err := b.measure(1, reading(1024), reading(102))
	if err == nil {
		b.row("`history` with a log of 1 GB, memory", "MiB", costs[0].mebibytes, "100 MB", costs[1].mebibytes, 1.2)
	}
	return err
}

// chartFiles returns the large chart at one release, each of which gives one part a new image.
func chartFiles(release int) map[string]string {
	files := map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: platform\nversion: 1.0.0\n",
		"templates/_helpers.tpl": `{{- define "labels" -}}
app.kubernetes.io/part-of: {{ .Chart.Name }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}`,
	}
	for i := range components {
		name := fmt.Sprint("part", i)
		tag := 1
		if i < release {
			tag = 2
		}
		files["values.yaml"] += fmt.Sprintf("%s:\n  enabled: true\n  replicas: 1\n  image:\n    repository: "+
			"example.com/%[1]s\n"+
			"    tag: \"%d\"\n  resources:\n    requests: {cpu: 100m, memory: 128Mi}\n  settings:\n", name, tag)
		for setting := range 24 {
			files["values.yaml"] += fmt.Sprintf("    option%d: \"%d\"\n", setting, setting%2)
		}
		template := strings.NewReplacer(
			"labels: {app: NAME}}\nspec:", "labels: {{ include \"labels\" . | fromYaml | toJson }} }\nspec:",
			"replicas: 1", "replicas: {{ .Values.NAME.replicas }}",
			"example.com/NAME:1", "{{ .Values.NAME.image.repository }}:{{ .Values.NAME.image.tag }}",
			"{requests: {cpu: 100m, memory: 128Mi}}", "{{ toJson .Values.NAME.resources }}",
			`{LOG_LEVEL: info, PORT: "8080"}}`, "{{ tpl (toJson .Values.NAME.settings) . }} }",
		).Replace(part)
		files["templates/"+name+".yaml"] = strings.ReplaceAll("{{- if .Values.NAME.enabled }}\n"+template+"{{- end "+
			"}}\n", "NAME", name)
	}
	return files
}
