// Package health walks down from an Application's unhealthy objects to their pods and containers, and finds the
// cause. It returns typed values, and the checks put them into words.
package health

import (
	"cmp"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/common"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Diagnosis is what is wrong with one object of an Application.
type Diagnosis struct {
	Key    object.Key
	Health argocd.Health
	// Live is nil when the object was not read.
	Live object.Object
	// Resource is nil for a hook that the Application's status does not list.
	Resource *drift.Resource
	// Hook is the phase of a hook, such as PreSync.
	Hook string
	// Causes has the most serious first. It is empty for a rollout that is simply under way.
	Causes []Cause
	// Symptom is set when another unhealthy object accounts for this one.
	Symptom bool
	// Below holds the objects below this one in the resource tree, and their events.
	Below snapshot.Dependents

	app   *analysis.App
	nodes map[object.Key]snapshot.Node
}

// Read asks the snapshot for all that is needed to diagnose the Application and its unhealthy child Applications.
func Read(app *analysis.App) {
	for _, each := range append([]*analysis.App{app}, descendants(app, true)...) {
		for _, d := range unhealthyResources(each) {
			if !isChild(each, d.Key) {
				each.Model.ReadDependents(each.App, d.Key)
			}
		}
	}
}

// Descendants returns the child Applications, to any depth, that make this one unhealthy. Parents come first.
func Descendants(app *analysis.App) []*analysis.App { return descendants(app, false) }

// descendants is Descendants. With read set, it also asks the snapshot for each child that it meets.
func descendants(top *analysis.App, read bool) []*analysis.App {
	model := top.Model
	found := []*analysis.App{top}
	for i := 0; i < len(found); i++ {
		for _, d := range unhealthyResources(found[i]) {
			if !isChild(found[i], d.Key) {
				continue
			}
			if read && !model.ReadOwner(d.Key) {
				continue
			}
			child := d.Child()
			if child == nil || slices.Contains(found, child) {
				continue
			}
			found = append(found, child)
			if read {
				model.ReadComparison(child.App)
			}
		}
	}
	return found[1:]
}

// isChild reports whether an object is an Application in Argo CD's own cluster.
func isChild(app *analysis.App, key object.Key) bool {
	return argocd.IsApplication(key) && app.Cluster.Server == argocd.InCluster
}

// Child returns the object as an Application, if it is one that was read and is unhealthy itself. Otherwise it returns
// nil.
func (d *Diagnosis) Child() *analysis.App {
	if child := d.app.Model.App(d.Key); child != nil && isChild(d.app, d.Key) && child.Troubled() {
		return d.app.Model.Analyze(d.Key)
	}
	return nil
}

// unhealthyResources lists the unhealthy objects and the unfinished hooks, without their causes.
func unhealthyResources(app *analysis.App) (found []*Diagnosis) {
	if !app.Troubled() {
		return nil
	}
	for _, r := range app.Resources {
		if needsDiagnosis(app, r) {
			found = append(found, &Diagnosis{Key: r.Key, Health: r.Health, Live: r.Live, Resource: r, app: app})
		}
	}
	if app.Deleting() {
		return found
	}
	for _, hook := range app.UnfinishedHooks() {
		health := argocd.Health{Status: argocd.Progressing}
		if hook.Failed() {
			health = argocd.Health{Status: argocd.Degraded, Message: hook.Message}
		}
		found = append(found, &Diagnosis{
			Key:      hook.Key,
			Health:   health,
			Resource: app.Resource(hook.Key),
			Hook:     hook.HookType,
			app:      app,
		})
	}
	return found
}

// needsDiagnosis reports whether an object makes its Application unhealthy, or blocks its sync or its deletion.
func needsDiagnosis(app *analysis.App, r *drift.Resource) bool {
	switch {
	case r.Key == app.Key:
		return false
	case Terminating(r.Live):
		return true
	case app.Deleting():
		return r.Status.Hook
	case r.Status.Hook || !r.Health.Troubles(r.Key):
		return false
	}
	// Mirrors setApplicationHealth in controller/health.go.
	ignored := r.Live.Annotation(common.AnnotationIgnoreHealthCheck) == "true"
	affectsHealth := app.Status.Health.Status != argocd.Healthy && !ignored
	return affectsHealth || app.Awaits(r.Key)
}

// Diagnose examines each unhealthy object and each unfinished hook.
func Diagnose(app *analysis.App) []*Diagnosis {
	found := unhealthyResources(app)
	for _, d := range found {
		d.Below = app.Model.Dependents(app.App, d.Key)
		if d.Live == nil {
			d.Live = d.Below.Hook
		}
		if app.Deleting() {
			d.Hook = deletePhase(d.Live)
		}
		d.nodes = map[object.Key]snapshot.Node{d.Key: {Key: d.Key, Object: d.Live}}
		for _, node := range d.Below.Nodes {
			d.nodes[node.Key] = node
		}
		d.Symptom = d.lacksMetricsOf(found)
		if !d.Symptom && !Terminating(d.Live) && d.Child() == nil {
			d.Causes = d.findCauses()
		}
	}
	return found
}

// lacksMetricsOf reports whether the object is an autoscaler that has no metrics because its workload is unhealthy too.
func (d *Diagnosis) lacksMetricsOf(others []*Diagnosis) bool {
	if d.Key.Kind != "HorizontalPodAutoscaler" || !strings.Contains(d.Health.Message, "metric") {
		return false
	}
	target := d.Live.Map("spec", "scaleTargetRef")
	return slices.ContainsFunc(others, func(other *Diagnosis) bool {
		named := other.Key.Kind == target.Text("kind") && other.Key.Name == target.Text("name")
		return named && other.Key.Namespace == d.Key.Namespace
	})
}

// Terminating reports whether an object has been deleted, and is still there.
func Terminating(live object.Object) bool { return live.Text("metadata", "deletionTimestamp") != "" }

// deletePhase returns PreDelete or PostDelete for such a hook, and otherwise "".
func deletePhase(live object.Object) string {
	for phase, inHelm := range map[string]string{"PreDelete": "pre-delete", "PostDelete": "post-delete"} {
		if live.Annotation(argocd.AnnotationHook) == phase || live.Annotation("helm.sh/hook") == inHelm {
			return phase
		}
	}
	return ""
}

// Lineage lists the objects from just below this one down to one of its dependents.
func (d *Diagnosis) Lineage(key object.Key) (keys []object.Key) {
	for {
		node, known := d.nodes[key]
		if !known || node.Key == d.Key || slices.Contains(keys, node.Key) {
			return keys
		}
		keys = slices.Insert(keys, 0, node.Key)
		key = node.Owner
	}
}

// current lists the object and its dependents, without those that are going away: a terminating pod, and an old
// ReplicaSet or an old Job of a CronJob, with all below it.
func (d *Diagnosis) current() []snapshot.Node {
	newest := map[object.Key]snapshot.Node{}
	for _, node := range d.Below.Nodes {
		other, seen := newest[node.Owner]
		isNewer := cmp.Or(node.Revision-other.Revision, node.Created.Compare(other.Created)) > 0
		if isReplaceable(node) && (!seen || isNewer) {
			newest[node.Owner] = node
		}
	}
	staying := slices.DeleteFunc(slices.Clone(d.Below.Nodes), func(node snapshot.Node) bool {
		replaced := isReplaceable(node) && newest[node.Owner].Key != node.Key
		return replaced || Terminating(node.Object) || node.Reason == "Terminating"
	})
	return append([]snapshot.Node{d.nodes[d.Key]}, snapshot.Under(staying, d.Key)...)
}

// isReplaceable reports whether a newer object of the same owner takes this one's place.
func isReplaceable(node snapshot.Node) bool {
	if isReplicaSet(node) {
		return node.Revision > 0
	}
	return runsOnce(node.Key) && kinds.WorkloadOf(node.Owner).Role == kinds.Schedules
}

// event returns the latest event about an object that passes a test.
func (d *Diagnosis) event(about object.Key, test func(snapshot.Event) bool) (snapshot.Event, bool) {
	at := slices.IndexFunc(d.Below.Events, func(e snapshot.Event) bool { return e.About == about && test(e) })
	if at < 0 {
		return snapshot.Event{}, false
	}
	return d.Below.Events[at], true
}

func withReason(reasons ...string) func(snapshot.Event) bool {
	return func(e snapshot.Event) bool { return slices.Contains(reasons, e.Reason) }
}

// LastWarning returns the latest warning about the object or its present dependents.
func (d *Diagnosis) LastWarning() (snapshot.Event, bool) {
	current := d.current()
	for _, e := range d.Below.Events {
		if e.Warning && slices.ContainsFunc(current, func(node snapshot.Node) bool { return node.Key == e.About }) {
			return e, true
		}
	}
	return snapshot.Event{}, false
}
