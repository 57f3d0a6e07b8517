package upgrades

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/common"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var generates = &checks.Code{
	Name:     "upgrade-generates",
	Family:   checks.Upgrades,
	Severity: report.Error,
	Summary:  "An ApplicationSet will generate other Applications.",
	Explanation: `Selectors match differently from one release to the next. The controller deletes an Application that
no longer matches as soon as it starts, and with it its objects. It is a warning where Applications are only created or
changed.`,
}

var generation = checks.Check{Codes: []*checks.Code{generates}, Upgrade: checkGeneration}

func checkGeneration(u *upgrade.Upgrade) (found []checks.Finding) {
	for _, key := range u.Sets {
		names := map[sync.Verb][]string{}
		var affected []*upgrade.Application
		for _, app := range u.Applications {
			for _, write := range app.Writes {
				if write.By == key && write.Trigger == simulate.Generator {
					names[write.Verb] = append(names[write.Verb], write.Key.Name)
					affected = append(affected, app)
				}
			}
		}
		subject := checks.Subject{Key: key, Path: argocd.PathGenerators}
		if stalled := u.Simulation.Stalled[key]; stalled != nil {
			found = append(found, generates.At(subject, "%s will stop generating: %v", key, stalled))
		}
		var clauses []string
		for _, verb := range []sync.Verb{sync.Delete, sync.Create, sync.Update} {
			if len(names[verb]) > 0 {
				clauses = append(clauses, fmt.Sprintf("%s %s", verb, phrase.List(names[verb])))
			}
		}
		if len(clauses) == 0 {
			continue
		}
		finding := generates.At(subject, "%s will at once %s", key, strings.Join(clauses, ", and "))
		if len(names[sync.Delete]) == 0 {
			finding = finding.WithSeverity(report.Warning)
		}
		for _, app := range affected {
			finding.Apps = append(finding.Apps, app.Key)
		}
		finding = withReason(finding, u, key, featuresOf(u.Before.Set(key))...)
		found = append(found, finding.WithFixes(proposeSameOutput(u, u.Before.Set(key))...))
	}
	return found
}

// featuresOf returns the changes to generators that a set's own may depend on.
func featuresOf(set *argocd.ApplicationSet) (features []argocd.Feature) {
	text := object.JSON(set.Doc.List("spec", "generators"))
	if len(selectorsOf(set, true)) > 0 {
		features = append(features, argocd.AlwaysAppliesNestedFilters)
	}
	if strings.Contains(text, common.LabelKeyClusterKubernetesVersion) {
		features = append(features, argocd.LabelsPatchVersion)
	}
	if strings.Contains(text, `"metadata.`) {
		features = append(features, argocd.SelectsOnClusterLabels)
	}
	if strings.Contains(text, ".values.") {
		features = append(features, argocd.LeavesGeneratorValues)
	}
	return features
}

// selectorsOf lists the post-selectors of a set: those two levels of generators down, or all.
func selectorsOf(set *argocd.ApplicationSet, nested bool) (paths []object.Path) {
	var visit func(list object.Path, depth int)
	visit = func(list object.Path, depth int) {
		generators, _ := set.Doc.ValueAt(list).Data.([]any)
		for i := range generators {
			if selector := list.Item(i).Child("selector"); set.Doc.Has(selector) && (!nested || depth > 1) {
				paths = append(paths, selector)
			}
			visit(list.Item(i).Child("matrix", "generators"), depth+1)
			visit(list.Item(i).Child("merge", "generators"), depth+1)
		}
	}
	visit(argocd.PathGenerators, 0)
	return paths
}

// proposeSameOutput tries the near misses of a set's selectors. It proposes the first with which both releases generate
// what the old one does now.
func proposeSameOutput(u *upgrade.Upgrade, set *argocd.ApplicationSet) []checks.Proposal {
	subject := checks.Subject{Key: set.Key, Path: argocd.PathGenerators}
	var tries []checks.Proposal
	var removals []object.Edit
	for _, selector := range selectorsOf(set, true) {
		removals = append(removals, object.RemoveAt(selector))
	}
	if len(removals) > 1 {
		tries = append(tries,
			checks.ProposeEdit(subject, "remove the nested selectors, which have had no effect", removals...))
	}
	for _, selector := range selectorsOf(set, false) {
		tries = append(tries, checks.ProposeEdit(subject, fmt.Sprintf("remove %s, which has had no effect", selector),
			object.RemoveAt(selector)))
	}
	tries = append(tries, bothVersionLabels(u, set)...)
	for _, try := range tries {
		doc, err := set.Doc.With(try.Changes[0].Edits...)
		if err != nil {
			continue
		}
		edited, err := argocd.NewApplicationSet(doc, set.Status)
		generatesTheSame := func(model *analysis.Model) bool {
			return slices.Equal(namesOf(u.Before.Rendering(set)), namesOf(model.Rendering(new(*edited))))
		}
		if err == nil && generatesTheSame(u.Before) && generatesTheSame(u.Restarted) {
			return []checks.Proposal{try}
		}
	}
	return nil
}

func namesOf(rendering *appset.Rendering) (names []string) {
	for _, generated := range rendering.Applications {
		names = append(names, generated.Name)
	}
	slices.Sort(names)
	return names
}

// bothVersionLabels proposes that a selector which matches a cluster's version label take its new values too.
func bothVersionLabels(u *upgrade.Upgrade, set *argocd.ApplicationSet) (tries []checks.Proposal) {
	const label = common.LabelKeyClusterKubernetesVersion
	before := u.Before.Install(set.Key).Clusters
	after := u.Restarted.Install(set.Key).Clusters
	var edits []object.Edit
	object.Walk(set.Doc, func(path object.Path, value any) {
		if path.Last() != label || path.Parent().Last() != "matchLabels" || !path.HasPrefix(argocd.PathGenerators) {
			return
		}
		values := []any{value}
		for i, cluster := range before {
			if next := after[i].Labels[label]; cluster.Labels[label] == value && !slices.Contains(values, any(next)) {
				values = append(values, next)
			}
		}
		edits = append(edits, object.RemoveAt(path), object.AppendTo(path.Parent().Parent().Child("matchExpressions"),
			map[string]any{"key": label, "operator": "In", "values": values}))
	})
	if len(edits) == 0 {
		return nil
	}
	proposal := checks.ProposeEdit(checks.Subject{Key: set.Key}, "select the version label in both its forms", edits...)
	return []checks.Proposal{proposal.WithCaution("the new form has the patch number, so it changes with each patch " +
		"of Kubernetes; a label of your own is safer")}
}
