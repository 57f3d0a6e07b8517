package engine

import (
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Traits are the properties of a code that decide how its findings are shown. They are not part of the report.
type Traits struct {
	// SeenByWatch is set for what happened during --watch.
	SeenByWatch bool
	// Pause and RevertedEdit are those of checks.Code. Outage is set for what keeps an Application from running.
	Pause        bool
	Outage       bool
	RevertedEdit bool
	// ManualEdit is set for a field that somebody has edited by hand.
	ManualEdit bool
	// ExplainsAutoSync is that of checks.Code.
	ExplainsAutoSync []report.AutoSyncState
}

// CodeTraits returns the traits of every code, by its name.
func CodeTraits() map[string]Traits {
	traits := map[string]Traits{}
	for _, code := range catalog.Codes() {
		traits[code.Name] = Traits{
			SeenByWatch:      code.Family == checks.Watching,
			Pause:            code.Pause,
			Outage:           code.Family == checks.Health || code.BreaksComparison || code.BlocksDeletion,
			RevertedEdit:     code.RevertedEdit,
			ManualEdit:       code.Explains(drift.ManualEdit),
			ExplainsAutoSync: code.ExplainsAutoSync,
		}
	}
	return traits
}
