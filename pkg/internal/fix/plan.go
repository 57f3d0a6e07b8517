package fix

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Preferences are the choices that only the user can make.
type Preferences struct {
	// Keep is "git", "live" or "".
	Keep        string
	Destructive bool
	// Only lists the codes to plan for. The others are deferred. It is empty for all.
	Only []string
	// Wanted says whether a finding is to be fixed at all.
	Wanted func(*analysis.App, checks.Finding) bool
	// Progress, if set, is told of each Application as its turn comes.
	Progress func(app object.Key, done, total int)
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
	var parts []*appPlan
	for _, key := range apps {
		part := &appPlan{
			plan: plan, key: key, asked: sets.New[kindOfFinding](), settled: sets.New[checks.ID](),
			failures: map[checks.ID]Deferred{},
		}
		for _, finding := range catalog.Related(model.Analyze(key)) {
			part.asked.Insert(kindOfFinding{finding.Code, finding.Subject.Key})
		}
		parts = append(parts, part)
	}
	// All repairs come first: one in a template may clear findings in every Application. A fix that did harm may do
	// none once others are in place, so the round is repeated while it gets anywhere.
	for planned := -1; planned < len(plan.Fixes); {
		planned = len(plan.Fixes)
		for _, phase := range []func(*appPlan){(*appPlan).repair, (*appPlan).fixRest, (*appPlan).sync} {
			for i, part := range parts {
				if plan.Progress != nil {
					plan.Progress(part.key, i, len(parts))
				}
				phase(part)
			}
		}
	}
	for _, part := range parts {
		part.deferRest()
	}
	return plan
}

// appPlan is the plan's work on one Application.
type appPlan struct {
	plan *Plan
	key  object.Key
	// asked holds the findings before any fix. New ones are cautions, and are left for the next plan.
	asked sets.Set[kindOfFinding]
	// settled holds those whose fix is planned, where no simulation can show it to work.
	settled  sets.Set[checks.ID]
	failures map[checks.ID]Deferred
}

type kindOfFinding struct {
	code    *checks.Code
	subject object.Key
}

func (a *appPlan) wasAsked(f checks.Finding) bool {
	return a.asked.Has(kindOfFinding{f.Code, f.Subject.Key})
}

func (a *appPlan) openFindings() (Baseline, []checks.Finding) {
	if a.plan.model.App(a.key) == nil {
		return Baseline{}, nil
	}
	baseline := NewBaseline(a.plan.model.Analyze(a.key))
	return baseline, slices.DeleteFunc(slices.Clone(baseline.Findings), func(f checks.Finding) bool {
		return !f.IsProblem() || !a.plan.Wanted(baseline.App, f) || a.settled.Has(f.ID())
	})
}

func (p Preferences) covers(finding checks.Finding) bool {
	return len(p.Only) == 0 || slices.Contains(p.Only, finding.Code.Name)
}

// sides gives the value of --keep that a role needs.
var sides = map[checks.Role]string{checks.KeepGit: "git", checks.KeepLive: "live"}

// refusal says why the user's preferences rule a proposal out.
func (p Preferences) refusal(proposal checks.Proposal) (why Why, refused bool) {
	side := sides[proposal.Role]
	switch {
	case side != "" && p.Keep == "":
		return NeedsKeep, true
	case side != "" && p.Keep != side:
		return OtherSideKept, true
	case proposal.Role == checks.Choice:
		return NeedsChoice, true
	}
	return NeedsDestructive, proposal.Destructive && !p.Destructive
}

// allowed returns the findings that were asked about, each with only those proposals that pass a test and the
// preferences.
func (a *appPlan) allowed(open []checks.Finding, test func(checks.Proposal) bool) (found []checks.Finding) {
	for _, finding := range open {
		finding.Fixes = slices.DeleteFunc(slices.Clone(finding.Fixes), func(p checks.Proposal) bool {
			_, refused := a.plan.refusal(p)
			return refused || !test(p)
		})
		if len(finding.Fixes) > 0 && a.wasAsked(finding) && a.plan.covers(finding) {
			found = append(found, finding)
		}
	}
	return found
}

func (a *appPlan) repair() {
	a.fixEach(func(p checks.Proposal) bool { return p.Sync == nil && p.Role == checks.Repair })
}

func (a *appPlan) fixRest() {
	a.fixEach(func(p checks.Proposal) bool { return p.Sync == nil && p.Role != checks.Repair })
	// Edits in Git that each did harm, by starting a sync over the others, may be safe as one commit.
	baseline, open := a.openFindings()
	if inGit := a.allowed(open, editsGit); len(inGit) > 1 {
		a.take(baseline, 0, inGit, false)
	}
}

func editsGit(p checks.Proposal) bool {
	return p.Sync == nil && slices.ContainsFunc(p.Changes, func(c checks.Change) bool {
		return c.Layer == checks.InGit
	})
}

// fixEach takes, finding by finding, the best proposal that can be run. Many like findings are taken as one.
func (a *appPlan) fixEach(inPhase func(checks.Proposal) bool) {
	tried := sets.New[checks.ID]()
	baseline, open := a.openFindings()
	for {
		groups := GroupAlike(slices.DeleteFunc(a.allowed(open, inPhase), func(f checks.Finding) bool {
			return tried.Has(f.ID())
		}))
		if len(groups) == 0 {
			return
		}
		group := groups[0]
		taken := len(group) > fewAlike && a.takeBest(baseline, group)
		if !taken && len(group) <= mostWrittenOut {
			group = group[:1]
			taken = a.takeBest(baseline, group)
		}
		for _, finding := range group {
			tried.Insert(finding.ID())
		}
		if taken {
			baseline, open = a.openFindings()
		}
	}
}

// takeBest prefers any proposal that does no harm to one that does.
func (a *appPlan) takeBest(baseline Baseline, group Alike) bool {
	for _, harmful := range slices.Compact([]bool{false, a.plan.Destructive}) {
		for n := range group[0].Fixes {
			if a.take(baseline, n, group, harmful) {
				return true
			}
		}
	}
	return false
}

// take plans the nth proposal of each finding, as one fix.
func (a *appPlan) take(baseline Baseline, n int, findings []checks.Finding, harmful bool) bool {
	proposals := make([]checks.Proposal, len(findings))
	for i, finding := range findings {
		proposals[i] = finding.Fixes[n]
	}
	result, err := baseline.Try(join(baseline.App, proposals), findings...)
	failure := Deferred{Why: Fails, Err: cmp.Or(err, result.Blocker)}
	if failure.Err == nil && result.Fix.Destructive && !harmful {
		failure = Deferred{Why: NeedsDestructive, harms: result.harms}
	} else if failure.Err == nil {
		a.plan.Fixes, a.plan.model = append(a.plan.Fixes, result.Fix), result.Model
		clear(a.failures)
		for _, finding := range findings {
			a.settled.Insert(finding.ID())
		}
		return true
	}
	for _, finding := range findings {
		if _, failed := a.failures[finding.ID()]; !failed {
			a.failures[finding.ID()] = failure
		}
	}
	return false
}

// sync joins every sync that is wanted into one. Where that fails, it leaves out the objects that cannot be synced.
func (a *appPlan) sync() {
	baseline, open := a.openFindings()
	wanted := a.allowed(open, func(p checks.Proposal) bool { return p.Sync != nil })
	for _, failure := range open {
		if failure.Code.Family != checks.Syncs || failure.Severity != report.Error ||
			slices.ContainsFunc(wanted, func(f checks.Finding) bool { return f.ID() == failure.ID() }) {
			continue
		}
		wanted = slices.DeleteFunc(wanted, func(f checks.Finding) bool {
			keys := f.Fixes[0].Sync.Resources
			meets := len(keys) == 0 || failure.Subject.Key == a.key || slices.Contains(keys, failure.Subject.Key)
			if meets {
				a.failures[f.ID()] = Deferred{
					Why: Fails, Err: fmt.Errorf("a sync would meet %s again", failure.Code.Name),
				}
			}
			return meets
		})
	}
	if len(wanted) == 0 || a.take(baseline, 0, wanted, a.plan.Destructive) || len(wanted) == 1 ||
		len(wanted) > mostWrittenOut {
		return
	}
	safe := slices.DeleteFunc(slices.Clone(wanted), func(f checks.Finding) bool {
		alone, err := baseline.Try(f.Fixes[0], f)
		return err != nil || alone.Blocker != nil || (alone.Fix.Destructive && !a.plan.Destructive)
	})
	if len(safe) > 0 {
		a.take(baseline, 0, safe, a.plan.Destructive)
	}
}
