package wording

import (
	"cmp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Unchanged opens every plan. Commands such as fix and pause sound as if they acted, and they do not.
const Unchanged = "Nothing has been changed yet."

// PlanSummary is the first sentence or two of a plan.
func PlanSummary(r *report.Report) string { return Join(" ", Unchanged, r.Summary) }

// AllSteps returns the steps of several fixes, in order.
func AllSteps(fixes []report.Fix) []report.Step {
	var steps []report.Step
	for _, fix := range fixes {
		steps = append(steps, fix.Steps...)
	}
	return steps
}

// IsManual reports whether a step must be done by hand, because it has neither a command nor a diff.
func IsManual(step report.Step) bool { return step.Command == "" && step.Diff == "" }

// StartsSync reports whether a patch operation requests a sync of an Application.
func StartsSync(op report.Operation) bool { return op.Op == "add" && op.Path == "/operation" }

// Edits puts a step's patch into words, for a person who must make the change by hand.
func Edits(step report.Step) []string {
	var edits []string
	for _, op := range step.Patch {
		if op.Op != "test" {
			edits = append(edits, edit(op))
		}
	}
	return edits
}

func edit(op report.Operation) string {
	list, appends := strings.CutSuffix(op.Path, "/-")
	path := object.FromPointer(op.Path)
	isListItem := len(path) > 0 && path[len(path)-1].InList
	switch {
	case op.Op == "remove":
		return "remove " + path.String()
	case op.Op == "add" && appends:
		return "append to " + JQPath(list) + ": " + Value(op.Value)
	case op.Op == "add" && isListItem:
		return "insert at " + path.String() + ": " + Value(op.Value)
	default:
		return "set " + path.String() + " to " + Value(op.Value)
	}
}

// Cautions returns a fix's cautions, with one more if it is destructive and one if it was not simulated.
func Cautions(fix report.Fix) []string {
	var cautions []string
	switch {
	case fix.Destructive && len(fix.Cautions) > 0:
		cautions = append(cautions, "destructive, for the reasons below")
	case fix.Destructive:
		cautions = append(cautions, "destructive: this can delete objects, or lose live values")
	}
	cautions = append(cautions, fix.Cautions...)
	edits := slices.ContainsFunc(fix.Steps, func(step report.Step) bool {
		return len(step.Patch) > 0 || len(step.Preconditions) > 0 || step.Command == ""
	})
	if !fix.Simulated && edits {
		cautions = append(cautions, "not all of its effect could be computed in advance")
	}
	return cautions
}

// FixKey identifies a fix, so that one that several findings share is printed once.
func FixKey(fix report.Fix) string { return fix.Title + object.JSON(fix.Steps) }

// Deferred says which finding a plan does not fix, and why.
func Deferred(deferred report.Deferred) string {
	finding := Join(" ", deferred.Code, Bracketed(FieldName(deferred.Subject)))
	return Join(": ", finding, deferred.Reason)
}

// WorkTree says where a step's diff applies. A diff against a downloaded repository has no checkout of the user's.
func WorkTree(step report.Step) string {
	return cmp.Or(step.Checkout, "a clone of "+step.Target.RepoURL)
}
