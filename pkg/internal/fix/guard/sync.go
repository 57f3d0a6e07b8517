package guard

import (
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/commands"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/jsonpatch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// syncedFields are the parts of a spec that decide what a sync writes, and where.
var syncedFields = []string{"source", "sources", "sourceHydrator", "destination", "syncPolicy"}

// ReadyToSync asserts the state of an Application on which its sync was planned. app is as the earlier steps leave it.
// What those steps change cannot be predicted exactly, and so is asserted only before the plan starts.
func (b Basis) ReadyToSync(app *analysis.App) []Precondition {
	on := b.InHub(app.Key)
	read := b.Model.AsRead(app.Key)
	revisions := read.Status.Sync.RevisionSet
	noOperation := Precondition{
		On:        on,
		Tests:     []report.Operation{jsonpatch.Test(jsonpatch.PathOperation, nil)},
		What:      "operation",
		Otherwise: Since("Another sync of %s has started", app.Key.Name),
		AtStart:   !read.HasOperation(),
		AtStep:    true,
	}
	notDeleting := Precondition{
		On:        on,
		Tests:     []report.Operation{jsonpatch.Test(object.At("metadata", "deletionTimestamp"), nil)},
		What:      "deletion",
		Otherwise: Since("The deletion of %s has begun", app.Key.Name),
		AtStart:   true,
		AtStep:    true,
	}
	sameRevision := Precondition{
		On:        on,
		Tests:     revisionTests(object.At("status", "sync"), revisions),
		What:      "revision",
		Otherwise: Since("%s has moved on from revision %s", app.Key.Name, shortRevisions(revisions)),
		AtStart:   true,
		AtStep:    slices.Equal(revisions.All(), app.Status.Sync.All()),
	}
	sameLastSync := Precondition{
		On:        on,
		Tests:     lastSyncTests(read.Status),
		What:      "last sync",
		Otherwise: Since("%s has been synced to another revision", app.Key.Name),
		AtStart:   !read.HasOperation(),
		AtStep:    object.Equal(read.Status.OperationState, app.Status.OperationState),
	}
	preconditions := []Precondition{SameObject(on, read.Doc), noOperation, notDeleting, sameRevision, sameLastSync}
	preconditions = append(preconditions, b.sameSpec(app)...)
	return append(preconditions, b.sameRules(app))
}

// sameSpec asserts that syncedFields are as they were read. Those that the plan itself changes are asserted only before
// it starts.
func (b Basis) sameSpec(app *analysis.App) []Precondition {
	read := b.Model.AsRead(app.Key)
	var kept, changed []object.Path
	for _, name := range syncedFields {
		path := object.At("spec", name)
		value := read.Doc.ValueAt(path)
		switch {
		case !value.Present && strings.HasPrefix(name, "source"): // a change of form shows in the revisions
		case value.Present && object.IsEmpty(value.Data): // the controller drops it
		case value.Equal(app.Doc.ValueAt(path)):
			kept = append(kept, path)
		default:
			changed = append(changed, path)
		}
	}
	spec := Precondition{
		On: b.InHub(app.Key), What: "spec", AtStart: true,
		Otherwise: Since("The source, destination or sync policy of %s has changed", app.Key.Name),
	}
	untilOwnStep := spec
	untilOwnStep.Tests = jsonpatch.Unchanged(read.Doc, changed...)
	spec.Tests = jsonpatch.Unchanged(read.Doc, kept...)
	spec.AtStep = true
	return []Precondition{spec, untilOwnStep}
}

// sameRules asserts that the ignore rules are as they were read. It is a command of its own, because someone who saw
// that path in the sync's patch would think that the patch changes the rules.
func (b Basis) sameRules(app *analysis.App) Precondition {
	on := b.InHub(app.Key)
	read := b.Model.AsRead(app.Key).Doc
	return Precondition{
		On: on, Command: on.Passes(jsonpatch.Unchanged(read, argocd.PathIgnoreDifferences)), What: "ignore rules",
		Otherwise: Since("The ignore rules of %s have changed", app.Key.Name), AtStart: true,
		AtStep: read.ValueAt(argocd.PathIgnoreDifferences).Equal(app.Doc.ValueAt(argocd.PathIgnoreDifferences)),
	}
}

// revisionTests returns the test of the revision, or the revisions, recorded at a path of the status.
func revisionTests(at object.Path, revisions argocd.RevisionSet) []report.Operation {
	switch {
	case len(revisions.Revisions) > 0:
		return []report.Operation{jsonpatch.Test(at.Child("revisions"), revisions.Revisions)}
	case revisions.Revision != "":
		return []report.Operation{jsonpatch.Test(at.Child("revision"), revisions.Revision)}
	}
	return nil
}

// lastSyncTests returns tests that fail once another revision has been synced. They do not test the time, since
// self-heal syncs the same revision again and again.
func lastSyncTests(status argocd.Status) []report.Operation {
	result := jsonpatch.PathOperationState.Child("syncResult")
	switch {
	case status.OperationState == nil:
		return []report.Operation{jsonpatch.Test(jsonpatch.PathOperationState, nil)}
	case status.LastResult() == nil:
		return []report.Operation{jsonpatch.Test(result, nil)}
	}
	return revisionTests(result, status.LastResult().RevisionSet)
}

func shortRevisions(revisions argocd.RevisionSet) string {
	var short []string
	for _, revision := range revisions.All() {
		short = append(short, phrase.Revision(revision))
	}
	return strings.Join(short, ", ")
}

// mostAsserted is how many of a sync's objects are checked one by one. Each costs a request and a line.
const mostAsserted = 20

// NothingNewToLose asserts that a sync overwrites no edit that was made after it was planned.
func (b Basis) NothingNewToLose(app *analysis.App, asked sync.Request) (preconditions []Precondition) {
	var covered []*drift.Resource
	for _, key := range asked.Resources {
		if resource := app.Resource(key); resource != nil {
			covered = append(covered, resource)
		}
	}
	if len(asked.Resources) == 0 {
		covered = app.Where((*drift.Resource).OutOfSync)
		preconditions = append(preconditions, b.noOtherDrift(app))
	}
	if !app.Cluster.Reached {
		return preconditions
	}
	// Objects that someone has edited come first: they are the likeliest to be edited again.
	var edited, others []*drift.Resource
	for _, resource := range covered {
		if len(resource.Caused(drift.ManualEdit)) > 0 {
			edited = append(edited, resource)
		} else {
			others = append(others, resource)
		}
	}
	covered = slices.Concat(edited, others)
	for _, resource := range covered[:min(len(covered), mostAsserted)] {
		read := b.liveAsRead(resource.Key)
		if read == nil {
			continue
		}
		p := Precondition{
			On: b.watched(resource.Key), Tests: jsonpatch.SameUID(read), What: "live values", AtStart: true,
			Otherwise: Since("%s has been changed in the cluster", resource.Key),
			AtStep:    object.Equal(read, resource.Live),
		}
		if p.AtStep {
			p.Tests = jsonpatch.AppendNew(p.Tests, OverwrittenValues(app, resource)...)
		}
		preconditions = append(preconditions, p)
	}
	return preconditions
}

// noOtherDrift asserts, for a sync of everything, that no further object has gone out of sync.
func (b Basis) noOtherDrift(app *analysis.App) Precondition {
	known := []string{}
	for _, status := range b.Model.AsRead(app.Key).Status.Resources {
		resource := app.Resource(status.Key)
		// Argo CD may not have noticed a difference that the plan knows of, and a controller may cause one at any time.
		expected := resource != nil && (resource.OutOfSync() || len(volatilePaths(app, resource)) > 0)
		if status.Status == argocd.OutOfSync || expected {
			known = append(known, status.Kind+"/"+status.Name)
		}
	}
	for _, resource := range app.Where((*drift.Resource).OutOfSync) {
		known = append(known, resource.Key.Kind+"/"+resource.Key.Name)
	}
	slices.Sort(known)
	known = slices.Compact(known)
	p := Precondition{
		On: b.InHub(app.Key), What: "objects out of sync", AtStart: true, AtStep: true,
		Otherwise: Since("Another object of %s has gone out of sync", app.Key.Name),
	}
	if p.On.Cluster.Login {
		p.Command = p.On.JQ(`[.status.resources[]? | select(.status == "OutOfSync") | .kind + "/" + .name] - ` +
			object.JSON(known) + " == []")
		return p
	}
	list := commands.Kubectl(p.On.Cluster, app.Key, []string{"get"}, "-o",
		`jsonpath={range .status.resources[?(@.status=="OutOfSync")]}{.kind}/{.name}{"\n"}{end}`)
	grep := []string{"grep", "-vxF", "-e", ""}
	for _, name := range known {
		grep = append(grep, "-e", name)
	}
	p.Command = "{ ! " + list + " | " + shellescape.QuoteCommand(grep) + "; }"
	return p
}

// OverwrittenValues returns tests of the live values that a sync of an object overwrites. Those that differ now come
// first, and then as many of the others that Git declares as keep the command short enough to read.
func OverwrittenValues(app *analysis.App, resource *drift.Resource) (tests []report.Operation) {
	// So many tests are far more than fit.
	const readable, mostTried = 1000, 500
	volatile := volatilePaths(app, resource)
	paths := drift.Paths(resource.Lost())
	// A workload's generation counts the edits to its spec. That of a custom resource may count its status too.
	generation := object.At("metadata", "generation")
	isWorkload := resource.Key.Group == "apps" || resource.Key.Group == "batch"
	if isWorkload && len(volatile) == 0 && resource.Live.Has(generation) {
		paths = slices.Insert(paths, 0, generation)
	} else {
		for _, name := range slices.Sorted(maps.Keys(resource.Target)) {
			if !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, name) {
				paths = append(paths, declaredPaths(resource.Target[name], object.At(name))...)
			}
		}
	}
	untestable := object.NewPathSet(volatile...)
	for _, path := range paths[:min(len(paths), mostTried)] {
		path = jsonpatch.NearestTestable(resource.Live, path)
		if untestable.Overlaps(path) {
			continue
		}
		more := jsonpatch.AppendNew(slices.Clone(tests), jsonpatch.Unchanged(resource.Live, path)...)
		if len(object.JSON(more)) <= readable {
			tests = more
		}
	}
	return tests
}

// declaredPaths lists the scalars and lists in a manifest's value.
func declaredPaths(value any, at object.Path) (paths []object.Path) {
	fields, isMap := value.(map[string]any)
	if !isMap {
		return []object.Path{at}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		paths = append(paths, declaredPaths(fields[name], at.Child(name))...)
	}
	return paths
}

// volatilePaths lists the fields of an object that change with nobody editing it.
func volatilePaths(app *analysis.App, resource *drift.Resource) []object.Path {
	paths := drift.Paths(resource.Caused(drift.Autoscaled, drift.OtherController, drift.Webhook, drift.UnstableRender,
		drift.Shared))
	for _, rule := range resource.Rules {
		paths = append(paths, rule.Paths...)
	}
	if len(app.Model.Autoscalers(app.Cluster, resource.Key)) > 0 {
		paths = append(paths, object.At("spec", "replicas"))
	}
	for i, path := range paths {
		paths[i] = path.Within(resource.Live).Positional()
	}
	return slices.DeleteFunc(paths, func(path object.Path) bool { return path.HasPrefix(object.At("status")) })
}
