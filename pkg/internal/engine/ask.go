package engine

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Session reads from the cluster what an analysis turns out to need.
type Session interface {
	Read(needs []snapshot.Need) (*snapshot.Snapshot, error)
}

// Ask runs a question, reads what its answer lacked, and runs it again until nothing is lacking. A saved snapshot
// records no needs, so session may then be nil.
func Ask[T any](session Session, in Input, question func(Input) (T, error)) (T, error) {
	in.Cache = analysis.NewCache()
	readCapabilities(in)
	var answer T
	for {
		var err error
		if needs := in.Snapshot.Needs.Take(); len(needs) > 0 {
			if in.Snapshot, err = session.Read(needs); err != nil {
				return answer, err
			}
		}
		answer, err = question(in)
		if !in.Snapshot.Needs.Pending() {
			return answer, err
		}
	}
}

// readCapabilities requests what Helm is told of the targets' clusters. A chart that was rendered without it would have
// to be rendered again.
func readCapabilities(in Input) {
	graph := owners.New(in.Snapshot, in.Checkouts, in.Renderer)
	if !graph.HasFiles() || len(in.Snapshot.Targets) > fleetSize {
		return
	}
	isHelm := func(s argocd.Source) bool { return s.Type == "Helm" }
	for _, target := range in.Snapshot.Targets {
		if app := graph.App(target.Owner); app != nil && slices.ContainsFunc(app.Sources(), isHelm) {
			graph.Capabilities(graph.Cluster(app))
		}
	}
}

// mostInSnapshot is the largest number of Applications of one repository that a saved snapshot includes.
const mostInSnapshot = 100

// Snapshot requests everything that any command would need for the targets, so that the saved snapshot gives the same
// answers as the cluster.
func Snapshot(in Input) (*snapshot.Snapshot, error) {
	q := newRequest(in)
	q.readSiblings()
	for _, s := range q.subjects {
		q.model.Capabilities(s.Cluster)
		q.model.ReadPolicy(s.Install)
		q.readDescendants(s.Key, map[object.Key]bool{})
		for _, key := range q.model.Chain(s.Key) {
			q.model.Past(key)
			if app := q.model.App(key); app != nil {
				q.model.ReadAllObjects(app)
			}
		}
		for _, source := range s.Sources() {
			q.model.ReadAppsOfRepo(source.RepoURL(), mostInSnapshot)
		}
		for _, resource := range s.Resources {
			resource.Schema()
			for _, user := range s.UsedBy(resource.Key) {
				if kinds.KeepsPods(user) && !q.fleet() {
					q.model.ReadDependents(s.App.App, user)
				}
			}
		}
	}
	for _, deleting := range []bool{false, true} {
		_, _ = Impact(in, deleting) // only the needs count
	}
	Fix(in, fix.Preferences{Keep: "git", Destructive: true})
	return in.Snapshot, nil
}

// readSiblings requests every generated Application of each ApplicationSet above the subjects.
func (q *request) readSiblings() {
	for _, s := range q.subjects {
		for _, key := range q.model.Chain(s.Key) {
			if q.model.Set(key) != nil {
				q.model.AllChildren(key)
			}
		}
	}
}

// readAutoscalers asks for what scales each object whose replicas drifted. Its fixes would ask, a round trip later.
func (q *request) readAutoscalers() {
	if q.fleet() {
		return
	}
	isReplicas := func(f drift.Field) bool { return f.IsEdit() && f.Path.Equal(object.At("spec", "replicas")) }
	for _, s := range q.subjects {
		for _, r := range s.Resources {
			if slices.ContainsFunc(r.In(report.Drifted), isReplicas) {
				q.model.Autoscalers(s.Cluster, r.Key)
			}
		}
	}
}

func (q *request) readAllObjects() {
	for _, s := range q.subjects {
		q.model.ReadAllObjects(s.App.App)
	}
}

// incomplete reports whether the snapshot lacks something that was asked for. The question is then run again, so costly
// work can be skipped this time.
func (q *request) incomplete() bool { return q.model.Snapshot.Needs.Pending() }

// readDescendants requests the Applications and ApplicationSets below one, to any depth, with their objects.
func (q *request) readDescendants(key object.Key, seen map[object.Key]bool) {
	if seen[key] || !q.model.ReadOwner(key) {
		return
	}
	seen[key] = true
	app := q.model.App(key)
	if app == nil {
		for _, child := range q.model.AllChildren(key) {
			q.readDescendants(child.Key, seen)
		}
		return
	}
	q.model.ReadAllObjects(app)
	for _, resource := range app.Status.Resources {
		if app.Cluster == argocd.InCluster &&
			(argocd.IsApplication(resource.Key) || argocd.IsApplicationSet(resource.Key)) {
			q.readDescendants(resource.Key, seen)
		}
	}
}
