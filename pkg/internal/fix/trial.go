package fix

import (
	"errors"
	"maps"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Trial is a fix that was tried.
type Trial struct {
	Fix report.Fix
	// World is what the fix leaves.
	World *analysis.World
	// Obstacle is why some step has neither a command nor a diff, or cannot be run now.
	Obstacle error
}

var errIneffective = errors.New("tried on a copy, the fix did not clear it")

// Patient is an Application with its findings, on which fixes are tried.
type Patient struct {
	App      *analysis.App
	Findings []checks.Finding
}

// Examine runs every check that bears on an Application.
func Examine(app *analysis.App) Patient { return Patient{app, checks.Around(app)} }

// Try makes a proposal's changes on a copy, and analyses that again. It fails when any of the
// findings that the proposal is for stays.
func (p Patient) Try(proposal checks.Proposal, targets ...checks.Finding) (Trial, error) {
	d := newDraft(p.App.World, p.App.Key)
	d.unsure, d.destructive, d.cautions = proposal.Unprovable, proposal.Destructive, slices.Clone(proposal.Cautions)
	d.trustOwnComparison(p.App)
	for _, change := range proposal.Changes {
		if err := d.change(change); err != nil {
			return Trial{}, err
		}
	}
	codes := make([]*checks.Code, len(targets))
	for i, target := range targets {
		codes[i] = target.Code
	}
	if proposal.Sync != nil {
		d.sync(*proposal.Sync, codes)
	}
	after := checks.Around(d.restudy(p.App))
	for _, target := range targets {
		if target.Code.Past {
			d.unsure = true
		} else if !d.unsure && stays(target, p.Findings, after) {
			return Trial{}, errIneffective
		}
	}
	d.cautionNew(p.Findings, after, "")
	d.cautionSiblings()
	fix, err := d.finish(proposal.Title)
	if err == nil && len(fix.Steps) == 0 {
		err = errors.New(phrase.Pick(d.inCheckout, "the checkout has this change already, and Argo CD has yet to get it", "there is nothing left to change"))
	}
	return Trial{fix, d.world, d.obstacle}, err
}

// trustOwnComparison drops Argo CD's recorded comparison wherever comparing here gave the same, so
// that the effect of a change is computed in full.
func (d *draft) trustOwnComparison(studied *analysis.App) {
	app := d.editApp()
	for i, read := range app.Resources {
		if resource := studied.Resource(read.Key); resource.Reproduced && read.Recorded != nil && read.Recorded.Live != nil {
			app.Resources[i].Recorded = nil
		}
	}
}

// restudy analyses the changed Application. Inferred evidence leans on Argo CD's status, so that is
// brought up to date for each object whose differences the change has all cleared.
func (d *draft) restudy(before *analysis.App) *analysis.App {
	after := d.world.Study(d.app)
	if before.Evidence.Exact() {
		return after
	}
	statuses := d.editApp().Status.Resources
	for i, status := range statuses {
		was, now := before.Resource(status.Key), after.Resource(status.Key)
		if was.Compared && !now.Compared && !now.SourceMoved() {
			statuses[i].Status = argo.Synced
		}
	}
	return d.world.Study(d.app)
}

func countLike(finding checks.Finding, among []checks.Finding) int {
	count := 0
	for _, other := range among {
		if other.Code == finding.Code && other.Alarming() == finding.Alarming() {
			count++
		}
	}
	return count
}

// stays also counts, because a repair changes the rule by which a finding is known.
func stays(finding checks.Finding, before, after []checks.Finding) bool {
	same := func(other checks.Finding) bool { return finding.Same(other) && other.Alarming() == finding.Alarming() }
	return slices.ContainsFunc(after, same) || countLike(finding, after) >= countLike(finding, before)
}

func (d *draft) cautionNew(before, after []checks.Finding, prefix string) {
	for _, finding := range after {
		if finding.Alarming() && !finding.Code.Past && countLike(finding, after) > countLike(finding, before) && !slices.ContainsFunc(before, finding.Same) {
			d.caution("%safterwards, %s (%s)", prefix, finding.Message, finding.Code.Name)
		}
	}
}

// cautionSiblings looks for new warnings in the first few other Applications that change.
func (d *draft) cautionSiblings() {
	const most = 5
	others := slices.DeleteFunc(slices.SortedFunc(maps.Keys(d.affected), object.Key.Compare), func(key object.Key) bool {
		return key == d.app || d.world.App(key) == nil
	})
	for _, key := range others[:min(len(others), most)] {
		d.cautionNew(checks.OfApp(d.base.Study(key), false), checks.OfApp(d.world.Study(key), false), "in "+key.Name+" ")
	}
}
