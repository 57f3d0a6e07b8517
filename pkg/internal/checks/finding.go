package checks

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Finding is one fault, or one cause of what the user sees.
type Finding struct {
	Code     *Code
	Severity report.Severity
	// Message stands alone, and has no final full stop.
	Message string
	Notes   []string
	Subject Subject
	// File replaces Subject in the report when the fault is in a whole file, or on one line of it.
	File *report.Ref
	// Fixes are alternatives, best first.
	Fixes []Proposal
	// Command is a remedy that edits nothing, and so is offered without being simulated.
	Command *Command

	// App is the Application that the finding is in. Only a check of a merge or a commit sets it, because it looks at
	// many Applications, some of which the cluster does not have.
	App *analysis.App
	// Apps lists the Applications that share the finding, when a check looks across several.
	Apps []object.Key

	// Fingerprint distinguishes findings with the same code and object. It stays the same when list items move, so
	// that a finding can be recognised after a fix has been simulated.
	Fingerprint string
	// RootCause describes the cause without naming the Application. A report on several Applications joins the
	// findings that have the same one.
	RootCause string
	// Aside is set when the finding does not explain the Application's status, although its code usually does.
	Aside bool

	// Reveals is set on a broken ignore rule that was meant to hide a field that differs now.
	Reveals bool
	// WouldHide lists the differing fields that a broken ignore rule hides once it is repaired.
	WouldHide []Subject
	// ClearedBy is set on the finding about such a field, and points at the broken rule.
	ClearedBy *Subject
}

// Command asks a controller to act. Exactly one of its keys is set.
type Command struct {
	// Refresh is an Application or an ApplicationSet to refresh. Hard also drops Argo CD's cached manifests.
	Refresh object.Key
	Hard    bool
	// Restart is a workload whose pods are to be restarted.
	Restart object.Key
	// Retry is a Rollout that has aborted, and Promote one that is paused.
	Retry, Promote object.Key
	// First is set when the command is a better way out than the finding's other fixes.
	First bool
}

// ID is equal for two findings that are the same one, before and after a change.
type ID struct {
	code        *Code
	subject     object.Key
	fingerprint string
}

// ID returns the finding's identity.
func (f Finding) ID() ID {
	return ID{code: f.Code, subject: f.Subject.Key, fingerprint: f.Fingerprint}
}

// IsProblem reports whether the finding is a warning or an error.
func (f Finding) IsProblem() bool { return f.Severity != report.Info }

// WithNote adds a note, which is printed below the message.
func (f Finding) WithNote(format string, args ...any) Finding {
	f.Notes = append(slices.Clip(f.Notes), fmt.Sprintf(format, args...))
	return f
}

// WithClause continues the message.
func (f Finding) WithClause(format string, args ...any) Finding {
	f.Message += fmt.Sprintf(format, args...)
	return f
}

// WithFixes adds alternatives after those that the finding has.
func (f Finding) WithFixes(proposals ...Proposal) Finding {
	f.Fixes = slices.Concat(f.Fixes, proposals)
	return f
}

// WithSeverity replaces the code's usual severity.
func (f Finding) WithSeverity(severity report.Severity) Finding {
	f.Severity = severity
	return f
}

// WithFingerprint replaces the default fingerprint, which is the subject's path.
func (f Finding) WithFingerprint(fingerprint string) Finding {
	f.Fingerprint = fingerprint
	return f
}

// InApp names the Application that a finding about a merge or a commit is in.
func (f Finding) InApp(app *analysis.App) Finding {
	f.App = app
	return f
}

// AsAside marks a risk, or a remark on an object that does not count against the sync status.
func (f Finding) AsAside() Finding {
	f.Aside = true
	return f
}
