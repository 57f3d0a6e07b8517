// Package report holds the types behind `kubectl argo-why -o json`.
//
// Every command gives the same shape. Lists are never null, their order is stable, and paths are
// JSON Pointers. Later releases may add fields and values; they do not remove or rename any.
package report

import (
	_ "embed"
	"encoding/json"
	"slices"
	"time"
)

// The values of Report.APIVersion and Report.Kind.
const (
	APIVersion = "argo-why/v1"
	Kind       = "Report"
)

//go:embed schema.json
var schema string

// Schema returns the JSON Schema of a Report.
func Schema() string { return schema }

// Report is the answer to one command.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Summary is the verdict on the whole question.
	Summary      string        `json:"summary"`
	Applications []Application `json:"applications"`
	Findings     []Finding     `json:"findings"`
	// Fixes is the plan of fix, set, pause and resume, in the order to apply it.
	Fixes []Fix `json:"fixes"`
	// Deferred lists the findings that the plan does not fix.
	Deferred []Deferred `json:"deferred"`
	Unread   []Unread   `json:"unread"`
	// Notices are remarks that change no result, such as a skipped Helm template.
	Notices []string `json:"notices"`
	// Unmanaged lists the objects asked about that belong to no Application.
	Unmanaged []Unmanaged `json:"unmanaged"`
	// Generated lists what an ApplicationSet produces, for trace.
	Generated []Generated `json:"generated"`
	// Differences lists how two Applications differ, for trace --against.
	Differences []Difference `json:"differences"`
	// History lists what happened, oldest first, and Reach how far back each of its sources goes.
	History []Entry `json:"history"`
	Reach   []Reach `json:"reach"`
	// Codes is the catalogue, for the codes command.
	Codes []Code `json:"codes"`
}

// Ref points at an object, a field in it, or the place in Git or on disk where it is written.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Cluster is set when the object is not in Argo CD's own cluster.
	Cluster    string `json:"cluster,omitempty"`
	Path       string `json:"path,omitempty"`
	RepoURL    string `json:"repoURL,omitempty"`
	Revision   string `json:"revision,omitempty"`
	SourcePath string `json:"sourcePath,omitempty"`
	File       string `json:"file,omitempty"`
	Line       int    `json:"line,omitempty"`
	// Note says in a few words what part the place plays.
	Note string `json:"note,omitempty"`
}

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

// Severity says how sure and how bad a finding is.
type Severity string

// The severities.
const (
	// Error is provably dead or harmful.
	Error Severity = "error"
	// Warning will probably hurt.
	Warning Severity = "warning"
	// Info is worth knowing.
	Info Severity = "info"
)

// AtLeast reports whether s is as severe as other, or more.
func (s Severity) AtLeast(other Severity) bool { return s == other || s == Error || other == Info }

// Finding is one cause.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Notes    []string `json:"notes"`
	// Applications names, as namespace/name, each Application that has the finding.
	Applications []string `json:"applications"`
	// Subject is where the faulty value is written, at the layer that owns it.
	Subject Ref `json:"subject"`
	// Fixes are alternatives, best first.
	Fixes []Fix `json:"fixes"`
	// ClearedBy is the subject of another finding, whose fix clears this one too.
	ClearedBy Ref `json:"clearedBy,omitzero"`
}

// Unread is something that could not be read. No claim rests on it.
type Unread struct {
	What   string `json:"what"`
	Reason string `json:"reason"`
	UnreadDetail
}

// UnreadDetail is the part of an Unread that a program can act on. Each field is set only where it applies.
type UnreadDetail struct {
	Subject UnreadSubject `json:"subject,omitempty"`
	// Permission is the first one that the user was found to lack.
	Permission Permission `json:"permission,omitzero"`
	// NoLogin is set when argocd-server could not be asked, because there is no argocd login.
	NoLogin bool `json:"noLogin,omitempty"`
}

// Forbidden reports whether a permission is known to be missing.
func (d UnreadDetail) Forbidden() bool { return d.Permission.Action != "" }

// UnreadSubject names the things that an answer depends on most.
type UnreadSubject string

// The subjects of an Unread.
const (
	// UnreadComparison is Argo CD's comparison of an Application with Git.
	UnreadComparison UnreadSubject = "comparison"
	// UnreadApplications is Applications or ApplicationSets.
	UnreadApplications UnreadSubject = "applications"
	// UnreadSettings is argocd-cm.
	UnreadSettings UnreadSubject = "settings"
	// UnreadPods is the pods of a namespace.
	UnreadPods UnreadSubject = "pods"
)

// Permission is a permission in the RBAC of Kubernetes, or in that of Argo CD.
type Permission struct {
	// Action is a verb and a resource, such as "list pods", or for Argo CD a policy, such as "projects, get, default".
	Action string `json:"action"`
	// Namespace is empty for a permission across the cluster, and for one of Argo CD.
	Namespace string `json:"namespace,omitempty"`
	ArgoCD    bool   `json:"argocd,omitempty"`
}

// Unmanaged is an object that no Application manages.
type Unmanaged struct {
	Resource Ref    `json:"resource"`
	Reason   string `json:"reason"`
}

// Generated is one Application that an ApplicationSet produces.
type Generated struct {
	// Element is the generator element that produces it, or the generator.
	Element     Ref    `json:"element"`
	Name        string `json:"name"`
	Destination Ref    `json:"destination"`
	// Exists is false when the cluster has no such Application.
	Exists bool `json:"exists"`
}

// Code describes one kind of finding.
type Code struct {
	Code        string   `json:"code"`
	Family      string   `json:"family"`
	Severity    Severity `json:"severity"`
	Summary     string   `json:"summary"`
	Explanation string   `json:"explanation"`
}
