package report

// The effects that only impact --base gives.
const (
	// EffectUpdate changes an object that exists.
	EffectUpdate Effect = "update"
	// EffectRun runs a hook.
	EffectRun Effect = "run"
)

// Landing is when an action of a merge reaches the cluster.
type Landing string

// The landings.
const (
	LandsAtOnce     Landing = "at-once"
	LandsManualSync Landing = "manual-sync"
	LandsWindow     Landing = "window"
	// LandsLater waits for something else, such as a running sync or a step of RollingSync.
	LandsLater Landing = "later"
	// LandsMaybe happens only if an Application gets the commit before its parent has changed it.
	LandsMaybe   Landing = "maybe"
	LandsNever   Landing = "never"
	LandsUnknown Landing = "unknown"
)

// Stage is how far a commit has got in one Application.
type Stage string

// The stages. The first that applies is given.
const (
	StageNotTracked Stage = "not-tracked"
	StageNotSeen    Stage = "not-seen"
	StageNoEffect   Stage = "no-effect"
	StageNotSynced  Stage = "not-synced"
	StageNotRunning Stage = "not-running"
	StageSuperseded Stage = "superseded"
	StageDeployed   Stage = "deployed"
	StageUnknown    Stage = "unknown"
)

// Commit is the answer of trace --commit for one Application.
type Commit struct {
	Stage  Stage  `json:"stage"`
	Reason string `json:"reason"`
	// Traffic is the commit's share of the traffic in percent, where a Rollout releases it.
	Traffic *int `json:"traffic,omitempty"`
}
