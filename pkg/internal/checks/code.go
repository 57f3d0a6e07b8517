package checks

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Family groups codes in the catalogue.
type Family string

// The families.
const (
	DeadRules       Family = "A rule does nothing"
	HarmfulRules    Family = "A rule does harm"
	Options         Family = "Options and keys"
	Differences     Family = "Why a field differs"
	Resources       Family = "Whole resources"
	Hidden          Family = "What a diff does not show"
	NoEffect        Family = "Declared, with no effect"
	Syncs           Family = "Syncs"
	ApplicationSets Family = "ApplicationSets"
	Health          Family = "Health"
	Commits         Family = "Commits and pull requests"
	Access          Family = "Permissions"
	Upgrades        Family = "Upgrades"
	Watching        Family = "Watching"
	Unworkable      Family = "Manifests that cannot work"
)

// Families lists the families in the order of the catalogue.
var Families = []Family{
	DeadRules, HarmfulRules, Options, Differences, Resources, Hidden, NoEffect, Syncs, ApplicationSets, Health, Commits,
	Access, Upgrades, Watching, Unworkable,
}

// Configuration reports whether the family is about how an Application is configured, rather than about its state.
// The check command reports these families, and the codes that have the trait Configuration.
func (f Family) Configuration() bool {
	return slices.Contains([]Family{DeadRules, HarmfulRules, Options, NoEffect, ApplicationSets, Unworkable}, f)
}

// Code is one kind of finding: its documentation, and its traits. Other packages select findings by trait and never
// by name, so that everything about a code is declared beside its check.
type Code struct {
	Name        string
	Family      Family
	Severity    report.Severity
	Summary     string
	Explanation string

	// These traits decide how a finding is printed.

	// Pause is set when the finding is about a pause of automated sync, which the resume command ends.
	Pause bool
	// RevertedEdit is set when the finding is about an edit that was undone, which a pause might have kept.
	RevertedEdit bool
	// ExplainsAutoSync lists the states of automated sync for which the finding gives the reason.
	ExplainsAutoSync []report.AutoSyncState

	// These traits decide how a fix is judged.

	// Historical is set when the finding is about the last operation, which no fix can change.
	Historical bool
	// Harmful is set when a fix that causes this finding counts as destructive.
	Harmful bool

	// These traits decide which commands report a finding.

	// Configuration is set when the check command reports the finding, although its family is about state.
	Configuration bool
	// SyncRisk is set when the finding warns of what the next sync does. The impact command reports it.
	SyncRisk bool
	// MergeRisk is set when the finding warns of pruning that the preview of a merge does not otherwise describe.
	MergeRisk bool
	// AboutCheckout is set when the finding is about the user's checkout. Each command that points into it reports it.
	AboutCheckout bool
	// CauseUnknown is set when the finding names no cause. A trace of a commit already says as much, and omits it.
	CauseUnknown bool
	// SupersededByWatch is set when --watch sees the same event in more detail, and reports that instead.
	SupersededByWatch bool

	// These traits decide which finding the verdict on an Application quotes.

	// BreaksComparison is set when the fault can make the sync status Unknown.
	BreaksComparison bool
	// StopsGeneration is set when an ApplicationSet does not give the Applications that it is meant to.
	StopsGeneration bool
	// BlocksDeletion is set when the finding is about a deletion that does not finish.
	BlocksDeletion bool
	// BlocksNewRevision is set when a sync that does not end keeps the latest revision from being applied.
	BlocksNewRevision bool
	// RefusesObject is set when a sync fails on a manifest, whatever the health of its object.
	RefusesObject bool
	// SyncWaits is set when a sync waits for a resource, a hook or an approval.
	SyncWaits bool
	// HiddenDifference is set when a sync changes a field that Argo CD's diff does not show.
	HiddenDifference bool
	// PastRevert is set when the finding is about a revert that the last operation has finished.
	PastRevert bool
}

// At starts a finding with this code and its usual severity.
func (c *Code) At(subject Subject, format string, args ...any) Finding {
	return Finding{
		Code:        c,
		Severity:    c.Severity,
		Subject:     subject,
		Message:     fmt.Sprintf(format, args...),
		Fingerprint: subject.Path.Pointer(),
	}
}

// Explains reports whether the code is the one for any of these causes of a difference.
func (c *Code) Explains(causes ...drift.Cause) bool {
	return slices.Contains(causes, drift.Cause(c.Name))
}
