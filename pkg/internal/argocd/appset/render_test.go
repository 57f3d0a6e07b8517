package appset_test

import (
	"io"
	"testing"

	"github.com/argoproj/argo-cd/v2/applicationset/controllers/template"
	"github.com/argoproj/argo-cd/v2/applicationset/generators"
	"github.com/argoproj/argo-cd/v2/applicationset/utils"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/sirupsen/logrus"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func render(s *testutil.Scene, overlays ...string) *appset.Rendering {
	return appset.Render(s.AddSet(append([]string{testutil.ListSet}, overlays...)...),
		appset.Inputs{Install: s.Install, Checkouts: s.Checkouts})
}

func TestRenderingAgreesWithArgoCD(t *testing.T) {
	const elements = "[{env: test, revision: main}, {env: prod, revision: v1}]"
	for name, overlay := range map[string]string{
		"a list": "{}",
		"the default engine, which leaves unknown tags": `spec: {goTemplate: false,
    template: {metadata: {name: "api-{{ env }}"}}}`,
		"functions and templated keys": `spec: {template:
    {metadata: {labels: {"is-{{.env}}": "{{.revision | upper}}"}}}}`,
		"Helm values": `spec: {template:
    {spec: {source: {helm: {valuesObject: {env: "{{.env}}", count: 2}}}}}}`,
		"no finalizer": "spec: {syncPolicy: {preserveResourcesOnDeletion: true}}",
		"a selector": "spec: {generators: [{selector: {matchLabels: {env: " +
			"prod}}, list: {elements: " + elements + "}}]}",
		"elementsYaml": "spec: {generators: [{list: {elements: [], elementsYaml: '" +
			elements + "'}}]}",
		"a generator's template": `spec:
  template: {metadata: {labels: {a: "1"}}, spec: {info: [{name: a, value: "1"}],
      syncPolicy: {automated: {prune: true}}}}
  generators:
    - list:
        elements: ` + elements + `
        template:
          metadata: {labels: {b: "2"}}
          spec: {project: "", info: [{name: b, value: "2"}], source: {path: other},
              syncPolicy: {automated: {prune: false, selfHeal: true}}}`,
		"a templatePatch": `spec:
  template: {spec: {syncPolicy: {automated: {}, syncOptions: [A=true]}}}
  templatePatch: |
    metadata: {finalizers: [example.com/x]}
    spec:
      project: other
      syncPolicy:
        syncOptions: [B=true]
        {{- if eq .env "prod" }}
        automated: null
        {{- end }}`,
		"a matrix, whose children's templates do not count": `spec: {generators: [{matrix: {generators: [
  {list: {elements: [{env: test}, {env: prod}], template: {spec: {source: {path: other}}}}},
      {list: {elements: [{revision: "for-{{.env}}"}]}}]}}]}`,
		"a merge": `spec: {generators: [{merge: {mergeKeys: [env], generators: [{list: {elements: ` + elements + `}},
  {list: {elements: [{env: prod, revision: v2}, {env: other, revision: v3}]}}]}}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			rendering := render(testutil.New(t), overlay)
			must(t, rendering.Failure())
			theirs := generatedByArgoCD(t, rendering.Set)
			if len(theirs) == 0 || len(theirs) != len(rendering.Applications) {
				t.Fatalf("%d Applications, and Argo CD makes %d", len(rendering.Applications), len(theirs))
			}
			for _, member := range rendering.Applications {
				doc, err := member.Render()
				must(t, err)
				var ours v1alpha1.Application
				must(t, object.Into(doc, &ours))
				ours.TypeMeta = theirs[member.Name].TypeMeta
				if got, want := object.JSON(object.Plain(ours)),
					object.JSON(object.Plain(theirs[member.Name])); got != want {
					t.Errorf("rendered\n%s\nand Argo CD renders\n%s", got, want)
				}
			}
		})
	}
}

func generatedByArgoCD(t *testing.T, set *argocd.ApplicationSet) map[string]v1alpha1.Application {
	var typed v1alpha1.ApplicationSet
	must(t, object.Into(set.Doc, &typed))
	available := map[string]generators.Generator{"List": generators.NewListGenerator()}
	available["Matrix"], available["Merge"] = generators.NewMatrixGenerator(available),
		generators.NewMergeGenerator(available)
	apps, _, err := template.GenerateApplications(logrus.NewEntry(&logrus.Logger{Out: io.Discard}), typed, available,
		&utils.Render{}, nil)
	must(t, err)
	byName := map[string]v1alpha1.Application{}
	for _, app := range apps {
		byName[app.Name] = app
	}
	return byName
}

func TestFieldsOfNewerReleasesSurvive(t *testing.T) {
	doc, err := render(testutil.New(t), `spec: {templatePatch: "spec: {syncPolicy: {automated: {enabled: false}}}"}`).
		Applications[0].Render()
	must(t, err)
	if got := doc.ValueAt(argocd.PathAutomated.Child("enabled")).Data; got != false {
		t.Errorf("enabled is %v", got)
	}
}

func TestMalformedSetsFail(t *testing.T) {
	for name, overlay := range map[string]string{
		"a missing key":            `spec: {template: {spec: {project: "{{.team}}"}}}`,
		"an unknown option":        "spec: {goTemplateOptions: [strict]}",
		"a patch that is not YAML": `spec: {templatePatch: "spec: ["}`,
		"a matrix of one":          "spec: {generators: [{matrix: {generators: [{list: {elements: []}}]}}]}",
	} {
		if render(testutil.New(t), overlay).Failure() == nil {
			t.Errorf("%s renders", name)
		}
	}
}

func TestAMergeComesInAFixedOrder(t *testing.T) {
	rendering := render(testutil.New(t), `spec: {generators: [{merge: {mergeKeys: [env], generators: [
  {list: {elements: [{env: e}, {env: d}, {env: c}, {env: b}, {env: a}]}}, {list: {elements: []}}]}}]}`)
	names := ""
	for _, member := range rendering.Applications {
		names += member.Name + " "
	}
	if names != "api-a api-b api-c api-d api-e " {
		t.Errorf("the order is %s", names)
	}
}

// The controller's own maps are typed, and its numbers are numbers, whatever was read off an Application.
func TestAConditionOnRecoveredParametersRunsOnTheRealOnes(t *testing.T) {
	s := testutil.New(t)
	rendering := render(s,
		`spec: {generators: [{pullRequest: {}}], template: {metadata: {name: "{{.values.team}}-{{.number}}"}}}`)
	var members []*appset.Generated
	for _, name := range []string{"shop-1", "shop-2", "bank-1"} {
		member, err := rendering.Application(s.AddApp(name).Application)
		must(t, err)
		members = append(members, member)
	}
	condition, unique := members[0].Condition(members)
	if !unique {
		t.Fatalf("%s does not tell them apart", condition)
	}
	for number, want := range map[float64]string{1: "true", 2: "false"} {
		params := appset.Params{"number": number, "values": map[string]string{"team": "shop"}}
		got, err := (&utils.Render{}).Replace("{{ "+condition+" }}", params, true, []string{"missingkey=error"})
		if got != want || err != nil {
			t.Errorf("%s gives %q for number %v: %v", condition, got, number, err)
		}
	}
}
