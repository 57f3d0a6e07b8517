package engine_test

import (
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func TestAClusterSecretStopsItsApplications(t *testing.T) {
	for version, want := range map[string]report.AutoSyncState{
		"3.3": report.AutoSyncOn, "3.4": report.AutoSyncSkipped,
	} {
		s := testutil.New(t, "spec: {syncPolicy: {automated: {}}}").Version(version)
		s.Install.Clusters = []argocd.ClusterSecret{{
			Secret: "hub", Server: argocd.InCluster,
			Annotations: map[string]string{argocd.AnnotationSkipReconcile: "true"},
		}}
		if got := s.Analyze().Forecast.State; got != want {
			t.Errorf("on %s, automated sync is %s", version, got)
		}
	}
}

func TestAHydratedApplicationHasItsDrySourceAndIgnoresTheCheckout(t *testing.T) {
	s := testutil.New(t, "spec: {source: null, sourceHydrator: {drySource: {repoURL: '"+testutil.RepoURL+
		"', path: app, targetRevision: main}, syncSource: {targetBranch: env/prod, path: app}}}").
		Deploy(testutil.ConfigMap).Clone(map[string]string{"app/empty.yaml": ""})
	r, err := engine.Impact(engine.Input{Snapshot: s.Snapshot, Checkouts: s.Checkouts, Renderer: source.Tools{}}, false)
	if err != nil {
		t.Fatal(err)
	}
	if app := r.Applications[0]; app.TargetRevisions[0] != "main" || app.Actions[0].Action != report.EffectLeave ||
		len(r.Unread) != 1 || !strings.Contains(r.Unread[0].Reason, "hydrator") {
		t.Errorf("got %+v, with %v unread", app, r.Unread)
	}
}

func TestRollingSyncWithNoStepsLeavesAutomatedSyncOn(t *testing.T) {
	for steps, want := range map[string]report.AutoSyncState{"[]": report.AutoSyncOn, "[{}]": report.AutoSyncRolling} {
		s := testutil.New(t).Generate("spec: {strategy: {type: RollingSync, rollingSync: {steps: " + steps +
			"}}, template: {spec: {syncPolicy: {automated: {}}}}}")
		s.Install.Params = map[string]string{argocd.ParamProgressiveSyncs: "true"}
		if got := s.Analyze().Forecast.State; got != want {
			t.Errorf("with the steps %s, automated sync is %s", steps, got)
		}
	}
}

func TestAMatrixLeavesValuesToTheirOwnGenerator(t *testing.T) {
	for version, renders := range map[string]bool{"3.3": false, "3.4": true} {
		s := testutil.New(t).Version(version)
		s.Install.Clusters = []argocd.ClusterSecret{{Secret: "hub", Name: "hub", Server: argocd.InCluster}}
		set := s.AddSet(testutil.ListSet, `spec: {template: {metadata: {name: "{{.env}}-{{.values.at}}"}}, generators:
  [{matrix: {generators: [{list: {elements: [{env: prod}]}}, {clusters: {values: {at: "{{.name}}"}}}]}}]}`)
		if got := appset.Render(set, appset.Inputs{Install: s.Install}); (got.Named("prod-hub") != nil) != renders {
			t.Errorf("%s: got %d Applications, %v", version, len(got.Applications), got.Err)
		}
	}
}
