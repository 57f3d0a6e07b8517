package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// previews measures impact --base with -f, beside a shell loop that renders each Application once.
func (b *bench) previews() error {
	for _, size := range []struct {
		applications int
		touched      string
		files        []string
		target       float64
	}{
		{100, "all", []string{"base/app.yaml", "chart/values.yaml"}, 0.5},
		{1000, "one", []string{"values/1.yaml"}, 0.05},
	} {
		dir := filepath.Join(b.lab.Dir, fmt.Sprint("previews-", size.applications))
		if err := b.pullRequest(dir, size.applications, size.files); err != nil {
			return err
		}
		wanted := map[string]string{"all": fmt.Sprint(size.applications, " Applications."), "one": "1 Application."}
		preview := command{
			words: []string{"kubectl", "argo-why", "impact", "--base", "main", "--repo", dir,
				"-f", filepath.Join(dir, "apps"), "-o", "json"},
			prints: []string{"would update " + wanted[size.touched]},
		}
		loop := command{
			words:  []string{"sh", "-ec", renderLoop, "sh", dir},
			prints: []string{"kind: Deployment"},
		}
		again := preview
		again.words = slices.Concat([]string{"XDG_CACHE_HOME=" + dir + "-cache"}, preview.words)
		costs, err := b.measure(slowRuns, preview, loop, again)
		if err != nil {
			return err
		}
		b.row(fmt.Sprintf("preview of %d Applications, %s touched", size.applications, size.touched), "s",
			costs[0].seconds, "a loop of `kustomize build` and `helm template`", costs[1].seconds, size.target)
		if size.touched == "all" {
			b.row("the same, run again", "s", costs[2].seconds, "the loop", costs[1].seconds, size.target)
		}
	}
	return nil
}

const renderLoop = `cd "$1"
for overlay in overlays/*; do kustomize build "$overlay"; done
for values in values/*; do helm template app chart --values "$values"; done`

// pullRequest makes a repository of overlays and releases, half each, and a branch that changes some images.
func (b *bench) pullRequest(dir string, applications int, touched []string) error {
	files := map[string]string{
		"base/kustomization.yaml":  "resources: [app.yaml]\n",
		"base/app.yaml":            fmt.Sprintf(previewObjects, "api:1", "one"),
		"chart/Chart.yaml":         "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"chart/values.yaml":        "image: api:1\n",
		"chart/templates/app.yaml": fmt.Sprintf(previewObjects, "{{ .Values.image }}", "{{ .Values.mode }}"),
	}
	for i := range applications {
		source := fmt.Sprintf("path: chart, helm: {valueFiles: [../values/%d.yaml]}", i)
		if i%2 == 0 {
			source = fmt.Sprintf("path: overlays/%d", i)
			files[fmt.Sprintf("overlays/%d/kustomization.yaml", i)] = fmt.Sprintf(
				"resources: [../../base]\nnamePrefix: app-%d-\n", i)
		} else {
			files[fmt.Sprintf("values/%d.yaml", i)] = fmt.Sprintf("mode: api:1 of %d\n", i)
		}
		files[fmt.Sprintf("apps/%d.yaml", i)] = fmt.Sprintf(previewApplication, i, source)
	}
	if err := errors.Join(
		b.do("git", "init", "--initial-branch", "main", dir),
		b.do("git", "-C", dir, "remote", "add", "origin", "https://git.example.com/deploy.git"),
		b.commit(dir, files),
		b.do("git", "-C", dir, "checkout", "-b", "change"),
	); err != nil {
		return err
	}
	for _, name := range touched {
		files[name] = strings.Replace(files[name], "api:1", "api:2", 1)
	}
	return b.commit(dir, files)
}

const previewApplication = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: app-%d, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/deploy.git", targetRevision: main, %s}
  destination: {server: "https://kubernetes.default.svc", namespace: app-%[1]d}
  syncPolicy: {automated: {prune: true}}
`

const previewObjects = `apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: api
          image: "%s"
          ports: [{containerPort: 8080}]
          resources: {requests: {cpu: 100m, memory: 128Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: api}
spec: {selector: {app: api}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {mode: "%s"}
`
