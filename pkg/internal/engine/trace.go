package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Trace gives the owner chain and, with a field, where its value comes from and what would become
// of an edit to it.
func Trace(in Input, field object.Path) (*report.Report, error) {
	q := newRequest(in)
	q.readSiblings()
	q.runChecks(func(f checks.Finding) bool {
		return f.Code.AboutCheckout || f.Code.Family == checks.ApplicationSets
	})
	for _, s := range q.subjects {
		traced := q.describe(s, nil)
		traced.Fields = []report.Field{}
		traced.Summary = ownership(s, q.model.Chain(s.Key))
		if field != nil {
			if err := q.traceField(s, field, &traced); err != nil {
				return nil, err
			}
		}
		q.report.Applications = append(q.report.Applications, traced)
	}
	q.report.Summary = q.overall()
	for _, set := range q.sets {
		q.listGenerated(set)
		q.report.Summary = fmt.Sprintf("%s generates %s.", set.Key,
			phrase.Count(len(q.report.Generated), "Application"))
	}
	return q.report, nil
}

// ownership describes an owner chain in one sentence, from the Application up to its outermost owner.
func ownership(s subject, links []object.Key) string {
	sentence := s.Key.String()
	if len(s.via) > 0 {
		sentence = fmt.Sprintf("%s is managed by %s, which", s.via[len(s.via)-1], s.Key)
	}
	if len(links) == 1 {
		if s.Model.Owner(s.Key).Key == s.Key {
			return sentence + " manages itself."
		}
		return sentence + " has no owner, and lives only in the cluster."
	}
	var clauses []string
	for _, owner := range slices.Backward(links[:len(links)-1]) {
		verb := "managed"
		if argocd.IsApplicationSet(owner) {
			verb = "generated"
		}
		clauses = append(clauses, fmt.Sprintf(" is %s by %s", verb, owner))
	}
	return sentence + strings.Join(clauses, ", which") + "."
}

// listGenerated adds the Applications that an ApplicationSet generates to the report, and what could not be generated
// here.
func (q *request) listGenerated(set *argocd.ApplicationSet) {
	rendering := q.model.Rendering(set)
	list := func(generated *appset.Generated, app object.Object) {
		element := generated.Element()
		if element == nil {
			element = generated.GeneratorPath()
		}
		to := app.Map("spec", "destination")
		entry := report.Generated{
			Element:     q.model.Ref(owners.Place{Key: set.Key, Path: element}),
			Name:        generated.Name,
			Destination: report.Ref{Cluster: to.Text("server") + to.Text("name"), Namespace: to.Text("namespace")},
			Exists:      q.model.App(argocd.ApplicationKey(set.Key.Namespace, generated.Name)) != nil,
		}
		entry.Element.Note = generated.Label()
		q.report.Generated = append(q.report.Generated, entry)
	}
	for _, generated := range rendering.Applications {
		app, _ := generated.Render() // a failure is listed below
		list(generated, app)
	}
	failure := rendering.Failure()
	for _, child := range q.model.Children(set.Key) {
		generated, err := q.model.Generated(child)
		if err == nil && generated.Inferred {
			list(generated, child.Doc)
		} else if err == nil {
			err = generated.Confirm(child.Doc, object.At("spec"))
		}
		if err != nil && failure == nil {
			q.report.Notices = append(q.report.Notices, err.Error())
		}
	}
	for _, generator := range slices.Sorted(maps.Keys(rendering.Unrunnable)) {
		q.report.Unread = append(q.report.Unread, report.Unread{
			What:   fmt.Sprintf("the output of generator %d of %s", generator, set.Key),
			Reason: rendering.Unrunnable[generator] + "; the live Applications are used instead",
		})
	}
	if failure != nil {
		q.report.Unread = append(q.report.Unread, report.Unread{
			What:   "part of the output of " + set.Key.String(),
			Reason: failure.Error(),
		})
	}
}
