// Package unworkable finds Applications and ApplicationSets that cannot work as they are written.
package unworkable

import "github.com/argo-why/kubectl-argo-why/pkg/internal/checks"

// Checks lists the family.
var Checks = []checks.Check{}
