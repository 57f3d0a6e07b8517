package fix

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// candidate is a proposal that can be run, and the position of its fix among those that a finding offers.
type candidate struct {
	checks.Proposal
	at int
}

// phase is the round of NewPlan that takes the proposal.
func (c candidate) phase() int {
	switch {
	case c.Sync != nil:
		return 2
	case c.Role != checks.Repair:
		return 1
	}
	return 0
}

// markPlanned gives each of a finding's fixes the flags with which a plan would prefer it to the others, if any do.
func markPlanned(fixes []report.Fix, candidates []candidate) {
	order := func(c candidate) []int {
		if fixes[c.at].Destructive {
			return []int{c.phase(), 1, c.at}
		}
		return []int{c.phase(), 0, c.at}
	}
	for _, wanted := range candidates {
		given := Preferences{Keep: sides[wanted.Role], Destructive: fixes[wanted.at].Destructive}
		allowed := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool {
			_, refused := given.refusal(c.Proposal)
			return refused || (fixes[c.at].Destructive && !given.Destructive)
		})
		slices.SortFunc(allowed, func(a, b candidate) int { return slices.Compare(order(a), order(b)) })
		if len(allowed) > 0 && allowed[0].at == wanted.at {
			fixes[wanted.at].PlannedWith = given.flags()
		}
	}
}

// flags is never nil.
func (p Preferences) flags() []string {
	flags := []string{}
	if p.Keep != "" {
		flags = append(flags, "--keep", p.Keep)
	}
	if p.Destructive {
		flags = append(flags, "--destructive")
	}
	return flags
}
