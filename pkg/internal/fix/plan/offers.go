package plan

import (
	"errors"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/steps"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Offer is the fixes for one finding, or why there is none.
type Offer struct {
	Fixes []report.Fix
	// Dropped is the title of the first proposal that failed, and Err says why it did.
	Dropped string
	Err     error
}

// errTooMany is the reason for a finding whose fix is left to the fix command.
var errTooMany = errors.New("there are too many like it to write each out; the fix command plans them together")

// mostWrittenOut is how many findings of a group get a diff or a patch to an Application. The cost of each grows with
// the size of the whole source or Application.
const mostWrittenOut = 50

// Offers tries each proposal of each finding. Those of a large group are played together, and then written out singly.
func (b Baseline) Offers(group Alike) []Offer {
	offers := make([]Offer, len(group))
	runnable := make([][]candidate, len(group))
	for n := range group[0].Fixes {
		joint := b.tryJointly(group, n)
		for i, finding := range group {
			proposal := finding.Fixes[n]
			var result steps.Simulation
			var err error
			switch {
			case joint == nil && len(group) > mostWrittenOut && i >= mostSimulatedSingly:
				err = errTooMany
			case i >= mostWrittenOut && b.isCostly(proposal):
				err = errTooMany
			case joint != nil:
				result.Fix, err = b.partOf(joint, proposal, finding)
			default:
				result, err = b.Try(proposal, finding)
			}
			offer := &offers[i]
			if err != nil {
				if offer.Err == nil {
					offer.Dropped = proposal.Title
					offer.Err = err
				}
				continue
			}
			if result.Blocker == nil {
				runnable[i] = append(runnable[i], candidate{Proposal: proposal, at: len(offer.Fixes)})
			}
			offer.Fixes = append(offer.Fixes, result.Fix)
		}
	}
	for i, finding := range group {
		// The fix command does not by itself see a watch, a commit or an upgrade, so it plans nothing for their
		// findings.
		unseen := []checks.Family{checks.Watching, checks.Commits, checks.Upgrades}
		if finding.IsProblem() && !slices.Contains(unseen, finding.Code.Family) {
			markPlanned(offers[i].Fixes, runnable[i])
		}
	}
	return offers
}

// jointFix is the outcome of one fix for a whole group of findings.
type jointFix struct {
	simulated bool
	// writes has what the controllers then write to each object.
	writes map[report.Ref][]report.Write
}

// tryJointly plays the nth proposals of a large group as one fix. It returns nil where each needs a simulation of its
// own: the group is small, or the joint fix fails, does harm, or takes more than the simplest approach.
func (b Baseline) tryJointly(group Alike, n int) *jointFix {
	if len(group) <= mostSimulatedSingly || b.App == nil {
		return nil
	}
	proposal := join(b.App, nthProposals(group, n))
	if len(group) > mostWrittenOut {
		b = b.withoutDiffs()
	}
	result, way, err := b.tryApproaches(proposal, group)
	if err != nil || len(result.Harms) > 0 || way != (approach{}) {
		return nil
	}
	joint := &jointFix{simulated: result.Fix.Simulated, writes: map[report.Ref][]report.Write{}}
	for _, write := range result.Fix.Writes {
		joint.writes[write.Resource] = append(joint.writes[write.Resource], write)
	}
	return joint
}

// withoutDiffs returns the baseline without its checkouts, which saves time when only the outcome of many edits is
// wanted.
func (b Baseline) withoutDiffs() Baseline {
	if b.Model.HasFiles() {
		bare := b.Model.Fork()
		bare.Checkouts = nil
		bare.Renderer = nil
		b.Model = bare
		b.memo = newMemo()
		b.App = bare.Analyze(b.Key)
	}
	return b
}

// isCostly reports whether writing a proposal out takes a diff, or a patch to an Application.
func (b Baseline) isCostly(proposal checks.Proposal) bool {
	return slices.ContainsFunc(proposal.Changes, func(c checks.Change) bool {
		return c.Layer == checks.Owned || c.Layer == checks.Direct ||
			(c.Layer == checks.InGit && b.Model.HasFiles())
	})
}

// partOf writes out one finding's part of a fix that was played whole.
func (b Baseline) partOf(joint *jointFix, proposal checks.Proposal, finding checks.Finding) (report.Fix, error) {
	d, err := b.newDraft(proposal, approach{scope: wholeTemplate})
	if err != nil {
		return report.Fix{}, err
	}
	fix, err := steps.Describe(d, b.App, proposal.Title)
	if err != nil {
		return report.Fix{}, err
	}
	subject := owners.ResourceRef(b.App.App, finding.Subject.Key, nil)
	fix.Simulated = joint.simulated
	fix.Writes = append(fix.Writes, joint.writes[subject]...)
	return fix, nil
}

// candidate is a proposal that can be run, and the position of its fix among those that a finding offers.
type candidate struct {
	checks.Proposal
	at int
}

// markPlanned gives each of a finding's fixes the flags with which a plan would prefer it to the others, if any do.
func markPlanned(fixes []report.Fix, candidates []candidate) {
	// A plan goes by phase, then takes a harmless fix before a destructive one, and then the first that is proposed.
	order := func(c candidate) []int {
		harmful := 0
		if fixes[c.at].Destructive {
			harmful = 1
		}
		return []int{int(phaseOf(c.Proposal)), harmful, c.at}
	}
	for _, wanted := range candidates {
		given := Preferences{
			Keep: sides[wanted.Role], Destructive: fixes[wanted.at].Destructive,
			RollBack: wanted.Role == checks.RollBack,
		}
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
