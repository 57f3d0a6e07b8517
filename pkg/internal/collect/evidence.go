package collect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/rediscache"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	// mostRuled is how many Synced Applications of a fleet are read just because they have rules.
	mostRuled = 200
	// batch is how many Applications share a round trip to Redis, and bounds the entries in memory.
	batch = 64
	// settle is how long the controller gets between writing its cache and writing the status.
	settle = 300 * time.Millisecond

	inferredLimits = "inferred evidence compares with what was last applied, so it cannot see commits that are " +
		"not synced yet"
)

// appRead is the reading of one Application's objects.
type appRead struct {
	// subject is the Application as first read, and app as read again if its status was behind.
	subject, app *argocd.Application
	// asked holds the objects that the user named. With onlyAsked, no others are wanted.
	asked     []object.Key
	onlyAsked bool

	install *install
	cluster *cluster
	rules   []ignorediff.Rule
	// failures says why each better kind of evidence could not be had.
	failures []error

	evidence  report.Evidence
	reason    string
	resources []snapshot.Resource
}

// ruled reports whether a rule selects an object, or one of the Application's own seems meant to.
func (j *appRead) ruled(key object.Key) bool {
	return slices.ContainsFunc(j.rules, func(rule ignorediff.Rule) bool {
		nearly := strings.HasPrefix(strings.ToLower(rule.Kind), strings.ToLower(key.Kind)) ||
			ignorediff.Matches(rule.Kind, key.Kind)
		return rule.Selects(key) || (nearly && (!rule.Global() || !ignorediff.IsGlob(rule.Kind)))
	})
}

func (j *appRead) aimsAt(key object.Key) bool { return slices.Contains(j.asked, key) || j.ruled(key) }

func (c *collector) allows(evidence report.Evidence) bool {
	return c.request.Evidence == evidenceAuto || c.request.Evidence == string(evidence)
}

// readObjects gives each job the best evidence that can be had.
func (c *collector) readObjects(jobs []*appRead) error {
	each(jobs, func(j *appRead) {
		j.app, j.install, j.evidence = j.subject, c.installOf(j.subject), report.EvidenceNone
		j.rules = slices.Concat(ignorediff.Of(j.app), j.install.globalRules)
	})
	jobs = c.worthReading(jobs)
	byInstall := map[*install][]*appRead{}
	for _, j := range jobs {
		j.cluster = c.cluster(c.destination(j.app))
		byInstall[j.install] = append(byInstall[j.install], j)
		if !c.fleet {
			go c.prefetchLive(j.cluster, c.wantedLive(j))
		}
	}
	var mu sync.Mutex
	done := 0
	finished := func() {
		mu.Lock()
		defer mu.Unlock()
		if done++; c.request.Progress != nil {
			c.request.Progress(done, len(jobs))
		}
	}
	installs := slices.SortedFunc(maps.Keys(byInstall), func(a, b *install) int {
		return strings.Compare(a.Namespace, b.Namespace)
	})
	_, errs := mapEach(installs, func(in *install) (struct{}, error) {
		return struct{}{}, c.readInstall(in, byInstall[in], finished)
	})
	return cmp.Or(errs...)
}

// worthReading leaves out the Applications of a fleet that have nothing to explain.
func (c *collector) worthReading(jobs []*appRead) (worth []*appRead) {
	need := c.request.Need
	if !c.fleet || need.AllObjects || need.Descendants {
		return jobs
	}
	var ruled []*appRead
	for _, j := range jobs {
		j.reason = "it is Synced, and among many Applications only those with something to explain are read in depth"
		switch {
		case j.app.Status.Sync.Status != argocd.Synced || len(j.asked) > 0:
			worth = append(worth, j)
		case len(j.app.Spec.IgnoreDifferences) > 0,
			need.Rules && slices.ContainsFunc(j.app.Status.Resources, func(r argocd.ResourceStatus) bool {
				return j.ruled(r.Key)
			}):
			ruled = append(ruled, j)
		default:
			forgetResults(j.app.Status.OperationState)
		}
	}
	if len(ruled) > mostRuled && !need.Rules {
		c.unread.add(fmt.Sprintf("the objects of %d Synced Applications that have ignore rules", len(ruled)), "",
			"there are too many to read in passing; the check command reads them all", optional)
		return worth
	}
	return append(worth, ruled...)
}

// forgetResults frees a good sync's result for each object, which serves only to explain a difference.
func forgetResults(last *argocd.OperationState) {
	if last != nil && last.Phase == argocd.PhaseSucceeded && last.SyncResult != nil {
		last.SyncResult.Resources = nil
	}
}

func (c *collector) readInstall(in *install, jobs []*appRead, finished func()) error {
	var compared, rest []*appRead
	for _, j := range jobs {
		// After a failed comparison the cache lists every object as if it had left Git.
		if status := j.app.Status.Sync.Status; status == argocd.Synced || status == argocd.OutOfSync {
			compared = append(compared, j)
		} else {
			j.failures, rest = []error{errNotCompared}, append(rest, j)
		}
	}
	if c.allows(report.EvidenceCache) && len(compared) > 0 {
		if err := c.fromCache(in, compared, finished); err != nil && c.request.Evidence != evidenceAuto {
			return fmt.Errorf("cannot get cache evidence from the Argo CD in namespace %s: %w", in.Namespace, err)
		}
	}
	compared = slices.DeleteFunc(compared, func(j *appRead) bool { return j.evidence.Exact() })
	if c.allows(report.EvidenceServer) {
		each(compared, func(j *appRead) {
			if c.fromServer(j); j.evidence.Exact() {
				finished()
			}
		})
	}
	rest = append(rest, slices.DeleteFunc(compared, func(j *appRead) bool { return j.evidence.Exact() })...)
	if !c.allows(report.EvidenceInferred) {
		return c.giveUp(rest, len(jobs))
	}
	each(rest, func(j *appRead) {
		c.infer(j)
		finished()
	})
	return nil
}

var errNotCompared = errors.New("Argo CD has no comparison of it with Git") //nolint:staticcheck // a name

func (j *appRead) failure() string {
	reasons := make([]string, len(j.failures))
	for i, err := range j.failures {
		reasons[i] = err.Error()
	}
	return strings.Join(reasons, "; ")
}

// giveUp handles the lack of the one kind of evidence that the user asked for. One broken
// Application does not spoil a fleet.
func (c *collector) giveUp(lacking []*appRead, outOf int) error {
	for _, j := range lacking {
		_, own := errors.AsType[entryError](j.failures[0])
		if !c.fleet || (len(lacking) == outOf && !own && !errors.Is(j.failures[0], errNotCompared)) {
			return fmt.Errorf("cannot get %s evidence for %s: %s", c.request.Evidence, j.app.Key, j.failure())
		}
		j.reason = j.failure()
		c.unread.add(comparisonOf, j.app.Key.QualifiedName(), j.reason, len(j.rules) > 0)
	}
	return nil
}

const comparisonOf = "Argo CD's own comparison of"

// entryError is a fault of one Application's entry, and not of the way to it.
type entryError struct{ error }

func (e entryError) Unwrap() error { return e.error }

// fromCache returns an error when Redis itself could not be read.
func (c *collector) fromCache(in *install, jobs []*appRead, finished func()) error {
	session, err := c.openCache(in)
	if err == nil {
		defer session.Close()
		if err = c.readBatches(session, jobs, finished); err == nil {
			behind := slices.DeleteFunc(slices.Clone(jobs), func(j *appRead) bool {
				return !errors.Is(errors.Join(j.failures...), errStale)
			})
			err = c.readBatches(session, c.catchUp(behind), finished)
		}
	}
	for _, j := range jobs {
		if err != nil && !j.evidence.Exact() {
			j.failures = []error{err}
		}
	}
	return err
}

func (c *collector) readBatches(session *redisSession, jobs []*appRead, finished func()) error {
	instance := func(j *appRead) string { return j.install.InstanceName(j.app.Key) }
	for some := range slices.Chunk(jobs, batch) {
		var keys []rediscache.Key
		for _, j := range some {
			if keys = append(keys, rediscache.Comparison(instance(j))); j.wantsHealth() {
				keys = append(keys, rediscache.Tree(instance(j)))
			}
		}
		entries, err := session.Read(c.ctx, keys)
		if err != nil {
			return session.failure("reading Redis", err)
		}
		each(some, func(j *appRead) {
			comparison, err := entries[rediscache.Comparison(instance(j))].JSON()
			if err == nil {
				tree, _ := entries[rediscache.Tree(instance(j))].JSON() // without it, health is worked out here
				err = c.useComparison(j, report.EvidenceCache, comparison, tree)
			}
			if j.failures = nil; err != nil {
				j.failures = []error{entryError{err}}
			} else {
				finished()
			}
		})
	}
	return nil
}

// catchUp reads again the Applications whose status disagreed with the cache: they may have been
// read in the middle of a refresh.
func (c *collector) catchUp(behind []*appRead) []*appRead {
	if len(behind) == 0 {
		return nil
	}
	select {
	case <-time.After(settle):
	case <-c.ctx.Done():
	}
	each(behind, func(j *appRead) {
		fresh := new(argocd.Application)
		if c.hub.client.GetAgain(argoRef(argocd.KindApplication, j.app.Key.Namespace, j.app.Key.Name), fresh) == nil {
			j.app = fresh
		}
	})
	return behind
}

func (c *collector) fromServer(j *appRead) {
	// argocd-server reads the same entry, and answers a miss by writing to the Application.
	if _, seen := errors.AsType[entryError](errors.Join(j.failures...)); seen {
		return
	}
	client, err := c.argoServer()
	attempt := func() error {
		comparison, err := client.Comparison(c.ctx, j.app)
		if err != nil {
			return err
		}
		var tree []byte
		if j.wantsHealth() {
			tree, _ = client.Tree(c.ctx, j.app.Key) // without it, health is worked out here
		}
		if err := c.useComparison(j, report.EvidenceServer, comparison, tree); err != nil {
			return entryError{err}
		}
		return nil
	}
	if err == nil {
		err = attempt()
	}
	if errors.Is(err, errStale) {
		c.catchUp([]*appRead{j})
		err = attempt()
	}
	if err != nil {
		j.failures = append(j.failures, err)
	} else {
		j.reason = j.failure()
	}
}

// infer reads the live objects alone.
func (c *collector) infer(j *appRead) {
	j.evidence, j.reason = report.EvidenceInferred, inferredLimits
	if c.request.Evidence == evidenceAuto {
		j.reason = j.failure() + "; " + inferredLimits
		if !errors.Is(j.failures[0], errNotCompared) {
			c.unread.add(comparisonOf, j.app.Key.QualifiedName(), j.failure(), optional)
		}
	}
	if !c.reaches(j.cluster) {
		j.evidence = report.EvidenceNone
		j.reason = phrase.Pick(c.request.Evidence == evidenceAuto, j.failure()+"; ", "") +
			"its cluster cannot be reached"
		return
	}
	j.resources = c.liveResources(j)
}
