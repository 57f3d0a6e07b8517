package fix

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Alike is findings of one code whose proposals differ only in the object or the rule that they are about.
type Alike []checks.Finding

// fewAlike is how many such findings are each worth a simulation of their own.
const fewAlike = 4

// GroupAlike keeps the order in which each group first appears.
func GroupAlike(findings []checks.Finding) (groups []Alike) {
	positions := map[string]int{}
	for i, finding := range findings {
		shape := finding.Code.Name
		for _, proposal := range finding.Fixes {
			if shape += fmt.Sprint(proposal.Role, proposal.Sync == nil); !joinable(proposal) {
				shape += fmt.Sprint(" alone ", i)
			}
		}
		if _, seen := positions[shape]; !seen {
			positions[shape], groups = len(groups), append(groups, nil)
		}
		groups[positions[shape]] = append(groups[positions[shape]], finding)
	}
	return groups
}

// joinable is false for a proposal that removes a rule or an option, and so shifts the positions that others name.
func joinable(proposal checks.Proposal) bool {
	return !slices.ContainsFunc(proposal.Changes, func(c checks.Change) bool {
		return slices.ContainsFunc(c.Edits, func(e object.Edit) bool {
			list, inList := e.Path.FirstList()
			return c.Layer == checks.Owned && e.Verb == object.Remove && inList && len(list) == len(e.Path)-1
		})
	})
}

// join makes one proposal of several. Their syncs become one, since an Application runs one operation at a time.
func join(app *analysis.App, proposals []checks.Proposal) checks.Proposal {
	if len(proposals) == 1 {
		return proposals[0]
	}
	all := checks.Proposal{Role: proposals[0].Role}
	var titles []string
	var syncs []checks.Sync
	seen := sets.New[string]()
	isNew := func(parts ...any) bool {
		text := object.JSON(parts)
		defer seen.Insert(text)
		return !seen.Has(text)
	}
	for _, p := range proposals {
		if isNew(p.Title) {
			titles = append(titles, p.Title)
		}
		for _, change := range p.Changes {
			if isNew(change) {
				all.Changes = appendChange(all.Changes, change)
			}
		}
		if p.Sync != nil {
			syncs = append(syncs, *p.Sync)
		}
		all.Cautions = append(all.Cautions, slices.DeleteFunc(slices.Clone(p.Cautions), func(caution string) bool {
			return !isNew("caution", caution)
		})...)
		all.Delete, all.Terminate, all.Releases = append(all.Delete, p.Delete...), all.Terminate ||
			p.Terminate, all.Releases || p.Releases
		all.Destructive, all.Unverifiable = all.Destructive || p.Destructive, all.Unverifiable || p.Unverifiable
	}
	all.Title, all.Sync = phrase.Clauses(titles), joinSyncs(app, syncs)
	return all
}

func appendChange(changes []checks.Change, change checks.Change) []checks.Change {
	if change.Narrower == nil {
		change.Narrower = change.Edits
	}
	if len(changes) == 0 || changes[len(changes)-1].Key != change.Key || changes[len(changes)-1].Layer != change.Layer {
		change.Edits, change.Narrower = slices.Clone(change.Edits), slices.Clone(change.Narrower)
		return append(changes, change)
	}
	last := &changes[len(changes)-1]
	last.Edits, last.Narrower = append(last.Edits, change.Edits...), append(last.Narrower, change.Narrower...)
	return changes
}

func joinSyncs(app *analysis.App, syncs []checks.Sync) *checks.Sync {
	if len(syncs) == 0 {
		return nil
	}
	all, whole := &checks.Sync{}, false
	for _, sync := range syncs {
		all.Resources, all.Prune, whole = append(all.Resources, sync.Resources...), all.Prune || sync.Prune, whole ||
			len(sync.Resources) == 0
	}
	if whole && all.Prune {
		// A full sync with pruning would also delete objects that no finding chose.
		all.Resources = append(all.Resources,
			analysis.Keys(app.Where(func(r *drift.Resource) bool { return r.Target != nil }))...)
	} else if whole {
		all.Resources = nil
	}
	slices.SortFunc(all.Resources, object.Key.Compare)
	all.Resources = slices.Compact(all.Resources)
	return all
}

// Offer is the fixes for one finding, or why there is none.
type Offer struct {
	Fixes []report.Fix
	// Dropped is the first proposal that failed, and Err how.
	Dropped string
	Err     error
}

// ErrTooMany is the reason for a finding whose fix is left to the fix command.
var ErrTooMany = errors.New("there are too many like it to write each out; the fix command plans them together")

// mostWrittenOut is how many findings of a group get a diff or a patch to an Application, each of which costs
// as much as the whole source or Application is large.
const mostWrittenOut = 50

// Offers tries each proposal of each finding. Those of a large group are played together, and then written out singly.
func (b Baseline) Offers(group Alike) []Offer {
	offers, runnable := make([]Offer, len(group)), make([][]candidate, len(group))
	for n := range group[0].Fixes {
		var together Simulation
		joint := len(group) > fewAlike
		if joint {
			proposals := make([]checks.Proposal, len(group))
			for i, finding := range group {
				proposals[i] = finding.Fixes[n]
			}
			var err error
			together, err = b.withoutDiffs(len(group) > mostWrittenOut).Try(join(b.App, proposals), group...)
			joint = err == nil && len(together.harms) == 0 && together.way == approach{}
		}
		writes := map[report.Ref][]report.Write{}
		for _, write := range together.Fix.Writes {
			writes[write.Resource] = append(writes[write.Resource], write)
		}
		for i, finding := range group {
			var result Simulation
			var err error
			switch proposal := finding.Fixes[n]; {
			case i >= mostWrittenOut && (!joint || b.isCostly(proposal)):
				err = ErrTooMany
			case joint:
				result.Fix, err = b.share(proposal, together.Fix,
					writes[owners.ResourceRef(b.App.App, finding.Subject.Key, nil)])
			default:
				result, err = b.Try(proposal, finding)
			}
			if err == nil && result.Blocker == nil {
				runnable[i] = append(runnable[i], candidate{finding.Fixes[n], len(offers[i].Fixes)})
			}
			if err == nil {
				offers[i].Fixes = append(offers[i].Fixes, result.Fix)
			} else if offers[i].Err == nil {
				offers[i].Dropped, offers[i].Err = finding.Fixes[n].Title, err
			}
		}
	}
	for i, finding := range group {
		// The fix command sees neither a watch nor a commit.
		if family := finding.Code.Family; finding.IsProblem() && family != checks.Watching && family != checks.Commits {
			markPlanned(offers[i].Fixes, runnable[i])
		}
	}
	return offers
}

// withoutDiffs returns the baseline without its checkouts, when only the verdict on many edits is wanted.
func (b Baseline) withoutDiffs(wanted bool) Baseline {
	if wanted && b.App.Model.HasFiles() {
		bare := b.App.Model.Fork()
		bare.Checkouts, bare.Renderer = nil, nil
		b.App = bare.Analyze(b.App.Key)
	}
	return b
}

func (b Baseline) isCostly(proposal checks.Proposal) bool {
	return slices.ContainsFunc(proposal.Changes, func(c checks.Change) bool {
		return c.Layer == checks.Owned || c.Layer == checks.Direct ||
			(c.Layer == checks.InGit && b.App.Model.HasFiles())
	})
}

// share writes out one part of a fix that was played whole.
func (b Baseline) share(proposal checks.Proposal, whole report.Fix, writes []report.Write) (report.Fix, error) {
	d, err := b.draft(proposal, approach{})
	if err != nil {
		return report.Fix{}, err
	}
	steps, err := d.steps()
	for i, s := range steps {
		switch s.write.kind {
		case startSync:
			steps[i].Step = d.syncStep(b.App, request(b.App, s.write.sync, false))
		case deleteLive:
			steps[i].Step = d.deleteStep(b.App, s.write.Key)
		}
		if s.commit != nil && b.App.Forecast.Automated {
			d.caution("a commit starts a sync of every object, so make the like changes in the same one, as the fix " +
				"command does")
		}
	}
	d.unverified = !whole.Simulated
	fix := d.describe(proposal.Title, steps, nil)
	fix.Writes = append(fix.Writes, writes...)
	return fix, err
}
