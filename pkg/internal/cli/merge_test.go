package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

type repoFiles = map[string]string

func application(name, source string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd, finalizers: [resources-finalizer.argocd.argoproj.io]}
spec:
  project: default
  source: {repoURL: %q, targetRevision: main, %s}
  destination: {server: "https://kubernetes.default.svc", namespace: prod}
  syncPolicy: {automated: {prune: true}}
`, name, testutil.RepoURL, source)
}

func applicationSet(generator string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: set, namespace: argocd}
spec:
  goTemplate: true
  generators: [%s]
  template:
    metadata: {name: "{{.env}}"}
    spec:
      project: default
      source: {repoURL: %q, targetRevision: main, path: app}
      destination: {server: "https://kubernetes.default.svc", namespace: "{{.env}}"}
      syncPolicy: {automated: {}}
`, strings.ReplaceAll(generator, "REPO", `repoURL: "`+testutil.RepoURL+`", revision: main`), testutil.RepoURL)
}

func configMap(value string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {key: " + value + "}\n"
}

const (
	chartFile = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
	claim     = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n"
	cluster   = `---
{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {argocd.argoproj.io/secret-type: cluster, tier: web}},
  stringData: {name: %[1]s, server: "https://%[1]s.example.com", config: hunter2}}
`
)

// previewOf starts from an Application api of the folder app, unless the files say otherwise.
func previewOf(t *testing.T, base, change repoFiles, flags string) (*testutil.Repo, result) {
	t.Helper()
	files := repoFiles{"apps/api.yaml": application("api", "path: app"), "app/cm.yaml": configMap("one")}
	maps.Copy(files, base)
	if _, err := exec.LookPath("helm"); err != nil && strings.Contains(fmt.Sprint(base, change), chartFile) {
		t.Skip("helm is not installed; `make tools` fetches it")
	}
	repo := testutil.NewRepo(t, files).Write(change)
	return repo, run(t, fmt.Sprintf("impact --base main --repo %s -f %[1]s/apps %s", repo.Dir, flags))
}

// outline is each Application with its change and actions, and then the findings.
func outline(t *testing.T, got result) string {
	t.Helper()
	var r report.Report
	if err := json.Unmarshal([]byte(got.stdout), &r); err != nil {
		t.Fatalf("%v: %+v", err, got)
	}
	var parts []string
	for _, app := range r.Applications {
		part := app.Name + " " + string(app.Change)
		for _, action := range app.Actions {
			part += fmt.Sprintf(", %s %s", action.Action, action.Resource.Name)
		}
		parts = append(parts, part)
	}
	for _, finding := range r.Findings {
		parts = append(parts, finding.Code)
	}
	if got.status != statusAnswer {
		parts = append(parts, fmt.Sprint("status ", got.status))
	}
	return strings.Join(parts, "; ")
}

func TestPreviewFindsWhatAChangeReaches(t *testing.T) {
	const updated = "api update, update settings"
	chart := repoFiles{
		"app/cm.yaml": "", "app/Chart.yaml": chartFile, "app/values.yaml": "key: one",
		"app/templates/cm.yaml": configMap(`"{{ .Values.key }}"`), "values/prod.yaml": "other: one",
		"apps/api.yaml": application("api", "path: app, helm: {valueFiles: [../values/prod.yaml]}"),
	}
	with := func(files repoFiles, name, text string) repoFiles {
		files = maps.Clone(files)
		files[name] = text
		return files
	}
	set := func(generator string) repoFiles { return repoFiles{"apps/api.yaml": applicationSet(generator)} }
	parent := repoFiles{
		"apps/api.yaml": application("root", "path: root"), "root/api.yaml": application("api", "path: app"),
		"root/cm.yaml": configMap("one"),
	}
	checkPreviews(t, "", map[string]previewCase{
		"another folder": {nil, repoFiles{"docs/cm.yaml": configMap("two")}, ""},
		"a comment":      {nil, repoFiles{"app/cm.yaml": "# note\r\n" + configMap("one")}, ""},
		"a link": {repoFiles{"app/cm.yaml": "-> ../common/cm.yaml", "common/cm.yaml": configMap("one")},
			repoFiles{"common/cm.yaml": configMap("two")}, updated},
		"a component's generator": {repoFiles{
			"app/kustomization.yaml": "components: [../part]", "common/key": "one",
			"part/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: " +
				"Component\nconfigMapGenerator: " +
				"[{name: settings, files: [key=../common/key], options: {disableNameSuffixHash: true}}]",
		}, repoFiles{"common/key": "two"}, updated},
		"another tool": {nil, repoFiles{"app/kustomization.yaml": "resources: [cm.yaml]\nnamePrefix: new-"},
			"api update, create new-settings, prune settings; prune-mass"},
		"an unlisted file": {repoFiles{"app/kustomization.yaml": "resources: [cm.yaml]"},
			repoFiles{"app/claim.yaml": claim}, "merge-has-no-effect"},
		"a Jsonnet library": {repoFiles{
			"app/cm.yaml": "", "lib/key.libsonnet": `"one"`,
			"app/cm.jsonnet": `{apiVersion: "v1", kind: "ConfigMap", metadata: {name: "settings"},
  data: {key: import "../lib/key.libsonnet"}}`,
		}, repoFiles{"lib/key.libsonnet": `"two"`}, updated},
		"only a zero in valuesObject": {chart,
			repoFiles{"apps/api.yaml": application("api", "path: app, helm: {valuesObject: {key: 0}}")}, updated},
		"a value file": {chart, repoFiles{"values/prod.yaml": "key: two"}, updated},
		"a later file": {with(chart, "values/prod.yaml", "key: prod"), repoFiles{"app/values.yaml": "key: two"},
			"merge-has-no-effect"},
		"unlisted values": {chart, repoFiles{"app/values-prod.yaml": "key: two"}, "merge-has-no-effect"},
		"a file that a template opens": {
			with(with(chart, "app/key", "one"), "app/templates/cm.yaml", configMap(`"{{ .Files.Get "key" }}"`)),
			repoFiles{"app/key": "two"}, updated},
		"a local dependency": {repoFiles{
			"app/cm.yaml": "", "lib/Chart.yaml": strings.Replace(chartFile, "app", "lib", 1),
			"app/Chart.yaml": chartFile +
				"dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]",
			"lib/templates/cm.yaml": configMap("one"),
		}, repoFiles{"lib/templates/cm.yaml": configMap("two")}, updated},
		"a new Application": {nil, repoFiles{"apps/web.yaml": application("web", "path: web"), "web/claim.yaml": claim},
			"web create, create data"},
		"a rename": {nil, repoFiles{"apps/api.yaml": application("web", "path: app")},
			"api delete, delete settings; web create, create settings; merge-deletes-application"},
		"a child's folder": {parent, repoFiles{"app/cm.yaml": configMap("two")}, updated},
		"a child moves with its folder": {parent,
			repoFiles{"app": "", "moved/cm.yaml": configMap("two"), "root/api.yaml": application("api", "path: moved")},
			updated + "; root update, update api"},
		"a child goes": {parent, repoFiles{"root/api.yaml": ""},
			"api delete, delete settings; root update, prune api; merge-deletes-application"},
		"a claim goes": {repoFiles{"app/claim.yaml": claim}, repoFiles{"app/claim.yaml": ""},
			"api update, prune data; prune-in-use"},
		"the folder goes": {nil, repoFiles{"app": ""}, "api update; merge-will-fail"},
		"a repair": {repoFiles{"app/cm.yaml": configMap("{")}, repoFiles{"app/cm.yaml": configMap("one")},
			"api update, create settings"},
		"a broken file": {nil, repoFiles{"apps/api.yaml": application("api", "path: {")}, "merge-will-fail"},
		"a plugin": {repoFiles{"apps/api.yaml": application("api", "path: app, plugin: {}")},
			repoFiles{"app/cm.yaml": configMap("two")}, "api unknown; status 2"},
		"a list element": {set("{list: {elements: [{env: a}]}}"), set("{list: {elements: [{env: a}, {env: b}]}}"),
			"b create, create settings"},
		"one name twice": {set("{list: {elements: [{env: a}]}}"), set("{list: {elements: [{env: a}, {env: a}]}}"),
			"merge-will-fail"},
		"a name that takes another's place": {set("{list: {elements: [{env: a}, {env: b}]}}"),
			set("{list: {elements: [{env: a}, {env: a}]}}"),
			"b delete, delete settings; merge-will-fail; merge-deletes-application"},
		"another generator": {set("{list: {elements: [{env: a}]}}"), set("{pullRequest: {}}"), "status 2"},
		"a generator's file": {with(set("{git: {REPO, files: [{path: 'envs/*.yaml'}]}}"), "envs/a.yaml", "env: a"),
			repoFiles{"envs/b.yaml": "env: b"}, "b create, create settings"},
		"a generator at another revision": {
			with(set(`{git: {repoURL: "`+testutil.RepoURL+`", revision: HEAD~0, files: [{path: 'envs/*'}]}}`),
				"envs/a.yaml", "env: a"),
			repoFiles{"envs/b.yaml": "env: b"}, ""},
		"a matrix": {with(
			set("{matrix: {generators: [{list: {elements: [{x: z}]}}, {git: {REPO, files: [{path: 'envs/*'}]}}]}}"),
			"envs/a.yaml", "env: a"), repoFiles{"envs/a.yaml": "env: b"},
			"a delete, delete settings; b create, create settings; merge-deletes-application"},
		"a merge": {with(set("{merge: {mergeKeys: [id], generators: [{list: {elements: [{id: x, env: a}]}}, "+
			"{git: {REPO, files: [{path: 'envs/*'}]}}]}}"), "envs/a.yaml", "id: z"),
			repoFiles{"envs/a.yaml": "{id: x, env: b}"},
			"a delete, delete settings; b create, create settings; merge-deletes-application"},
		"clusters": {repoFiles{
			"apps/api.yaml": strings.ReplaceAll(applicationSet("{clusters: {selector: {matchLabels: {tier: web}}}}"),
				".env", ".name"),
			"apps/clusters.yaml": fmt.Sprintf(cluster, "east"),
		}, repoFiles{"app/cm.yaml": configMap("two"), "apps/more.yaml": fmt.Sprintf(cluster, "west")},
			"east update, update settings; west create, create settings"},
	})
}

func TestPreviewOfAHostilePullRequest(t *testing.T) {
	const secret = "canary0value"
	t.Setenv("CANARY", secret)
	outside := t.TempDir()
	ran, script := filepath.Join(outside, "ran"), "#!/bin/sh\ntouch "+filepath.Join(outside, "ran")+"\n"
	plugin := filepath.Join(outside, "plugins", "template")
	t.Setenv("HELM_PLUGINS", filepath.Dir(plugin))
	if err := errors.Join(os.WriteFile(filepath.Join(outside, "cm.yaml"), []byte(configMap(secret)), 0o644),
		os.WriteFile(filepath.Join(outside, "run.sh"), []byte(script), 0o755), os.MkdirAll(plugin, 0o755),
		os.WriteFile(filepath.Join(plugin, "plugin.yaml"), []byte("name: get\nversion: 1.0.0\ndownloaders: "+
			"[{command: ../../run.sh, protocols: [canary]}]"), 0o644)); err != nil {
		t.Fatal(err)
	}
	chart := func(value, options string) repoFiles {
		return repoFiles{
			"app/cm.yaml": "", "app/Chart.yaml": chartFile, "app/templates/cm.yaml": configMap(value),
			"app/link":      "-> " + outside + "/cm.yaml",
			"apps/api.yaml": application("api", "path: app, helm: {"+options+"}"),
		}
	}
	plain := func(files repoFiles) repoFiles {
		delete(files, "app/link")
		return files
	}
	values, up := `'{{ toJson .Values }}'`, strings.Repeat("../", 20)+outside[1:]
	for name, change := range map[string]repoFiles{
		"exec function": {"app/kustomization.yaml": "generators: [fn.yaml]",
			"app/fn.yaml": "apiVersion: x/v1\nkind: Fn\n" +
				"metadata:\n  name: fn\n  annotations: {config.kubernetes.io/function: 'exec: {path: " + outside +
				"/run.sh}'}"},
		"built-in Helm generator": {"app/kustomization.yaml": "generators: [fn.yaml]",
			"app/fn.yaml": "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: x}, name: x}"},
		"resource outside": {"app/kustomization.yaml": "resources: [" + up + "/cm.yaml]"},
		"absolute file": {"app/kustomization.yaml": "configMapGenerator: [{name: x, files: [" + outside +
			"/cm.yaml]}]"},
		"bare variable": {
			"app/kustomization.yaml": "configMapGenerator: [{name: x, envs: [env]}]", "app/env": "CANARY",
		},
		"link":         {"app/cm.yaml": "-> " + outside + "/cm.yaml"},
		"path outside": {"apps/api.yaml": application("api", "path: "+up)},
		"Jsonnet import": {"app/cm.jsonnet": `{apiVersion: "v1", kind: "ConfigMap", data: {x: importstr "` + outside +
			`/cm.yaml"}}`},
		"template's env": plain(chart(`'{{ env "CANARY" }}'`, "")),
		"release name":   plain(chart(`'{{ .Release.Name }}'`, `releaseName: '{{ env "CANARY" }}'`)),
		"parameter":      plain(chart(values, "parameters: [{name: x, value: $CANARY}]")),
		"values outside": plain(chart(values, "valueFiles: ["+up+"/cm.yaml]")),
		"file parameter": plain(chart(values, "fileParameters: [{name: x, path: "+up+"/cm.yaml}]")),
		"downloader":     plain(chart(values, "valueFiles: ['canary://x']")),
		"chart's link":   chart(`'{{ .Files.Get "link" | toJson }}'`, ""),
		"set's template": {"apps/api.yaml": strings.Replace(applicationSet("{list: {elements: [{}]}}"), `"{{.env}}"`,
			`'{{ env "CANARY" }}'`, 2)},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := previewOf(t, nil, change, "-o json")
			if _, err := os.Stat(ran); err == nil || strings.Contains(got.stdout+got.stderr, secret) ||
				outline(t, got) == "" {
				t.Errorf("a program ran, the secret got out, or nothing was looked at: %+v", got)
			}
		})
	}
}

func TestPreviewMasksSecrets(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {kept: hunter1, changed: " +
		"hunter%d}\n"
	repo, _ := previewOf(t, repoFiles{"app/old.yaml": fmt.Sprintf(secret, "old", 2)},
		repoFiles{"app/old.yaml": fmt.Sprintf(secret, "old", 3), "app/new.yaml": fmt.Sprintf(secret, "new", 4)}, "")
	for _, format := range []string{"text", "markdown", "json"} {
		got := run(t, fmt.Sprintf("impact --base main --repo %s -f %[1]s/apps -o %s", repo.Dir, format))
		if strings.Contains(got.stdout, "hunter") || strings.Contains(got.stdout, "aHVudGVy") ||
			strings.Count(got.stdout, "changed") != 2 || strings.Count(got.stdout, "kept") != 1 {
			t.Errorf("%s: %+v", format, got)
		}
	}
}

func TestCommentFoldsAndFits(t *testing.T) {
	var elements []string
	change := repoFiles{"app/cm.yaml": configMap("'```</details> @all'")}
	for i := range 30 {
		elements = append(elements, fmt.Sprintf("{env: e%d}", i))
	}
	_, got := previewOf(t,
		repoFiles{"apps/api.yaml": applicationSet("{list: {elements: [" + strings.Join(elements, ",") + "]}}")},
		change, "-o markdown")
	if strings.Count(got.stdout, "<details") != 1 || !strings.Contains(got.stdout, "and 26 more") ||
		!strings.Contains(got.stdout, "````diff\n") {
		t.Errorf("thirty alike are not one block that holds its text:\n%s", got.stdout)
	}

	change["app/claim.yaml"] = ""
	for i := range 400 {
		change[fmt.Sprintf("app/%d.yaml", i)] = strings.Replace(configMap(fmt.Sprint(strings.Repeat("x", 900), i)),
			"settings", fmt.Sprint("cm-", i), 1)
	}
	_, got = previewOf(t, repoFiles{"app/claim.yaml": claim}, change, "-o markdown")
	danger := strings.Index(got.stdout, "PersistentVolumeClaim prod/data would be pruned")
	if len(got.stdout) > 65536 || danger < 0 || danger > strings.Index(got.stdout, "<details") ||
		strings.Count(got.stdout, "<details") != strings.Count(got.stdout, "\n</details>") ||
		!strings.Contains(got.stdout, "shortened") {
		t.Errorf("%d bytes:\n%.2000s", len(got.stdout), got.stdout)
	}
}

func TestChangesRefuseBadInput(t *testing.T) {
	repo, _ := previewOf(t, repoFiles{"docs/cm.yaml": configMap("one")}, repoFiles{"app/cm.yaml": configMap("two")}, "")
	other := testutil.NewRepo(t, repoFiles{"file": "one"}).Write(repoFiles{"file": "two"})
	other.Git("remote", "set-url", "origin", "https://example.com/fork.git")
	places := strings.NewReplacer("REPO", repo.Dir, "OTHER", other.Dir)
	lines := map[string]string{
		"impact --base main":                              "needs --repo",
		"impact --base '' --repo REPO":                    "takes a revision",
		"impact --base nowhere --repo REPO":               "lacks revision nowhere",
		"impact --base main --repo REPO --delete":         "does not go with --base",
		"impact api -f REPO/apps":                         "goes with --base",
		"impact --base main --repo REPO -f REPO/docs":     "names no Application",
		"impact --base main --repo REPO -f REPO/absent":   "neither side of the merge has it",
		"impact web --base main --repo REPO -f REPO/apps": "declare no Application argocd/web",
		"impact --base main --repo OTHER -f REPO/apps":    "git remote add",
		"trace --commit HEAD":                             "needs --repo",
		"trace --commit nowhere --repo REPO":              "lacks revision nowhere",
		"trace --commit HEAD --repo REPO --field .spec":   "does not go with --commit",
		"trace --commit HEAD --repo OTHER" + example:      "git remote add",
	}
	for _, line := range slices.Sorted(maps.Keys(lines)) {
		t.Run(line, func(t *testing.T) { run(t, places.Replace(line)).refuses(t, lines[line]) })
	}
}
