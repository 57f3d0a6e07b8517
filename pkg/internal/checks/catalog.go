package checks

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
)

// all lists every check. Rule checks run in this order, each on the repairs of those before it.
var all = []Check{
	ruleKind, ruleName, rulePointers, ruleIndexes, ruleJQ, ruleManagers, ruleLayer, ruleUnused, settingsKeys,
	ruleBreadth, respectOption, repeatedRules,
	optionSpelling, optionConflicts, droppedOptions, applicationKeys, setKeys,
	foreignWrites, serverNoise, sourceChanges, unexplainedDrift,
	missingResources, trackingMarks, pruning, pruneRisks,
	selfHealing, waitingSync, failedSync, failedComparison, checkoutStep,
	setExceptions, setPolicy, pauses,
}

// Codes lists every code, by family.
func Codes() []*Code {
	var codes []*Code
	for _, check := range all {
		for _, code := range check.Codes {
			if !slices.Contains(codes, code) {
				codes = append(codes, code)
			}
		}
	}
	return codes
}

// OfApp runs the checks on one Application. With global set, it reviews the rules of argocd-cm too.
func OfApp(app *analysis.App, global bool) []Finding {
	var found []Finding
	for _, rule := range app.Rules {
		if global || !rule.Global() {
			found = append(found, reviewRule(app, rule, all)...)
		}
	}
	for _, check := range all {
		if check.App != nil && (!app.World.Offline() || check.Codes[0].Family.Configuration()) {
			found = append(found, check.App(app)...)
		}
	}
	return oneCauseEach(found)
}

const meantToBeIgnored = "a dead rule was meant to ignore this field; once that is mended, the edit no longer makes the Application OutOfSync"

// oneCauseEach keeps a dead rule from also being reported by its symptoms, and from being answered
// with a second rule beside it.
func oneCauseEach(found []Finding) []Finding {
	for _, dead := range slices.Clone(found) {
		if dead.Code.Family != DeadRules || !dead.Alarming() {
			continue
		}
		found = slices.DeleteFunc(found, func(f Finding) bool { return f.Code == respectWithoutEffect })
		for i, f := range found {
			hidden := slices.ContainsFunc(dead.wouldHide, func(s Subject) bool { return s.Key == f.Subject.Key && s.Path.Equal(f.Subject.Path) })
			if hidden && (f.Code == autoscaled || f.Code == otherController || f.Code == unstableRender) && len(f.Fixes) > 0 && f.Fixes[0].Role != Repair {
				found[i].Fixes = slices.Insert(slices.Clone(f.Fixes), 0, dead.Fixes[0])
			}
			if hidden && f.Code == manualEdit && !slices.Contains(f.Notes, meantToBeIgnored) {
				found[i] = f.note(meantToBeIgnored)
			}
		}
	}
	return found
}

// OfSet runs the checks on an ApplicationSet itself.
func OfSet(world *analysis.World, set *argo.Set) []Finding {
	var found []Finding
	for _, check := range all {
		if check.Set != nil {
			found = append(found, check.Set(world, set)...)
		}
	}
	return found
}

// OfInstall runs the checks on argocd-cm.
func OfInstall(world *analysis.World, install *argo.Install) []Finding {
	var found []Finding
	for _, check := range all {
		if check.Install != nil {
			found = append(found, check.Install(world, install)...)
		}
	}
	return found
}

// OfFleet runs the checks that look across Applications.
func OfFleet(apps []*analysis.App) []Finding {
	var found []Finding
	for _, check := range all {
		if check.Fleet != nil {
			found = append(found, check.Fleet(apps)...)
		}
	}
	return found
}

// Around runs every check that bears on one Application.
func Around(app *analysis.App) []Finding {
	found := slices.Concat(OfApp(app, true), OfInstall(app.World, app.Install))
	if app.Set != nil {
		found = append(found, OfSet(app.World, app.Set)...)
	}
	return found
}
