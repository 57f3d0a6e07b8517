package printers

import (
	"fmt"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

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
				s.comment("For `git apply` in " + workTree(step))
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
