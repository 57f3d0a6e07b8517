package plan

import (
	"cmp"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/autosync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/harm"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// obstacle is the reason why a plan leaves a finding unfixed.
type obstacle int

// The obstacles, the most useful to know first.
const (
	// fails is a fix that was tried and did not work.
	fails obstacle = iota
	needsKeep
	otherSideKept
	needsDestructive
	needsRollBack
	needsChoice
	appearsLater
	syncUnderWay
	noPatch
	notAskedFor
)

// outranks reports whether an obstacle is the one to tell the user of, when a finding has both.
func (o obstacle) outranks(other obstacle) bool { return o < other }

// Deferred is a finding that a plan leaves unfixed.
type Deferred struct {
	App     *analysis.App
	Finding checks.Finding

	why obstacle
	// err is set for fails, and harms may be for needsDestructive.
	err   error
	harms []harm.Harm
}

// deferRest adds the findings that are still open to the plan's Deferred.
func (a *appPlan) deferRest() {
	baseline, open := a.openFindings()
	for _, finding := range open {
		// A finding about the past that only the plan brings up is about the state before it.
		if finding.Code.Historical && !a.wasAsked(finding) {
			continue
		}
		left, failed := a.failures[finding.ID()]
		if !failed {
			left.why = a.whyLeft(baseline.App, finding)
		}
		left.App = baseline.App
		left.Finding = finding
		a.plan.Deferred = append(a.plan.Deferred, left)
	}
}

// whyLeft says why none of a finding's proposals was tried.
func (a *appPlan) whyLeft(app *analysis.App, finding checks.Finding) obstacle {
	if !a.wasAsked(finding) {
		return appearsLater
	}
	if !a.plan.covers(finding) {
		return notAskedFor
	}
	why := noPatch
	if command := finding.Command; command != nil && command.Promote.Name+command.Retry.Name != "" {
		why = needsChoice
	}
	aboutObjects := finding.Code.Family == checks.Differences || finding.Code.Family == checks.Resources
	if aboutObjects && (app.Forecast.Next != autosync.NoSync || app.HasOperation()) {
		why = syncUnderWay
	}
	for _, proposal := range finding.Fixes {
		if refusal, refused := a.plan.refusal(proposal); refused && refusal.outranks(why) {
			why = refusal
		}
	}
	return why
}

// Flag returns the flag that would let the plan fix the finding, or "" if there is none.
func (d Deferred) Flag() string {
	switch d.why {
	case needsKeep:
		return "--keep"
	case needsDestructive:
		return "--destructive"
	case needsRollBack:
		return "--roll-back"
	}
	return ""
}

// Reason says why the plan leaves the finding.
func (d Deferred) Reason() string {
	switch d.why {
	case fails:
		return d.err.Error()
	case needsKeep:
		return "only you can say which value is right: --keep git syncs it away, and --keep live puts it in Git"
	case otherSideKept:
		return "--keep rules out the sync that would clear it"
	case needsDestructive:
		harms := cmp.Or(phrase.Clauses(phrase.Strings(d.harms)), "the fix deletes something")
		if way := harm.WayRound(d.harms); way != "" {
			return harms + "; " + way + "; to accept the loss, pass --destructive"
		}
		return harms + "; pass --destructive to plan it"
	case needsRollBack:
		return "--roll-back plans the return to the version before; make sure that it works with today's data"
	case needsChoice:
		return "only you can decide whether to " + d.choices()
	case notAskedFor:
		return "--only leaves it out: " + d.Finding.Message
	case appearsLater:
		return "it appears once the plan is applied; run fix again then"
	case syncUnderWay:
		return "it has no patch, and Argo CD is syncing or about to: " + d.Finding.Message
	}
	return "it has no patch: " + d.Finding.Message
}

// choices names the ways out that no plan takes, and the command that shows their steps.
func (d Deferred) choices() string {
	var titles []string
	for _, proposal := range d.Finding.Fixes {
		if proposal.Role == checks.Choice {
			titles = append(titles, proposal.Title)
		}
	}
	switch command := d.Finding.Command; {
	case command != nil && command.Promote.Name != "":
		titles = append(titles, "promote "+command.Promote.String())
	case command != nil && command.Retry.Name != "":
		titles = append(titles, "retry "+command.Retry.String())
	}
	return phrase.Or(titles) + "; the explain command shows how"
}
