package owners_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
)

var setKey = argocd.ApplicationSetKey("argocd", "apps")

const (
	revision   = "/spec/source/targetRevision"
	inTemplate = "apps/spec/template" + revision
	gitFiles   = `spec: {generators: [{git: {repoURL: "` + testutil.RepoURL +
		`", revision: main, files: [{path: "envs/*.yaml"}]}}]}`
)

// behind spells the places above the Application's own.
func behind(s *testutil.Scene, pointer string) string {
	origin := s.Model().Origin(s.App.Key, object.FromPointer(pointer))
	var places []string
	for _, ref := range origin[:len(origin)-1] {
		switch {
		case ref.Doubt == owners.Unknown:
			places = append(places, ref.Name+ref.Path+"?")
		case ref.File != "":
			places = append(places, fmt.Sprintf("%s:%d", ref.File, ref.Line))
		default:
			places = append(places, ref.Name+ref.Path)
		}
	}
	return strings.Join(places, " ")
}

func TestOrigin(t *testing.T) {
	generated := func(overlays ...string) func(*testutil.Scene) {
		return func(s *testutil.Scene) { s.Generate(overlays...) }
	}
	withCluster := func(overlay string) func(*testutil.Scene) {
		return func(s *testutil.Scene) {
			s.Install.Clusters = []argocd.ClusterSecret{{
				Secret: "eu", Name: "eu", Server: "https://eu", Labels: map[string]string{"example.com/ring": "v1"},
			}}
			s.Generate(
				`spec: {generators: [{clusters: {selector: {matchLabels: {example.com/ring: v1}},
    values: {ring: "{{metadata.labels.example.com/ring}}"}}}],
  goTemplate: false, template: {metadata: {name: "{{name}}"}}}`, overlay)
		}
	}
	for name, c := range map[string]struct {
		arrange func(*testutil.Scene)
		want    string
	}{
		"no owner":     {func(*testutil.Scene) {}, ""},
		"an element":   {generated(), "apps/spec/generators/0/list/elements/1/revision " + inTemplate},
		"an exception": {generated("spec: {ignoreApplicationDifferences: [{jsonPointers: [" + revision + "]}]}"), ""},
		"a patch's key": {
			generated(`spec: {templatePatch: "spec: {source: {targetRevision: {{.env}} }}"}`),
			"apps/spec/generators/0/list/elements/1/env apps/spec/templatePatch",
		},
		"a branch of a patch": {
			generated(
				`spec: {templatePatch: "{{if eq .env \"prod\"}}\nspec: {source: {targetRevision: v1}}` +
					`\n{{else}}\n{}\n{{end}}"}`),
			"apps/spec/templatePatch",
		},
		"a matrix": {
			generated("spec: {generators: [{matrix: {generators: [{list: {elements: [{env: a}, {env: b}]}}, {list: " +
				"{elements: [{revision: main}]}}]}}]}"),
			"apps/spec/generators/0/matrix/generators/1/list/elements/0/revision " + inTemplate,
		},
		"a merge whose override repeats the value": {
			generated(`spec: {generators: [{merge: {mergeKeys: [env], generators: [
  {list: {elements: [{env: b, revision: main}, {env: a, revision: main}]}}, {list: {elements: [{env: b,
      revision: main}]}}]}}]}`),
			"apps/spec/generators/0/merge/generators/1/list/elements/0/revision " + inTemplate,
		},
		"a cluster's label": {
			withCluster(`spec: {template: {spec: {source: {targetRevision: "{{metadata.labels.example.com/ring}}"}}}}`),
			"eu/metadata/labels/example.com~1ring " + inTemplate,
		},
		"a label by way of values": {
			withCluster(`spec: {template: {spec: {source: {targetRevision: "{{values.ring}}"}}}}`),
			"eu/metadata/labels/example.com~1ring apps/spec/generators/0/clusters/values/ring " + inTemplate,
		},
		"an item of a file": {
			func(s *testutil.Scene) {
				s.Clone(map[string]string{"envs/all.yaml": "- env: test\n  revision: main\n- env: prod\n  " +
					"revision: main\n"}).Generate(gitFiles)
			},
			"envs/all.yaml:4 " + inTemplate,
		},
		"a generator that cannot be run": {
			func(s *testutil.Scene) { s.Generate().Patch(setKey, gitFiles) },
			"apps/spec/generators/0/git " + inTemplate,
		},
		"a patch that needs a parameter not shown": {
			func(s *testutil.Scene) {
				s.Generate().Patch(setKey, gitFiles).
					Patch(setKey, `spec: {templatePatch: "spec: {source: {targetRevision: {{.pin}} }}"}`)
			},
			"apps?",
		},
		"a rendering that the Application contradicts": {
			func(s *testutil.Scene) { s.Generate().Patch(s.App.Key, "spec: {source: {targetRevision: v9}}") }, "apps?",
		},
		"an element that is gone": {
			func(s *testutil.Scene) { s.Generate().Patch(setKey, "spec: {generators: [{list: {elements: []}}]}") },
			"apps?",
		},
		"a set that was not read": {
			func(s *testutil.Scene) {
				s.Generate().Snapshot.Sets, s.Snapshot.UnreadOwners = nil, []object.Key{setKey}
			}, "apps?",
		},
		"a parent's file": {
			func(s *testutil.Scene) {
				s.Clone(map[string]string{"root/api.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: Application\n" +
					"metadata: {name: api}\nspec:\n  source:\n    targetRevision: main\n"})
				s.Manage("root", []object.Key{s.App.Key})
			},
			"root/api.yaml:6",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := testutil.New(t)
			c.arrange(s)
			if got := behind(s, revision); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestChainEndsAtARootThatManagesItself(t *testing.T) {
	s := testutil.New(t).Generate()
	root := argocd.ApplicationKey("argocd", "root")
	s.Manage("root", []object.Key{setKey, root})
	if got, want := fmt.Sprint(s.Model().Chain(s.App.Key)),
		fmt.Sprint([]object.Key{root, setKey, s.App.Key}); got != want {
		t.Errorf("the chain is %s, want %s", got, want)
	}
}

func TestAMarkAloneMakesNoOwner(t *testing.T) {
	s := testutil.New(t)
	s.Manage("root", []object.Key{s.App.Key}).Status.Resources = nil
	if owner := s.Model().Owner(s.App.Key); owner.Key != (object.Key{}) {
		t.Errorf("%s owns an Application that it does not list", owner.Key)
	}
}
