package fix

import (
	"errors"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/forecast"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Preferences are the choices that only the user can make.
type Preferences struct {
	// Keep is "git", "live" or "".
	Keep        string
	Destructive bool
	// Wanted says whether a finding is to be fixed at all.
	Wanted func(*analysis.App, checks.Finding) bool
}

// Deferred is a finding that a plan leaves.
type Deferred struct {
	App     *analysis.App
	Finding checks.Finding
	Reason  string
}

const (
	needsKeep        = "only you can say which value is right: --keep git syncs it away, and --keep live puts it in Git"
	needsDestructive = "the fix deletes something; pass --destructive to plan it"
)

// Flag names the flag without which the plan holds the finding's fix back, or is "".
func (s Deferred) Flag() string {
	return map[string]string{needsKeep: "--keep", needsDestructive: "--destructive"}[s.Reason]
}

// Plan is fixes in order, each computed on the result of those before it.
type Plan struct {
	Fixes    []report.Fix
	Deferred []Deferred

	Preferences
	model *analysis.Model
}

// NewPlan clears what it can of these Applications' warnings and errors.
func NewPlan(model *analysis.Model, apps []object.Key, preferences Preferences) *Plan {
	plan := &Plan{Preferences: preferences, model: model}
	appPlans := make([]*appPlan, len(apps))
	for i, key := range apps {
		appPlans[i] = &appPlan{plan: plan, key: key, first: NewBaseline(model.Analyze(key)).Findings}
	}
	// All repairs come first: one in a template may clear findings in every Application.
	for _, phase := range []func(*appPlan){(*appPlan).repair, (*appPlan).fixRest, (*appPlan).sync, (*appPlan).
		deferRest} {
		for _, v := range appPlans {
			if slices.ContainsFunc(v.first, checks.Finding.IsProblem) {
				phase(v)
			}
		}
	}
	return plan
}

// appPlan is the plan's work on one Application.
type appPlan struct {
	plan *Plan
	key  object.Key
	// first holds the findings before any fix; settled, those whose fix a trial cannot show to work.
	first, settled []checks.Finding
	failures       []Deferred
}

func (v *appPlan) openFindings() (Baseline, []checks.Finding) {
	baseline := NewBaseline(v.plan.model.Analyze(v.key))
	return baseline, slices.DeleteFunc(slices.Clone(baseline.Findings), func(f checks.Finding) bool {
		return !f.IsProblem() || !v.plan.Wanted(baseline.App, f) || slices.ContainsFunc(v.settled, f.Same)
	})
}

// refusal says why the user's preferences rule a proposal out, or "".
func (p Preferences) refusal(proposal checks.Proposal) string {
	switch {
	case proposal.Role == checks.KeepGit && p.Keep == "", proposal.Role == checks.KeepLive && p.Keep == "":
		return needsKeep
	case proposal.Role == checks.KeepGit && p.Keep != "git", proposal.Role == checks.KeepLive && p.Keep != "live":
		return "--keep " + p.Keep + " rules out the sync that would clear it"
	case proposal.Role == checks.Choice:
		return "the way out is your choice; explain shows the alternatives"
	case proposal.Destructive && !p.Destructive:
		return needsDestructive
	}
	return ""
}

func (v *appPlan) repair()  { v.apply(func(p checks.Proposal) bool { return p.Role == checks.Repair }) }
func (v *appPlan) fixRest() { v.apply(func(p checks.Proposal) bool { return p.Role != checks.Repair }) }

// apply takes, finding by finding, the best proposal without a sync that can be run.
func (v *appPlan) apply(inPhase func(checks.Proposal) bool) {
	var tried []checks.Finding
	for {
		baseline, open := v.openFindings()
		at := slices.IndexFunc(open, func(f checks.Finding) bool {
			return v.original(f) && !slices.ContainsFunc(tried, f.Same)
		})
		if at < 0 {
			return
		}
		tried = append(tried, open[at])
		for _, proposal := range open[at].Fixes {
			if proposal.Sync == nil && inPhase(proposal) && v.plan.refusal(proposal) == "" &&
				v.take(baseline, proposal, open[at]) {
				break
			}
		}
	}
}

// original keeps the plan to the findings that it was asked about. New ones are cautions.
func (v *appPlan) original(f checks.Finding) bool {
	return slices.ContainsFunc(v.first, func(first checks.Finding) bool {
		return first.Code == f.Code && first.Subject.Key == f.Subject.Key
	})
}

func (v *appPlan) take(baseline Baseline, proposal checks.Proposal, findings ...checks.Finding) bool {
	simulation, err := baseline.Try(proposal, findings...)
	if err == nil {
		err = simulation.Blocker
	}
	if err == nil && simulation.Fix.Destructive && !v.plan.Destructive {
		err = errors.New(needsDestructive)
	}
	if err != nil {
		for _, finding := range findings {
			v.failures = append(v.failures, Deferred{Finding: finding, Reason: err.Error()})
		}
		return false
	}
	v.plan.Fixes, v.plan.model = append(v.plan.Fixes, simulation.Fix), simulation.Model
	if !simulation.Fix.Simulated {
		v.settled = append(v.settled, findings...)
	}
	return true
}

// sync joins every sync that is wanted into one, since an Application runs one operation at a time.
func (v *appPlan) sync() {
	baseline, open := v.openFindings()
	var chosen []checks.Proposal
	var findings []checks.Finding
	for _, finding := range open {
		at := slices.IndexFunc(finding.Fixes, func(p checks.Proposal) bool {
			return p.Sync != nil && v.plan.refusal(p) == ""
		})
		if at >= 0 && v.original(finding) {
			chosen, findings = append(chosen, finding.Fixes[at]), append(findings, finding)
		}
	}
	for _, failure := range open {
		if failure.Code.Family != checks.Syncs || failure.Severity != report.Error ||
			slices.ContainsFunc(findings, failure.Same) {
			continue
		}
		for i := len(chosen) - 1; i >= 0; i-- {
			if keys := chosen[i].Sync.Resources; len(keys) == 0 || failure.Subject.Key == v.key ||
				slices.Contains(keys, failure.Subject.Key) {
				v.failures = append(v.failures, Deferred{
					Finding: findings[i], Reason: "a sync would meet " + failure.Code.Name + " again",
				})
				chosen, findings = slices.Delete(chosen, i, i+1), slices.Delete(findings, i, i+1)
			}
		}
	}
	if len(chosen) > 0 {
		v.take(baseline, joined(baseline.App, chosen), findings...)
	}
}

func joined(app *analysis.App, proposals []checks.Proposal) checks.Proposal {
	all := checks.Proposal{Sync: &checks.Sync{}}
	var titles []string
	whole := slices.ContainsFunc(proposals, func(p checks.Proposal) bool { return len(p.Sync.Resources) == 0 })
	for _, p := range proposals {
		if !slices.Contains(titles, p.Title) {
			all.Changes, all.Cautions = append(all.Changes, p.Changes...), append(all.Cautions, p.Cautions...)
			titles = append(titles, p.Title)
		}
		all.Sync.Resources, all.Sync.Prune = append(all.Sync.Resources, p.Sync.Resources...), all.Sync.Prune ||
			p.Sync.Prune
		all.Destructive, all.Unverifiable = all.Destructive || p.Destructive, all.Unverifiable || p.Unverifiable
	}
	if whole && all.Sync.Prune {
		// A full sync with pruning would also delete objects that no finding chose.
		for _, resource := range app.Resources {
			if resource.Target != nil {
				all.Sync.Resources = append(all.Sync.Resources, resource.Key)
			}
		}
	} else if whole {
		all.Sync.Resources = nil
	}
	slices.SortFunc(all.Sync.Resources, object.Key.Compare)
	all.Sync.Resources, all.Title = slices.Compact(all.Sync.Resources), strings.Join(titles, "; ")
	return all
}

func (v *appPlan) deferRest() {
	baseline, open := v.openFindings()
	for _, finding := range open {
		v.plan.Deferred = append(v.plan.Deferred, Deferred{baseline.App, finding, v.reason(baseline.App, finding)})
	}
}

func (v *appPlan) reason(app *analysis.App, finding checks.Finding) string {
	if at := slices.IndexFunc(v.failures, func(s Deferred) bool { return s.Finding.Same(finding) }); at >= 0 {
		return v.failures[at].Reason
	}
	if !v.original(finding) {
		return "it appears once the plan is applied; run fix again then"
	}
	// A choice is the least telling reason, so it comes last.
	for _, choice := range []bool{false, true} {
		for _, proposal := range finding.Fixes {
			if refusal := v.plan.refusal(proposal); refusal != "" && (proposal.Role == checks.Choice) == choice {
				return refusal
			}
		}
	}
	if family := finding.Code.Family; (family == checks.Differences || family == checks.Resources) &&
		(app.Forecast.Next != forecast.NoSync || app.HasOperation()) {
		return "it has no patch, and Argo CD is syncing or about to: " + finding.Message
	}
	return "it has no patch: " + finding.Message
}
