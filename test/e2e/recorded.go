package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/argo-why/kubectl-argo-why/test/recording"
)

// This file is what recording a story and replaying it must agree on.

var recordings = recording.Store(filepath.Join(moduleRoot, "test", "replay", "recordings"))

// standIns are a replay's values of the variables that a lab would set.
var standIns = map[string]string{
	"SPOKE": "https://spoke.example.com", "SPOKE_NAME": "spoke",
	"ARGOCD_SERVER": "argocd.example.com", "ARGOCD_AUTH_TOKEN": "no-token-in-a-replay",
}

// variables are the story's as they stand. Commits are numbered, since their hashes depend on the rest.
func (s *Story) variables() recording.Variables {
	variables := recording.Variables{"NAME": s.Name, "WORK": s.Dir, "REPO": s.Repo}
	for key := range standIns {
		variables[key] = s.Getenv(key)
	}
	// It fails, with no output, before the first commit.
	reflog := strings.Fields(s.runQuietly("git", "-C", s.Repo, "reflog", "--format=%H").Stdout)
	var commits []string
	for _, commit := range slices.Backward(reflog) {
		if !slices.Contains(commits, commit) {
			commits = append(commits, commit)
			variables[fmt.Sprint("COMMIT_", len(commits))] = commit
		}
	}
	return variables
}

// comparablePlan is the last report's plan, without what differs between runs.
func (s *Story) comparablePlan() (plan []string) {
	variables := s.variables()
	for _, step := range s.plan() {
		plan = append(plan, recording.Step(step.Diff+step.Command, variables))
	}
	return plan
}

// The words that a recorded or replayed script has besides the story's own.
const (
	execPluginWord = "exec-plugin" // exec kubectl argo-why
	labOnlyWord    = "lab-only"    // a run of the plugin, under [lab]
)

// interceptPlugin rewrites the lines that run the plugin, since testscript's exec has no hook.
func interceptPlugin(l line) line {
	if args, ok := strings.CutPrefix(l.args+" ", " kubectl argo-why "); ok && l.word == "exec" {
		l.word, l.args = execPluginWord, " "+args
	}
	if _, asks := pluginWords[l.word]; (asks || l.word == execPluginWord) && strings.Contains(l.conditions, "[lab]") {
		l.conditions = strings.Replace(l.conditions, "[lab]", "", 1)
		l.word, l.args = labOnlyWord, " "+l.word+l.args
	}
	return l
}

// execPlugin judges the exit status as exec does.
func execPlugin(ts *testscript.TestScript, negated bool, args []string) {
	if result := storyOf(ts).runPlugin(args); (result.Status != 0) != negated {
		ts.Fatalf("argo-why ended with status %d:\n%s", result.Status, result.Stderr)
	}
}
