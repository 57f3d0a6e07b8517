package fix

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/draft"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/jsonpatch"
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

// WithDiffs joins the fixes of many manifests that have the same title, and gives each file of a fix one diff. A diff
// applies to the result of those before it.
func WithDiffs(plans []InFile, checkouts []*checkout.Checkout) (fixes []report.Fix) {
	checkouts = slices.Clone(checkouts)
	// Round n takes the nth fix of each manifest. A manifest's own fixes must keep their order, since a later one names
	// the list positions that an earlier one leaves.
	for round := 0; ; round++ {
		plans = slices.DeleteFunc(plans, func(p InFile) bool { return len(p.Fixes) <= round })
		if len(plans) == 0 {
			return fixes
		}
		for _, alike := range inGroups(plans, func(p InFile) string { return p.Fixes[round].Title }) {
			fixes = append(fixes, joinFixes(alike, round, checkouts))
		}
	}
}

// WithDiffOf gives a diff to each step of a fix that edits one of these manifests.
func WithDiffOf(
	files map[object.Key]manifests.Document, planned report.Fix, checkouts []*checkout.Checkout,
) report.Fix {
	var steps []report.Step
	for _, step := range planned.Steps {
		target := step.Target
		key := object.Key{Group: target.Group, Kind: target.Kind, Namespace: target.Namespace, Name: target.Name}
		document, inFile := files[key]
		if !inFile || step.Diff != "" {
			steps = append(steps, step)
			continue
		}
		one := InFile{Document: document, Fixes: []report.Fix{{Steps: []report.Step{step}}}}
		forFile, err := fileSteps([]InFile{one}, 0, checkouts)
		steps = append(steps, forFile...)
		if err != nil {
			planned.Cautions = append(planned.Cautions, fmt.Sprintf("there is no diff: %v", err))
		}
	}
	planned.Steps = steps
	return planned
}

// joinFixes makes one fix of the manifests' fixes of a round. It updates checkouts with the changed files.
func joinFixes(plans []InFile, round int, checkouts []*checkout.Checkout) report.Fix {
	joined := plans[0].Fixes[round]
	joined.Steps = nil
	joined.Affects = []string{}
	joined.Changes = []report.Change{}
	joined.Cautions = []string{}
	for _, inFile := range inGroups(plans, func(p InFile) string { return p.File }) {
		forFile, err := fileSteps(inFile, round, checkouts)
		joined.Steps = append(joined.Steps, forFile...)
		if err != nil {
			joined.Cautions = append(joined.Cautions, fmt.Sprintf("there is no diff: %v", err))
		}
	}
	for _, manifest := range plans {
		fix := manifest.Fixes[round]
		joined.Affects = append(joined.Affects, fix.Affects...)
		joined.Changes = append(joined.Changes, fix.Changes...)
		joined.Cautions = append(joined.Cautions, fix.Cautions...)
		joined.Simulated = joined.Simulated && fix.Simulated
		joined.Destructive = joined.Destructive || fix.Destructive
	}
	joined.Affects = distinct(joined.Affects)
	joined.Cautions = distinct(joined.Cautions)
	return joined
}

// inGroups sorts items into groups by a key, in the order in which each key first appears.
func inGroups(plans []InFile, key func(InFile) string) (groups [][]InFile) {
	positions := map[string]int{}
	for _, manifest := range plans {
		at, seen := positions[key(manifest)]
		if !seen {
			at = len(groups)
			positions[key(manifest)] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], manifest)
	}
	return groups
}

// distinct returns each text once, in order.
func distinct(texts []string) []string {
	seen := sets.New[string]()
	kept := []string{}
	for _, text := range texts {
		if !seen.Has(text) {
			seen.Insert(text)
			kept = append(kept, text)
		}
	}
	return kept
}

// fileSteps returns one step with the diff for the manifests of one file, and updates checkouts with the result. Where
// there can be no diff, it returns the steps to take by hand, and the reason.
func fileSteps(plans []InFile, round int, checkouts []*checkout.Checkout) ([]report.Step, error) {
	var byHand []report.Step
	for _, manifest := range plans {
		byHand = append(byHand, manifest.Fixes[round].Steps...)
	}
	at, name := checkout.Holding(checkouts, plans[0].File)
	if at < 0 {
		return byHand, errors.New("the file is in no Git checkout")
	}
	text, err := patchedFile(checkouts[at], name, plans, round)
	if err != nil {
		return byHand, fmt.Errorf("%s: %w", name, err)
	}
	diff, err := draft.PrintableDiff(checkouts[at], name, text)
	if err != nil {
		return byHand, err
	}
	checkouts[at] = checkouts[at].With(map[string][]byte{name: text})
	step := byHand[0]
	step.Checkout = checkouts[at].WorkTree()
	step.Diff = diff
	if len(byHand) > 1 {
		step.Patch = []report.Operation{} // it would be that of one manifest only
	}
	return []report.Step{step}, nil
}

// patchedFile returns the text of a file with its manifests' fixes of a round applied.
func patchedFile(in *checkout.Checkout, name string, plans []InFile, round int) ([]byte, error) {
	text, err := fs.ReadFile(in.FS(), name)
	if err != nil {
		return nil, err
	}
	for _, manifest := range plans {
		for _, step := range manifest.Fixes[round].Steps {
			for _, operation := range step.Patch {
				if operation.Op == "test" {
					continue
				}
				text, err = yamledit.Apply(text, manifest.Index, jsonpatch.ToEdit(operation, manifest.Within))
				if err != nil {
					return nil, err
				}
			}
		}
	}
	return text, nil
}
