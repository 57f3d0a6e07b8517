package replay

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"

	"github.com/argo-why/kubectl-argo-why/test/e2e"
)

const (
	screenLines   = 24
	screenColumns = 100
)

// screenCheck holds the text answer to each of a story's questions to what fits a screen.
type screenCheck struct{ *testing.T }

type runner = func(args []string) e2e.Result

func without(args []string, flags ...string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

func (c screenCheck) observe(args []string, run runner) {
	args = without(args, "--output", "--jq", "--details", "--verbose")
	if len(args) == 0 || args[0] == "snapshot" {
		return
	}
	c.check(args, run)
	// Many stories go straight to the plan, and their state is worth explaining too.
	if args[0] == "fix" && slices.Contains(args, "--from") {
		c.check(without(args[1:], "--keep", "--destructive"), run)
	}
}

var (
	aboutOne = regexp.MustCompile(`\A(\S+ is|\S+ \S+ (belongs|is in sync))\s`)
	// pasted is a line of a command with one argument, which cannot be broken.
	pasted = regexp.MustCompile(`^ +(-\S+ )?\S+( \\)?$`)
	jargon = regexp.MustCompile(`(?i)(^|[^-])\b(evidence|fate|left standing|unproven|mend(s|ed)?|played forward)\b`)
	// offered is a fix's title and, after its lines, the command for its script.
	offered = regexp.MustCompile(
		`(?m)^  fix:  ([^(\n']+).*\n(?: {8}.*\n)*  next: kubectl argo-why (fix (?:.*\\\n)*.*-o script)$`)
)

func (c screenCheck) check(args []string, run runner) {
	result := run(args)
	if result.Stdout == "" {
		return
	}
	text := result.Stdout
	for line := range strings.SplitSeq(text, "\n") {
		if utf8.RuneCountInString(line) > screenColumns && !pasted.MatchString(line) {
			c.Errorf("%s has a line of over %d columns:\n%s", args, screenColumns, line)
		}
	}
	if word := jargon.FindString(text); word != "" {
		c.Errorf("%s says %q:\n%s", args, word, text)
	}
	if slices.Contains([]string{"check", "fix", "impact", "trace", "set", "pause", "resume", "codes"}, args[0]) ||
		!aboutOne.MatchString(text) {
		return
	}
	if lines := strings.Count(text+result.Stderr, "\n"); lines > screenLines {
		c.Errorf("%s takes %d lines:\n%s%s", args, lines, text, result.Stderr)
	}
	if _, unread, found := strings.Cut(text, "not read:"); found && strings.Contains(unread, "\n ") {
		c.Errorf("%s gives more than a line to what was not read:\n%s", args, text)
	}
	for _, match := range offered.FindAllStringSubmatch(text, -1) {
		words, err := shellquote.Split(match[2])
		if script := run(words).Stdout; err != nil || !strings.Contains(script, strings.TrimSpace(match[1])) {
			c.Errorf("the script is not that of the fix (%v):\n%s\n%s", err, text, script)
		}
	}
}
