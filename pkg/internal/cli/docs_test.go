package cli

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/kballard/go-shellquote"
)

var update = flag.Bool("update", false, "rewrite the docs, where a test would compare them")

const skill = "plugins/skills/argo-why/SKILL.md"

func compare(t *testing.T, file, want string) {
	t.Helper()
	got, _ := os.ReadFile(file) // a missing page differs too
	switch {
	case string(got) == want:
	case !*update:
		t.Errorf("run `make docs`:\n%s", udiff.Unified(file, "current", string(got), want))
	default:
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// pages reads the Markdown files that match, by their paths.
func pages(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			texts[file] = string(text)
		}
	}
	return texts
}

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n.*?```\n")
	// prompt matches a command, which a backslash may continue.
	prompt      = regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)\n`)
	pluginWords = regexp.MustCompile(`^kubectl argo-why `)
)

// Each page's commands run in order, in a folder that holds only the examples.
func TestDocsShowRealOutput(t *testing.T) {
	top, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for file, text := range pages(t, "README.md", "docs/*.md", skill) {
		if !consoleBlock.MatchString(text) {
			if file == "README.md" {
				t.Error("the README has no example to run")
			}
			continue
		}
		t.Run(file, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if err := os.CopyFS("examples", os.DirFS(filepath.Join(top, "examples"))); err != nil {
				t.Fatal(err)
			}
			compare(t, filepath.Join(top, file), consoleBlock.ReplaceAllStringFunc(text, func(block string) string {
				shown := "```console\n"
				for _, command := range prompt.FindAllStringSubmatch(block, -1) {
					shown += command[0] + outputOf(t, command[1])
				}
				return shown + "```\n"
			}))
		})
	}
}

// outputOf runs the plugin, or git.
func outputOf(t *testing.T, command string) string {
	t.Helper()
	if pluginWords.MatchString(command) {
		got := run(t, pluginWords.ReplaceAllString(command, ""))
		if got.status == statusNoAnswer {
			t.Errorf("%s: %s", command, got.stderr)
		}
		return got.stdout
	}
	words, err := shellquote.Split(command)
	if err != nil || len(words) == 0 || words[0] != "git" {
		t.Fatalf("a console block runs only the plugin and git, and not %s", command)
	}
	output, err := exec.CommandContext(t.Context(), "git", words[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", command, err, output)
	}
	return string(output)
}
