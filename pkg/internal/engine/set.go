package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// onlySubject returns the single Application that a command acts on.
func (q *request) onlySubject(command string) (subject, error) {
	switch {
	case len(q.report.Unmanaged) > 0:
		return subject{}, errors.New(q.report.Unmanaged[0].Reason)
	case len(q.subjects) != 1 || len(q.sets) > 0:
		return subject{}, fmt.Errorf("%s takes one Application", command)
	}
	return q.subjects[0], nil
}

// noteCheckouts reports a checkout that differs from what Argo CD deploys. No other finding matters to set, pause or
// resume, where the user has already chosen the change.
func (q *request) noteCheckouts() {
	q.runChecks(func(f checks.Finding) bool { return f.Code.AboutCheckout })
}

// Values is what set is asked for: either assignments or parameters.
type Values struct {
	// Assignments are to fields of the target, which is an Application or one of its objects.
	Assignments []string
	Parameters  []fix.Parameter
	Siblings    bool
}

// inManifests reports whether the values change what the Application renders, rather than a field of its own.
func (v Values) inManifests(s subject) bool { return len(s.via) > 0 || len(v.Parameters) > 0 }

// Set gives the patch that sets values at the layer that owns them, so that no controller reverts them.
func Set(in Input, values Values) (*report.Report, error) {
	q := newRequest(in)
	q.readSiblings()
	q.readAllObjects()
	s, err := q.onlySubject("set")
	if err != nil || q.incomplete() {
		return q.report, err
	}
	simulation, err := simulateSet(s, values)
	if err != nil {
		return nil, err
	}
	q.noteCheckouts()
	q.report.Applications = append(q.report.Applications, q.describe(s, catalog.Related(s.App, false)))
	if len(simulation.Fix.Steps) == 0 {
		ending := "."
		if q.model.HasFiles() && values.inManifests(s) {
			ending = " in Git."
		}
		q.report.Summary = s.Key.Name + " has these values already" + ending
		return q.report, nil
	}
	first := simulation.Fix.Steps[0].Target
	where := cmp.Or(first.File, first.Kind+" "+first.Name)
	if first.File == "" && first.RepoURL != "" {
		where += " in Git"
	}
	q.report.Fixes = append(q.report.Fixes, simulation.Fix)
	q.report.Summary = fmt.Sprintf("To %s so that it lasts, edit %s; that changes %s.", simulation.Fix.Title, where,
		phrase.Count(len(simulation.Fix.Affects), "Application"))
	if values.inManifests(s) {
		q.report.Summary += whatFollows(s.App, simulation.Fix)
		return q.report, nil
	}
	q.addImpact(s.App, simulation, &q.report.Applications[0])
	for _, sibling := range q.model.Children(cmp.Or(s.Set, &argocd.ApplicationSet{}).Key) {
		if sibling.Key != s.Key && slices.Contains(simulation.Fix.Affects, sibling.Key.QualifiedName()) {
			before := q.model.Analyze(sibling.Key)
			described := q.describe(subject{App: before}, catalog.OfApp(before, false))
			q.addImpact(before, simulation, &described)
			q.report.Applications = append(q.report.Applications, described)
		}
	}
	return q.report, nil
}

func simulateSet(s subject, values Values) (_ fix.Simulation, err error) {
	parse := func(text string) (object.Edit, error) { return fix.ParseAssignment(text, s.Doc, s.Install.Version) }
	var resource *drift.Resource
	switch {
	case len(values.Parameters) > 0:
		return fix.SetParameters(s.App, values.Parameters, values.Siblings)
	case len(s.via) > 1:
		return fix.Simulation{}, fmt.Errorf("%s is not in Git; name %s, which makes it", s.via[len(s.via)-1], s.via[0])
	case len(s.via) == 1:
		resource = s.Resource(s.via[0])
		if resource == nil || (resource.Live == nil && resource.Target == nil) {
			return fix.Simulation{}, fmt.Errorf("%s was not read as an object of %s", s.via[0], s.Key.Name)
		}
		parse = func(text string) (object.Edit, error) { return fix.ParseFieldAssignment(text, resource) }
	}
	edits := make([]object.Edit, len(values.Assignments))
	for i, text := range values.Assignments {
		edits[i], err = parse(text)
		if err != nil {
			return fix.Simulation{}, err
		}
	}
	if resource != nil {
		return fix.SetFields(s.App, resource, edits, values.Siblings)
	}
	return fix.Set(s.App, edits, values.Siblings)
}

// whatFollows says how a change to an Application's manifests gets to the cluster.
func whatFollows(app *analysis.App, change report.Fix) string {
	var written []object.Key
	for _, write := range change.Writes {
		if keyOf(write.By) == app.Key && write.Verb != string(sync.RunHook) &&
			!slices.Contains(written, keyOf(write.Resource)) {
			written = append(written, keyOf(write.Resource))
		}
	}
	switch {
	case len(written) > 0:
		return fmt.Sprintf(" Automated sync then writes %s.", phrase.List(written))
	case !app.Forecast.Automated:
		return fmt.Sprintf(" %s has no automated sync, so sync it afterwards.", app.Key.Name)
	}
	return ""
}

// addImpact lists what the next sync does once a change is in force.
func (q *request) addImpact(before *analysis.App, simulation fix.Simulation, into *report.Application) {
	if !simulation.Intended.KnowsManifests(before.Key) {
		return
	}
	after := simulation.Intended.Model.Analyze(before.Key)
	into.Actions = syncActions(after)
	if after.Forecast.Prune && !before.Forecast.Prune &&
		!slices.ContainsFunc(after.Resources, func(r *drift.Resource) bool { return r.Presence == drift.Extra }) {
		q.report.Notices = append(q.report.Notices, before.Key.Name+" has no object that would be pruned now")
	}
}

func keyOf(ref report.Ref) object.Key {
	return object.Key{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}
