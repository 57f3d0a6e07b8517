package printers

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// script is a plan as a file in which "#" starts a comment: a shell script, or a patch.
type script struct{ strings.Builder }

func (s *script) line(text string) { s.WriteString(text + "\n") }

func (s *script) comment(text string) { s.line(strings.TrimRight("# "+Line(text), " ")) }

// tell makes a shell script say something as it runs.
func (s *script) tell(text string) { s.line(`printf '%s\n' ` + shellescape.Quote(Line(text)) + " >&2") }

func (s *script) heading(number int, fix report.Fix) {
	s.line("")
	s.comment(fmt.Sprintf("%d. %s", number, fix.Title))
	if len(fix.Affects) > 0 {
		s.comment("changes " + strings.Join(fix.Affects, ", "))
	}
	for _, caution := range cautions(fix) {
		s.comment("caution: " + caution)
	}
}

func leftovers(r *report.Report) []string {
	return slices.Concat(
		each(r.Deferred, func(d report.Deferred) string { return "Left standing: " + deferredLine(d) }),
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

// asScript writes POSIX sh. Each step was computed on the result of those before it, so the script
// stops at the first that fails or that it cannot run.
func asScript(r *report.Report) string {
	var s script
	s.line("#!/bin/sh")
	s.comment(planVerdict(r))
	s.line("set -eu")
	var edited []string
	for i, fix := range r.Fixes {
		s.heading(i+1, fix)
		if len(fix.Steps) == 0 {
			s.tell("To do by hand: " + fix.Title)
		}
		for n, step := range fix.Steps {
			switch instructions := byHand(step); {
			case instructions != nil:
				s.stop(append(instructions, each(edited, pushReminder)...)...)
			case step.Diff != "":
				s.line(`printf '%s' ` + shellescape.Quote(step.Diff) + " | git -C " +
					shellescape.Quote(step.Checkout) + " apply")
				if !slices.Contains(edited, step.Checkout) {
					edited = append(edited, step.Checkout)
				}
			case len(edited) > 0 && startsSync(step):
				s.stop(append(each(edited, pushReminder), "Until then, a sync would not have them.")...)
				s.command(step.Command)
			case n > 0 && fix.Steps[n-1].Diff != "" && fix.Steps[n-1].Target.Kind == "ApplicationSet" &&
				step.Target.Kind == "Application":
				s.stop(append(each(edited, pushReminder),
					"Until then, the ApplicationSet would undo the next step.")...)
				s.command(step.Command)
			default:
				s.command(step.Command)
			}
		}
	}
	s.line("")
	if len(r.Fixes) == 0 {
		s.tell("This plan has no steps.")
	}
	for _, checkout := range edited {
		s.tell(pushReminder(checkout))
	}
	for _, leftover := range leftovers(r) {
		s.tell(leftover)
	}
	s.comment(unchanged + " Running this script makes the changes.")
	return s.String()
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

// asDiff is the plan's diffs, with all else in comments, which `git apply` passes over.
func asDiff(r *report.Report) string {
	var s script
	s.comment(planVerdict(r))
	for i, fix := range r.Fixes {
		s.heading(i+1, fix)
		for _, step := range fix.Steps {
			switch instructions := byHand(step); {
			case instructions != nil:
				for _, instruction := range instructions {
					s.comment(instruction)
				}
			case step.Diff != "":
				s.comment("For `git apply` in " + step.Checkout)
				s.WriteString(step.Diff)
			default:
				s.comment("In the cluster, where `git apply` does not reach:")
				s.comment(indent + step.Command)
			}
		}
	}
	s.line("")
	for _, leftover := range leftovers(r) {
		s.comment(leftover)
	}
	s.comment(unchanged)
	return s.String()
}
