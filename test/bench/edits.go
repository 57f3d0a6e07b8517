package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// manyEdits measures one Application in which every object was edited by hand.
func (b *bench) manyEdits() error {
	few, err := b.editedConfigMaps(200)
	if err != nil {
		return err
	}
	many, err := b.editedConfigMaps(2000)
	if err != nil {
		return err
	}
	explain := func(name string) command {
		return command{
			kubeconfig: b.lab.ArgoKubeconfig,
			words:      []string{"kubectl", "argo-why", name, "-o", "json"},
			prints:     []string{`"drift-manual-edit"`, `"evidence": "cache"`, `"simulated": true`},
		}
	}
	diff := command{
		kubeconfig: b.lab.ArgoKubeconfig,
		words:      []string{"argocd", "--core", "app", "diff", few},
		prints:     []string{"key: edited"},
		status:     1,
	}
	costs, err := b.measure(slowRuns, explain(few), diff, explain(many))
	if err != nil {
		return err
	}
	b.row("explain 200 edited objects", "s", costs[0].seconds, "`argocd --core app diff`", costs[1].seconds, 0.5)
	b.row("explain 2000 edited objects", "s", costs[2].seconds, "200 objects", costs[0].seconds, 10)
	b.row("explain 2000 edited objects, memory", "MiB", costs[2].mebibytes, "200 objects", costs[0].mebibytes, 11)
	return b.do("kubectl", "--namespace", "argocd", "delete", "application", few, many)
}

// editedConfigMaps has the real controller sync that many ConfigMaps, edits each, and returns the Application's name.
func (b *bench) editedConfigMaps(count int) (string, error) {
	name := fmt.Sprint("edited-", count)
	var manifests strings.Builder
	for i := range count {
		fmt.Fprintf(&manifests, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {key: one}}\n", i)
	}
	if err := b.create(name, manifests.String()); err != nil {
		return "", err
	}
	if _, err := b.settled(name, "Synced"); err != nil {
		return "", err
	}
	file := filepath.Join(b.lab.Dir, name, "all.yaml")
	if err := b.do("kubectl", "--namespace", name, "patch", "--filename", file, "--patch",
		`{"data": {"key": "edited"}}`); err != nil {
		return "", err
	}
	_, err := b.settled(name, "OutOfSync")
	return name, err
}
