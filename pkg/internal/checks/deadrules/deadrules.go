// Package deadrules finds ignore rules and argocd-cm keys that do nothing.
package deadrules

import "github.com/argo-why/kubectl-argo-why/pkg/internal/checks"

// Checks lists the family. The steps of a review run in order, each on the repairs of those before it.
var Checks = []checks.Check{
	reviewCheck(ruleKind, ruleName, rulePointers, ruleIndexes, ruleJQ, ruleManagers, ruleLayer, ruleUnused),
	settingsKeys,
}
