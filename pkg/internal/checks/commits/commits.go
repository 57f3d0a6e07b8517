// Package commits finds what a merge would break, and what keeps a merged commit from running.
package commits

import "github.com/argo-why/kubectl-argo-why/pkg/internal/checks"

// Checks lists the family.
var Checks = []checks.Check{}
