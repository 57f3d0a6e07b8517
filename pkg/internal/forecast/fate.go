package forecast

import (
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/options"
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
			outcomes[i] = Outcome{report.FateUnknown, "a sync could not be played through: " + err.Error()}
		case r.Inferred() && r.SourceMoved():
			outcomes[i] = Outcome{report.FateUnknown, "the source changed since the last sync, and inferred evidence cannot see how"}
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
	case r.Options.Has(options.Respect):
		return "a sync keeps it, by RespectIgnoreDifferences"
	}
	return "a sync keeps it"
}

func (f *Forecast) overwritten(r *drift.Resource, field drift.Field) Outcome {
	healed := f.SelfHeal && r.OutOfSync() && field.Cause != drift.GitAhead
	verb := "reverts"
	if field.Cause == drift.GitAhead {
		verb = "updates"
	}
	next := func(rest string) Outcome { return Outcome{report.FateNextSync, "the next sync " + verb + " it" + rest} }
	switch {
	case healed && f.State == report.AutoSyncUnknown:
		return Outcome{report.FateUnknown, "self-heal reverts it, unless a sync window of the unread project holds it back"}
	case healed && f.State == report.AutoSyncOn:
		return Outcome{report.FateSelfHeal, "self-heal reverts it " + f.whenHealed()}
	case f.Move == FullSync:
		return next(", and is about to start")
	case healed:
		return next("; self-heal is held back")
	case !r.OutOfSync() && r.Options.Has(options.OutOfSyncOnly):
		return next(", if this object is out of sync by then")
	case field.State == report.Undeclared && r.Options.Has(options.Replace):
		return next(", because Replace=true writes the whole object")
	case f.Automated:
		return next(", and any commit that changes the Application, in any source, starts one")
	}
	return next("")
}
