// Package collect reads a snapshot from a cluster. All of the program's network traffic starts here.
//
// Every read is remembered, so each step asks for what it needs, and steps run side by side. What
// cannot be read is recorded as unread, and only the lack of what was asked about is an error.
package collect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/argocdserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Request says what to read.
type Request struct {
	// Targets are the words that the user typed. With none, and neither of the next two fields, the
	// request is for the namespace's Applications.
	Targets       []string
	AllNamespaces bool
	Selector      string
	// Evidence is auto, cache, server or inferred. Only auto falls back.
	Evidence                          string
	ArgoNamespace, DestinationContext string
	Need                              Needs
	// Progress, if set, is told how many Applications have been read. Calls do not overlap.
	Progress func(done, total int)
}

// Needs is what a command wants beyond an explanation.
type Needs struct {
	// Rules reads, in a fleet too, every object that a rule selects.
	Rules bool
	// AllObjects reads every object, and which workloads use it.
	AllObjects bool
	// Descendants adds child Applications and sets, to any depth, with their objects.
	Descendants bool
	// Siblings adds every Application of each set in the chain, without their objects.
	Siblings bool
	// AllApps adds every Application that may be read, without objects, and fills Snapshot.User.
	AllApps bool
	// OwnerObjects adds, for each parent Application, the object of the chain that it manages.
	OwnerObjects bool
}

const (
	evidenceAuto = "auto"
	// fleetSize is the number of Applications above which only those in trouble are read in depth.
	fleetSize = 20
)

type collector struct {
	ctx        context.Context
	request    Request
	kubeconfig *kubeconfig
	hub        *cluster
	// A large question is answered from lists. It is about a fleet, as is any with -A or -l.
	large, fleet bool
	unread       unread

	apps           *store[argocd.Application]
	sets           *store[argocd.ApplicationSet]
	installs       apiserver.Memo[string, *install]
	argoNamespaces func() []string
	spokes         apiserver.Memo[string, *cluster]
	argoServer     func() (*argocdserver.Client, error)
	generatedBySet apiserver.Memo[string, map[object.Key][]*argocd.Application]
	// askedSets were named, or are descendants. chosenRemotes are what --destination-context stands for.
	askedSets     []object.Key
	chosenRemotes []string

	mu       sync.Mutex
	kept     map[object.Key]*snapshot.App
	keptSets map[object.Key]*argocd.ApplicationSet
	// hidden holds the owners that could not be read.
	hidden  map[object.Key]bool
	allApps bool
}

func newCollector(ctx context.Context, flags *genericclioptions.ConfigFlags, request Request) (*collector, error) {
	config, err := loadKubeconfig(flags)
	if err != nil {
		return nil, err
	}
	client, err := apiserver.NewClient(ctx, config.rest)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	c := &collector{
		ctx: ctx, request: request, kubeconfig: config, hub: newCluster(argocd.InCluster, client, config.hubFlags()),
		kept: map[object.Key]*snapshot.App{}, keptSets: map[object.Key]*argocd.ApplicationSet{},
		hidden: map[object.Key]bool{},
	}
	c.apps = newStore(c, argocd.KindApplication, func(app *argocd.Application) object.Key { return app.Key })
	c.sets = newStore(c, argocd.KindApplicationSet, func(set *argocd.ApplicationSet) object.Key { return set.Key })
	c.argoNamespaces = sync.OnceValue(c.findArgoNamespaces)
	c.argoServer = sync.OnceValues(func() (*argocdserver.Client, error) {
		login, err := argocdserver.FindLogin()
		if err != nil {
			return nil, err
		}
		return argocdserver.NewClient(login, config.rest.Timeout)
	})
	return c, nil
}

// Collect reads what a request needs. It sends only GET requests, and opens one port-forward for
// each Argo CD.
func Collect(ctx context.Context, flags *genericclioptions.ConfigFlags, request Request) (*snapshot.Snapshot, error) {
	request.Evidence = cmp.Or(request.Evidence, evidenceAuto)
	switch report.Evidence(request.Evidence) {
	case evidenceAuto, report.EvidenceCache, report.EvidenceServer, report.EvidenceInferred:
	default:
		return nil, fmt.Errorf("--evidence takes auto, cache, server or inferred, not %q", request.Evidence)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c, err := newCollector(ctx, flags, request)
	if err != nil {
		return nil, err
	}
	s, err := c.collect()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return s, err
}

func (c *collector) collect() (*snapshot.Snapshot, error) {
	takenAt := time.Now().UTC().Truncate(time.Second)
	if name := c.request.DestinationContext; name != "" && c.kubeconfig.raw.Contexts[name] == nil {
		return nil, c.kubeconfig.unknownContext(name)
	}
	go c.hub.catalog()
	targets, err := resolver{c, c.kubeconfig.namespace, c.kubeconfig.namespaceGiven}.targets(c.request)
	if err != nil {
		return nil, c.unreachable(err)
	}
	jobs, err := c.jobsFor(targets)
	if err != nil {
		return nil, err
	}
	if err := c.chooseRemotes(jobs); err != nil {
		return nil, err
	}

	var related sync.WaitGroup
	related.Go(func() { c.keepRelated(jobs) })
	if err := c.readObjects(jobs); err != nil {
		return nil, err
	}
	each(jobs, c.keepOtherOwners)
	related.Wait()
	if c.request.Need.OwnerObjects {
		parents := c.parentJobs(jobs)
		if err := c.readObjects(parents); err != nil {
			return nil, err
		}
		jobs = append(jobs, parents...)
	}
	return c.assemble(takenAt, targets, jobs), nil
}

func (c *collector) assemble(takenAt time.Time, targets []snapshot.Target, jobs []*appRead) *snapshot.Snapshot {
	for _, j := range jobs {
		app := c.kept[j.app.Key]
		app.Application, app.Evidence, app.EvidenceReason, app.Resources = j.app, j.evidence, j.reason, j.resources
	}
	s := &snapshot.Snapshot{
		TakenAt: takenAt, Targets: targets, AllApps: c.allApps,
		Apps: sortedValues(c.kept), Sets: sortedValues(c.keptSets),
		UnreadOwners: slices.SortedFunc(maps.Keys(c.hidden), object.Key.Compare),
	}
	if c.request.Need.AllApps {
		s.User = c.kubeconfig.user()
	}
	s.Installs = c.storedInstalls(s)
	s.Clusters = c.storedClusters(s, jobs)
	s.Unread = c.unread.list()
	return s
}

// Discover lists the kinds that the cluster serves.
func Discover(ctx context.Context, flags *genericclioptions.ConfigFlags) (kinds.Catalog, error) {
	c, err := newCollector(ctx, flags, Request{})
	if err != nil {
		return kinds.Catalog{}, err
	}
	catalog, err := c.hub.discover()
	if err != nil {
		return catalog, fmt.Errorf("cannot list the kinds of the cluster at %s: %w", c.hub.client.Host(), err)
	}
	return catalog, nil
}

// each runs a step for every item, several at a time.
func each[T any](items []T, step func(T)) {
	var group errgroup.Group
	group.SetLimit(apiserver.InFlight)
	for _, item := range items {
		group.Go(func() error {
			step(item)
			return nil
		})
	}
	_ = group.Wait() // steps record their own failures
}

// mapEach is each for steps with a result. The results are in the items' order.
func mapEach[T, R any](items []T, step func(T) (R, error)) ([]R, []error) {
	results, errs, places := make([]R, len(items)), make([]error, len(items)), make([]int, len(items))
	for i := range places {
		places[i] = i
	}
	each(places, func(i int) { results[i], errs[i] = step(items[i]) })
	return results, errs
}

func together(steps ...func()) { each(steps, func(step func()) { step() }) }

func sortedValues[T any](byKey map[object.Key]T) []T {
	values := make([]T, 0, len(byKey))
	for _, key := range slices.SortedFunc(maps.Keys(byKey), object.Key.Compare) {
		values = append(values, byKey[key])
	}
	return values
}

func distinct(words ...string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(words))), func(word string) bool {
		return word == ""
	})
}
