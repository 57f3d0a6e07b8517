package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// renames is what a merge does to an Application when it deletes it, and creates another in its place.
const renames report.Effect = "rename"

func (m Merge) summarize(answer *Partial) string {
	counts := countChanges(answer.Applications)
	var parts []string
	for _, change := range []report.Effect{report.EffectDelete, renames, report.EffectCreate, report.EffectUpdate} {
		if n := counts[change]; n > 0 {
			count := fmt.Sprint(n)
			if parts == nil {
				count = phrase.Count(n, "Application")
			}
			parts = append(parts, fmt.Sprint(change, " ", count))
		}
	}
	sentence := fmt.Sprintf("Merging into %s would %s", phrase.Revision(m.Base),
		cmp.Or(phrase.List(parts), "change no Application"))
	if n := counts[report.EffectUnknown]; n > 0 && parts == nil {
		sentence = fmt.Sprintf("Merging into %s may change %s", phrase.Revision(m.Base), phrase.Count(n, "Application"))
	}
	if !slices.ContainsFunc(m.Changes, func(c *checkout.Change) bool { return len(c.Files) > 0 }) {
		sentence = fmt.Sprintf("The checkout has nothing that %s lacks", phrase.Revision(m.Base))
	}
	if deleted := countDeletions(answer.Applications); deleted > 0 {
		sentence += ", with " + phrase.Count(deleted, "object") + " deleted"
	}
	if incidental := countIf(answer.Applications, report.Application.IsIncidental); incidental > 0 {
		sentence += fmt.Sprintf(", and like any merge would sync %d that drifted", incidental)
	}
	if len(answer.Missed) > 0 {
		sentence += ", as far as could be computed"
	}
	return strings.TrimSuffix(sentence+": "+countBySeverity(answer.Findings), ": ") + "."
}

// countChanges counts the Applications by what the change itself does to them. A rename counts once.
func countChanges(apps []report.Application) map[report.Effect]int {
	counts := map[report.Effect]int{}
	newNames := sets.New[string]()
	for _, app := range apps {
		newNames.Insert(app.RenamedTo)
	}
	for _, app := range apps {
		switch {
		case app.RenamedTo != "":
			counts[renames]++
		case !app.IsIncidental() && !newNames.Has(app.Namespace+"/"+app.Name):
			counts[app.Change]++
		}
	}
	return counts
}

// countDeletions counts the objects that are deleted, less those that are only generated anew.
func countDeletions(apps []report.Application) (deleted int) {
	for _, app := range apps {
		regenerated := sets.New[report.Ref]()
		for _, action := range app.Actions {
			if action.Replaces != nil && action.Replaces.Regenerated {
				regenerated.Insert(action.Replaces.Resource)
			}
		}
		deleted += countIf(app.Actions, func(action report.Action) bool {
			deletes := action.Action == report.EffectDelete || action.Action == report.EffectPrune
			return deletes && action.Lands != report.LandsNever && !regenerated.Has(action.Resource)
		})
	}
	return deleted
}
