//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
	"github.com/argo-why/kubectl-argo-why/test/lab"
)

const specimensPerApplication = 40

// TestDifferential has the plugin predict a sync of random objects, and compares that with what Argo CD and the
// API server then do. DIFFERENTIAL lists the seeds, one for each object, as in "7,100-199".
func TestDifferential(t *testing.T) {
	seeds, err := parseSeeds(cmp.Or(os.Getenv("DIFFERENTIAL"), "1-60"))
	if err != nil {
		t.Fatalf("DIFFERENTIAL must be like 7,100-199: %v", err)
	}
	ForEachVersion(t, func(t *testing.T, version string) {
		l := SharedLab(t, version)
		book, score := defineWidgets(t, l), &score{counts: map[string]int{}}
		t.Cleanup(func() { t.Log(asJSON(score.counts)) })
		byRespect := map[bool][]*specimen{}
		for _, seed := range seeds {
			c := newSpecimen(book, seed)
			byRespect[c.respects] = append(byRespect[c.respects], c)
		}
		for _, specimens := range byRespect {
			for batch := range slices.Chunk(specimens, specimensPerApplication) {
				t.Run(fmt.Sprint("from ", batch[0].seed), func(t *testing.T) { syncSpecimens(t, l, batch, score) })
			}
		}
	})
}

func parseSeeds(text string) (seeds []int, _ error) {
	for span := range strings.SplitSeq(text, ",") {
		from, to, _ := strings.Cut(span, "-")
		first, err := strconv.Atoi(from)
		if err != nil {
			return nil, err
		}
		last, err := strconv.Atoi(cmp.Or(to, from))
		if err != nil {
			return nil, err
		}
		for seed := first; seed <= last; seed++ {
			seeds = append(seeds, seed)
		}
	}
	slices.Sort(seeds)
	return slices.Compact(seeds), nil
}

func defineWidgets(t *testing.T, l *lab.Lab) shapeBook {
	book, err := readShapes(uniqueName("differential") + ".example.com")
	if err != nil {
		t.Fatal(err)
	}
	definitions := l.Client.Resource(resource("apiextensions.k8s.io/v1", "customresourcedefinitions"))
	definition := &unstructured.Unstructured{Object: book.Definition}
	if _, err := definitions.Create(t.Context(), definition, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := definitions.Delete(context.Background(), definition.GetName(), metav1.DeleteOptions{}); err != nil {
			t.Error(err)
		}
	})
	return book
}

func syncSpecimens(t *testing.T, l *lab.Lab, batch []*specimen, score *score) {
	s := NewStory(t, l)
	s.stageSpecimens(batch)
	batch = s.comparable(t, batch, score)
	if len(batch) == 0 {
		return
	}
	var answer report.Report
	s.check(json.Unmarshal([]byte(s.MustRun("kubectl", "argo-why", "impact", "$NAME", "-o", "json")), &answer))
	s.syncEach(batch)
	for _, c := range batch {
		actions := answer.Applications[0].Actions
		at := slices.IndexFunc(actions, func(a report.Action) bool { return a.Resource.Name == c.name() })
		if at < 0 {
			t.Fatalf("the report has no action for %s", c.name())
		}
		after, err := s.writerOf(c).objects.Get(s.ctx, c.name(), metav1.GetOptions{})
		if c.after = after; !apierrors.IsNotFound(err) {
			s.check(err)
		}
		outcome, misses := c.judge(actions[at])
		score.add(outcome)
		if len(misses) > 0 {
			t.Errorf("%s: %s\n%s\ntarget: %s\nbefore: %s\nafter: %s\npredicted: %s", c, outcome,
				strings.Join(misses, "\n"), asJSON(c.target), asJSON(c.before), asJSON(c.after), asJSON(actions[at]))
		} else if outcome == "not predicted" {
			t.Logf("%s: %s: %s %s", c, outcome, actions[at].Reason, c.failure)
		}
	}
}

func (c *specimen) String() string {
	return fmt.Sprintf("DIFFERENTIAL=%d (%s after %s; options %q, respect %t, rule %s)", c.seed, c.target.GetKind(),
		strings.Join(c.history, ", "), c.options, c.respects, asJSON(c.rule))
}

func (s *Story) stageSpecimens(batch []*specimen) {
	for _, c := range batch {
		w := s.writerOf(c)
		s.await(w.create) // the custom kind takes a moment to be served
	}
	settle := func(c *specimen) {
		s.await(func() (err error) { c.before, err = s.writerOf(c).settled(); return err })
	}
	for _, c := range batch {
		settle(c)
		s.check(s.writerOf(c).edit())
	}
	for _, c := range batch {
		settle(c)
		c.drawTarget()
		c.drawRule()
	}
}

// comparable commits the targets, less those that Argo CD fails to compare: one of them stops the whole Application.
func (s *Story) comparable(t *testing.T, batch []*specimen, score *score) []*specimen {
	var sift func(batch []*specimen) []*specimen
	sift = func(batch []*specimen) []*specimen {
		switch fault := s.commitTargets(batch); {
		case fault == "":
			return batch
		case len(batch) == 1:
			t.Logf("%s: %s", batch[0], fault)
			score.add("not compared by Argo CD")
			return nil
		}
		return slices.Concat(sift(batch[:len(batch)/2]), sift(batch[len(batch)/2:]))
	}
	kept := sift(batch)
	if len(kept) < len(batch) && len(kept) > 0 {
		if fault := s.commitTargets(kept); fault != "" {
			t.Fatal(fault)
		}
	}
	return kept
}

func (s *Story) commitTargets(batch []*specimen) (fault string) {
	var documents []string
	rules := []any{}
	for _, c := range batch {
		if documents = append(documents, asJSON(c.target)); c.rule != nil {
			rules = append(rules, c.rule)
		}
	}
	s.Put("app/all.yaml", append([]string{"# Specimens"}, documents...)...)
	spec := []string{"ignoreDifferences: " + asJSON(rules)}
	if batch[0].respects {
		spec = append(spec, "syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}")
	}
	s.Create(App{Spec: spec}.YAML())
	conditions, _, _ := unstructured.NestedSlice(s.Refresh("").Object, "status", "conditions")
	if text := asJSON(conditions); strings.Contains(text, "ComparisonError") {
		return text
	}
	return ""
}

// syncEach records why the sync of each object fails. A failed dry run stops them all, so the rest go again.
func (s *Story) syncEach(batch []*specimen) {
	if len(batch) == 0 {
		return
	}
	var resources []any
	options := []string{}
	for _, c := range batch {
		resources = append(resources, map[string]any{
			"group": c.target.GroupVersionKind().Group, "kind": c.target.GetKind(), "name": c.name(),
		})
	}
	if batch[0].respects {
		options = append(options, "RespectIgnoreDifferences=true")
	}
	s.check(s.patchApp("", map[string]any{"operation": map[string]any{
		"sync": map[string]any{"syncOptions": options, "resources": resources},
	}}))
	var state struct {
		Message    string
		SyncResult struct {
			Resources []struct{ Name, Status, Message string }
		}
	}
	s.await(func() error {
		app, err := s.getApp("")
		if err != nil || app.Object["operation"] != nil {
			return cmp.Or(err, fmt.Errorf("the sync of %s has not ended", s.Name))
		}
		return json.Unmarshal([]byte(asJSON(valueAt(app.Object, []string{"status", "operationState"}))), &state)
	})
	if len(state.SyncResult.Resources) == 0 {
		s.Fatalf("the sync reached no object: %s", state.Message)
	}
	var unreached []*specimen
	for _, c := range batch {
		reached := false
		for _, result := range state.SyncResult.Resources {
			if reached = reached || result.Name == c.name(); result.Name == c.name() && result.Status == "SyncFailed" {
				c.failure = result.Message
			}
		}
		if !reached {
			unreached = append(unreached, c)
		}
	}
	s.syncEach(unreached)
}
