package fix_test

import (
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var setKey = argocd.ApplicationSetKey("argocd", "apps")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func plan(t *testing.T, s *testutil.Scene, assignment string, siblings bool) (object.Edit, report.Fix) {
	t.Helper()
	edit, err := fix.ParseAssignment(assignment, s.App.Doc, s.Install.Version)
	must(t, err)
	simulation, err := fix.Set(s.Analyze(), []object.Edit{edit}, siblings)
	must(t, err)
	return edit, simulation.Fix
}

// set follows a plan, checks that it changed just what was asked, and returns where it wrote first.
func set(t *testing.T, s *testutil.Scene, assignment string, siblings bool) string {
	t.Helper()
	edit, planned := plan(t, s, assignment, siblings)
	wanted := map[object.Key]object.Object{}
	for _, app := range s.Snapshot.Apps {
		if wanted[app.Key] = app.Doc; siblings || app == s.App {
			wanted[app.Key], _ = app.Doc.Apply(edit)
		}
	}
	must(t, s.Follow(planned.Steps...))
	for _, app := range s.Snapshot.Apps {
		for _, change := range appset.Changes(app.Doc, wanted[app.Key]) {
			t.Errorf("after %s, %s of %s is %v, want %v", assignment, change.Path, app.Key.Name, change.Left.Data,
				change.Right.Data)
		}
	}
	return planned.Steps[0].Target.Path
}

const (
	element       = "/spec/generators/0/list/elements/1"
	templatePatch = "/spec/templatePatch"
	automated     = "spec: {template: {spec: {syncPolicy: {automated: {}, syncOptions: [A=true]}}}}"
	switched      = `spec: {generators: [{list: {elements: [{env: test, revision: main, auto: true}, {env: prod,
    revision: main, auto: false}]}}]}`
	defaultEngine = `spec: {goTemplate: false, template: {metadata: {name: "api-{{env}}"},
  spec: {source: {targetRevision: "{{revision}}"}, destination: {namespace: "{{env}}"}}}}`
)

func patched(text string) string { return "spec: {templatePatch: " + object.JSON(text) + "}" }

func TestSetChangesOneApplication(t *testing.T) {
	for name, c := range map[string]struct {
		overlays          []string
		assignment, where string
	}{
		"an element": {nil, ".spec.source.targetRevision=1.10", element + "/revision"},
		"part of a value": {
			[]string{`spec: {template: {spec: {source: {path: "app/{{.revision}}/x", targetRevision: main}}}}`},
			".spec.source.path=app/b/x", element + "/revision",
		},
		"a key that names it":   {nil, ".spec.destination.namespace=live", templatePatch},
		"a literal":             {nil, `.spec.source.path=a "b" $c`, element + "/path"},
		"a literal, old engine": {[]string{defaultEngine}, ".spec.source.path=other", element + "/path"},
		"a boolean, old engine": {[]string{defaultEngine, automated}, ".spec.syncPolicy.automated.prune=true",
			"/spec/ignoreApplicationDifferences"},
		"a removal":              {[]string{automated}, ".spec.syncPolicy.automated:=null", templatePatch},
		"an item of a list":      {[]string{automated}, ".spec.syncPolicy.syncOptions[1]=B=true", templatePatch},
		"a template's own marks": {nil, ".metadata.annotations.note={{.app}}", "/spec/ignoreApplicationDifferences"},
		"beside a patch": {[]string{patched("spec:\n  revisionHistoryLimit: 5\n")},
			".metadata.labels.tier=gold", templatePatch},
		"beside a flow patch": {[]string{patched("spec: {revisionHistoryLimit: 5}")},
			".spec.syncPolicy.automated:={}", templatePatch},
		"in a patch": {[]string{patched("spec:\n  revisionHistoryLimit: 5\n")},
			".spec.revisionHistoryLimit=3", templatePatch},
		"beside a sibling's part": {
			[]string{patched("{{- if eq .env \"test\" }}\nspec:\n  revisionHistoryLimit: 5\n{{- end }}\n")},
			".spec.revisionHistoryLimit=3", templatePatch,
		},
		"in a patch's empty map": {[]string{patched("spec:\n  syncPolicy:\n    automated: {}\n")},
			".spec.syncPolicy.automated.prune=true", templatePatch},
		"an optional parameter": {
			[]string{`spec: {template: {spec: {source: {path: '{{ index . "folder" | default "app" }}'}}}}`},
			".spec.source.path=b", element + "/folder",
		},
		"a map printed whole": {
			[]string{
				"spec: {generators: [{list: {elements: [{env: test, revision: main, tags: {a: b}}, {env: prod, " +
					"revision: main, tags: {a: b}}]}}]}",
				patched("metadata:\n  labels: {{ toJson .tags }}\n"),
			},
			".metadata.labels.tier=gold", element + "/tags/tier",
		},
		"a switch": {
			[]string{switched,
				patched("{{- if .auto }}\nspec:\n  syncPolicy:\n    automated: {}\n{{- else }}\n{}\n{{- end }}\n")},
			".spec.syncPolicy.automated:={}", element + "/auto",
		},
		"a boolean printed into a patch": {
			[]string{switched, patched("spec:\n  syncPolicy:\n    automated:\n      prune: {{ .auto }}\n")},
			".spec.syncPolicy.automated.prune=true", element + "/auto",
		},
		"under an exception": {[]string{"spec: {ignoreApplicationDifferences: [{jsonPointers: [/spec/source/path]}]}"},
			".spec.source.path=b", "/spec/source/path"},
	} {
		t.Run(name, func(t *testing.T) {
			if where := set(t, testutil.New(t).Generate(c.overlays...), c.assignment, false); where != c.where {
				t.Errorf("it writes to %s, want %s", where, c.where)
			}
		})
	}
}

func TestSetOverAndOver(t *testing.T) {
	s := testutil.New(t).Generate(automated)
	for _, step := range [][2]string{
		{"api-prod", ".spec.revisionHistoryLimit=3"}, {"api-prod", ".spec.revisionHistoryLimit=4"},
		{"api-prod", ".spec.syncPolicy.automated.prune=true"},
		{"api-test", ".spec.revisionHistoryLimit=7"}, {"api-test", ".metadata.labels.tier=gold"},
		{"api-prod", ".spec.syncPolicy.automated.prune=false"},
		{"api-prod", ".spec.source.path=a"}, {"api-test", ".spec.source.path=b"}, {"api-prod", ".spec.source.path=c"},
		{"api-prod", ".spec.revisionHistoryLimit:=null"},
	} {
		set(t, s.Target(step[0]), step[1], false)
	}
	set(t, s, ".spec.revisionHistoryLimit=9", true)
	spec := s.Snapshot.Sets[0].Spec
	if len(spec.IgnoreApplicationDifferences) > 0 || strings.Count(spec.TemplatePatch, `"prod"`) != 1 {
		t.Errorf("the set has grown needlessly: %v\n%s", spec.IgnoreApplicationDifferences, spec.TemplatePatch)
	}
}

func TestSetForSiblingsReachesEveryLayer(t *testing.T) {
	s := testutil.New(t).
		Generate(patched("{{- if eq .env \"test\" }}\nspec:\n  revisionHistoryLimit: 5\n{{- else }}\n{}\n{{- end }}\n"))
	if where := set(t, s, ".spec.revisionHistoryLimit=3", true); where != "/spec/template/spec/revisionHistoryLimit" {
		t.Errorf("it writes to %s first", where)
	}
}

func TestSetForSiblingsChangesTheTemplateUnderAnException(t *testing.T) {
	s := testutil.New(t).Generate("spec: {ignoreApplicationDifferences: [{jsonPointers: [/spec/source/path]}]}")
	set(t, s, ".spec.source.path=other", true)
	if got := s.Snapshot.Sets[0].Doc.Text("spec", "template", "spec", "source", "path"); got != "other" {
		t.Errorf("a new Application would still get %s", got)
	}
}

func TestSetUnderAParentThatIgnoresTheField(t *testing.T) {
	const rule = "spec: {ignoreDifferences: [{group: argoproj.io, kind: Application, jsonPointers: " +
		"[/spec/source/targetRevision]}]}"
	const respect = "spec: {syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}}"
	for _, c := range []struct {
		parent []string
		live   bool
	}{{nil, false}, {[]string{rule}, false}, {[]string{respect}, false}, {[]string{rule, respect}, true}} {
		s := testutil.New(t)
		s.Manage("root", []object.Key{s.App.Key}, c.parent...)
		if _, planned := plan(t, s, ".spec.source.targetRevision=v1",
			false); (planned.Steps[0].Command != "") != c.live {
			t.Errorf("under %v the command is %q", c.parent, planned.Steps[0].Command)
		}
	}
}

func TestAStalePatchFails(t *testing.T) {
	for _, assignment := range []string{".spec.source.targetRevision=v1", ".spec.source.path=other",
		".spec.revisionHistoryLimit=3"} {
		s := testutil.New(t).Generate()
		_, planned := plan(t, s, assignment, false)
		s.Patch(setKey,
			`spec: {templatePatch: "{}", generators: [{list: {elements: [{env: prod, revision: main}, {env: test,
    revision: main}]}}]}`)
		if s.Follow(planned.Steps...) == nil {
			t.Errorf("the patch for %s applies to a set that has changed", assignment)
		}
	}
}

func TestAssignmentsThatAreRefused(t *testing.T) {
	for assignment, reason := range map[string]string{
		".spec.source.targetrevision=v1":           "did you mean .spec.source.targetRevision",
		".spec.syncPolicy.automated.prune=yes":     "not true or false",
		".spec.syncPolicy.automated.enabled=false": "needs Argo CD 3.1",
		".spec.syncPolicy.syncOptions=A":           "PATH:=JSON",
		".metadata.name=other":                     "cannot be set",
	} {
		s := testutil.New(t).Version("2.14")
		if _, err := fix.ParseAssignment(assignment, s.App.Doc, s.Install.Version); err == nil ||
			!strings.Contains(err.Error(), reason) {
			t.Errorf("%s: %v, want %q", assignment, err, reason)
		}
	}
}

func TestSetFreezesNothingElseInAList(t *testing.T) {
	s := testutil.New(t).
		Generate(`spec: {template: {spec: {source: null, sources: [{repoURL: "https://example.com/charts",
  chart: api, targetRevision: 1.0.0, helm: {releaseName: api}}]}}}`)
	set(t, s, ".spec.sources[0].helm.releaseName=other", false)
	must(t, s.Follow(report.Step{Target: owners.Ref(setKey, nil), Patch: []report.Operation{
		{Op: "replace", Path: "/spec/template/spec/sources/0/targetRevision", Value: []byte(`"2.0.0"`)},
	}}))
	if got := s.Target("api-prod").App.Sources()[0].TargetRevision(); got != "2.0.0" {
		t.Errorf("the chart version stays at %s", got)
	}
}

func TestSetKeepsTheMarginOfATemplatePatch(t *testing.T) {
	s := testutil.New(t).Generate(patched("  spec:\n    revisionHistoryLimit: 3\n"))
	set(t, s, ".spec.destination.namespace=live", false)
}
