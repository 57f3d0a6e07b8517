package collect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// depth is how many of an Application's objects are read.
type depth int

const (
	// differing is those that are out of sync, or that a rule selects.
	differing depth = iota
	// compared is all that Argo CD compared, and up to fewObjects of them afresh.
	compared
	everything
)

// mostRuled is how many Synced Applications of a fleet are read just because they have rules.
const mostRuled = 200

// appRead is the reading of one Application's objects.
type appRead struct {
	// subject is the Application as first read, and app as read again if its status was behind.
	subject, app *argocd.Application
	// asked holds the objects that are wanted at any depth.
	asked []object.Key
	depth depth
	// bystander is set when only a simulation wants it. What is unread of it is then a caution of that fix, and no
	// part of the answer.
	bystander bool
	// progressing is set when that alone makes it worth reading in a fleet, and calm once its tree shows no more.
	progressing, calm bool

	install *install
	cluster *cluster
	rules   []ignorediff.Rule
	// failures says why each better kind of evidence could not be had.
	failures []error
	// wrongContext is set when --destination-context turns out to lead to another cluster.
	wrongContext error

	evidence  report.Evidence
	reason    string
	resources []snapshot.Resource
	tree      []snapshot.Node
}

// ruled reports whether a rule selects an object, or one of the Application's own seems meant to.
func (read *appRead) ruled(key object.Key) bool {
	return slices.ContainsFunc(read.rules, func(rule ignorediff.Rule) bool {
		nearly := strings.HasPrefix(strings.ToLower(rule.Kind), strings.ToLower(key.Kind)) ||
			ignorediff.Matches(rule.Kind, key.Kind)
		return rule.Selects(key) || (nearly && (!rule.Global() || !ignorediff.IsGlob(rule.Kind)))
	})
}

func (c *collector) noteUnread(read *appRead, what, name, reason string, isEssential bool) {
	if !read.bystander {
		c.unread.add(what, name, reason, isEssential)
	}
}

func (read *appRead) aimsAt(key object.Key) bool {
	return slices.Contains(read.asked, key) || read.ruled(key) || read.app.Deleting()
}

// worthReading leaves out the Applications of a fleet that have nothing to explain.
func (c *collector) worthReading(reads []*appRead) (worth []*appRead) {
	if !c.fleet {
		return reads
	}
	var ruled []*appRead
	for _, read := range reads {
		read.reason = "it is Synced, and among many Applications only those with something to explain are read in depth"
		switch {
		case read.app.Status.Sync.Status != argocd.Synced || len(read.asked) > 0:
			worth = append(worth, read)
		case read.app.Troubled():
			read.progressing = read.app.Status.Health.Status == argocd.Progressing && !read.app.Deleting() &&
				!read.app.HasOperation() && len(read.app.UnfinishedHooks())+len(read.app.Spec.IgnoreDifferences) == 0
			worth = append(worth, read)
		case len(read.app.Spec.IgnoreDifferences) > 0:
			ruled = append(ruled, read)
		default:
			forgetResults(read.app.Status.OperationState)
		}
	}
	if len(ruled) <= mostRuled {
		return append(worth, ruled...)
	}
	for _, read := range ruled {
		c.passedOver = append(c.passedOver, read.app.Key)
	}
	return worth
}

// forgetResults frees a good sync's result for each object but the hooks: it serves only to explain a difference.
func forgetResults(last *argocd.OperationState) {
	if last != nil && last.Phase == argocd.PhaseSucceeded && last.SyncResult != nil {
		hooks := slices.DeleteFunc(last.SyncResult.Resources, func(r argocd.ResourceResult) bool {
			return r.HookType == ""
		})
		last.SyncResult.Resources = append([]argocd.ResourceResult(nil), hooks...)
	}
}

func (c *collector) newRead(app *argocd.Application) *appRead {
	c.reads[app.Key] = &appRead{subject: app, app: app, evidence: report.EvidenceNone}
	return c.reads[app.Key]
}

// isWhole reports whether a deeper read would add nothing.
func (c *collector) isWhole(read *appRead) bool {
	return read.depth == everything || (read.depth == compared && len(read.app.Status.Resources) <= fewObjects)
}

// readsFor lists the Applications that were asked about.
func (c *collector) readsFor(targets []snapshot.Target) ([]*appRead, error) {
	for _, target := range targets {
		apps, err := c.appsOf(target.Owner)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", target.Owner, err)
		}
		for _, app := range apps {
			if c.reads[app.Key] == nil {
				c.newRead(app)
			}
			c.reads[app.Key].asked = append(c.reads[app.Key].asked, target.Via[:min(len(target.Via), 1)]...)
		}
	}
	c.large = len(c.reads) > fleetSize
	c.fleet = c.large || (len(c.request.Targets) == 0 && (c.request.AllNamespaces || c.request.Selector != ""))
	for _, read := range c.reads {
		if !c.fleet {
			read.depth = compared
		}
	}
	return sortedValues(c.reads), nil
}

func (c *collector) appsOf(owner object.Key) ([]*argocd.Application, error) {
	if owner == (object.Key{}) {
		return nil, nil
	}
	if !argocd.IsApplicationSet(owner) {
		app, err := c.apps.get(owner)
		return []*argocd.Application{app}, err
	}
	set, err := c.sets.get(owner)
	if err != nil {
		return nil, err
	}
	c.askedSets = append(c.askedSets, owner)
	return c.children(set, true), nil
}

func (c *collector) stillPassedOver() []snapshot.Unread {
	left := slices.DeleteFunc(slices.Clone(c.passedOver), func(key object.Key) bool {
		return c.reads[key].cluster != nil
	})
	if len(left) == 0 {
		return nil
	}
	return []snapshot.Unread{{Unread: report.Unread{
		What:   fmt.Sprintf("the objects of %d Synced Applications that have ignore rules", len(left)),
		Reason: "there are too many to read in passing; the check command reads them all",
	}}}
}

// answered reports whether Argo CD has given all that is wanted of the Application.
func (read *appRead) answered() bool { return read.evidence.Exact() || read.calm }
