//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/itchyny/gojq"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
	"github.com/argo-why/kubectl-argo-why/test/lab"
)

// TestMatrix has the plugin predict the fate of edits, and then lets Argo CD decide it. MATRIX is
// "all", or the seed of a sample.
func TestMatrix(t *testing.T) {
	setups := allSetups()
	if choice := cmp.Or(os.Getenv("MATRIX"), "1"); choice != "all" {
		seed, err := strconv.ParseUint(choice, 10, 64)
		if err != nil {
			t.Fatalf("MATRIX must be all or a number, not %q", choice)
		}
		setups = sampleSetups(seed)
	}
	ForEachVersion(t, func(t *testing.T, version string) {
		l := SharedLab(t, version)
		group, score := defineLanes(t, l), &score{counts: map[string]int{}}
		t.Cleanup(func() { t.Log(score) })
		for _, u := range setups {
			t.Run(u.String(), func(t *testing.T) {
				t.Parallel()
				(&trial{Story: NewStory(t, l), t: t, setup: u, group: group, score: score}).play()
			})
		}
	})
}

// defineLanes makes one definition for all setups, since each new one has Argo CD reload every schema.
func defineLanes(t *testing.T, l *lab.Lab) (group string) {
	group = uniqueName("matrix") + ".example.com"
	definitions, definition := l.Client.Resource(resource("apiextensions.k8s.io/v1", "customresourcedefinitions")),
		&unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, laneDefinition, group), definition); err != nil {
		t.Fatal(err)
	}
	if _, err := definitions.Create(t.Context(), definition, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := definitions.Delete(context.Background(), definition.GetName(), metav1.DeleteOptions{}); err != nil {
			t.Error(err)
		}
	})
	return group
}

// trial is one setup, played through.
type trial struct {
	*Story
	setup
	t           *testing.T
	group       string
	score       *score
	predictions []prediction
}

type prediction struct {
	cell     cell
	evidence report.Evidence
	when     string
	fate     report.Fate
	reason   string
}

var evidences = []report.Evidence{report.EvidenceCache, report.EvidenceInferred}

func (r *trial) play() {
	r.deploy()
	for _, c := range cells {
		for _, evidence := range evidences {
			traced := r.answer(evidence, "trace", r.typeOf(c)+"/"+c.name, "-n", r.Name, "--field", c.pointer).Fields[0]
			r.predictions = append(r.predictions, prediction{c, evidence, "before", traced.Fate, traced.FateReason})
		}
	}

	edited, fates := r.edit(), map[cell]report.Fate{}
	observe := func(fate report.Fate) {
		for _, c := range cells {
			if fates[c] == "" && r.valueIn(c, r.get(c)) != edited[c] {
				fates[c] = fate
			}
		}
	}
	r.settle()
	observe(report.FateSelfHeal)

	standing := slices.DeleteFunc(slices.Clone(cells), func(c cell) bool { return fates[c] != "" })
	for _, evidence := range evidences {
		r.predictAfter(evidence, standing)
	}
	r.release()
	observe(report.FateNextSync)

	for _, p := range r.predictions {
		r.judge(p, cmp.Or(fates[p.cell], report.FateKept))
	}
	for _, c := range cells {
		r.score.add("cells whose fate was " + string(cmp.Or(fates[c], report.FateKept)))
	}
}

func (r *trial) deploy() {
	var manifests []string
	for _, c := range slices.Concat(canaries, cells) {
		manifests = append(manifests, c.manifest(r.group))
	}
	r.Put("app/all.yaml", manifests...)
	r.Eventually(`.items == []`, "lanes."+r.group)
	r.Create(App{Spec: r.spec()}.YAML())
	r.syncHead()
	r.Synced("")
}

// edit returns each field as the API server stored it.
func (r *trial) edit() map[cell]string {
	edited := map[cell]string{}
	for _, c := range slices.Concat(cells, canaries) {
		patch := fmt.Appendf(nil, `[{"op": %q, "path": %q, "value": %s}]`, c.op, c.pointer, c.value)
		stored, err := r.client(c).
			Patch(r.ctx, c.name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: "kubectl-edit"})
		r.check(err)
		edited[c] = r.valueIn(c, stored)
	}
	return edited
}

// settle waits until Argo CD has seen every edit, and has done all that it does unasked.
func (r *trial) settle() {
	if r.policy != "self-heal" {
		r.Shows("",
			`.operation == null and `+
				`([.status.resources[] | select(.name == "canary").status] == ["OutOfSync", "OutOfSync"])`)
		return
	}
	for _, c := range canaries {
		r.await(func() error {
			if r.Refresh(""); r.valueIn(c, r.get(c)) == "["+c.value+"]" {
				return fmt.Errorf("the canary %s has not been healed", c.kind)
			}
			return nil
		})
	}
	r.Synced("")
}

func (r *trial) predictAfter(evidence report.Evidence, standing []cell) {
	app := r.answer(evidence, r.Name)
	status, err := r.getApp("")
	r.check(err)
	for _, c := range standing {
		at := slices.IndexFunc(app.Fields, func(f report.Field) bool {
			return f.Resource.Name == c.name && f.Path == c.pointer
		})
		if at < 0 {
			r.predictions = append(r.predictions,
				prediction{c, evidence, "after", report.FateUnknown, "the field is not listed"})
			continue
		}
		field := app.Fields[at]
		r.predictions = append(r.predictions, prediction{c, evidence, "after", field.Fate, field.FateReason})
		outOfSync := r.predicate(fmt.Sprintf(`.status.resources[] | select(.name == %q).status == "OutOfSync"`,
			c.name))(status) == nil
		if outOfSync != (field.State == report.Drifted) {
			r.t.Errorf("%s, by %s evidence: the field is %s, and the object's being OutOfSync is %t", c.name, evidence,
				field.State, outOfSync)
		}
		// Nothing records who removes a field.
		if want := map[bool]string{false: "drift-manual-edit",
			true: "drift-unexplained"}[c.op == "remove"]; outOfSync && field.Cause != want {
			r.t.Errorf("%s, by %s evidence: the cause is %s, want %s", c.name, evidence, field.Cause, want)
		}
	}
}

// release commits a change to a canary alone.
func (r *trial) release() {
	r.Edit("app/all.yaml", "api:1", "api:2")
	r.syncHead()
}

func (r *trial) syncHead() {
	head := strings.TrimSpace(r.Git("rev-parse", "HEAD"))
	if r.policy == "manual" {
		r.Sync("", false)
	}
	r.Shows("", fmt.Sprintf(`.operation == null and .status.history[-1]?.revision == %q`, head))
}

func (r *trial) judge(p prediction, fate report.Fate) {
	verdict := "right"
	if p.fate == report.FateUnknown {
		verdict = "unknown"
	} else if p.fate != fate {
		verdict = "wrong"
	}
	r.score.add(fmt.Sprintf("predictions from %s evidence, %s the edit, %s", p.evidence, p.when, verdict))
	if verdict == "wrong" || (verdict == "unknown" && p.evidence.Exact()) {
		r.t.Errorf("%s, by %s evidence %s the edit: predicted %s (%s), and it was %s", p.cell.name, p.evidence, p.when,
			p.fate, p.reason, fate)
	}
}

func (r *trial) answer(evidence report.Evidence, args ...string) report.Application {
	var answer report.Report
	var result Result
	r.await(func() error { // on a busy machine the plugin may give up on the port-forward
		if result = r.Run(pluginName, append(args, "--evidence", string(evidence), "-o",
			"json")...); strings.Contains(result.Stderr, "no answer within") {
			return errors.New(result.Stderr)
		}
		return nil
	})
	if err := json.Unmarshal([]byte(result.Stdout), &answer); err != nil || result.Status != 0 {
		r.t.Fatalf("argo-why %s ended with status %d: %s", args, result.Status, result.Stderr)
	}
	if len(answer.Applications) != 1 || answer.Applications[0].Evidence != evidence {
		r.t.Fatalf("want one Application with %s evidence: %+v", evidence, answer)
	}
	return answer.Applications[0]
}

func (r *trial) typeOf(c cell) string {
	return map[string]string{"Deployment": "deployments.apps", "Lane": "lanes." + r.group}[c.kind]
}

func (r *trial) client(c cell) dynamic.ResourceInterface {
	plural, group, _ := strings.Cut(r.typeOf(c), ".")
	return r.Lab.Client.Resource(resource(group+"/v1", plural)).Namespace(r.Name)
}

func (r *trial) get(c cell) *unstructured.Unstructured {
	live, err := r.client(c).Get(r.ctx, c.name, metav1.GetOptions{})
	r.check(err)
	return live
}

func (r *trial) valueIn(c cell, live *unstructured.Unstructured) string {
	query, err := gojq.Parse("[" + c.jq + "] | tojson")
	r.check(err)
	value, _ := query.Run(live.DeepCopy().Object).Next()
	text, ok := value.(string)
	if !ok {
		r.t.Fatalf("jq %s: %v", c.jq, value)
	}
	return text
}

type score struct {
	sync.Mutex
	counts map[string]int
}

func (s *score) add(what string) {
	s.Lock()
	defer s.Unlock()
	s.counts[what]++
}

func (s *score) String() string {
	var lines []string
	for what, count := range s.counts {
		lines = append(lines, fmt.Sprintf("\n%s: %d", what, count))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
