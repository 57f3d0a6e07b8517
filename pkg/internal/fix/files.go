package fix

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/yamledit"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// InFile is the plan for one manifest that was read from a file.
type InFile struct {
	manifests.Document
	Fixes []report.Fix
}

// WithDiffs joins the fixes of many manifests that have the same title, and gives each file of a fix one diff. A
// diff applies to the result of those before it.
func WithDiffs(plans []InFile, checkouts []*checkout.Checkout) (fixes []report.Fix) {
	checkouts = slices.Clone(checkouts)
	// Each manifest's own fixes keep their order, since a later one counts on the positions that an earlier one leaves.
	for round := 0; ; round++ {
		plans = slices.DeleteFunc(plans, func(p InFile) bool { return len(p.Fixes) <= round })
		if len(plans) == 0 {
			return fixes
		}
		for _, alike := range inGroups(plans, func(p InFile) string { return p.Fixes[round].Title }) {
			joined := alike[0].Fixes[round]
			joined.Steps, joined.Affects, joined.Changes, joined.Cautions = nil, []string{},
				[]report.Change{}, []string{}
			for _, inFile := range inGroups(alike, func(p InFile) string { return p.File }) {
				steps, err := fileSteps(inFile, round, checkouts)
				if joined.Steps = append(joined.Steps, steps...); err != nil {
					joined.Cautions = append(joined.Cautions, fmt.Sprintf("there is no diff, because %v", err))
				}
			}
			for _, plan := range alike {
				fix := plan.Fixes[round]
				joined.Affects, joined.Changes = append(joined.Affects, fix.Affects...),
					append(joined.Changes, fix.Changes...)
				joined.Cautions = append(joined.Cautions, fix.Cautions...)
				joined.Simulated, joined.Destructive = joined.Simulated && fix.Simulated, joined.Destructive ||
					fix.Destructive
			}
			joined.Affects, joined.Cautions = distinct(joined.Affects), distinct(joined.Cautions)
			fixes = append(fixes, joined)
		}
	}
}

// inGroups keeps the order in which each key first appears.
func inGroups[T any](items []T, key func(T) string) (groups [][]T) {
	positions := map[string]int{}
	for _, item := range items {
		if _, seen := positions[key(item)]; !seen {
			positions[key(item)], groups = len(groups), append(groups, nil)
		}
		groups[positions[key(item)]] = append(groups[positions[key(item)]], item)
	}
	return groups
}

func distinct(texts []string) []string {
	seen := sets.New[string]()
	return slices.DeleteFunc(texts, func(text string) bool {
		defer seen.Insert(text)
		return seen.Has(text)
	})
}

// fileSteps returns one step with the file's diff or, where there can be none, the steps to take by hand.
func fileSteps(plans []InFile, round int, checkouts []*checkout.Checkout) (steps []report.Step, err error) {
	for _, plan := range plans {
		steps = append(steps, plan.Fixes[round].Steps...)
	}
	at, name := checkout.Holding(checkouts, plans[0].File)
	if at < 0 {
		return steps, errors.New("the file is in no Git checkout")
	}
	text, err := fs.ReadFile(checkouts[at].FS(), name)
	for _, plan := range plans {
		for _, step := range plan.Fixes[round].Steps {
			for _, operation := range step.Patch {
				if err == nil && operation.Op != "test" {
					text, err = yamledit.Apply(text, plan.Index, editOf(operation, plan.Within))
				}
			}
		}
	}
	if err != nil {
		return steps, fmt.Errorf("%s: %w", name, err)
	}
	diff, err := printableDiff(checkouts[at], name, text)
	if err != nil {
		return steps, err
	}
	checkouts[at] = checkouts[at].With(map[string][]byte{name: text})
	step := steps[0]
	if step.Checkout, step.Diff = checkouts[at].WorkTree(), diff; len(steps) > 1 {
		step.Patch = []report.Operation{} // it would be that of one manifest only
	}
	return []report.Step{step}, nil
}

// editOf undoes what operations did.
func editOf(operation report.Operation, within object.Path) object.Edit {
	var value any
	_ = kjson.Unmarshal(operation.Value, &value) // a removal has none
	switch path := within.Join(object.FromPointer(operation.Path)); {
	case operation.Op == "remove":
		return object.RemoveAt(path)
	case path.Last() == "-":
		return object.AppendTo(path.Parent(), value)
	default:
		return object.SetTo(path, value)
	}
}
