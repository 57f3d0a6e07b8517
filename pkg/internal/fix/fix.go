// Package fix turns what a check or a user wants into steps at the layer that owns each value, plays them forward, and
// judges them by all that follows. It is the entry point to the packages below it, which a fix passes in this order:
//   - plan, set and pause decide what is to change.
//   - lift finds the layer that owns each field, and records the writes in a draft.
//   - steps turns the writes into diffs and commands, with jsonpatch, guard and commands, and simulates them.
//   - harm judges the simulation.
package fix

import (
	"encoding/json"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	pauserecord "github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/pause"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/commands"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/draft"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/pause"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/plan"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/set"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/steps"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// !
type (
	// Simulation is a fix that was played forward.
	Simulation = steps.Simulation
	// Plan is fixes in order.
	Plan = plan.Plan
	// Preferences are the choices that only the user can make.
	Preferences = plan.Preferences
	// Alike is findings of one code whose proposals differ only in the object or the rule that they are about.
	Alike = plan.Alike
	// Offer is the fixes for one finding, or why there is none.
	Offer = plan.Offer
	// Parameter is a Helm value, as KEY=VALUE, or else a Kustomize image.
	Parameter = draft.Parameter
)

// NewPlan plans the fixes for as many of these Applications' warnings and errors as it can.
func NewPlan(model *analysis.Model, apps []object.Key, preferences Preferences) *plan.Plan {
	return plan.New(model, apps, preferences)
}

// NewPlanAhead plans the fixes for findings about an event that is still to come.
func NewPlanAhead(
	model *analysis.Model, findingsOf func(*analysis.Model) []checks.Finding, preferences Preferences,
) *plan.Plan {
	return plan.NewAhead(model, findingsOf, preferences)
}

// NewBaseline runs every check that concerns an Application or an ApplicationSet, so that fixes can be tried on it.
func NewBaseline(model *analysis.Model, key object.Key) plan.Baseline {
	return plan.NewBaseline(model, key)
}

// GroupAlike sorts findings into groups that can share a fix.
func GroupAlike(findings []checks.Finding) []Alike { return plan.GroupAlike(findings) }

// Set makes edits last on one Application or, with siblings, on all from its template.
func Set(app *analysis.App, edits []object.Edit, siblings bool) (Simulation, error) {
	return set.Application(app, edits, siblings)
}

// SetFields gives fields of one of an Application's objects their values, by a change to its source.
func SetFields(app *analysis.App, resource *drift.Resource, edits []object.Edit, siblings bool) (Simulation, error) {
	return set.Fields(app, resource, edits, siblings)
}

// SetParameters gives Helm values and Kustomize images their values, in the place that takes precedence.
func SetParameters(app *analysis.App, parameters []Parameter, siblings bool) (Simulation, error) {
	return set.Parameters(app, parameters, siblings)
}

// ParseAssignment reads PATH=VALUE or PATH:=JSON for an Application.
func ParseAssignment(text string, app object.Object, version argocd.Version) (object.Edit, error) {
	return set.ParseAssignment(text, app, version)
}

// ParseFieldAssignment reads PATH=VALUE or PATH:=JSON for an object that an Application deploys.
func ParseFieldAssignment(text string, resource *drift.Resource) (object.Edit, error) {
	return set.ParseFieldAssignment(text, resource)
}

// Settable reports whether a path is in the part of an Application that a layer above can own.
func Settable(path object.Path) bool { return set.Settable(path) }

// ApplicationField looks a path up in the Application schema, and suggests a key for one that is not there.
func ApplicationField(path object.Path, version argocd.Version) (*argocd.Field, error) {
	return set.ApplicationField(path, version)
}

// Pause stops automated sync so that no layer above turns it on again.
func Pause(app *analysis.App, record pauserecord.Record) (Simulation, error) {
	return pause.Pause(app, record)
}

// OtherSyncer says who syncs an Application whatever its policy is, or returns "".
func OtherSyncer(app *analysis.App) string { return pause.OtherSyncer(app) }

// Resume undoes a pause.
func Resume(app *analysis.App, record *pauserecord.Record) (Simulation, error) {
	return pause.Resume(app, record)
}

// RecordOf returns the record of an Application's pause, or the spare copy from a resume that stopped halfway.
func RecordOf(app *analysis.App) (*pauserecord.Record, error) { return pause.RecordOf(app) }

// Refresh returns the command that makes Argo CD read an Application's source now, and not at its next poll.
func Refresh(hub *snapshot.Cluster, app object.Key) string { return commands.Refresh(hub, app) }

// FieldChanges writes an object's changes for a report.
func FieldChanges(differences []object.Difference) []report.FieldChange {
	return steps.FieldChanges(differences)
}

// Raw writes a value for a report, or nothing when it is absent.
func Raw(value object.Value) json.RawMessage { return steps.Raw(value) }
