package report

import (
	"encoding/json"
	"slices"
	"time"
)

// Evidence is where the desired state of an Application's objects came from.
type Evidence string

// The kinds of evidence, best first.
const (
	EvidenceCache    Evidence = "cache"
	EvidenceServer   Evidence = "server"
	EvidenceInferred Evidence = "inferred"
	// EvidenceNone means that the Application's objects were not read.
	EvidenceNone Evidence = "none"
)

// Exact reports whether the evidence is Argo CD's own rendering of the source.
func (e Evidence) Exact() bool { return e == EvidenceCache || e == EvidenceServer }

// Application is what was found out about one Application.
type Application struct {
	Namespace  string   `json:"namespace"`
	Name       string   `json:"name"`
	SyncStatus string   `json:"syncStatus"`
	Health     string   `json:"health"`
	Summary    string   `json:"summary"`
	Evidence   Evidence `json:"evidence"`
	// EvidenceReason says why better evidence was not used, and what this kind cannot see.
	EvidenceReason string `json:"evidenceReason,omitempty"`
	// Revisions holds the revision that Argo CD resolved for each source.
	Revisions []string `json:"revisions"`
	// TargetRevisions holds the branch, tag, commit or chart version that each source follows.
	TargetRevisions []string `json:"targetRevisions"`
	// Chain lists its owners, outermost first, ending with itself. Except among many Applications, it starts with any
	// ImageUpdater, Kargo Stage or SourceHydrator that decides what its Git says.
	Chain []Ref `json:"chain"`
	// Via leads on from the Application to the object that was asked about.
	Via []Ref `json:"via"`
	// Origin lists each place that a traced value passes, from its source down.
	Origin     []Ref       `json:"origin"`
	AutoSync   AutoSync    `json:"autoSync"`
	Fields     []Field     `json:"fields"`
	Actions    []Action    `json:"actions"`
	Unhealthy  []Unhealthy `json:"unhealthy"`
	Rules      []Rule      `json:"rules"`
	Options    []Option    `json:"options"`
	Conditions []Condition `json:"conditions"`
	// Change is what a merge does to the Application: create, update, delete or unknown.
	Change Effect `json:"change,omitempty"`
	// RenamedTo names, as namespace/name, the Application that a merge creates in the place of this deleted one.
	RenamedTo string `json:"renamedTo,omitempty"`
	// Since is when it ceased to be Synced and Healthy, as far as anything records that.
	Since time.Time `json:"since,omitzero"`
	// Commit is how far a traced commit has got in it.
	Commit *Commit `json:"commit,omitempty"`
	// Upgraded is its status after an upgrade, once the controllers have done what they do unasked.
	Upgraded *Status `json:"upgraded,omitempty"`
}

// Status is an Application's sync status and health. One that cannot be predicted is left out.
type Status struct {
	SyncStatus string `json:"syncStatus,omitempty"`
	Health     string `json:"health,omitempty"`
}

// Condition is an error or a warning that Argo CD has put on an Application. A finding explains each.
type Condition struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

// AutoSyncState says whether automated sync acts, or what stops it.
type AutoSyncState string

// The states of automated sync.
const (
	AutoSyncOn                AutoSyncState = "on"
	AutoSyncOff               AutoSyncState = "off"
	AutoSyncSkipped           AutoSyncState = "skipped"
	AutoSyncRolling           AutoSyncState = "rolling-sync"
	AutoSyncBlockedOperation  AutoSyncState = "blocked-operation"
	AutoSyncBlockedFailedSync AutoSyncState = "blocked-failed-sync"
	AutoSyncBlockedWindow     AutoSyncState = "blocked-window"
	AutoSyncBlockedEmpty      AutoSyncState = "blocked-empty"
	AutoSyncBlockedError      AutoSyncState = "blocked-error"
	AutoSyncUnknown           AutoSyncState = "unknown"
)

// AutoSync is what automated sync will do.
type AutoSync struct {
	State    AutoSyncState `json:"state"`
	SelfHeal bool          `json:"selfHeal"`
	Prune    bool          `json:"prune"`
	Reason   string        `json:"reason"`
	// Until is when a sync window or the self-heal backoff ends.
	Until time.Time `json:"until,omitzero"`
}

// FieldState says how Argo CD sees a field.
type FieldState string

// The states of a field.
const (
	// Drifted differs and makes the Application OutOfSync.
	Drifted FieldState = "drifted"
	// Ignored differs, and a rule hides that.
	Ignored FieldState = "ignored"
	// Undeclared is in the cluster alone, where Argo CD does not look.
	Undeclared FieldState = "undeclared"
	// Same does not differ. Only trace --field reports it.
	Same FieldState = "same"
)

// Fate is what becomes of a field's live value.
type Fate string

// The fates of a live value.
const (
	FateSelfHeal Fate = "self-heal"
	FateNextSync Fate = "next-sync"
	FateKept     Fate = "kept"
	FateUnknown  Fate = "unknown"
)

// Field is one value in Git and in the cluster.
type Field struct {
	Resource Ref    `json:"resource"`
	Path     string `json:"path"`
	// Item is the name of the environment variable or the parameter, where Path leads to the value of one.
	Item string `json:"item,omitempty"`
	// Desired and Live are left out where the field is absent, and where Redacted is set.
	Desired  json.RawMessage `json:"desired,omitempty"`
	Live     json.RawMessage `json:"live,omitempty"`
	Redacted bool            `json:"redacted"`
	// Manager is the field manager that wrote the live value, or "" when none is on record.
	Manager string `json:"manager"`
	// Writer says in words who that is.
	Writer    string     `json:"writer,omitempty"`
	WrittenAt time.Time  `json:"writtenAt,omitzero"`
	State     FieldState `json:"state"`
	// Cause is the code of the finding that explains a drifted field.
	Cause      string `json:"cause,omitempty"`
	Fate       Fate   `json:"fate"`
	FateReason string `json:"fateReason"`
}

// Effect is what a sync or a deletion does to one object.
type Effect string

// The effects on an object.
const (
	EffectCreate    Effect = "create"
	EffectOverwrite Effect = "overwrite"
	EffectReplace   Effect = "replace"
	EffectPrune     Effect = "prune"
	EffectDelete    Effect = "delete"
	// EffectWait holds the operation until someone confirms the deletion.
	EffectWait    Effect = "wait"
	EffectLeave   Effect = "leave"
	EffectUnknown Effect = "unknown"
)

// Action is one line of impact.
type Action struct {
	Resource Ref `json:"resource"`
	// Action is the effect of the next sync, which is automated where the policy is, or of the deletion.
	Action Effect `json:"action"`
	// Manual is the effect of a full manual sync with pruning.
	Manual Effect `json:"manual,omitempty"`
	Reason string `json:"reason"`
	UsedBy []Ref  `json:"usedBy"`
	// Changes lists the fields that a sync of the object changes.
	Changes []FieldChange `json:"changes"`
	// Refusal is set when a sync fails on the object, and says why.
	Refusal string `json:"refusal,omitempty"`
	// Lands is when an action of a merge happens. With no cluster it is left out, unless the files tell.
	Lands Landing `json:"lands,omitempty"`
	// Restarts is set when an action of a merge replaces a workload's pods.
	Restarts bool `json:"restarts,omitempty"`
	// Incidental is set when any merge would cause the action, because the Application is OutOfSync.
	Incidental bool `json:"incidental,omitempty"`
	// Replaces is set on an object that a merge creates in the place of another. The action of that other one has
	// ReplacedBy.
	Replaces   *Predecessor `json:"replaces,omitempty"`
	ReplacedBy Ref          `json:"replacedBy,omitzero"`
}

// Predecessor is an object that a merge renames, regenerates, or deletes with an Application that it renames.
type Predecessor struct {
	Resource Ref `json:"resource"`
	// Regenerated is set for a ConfigMap or a Secret whose name ends in a hash of its content.
	Regenerated bool `json:"regenerated,omitempty"`
	// Changes lists the fields in which the new manifest differs from its own.
	Changes []FieldChange `json:"changes"`
}

// IsIncidental reports whether an Application of a merge has only incidental actions.
func (a Application) IsIncidental() bool {
	isOwn := func(action Action) bool { return !action.Incidental }
	return len(a.Actions) > 0 && !slices.ContainsFunc(a.Actions, isOwn)
}

// FieldChange is one live field before and after a write. A value is left out where the field is absent, and
// both are where Redacted is set.
type FieldChange struct {
	Path string `json:"path"`
	// Item is as in Field.
	Item string `json:"item,omitempty"`
	// Items has the name of each list item along Path, or "". It is not in the JSON, and serves the diffs for people.
	Items    []string        `json:"-"`
	Before   json.RawMessage `json:"before,omitempty"`
	After    json.RawMessage `json:"after,omitempty"`
	Redacted bool            `json:"redacted,omitempty"`
}

// Unhealthy is a resource that is not working, in its own words.
type Unhealthy struct {
	Resource Ref    `json:"resource"`
	Health   string `json:"health"`
	Message  string `json:"message"`
	// Via leads on from the resource to the pod, or the claim, where the cause shows.
	Via []Ref `json:"via"`
}

// Rule is what one ignore rule does now.
type Rule struct {
	Source  Ref   `json:"source"`
	Selects []Ref `json:"selects"`
	// Covers lists the fields that the rule takes out of the comparison; Hides, those that differ.
	Covers []Ref `json:"covers"`
	Hides  []Ref `json:"hides"`
}

// Option is a sync option in force for one resource.
type Option struct {
	Resource Ref    `json:"resource"`
	Option   string `json:"option"`
	From     Ref    `json:"from"`
}
