package progress

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func (t *tracer) commit() string { return t.After.Head() }

// holds reports whether a revision that Argo CD has resolved is known to hold the commit.
func (t *tracer) holds(resolved string) (bool, error) {
	if !checkout.LooksPinned(resolved) {
		return false, nil // while a comparison fails, the status has the name of the branch
	}
	return t.After.Contains(resolved, t.commit())
}

// tracks reports whether a source can get the commit, and otherwise gives the stage.
func (t *tracer) tracks(p *Progress, source argocd.Source) bool {
	if seen, _ := t.holds(source.Resolved); seen && p.Compared() {
		return true
	}
	revision := source.TargetRevision()
	tracked, err := t.After.Contains(revision, t.commit())
	switch pinned := t.After.IsPinned(revision); {
	case tracked:
		return true
	case pinned && err != nil && source.Resolved != "":
		if _, err = t.holds(source.Resolved); err != nil {
			p.unknown(err)
			break
		}
		fallthrough
	case pinned:
		p.is(report.StageNotTracked, OtherRevision, false)
	case err != nil:
		return true // a clone of one branch, or of none; what Argo CD has resolved decides
	default:
		p.is(report.StageNotTracked, NotOnBranch, false)
	}
	p.Source = source
	return false
}

// hasSeen reports whether Argo CD has compared a revision that holds the commit, and otherwise gives the stage.
func (t *tracer) hasSeen(p *Progress, source argocd.Source) bool {
	seen, err := t.holds(source.Resolved)
	tracked, _ := t.After.Contains(source.TargetRevision(), t.commit())
	switch {
	case seen:
		return true
	case err != nil && tracked && !t.After.IsShallow():
		// A whole clone has every older revision of the branch.
		p.Doubts = append(p.Doubts, fmt.Errorf("Argo CD is ahead of the checkout: %w", err))
		return true
	case err != nil:
		p.unknown(err)
	default:
		p.is(report.StageNotSeen, NotPolled, p.Forecast.State != report.AutoSyncSkipped)
	}
	p.Source = source
	return false
}

// view renders the sources that carry the commit from one side of it, and any other as Argo CD has it.
func view(side *checkout.Checkout, live *snapshot.App, carriers []argocd.Source) analysis.View {
	find := func(among []argocd.Source, source argocd.Source) int {
		return slices.IndexFunc(among, func(s argocd.Source) bool {
			return s.RepoURL() == source.RepoURL() && s.TargetRevision() == source.TargetRevision()
		})
	}
	return func(source argocd.Source, tree *checkout.Checkout) (*checkout.Checkout, error) {
		if side != nil && find(carriers, source) >= 0 {
			return side, nil
		}
		if live != nil && live.Compared() {
			if at := find(live.Sources(), source); at >= 0 && checkout.LooksPinned(live.Sources()[at].Resolved) {
				if resolved, err := tree.At(live.Sources()[at].Resolved); err == nil || side == nil {
					return resolved, err
				}
			}
		}
		return tree.For(source.TargetRevision())
	}
}

// wasReleased reports whether a full sync, with its hooks, has succeeded since the commit.
func (t *tracer) wasReleased(app *analysis.App, carriers []argocd.Source) bool {
	if len(app.Status.History) == 0 {
		return false
	}
	last := app.Status.History[len(app.Status.History)-1]
	for i, source := range app.Sources() {
		carries := slices.ContainsFunc(carriers, func(s argocd.Source) bool { return s.Path.Equal(source.Path) })
		if carries && i < len(last.All()) {
			if holds, err := t.holds(last.All()[i]); !holds && (err == nil || last.All()[i] != source.Resolved) {
				return false
			}
		}
	}
	return t.declared[app.Key] == nil || app.SameSources(last.SourceSet)
}
