// Package catalog lists every check, and has the one driver that runs them.
package catalog

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/preview"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/progress"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/rbac"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/access"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/appsets"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/commits"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/deadrules"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/differences"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/harmfulrules"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/health"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/hidden"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/noeffect"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/options"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/resources"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/syncs"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/unworkable"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/upgrades"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/watching"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

var all = slices.Concat(
	deadrules.Checks, harmfulrules.Checks, options.Checks, differences.Checks, resources.Checks, hidden.Checks,
	noeffect.Checks, syncs.Checks, appsets.Checks, health.Checks, commits.Checks, watching.Checks,
	unworkable.Checks, access.Checks, upgrades.Checks,
)

// Codes lists every code, by family.
func Codes() []*checks.Code {
	var codes []*checks.Code
	for _, check := range all {
		for _, code := range check.Codes {
			if !slices.Contains(codes, code) {
				codes = append(codes, code)
			}
		}
	}
	return codes
}

// Input is what the checks are to look at. Model is required, and any other field may be absent.
type Input struct {
	Model *analysis.Model
	App   *analysis.App
	// GlobalRules includes the ignore rules of argocd-cm among those of App that are reviewed.
	GlobalRules bool
	// Search includes the checks that have checks.NeedsSearch.
	Search      bool
	Set         *argocd.ApplicationSet
	Install     *argocd.Install
	Fleet       []*analysis.App
	Merge       *preview.Preview
	BrokenFiles []manifests.Problem
	Commit      []*progress.Progress
	Upgrade     *upgrade.Upgrade
	// Policy includes the checks that have checks.NeedsPolicy.
	Policy bool
	// Denied is the Application that Denial is about.
	Denied *analysis.App
	Denial rbac.Verdict
}

// Run runs every check whose input is present and whose needs are met. Findings about ignore rules come first, rule by
// rule, and the others follow in the order of the catalogue.
func Run(in Input) []checks.Finding {
	var found []checks.Finding
	for _, rule := range in.rules() {
		for _, check := range all {
			if check.Rule != nil && in.meets(check.Needs) {
				found = append(found, check.Rule(in.App, rule)...)
			}
		}
	}
	for _, check := range all {
		if in.meets(check.Needs) {
			found = append(found, in.run(check)...)
		}
	}
	return linkToDeadRules(noeffect.WithoutRepeats(found))
}

// OfApp runs the checks on one Application. With globalRules set, it reviews the rules of argocd-cm too.
func OfApp(app *analysis.App, globalRules bool) []checks.Finding {
	return Run(Input{Model: app.Model, App: app, GlobalRules: globalRules})
}

// Related runs the checks on an Application, on its argocd-cm and on its ApplicationSet.
func Related(app *analysis.App, search bool) []checks.Finding {
	return slices.Concat(
		Run(Input{Model: app.Model, App: app, GlobalRules: true, Search: search}),
		Run(Input{Model: app.Model, Install: app.Install}),
		Run(Input{Model: app.Model, Set: app.Set}),
	)
}

// rules returns the ignore rules to review.
func (in Input) rules() []ignorediff.Rule {
	if in.App == nil {
		return nil
	}
	if in.GlobalRules {
		return in.App.Rules
	}
	return slices.DeleteFunc(slices.Clone(in.App.Rules), ignorediff.Rule.Global)
}

// run calls a check's function, or does nothing if its argument is absent.
func (in Input) run(check checks.Check) []checks.Finding {
	switch {
	case check.App != nil && in.App != nil:
		return check.App(in.App)
	case check.ApplicationSet != nil && in.Set != nil:
		return check.ApplicationSet(in.Model, in.Set)
	case check.Install != nil && in.Install != nil:
		return check.Install(in.Model, in.Install)
	case check.Fleet != nil && len(in.Fleet) > 0:
		return check.Fleet(in.Fleet)
	case check.Merge != nil && in.Merge != nil:
		return check.Merge(in.Merge)
	case check.BrokenFiles != nil && len(in.BrokenFiles) > 0:
		return check.BrokenFiles(in.BrokenFiles)
	case check.Commit != nil && len(in.Commit) > 0:
		return check.Commit(in.Commit)
	case check.Upgrade != nil && in.Upgrade != nil:
		return check.Upgrade(in.Upgrade)
	case check.Denial != nil && in.Denied != nil:
		return check.Denial(in.Denied, in.Denial)
	}
	return nil
}

func (in Input) meets(needs []checks.Need) bool {
	for _, need := range needs {
		if !in.has(need) {
			return false
		}
	}
	return true
}

func (in Input) has(need checks.Need) bool {
	switch need {
	case checks.NeedsStatus:
		return in.Model.KnowsStatus()
	case checks.NeedsFiles:
		return in.Model.FileSet != nil
	case checks.NeedsCheckout:
		return len(in.Model.Checkouts) > 0
	case checks.NeedsWatch:
		return in.Model.Snapshot.Watch != nil
	case checks.NeedsGeneratedApp:
		return in.App != nil && in.App.Set != nil
	case checks.NeedsSearch:
		return in.Search
	case checks.NeedsPolicy:
		return in.Policy && in.Install != nil && in.Install.Policy != nil
	case checks.NeedsUndeletedApp:
		return in.App != nil && !in.App.Deleting()
	}
	return false
}
