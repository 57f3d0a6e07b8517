// Package view describes what was asked and where the answer is shown, for the printers that people read.
package view

import (
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// View is the question that a report answers. It decides what the formats for people show.
type View int

// The views.
const (
	// Explain, Trace, Check and Impact are the answers of the commands with those names.
	Explain View = iota
	Trace
	Check
	// Files is the answer of check -f.
	Files
	Impact
	// Deletion is the answer of impact --delete.
	Deletion
	// Plan is the answer of fix.
	Plan
	// Change is the answer of set, pause and resume.
	Change
	// Codes is the catalogue of finding codes.
	Codes
	// Merge is the answer of impact --base.
	Merge
	// Commit is the answer of trace --commit.
	Commit
	// Against and Can are the answers of trace --against and trace --can.
	Against
	Can
	// History is the answer of the history command.
	History
	// Upgrade is the answer of impact --upgrade.
	Upgrade
)

// IsPlan reports whether the answer is a list of steps to take.
func (v View) IsPlan() bool { return v == Plan || v == Change }

// IsPreview reports whether the answer is about a change that has not been made.
func (v View) IsPreview() bool { return v == Merge || v == Upgrade }

// SharesFindingsWithFix reports whether the fix command would see the same findings. It would not for a view about
// files, or about a change that has not happened.
func (v View) SharesFindingsWithFix() bool { return v == Explain || v == Trace || v == Check }

// Options are the part of printers.Options that text and Markdown use. The fields are described there.
type Options struct {
	View    View
	Fleet   bool
	Details bool
	Width   int
	Color   bool
	At      time.Time
	Command CommandLine
	Traits  map[string]Traits
}

// Traits say how the findings of one code are shown. Most codes have none.
type Traits struct {
	// SeenByWatch marks what happened during --watch. Asking again would not bring it back, so it is shown in full.
	SeenByWatch bool
	// Pause marks a pause of automated sync. It is never left out, because a pause that nobody sees is never resumed.
	Pause bool
	// Outage marks what keeps an Application from running or syncing. Among its findings, that one stands for it.
	Outage bool
	// RevertedEdit marks an edit that was undone, for which the pause command may be offered.
	RevertedEdit bool
	// ManualEdit marks an edit made by hand, which `fix --keep live` can commit.
	ManualEdit bool
	// ExplainsAutoSync lists the states of automated sync for which the finding gives the reason.
	ExplainsAutoSync []report.AutoSyncState
}
