package argocd

import (
	"slices"
	"time"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// The sync statuses and operation phases that answers depend on.
const (
	Synced    = "Synced"
	OutOfSync = "OutOfSync"
	Unknown   = "Unknown"

	PhaseSucceeded   = "Succeeded"
	PhaseFailed      = "Failed"
	PhaseError       = "Error"
	PhaseTerminating = "Terminating"
)

// The types of condition that Argo CD puts on an Application.
const (
	ConditionDeletion    = v1alpha1.ApplicationConditionDeletionError
	ConditionInvalidSpec = v1alpha1.ApplicationConditionInvalidSpecError
	ConditionComparison  = v1alpha1.ApplicationConditionComparisonError
	ConditionSync        = v1alpha1.ApplicationConditionSyncError
	ConditionUnknown     = v1alpha1.ApplicationConditionUnknownError
	ConditionShared      = v1alpha1.ApplicationConditionSharedResourceWarning
	ConditionRepeated    = v1alpha1.ApplicationConditionRepeatedResourceWarning
	ConditionExcluded    = v1alpha1.ApplicationConditionExcludedResourceWarning
	ConditionOrphaned    = v1alpha1.ApplicationConditionOrphanedResourceWarning
)

// Status is the part of an Application's status that answers depend on.
type Status struct {
	Sync struct {
		Status string `json:"status,omitempty"`
		RevisionSet
		ComparedTo struct {
			SourceSet
			Destination       Destination  `json:"destination,omitzero"`
			IgnoreDifferences []IgnoreRule `json:"ignoreDifferences,omitempty"`
		} `json:"comparedTo,omitzero"`
	} `json:"sync,omitzero"`
	Health              Health            `json:"health,omitzero"`
	Resources           []ResourceStatus  `json:"resources,omitempty"`
	Conditions          []Condition       `json:"conditions,omitempty"`
	OperationState      *OperationState   `json:"operationState,omitempty"`
	History             []RevisionHistory `json:"history,omitempty"`
	ReconciledAt        time.Time         `json:"reconciledAt,omitzero"`
	SourceType          string            `json:"sourceType,omitempty"`
	SourceTypes         []string          `json:"sourceTypes,omitempty"`
	ControllerNamespace string            `json:"controllerNamespace,omitempty"`
	Summary             struct {
		Images []string `json:"images,omitempty"`
	} `json:"summary,omitzero"`
	SourceHydrator struct {
		Last struct {
			DrySHA string `json:"drySHA,omitempty"`
		} `json:"lastSuccessfulOperation,omitzero"`
	} `json:"sourceHydrator,omitzero"`
}

// RevisionSet names the revision of one source, or of several.
type RevisionSet struct {
	Revision  string   `json:"revision,omitempty"`
	Revisions []string `json:"revisions,omitempty"`
}

// All returns the revision of each source.
func (r RevisionSet) All() []string {
	if len(r.Revisions) > 0 || r.Revision == "" {
		return r.Revisions
	}
	return []string{r.Revision}
}

// SourceSet holds one source, or several.
type SourceSet struct {
	Source  map[string]any `json:"source,omitempty"`
	Sources []any          `json:"sources,omitempty"`
}

// RevisionHistory records one sync: its sources, their revisions, and when it ran.
type RevisionHistory struct {
	RevisionSet
	SourceSet
	// ID counts the Application's syncs from 0.
	ID              int       `json:"id,omitempty"`
	InitiatedBy     Initiator `json:"initiatedBy,omitzero"`
	DeployStartedAt time.Time `json:"deployStartedAt,omitzero"`
	DeployedAt      time.Time `json:"deployedAt,omitzero"`
}

// Health is a health assessment.
type Health struct {
	Status  string `json:"status,omitempty"`
	Message string `json:"message,omitempty"`
	// Since is set only for a whole Application.
	Since time.Time `json:"lastTransitionTime,omitzero"`
}

// OK reports whether no health problem is known. Missing counts as OK, because the sync status already reports it.
func (h Health) OK() bool {
	return h.Status == "" || h.Status == "Healthy" || h.Status == "Missing"
}

// ResourceStatus is one object's entry in an Application's status.
type ResourceStatus struct {
	object.Key
	Version         string `json:"version,omitempty"`
	Status          string `json:"status,omitempty"`
	Health          Health `json:"health,omitzero"`
	Hook            bool   `json:"hook,omitempty"`
	RequiresPruning bool   `json:"requiresPruning,omitempty"`
	SyncWave        int    `json:"syncWave,omitempty"`
}

// Condition is an error or a warning in a status.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status,omitempty"`
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"lastTransitionTime,omitzero"`
}

// OperationState is the last sync, running or finished.
type OperationState struct {
	Operation struct {
		InitiatedBy Initiator   `json:"initiatedBy,omitzero"`
		Sync        SyncRequest `json:"sync,omitzero"`
		Retry       Retry       `json:"retry,omitzero"`
	} `json:"operation,omitzero"`
	Phase      string      `json:"phase"`
	Message    string      `json:"message,omitempty"`
	StartedAt  time.Time   `json:"startedAt,omitzero"`
	FinishedAt time.Time   `json:"finishedAt,omitzero"`
	RetryCount int         `json:"retryCount,omitempty"`
	SyncResult *SyncResult `json:"syncResult,omitempty"`
}

// SyncRequest is what an operation asks for.
type SyncRequest struct {
	RevisionSet
	Prune        bool           `json:"prune,omitempty"`
	DryRun       bool           `json:"dryRun,omitempty"`
	SyncOptions  []string       `json:"syncOptions,omitempty"`
	Resources    []object.Key   `json:"resources,omitempty"`
	HealAttempts int            `json:"autoHealAttemptsCount,omitempty"`
	SyncStrategy map[string]any `json:"syncStrategy,omitempty"`
}

// SyncResult is what an operation did.
type SyncResult struct {
	RevisionHistory
	Resources                []ResourceResult `json:"resources,omitempty"`
	ManagedNamespaceMetadata map[string]any   `json:"managedNamespaceMetadata,omitempty"`
}

// ResourceResult is what an operation did to one object.
type ResourceResult struct {
	object.Key
	Status    string `json:"status,omitempty"`
	Message   string `json:"message,omitempty"`
	HookType  string `json:"hookType,omitempty"`
	HookPhase string `json:"hookPhase,omitempty"`
	// Rewrote is set when kubectl's message said that it wrote to an existing object. The message itself is dropped to
	// save memory.
	Rewrote bool `json:"rewrote,omitempty"`
}

// Is reports whether the result is about an object. Results give cluster-scoped objects a namespace.
func (r ResourceResult) Is(key object.Key) bool {
	sameNamespace := key.Namespace == "" || r.Namespace == key.Namespace
	return sameNamespace && r.GroupKind() == key.GroupKind() && r.Name == key.Name
}

// Failed reports whether this object or hook failed the operation.
func (r ResourceResult) Failed() bool {
	return r.Status == "SyncFailed" || r.HookPhase == PhaseFailed || r.HookPhase == PhaseError
}

// Failed reports whether the operation ended badly.
func (o *OperationState) Failed() bool {
	return o != nil && (o.Phase == PhaseFailed || o.Phase == PhaseError)
}

// Running reports whether the operation has not ended.
func (o *OperationState) Running() bool { return o != nil && o.Phase != PhaseSucceeded && !o.Failed() }

// SelfHeal reports whether self-heal started the operation.
func (o *OperationState) SelfHeal() bool {
	if o == nil {
		return false
	}
	by := o.Operation.InitiatedBy
	sync := o.Operation.Sync
	byController := by.Automated && by.Username == ""
	return byController && len(sync.Resources) > 0 && sync.HealAttempts > 0
}

// LastResult returns the result of the last operation, or nil.
func (s Status) LastResult() *SyncResult {
	if s.OperationState == nil {
		return nil
	}
	return s.OperationState.SyncResult
}

// Resource returns the status of one object.
func (s Status) Resource(key object.Key) (ResourceStatus, bool) {
	at := slices.IndexFunc(s.Resources, func(r ResourceStatus) bool { return r.Key == key })
	if at < 0 {
		return ResourceStatus{}, false
	}
	return s.Resources[at], true
}

// Condition returns the first condition of any of these types.
func (s Status) Condition(types ...string) (Condition, bool) {
	at := slices.IndexFunc(s.Conditions, func(c Condition) bool { return slices.Contains(types, c.Type) })
	if at < 0 {
		return Condition{}, false
	}
	return s.Conditions[at], true
}

// ComparisonError returns the condition that keeps Argo CD from comparing.
func (s Status) ComparisonError() (Condition, bool) {
	return s.Condition(ConditionInvalidSpec, ConditionComparison, ConditionUnknown)
}
