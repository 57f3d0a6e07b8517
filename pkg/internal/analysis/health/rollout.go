package health

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// recent is how long after a rollout has completed it is still the likeliest cause.
const recent = time.Hour

// PathTemplate is where a workload has its pod template.
var PathTemplate = object.At("spec", "template")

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
	// Revisions is what Argo CD was syncing when Current was made, if that is on record.
	Revisions []string
	// Settled is set when Current was rolled out whole, long ago.
	Settled bool
}

// Rollout compares the workload's releases. It returns nil when none was read.
func (d *Diagnosis) Rollout() *Rollout {
	var releases []Release
	for _, node := range d.Below.Nodes {
		if node.Owner == d.Key && node.Revision > 0 && node.Object != nil {
			releases = append(releases, Release{node, d.available(node)})
		}
	}
	if len(releases) == 0 {
		return nil
	}
	slices.SortFunc(releases, func(a, b Release) int { return b.Revision - a.Revision })
	r, earlier := &Rollout{Current: releases[0]}, releases[1:]
	// A template that comes back takes its old ReplicaSet, whose age then says nothing.
	reused := r.Current.Object.Annotation("deployment.kubernetes.io/revision-history") != "" ||
		slices.ContainsFunc(earlier, func(e Release) bool { return e.Created.After(r.Current.Created) })
	if !reused {
		r.Revisions = d.app.Status.RevisionAt(r.Current.Created)
	}
	serving := slices.IndexFunc(earlier, func(e Release) bool { return e.Available > 0 })
	r.Settled = serving < 0 && !reused && d.completed() && d.app.Model.Now().Sub(r.Current.Created) > recent
	if len(earlier) > 0 && !r.Settled {
		r.Previous = earlier[max(serving, 0)]
		r.Changes = changesBetween(template(r.Previous), template(r.Current))
	}
	return r
}

func (d *Diagnosis) available(release snapshot.Node) (pods int) {
	if release.GroupKind() == kinds.ReplicaSet {
		return count(release.Object, "status", "availableReplicas")
	}
	for _, node := range d.Below.Nodes {
		hash := node.Object.Text("metadata", "labels", appsv1.ControllerRevisionHashLabelKey)
		if _, ready := condition(node.Object, "Ready", "True"); ready && hash != "" &&
			strings.HasSuffix(release.Name, hash) {
			pods++
		}
	}
	return pods
}

func (d *Diagnosis) completed() bool {
	if d.Key.GroupKind() == kinds.StatefulSet {
		return d.Live.Text("status", "currentRevision") == d.Live.Text("status", "updateRevision")
	}
	progress, _ := condition(d.Live, "Progressing", "True")
	return progress.Reason == "NewReplicaSetAvailable"
}

// template leaves out what the controllers add to it.
func template(release Release) object.Object {
	labels := PathTemplate.Child("metadata", "labels")
	bare, _ := object.Object{"spec": map[string]any{"template": release.Object.ValueAt(PathTemplate).Data}}.With(
		object.RemoveAt(labels.Child(appsv1.DefaultDeploymentUniqueLabelKey)),
		object.RemoveAt(labels.Child("rollouts-pod-template-hash")),
		object.RemoveAt(PathTemplate.Child("spec", "serviceAccount")), // the old name of serviceAccountName
	) // removing cannot fail
	return bare
}

// changesBetween gives a map that came or went as one change, and not as one for each of its keys.
func changesBetween(before, after object.Object) (changes []object.Difference) {
	for _, change := range object.Diff(before, after) {
		path := change.Path
		for len(path) > len(PathTemplate) && (!before.Has(path.Parent()) || !after.Has(path.Parent())) {
			path = path.Parent()
		}
		if !slices.ContainsFunc(changes, func(c object.Difference) bool { return c.Path.Equal(path) }) {
			changes = append(changes, object.Difference{
				Path: path, Left: before.ValueAt(path), Right: after.ValueAt(path),
			})
		}
	}
	return changes
}

// Serving counts the workload's pods that are available, and those that it wants. known is false for other kinds.
func (d *Diagnosis) Serving() (available, wanted int, known bool) {
	switch d.Key.GroupKind() {
	case kinds.Deployment, kinds.StatefulSet, kinds.Rollout:
		return count(d.Live, "status", "availableReplicas"), count(d.Live, "spec", "replicas"), d.Live != nil
	case kinds.DaemonSet:
		return count(d.Live, "status", "numberAvailable"), count(d.Live, "status",
			"desiredNumberScheduled"), d.Live != nil
	}
	return 0, 0, false
}

// Outdated reports whether a pod of a StatefulSet is from an earlier template. It is not replaced until it is ready.
func (d *Diagnosis) Outdated(pod object.Key) bool {
	hash := d.nodes[pod].Object.Text("metadata", "labels", appsv1.ControllerRevisionHashLabelKey)
	latest := d.Live.Text("status", "updateRevision")
	return d.Key.GroupKind() == kinds.StatefulSet && hash != "" && latest != "" && hash != latest
}
