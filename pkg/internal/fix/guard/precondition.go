// Package guard states the facts that a step was planned on, and writes the checks that stop the step once one of them
// is no longer true.
package guard

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/commands"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/jsonpatch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Precondition is one fact that a step was planned on.
type Precondition struct {
	// On is the object that the fact is about. It is zero for a fact about the user's tools.
	On commands.Remote
	// Tests assert the fact. Where JSON Patch cannot, Command does.
	Tests   []report.Operation
	Command string
	// What names the part of the object, as in "revision".
	What string
	// Otherwise is the message for when the fact is no longer true.
	Otherwise string
	// AtStart is set when the fact is true before the plan's first step.
	AtStart bool
	// AtStep is set when the fact is true just before this step.
	AtStep bool
}

// check returns the command that asserts the fact, or "" if there is none.
func (p Precondition) check() string {
	if p.Command != "" {
		return p.Command
	}
	return p.On.Passes(p.Tests)
}

// Since completes the message for a plan that is stale.
func Since(format string, args ...any) string {
	return fmt.Sprintf(format, args...) + " since this plan was made. Plan again."
}

// SameObject asserts that an object has not been replaced by another of its name.
func SameObject(on commands.Remote, doc object.Object) Precondition {
	return Precondition{
		On:        on,
		Tests:     jsonpatch.SameUID(doc),
		What:      "UID",
		Otherwise: Since("%s has been deleted and created again", on.Key),
		AtStart:   true,
		AtStep:    true,
	}
}

// CurrentCLI asserts that argocd is no older than the server. An older one drops the fields that it does not know from
// what it reads, and an upsert would then delete them.
func CurrentCLI(cluster *snapshot.Cluster) Precondition {
	return Precondition{
		Command: commands.CheckCLIVersion(cluster),
		Otherwise: "This takes an argocd that is no older than the server, since an older one drops the fields that " +
			"it does not know. Compare them with argocd version.",
		AtStart: true, AtStep: true,
	}
}

// WithTests puts in front of a patch the tests that are about its own object, so that they and the write are atomic.
func WithTests(patch []report.Operation, on commands.Remote, preconditions []Precondition) []report.Operation {
	var tests []report.Operation
	for _, p := range preconditions {
		if p.On == on && p.AtStep {
			tests = append(tests, p.Tests...)
		}
	}
	inPatch := func(test report.Operation) bool {
		return slices.ContainsFunc(patch, func(op report.Operation) bool { return object.Equal(op, test) })
	}
	return append(jsonpatch.AppendNew(nil, slices.DeleteFunc(tests, inPatch)...), patch...)
}

// Command returns a command that runs write only while the preconditions are true, and says so when it fails. tested is
// the object whose tests are part of write already, or zero.
func Command(write string, tested commands.Remote, preconditions []Precondition) string {
	var conditions, subjects []string
	for _, on := range objectsOf(preconditions) {
		var tests []report.Operation
		var parts []string
		for _, p := range preconditions {
			asserts := p.Command != "" || len(p.Tests) > 0
			if p.On != on || !p.AtStep || !asserts {
				continue
			}
			parts = append(parts, p.What)
			if p.Command != "" {
				conditions = append(conditions, p.Command+" >/dev/null")
			} else if on != tested {
				tests = jsonpatch.AppendNew(tests, p.Tests...)
			}
		}
		if len(tests) > 0 && on.Get() == "" {
			continue
		}
		if len(tests) > 0 {
			conditions = append(conditions, on.Passes(tests)+" >/dev/null")
		}
		if len(parts) > 0 && on != (commands.Remote{}) {
			subjects = append(subjects, fmt.Sprintf("%s (%s)", on.Key, strings.Join(slices.Compact(parts), ", ")))
		}
	}
	line := strings.Join(append(conditions, write), " && ")
	if len(subjects) == 0 {
		return line
	}
	message := commands.Escape(
		"Not done. Plan again if " + phrase.Or(subjects) + " has changed since this plan was made.")
	return line + " || { echo " + shellescape.Quote(strings.ReplaceAll(message, `\`, "")) + " >&2; false; }"
}

// objectsOf lists the objects that preconditions are about, each once.
func objectsOf(preconditions []Precondition) (objects []commands.Remote) {
	for _, p := range preconditions {
		if !slices.Contains(objects, p.On) {
			objects = append(objects, p.On)
		}
	}
	return objects
}

// Report writes each fact as a command of its own, so that a script can say which one failed. An object
// is read first, so that a lost connection is not taken for a change.
func Report(preconditions []Precondition) (all []report.Precondition) {
	for _, on := range objectsOf(preconditions) {
		var readable report.Precondition
		var facts []report.Precondition
		for _, p := range preconditions {
			if p.On != on {
				continue
			}
			check := p.check()
			if check == "" {
				continue
			}
			facts = append(facts,
				report.Precondition{Check: check, Otherwise: p.Otherwise, AtStart: p.AtStart, AtStep: p.AtStep})
			readable.AtStart = readable.AtStart || p.AtStart
			readable.AtStep = readable.AtStep || p.AtStep
		}
		if len(facts) > 0 && on != (commands.Remote{}) {
			readable.Check = on.UnlessForbidden(on.Get())
			readable.Otherwise = unreadable(on)
			all = append(all, readable)
		}
		all = append(all, facts...)
	}
	return all
}

// unreadable is the message for an object that a script fails to read.
func unreadable(on commands.Remote) string {
	if on.Through != (object.Key{}) {
		return fmt.Sprintf("%s could not be read, which takes argocd %s or later. If it is gone, plan again.", on.Key,
			commands.GetResourceSince.Release())
	}
	return fmt.Sprintf("%s could not be read. If it is gone, plan again.", on.Key)
}
