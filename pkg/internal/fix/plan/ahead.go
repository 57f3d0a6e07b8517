package plan

import (
	"cmp"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/steps"
)

// NewAhead plans fixes for findings about an event that is still to come, such as an upgrade. findingsOf plays that
// event on a model. A fix is taken if it does no harm today, and the finding then no longer appears.
func NewAhead(model *analysis.Model, findingsOf func(*analysis.Model) []checks.Finding, preferences Preferences) *Plan {
	p := &Plan{Preferences: preferences, model: model}
	type identity struct {
		checks.ID
		message string
	}
	identify := func(f checks.Finding) identity { return identity{f.ID(), f.Message} }
	left := map[identity]Deferred{}
	open := findingsOf(model)
	for i := 0; i < len(open); i++ {
		finding := open[i]
		if _, tried := left[identify(finding)]; tried {
			continue
		}
		result, failure := p.tryAhead(finding)
		if result.Model != nil {
			after := findingsOf(result.Model)
			if countLike(after, finding) < countLike(open, finding) {
				p.Fixes = append(p.Fixes, result.Fix)
				p.model = result.Model
				open = after
				i = -1
				continue
			}
			failure = Deferred{why: fails, err: errIneffective}
		}
		left[identify(finding)] = failure
	}
	for _, finding := range open {
		deferred := left[identify(finding)]
		deferred.App = finding.App
		deferred.Finding = finding
		p.Deferred = append(p.Deferred, deferred)
	}
	return p
}

func countLike(findings []checks.Finding, like checks.Finding) (count int) {
	for _, finding := range findings {
		if finding.ID() == like.ID() && finding.Message == like.Message {
			count++
		}
	}
	return count
}

// tryAhead plays a finding's first proposal. Without a model in the result, the second says why it is not taken.
func (p *Plan) tryAhead(finding checks.Finding) (steps.Simulation, Deferred) {
	switch {
	case !p.covers(finding):
		return steps.Simulation{}, Deferred{why: notAskedFor}
	case len(finding.Fixes) == 0:
		return steps.Simulation{}, Deferred{why: noPatch}
	}
	if why, refused := p.refusal(finding.Fixes[0]); refused {
		return steps.Simulation{}, Deferred{why: why}
	}
	key := finding.Fixes[0].Changes[0].Key
	if finding.App != nil {
		key = finding.App.Key
	}
	result, err := NewBaseline(p.model, key).Try(finding.Fixes[0])
	switch err = cmp.Or(err, result.Blocker); {
	case err != nil:
		return steps.Simulation{}, Deferred{why: fails, err: err}
	case result.Fix.Destructive && !p.Destructive:
		return steps.Simulation{}, Deferred{why: needsDestructive, harms: result.Harms}
	}
	return result, Deferred{}
}
