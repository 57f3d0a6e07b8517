package checks

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/forecast"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// ProposeEdit proposes edits to the object that a subject is in.
func ProposeEdit(subject Subject, title string, edits ...object.Edit) Proposal {
	return Proposal{Title: title, Changes: []Change{{Key: subject.Key, Edits: edits, Layer: subject.In}}}
}

func ProposeSync(resources ...*drift.Resource) Proposal {
	keys := analysis.Keys(resources)
	return Proposal{Title: "sync " + phrase.List(keys), Sync: &Sync{Resources: keys}}
}

// ProposeKeepLive proposes that Git take the live values.
func ProposeKeepLive(resource *drift.Resource, fields []drift.Field) Proposal {
	edits := make([]object.Edit, len(fields))
	for i, field := range fields {
		edits[i] = object.Become(field.Path, field.Live)
	}
	return ProposeEdit(Subject{Key: resource.Key, In: InGit},
		fmt.Sprintf("put the live %s in Git", phrase.List(drift.Paths(fields))), edits...)
}

// ProposeRemoveFromGit proposes that Git stop setting fields.
func ProposeRemoveFromGit(resource *drift.Resource, fields []drift.Field) Proposal {
	edits := make([]object.Edit, len(fields))
	for i, field := range fields {
		edits[i] = object.RemoveAt(field.Path)
	}
	return ProposeEdit(Subject{Key: resource.Key, In: InGit},
		fmt.Sprintf("remove %s from Git", phrase.List(drift.Paths(fields))), edits...)
}

// ProposeIgnore proposes a narrow rule for fields that Git should not decide, and the option that protects them.
func ProposeIgnore(app *analysis.App, resource *drift.Resource, fields []drift.Field, protect bool) Proposal {
	rule := ignorediff.Narrowest(resource.Key, drift.Paths(fields))
	namesakes := app.Where(func(r *drift.Resource) bool { return ignorediff.Rule{IgnoreRule: rule}.Selects(r.Key) })
	if len(namesakes) > 1 {
		rule.Namespace = resource.Key.Namespace
	}
	edits := []object.Edit{object.AppendTo(argocd.PathIgnoreDifferences, rule)}
	title := "ignore " + phrase.List(drift.Paths(fields)) + " on " + resource.Key.Kind + " " + resource.Key.Name
	if protect && !app.HasOption(syncoptions.Respect) {
		edits, title = append(edits, object.AppendTo(argocd.PathSyncOptions, syncoptions.Respect)),
			title+", and add "+syncoptions.Respect
	}
	return ProposeEdit(OnApp(app, nil), title, edits...)
}

func ProposeOption(app *analysis.App, option string) Proposal {
	return ProposeEdit(OnApp(app, nil), "add the sync option "+option, object.AppendTo(argocd.PathSyncOptions, option))
}

// ProposePendingSync proposes a sync, unless Argo CD is about to run one or the same one has just failed. A
// sync that would also undo someone's edit is the user's choice.
func ProposePendingSync(app *analysis.App, resources []*drift.Resource) []Proposal {
	resources = slices.DeleteFunc(slices.Clone(resources), func(r *drift.Resource) bool {
		return app.FailedToSync(r.Key)
	})
	if app.Forecast.Next != forecast.NoSync || app.HasOperation() || len(resources) == 0 {
		return nil
	}
	proposal := ProposeSync(resources...)
	if slices.ContainsFunc(resources, func(r *drift.Resource) bool {
		return len(r.Caused(drift.ManualEdit, drift.Unexplained)) > 0
	}) {
		proposal = proposal.WithRole(KeepGit)
	}
	return []Proposal{proposal}
}
