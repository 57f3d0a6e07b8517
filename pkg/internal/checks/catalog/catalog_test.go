package catalog_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// A codeCase is a scene that raises a code, or with quiet one that must not.
type codeCase struct {
	name, code string
	scene      func(*testing.T) *testutil.Scene
	// manifests takes the place of the scene, for check -f.
	manifests string
	// ask takes the place of the scene, for a question about a change.
	ask   func(*testing.T) []report.Finding
	quiet bool
	// severity is the code's usual one when empty.
	severity report.Severity
	// subject is the finding's path, and patch a piece of its best fix, when they are given.
	subject, patch string
}

func allCases() []codeCase {
	return slices.Concat(ruleCases, optionCases, forecastCases, layerCases, watchCases, applyCases, fileCases,
		mergeCases, commitCases, staleCases, upgradeCases, healthCases())
}

func TestCases(t *testing.T) {
	for _, c := range allCases() {
		t.Run(c.code+"/"+c.name, func(t *testing.T) {
			findings := c.findings(t)
			at := slices.IndexFunc(findings, func(f report.Finding) bool { return f.Code == c.code })
			if c.quiet {
				if at >= 0 {
					t.Fatalf("false alarm: %s", findings[at].Message)
				}
				return
			}
			if at < 0 {
				t.Fatalf("not found among %+v", findings)
			}
			c.verify(t, findings[at])
		})
	}
}

func (c codeCase) findings(t *testing.T) []report.Finding {
	if c.ask != nil {
		return c.ask(t)
	}
	if c.manifests != "" {
		return checkManifests(t, c.manifests)
	}
	scene := c.scene(t)
	return engine.Explain(engine.Input{Snapshot: scene.Snapshot, Checkouts: scene.Checkouts, Renderer: source.Tools{}}).
		Findings
}

func (c codeCase) verify(t *testing.T, found report.Finding) {
	if c.severity == "" {
		c.severity = catalog.Codes()[slices.IndexFunc(catalog.Codes(),
			func(code *checks.Code) bool { return code.Name == c.code })].Severity
	}
	if found.Severity != c.severity {
		t.Errorf("severity is %s, want %s: %s", found.Severity, c.severity, found.Message)
	}
	if c.subject != "" && found.Subject.Path != c.subject {
		t.Errorf("subject is %s, want %s", found.Subject.Path, c.subject)
	}
	if c.patch == "" {
		return
	}
	if len(found.Fixes) == 0 {
		t.Fatalf("no fix: %s %q", found.Message, found.Notes)
	}
	var changes []string
	for _, step := range found.Fixes[0].Steps {
		for _, op := range step.Patch {
			if op.Op != "test" {
				changes = append(changes, strings.TrimSpace(op.Op+" "+op.Path+" "+string(op.Value)))
			}
		}
	}
	if got := strings.Join(changes, "; "); !strings.Contains(got, c.patch) {
		t.Errorf("the fix is\n%s\nwant it to hold\n%s", got, c.patch)
	}
}

// foundInStories lists the codes that a story requires, from a real Argo CD.
func foundInStories(t *testing.T) (codes []string) {
	files, err := filepath.Glob("../../../../test/e2e/stories/*/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	finds := regexp.MustCompile(`(?m)^(?:\[lab\] )?finds (\S+)`)
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range finds.FindAllStringSubmatch(string(text), -1) {
			codes = append(codes, line[1])
		}
	}
	return codes
}

func TestEveryCodeIsDocumentedAndTriggered(t *testing.T) {
	inStories := foundInStories(t)
	for _, code := range catalog.Codes() {
		if code.Summary == "" || code.Explanation == "" || !slices.Contains(checks.Families, code.Family) {
			t.Errorf("%s lacks its summary, explanation or family", code.Name)
		}
		triggers := func(c codeCase) bool { return c.code == code.Name && !c.quiet }
		if !slices.ContainsFunc(allCases(), triggers) && !slices.Contains(inStories, code.Name) {
			t.Errorf("no case or story triggers %s", code.Name)
		}
	}
}

func TestEveryCheckHasCodesAndOneFunction(t *testing.T) {
	for _, check := range catalog.All {
		functions := 0
		for _, isSet := range []bool{
			check.App != nil, check.Rule != nil, check.ApplicationSet != nil, check.Install != nil,
			check.Fleet != nil, check.Merge != nil, check.BrokenFiles != nil, check.Commit != nil,
			check.Denial != nil, check.Upgrade != nil,
		} {
			if isSet {
				functions++
			}
		}
		if len(check.Codes) == 0 || functions != 1 {
			t.Errorf("a check has %d codes and %d functions: %+v", len(check.Codes), functions, check)
		}
	}
}
