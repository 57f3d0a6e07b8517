package explain

import (
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/fixture"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func deadRuleScene(t *testing.T) *fixture.Scene {
	const spec = `spec: {syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]},
  ignoreDifferences: [{group: apps, kind: Deployment, name: "a*", jsonPointers: [/spec/replicas]}]}`
	return fixture.New(t, spec).Deploy(fixture.Deployment).Edit("kube-controller-manager", "/spec/replicas", 3)
}

func TestARepairUnderInferredEvidenceLeavesNothingStanding(t *testing.T) {
	scene := deadRuleScene(t)
	scene.App.Evidence, scene.Last().Target = report.EvidenceInferred, nil
	r := Fix(Input{Snapshot: scene.Snapshot}, "", false)
	if len(r.Fixes) != 1 || len(r.Deferred) != 0 || strings.Contains(strings.Join(r.Fixes[0].Cautions, ""), "afterwards") {
		t.Fatalf("fixes %+v, deferred %+v", r.Fixes, r.Deferred)
	}
}

func TestARenamedRuleIsOneChange(t *testing.T) {
	changes := Fix(Input{Snapshot: deadRuleScene(t).Snapshot}, "", false).Fixes[0].Changes
	if len(changes) != 1 || changes[0].Before == nil || changes[0].After == nil {
		t.Fatalf("got %+v", changes)
	}
}
