package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/harm"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/steps"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// companion is another finding whose own fix keeps a live value from being overwritten.
type companion struct {
	app     object.Key
	finding checks.Finding
}

// together tries a fix that overwrites live values again, along with the fixes that protect those values, in whichever
// Application they are. A sync applies every object, so such fixes are safe only as one.
func (b Baseline) together(
	proposal checks.Proposal, targets []checks.Finding, harms []harm.Harm,
) (steps.Simulation, bool) {
	const mostRounds = 3
	var companions []companion
	for range mostRounds {
		more, complete := b.companionsFor(harms, companions)
		if !complete || len(more) == 0 {
			break
		}
		companions = append(companions, more...)
		result, err := b.tryWith(proposal, targets, companions)
		if err != nil || result.Blocker != nil {
			break
		}
		if !harm.Includes(result.Harms, harm.Overwrites) {
			return result, true
		}
		harms = result.Harms
	}
	return steps.Simulation{}, false
}

// companionsFor finds the further findings on the objects that are overwritten. complete is false if one of the objects
// has none.
func (b Baseline) companionsFor(harms []harm.Harm, known []companion) (more []companion, complete bool) {
	for _, h := range harms {
		if h.Kind != harm.Overwrites {
			continue
		}
		if b.Model.App(h.App()) == nil {
			return nil, false
		}
		protecting := b.protectingFindings(h.App())
		for _, key := range h.Objects() {
			if len(protecting[key]) == 0 {
				return nil, false
			}
			for _, finding := range protecting[key] {
				isSame := func(c companion) bool { return c.app == h.App() && c.finding.ID() == finding.ID() }
				if !slices.ContainsFunc(known, isSame) && !slices.ContainsFunc(more, isSame) {
					more = append(more, companion{app: h.App(), finding: finding})
				}
			}
		}
	}
	return more, true
}

// protectingFindings returns, for each object of an Application, the findings whose best fix only edits the Application
// and needs no choice of the user's. Those are the ones that add ignore rules.
func (b Baseline) protectingFindings(app object.Key) map[object.Key][]checks.Finding {
	if known, done := b.memo.protecting[app]; done {
		return known
	}
	byObject := map[object.Key][]checks.Finding{}
	for _, finding := range catalog.OfApp(b.Model.Analyze(app), false) {
		if finding.IsProblem() && finding.Code.Family == checks.Differences && len(finding.Fixes) > 0 &&
			onlyEdits(finding.Fixes[0], app) {
			byObject[finding.Subject.Key] = append(byObject[finding.Subject.Key], finding)
		}
	}
	b.memo.protecting[app] = byObject
	return byObject
}

func onlyEdits(p checks.Proposal, app object.Key) bool {
	isElsewhere := func(c checks.Change) bool { return c.Key != app || c.Layer != checks.Owned }
	return p.Role == checks.Remedy && p.Sync == nil && !p.Destructive && joinable(p) && len(p.Changes) > 0 &&
		!slices.ContainsFunc(p.Changes, isElsewhere)
}

// tryWith plays a proposal and its companions as one fix. The findings that need each other all get the same one.
func (b Baseline) tryWith(
	proposal checks.Proposal, targets []checks.Finding, companions []companion,
) (steps.Simulation, error) {
	isOwnFix := func(target checks.Finding) bool {
		return len(target.Fixes) > 0 && onlyEdits(target.Fixes[0], b.Key)
	}
	var proposals []checks.Proposal
	if len(targets) > 0 && !slices.ContainsFunc(targets, func(f checks.Finding) bool { return !isOwnFix(f) }) &&
		join(b.App, nthProposals(targets, 0)).Title == proposal.Title {
		for _, target := range targets {
			companions = append(slices.Clip(companions), companion{app: b.Key, finding: target})
		}
		targets = nil
	} else {
		proposals = append(proposals, proposal)
	}
	companions = slices.Clone(companions)
	order := func(x, y companion) int {
		return cmp.Or(x.app.Compare(y.app), x.finding.Subject.Key.Compare(y.finding.Subject.Key),
			cmp.Compare(x.finding.Message, y.finding.Message))
	}
	slices.SortFunc(companions, order)
	companions = slices.CompactFunc(companions, func(x, y companion) bool { return order(x, y) == 0 })
	var protections []checks.Proposal
	targets = slices.Clip(targets)
	for _, c := range companions {
		protections = append(protections, c.finding.Fixes[0])
		targets = append(targets, c.finding)
	}
	joint := join(b.App, append(protections, proposals...))
	joint.Role = proposal.Role
	if len(proposals) > 0 {
		joint.Title = proposal.Title + ", and since that starts other syncs too, " + join(b.App, protections).Title
	}
	id := fmt.Sprint(joint.Role, object.JSON(joint.Changes))
	if _, tried := b.memo.joint[id]; !tried {
		result, _, err := b.tryApproaches(joint, targets)
		b.memo.joint[id] = outcome{result, err}
	}
	return b.memo.joint[id].Simulation, b.memo.joint[id].err
}

// memo is what the trials on one Baseline share.
type memo struct {
	protecting map[object.Key]map[object.Key][]checks.Finding
	joint      map[string]outcome
}

type outcome struct {
	steps.Simulation
	err error
}

func newMemo() memo {
	return memo{protecting: map[object.Key]map[object.Key][]checks.Finding{}, joint: map[string]outcome{}}
}
