package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// traceField adds one field to an Application's description: where its value comes from, and what happens to an edit.
func (q *request) traceField(s subject, path object.Path, traced *report.Application) error {
	var field report.Field
	var origin []owners.Origin
	if len(s.via) == 0 && argocd.Schema(argocd.KindApplication).Child(path[0].Name) == nil {
		if isHelm, err := q.traceHelmValue(s, path, traced); isHelm {
			return err
		}
	}
	if len(s.via) == 0 {
		if _, err := fix.ApplicationField(path, s.Install.Version); err != nil && !s.Doc.Has(path) {
			return fmt.Errorf("%w (for a field of a workload, name that object, as in deploy/NAME)", err)
		}
		if !fix.Settable(path) && !path.Equal(owners.PathName) {
			return fmt.Errorf("%s cannot be traced; only the spec, name, labels, annotations and finalizers can", path)
		}
		path = path.Within(s.Doc)
		field = q.applicationField(s.App, path)
		origin = q.model.Origin(s.Key, path)
	} else {
		resource := s.Resource(s.via[0])
		if resource == nil {
			return fmt.Errorf("%s is not among the objects of %s", s.via[0], s.Key)
		}
		if len(s.via) > 1 {
			q.report.Notices = append(q.report.Notices,
				fmt.Sprintf("the field is read in %s, which is the object that Argo CD manages", s.via[0]))
		}
		path = kinds.InFull(resource.Live, path).Within(resource.Live)
		field = resourceField(s.App, resource, path)
		if resource.Target == nil || resource.Target.Has(path) {
			origin = q.model.Rendered(s.App.App, resource.Key, path)
		}
		origin = append(origin, owners.Origin{Ref: owners.ResourceRef(s.App.App, resource.Key, path)})
	}
	traced.Fields = append(traced.Fields, field)
	traced.Origin = withValues(origin, keyOf(field.Resource), path)
	objectName := field.Resource.Kind + " " + field.Resource.Name
	if len(s.via) == 0 {
		objectName = s.Key.Name
	}
	from := describeOrigin(origin)
	unset := field.Live == nil && field.Desired == nil && (len(s.via) == 0 || len(origin) == 1)
	switch {
	case unset:
		from = "is not set"
	case len(origin) == 1:
		from = "is set in the cluster, and no parent or template sets it"
	case field.State == report.Drifted || field.State == report.Ignored:
		from += ", but the cluster differs"
	}
	verb := "edit"
	if unset {
		verb = "set"
	}
	traced.Summary = fmt.Sprintf("%s of %s %s; if you %s it in the cluster, %s.",
		path, objectName, from, verb, field.FateReason)
	return nil
}

// decidingPlace returns the place that decides a value. When several files of one source set it, that is the last of
// them.
func decidingPlace(origin []owners.Origin) owners.Origin {
	first := origin[0]
	for _, next := range origin[1:max(len(origin)-1, 1)] {
		inCluster := next.File == "" && next.Kind == first.Kind && next.Name == first.Name
		if first.File == "" || first.Kind == argocd.KindApplicationSet || inCluster {
			break
		}
		first = next
	}
	return first
}

// describeOrigin names that place.
func describeOrigin(origin []owners.Origin) string {
	first := decidingPlace(origin)
	switch {
	case first.Doubt == owners.Unknown:
		return fmt.Sprintf("comes by way of %s %s, and beyond that its origin is unknown", first.Kind, first.Name)
	case first.Doubt == owners.WhichHelmValue:
		return "comes from a Helm chart, and it is not certain which value sets it"
	case first.File != "":
		line := ""
		if first.Line > 0 {
			line = fmt.Sprintf(":%d", first.Line)
		}
		return "comes from " + first.File + line
	case first.RepoURL != "" && first.Kind != argocd.KindApplicationSet:
		folder := "the top"
		if first.SourcePath != "" {
			folder = first.SourcePath
		}
		return fmt.Sprintf("comes from %s in %s", folder, first.RepoURL)
	case len(origin) > 1 && first.Path == origin[len(origin)-1].Path && first.Name == origin[len(origin)-1].Name:
		return "comes from one of the Application's sources"
	default:
		return fmt.Sprintf("comes from %s of %s %s", object.FromPointer(first.Path), first.Kind, first.Name)
	}
}

// resourceField describes one field of a managed object. If the field differs, it says what Argo CD does about that.
// Otherwise it says what Argo CD would do about an edit.
func resourceField(app *analysis.App, resource *drift.Resource, path object.Path) report.Field {
	path = path.Within(resource.Live)
	field := drift.Field{
		Path:    path,
		Desired: resource.Target.ValueAt(path),
		Live:    resource.Live.ValueAt(path),
		State:   report.Same,
		Writer:  resource.WriterOf(path),
	}
	if at := slices.IndexFunc(resource.Fields, func(f drift.Field) bool { return f.Path.Overlaps(path) }); at >= 0 {
		field.State = resource.Fields[at].State
		field.Cause = resource.Fields[at].Cause
		if found := resource.Fields[at]; !found.Cause.Recurs() && path.HasPrefix(found.Path) {
			return reportField(app, resource.Key, field, sync.OutlookOf(app).Fate(resource, found))
		}
	}
	edited, change, err := resource.IfEdited(path)
	if err != nil {
		return reportField(app, resource.Key, field, sync.UnknownOutcome(err))
	}
	return reportField(app, resource.Key, field, sync.OutlookOf(app).Fate(edited, change))
}

// applicationField describes one field of the Application itself, and what its owner would do about an edit.
func (q *request) applicationField(app *analysis.App, path object.Path) report.Field {
	live := app.Doc.ValueAt(path)
	field := report.Field{
		Resource: owners.Ref(app.Key, nil),
		Path:     path.Pointer(),
		Desired:  fix.Raw(live),
		Live:     fix.Raw(live),
		State:    report.Same,
	}
	owner := q.model.Owner(app.Key)
	switch {
	case path.Equal(owners.PathName):
		field.Fate = report.FateUnknown
		field.FateReason = "the API server refuses, since a name cannot change"
	case owner.Unreadable:
		field.Fate = report.FateUnknown
		field.FateReason = fmt.Sprintf("what happens next is unknown, because %s could not be read", owner.Key)
	case app.Set != nil:
		q.fateUnderSet(app, path, &field)
	case owner.Key != (object.Key{}):
		q.model.ReadObject(q.model.App(owner.Key), app.Key)
		parent := q.model.Analyze(owner.Key)
		field = resourceField(parent, parent.Resource(app.Key), path)
		field.Live = fix.Raw(live)
		field.FateReason = field.FateReason + " (in " + owner.Key.String() + ")"
	default:
		field.Fate = report.FateKept
		field.FateReason = "it stays, since nothing manages this Application"
	}
	return field
}

// fateUnderSet fills in what the ApplicationSet controller would do about an edit to a generated Application.
func (q *request) fateUnderSet(app *analysis.App, path object.Path, field *report.Field) {
	generated, err := q.model.Generated(app.App)
	keepsEdit := false
	if err == nil {
		keepsEdit, err = generated.KeepsEdit(app.Doc, owners.ProbeEdit(app.Doc, path))
	}
	_, stalled := app.Set.Stalled()
	set := app.Set.Key
	switch {
	case err != nil:
		field.Fate = report.FateUnknown
		field.FateReason = "what happens next is unknown, because " + err.Error()
		return
	case !appset.Updates(app.Set, app.Install) && app.Install.Params == nil:
		field.Fate = report.FateUnknown
		field.FateReason = fmt.Sprintf(
			"what happens next is unknown, because the controller's settings were not read, and may overrule the "+
				"policy of %s", set)
	case keepsEdit && !appset.Updates(app.Set, app.Install):
		field.Fate = report.FateKept
		field.FateReason = fmt.Sprintf("it stays, since the policy of %s does not update Applications", set)
	case keepsEdit:
		field.Fate = report.FateKept
		field.FateReason = fmt.Sprintf("it stays, since %s makes an exception for it", set)
	case stalled:
		field.Fate = report.FateNextSync
		field.FateReason = fmt.Sprintf("%s undoes that once it can generate again", set)
	case path[0].Name == "metadata" && path[1].Name != "finalizers":
		field.Fate = report.FateSelfHeal
		field.FateReason = fmt.Sprintf("%s undoes that at once: it strips every label and annotation that is not in "+
			"its template or preservedFields", set)
	case path.HasPrefix(argocd.PathAutomated) && app.Install.UsesRollingSync(app.Set):
		field.Fate = report.FateSelfHeal
		field.FateReason = fmt.Sprintf("%s undoes that at once: its RollingSync strategy keeps automated sync off", set)
	default:
		field.Fate = report.FateSelfHeal
		field.FateReason = fmt.Sprintf("%s undoes that at once", set)
	}
	if rendered, err := generated.Render(); err == nil && !argocd.Templated(rendered.ValueAt(path).Data) &&
		!appset.Same(rendered, app.Doc, path) {
		field.Desired = fix.Raw(rendered.ValueAt(path))
		field.State = report.Drifted
		if keepsEdit {
			field.State = report.Ignored
		}
	}
}

// traceHelmValue describes a Helm value of an Application that has a chart.
func (q *request) traceHelmValue(s subject, key object.Path, traced *report.Application) (isHelm bool, err error) {
	origin, isHelm, err := q.model.HelmValue(s.App.App, key)
	if !isHelm {
		return false, nil
	}
	name := fmt.Sprintf("The Helm value %s of %s", strings.TrimPrefix(key.String(), "."), s.Key.Name)
	if err != nil {
		return true, fmt.Errorf("cannot trace the Helm value %s: %w", key, err)
	}
	if len(origin) == 0 {
		traced.Summary = name + " is set nowhere in what could be read; a chart's own values take --repo or --fetch."
		if q.model.HasFiles() {
			traced.Summary = name + " is not set in the chart, a value file or the Application."
		}
		return true, nil
	}
	winner := origin[len(origin)-1]
	traced.Origin = withValues(origin, object.Key{}, key)
	traced.Summary = name + " " + describeOrigin([]owners.Origin{winner})
	if overridden := countIf(origin, func(o owners.Origin) bool { return o.Overridden }); overridden > 0 {
		traced.Summary += ", which overrides " + phrase.Count(overridden, "other place")
	}
	traced.Summary += "."
	return true, nil
}

// withValues returns the places of a field, each with the value that it writes, unless that is a credential.
func withValues(origin []owners.Origin, of object.Key, field object.Path) []report.Ref {
	refs := owners.Refs(origin)
	for i, place := range origin {
		value := place.Written.Value
		clauses := []string{refs[i].Note}
		if value != nil && !of.IsSecret() && redact.Printable(nil, field, value) &&
			redact.Printable(nil, place.Written.Key, value) {
			clauses = append(clauses, "sets "+phrase.Clip(object.JSON(value), 80))
		}
		if place.Overridden {
			clauses = append(clauses, "overridden")
		}
		refs[i].Note = strings.TrimPrefix(strings.Join(clauses, "; "), "; ")
	}
	return refs
}
