package forecast

import (
	"errors"
	"fmt"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Outcome is what becomes of one live value.
type Outcome struct {
	Fate report.Fate
	// Err is why the fate is unknown, where a sync could not be computed.
	Err error

	forecast *Forecast
	resource *drift.Resource
	field    drift.Field
}

// Unknown is the outcome of a value that nothing can be said of.
func Unknown(cause error) Outcome { return Outcome{Fate: report.FateUnknown, Err: cause} }

// Overwritten reports whether some sync replaces the value.
func (o Outcome) Overwritten() bool {
	return o.Fate == report.FateSelfHeal || o.Fate == report.FateNextSync
}

var (
	errSourceUnseen = errors.New("the source changed since the last sync, and only Argo CD's diff shows how")
	errStringData   = errors.New(
		"the Secret could not be read, and a sync overwrites an ignored key that Git has under stringData")
	errWindowUnread = errors.New("self-heal reverts it, unless a sync window of the unread project holds it back")
)

// Fate compares the live value with the one that a sync leaves.
func (f *Forecast) Fate(r *drift.Resource, field drift.Field) Outcome {
	outcome, sync := Outcome{forecast: f, resource: r, field: field}, r.Sync()
	// A new revision gets a full sync, unless a partial one has already counted as its attempt.
	healed := f.SelfHeal && r.OutOfSync() && (field.Cause != drift.GitAhead || f.tried)
	switch {
	case sync.Err != nil:
		return Unknown(fmt.Errorf("a sync could not be computed: %w", sync.Err))
	case r.Inferred() && r.SourceMoved():
		return Unknown(errSourceUnseen)
	case !sync.Overwrites(field.Path) && field.State == report.Ignored && r.StringDataUnknown() &&
		field.Path[0].Name == "data" && field.Desired.Present:
		return Unknown(errStringData)
	case !sync.Overwrites(field.Path):
		outcome.Fate = report.FateKept
	case healed && f.Why == ProjectUnread:
		return Unknown(errWindowUnread)
	case healed && (f.State == report.AutoSyncOn || f.healingNow()):
		outcome.Fate = report.FateSelfHeal
	default:
		outcome.Fate = report.FateNextSync
	}
	return outcome
}

// healingNow is false once a heal has failed and is being retried, since it may never succeed.
func (f *Forecast) healingNow() bool {
	last := f.app.Status.OperationState
	return f.Why == OperationRunning && last.Running() && last.SelfHeal() && last.RetryCount == 0
}
