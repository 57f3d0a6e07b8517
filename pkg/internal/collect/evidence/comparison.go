package evidence

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/tree"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/secrets"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var (
	errStale   = errors.New("the cached comparison does not match the Application's status, so it is out of date")
	errCorrupt = errors.New("the cached comparison is corrupt")
)

// resourceDiff is Argo CD's ResourceDiff. The four states are JSON within JSON, and are decoded only for the objects
// that are kept.
type resourceDiff struct {
	object.Key
	Hook       bool  `json:"hook"`
	Modified   bool  `json:"modified"`
	Target     state `json:"targetState"`
	Live       state `json:"liveState"`
	Normalized state `json:"normalizedLiveState"`
	Predicted  state `json:"predictedLiveState"`
}

// state is a JSON string, still quoted. It points into the text of the whole comparison.
type state []byte

func (s *state) UnmarshalJSON(quoted []byte) error {
	*s = quoted
	return nil
}

func (s state) absent() bool {
	return len(s) == 0 || string(s) == `"null"` || string(s) == `""` || string(s) == "null"
}

func (s state) decode() (object.Object, error) {
	if s.absent() {
		return nil, nil
	}
	var text string
	var fields map[string]any
	err := object.Unmarshal(s, &text)
	if err == nil {
		err = object.Unmarshal([]byte(text), &fields)
	}
	return fields, err
}

func (d resourceDiff) differs() bool { return d.Modified || d.Target.absent() || d.Live.absent() }

// LiveStates returns the JSON of each live object in a comparison.
func LiveStates(comparison []byte) (map[object.Key][]byte, error) {
	var diffs []resourceDiff
	if json.Unmarshal(comparison, &diffs) != nil {
		return nil, errCorrupt
	}
	states := map[object.Key][]byte{}
	for _, diff := range diffs {
		var live string
		if !diff.Live.absent() && json.Unmarshal(diff.Live, &live) == nil {
			states[diff.Key] = []byte(live)
		}
	}
	return states, nil
}

// matchesStatus reports whether a comparison is the one that the status was written from.
func matchesStatus(diffs []resourceDiff, statuses map[object.Key]argocd.ResourceStatus) bool {
	expected := 0
	for _, status := range statuses {
		if !status.Hook {
			expected++
		}
	}
	for _, diff := range diffs {
		status, listed := statuses[diff.Key]
		if !listed {
			return false
		}
		// Argo CD compares a Secret again after masking it, and calls a managed namespace Synced whatever differs.
		if diff.IsSecret() || diff.Kind == "Namespace" {
			continue
		}
		known := status.Status == argocd.Synced || status.Status == argocd.OutOfSync
		if known && diff.differs() != (status.Status == argocd.OutOfSync) {
			return false
		}
	}
	return len(diffs) == expected
}

// useComparison takes Argo CD's comparison as a read's evidence. unpack returns its JSON, and is called only if the
// resource tree leaves something to explain.
func (r *Reader) useComparison(
	read *Read, evidence report.Evidence, unpack func() ([]byte, error), treeShards ...[]byte,
) error {
	nodes, healths := tree.Parse(treeShards)
	read.rollingOut = read.onlyProgressing && tree.OnlyRollingOut(read.app, nodes, healths)
	if read.rollingOut {
		dropSyncResults(read.app.Status.OperationState)
		return nil
	}
	comparison, err := unpack()
	if err != nil {
		return err
	}
	statuses := make(map[object.Key]argocd.ResourceStatus, len(read.app.Status.Resources))
	for _, status := range read.app.Status.Resources {
		statuses[status.Key] = status
	}
	resources, err := read.decodeComparison(comparison, statuses, healths)
	if err != nil {
		return err
	}
	read.wrongContext = r.verifyContext(read, resources)
	if r.refreshes(read) && read.cluster.Reachable() {
		r.refresh(read, resources, r.source.ObjectsToRefresh(read, healths))
	} else if stopped := read.stoppedRollouts(healths); len(stopped) > 0 && read.cluster.Reachable() {
		r.refresh(read, resources, stopped)
	}
	for i, resource := range resources {
		resources[i].Health = read.healthOf(statuses[resource.Key], healths, resource.Live)
	}
	sortResources(resources)
	read.evidence = evidence
	read.reason = ""
	read.resources = resources
	read.tree = tree.UnhealthyPart(read.app, nodes, healths)
	return nil
}

// decodeComparison returns the objects of a comparison that the read's depth asks for.
func (read *Read) decodeComparison(
	comparison []byte, statuses map[object.Key]argocd.ResourceStatus, healths tree.Healths,
) ([]snapshot.Resource, error) {
	var diffs []resourceDiff
	if json.Unmarshal(comparison, &diffs) != nil {
		return nil, errCorrupt
	}
	diffs = slices.DeleteFunc(diffs, func(diff resourceDiff) bool { return diff.Hook })
	if !matchesStatus(diffs, statuses) {
		return nil, errStale
	}
	current := read.app.Compared()
	var resources []snapshot.Resource
	for _, diff := range diffs {
		if !read.keeps(diff, statuses[diff.Key], healths) {
			continue
		}
		resource, err := diff.resource(current)
		if err != nil {
			return nil, errCorrupt
		}
		resources = append(resources, resource)
	}
	return resources, nil
}

func (read *Read) keeps(diff resourceDiff, status argocd.ResourceStatus, healths tree.Healths) bool {
	if read.depth != depthDiffering || diff.differs() || read.needsExplaining(status) {
		return true
	}
	if healths == nil {
		return read.mayBeUnhealthy(status)
	}
	return !healths[diff.Key].OK()
}

// resource decodes one object of a comparison. current is false when the spec has changed since Argo CD compared.
func (d resourceDiff) resource(current bool) (r snapshot.Resource, err error) {
	decode := func(s state) object.Object {
		o, failed := s.decode()
		err = errors.Join(err, failed)
		return withoutArgoStatus(o)
	}
	r = snapshot.Resource{Key: d.Key, Target: decode(d.Target), Live: decode(d.Live)}
	err = errors.Join(err, r.Validate())
	if err != nil {
		return r, err
	}
	switch {
	case d.IsSecret():
		r.Target, r.Live = secrets.Hide(r.Target, r.Live)
	case !current || r.Target == nil || r.Live == nil:
		// Argo CD's verdict is out of date, or there were no two sides to compare.
	case d.Modified:
		recorded := &snapshot.Comparison{Live: decode(d.Normalized), Predicted: decode(d.Predicted)}
		if recorded.Live != nil && recorded.Predicted != nil {
			r.Recorded = recorded
		}
	default:
		r.Recorded = &snapshot.Comparison{}
	}
	return r, err
}
