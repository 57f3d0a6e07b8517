package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// largeObjects measures work that grows with the number of changed fields in one object.
func (b *bench) largeObjects() error {
	few, err := b.editedKeys(500)
	if err != nil {
		return err
	}
	many, err := b.editedKeys(5000)
	if err != nil {
		return err
	}
	for _, verb := range []string{"explain", "snapshot"} {
		on := func(name string) command {
			words := []string{"kubectl", "argo-why", verb, name}
			if verb == "explain" {
				words = append(words, "-o", "json")
			}
			return command{kubeconfig: b.lab.ArgoKubeconfig, words: words, prints: []string{"edited"}}
		}
		costs, err := b.measure(slowRuns, on(many), on(few))
		if err != nil {
			return err
		}
		b.row("`"+verb+"` with 5000 changed fields in one object", "s", costs[0].seconds, "500", costs[1].seconds, 10)
	}
	return b.do("kubectl", "--namespace", "argocd", "delete", "application", few, many)
}

// editedKeys has the real controller sync a ConfigMap, edits each of its keys, and returns the Application's name.
func (b *bench) editedKeys(count int) (string, error) {
	name := fmt.Sprint("keys-", count)
	manifest := func(value string) string {
		var text strings.Builder
		text.WriteString("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n")
		for i := range count {
			fmt.Fprintf(&text, "  key-%d: %s\n", i, value)
		}
		return text.String()
	}
	if err := b.create(name, manifest("one")); err != nil {
		return "", err
	}
	if _, err := b.settled(name, "Synced"); err != nil {
		return "", err
	}
	patch := filepath.Join(b.lab.Dir, "patch.yaml")
	if err := errors.Join(
		os.WriteFile(patch, []byte(manifest("edited")), 0o600),
		b.do("kubectl", "--namespace", name, "patch", "configmap/settings", "--patch-file", patch),
	); err != nil {
		return "", err
	}
	_, err := b.settled(name, "OutOfSync")
	return name, err
}

// definitions measures the preview of an operator's next version, which changes its large CRDs.
func (b *bench) definitions() error {
	const name, definitions = "operator", 6
	release := func(changed ...int) (manifests string) {
		for i := range definitions {
			manifests += definition(i, changed[min(i, len(changed)-1)])
		}
		return manifests + strings.ReplaceAll(part, "NAME", name)
	}
	if err := b.create(name, release(0), "ServerSideApply=true"); err != nil {
		return err
	}
	if _, err := b.settled(name, "Synced"); err != nil {
		return err
	}
	var previews []command
	for i, manifests := range []string{release(60), release(1200, 0), release(120, 0)} {
		branch := fmt.Sprint("change-", i)
		tree := filepath.Join(b.lab.Dir, name+"-"+branch)
		if err := errors.Join(
			b.do("git", "-C", filepath.Join(b.lab.Dir, name), "worktree", "add", "-b", branch, tree),
			b.commit(tree, map[string]string{"all.yaml": manifests}),
		); err != nil {
			return err
		}
		previews = append(previews, command{
			kubeconfig: b.lab.ArgoKubeconfig,
			words:      []string{"kubectl", "argo-why", "impact", "--base", "main", "--repo", tree, "-o", "json"},
			prints:     []string{"would update 1 Application", "revised"},
		})
	}
	// A refresh makes Argo CD list the branches again.
	if err := b.do("kubectl", "--namespace", "argocd", "annotate", "application", name,
		"argocd.argoproj.io/refresh=hard"); err != nil {
		return err
	}
	if _, err := b.settled(name, "Synced"); err != nil {
		return err
	}
	diff := command{
		kubeconfig: b.lab.ArgoKubeconfig,
		words:      []string{"argocd", "--core", "app", "diff", name, "--revision", "change-0"},
		prints:     []string{"revised"},
		status:     1,
	}
	costs, err := b.measure(slowRuns, append(previews, diff)...)
	if err != nil {
		return err
	}
	b.row("preview of an operator's next version, processor time", "s", costs[0].processor,
		"`argocd --core app diff --revision`", costs[3].processor, 1)
	b.row("preview of 1200 changed fields in one CRD", "s", costs[1].seconds, "120", costs[2].seconds, 10)
	return b.do("kubectl", "--namespace", "argocd", "delete", "application", name)
}

// definition returns a CRD of 1,500 fields with descriptions, about 400 KB, in which some descriptions are revised.
func definition(number, revised int) string {
	const groups, fields = 50, 30
	var text strings.Builder
	fmt.Fprintf(&text, `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widget%[1]ds.example.com}
spec:
  group: example.com
  names: {kind: Widget%[1]d, plural: widget%[1]ds}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
`, number)
	sentence := strings.Repeat("It sets how the operator treats this part of the object. ", 3)
	for i := range groups * fields {
		if i%fields == 0 {
			fmt.Fprintf(&text, "%16sgroup%d:\n%18stype: object\n%18sproperties:\n", "", i/fields, "", "")
		}
		edition := "first"
		if i < revised {
			edition = "revised"
		}
		fmt.Fprintf(&text, "%20sfield%d:\n%22stype: string\n%22sdescription: %s%s\n", "", i, "", "", sentence, edition)
	}
	return text.String()
}
