package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/progress"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/commits"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/autosync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// CommitTrace is the question of trace --commit: how far has this commit got?
type CommitTrace struct {
	change *checkout.Change
	// name is the commit or the range, as the subject of a sentence.
	name string
	// latest has the checkouts, set up to resolve each revision as it is now.
	latest []*checkout.Checkout
	// Named is set when a target was given.
	Named bool
	// Until is when --wait gives up, or zero. FailOn is the severity that ends the wait early.
	Until  time.Time
	FailOn report.Severity
}

// NewCommit finds a revision in the first checkout that has it.
func NewCommit(checkouts []*checkout.Checkout, revision string) (c CommitTrace, err error) {
	var failures []error
	for _, tree := range checkouts {
		latest, err := tree.Unchanged()
		if err != nil {
			return c, err
		}
		c.latest = append(c.latest, latest.After)
		if c.change != nil {
			continue
		}
		change, err := tree.Commit(revision)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		c.change = change
	}
	if c.change == nil {
		return c, fmt.Errorf("cannot read --commit: %w", failures[0])
	}
	c.name = "Commit " + phrase.Revision(c.change.After.Head())
	if strings.Contains(revision, "..") {
		c.name = "The range " + phrase.Revision(c.change.Before.Head()) + ".." + phrase.Revision(c.change.After.Head())
	}
	return c, nil
}

// Traced is how far a commit has got.
type Traced struct {
	Partial
	// Pending says what is worth waiting for, and is empty once the commit is running or cannot get there.
	Pending string
}

// Trace gives the stage of the commit in each Application that it touches.
func (c CommitTrace) Trace(in Input) (answer Traced, err error) {
	q := newRequest(in)
	answer.Report = q.report
	targets, err := q.targets(c.Named)
	if err != nil {
		return answer, err
	}
	var all []*progress.Progress
	s := newScope(q.model, targets)
	q.readRepository(&answer.Partial, s, c.change.After)
	inBatches(in, func(in Input) {
		model := analysis.NewModel(owners.New(in.Snapshot, c.latest, in.Renderer), in.Cache)
		all = progress.Query{Change: c.change, Scope: s.analyzes, Named: s.targets.Has}.Trace(model)
	})
	all = slices.DeleteFunc(all, func(p *progress.Progress) bool {
		return !s.shows(q.model.Chain(p.Key)) && !slices.ContainsFunc(p.Owners, s.targets.Has)
	})
	c.explain(q, all)
	if q.incomplete() {
		return answer, nil
	}
	if !usesRepository(q.model, c.change) {
		return answer, errNotRead(c.change.After)
	}
	q.reportChange(catalog.Run(catalog.Input{Model: q.model, Commit: all}))
	for _, p := range all {
		described := describeIn(p.App)
		described.Commit = &report.Commit{Stage: p.Stage, Reason: commits.Reason(p)}
		if p.Release != nil && (p.Release.InRelease() || p.Stage == report.StageDeployed) {
			described.Commit.Traffic = &p.Release.Traffic
		}
		described.Summary = fmt.Sprintf("%s %s in %s: %s.", c.name,
			stageWords[p.Stage], p.Key.Name, described.Commit.Reason)
		q.report.Applications = append(q.report.Applications, described)
		if p.Stage == report.StageUnknown {
			answer.miss("the stage in "+p.Key.String(), p.Err)
		}
		for _, doubt := range p.Doubts {
			q.report.Unread = append(q.report.Unread, report.Unread{
				What:   "part of " + p.Key.String(),
				Reason: doubt.Error(),
			})
		}
	}
	answer.Pending = c.pending(q.report, all)
	q.report.Summary = c.summarize(q.report)
	return answer, nil
}

// explain runs the ordinary checks on each Application in which a sync, a rollout or a deletion blocks the commit, and
// reports the findings that say why.
func (c CommitTrace) explain(q *request, all []*progress.Progress) {
	q.subjects = nil
	q.sets = nil
	healthMatters := false
	for _, p := range all {
		switch p.StageReason {
		case progress.Syncing, progress.SyncFailed, progress.RollingOut:
			healthMatters = true
		case progress.AwaitsSync, progress.NotPolled, progress.BeingDeleted:
		default:
			continue
		}
		if p.Exists {
			q.subjects = append(q.subjects, subject{App: q.model.Analyze(p.Key)})
		}
	}
	q.runChecks(func(f checks.Finding) bool {
		switch {
		case f.Code.SyncWaits, f.Code.BlocksDeletion:
			return true
		case f.Code.Family == checks.Health:
			return healthMatters && !f.Code.CauseUnknown
		}
		return f.Code.Family == checks.Syncs && f.IsProblem() && !f.Code.AboutCheckout
	})
}

var stageWords = map[report.Stage]string{
	report.StageNotTracked: "is not tracked",
	report.StageNotSeen:    "is not seen",
	report.StageNoEffect:   "has no effect",
	report.StageNotSynced:  "is not synced",
	report.StageNotRunning: "is not running",
	report.StageSuperseded: "is superseded",
	report.StageDeployed:   "is deployed",
	report.StageUnknown:    "has an unknown stage",
}

func (c CommitTrace) summarize(r *report.Report) string {
	name := c.name
	switch len(r.Applications) {
	case 0:
		return name + " touches no file that an Application reads."
	case 1:
		return r.Applications[0].Summary
	}
	counts := map[report.Stage]int{}
	for _, app := range r.Applications {
		counts[app.Commit.Stage]++
	}
	if counts[report.StageDeployed] == len(r.Applications) {
		return fmt.Sprintf("%s is deployed in all %d Applications that it touches.", name, len(r.Applications))
	}
	var others []string
	for _, stage := range slices.Sorted(maps.Keys(counts)) {
		if stage != report.StageDeployed {
			others = append(others, fmt.Sprintf("%s in %d", stageWords[stage], counts[stage]))
		}
	}
	return fmt.Sprintf("%s is deployed in %d of the %d Applications that it touches; it %s.", name,
		counts[report.StageDeployed], len(r.Applications), phrase.List(others))
}

// pending says what --wait is waiting for. It returns "" when nothing advances without help, or when a blocked
// Application has already decided the exit status.
func (c CommitTrace) pending(r *report.Report, all []*progress.Progress) (waitingFor string) {
	for _, p := range all {
		awaitsWindow := p.StageReason == progress.AwaitsSync && p.Forecast.Decision == autosync.WindowClosed
		opensInTime := awaitsWindow && !p.Forecast.Until.IsZero() && p.Forecast.Until.Before(c.Until)
		has := func(test func(report.Finding) bool) bool {
			return slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
				return slices.Contains(f.Applications, p.Key.QualifiedName()) && test(f)
			})
		}
		failing := p.StageReason == progress.RollingOut && has(func(f report.Finding) bool {
			return f.Severity == report.Error
		})
		switch {
		case (p.Moving || opensInTime) && !failing:
			waitingFor = cmp.Or(waitingFor, p.Key.Name+": "+commits.Reason(p))
		case has(func(f report.Finding) bool { return f.Severity == report.Error || f.Severity == c.FailOn }):
			return ""
		}
	}
	return waitingFor
}
