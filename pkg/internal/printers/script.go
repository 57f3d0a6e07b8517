package printers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// script is a plan as a file in which "#" starts a comment: a shell script, or a patch.
type script struct {
	strings.Builder
	// unpushed lists the checkouts with changes that Argo CD has yet to see.
	unpushed []string
}

func (s *script) line(text string) { s.WriteString(text + "\n") }

func (s *script) comment(text string) { s.line(strings.TrimRight("# "+Line(text), " ")) }

// tell makes a shell script say something as it runs.
func (s *script) tell(text string) { s.line(`printf '%s\n' ` + shellescape.Quote(Line(text)) + " >&2") }

func leftovers(r *report.Report) []string {
	return slices.Concat(
		each(r.Deferred, func(d report.Deferred) string { return "Not fixed: " + deferredLine(d) }),
		each(r.Unread, func(u report.Unread) string { return "Not read: " + unreadLine(u) }))
}

// byHand says what to do for a step that cannot be run, and is nil for one that can. A step that
// holds a credential is masked on its way out, and would then write the mask.
func byHand(step report.Step) []string {
	if text := step.Command + step.Diff; text != "" && redact.Text(text) == text {
		return nil
	}
	return append([]string{"Edit by hand: " + place(step.Target)}, each(edits(step), func(edit string) string {
		return indent + edit
	})...)
}

func startsSync(step report.Step) bool {
	return slices.ContainsFunc(step.Patch, func(op report.Operation) bool {
		return op.Op == "add" && op.Path == "/operation"
	})
}

// needsJQ matters before the first step: without jq, a wait would only time out, with the plan half done.
func needsJQ(step report.Step) bool {
	commands := step.Command + step.Done
	if step.Wait != nil {
		commands += step.Wait.Until + step.Wait.Check
	}
	return strings.Contains(commands, " | jq ")
}

// await repeats a command, its second argument, with a refresh before each try, until it succeeds or time is up.
const await = `await() {
  printf 'Waiting for %s\n' "$1" >&2
  deadline=$(($(date +%s) + ${ARGO_WHY_TIMEOUT:-600}))
  until eval "$3" >/dev/null && sleep 1 && eval "$2" >/dev/null 2>&1; do
    [ "$(date +%s)" -lt "$deadline" ] || { printf 'Gave up waiting for %s\n' "$1" >&2; exit 1; }
    sleep 1
  done
}`

// asScript writes POSIX sh. Each step was computed on the result of those before it, so the script waits for each
// to take effect, and stops at the first that fails or that it cannot run. It skips a step that is done already.
func asScript(r *report.Report) string {
	var s script
	s.line("#!/bin/sh")
	s.comment(planVerdict(r))
	s.line("set -eu")
	steps := allSteps(r.Fixes)
	if slices.ContainsFunc(steps, needsJQ) {
		s.line(`command -v jq >/dev/null || { echo 'This script needs jq.' >&2; exit 1; }`)
	}
	if slices.ContainsFunc(steps, func(step report.Step) bool { return step.Wait != nil }) {
		s.line(await)
	}
	for i, fix := range r.Fixes {
		s.line("")
		s.tell(fmt.Sprintf("%d. %s", i+1, fix.Title))
		for _, caution := range cautions(fix) {
			s.tell("caution: " + caution)
		}
		if len(fix.Steps) == 0 {
			s.tell("To do by hand: " + fix.Title)
		}
		for range fix.Steps {
			s.step(steps[0], steps[1:])
			steps = steps[1:]
		}
	}
	s.line("")
	if len(r.Fixes) == 0 {
		s.tell("This plan has no steps.")
	}
	for _, checkout := range s.unpushed {
		s.tell(pushReminder(checkout))
	}
	for _, leftover := range leftovers(r) {
		s.tell(leftover)
	}
	s.comment(unchanged + " Running this script makes the changes.")
	return s.String()
}

func (s *script) step(step report.Step, rest []report.Step) {
	switch instructions := byHand(step); {
	case instructions != nil:
		s.stop(append(instructions, each(s.unpushed, pushReminder)...)...)
	case step.Diff != "" && step.Checkout == "":
		s.stop("A diff is for " + workTree(step) + ": name one with --repo, or take the diff from -o diff.")
	case step.Diff != "":
		apply := `printf '%s' ` + shellescape.Quote(step.Diff) + " | git -C " +
			shellescape.Quote(step.Checkout) + " apply"
		s.unlessDone(apply+" --reverse --check", apply)
		if !slices.Contains(s.unpushed, step.Checkout) {
			s.unpushed = append(s.unpushed, step.Checkout)
		}
		// Pushing is left to a person, and is waited for only where a command comes after it.
		if step.Wait != nil && slices.ContainsFunc(rest, func(later report.Step) bool { return later.Command != "" }) {
			for _, checkout := range s.unpushed {
				s.tell(pushReminder(checkout) + " now")
			}
			s.wait(step.Wait)
			s.unpushed = nil
		}
	default:
		if len(s.unpushed) > 0 && startsSync(step) {
			s.stop(append(each(s.unpushed, pushReminder), "Until then, a sync would not have them.")...)
		}
		s.unlessDone(step.Done, step.Command)
		if step.Wait != nil && (len(rest) > 0 || step.Wait.Check != "") {
			s.wait(step.Wait)
		}
	}
}

func (s *script) unlessDone(done, command string) {
	if done == "" {
		s.command(command)
		return
	}
	s.line("if { " + done + "; } >/dev/null 2>&1; then")
	s.tell("This step is done already.")
	s.line("else")
	s.command(command)
	s.line("fi")
}

func (s *script) wait(wait *report.Wait) {
	s.line(shellescape.QuoteCommand([]string{"await", Line(wait.For), wait.Until, cmp.Or(wait.Refresh, "true")}))
	if wait.Check != "" {
		s.line("if ! " + wait.Check + " >/dev/null 2>&1; then")
		s.tell("It did not succeed, so the script stops here.")
		s.line("exit 1")
		s.line("fi")
	}
}

func pushReminder(checkout string) string {
	return "Review, commit and push the changes in " + checkout
}

func (s *script) command(command string) {
	if strings.Contains(command, " && ") { // set -e overlooks a failure before &&
		command += " || exit"
	}
	s.line(command)
}

func (s *script) stop(instructions ...string) {
	s.tell("Stopped at a step that this script cannot take.")
	for _, instruction := range instructions {
		s.tell(instruction)
	}
	s.tell("Once Argo CD has seen that, ask for the plan again.")
	s.line("exit 1")
}
