// Package rollouts reads the objects of Argo Rollouts: how far a release has got, what its analysis measured, and what
// the controller writes to other objects.
package rollouts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// Wait is what a paused release waits for.
type Wait int

// The waits.
const (
	// ForTime ends by itself.
	ForTime Wait = iota + 1
	// ForPromotion is a pause step with no duration, or a blue-green release with no automatic promotion.
	ForPromotion
	// ForVerdict follows an analysis or an experiment that was inconclusive.
	ForVerdict
	// ForResume is spec.paused.
	ForResume
)

// State is how far a Rollout has got with its latest pod template.
type State struct {
	// Hash names the latest pod template, and Stable the last one that was fully promoted.
	Hash, Stable string
	BlueGreen    bool
	// Step counts from 1. It is 0 where there are no steps, and after an abort, which resets it.
	Step, Steps int
	Aborted     bool
	// Lingers is set while an aborted blue-green release still has its pods. The controller then takes a retry for a
	// rollback, and switches the traffic with no analysis and no pause.
	Lingers bool
	// Message is the controller's reason for an abort.
	Message string
	// Wait is zero unless it is paused. Until is set for ForTime.
	Wait         Wait
	Since, Until time.Time
	// Traffic is the latest template's share in percent. ByPods is set when no router splits the traffic, so that the
	// share follows from the numbers of pods.
	Traffic int
	ByPods  bool
}

// rollout is the part of a Rollout that decides its State.
type rollout struct {
	Spec struct {
		Paused   bool
		Strategy struct {
			Canary struct {
				Steps []struct {
					Pause struct{ Duration *intstr.IntOrString }
				}
				TrafficRouting *struct{ MaxTrafficWeight int }
			}
			BlueGreen *struct {
				AutoPromotionEnabled *bool
				AutoPromotionSeconds int
			}
		}
	}
	Status struct {
		CurrentPodHash, StableRS, Message string
		CurrentStepIndex                  int
		Abort                             bool
		PauseConditions                   []struct {
			Reason    string
			StartTime time.Time
		}
		Replicas, UpdatedReplicas, AvailableReplicas int
		BlueGreen                                    struct{ ActiveSelector string }
		Canary                                       struct {
			Weights *struct{ Canary struct{ Weight int } }
		}
	}
}

// StateOf reads a live object. It returns nil for any other kind, and for a Rollout that has no status yet.
func StateOf(live object.Object) *State {
	var r rollout
	if !kinds.ReleasesInSteps(live.Key()) || json.Unmarshal([]byte(object.JSON(live)), &r) != nil ||
		r.Status.CurrentPodHash == "" {
		return nil
	}
	s := &State{
		Hash:      r.Status.CurrentPodHash,
		Stable:    r.Status.StableRS,
		BlueGreen: r.Spec.Strategy.BlueGreen != nil,
		Steps:     len(r.Spec.Strategy.Canary.Steps),
		Aborted:   r.Status.Abort,
	}
	if s.Aborted {
		_, reason, _ := strings.Cut(strings.TrimPrefix(r.Status.Message, "RolloutAborted: "), ": ")
		s.Message = reason
		s.Lingers = s.BlueGreen && r.Status.UpdatedReplicas > 0
	} else {
		s.Step = min(r.Status.CurrentStepIndex+1, s.Steps)
		r.readPause(s)
	}
	s.Traffic, s.ByPods = r.traffic()
	return s
}

func (r rollout) readPause(s *State) {
	if r.Spec.Paused {
		s.Wait = ForResume
		return
	}
	if len(r.Status.PauseConditions) == 0 {
		return
	}
	pause := r.Status.PauseConditions[0]
	s.Since = pause.StartTime
	length := r.pauseLength()
	switch {
	case strings.HasPrefix(pause.Reason, "Inconclusive"):
		s.Wait = ForVerdict
	case length > 0:
		s.Wait = ForTime
		s.Until = s.Since.Add(length)
	default:
		s.Wait = ForPromotion
	}
}

// pauseLength returns how long the present pause lasts, or 0 if it has no end.
func (r rollout) pauseLength() time.Duration {
	if blueGreen := r.Spec.Strategy.BlueGreen; blueGreen != nil {
		if !ptr.Deref(blueGreen.AutoPromotionEnabled, true) {
			return 0
		}
		return time.Duration(blueGreen.AutoPromotionSeconds) * time.Second
	}
	steps := r.Spec.Strategy.Canary.Steps
	at := r.Status.CurrentStepIndex
	if at < 0 || at >= len(steps) || steps[at].Pause.Duration == nil {
		return 0
	}
	if seconds := steps[at].Pause.Duration.IntValue(); seconds > 0 {
		return time.Duration(seconds) * time.Second
	}
	length, _ := time.ParseDuration(steps[at].Pause.Duration.String()) // the controller refuses any other text
	return length
}

func (r rollout) traffic() (percent int, byPods bool) {
	status := r.Status
	router := r.Spec.Strategy.Canary.TrafficRouting
	switch {
	case r.Spec.Strategy.BlueGreen != nil && status.BlueGreen.ActiveSelector != status.CurrentPodHash:
		return 0, false
	case r.Spec.Strategy.BlueGreen != nil || status.CurrentPodHash == status.StableRS:
		return 100, false
	case router != nil && status.Canary.Weights != nil:
		return 100 * status.Canary.Weights.Canary.Weight / cmp.Or(router.MaxTrafficWeight, 100), false
	case router != nil || status.AvailableReplicas == 0:
		return 0, false
	}
	// The pods that are not available are taken to be new ones.
	old := status.Replicas - status.UpdatedReplicas
	return 100 * max(status.AvailableReplicas-old, 0) / status.AvailableReplicas, true
}

// InRelease reports whether the latest template has yet to become the stable one.
func (s *State) InRelease() bool { return s != nil && s.Stable != "" && s.Hash != s.Stable }

// Stopped reports whether the release goes no further unless someone acts.
func (s *State) Stopped() bool { return s.Aborted || (s.Wait != 0 && s.Wait != ForTime) }

// String says what the Rollout does, in words that follow its name.
func (s *State) String() string {
	at := ""
	if s.Step > 0 && s.InRelease() {
		at = fmt.Sprintf(" at step %d of %d", s.Step, s.Steps)
	}
	switch {
	case s.Aborted:
		return "has aborted its release"
	case s.Wait == ForTime:
		return "pauses" + at + " until " + phrase.Time(s.Until)
	case s.Wait == ForPromotion:
		return "waits" + at + " for someone to promote it"
	case s.Wait == ForVerdict:
		return "waits" + at + " for someone to promote or abort it, after an inconclusive analysis"
	case s.Wait == ForResume:
		return "is paused" + at + " by spec.paused"
	case s.InRelease():
		return "is releasing" + at
	}
	return "is fully promoted"
}

// Share words the latest template's part of the traffic.
func (s *State) Share() string {
	switch {
	case s.Traffic == 0:
		return "none of the traffic"
	case s.Traffic == 100:
		return "all the traffic"
	case s.ByPods:
		return fmt.Sprintf("about %d%% of the traffic", s.Traffic)
	}
	return fmt.Sprintf("%d%% of the traffic", s.Traffic)
}
