// Package plan tries the proposals of findings, and puts those that work and that the user allows in order.
package plan

import (
	"errors"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/draft"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/harm"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/lift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/steps"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

var errIneffective = errors.New("in a simulation, the fix did not clear it")

// Baseline is an Application or an ApplicationSet with its findings, on which fixes are tried.
type Baseline struct {
	Model *analysis.Model
	Key   object.Key
	// App is nil for an ApplicationSet.
	App      *analysis.App
	Findings []checks.Finding

	memo memo
}

// NewBaseline runs the checks that concern an Application or an ApplicationSet. It leaves out those that search, whose
// own trials have shown that their fixes work.
func NewBaseline(model *analysis.Model, key object.Key) Baseline {
	b := Baseline{Model: model, Key: key, Findings: findingsOf(model, key, false), memo: newMemo()}
	if model.App(key) != nil {
		b.App = model.Analyze(key)
	}
	return b
}

func findingsOf(model *analysis.Model, key object.Key, search bool) []checks.Finding {
	if model.App(key) != nil {
		return catalog.Related(model.Analyze(key), search)
	}
	return catalog.Run(catalog.Input{Model: model, Set: model.Set(key)})
}

// approach is one way to carry out a proposal. The zero value is the simplest; the others take more steps, and avoid
// some harm.
type approach struct {
	scope    scope
	delivery delivery
	// selective syncs only the objects, where a full sync would do harm and there are no hooks to skip.
	selective bool
}

// scope is how far a change to a generated Application reaches.
type scope int

const (
	// wholeTemplate changes the template as proposed, for all its Applications.
	wholeTemplate scope = iota
	// narrowerEdits changes the template with the proposal's narrower edits, which select fewer objects.
	narrowerEdits
	// thisAppAlone keeps the change from the Application's siblings.
	thisAppAlone
)

// Try plays a proposal forward, in the simplest way that does no harm, or else the simplest. It fails when any of the
// findings that the proposal is for stays.
func (b Baseline) Try(proposal checks.Proposal, targets ...checks.Finding) (steps.Simulation, error) {
	best, way, err := b.tryApproaches(proposal, targets)
	if err == nil && b.App != nil && proposal.Sync == nil && joinable(proposal) &&
		harm.Includes(best.Harms, harm.Overwrites) {
		if joint, isSafe := b.together(proposal, targets, best.Harms); isSafe {
			return joint, nil
		}
		return b.withFewerLosses(proposal, targets, best, way), nil
	}
	return best, err
}

// withFewerLosses returns a delivery that spares some of the live values that best overwrites, or else best.
func (b Baseline) withFewerLosses(
	proposal checks.Proposal, targets []checks.Finding, best steps.Simulation, way approach,
) steps.Simulation {
	for _, way.delivery = range []delivery{liveFirst, whileSkipped} {
		if len(best.Harms) < 2 {
			break
		}
		tried, err := b.try(proposal, way, targets)
		if err == nil && tried.Blocker == nil && harm.IsLess(tried.Harms, best.Harms) {
			return tried
		}
	}
	return best
}

// tryApproaches is Try, and also returns the approach that it took.
func (b Baseline) tryApproaches(
	proposal checks.Proposal, targets []checks.Finding,
) (best steps.Simulation, way approach, err error) {
	if b.App == nil {
		best, err = b.try(proposal, way, targets)
		return best, way, err
	}
	if _, broken := b.App.Status.ComparisonError(); broken && proposal.Role == checks.KeepLive {
		return best, way, errors.New("the comparison fails, so what Git holds now is not known")
	}
	best, err = b.try(proposal, way, targets)
	if err != nil || !b.Model.KnowsStatus() {
		return best, way, err
	}

	// consider takes another approach if it avoids these kinds of harm, and brings no other trouble.
	consider := func(other approach, kinds ...harm.Kind) {
		if !harm.Includes(best.Harms, kinds...) {
			return
		}
		tried, err := b.try(proposal, other, targets)
		if err != nil || harm.Includes(tried.Harms, kinds...) || harm.Includes(tried.Harms, harm.SkipsHooks) {
			return
		}
		if tried.Blocker == nil || best.Blocker != nil {
			best = tried
			way = other
		}
	}
	consider(approach{scope: narrowerEdits}, harm.ChangesSibling)
	consider(approach{scope: thisAppAlone}, harm.ChangesSibling)
	consider(approach{scope: way.scope, delivery: liveFirst}, harm.Overwrites)
	consider(approach{scope: way.scope, delivery: whileSkipped}, harm.Overwrites)
	if proposal.Sync != nil {
		selective := way
		selective.selective = true
		consider(selective, harm.Overwrites, harm.Recreates, harm.Ships)
	}
	return best, way, nil
}

// try plays a proposal in one way, and runs the checks again on the result.
func (b Baseline) try(proposal checks.Proposal, way approach, targets []checks.Finding) (steps.Simulation, error) {
	d, err := b.newDraft(proposal, way)
	if err != nil {
		return steps.Simulation{}, err
	}
	result, err := steps.Simulate(d, steps.Request{
		Title: proposal.Title, Intent: intentOf(proposal, targets), Selective: way.selective,
	})
	switch {
	case err != nil:
		return result, err
	case len(result.Fix.Steps) == 0 && result.InCheckout:
		return result, errors.New("the checkout has this change already, and Argo CD has yet to get it")
	case len(result.Fix.Steps) == 0:
		return result, errors.New("there is nothing left to change")
	case result.Model.Doc(d.App) == nil:
		return result, errors.New("in a simulation, the fix deletes the Application")
	}
	before := countFindings(b.Findings)
	after := findingsOf(result.Model, d.App, false)
	left := countFindings(after)
	for _, target := range targets {
		if target.Code.Historical {
			// No simulation can show that a finding about the past is gone.
			result.Fix.Simulated = false
			continue
		}
		if !left.stays(target, before) {
			continue
		}
		exactSync := proposal.Sync != nil && !proposal.Unverifiable && b.App.Evidence.Exact()
		if result.Fix.Simulated || exactSync {
			return steps.Simulation{}, errIneffective
		}
	}
	for code, count := range left.codes {
		if code.Harmful && count > before.codes[code] {
			result.Fix.Destructive = true
		}
	}
	result.Fix.Cautions = append(result.Fix.Cautions, b.NewProblems(result, after)...)
	return result, nil
}

// newDraft returns the writes that carry out a proposal in one way.
func (b Baseline) newDraft(proposal checks.Proposal, way approach) (*draft.Draft, error) {
	d := draft.New(b.Model, b.Key)
	d.Options.KeepsLive = proposal.Role == checks.KeepLive
	d.Notes = draft.Notes{
		Cautions:    slices.Clone(proposal.Cautions),
		Unverified:  proposal.Unverifiable,
		Destructive: proposal.Destructive,
	}
	d.Superseded = proposal.Supersedes
	for _, files := range proposal.Files {
		d.Writes = append(d.Writes, draft.Write{
			Change: checks.Change{Key: d.App, Layer: checks.InGit}, Kind: draft.EditSource, Files: &files,
		})
	}
	for _, change := range proposal.Changes {
		if err := addChange(d, change, way.scope); err != nil {
			return nil, err
		}
	}
	if err := stage(d, way.delivery); err != nil {
		return nil, err
	}
	if proposal.Terminate {
		d.Writes = append(d.Writes, draft.Write{Kind: draft.Terminate})
	}
	for _, key := range proposal.Delete {
		d.Writes = append(d.Writes, draft.Write{
			Change: checks.Change{Key: key, Layer: checks.OnLive}, Kind: draft.DeleteLive, Orphans: proposal.Orphans,
		})
	}
	if proposal.Sync != nil {
		d.Writes = append(d.Writes, draft.Write{
			Change: checks.Change{Key: d.App, Layer: checks.Direct}, Kind: draft.StartSync, Sync: *proposal.Sync,
		})
	}
	return d, nil
}

// addChange adds one change of a proposal to a draft, within a scope.
func addChange(d *draft.Draft, change checks.Change, within scope) error {
	if within == narrowerEdits && change.Narrower != nil {
		change.Edits = change.Narrower
	}
	// Siblings propose the same rule, which their template needs only once.
	change.Edits = slices.DeleteFunc(slices.Clone(change.Edits), func(edit object.Edit) bool {
		items, _ := d.Model.Doc(change.Key).ValueAt(edit.Path).Data.([]any)
		isThere := slices.ContainsFunc(items, func(item any) bool { return object.Equal(item, edit.Value) })
		return change.Layer == checks.Owned && edit.Verb == object.Append && isThere
	})
	if within == thisAppAlone && change.Key == d.App && change.Layer == checks.Owned {
		return lift.Alone(d, change.Edits...)
	}
	return lift.Change(d, change)
}

// intentOf returns what a user who picks a proposal for these findings is asking for.
func intentOf(proposal checks.Proposal, targets []checks.Finding) harm.Intent {
	intent := harm.Intent{
		Overwrites: map[object.Key][]drift.Cause{},
		Release:    proposal.Releases,
		KeepsGit:   proposal.Role == checks.KeepGit,
		// A user who wrote a rule into the template wants it repaired for all that the template generates.
		Siblings: proposal.Role == checks.Repair,
	}
	for _, target := range targets {
		intent.Codes = append(intent.Codes, target.Code)
		if proposal.Sync != nil {
			key := target.Subject.Key
			intent.Overwrites[key] = append(intent.Overwrites[key], drift.Cause(target.Code.Name))
		}
	}
	return intent
}
