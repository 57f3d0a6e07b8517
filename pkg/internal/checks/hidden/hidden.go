// Package hidden finds what no diff shows: what a sync erases, and what of Git never lands.
package hidden

import "github.com/argo-why/kubectl-argo-why/pkg/internal/checks"

// Checks lists the family.
var Checks = checks.WithNeeds([]checks.Check{
	erasedFields,
	midRelease,
	leftBehindFields,
	repeatedResources,
	unsyncedHooks,
	dataInHooks,
}, checks.NeedsStatus, checks.NeedsUndeletedApp)
