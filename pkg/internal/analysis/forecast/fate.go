package forecast

import (
	"fmt"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Outcome is what becomes of one live value.
type Outcome struct {
	Fate   report.Fate
	Reason string
}

// Overwritten reports whether some sync replaces the value.
func (o Outcome) Overwritten() bool {
	return o.Fate == report.FateSelfHeal || o.Fate == report.FateNextSync
}

// Fates returns the outcome of each field, found by playing a sync on a copy of the object.
func (f *Forecast) Fates(r *drift.Resource, fields ...drift.Field) []Outcome {
	if len(fields) == 0 {
		return nil
	}
	after, err := r.AfterSync()
	outcomes := make([]Outcome, len(fields))
	for i, field := range fields {
		switch {
		case err != nil:
			outcomes[i] = Outcome{report.FateUnknown,
				"its fate is unknown, because a sync could not be played through: " + err.Error()}
		case r.Inferred() && r.SourceMoved():
			outcomes[i] = Outcome{report.FateUnknown, "its fate is unknown, because the source changed since the " +
				"last sync, and inferred evidence cannot see how"}
		case r.Overwrites(after, field):
			outcomes[i] = f.overwritten(r, field)
		default:
			outcomes[i] = Outcome{report.FateKept, whyKept(r, field)}
		}
	}
	return outcomes
}

func whyKept(r *drift.Resource, field drift.Field) string {
	switch {
	case field.Cause.Recurs():
		return "a sync does not clear it"
	case field.Cause == drift.FrozenList:
		return "a sync takes this whole list from the cluster"
	case field.State == report.Undeclared:
		return "Argo CD does not see it, and a sync keeps it"
	case r.Options.Has(syncoptions.Respect):
		return "a sync keeps it, by RespectIgnoreDifferences"
	}
	return "a sync keeps it"
}

func (f *Forecast) overwritten(r *drift.Resource, field drift.Field) Outcome {
	// A new revision gets a full sync, unless a partial one has already counted as its attempt.
	healed := f.SelfHeal && r.OutOfSync() && (field.Cause != drift.GitAhead || f.attempted())
	verb := phrase.Pick(field.Cause == drift.GitAhead || field.Cause == drift.UnstableRender, "updates", "reverts")
	switch {
	case healed && f.State == report.AutoSyncUnknown:
		return Outcome{report.FateUnknown,
			"self-heal " + verb + " it, unless a sync window of the unread project holds it back"}
	case healed && f.State == report.AutoSyncOn:
		return Outcome{report.FateSelfHeal, "self-heal " + verb + " it " + f.whenHealed()}
	case healed && f.healingNow():
		return Outcome{report.FateSelfHeal, "self-heal is running, and " + verb + " it"}
	}
	reason := "the next sync " + verb + " it"
	switch {
	case !r.OutOfSync() && r.Options.Has(syncoptions.OutOfSyncOnly):
		return Outcome{report.FateNextSync, reason + ", if this object is out of sync by then"}
	case field.State == report.Undeclared && r.Options.Has(syncoptions.Replace):
		reason += ", because Replace=true writes the whole object"
	case field.State == report.Undeclared && r.InAtomicList(field.Path):
		reason += ", because a sync writes this list whole"
	}
	if start := f.whatStartsASync(r); start != "" {
		reason += "; " + start
	}
	return Outcome{report.FateNextSync, reason}
}

// healingNow is false once a heal has failed and is being retried, since it may never succeed.
func (f *Forecast) healingNow() bool {
	last := f.app.Status.OperationState
	return f.State == report.AutoSyncBlockedOperation && last.Running() && last.SelfHeal() && last.RetryCount == 0
}

// whatStartsASync is empty when only a person does. r may hold an edit that has not been made yet.
func (f *Forecast) whatStartsASync(r *drift.Resource) string {
	held := phrase.Pick(f.SelfHeal, "self-heal", "automated sync")
	switch {
	case !f.Automated:
		return ""
	case f.State == report.AutoSyncBlockedFailedSync:
		return held + " stopped when the last sync failed, and any new commit starts it again"
	case f.State == report.AutoSyncBlockedWindow:
		return held + " waits for the sync window"
	case f.State == report.AutoSyncBlockedOperation:
		return held + " waits for the running operation"
	case f.State != report.AutoSyncOn && f.State != report.AutoSyncUnknown:
		return held + " is not running now"
	case f.Next == FullSync:
		return "one is about to start"
	case r.OutOfSync() && f.State == report.AutoSyncOn && f.fullSyncDue():
		return fmt.Sprintf(
			"one starts within seconds even with self-heal off, because revision %s has never been synced",
			f.revision())
	case !f.SelfHeal && (r.OutOfSync() || f.differs()):
		return "self-heal is off, but any new commit, in any source, starts one"
	}
	return "any commit that changes a manifest, in any source, starts one"
}
