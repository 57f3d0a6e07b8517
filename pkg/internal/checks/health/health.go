// Package health finds why an Application is not Healthy, or cannot be deleted.
package health

import "github.com/argo-why/kubectl-argo-why/pkg/internal/checks"

// Checks lists the family.
var Checks = []checks.Check{}
