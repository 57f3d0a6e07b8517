// Package checks defines codes, checks, findings and proposals. Its subpackages hold the checks, one for each family
// of codes, and package catalog runs them.
//
// A check reports and proposes. It never prints, and package fix decides which layer a change belongs in.
package checks

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/preview"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/progress"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/rbac"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

// Check raises some codes. Exactly one of its functions is set, and that function's arguments declare what the check
// looks at. The driver skips a check when a question does not supply those, or when one of Needs is not met.
type Check struct {
	Codes []*Code
	Needs []Need

	// App looks at an Application and its objects.
	App func(*analysis.App) []Finding
	// Rule looks at one ignore rule of an Application.
	Rule func(*analysis.App, ignorediff.Rule) []Finding
	// ApplicationSet looks at an ApplicationSet.
	ApplicationSet func(*analysis.Model, *argocd.ApplicationSet) []Finding
	// Install looks at argocd-cm.
	Install func(*analysis.Model, *argocd.Install) []Finding
	// Fleet looks across Applications.
	Fleet func([]*analysis.App) []Finding
	// Merge looks at the preview of a merge.
	Merge func(*preview.Preview) []Finding
	// BrokenFiles looks at the files of Applications that a merge leaves unreadable.
	BrokenFiles func([]manifests.Problem) []Finding
	// Commit looks at how far a commit has got in each Application that it touches.
	Commit func([]*progress.Progress) []Finding
	// Upgrade looks at what another release of Argo CD or of Kubernetes changes.
	Upgrade func(*upgrade.Upgrade) []Finding
	// Denial looks at a permission on an Application that Argo CD does not give.
	Denial func(*analysis.App, rbac.Verdict) []Finding
}

// Need is a condition without which a check has nothing to say.
type Need int

const (
	// NeedsStatus is met when Applications have a status. Those that are read from files have none.
	NeedsStatus Need = iota
	// NeedsFiles is met when the manifests are read from files, with -f.
	NeedsFiles
	// NeedsCheckout is met when there is a checkout of a repository.
	NeedsCheckout
	// NeedsWatch is met at the end of --watch.
	NeedsWatch
	// NeedsGeneratedApp is met when an ApplicationSet generates the Application.
	NeedsGeneratedApp
	// NeedsSearch is met when the user asks about a few Applications. The checks that have it render or read more than
	// the answer would otherwise take, which is too slow for a fleet, and for each fix that is tried.
	NeedsSearch
	// NeedsUndeletedApp is met unless the Application is being deleted. Its objects are then meant to go, so their
	// absence or health is no fault.
	NeedsUndeletedApp
	// NeedsPolicy is met when argocd-rbac-cm was read, and the question is about the whole install.
	NeedsPolicy
)

// WithNeeds returns the checks with further needs, for a family whose checks all have them.
func WithNeeds(family []Check, needs ...Need) []Check {
	family = slices.Clone(family)
	for i := range family {
		family[i].Needs = slices.Concat(family[i].Needs, needs)
	}
	return family
}
