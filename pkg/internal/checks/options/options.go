// Package options finds sync options and keys that Argo CD does not read, or that conflict.
package options

import "github.com/argo-why/kubectl-argo-why/pkg/internal/checks"

// Checks lists the family.
var Checks = []checks.Check{
	optionSpelling,
	optionConflicts,
	droppedOptions,
	applicationKeys,
	setKeys,
}
