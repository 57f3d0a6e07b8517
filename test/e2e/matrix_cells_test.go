//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A setup is one Application of the matrix. Its cells can share it, because each has an object of its
// own, and Argo CD compares, heals and applies each object apart from the others.
type setup struct{ policy, rule, mode string }

var (
	policies   = []string{"manual", "automated", "self-heal"}
	ruleKinds  = []string{"none", "ignored", "respected"}
	applyModes = []string{"client-side", "server-side", "replace"}
)

func allSetups() (all []setup) {
	for _, policy := range policies {
		for _, rule := range ruleKinds {
			for _, mode := range applyModes {
				all = append(all, setup{policy, rule, mode})
			}
		}
	}
	return all
}

// sampleSetups picks three that between them hold every value of each axis.
func sampleSetups(seed uint64) (sample []setup) {
	random := rand.New(rand.NewPCG(seed, 0))
	rules, modes := random.Perm(len(ruleKinds)), random.Perm(len(applyModes))
	for i, policy := range policies {
		sample = append(sample, setup{policy, ruleKinds[rules[i]], applyModes[modes[i]]})
	}
	return sample
}

func (u setup) String() string { return u.policy + "_" + u.rule + "_" + u.mode }

func (u setup) spec() []string {
	var options []string
	if option := map[string]string{"server-side": "ServerSideApply=true",
		"replace": "Replace=true"}[u.mode]; option != "" {
		options = append(options, option)
	}
	if u.rule == "respected" {
		options = append(options, "RespectIgnoreDifferences=true")
	}
	automated := map[string]string{"automated": "automated: {}, ",
		"self-heal": "automated: {selfHeal: true}, "}[u.policy]
	spec := []string{fmt.Sprintf("syncPolicy: {%ssyncOptions: [%s]}", automated, strings.Join(options, ", "))}
	if u.rule == "none" {
		return spec
	}
	spec = append(spec, "ignoreDifferences:")
	for _, c := range cells {
		spec = append(spec,
			fmt.Sprintf("  - {group: '*', kind: %s, name: %s, jqPathExpressions: ['%s']}", c.kind, c.name, c.jq))
	}
	return spec
}

// A cell is one edit to one object.
type cell struct {
	kind, name string
	// op, pointer and value are the edit, as JSON Patch. jq finds the field wherever its item has moved.
	op, pointer, value, jq string
}

const (
	container   = "/spec/template/spec/containers/0"
	containerJQ = ".spec.template.spec.containers[0]"
)

var cells = []cell{
	{"Deployment", "field-changed", "replace", container + "/image", `"api:hotfix"`, containerJQ + ".image"},
	{"Deployment", "field-added", "add", "/spec/minReadySeconds", "5", ".spec.minReadySeconds"},
	{"Deployment", "field-removed", "remove", container + "/workingDir", "null", containerJQ + ".workingDir"},

	// A list that Kubernetes merges by key.
	{"Deployment", "item-changed", "replace", container + "/env/1/value", `"debug"`,
		containerJQ + `.env[] | select(.name == "LEVEL").value`},
	{"Deployment", "item-added", "add", container + "/env/2", `{"name": "TRACE", "value": "1"}`,
		containerJQ + `.env[] | select(.name != "MODE" and .name != "LEVEL")`},
	{"Deployment", "item-removed", "remove", container + "/env/1", "null",
		containerJQ + `.env[] | select(.name == "LEVEL")`},

	// A custom resource's list, which counts as one value.
	{"Lane", "list-changed", "replace", "/spec/backends/0/weight", "9", ".spec.backends[].weight"},
	{"Lane", "list-added", "add", "/spec/backends/0/note", `"by hand"`, ".spec.backends[].note"},
	{"Lane", "list-removed", "remove", "/spec/backends/0/zone", "null", ".spec.backends[].zone"},
}

// No rule covers a canary, and each is edited after the cells of its kind. A watch keeps its order,
// so once Argo CD has seen the canaries' edits it has seen them all.
var canaries = []cell{
	{"Deployment", "canary", "replace", container + "/image", `"api:canary"`, containerJQ + ".image"},
	{"Lane", "canary", "replace", "/spec/backends/0/weight", "9", ".spec.backends[].weight"},
}

func (c cell) manifest(group string) string {
	if c.kind == "Lane" {
		return fmt.Sprintf("apiVersion: %s/v1\nkind: Lane\nmetadata: {name: %s}\nspec: {backends: [{name: one, "+
			"weight: 1, zone: east}]}", group, c.name)
	}
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: 0
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
        - {name: api, image: "api:1", workingDir: /srv, env: [{name: MODE, value: web}, {name: LEVEL, value: info}]}`,
		c.name)
}

const laneDefinition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: lanes.%[1]s}
spec:
  group: %[1]s
  names: {kind: Lane, plural: lanes}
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
                backends:
                  type: array
                  items:
                    type: object
                    properties: {name: {type: string}, weight: {type: integer},
                      zone: {type: string}, note: {type: string}}`
