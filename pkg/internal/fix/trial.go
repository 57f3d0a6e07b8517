package fix

import (
	"errors"
	"maps"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Simulation is a fix that was tried.
type Simulation struct {
	Fix report.Fix
	// Model is what the fix leaves.
	Model *analysis.Model
	// Blocker is why some step has neither a command nor a diff, or cannot be run now.
	Blocker error
}

var errIneffective = errors.New("tried on a copy, the fix did not clear it")

// Baseline is an Application with its findings, on which fixes are tried.
type Baseline struct {
	App      *analysis.App
	Findings []checks.Finding
}

// NewBaseline runs every check that bears on an Application.
func NewBaseline(app *analysis.App) Baseline { return Baseline{app, catalog.Related(app)} }

// Try makes a proposal's changes on a copy, and analyses that again. It fails when any of the
// findings that the proposal is for stays.
func (p Baseline) Try(proposal checks.Proposal, targets ...checks.Finding) (Simulation, error) {
	d := newDraft(p.App.Model, p.App.Key)
	d.unverified, d.destructive, d.cautions = proposal.Unverifiable, proposal.Destructive,
		slices.Clone(proposal.Cautions)
	d.trustOwnComparison(p.App)
	for _, change := range proposal.Changes {
		if err := d.change(change); err != nil {
			return Simulation{}, err
		}
	}
	codes := make([]*checks.Code, len(targets))
	for i, target := range targets {
		codes[i] = target.Code
	}
	if proposal.Sync != nil {
		d.sync(*proposal.Sync, codes)
	}
	after := catalog.Related(d.reanalyze(p.App))
	for _, target := range targets {
		if target.Code.Historical {
			d.unverified = true
		} else if !d.unverified && stays(target, p.Findings, after) {
			return Simulation{}, errIneffective
		}
	}
	d.cautionNew(p.Findings, after, "")
	d.cautionSiblings()
	fix, err := d.finish(proposal.Title)
	if err == nil && len(fix.Steps) == 0 {
		err = errors.New(phrase.Pick(d.inCheckout,
			"the checkout has this change already, and Argo CD has yet to get it", "there is nothing left to change"))
	}
	return Simulation{fix, d.model, d.blocker}, err
}

// trustOwnComparison drops Argo CD's recorded comparison wherever comparing here gave the same, so
// that the effect of a change is computed in full.
func (d *draft) trustOwnComparison(analyzed *analysis.App) {
	app := d.editApp()
	for i, read := range app.Resources {
		if resource := analyzed.Resource(read.Key); resource.Reproduced && read.Recorded != nil &&
			read.Recorded.Live != nil {
			app.Resources[i].Recorded = nil
		}
	}
}

// reanalyze analyses the changed Application. Inferred evidence leans on Argo CD's status, so that is
// brought up to date for each object whose differences the change has all cleared.
func (d *draft) reanalyze(before *analysis.App) *analysis.App {
	after := d.model.Analyze(d.app)
	if before.Evidence.Exact() {
		return after
	}
	statuses := d.editApp().Status.Resources
	for i, status := range statuses {
		was, now := before.Resource(status.Key), after.Resource(status.Key)
		if was.Compared && !now.Compared && !now.SourceMoved() {
			statuses[i].Status = argocd.Synced
		}
	}
	return d.model.Analyze(d.app)
}

func countLike(finding checks.Finding, among []checks.Finding) int {
	count := 0
	for _, other := range among {
		if other.Code == finding.Code && other.IsProblem() == finding.IsProblem() {
			count++
		}
	}
	return count
}

// stays also counts, because a repair changes the rule by which a finding is known.
func stays(finding checks.Finding, before, after []checks.Finding) bool {
	same := func(other checks.Finding) bool {
		return finding.Same(other) && other.IsProblem() == finding.IsProblem()
	}
	return slices.ContainsFunc(after, same) || countLike(finding, after) >= countLike(finding, before)
}

func (d *draft) cautionNew(before, after []checks.Finding, prefix string) {
	for _, finding := range after {
		if finding.IsProblem() && !finding.Code.Historical && countLike(finding, after) > countLike(finding, before) &&
			!slices.ContainsFunc(before, finding.Same) {
			d.caution("%safterwards, %s (%s)", prefix, finding.Message, finding.Code.Name)
		}
	}
}

// cautionSiblings looks for new warnings in the first few other Applications that change.
func (d *draft) cautionSiblings() {
	const most = 5
	others := slices.DeleteFunc(slices.SortedFunc(maps.Keys(d.affected), object.Key.Compare),
		func(key object.Key) bool {
			return key == d.app || d.model.App(key) == nil
		})
	for _, key := range others[:min(len(others), most)] {
		d.cautionNew(catalog.OfApp(d.base.Analyze(key), false), catalog.OfApp(d.model.Analyze(key), false),
			"in "+key.Name+" ")
	}
}
