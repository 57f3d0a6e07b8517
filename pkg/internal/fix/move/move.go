// Package move plans the steps that give objects another owner, or none, with nothing deleted or restarted.
//
// A Goal says how the end state would be reached with no care. Reach plays that in the simulator, and looks in the log
// for what would be lost. It adds a protection for each loss, and plays the plan again, until there is none to add:
//
//	pause → lift finalizers → shield objects → the goal's own change → hand over → put back → resume
package move

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/harm"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Plan is the steps to a goal.
type Plan struct {
	// Fixes are its stages, in order.
	Fixes []report.Fix
	// Involved lists the Applications that lose or gain an object.
	Involved []object.Key
}

// planner holds what the rounds of one plan have found so far.
type planner struct {
	base *analysis.Model
	goal Goal
	// outcome is what the goal's change led to in the latest round. It is nil in the first.
	outcome *outcome
	// unprotected is the model of the first round's outcome, which has no lift in it.
	unprotected *analysis.Model
	// survivors are the objects that exist now, and are to exist at the end.
	survivors sets.Set[analysis.Place]
	protections
}

// errUnread ends a round whose snapshot lacks something. The question is then asked again with more.
var errUnread = errors.New("not everything was read")

// Reach plans the steps to a goal. Unless destructive is set, it refuses a plan that does harm.
func Reach(base *analysis.Model, goal Goal, destructive bool) (Plan, error) {
	p := &planner{base: base, goal: goal, survivors: sets.New[analysis.Place](), protections: newProtections()}
	// Each round but the first adds a protection or gives one up for good, so this ends.
	for {
		r, isFinal, err := p.round()
		if failed, isProtection := errors.AsType[protectionError](err); isProtection {
			p.giveUp(failed.key)
			continue
		}
		if err != nil {
			return Plan{}, err
		}
		if isFinal {
			return r.conclude(destructive)
		}
	}
}

// round plays the plan with the protections so far. It is final if it shows the need for no other.
func (p *planner) round() (r *run, isFinal bool, err error) {
	r = &run{planner: p, model: p.base, changed: map[object.Key]bool{}}
	if err := r.approach(); err != nil {
		return nil, false, err
	}
	isFirst := p.outcome == nil
	p.outcome = r.observe()
	if isFirst {
		p.unprotected = r.model
	}
	if p.base.Snapshot.Needs.Pending() {
		return nil, false, errUnread
	}
	if err := r.checkKnown(); err != nil {
		return nil, false, err
	}
	if added := r.protect(); added || isFirst {
		return r, false, nil
	}
	if err := r.complete(); err != nil {
		return nil, false, err
	}
	addedProtection := r.protect()
	addedRetag := r.retagWhereSyncFails()
	return r, !addedProtection && !addedRetag, nil
}

// conclude judges the last round, and puts what the user must know on the stage with the goal's own change.
func (r *run) conclude(destructive bool) (Plan, error) {
	if err := r.checkWorks(); err != nil {
		return Plan{}, err
	}
	harms := r.harms()
	if len(harms) > 0 && !destructive {
		advice := "--destructive plans it all the same"
		if harm.Includes(r.judge(), harm.Overwrites) {
			advice = "first commit the live edit with fix --keep live, or undo it with --keep git; " + advice
		}
		return Plan{}, fmt.Errorf("there is no plan without harm: %s; %s", strings.Join(harms, "; "), advice)
	}
	if len(r.fixes) == 0 {
		return Plan{}, nil
	}
	main := &r.fixes[min(r.mainStage, len(r.fixes)-1)]
	main.Destructive = len(harms) > 0
	main.Cautions = append(main.Cautions, slices.Concat(harms, r.cautions())...)
	first := &r.fixes[0].Steps[0]
	first.Preconditions = slices.Concat(r.goal.preconditions, first.Preconditions)
	return Plan{Fixes: r.fixes, Involved: r.outcome.involved()}, nil
}

func sorted(keys sets.Set[object.Key]) []object.Key {
	return slices.SortedFunc(maps.Keys(keys), object.Key.Compare)
}

func names(keys []object.Key) string {
	var all []string
	for _, key := range keys {
		all = append(all, key.Name)
	}
	return phrase.List(all)
}

// inHub is the place of an Application or an ApplicationSet.
func inHub(key object.Key) analysis.Place { return analysis.Place{Cluster: argocd.InCluster, Key: key} }

func placeOf(w simulate.Write) analysis.Place { return analysis.Place{Cluster: w.Cluster, Key: w.Key} }
