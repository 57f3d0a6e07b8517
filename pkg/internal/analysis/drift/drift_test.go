package drift_test

import (
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const image = "/spec/template/spec/containers/0/image"

func onlyField(t *testing.T, s *testutil.Scene) drift.Field {
	t.Helper()
	fields := s.Analyze().Resources[0].Fields
	if len(fields) != 1 {
		t.Fatalf("want one field, got %+v", fields)
	}
	return fields[0]
}

func TestWriters(t *testing.T) {
	for _, c := range []struct {
		manager, pointer, writer string
		cause                    drift.Cause
	}{
		{"kubectl-edit", image, "someone using `kubectl edit`", drift.ManualEdit},
		{"kubectl-client-side-apply", image, "someone using `kubectl apply`", drift.ManualEdit},
		{"kubectl", "/spec/replicas", "someone using kubectl", drift.ManualEdit},
		{"argocd-server", image, "someone using the Argo CD UI or CLI", drift.ManualEdit},
		{"k9s", "/spec/replicas", "someone using k9s", drift.ManualEdit},
		{"node-fetch", image, "someone using Lens", drift.ManualEdit},
		{"kube-controller-manager", "/spec/replicas", "an autoscaler (kube-controller-manager)", drift.Autoscaled},
		{"dashboard-operator", image, `the controller "dashboard-operator"`, drift.OtherController},
		{"Go-http-client", image, "an unidentified client (Go-http-client)", drift.Unexplained},
	} {
		t.Run(c.manager, func(t *testing.T) {
			value := map[string]any{image: "api:2", "/spec/replicas": 3}[c.pointer]
			field := onlyField(t, testutil.New(t).Deploy(testutil.Deployment).Edit(c.manager, c.pointer, value))
			if field.Cause != c.cause || field.Writer.String() != c.writer || field.State != report.Drifted {
				t.Errorf("got %s, %s by %q", field.State, field.Cause, field.Writer)
			}
		})
	}
}

func TestAutoscalerIsNamedOnlyForItsOwnWrites(t *testing.T) {
	hpa := object.Key{Group: "autoscaling", Kind: "HorizontalPodAutoscaler", Namespace: "prod", Name: "api"}
	for manager, want := range map[string]object.Key{"kube-controller-manager": hpa, "kubectl": {}, "downscaler": {}} {
		s := testutil.New(t).Deploy(testutil.Deployment).Edit(manager, "/spec/replicas", 3)
		s.Snapshot.Clusters[0].Autoscalers = []snapshot.Autoscaler{{Key: hpa, Scales: s.Last().Key}}
		if got := onlyField(t, s).Writer.Scaler; got != want {
			t.Errorf("%s: the scaler is %q, want %q", manager, got, want)
		}
	}
}

// Argo CD keeps its claim to spec itself when an edit takes the only list in it.
func TestNearestOwnerWins(t *testing.T) {
	s := testutil.New(t).Deploy(testutil.Route).Edit("kubectl-edit", "/spec/backends/0/weight", 9)
	entry, _ := s.Last().Live.List("metadata", "managedFields")[0].(map[string]any)
	object.Object(entry).Map("fieldsV1")["f:spec"] = map[string]any{}
	if field := onlyField(t, s); field.Cause != drift.ManualEdit {
		t.Errorf("got %s by %q", field.Cause, field.Writer)
	}
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		git, live string
		same      bool
	}{
		{"1h", "1h0m0s", true}, {"1024Mi", "1Gi", true}, {`{"a": 1, "b": 2}`, `{"b":2,"a":1}`, true},
		{"1.10", "1.1", false}, {"1h", "2h", false}, {"1G", "1Gi", false},
	} {
		s := testutil.New(t).Deploy(testutil.Route, "spec: {value: '"+c.git+"'}").
			Edit("operator", "/spec/value", c.live)
		if field := onlyField(t, s); (field.Cause == drift.Equivalent) != c.same || field.Returns {
			t.Errorf("%s and %s: got %s, permanent %t", c.git, c.live, field.Cause, field.Returns)
		}
	}
}

func TestCommitAndEditAreToldApart(t *testing.T) {
	s := testutil.New(t).Deploy(testutil.Deployment).Edit("kubectl", "/spec/replicas", 3).Commit(image, "api:2")
	fields := s.Analyze().Resources[0].Fields
	if len(fields) != 2 || fields[0].Cause != drift.ManualEdit || fields[1].Cause != drift.GitAhead {
		t.Errorf("got %+v", fields)
	}
}

func TestFailedRenderPrunesNothing(t *testing.T) {
	s := testutil.New(t, "status: {conditions: [{type: ComparisonError, message: no such path}]}").
		Deploy(testutil.ConfigMap).LeaveGit()
	s.LastStatus().Status = "Unknown"
	if r := s.Analyze().Resources[0]; r.Presence != drift.Paired || r.OutOfSync() || r.Unknown == nil {
		t.Errorf("got presence %d, and unknown %q", r.Presence, r.Unknown)
	}
}

func TestEditOfAnAbsentFieldTakesItsType(t *testing.T) {
	r := testutil.New(t).Deploy(testutil.Deployment).Analyze().Resources[0]
	for pointer, want := range map[string]string{
		"/spec/minReadySeconds": "1", "/spec/paused": "true", "/metadata/labels/team": `"1111"`,
		"/spec/template/spec/containers/0/env": `[{"name":"edited"}]`,
		"/spec/template/spec/containers/2":     `{"name":"edited"}`,
	} {
		if _, field, err := r.IfEdited(object.FromPointer(pointer)); err != nil ||
			object.JSON(field.Live.Data) != want {
			t.Errorf("%s: got %s, %v", pointer, object.JSON(field.Live.Data), err)
		}
	}
	if _, _, err := r.IfEdited(object.At("spec", "replikas")); err == nil {
		t.Error("a field that the kind lacks was edited")
	}
}

func TestServerSideApplyKeepsAFieldThatIsYetToBeAdded(t *testing.T) {
	s := testutil.New(t, "spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}").Deploy(testutil.Deployment)
	delete(s.Last().Live.Map("metadata", "annotations"), object.LastApplied)
	edited, field, err := s.Analyze().Resources[0].IfEdited(object.At("spec", "minReadySeconds"))
	if err != nil {
		t.Fatal(err)
	}
	if sync := edited.Sync(); sync.Err != nil || sync.Overwrites(field.Path) {
		t.Errorf("%s\nbecomes %s, %v", object.JSON(edited.Live), object.JSON(sync.Object), sync.Err)
	}
}
