package compat

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func TestOldPauseRecordIsReported(t *testing.T) {
	answer := ask[report.Report](t, fixture(t, "paused"), "check", "shop-prod", "--fail-on", "none", "-o", "json")
	at := slices.IndexFunc(answer.Findings, func(f report.Finding) bool { return f.Code == "pause-active" })
	if at < 0 {
		t.Fatalf("the pause was not found: %s", answer.Summary)
	}
	said := answer.Findings[at].Message + "\n" + strings.Join(answer.Findings[at].Notes, "\n")
	for _, want := range []string{"lab", "incident 42", "2026-12-27T09:54:40Z", "2026-12-27T11:54:40Z"} {
		if !strings.Contains(said, want) {
			t.Errorf("the finding lacks %q:\n%s", want, said)
		}
	}
}

func TestOldPauseRecordIsUndoneInEveryLayer(t *testing.T) {
	paused := fixture(t, "paused")
	before, objects := argoObjects(t, fixture(t, "snapshot")), argoObjects(t, paused)
	for _, name := range []string{"shop-root", "shop", "shop-prod"} {
		if reflect.DeepEqual(decode[declared](t, objects[name]), decode[declared](t, before[name])) {
			t.Fatalf("the pause did not change %s, so its return would prove nothing", name)
		}
	}

	for _, fix := range ask[report.Report](t, paused, "resume", "shop-prod", "-o", "json").Fixes {
		for _, step := range fix.Steps {
			operations, err := json.Marshal(step.Patch)
			check(t, err)
			objects[step.Target.Name], err = decode[jsonpatch.Patch](t, operations).Apply(objects[step.Target.Name])
			check(t, err)
		}
	}
	for name := range before {
		got, want := decode[declared](t, objects[name]), decode[declared](t, before[name])
		if !reflect.DeepEqual(got, want) {
			t.Errorf("once resumed, %s is\n%v\nand before the pause it was\n%v", name, got, want)
		}
	}
}

// declared is the part of an object that a pause changes.
type declared struct {
	Metadata struct {
		Annotations struct {
			Pause string `json:"argo-why.io/pause"`
		}
	}
	Spec any
}

// argoObjects returns a snapshot's Applications and ApplicationSets by name.
func argoObjects(t *testing.T, snapshot []byte) map[string]json.RawMessage {
	stored := decode[struct {
		Applications    []struct{ Application json.RawMessage }
		ApplicationSets []json.RawMessage
	}](t, snapshot)
	all := stored.ApplicationSets
	for _, app := range stored.Applications {
		all = append(all, app.Application)
	}
	byName := map[string]json.RawMessage{}
	for _, object := range all {
		byName[decode[struct{ Metadata struct{ Name string } }](t, object).Metadata.Name] = object
	}
	return byName
}
