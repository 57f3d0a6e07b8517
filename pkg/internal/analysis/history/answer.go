package history

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// selected returns the entries that answer the question, with the syncs, the owners' changes and the commits that led
// to them.
func (h *history) selected() []*Entry {
	chosen := sets.New[*Entry]()
	operations := sets.New[*operation]()
	for _, e := range h.entries {
		_, latest := e.span()
		if e.unconfirmed || latest.Before(h.Since) || !h.asksAbout(e.App, e.Key) || !h.narrowToField(e) ||
			h.isRedundant(e) {
			continue
		}
		for ; e != nil; e = e.cause {
			chosen.Insert(e)
			operations.Insert(e.during)
		}
	}
	var commits, others []*Entry
	for _, e := range h.entries {
		isOperation := e.Type == report.EventSync || e.Type == report.EventRollback
		if !chosen.Has(e) && (!isOperation || !operations.Has(e.during)) {
			continue
		}
		others = append(others, e)
		commit := e.commit()
		isListed := func(other *Entry) bool { return other.Commit.ID == commit.ID }
		if commit != nil && e.Type != report.EventCommit && !slices.ContainsFunc(commits, isListed) {
			commits = append(commits, &Entry{
				Time: commit.Time, Type: report.EventCommit, App: e.App, Commit: commit, By: commit.Author,
				Message: commit.Subject, Recorded: true,
			})
		}
		e.Restore = h.restore(e)
	}
	all := append(commits, others...)
	slices.SortStableFunc(all, h.inOrder)
	return all
}

// inOrder orders entries by time. Within one second a commit comes first, then an owner before what it deploys, and an
// earlier sync with its writes before a later one.
func (h *history) inOrder(a, b *Entry) int {
	rank := func(e *Entry) int {
		switch {
		case e.Type == report.EventCommit:
			return -1
		case e.App.Name == "" || (e.Key == e.App && e.during == nil):
			return 2 * h.depthOf(e.Key)
		}
		return 2*h.depthOf(e.App) + 1
	}
	order := cmp.Or(a.Time.Compare(b.Time), rank(a)-rank(b))
	if order == 0 && a.during != nil && b.during != nil && a.App == b.App {
		return a.during.position - b.during.position
	}
	return order
}

// depthOf counts the owners above an Application or an ApplicationSet.
func (h *history) depthOf(key object.Key) int {
	passed := sets.New(key)
	for owner := h.parents[key]; owner.Name != "" && !passed.Has(owner); owner = h.parents[owner] {
		passed.Insert(owner)
	}
	return passed.Len() - 1
}

// narrowToField reports whether an entry bears on the field that was asked about. One that creates the object gets the
// field's first value.
func (h *history) narrowToField(e *Entry) bool {
	switch {
	case h.Field == nil:
		return true
	case !matchesAny(h.objects, e.Key) && !matchesAny(h.owners, e.Key):
		return false
	case e.Type == report.EventCreated || e.Type == report.EventJoined:
		if value := e.manifest.ValueAt(h.Field); value.Present {
			e.Change = object.Difference{Path: h.Field.Within(e.manifest), Right: value}
			e.BeforeUnknown = e.Type == report.EventJoined
		}
		return true
	}
	return e.Type == report.EventDeleted || (len(e.Change.Path) > 0 && e.Change.Path.Overlaps(h.Field))
}

// restore says how to get back an object that a deletion took, and that is still gone.
func (h *history) restore(e *Entry) string {
	if e.Type != report.EventDeleted && e.Type != report.EventLeft {
		return ""
	}
	later := func(other *Entry) bool {
		return other.Time.After(e.Time) && (other.Type == report.EventDeleted || other.Type == report.EventCreated)
	}
	if slices.ContainsFunc(h.byKey[e.Key], later) {
		return ""
	}
	if h.model.App(e.App) != nil {
		if r := h.model.Analyze(e.App).Resource(e.Key); r != nil && r.Presence == drift.Missing {
			return "it is still in Git, so the next sync of " + e.App.Name + " creates it again"
		}
	}
	if !h.absent.Has(e) || e.commit() == nil {
		return ""
	}
	command := "git revert " + string(e.Commit.ID)
	if len(e.Commit.Parents) > 1 {
		command = "git revert --mainline 1 " + string(e.Commit.ID)
	}
	return "`" + command + "` puts it back in Git, with all else that the commit changed; " +
		"data that only the cluster had needs a backup"
}
