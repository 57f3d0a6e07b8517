package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const statusNoAnswer = 2

var reportSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	return jsonschema.NewCompiler().Compile(filepath.Join(moduleRoot, "pkg", "report", "schema.json"))
})

// Plugin runs `kubectl argo-why ARGS` and checks nothing.
func (s *Story) Plugin(args ...string) Result {
	s.Helper()
	return s.runPlugin(s.expandAll(args))
}

func (s *Story) throughKubectl(args []string) Result {
	s.Helper()
	return s.runVerbatim("kubectl", append([]string{"argo-why"}, args...))
}

// Why runs the plugin for a JSON report, which must fit the schema and agree with the exit status.
// The report is returned, and kept for Says and Follow.
func (s *Story) Why(args ...string) []byte {
	s.Helper()
	result := s.ask(args)
	if s.report == nil {
		s.Fatalf("argo-why printed no report, and ended with status %d:\n%s", result.Status, result.Stderr)
	}
	if want := s.dueStatus(args); result.Status != want {
		s.Fatalf("argo-why ended with status %d, want %d:\n%s", result.Status, want, result.Stderr)
	}
	return s.report
}

// WhyFails runs the plugin where it has no answer: status 2, with a reason on standard error.
// A partial report, if there is one, is checked and kept.
func (s *Story) WhyFails(args ...string) Result {
	s.Helper()
	result := s.ask(args)
	// A panic is status 2 too.
	if result.Status != statusNoAnswer || result.Stderr == "" || strings.Contains(result.Stderr, "\ngoroutine ") {
		s.Fatalf("argo-why ended with status %d, want 2 and a reason:\n%s", result.Status, result.Stderr)
	}
	return result
}

func (s *Story) ask(args []string) Result {
	s.Helper()
	s.report = nil
	result := s.Plugin(slices.Concat(args, []string{"-o", "json"})...)
	if result.Stdout == "" {
		return result
	}
	schema, err := reportSchema()
	s.check(err)
	report, err := jsonschema.UnmarshalJSON(strings.NewReader(result.Stdout))
	if err == nil {
		err = schema.Validate(report)
	}
	if err != nil {
		s.Fatalf("the output is not a valid report: %v", err)
	}
	s.report = []byte(result.Stdout)
	return result
}

// dueStatus is 1 when a finding reaches --fail-on, and otherwise 0.
func (s *Story) dueStatus(args []string) int {
	s.Helper()
	words := strings.Fields(strings.ReplaceAll(strings.Join(args, " "), "--fail-on=", "--fail-on "))
	failOn := "none"
	if i := slices.Index(words, "--fail-on"); i >= 0 && i+1 < len(words) {
		failOn = words[i+1]
	} else if slices.Index(words, "check") == 0 {
		failOn = "error"
	}
	var report struct{ Findings []struct{ Severity string } }
	s.check(json.Unmarshal(s.report, &report))
	for _, finding := range report.Findings {
		if finding.Severity == failOn || (finding.Severity == "error" && failOn == "warning") {
			return 1
		}
	}
	return 0
}

// Says checks a jq predicate on the last report.
func (s *Story) Says(predicate string) {
	s.Helper()
	if s.report == nil {
		s.Fatalf("there is no report to check")
	}
	s.check(s.predicate(predicate)(json.RawMessage(s.report)))
}

// Finds checks that some finding has this code and meets the predicate, which may be empty.
func (s *Story) Finds(code, predicate string) {
	s.Helper()
	s.Says(fmt.Sprintf(`any(.findings[]; .code == %q and (%s))`, code, cmp.Or(predicate, "true")))
}

// NeverFinds checks that no finding has this code.
func (s *Story) NeverFinds(code string) {
	s.Helper()
	s.Says(fmt.Sprintf(`all(.findings[]; .code != %q)`, code))
}

// Field checks that some field at this JSON Pointer meets the predicate.
func (s *Story) Field(path, predicate string) {
	s.Helper()
	s.Says(fmt.Sprintf(`any(.applications[].fields[]; .path == %q and (%s))`, path, predicate))
}

// NoAlarm checks that the report covers an Application and has no warning or error.
func (s *Story) NoAlarm() {
	s.Helper()
	s.Says(`.applications != [] and all(.findings[]; .severity == "info")`)
}

// Follow applies the last report's plan as a user would: diffs are committed, and commands go to sh.
func (s *Story) Follow() {
	s.Helper()
	for i, step := range s.plan() {
		if i > 0 {
			time.Sleep(time.Second) // a person's pace: a controller sees one step before the next
		}
		if step.Diff != "" {
			s.commitDiff(step.Diff)
		} else {
			s.MustRun("sh", "-e", s.scratch(step.Command))
		}
	}
}

type step struct{ Diff, Command string }

// plan is the steps of the last report, which must have some, and none that is only advice.
func (s *Story) plan() (steps []step) {
	s.Helper()
	s.Says(`[.fixes[].steps[]] | . != [] and all(.diff or .command)`)
	var report struct{ Fixes []struct{ Steps []step } }
	s.check(json.Unmarshal(s.report, &report))
	for _, fix := range report.Fixes {
		steps = append(steps, fix.Steps...)
	}
	return steps
}

func (s *Story) commitDiff(diff string) {
	s.Helper()
	s.Git("apply", s.scratch(diff))
	s.Commit()
}
