package health

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// recent is how long after its start a completed rollout is still the likeliest cause of a problem.
const recent = time.Hour

// Release is one pod template of a workload: a ReplicaSet, or a ControllerRevision.
type Release struct {
	snapshot.Node
	// Available counts its pods that serve.
	Available int
}

// Rollout is how a workload got to its present pod template.
type Rollout struct {
	Current Release
	// Previous is the latest earlier release that still serves, or else the one just before. It is zero when there is
	// none, or when the present one was rolled out long ago.
	Previous Release
	// Changes leads from Previous to Current. Its paths are the workload's.
	Changes []object.Difference
	// Revisions are the Git revisions that Argo CD was syncing when Current was created, if that is on record.
	Revisions []string
	// Settled is set when the rollout of Current completed long ago.
	Settled bool
}

// Rollout compares the workload's releases. It returns nil when none was read.
func (d *Diagnosis) Rollout() *Rollout {
	releases := releasesIn(d.Below)
	for i := range releases {
		releases[i].Available = d.available(releases[i].Node)
	}
	if len(releases) == 0 {
		return nil
	}
	r := &Rollout{Current: releases[0]}
	earlier := releases[1:]
	reused := isReused(r.Current, earlier)
	if !reused {
		r.Revisions = d.app.Status.RevisionAt(r.Current.Created)
	}
	serving := slices.IndexFunc(earlier, func(e Release) bool { return e.Available > 0 })
	if state := rollouts.StateOf(d.Live); state.InRelease() {
		// A release that was aborted before this one may still have pods, and is nothing to go back to.
		serving = slices.IndexFunc(earlier, func(e Release) bool { return strings.HasSuffix(e.Name, "-"+state.Stable) })
	}
	old := d.app.Model.Now().Sub(r.Current.Created) > recent
	r.Settled = serving < 0 && !reused && old && d.completed()
	if len(earlier) > 0 && !r.Settled {
		r.Previous = earlier[max(serving, 0)]
		r.Changes = slices.DeleteFunc(changesBetween(template(r.Previous), template(r.Current)),
			func(change object.Difference) bool { return rollouts.IsEphemeral(d.Live, change.Path) })
	}
	return r
}

// releasesIn lists a workload's releases, newest first.
func releasesIn(below snapshot.Dependents) (releases []Release) {
	for _, node := range below.Nodes {
		if node.Owner == below.Of && node.Revision > 0 && node.Object != nil && node.GroupKind() != kinds.AnalysisRun {
			releases = append(releases, Release{Node: node})
		}
	}
	slices.SortFunc(releases, func(a, b Release) int { return b.Revision - a.Revision })
	return releases
}

// isReused reports whether a rollback has taken a release up again. Its age then says nothing about the rollout.
func isReused(release Release, earlier []Release) bool {
	return release.Object.Annotation("deployment.kubernetes.io/revision-history") != "" ||
		release.Object.Annotation("rollout.argoproj.io/revision-history") != "" ||
		slices.ContainsFunc(earlier, func(e Release) bool { return e.Created.After(release.Created) })
}

// TemplateChange is a release, with what it changed in the pod template.
type TemplateChange struct {
	Release
	Changes []object.Difference
}

// Releases lists, oldest first, each release of a workload whose time and predecessor are known.
func Releases(below snapshot.Dependents) (found []TemplateChange) {
	releases := releasesIn(below)
	for i, release := range slices.Backward(releases) {
		earlier := releases[i+1:]
		if len(earlier) > 0 && earlier[0].Revision == release.Revision-1 && !isReused(release, earlier) {
			found = append(found, TemplateChange{release, changesBetween(template(earlier[0]), template(release))})
		}
	}
	return found
}

// available counts the pods of one release that are ready.
func (d *Diagnosis) available(release snapshot.Node) (pods int) {
	if isReplicaSet(release) {
		return kinds.Count(release.Object, kinds.WorkloadOf(release.Key).Pods.Available)
	}
	for _, node := range d.Below.Nodes {
		hash := node.Object.Text("metadata", "labels", appsv1.ControllerRevisionHashLabelKey)
		_, ready := condition(node.Object, "Ready", "True")
		if ready && hash != "" && strings.HasSuffix(release.Name, hash) {
			pods++
		}
	}
	return pods
}

// completed reports whether the workload's latest rollout has finished.
func (d *Diagnosis) completed() bool {
	if revisions := kinds.WorkloadOf(d.Key).Revisions; revisions.Update != nil {
		return textAt(d.Live, revisions.Current) == textAt(d.Live, revisions.Update)
	}
	progress, _ := condition(d.Live, "Progressing", "True")
	return progress.Reason == "NewReplicaSetAvailable"
}

func textAt(o object.Object, path object.Path) string {
	text, _ := o.ValueAt(path).Data.(string)
	return text
}

// template returns an object with only the pod template of a release, less what the controllers add to it.
func template(release Release) object.Object {
	// serviceAccount is the old name of serviceAccountName, and the API server fills it in.
	removals := []object.Edit{object.RemoveAt(kinds.PodTemplate.Child("spec", "serviceAccount"))}
	for _, workload := range kinds.Workloads {
		if label := workload.Revisions.HashLabel; label != "" {
			removals = append(removals, object.RemoveAt(kinds.PodTemplate.Child("metadata", "labels", label)))
		}
	}
	whole := object.Object{"spec": map[string]any{"template": release.Object.ValueAt(kinds.PodTemplate).Data}}
	bare, _ := whole.With(removals...) // removing cannot fail
	return bare
}

// changesBetween compares two pod templates. A map that was added or removed is one change, and not one for each of its
// keys.
func changesBetween(before, after object.Object) (changes []object.Difference) {
	for _, change := range object.Diff(before, after) {
		path := change.Path
		for len(path) > len(kinds.PodTemplate) && (!before.Has(path.Parent()) || !after.Has(path.Parent())) {
			path = path.Parent()
		}
		if !slices.ContainsFunc(changes, func(c object.Difference) bool { return c.Path.Equal(path) }) {
			changes = append(changes, object.Difference{
				Path:  path,
				Left:  before.ValueAt(path),
				Right: after.ValueAt(path),
			})
		}
	}
	return changes
}

// Serving counts the workload's pods that are available, and those that it wants. known is false for other kinds.
func (d *Diagnosis) Serving() (available, wanted int, known bool) {
	if !kinds.KeepsPods(d.Key) {
		return 0, 0, false
	}
	pods := kinds.WorkloadOf(d.Key).Pods
	return kinds.Count(d.Live, pods.Available), kinds.Count(d.Live, pods.Desired), d.Live != nil
}

// Outdated reports whether a pod is from an earlier template, and its workload will not replace it until it is ready.
func (d *Diagnosis) Outdated(pod object.Key) bool {
	workload := kinds.WorkloadOf(d.Key)
	hash := d.nodes[pod].Object.Text("metadata", "labels", appsv1.ControllerRevisionHashLabelKey)
	latest := textAt(d.Live, workload.Revisions.Update)
	return workload.WaitsForReadyPods && hash != "" && latest != "" && hash != latest
}
