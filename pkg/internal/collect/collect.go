// Package collect reads a snapshot from Argo CD. All of the program's traffic to clusters starts here.
//
// A session starts with the targets, their comparison and their owners, and reads the rest when the engine asks. Every
// read is remembered, and reads run side by side. What cannot be read is recorded as unread. Only a target that cannot
// be read is an error.
package collect

import (
	"context"
	"fmt"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/evidence"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/target"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Request says what to read.
type Request struct {
	// Targets are the words that the user typed. With none, and neither of the next two fields, the
	// request is for the namespace's Applications.
	Targets       []string
	AllNamespaces bool
	Selector      string
	// MayBeGone makes a target that does not exist no error.
	MayBeGone bool
	// Evidence is auto, cache, server or inferred. Only auto falls back.
	Evidence                          string
	ArgoNamespace, DestinationContext string

	// Login is used where there is no kubeconfig, and for evidence from the server.
	Login *Login
	// Shallow is set when Git's values are not wanted yet, so that the quickest way to the live objects will do.
	Shallow bool

	// SawSecret, if set, is given each live Secret before its values are hidden, so that copies of them can be masked.
	SawSecret func(secret object.Object)
	// Progress, if set, is told how many Applications have been read. Calls do not overlap.
	Progress func(done, total int)
	// Log, if set, gets a line for each request to an API server.
	Log func(line string)
}

func (r Request) query() target.Query {
	return target.Query{Words: r.Targets, AllNamespaces: r.AllNamespaces, Selector: r.Selector, MayBeGone: r.MayBeGone}
}

func (r Request) evidenceOptions() evidence.Options {
	return evidence.Options{Evidence: r.Evidence, SawSecret: r.SawSecret, Progress: r.Progress}
}

// Select points a saved snapshot at other targets, or returns it as it is when the request has none.
// namespace is the value of -n, and may be empty.
func Select(s *snapshot.Snapshot, namespace string, request Request) (*snapshot.Snapshot, error) {
	if len(request.Targets) == 0 && !request.AllNamespaces && request.Selector == "" {
		return s, nil
	}
	resolver := target.Resolver{Directory: target.NewSaved(s), Namespace: namespace, NamespaceGiven: namespace != ""}
	targets, err := resolver.Resolve(request.query())
	if err != nil {
		return nil, fmt.Errorf("in the snapshot, %w", err)
	}
	selected := *s
	selected.Targets = targets
	return &selected, nil
}

// Discovered is what a check of files takes from a cluster.
type Discovered struct {
	Catalog kinds.Catalog
	// Projects is nil when not all could be listed, and ProjectsErr then says why.
	Projects    []object.Object
	ProjectsErr error
	// ProjectHidden reports whether a project may exist although Projects lacks it. It is nil if none can.
	ProjectHidden func(name string) bool
}

// Discover lists the kinds that Argo CD's cluster serves, and its AppProjects.
func Discover(ctx context.Context, flags *genericclioptions.ConfigFlags, request Request) (Discovered, error) {
	return withEitherBackend(ctx, flags, request, func(c *connection) (Discovered, error) {
		hub := c.hub()
		catalog, err := hub.Discover()
		if err != nil {
			return Discovered{}, fmt.Errorf("cannot list the kinds of the cluster at %s: %w", hub.Client.Host(), err)
		}
		projects := c.backend.Projects()
		return Discovered{
			Catalog: catalog, Projects: projects.Items, ProjectsErr: projects.Err, ProjectHidden: projects.Hidden,
		}, nil
	})
}
