// Package harmfulrules finds ignore rules that hide too much, or do not protect what they hide.
package harmfulrules

import "github.com/argo-why/kubectl-argo-why/pkg/internal/checks"

// Checks lists the family.
var Checks = []checks.Check{
	ruleBreadth,
	respectOption,
	repeatedRules,
}
