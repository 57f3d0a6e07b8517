// Package watching finds what only shows over time: reverts, fights and refresh storms.
package watching

import "github.com/argo-why/kubectl-argo-why/pkg/internal/checks"

// Checks lists the family.
var Checks = []checks.Check{}
