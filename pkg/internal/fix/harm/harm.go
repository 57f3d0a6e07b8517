// Package harm finds what a fix would do beyond what the user asked for, such as deleting an object or overwriting a
// live value. A plan does such things only with --destructive.
package harm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// Kind is a kind of harm.
type Kind int

const (
	// Deletes is the deletion of an object.
	Deletes Kind = iota
	// Recreates is the deletion of an object that is then created again.
	Recreates
	// Overwrites is the loss of a live value.
	Overwrites
	// Ships is the sync of a change that was waiting in Git.
	Ships
	// SkipsHooks is the sync of such a change without the Application's hooks.
	SkipsHooks
	// ChangesSibling is a change to another Application of the same ApplicationSet.
	ChangesSibling
	// SwitchesOn is a setting that lets later syncs delete or replace objects.
	SwitchesOn
)

// Harm is one kind of harm, done to some objects of one Application.
type Harm struct {
	Kind  Kind
	app   object.Key
	cause simulate.Cause
	// incidental is set when any commit would do it.
	incidental bool
	// objects are those that are harmed.
	objects []object.Key
	// what names the objects or fields.
	what []string
	// option is the setting, for SwitchesOn.
	option string
}

// App is the Application that does the harm.
func (h Harm) App() object.Key { return h.app }

// Objects lists what is deleted, created again, overwritten or shipped.
func (h Harm) Objects() []object.Key { return h.objects }

// IsIncidental reports whether any commit to the branch would do the same harm.
func (h Harm) IsIncidental() bool { return h.incidental }

// Includes reports whether any of the harms is of one of these kinds.
func Includes(harms []Harm, kinds ...Kind) bool {
	return slices.ContainsFunc(harms, func(h Harm) bool { return slices.Contains(kinds, h.Kind) })
}

// IsLess reports whether some harms are only a part of the others.
func IsLess(harms, others []Harm) bool {
	isNew := func(h Harm) bool {
		return !slices.ContainsFunc(others, func(other Harm) bool { return other.String() == h.String() })
	}
	return len(harms) < len(others) && !slices.ContainsFunc(harms, isNew)
}

// WayRound says how to avoid the harms, if they are all losses of live values that any commit would bring. Otherwise it
// returns "".
func WayRound(harms []Harm) string {
	var apps []string
	for _, h := range harms {
		if h.Kind != Overwrites || !h.incidental {
			return ""
		}
		apps = append(apps, h.app.Name)
	}
	apps = slices.Compact(slices.Sorted(slices.Values(apps)))
	if len(apps) == 0 {
		return ""
	}
	return "to lose nothing, first run `fix --keep live` or `pause` on " + phrase.List(apps)
}

var triggers = map[simulate.Trigger]string{
	simulate.ManualSync: "the sync", simulate.AutoSync: "automated sync", simulate.SelfHeal: "self-heal",
	simulate.Generator: "the ApplicationSet controller", simulate.Cascade: "the cascade",
	simulate.GarbageCollection: "garbage collection",
}

// Agent names what makes a write, as the subject of a sentence.
func Agent(trigger simulate.Trigger) string { return triggers[trigger] }

// String returns the harm as a caution.
func (h Harm) String() string {
	what := phrase.List(slices.Compact(h.what))
	modal := "may"
	if h.cause.Certain() {
		modal = "will"
	}
	agent := fmt.Sprintf("%s of %s %s", Agent(h.cause.Trigger), h.app.Name, modal)
	if h.cause.Trigger == simulate.GarbageCollection {
		agent = fmt.Sprintf("%s %s then", Agent(h.cause.Trigger), modal)
	}
	if h.incidental {
		agent = "as after any commit, " + agent
	}
	switch h.Kind {
	case Deletes:
		return agent + " delete " + what
	case Recreates:
		return agent + " delete and create again " + what
	case Overwrites:
		return agent + " overwrite the live " + what
	case Ships:
		return agent + " also ship what Git has waiting for " + what
	case SkipsHooks:
		return agent + " ship " + what + " without running any hook"
	case ChangesSibling:
		return "the template also gives the change to " + what + ", where the cause is absent"
	}
	reach := "whatever leaves Git later is deleted"
	if what != "" {
		reach += ", and now " + what
	}
	if h.option == syncoptions.Replace || h.option == syncoptions.Force {
		reach = "every sync can then write whole, or delete and create again, " + cmp.Or(what, "each of its objects")
	}
	return fmt.Sprintf("this switches %s on for %s: %s", h.option, h.app.Name, reach)
}
