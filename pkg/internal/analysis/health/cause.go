package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Problem is the type of a Cause.
type Problem int

// The problems, in the order of a pod's life. Where there are several, an early one often causes the later ones.
const (
	Aborted Problem = iota
	NotCreated
	VolumePending
	Unschedulable
	MissingReference
	ImagePull
	CannotStart
	OutOfMemory
	CrashLoop
	ProbeFails
	JobFailed
	NoAddress
	Paused
	CheckFails
	Unexplained
)

// Compare orders problems from the earliest in a pod's life to the latest.
func (p Problem) Compare(other Problem) int { return cmp.Compare(p, other) }

const (
	// Patience is how long an object may be Progressing before that counts as a problem. It is a Deployment's default
	// progress deadline.
	Patience = 10 * time.Minute
	// settling is how long a pod may take to mount a volume, or to become ready once its probes have started.
	settling = 2 * time.Minute
)

// Cause is one reason why an object is unhealthy, however many of its pods have it.
type Cause struct {
	Problem Problem
	// At is the pod, or the other object, where the problem shows.
	At object.Key
	// Pods counts the pods that have the problem.
	Pods int
	// Container is the container at fault, if any. When only Argo CD's resource tree was read, it has at most a name
	// and an image.
	Container corev1.Container
	// Reason and Detail are the reason and the message that Kubernetes gives.
	Reason, Detail string
	// Exit is how the container last ended. Previous is set when that was before a restart.
	Exit     *corev1.ContainerStateTerminated
	Restarts int
	Previous bool
	// Probe is liveness, readiness or startup.
	Probe string
	// Reference is the object that is missing, that lacks DataKey, or the volume that is Released.
	Reference object.Key
	DataKey   string
	// Release is the state of a Rollout that has aborted or pauses, and Verdict the analysis that made it, if one did.
	Release *rollouts.State
	Verdict *rollouts.Verdict
	// Until is the end of the time in which a healthy rollout may show this too. It is zero for what is always a fault.
	Until time.Time
}

// Passing reports whether a cause may still go away by itself.
func (d *Diagnosis) Passing(c Cause) bool {
	return d.Health.Status != argocd.Degraded && d.app.Model.Now().Before(c.Until)
}

// after returns the time that comes a duration after start, or after now when start is not known.
func (d *Diagnosis) after(start time.Time, patience time.Duration) time.Time {
	if start.IsZero() {
		start = d.app.Model.Now()
	}
	return start.Add(patience)
}

// Fingerprint returns a text that is equal for the pods that have the same cause.
func (c Cause) Fingerprint() string {
	return fmt.Sprint(c.Problem, " ", c.Container.Name, " ", c.Probe, " ", c.Reference.Name, " ", c.DataKey)
}

// findCauses returns the causes of the object's health, the earliest first. It returns those that may still pass by
// themselves only when there are no others.
func (d *Diagnosis) findCauses() (causes []Cause) {
	stopped, isStopped := d.stoppedRelease()
	if stopped.Problem == Aborted && isStopped {
		return []Cause{stopped}
	}
	current := d.current()
	if failure, failed := d.jobFailure(current); failed {
		return []Cause{failure}
	}
	for _, node := range current {
		for _, cause := range d.causesAt(node, current) {
			at := slices.IndexFunc(causes, func(c Cause) bool { return c.Fingerprint() == cause.Fingerprint() })
			if at < 0 {
				at = len(causes)
				causes = append(causes, cause)
			} else if cause.Until.Before(causes[at].Until) {
				// The pod that has had it longest stands for the others.
				cause.Pods = causes[at].Pods
				causes[at] = cause
			}
			if node.GroupKind() == kinds.Pod {
				causes[at].Pods++
			}
		}
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return a.Problem.Compare(b.Problem) })
	if lasting := slices.DeleteFunc(slices.Clone(causes), d.Passing); len(lasting) > 0 {
		return lasting
	}
	if isStopped {
		return []Cause{stopped}
	}
	if own, found := d.ownCause(current); found && len(causes) == 0 {
		return []Cause{own}
	}
	return causes
}

// causesAt returns the causes that show in one object of the resource tree.
func (d *Diagnosis) causesAt(node snapshot.Node, current []snapshot.Node) []Cause {
	kind := node.GroupKind()
	switch {
	case kind == kinds.Pod && node.Object == nil:
		return d.causesInTree(node)
	case kind == kinds.Pod:
		return d.causesInPod(node, current)
	case kind == kinds.Claim && (node.Object != nil || node.Key == d.Key):
		return d.causesInClaim(node)
	case kinds.Owned[kind] != nil:
		return d.refusals(node, current)
	}
	return nil
}

var (
	noAccount    = regexp.MustCompile(`serviceaccount "([^"]+)" not found`)
	creationLead = regexp.MustCompile(
		`^(Error creating: |\(combined from similar events\): |create .* failed error: )*` +
			`(pods? "[^"]*" is forbidden: )?`)
)

// refusals finds why a controller cannot create pods. A ReplicaSet says so in a condition. Other kinds only have an
// event, which no longer counts once a pod has been created after it.
func (d *Diagnosis) refusals(owner snapshot.Node, current []snapshot.Node) []Cause {
	failure, refused := condition(owner.Object, "ReplicaFailure", "True")
	message := failure.Message
	if isReplicaSet(owner) && owner.Object == nil && owner.Health.Status == argocd.Degraded {
		message = owner.Health.Message
		refused = true
	}
	e, found := d.event(owner.Key, withReason("FailedCreate"))
	if found && !refused && d.app.Model.Now().Sub(e.Last) < time.Hour {
		createdSince := slices.ContainsFunc(current, func(node snapshot.Node) bool {
			return isPodOf(owner, node) && node.Created.After(e.Last)
		})
		message = e.Message
		refused = !createdSince && isShortOfPods(owner, current)
	}
	if !refused {
		return nil
	}
	cause := Cause{Problem: NotCreated, At: owner.Key, Detail: creationLead.ReplaceAllString(message, "")}
	if account := noAccount.FindStringSubmatch(message); account != nil {
		cause.Problem = MissingReference
		cause.Reference = object.Key{Kind: "ServiceAccount", Namespace: owner.Namespace, Name: account[1]}
	}
	return []Cause{cause}
}

func isPodOf(owner, node snapshot.Node) bool {
	return node.Owner == owner.Key && node.GroupKind() == kinds.Pod
}

// isShortOfPods reports whether a workload has fewer pods than it wants, not counting those that have failed.
func isShortOfPods(owner snapshot.Node, current []snapshot.Node) bool {
	wanted := kinds.Count(owner.Object, kinds.WorkloadOf(owner.Key).Pods.Desired)
	for _, node := range current {
		if isPodOf(owner, node) && node.Object.Text("status", "phase") != "Failed" {
			wanted--
		}
	}
	return wanted > 0
}

// jobFailure finds a Job or a hook that has given up, and how its last pod ended.
func (d *Diagnosis) jobFailure(current []snapshot.Node) (cause Cause, failed bool) {
	cause = Cause{Problem: JobFailed, At: d.Key, Detail: d.Health.Message}
	role := kinds.WorkloadOf(d.Key).Role
	isJob := role == kinds.RunsOnce || role == kinds.Schedules
	failed = d.Health.Status == argocd.Degraded && (isJob || d.Hook != "")
	for _, node := range current {
		c, found := condition(node.Object, "Failed", "True")
		failsObject := isJob || d.Health.Status == argocd.Degraded
		if found && runsOnce(node.Key) && failsObject {
			cause.At = node.Key
			cause.Reason = c.Reason
			cause.Detail = c.Message
			failed = true
		}
	}
	if !failed {
		return cause, false
	}
	job := cause.At
	pods := append(snapshot.Under(d.Below.Nodes, job), d.nodes[job])
	slices.SortStableFunc(pods, func(a, b snapshot.Node) int { return a.Created.Compare(b.Created) })
	for _, node := range pods {
		for _, inPod := range d.causesAt(node, current) {
			if inPod.Exit != nil {
				cause.At = inPod.At
				cause.Container = inPod.Container
				cause.Exit = inPod.Exit
				cause.Previous = inPod.Previous
			} else if cause.Exit == nil {
				cause.Detail = cmp.Or(inPod.Detail, cause.Detail)
			}
		}
	}
	return cause, true
}

// ownCause explains an unhealthy object that has nothing wrong below it.
func (d *Diagnosis) ownCause(current []snapshot.Node) (Cause, bool) {
	cause := Cause{Problem: CheckFails, At: d.Key, Detail: d.Health.Message}
	kind := d.Key.GroupKind()
	stall := kinds.WorkloadOf(d.Key).Stall
	_, builtIn := kinds.BuiltIn().Find(kind)
	bad, hasBadCondition := BadCondition(d.Live)
	getsAddress := builtIn && (kind.Kind == "Ingress" || kind.Kind == "Service")
	hasAddress := len(d.Live.List("status", "loadBalancer", "ingress")) > 0
	switch {
	case getsAddress && !hasAddress && d.Health.Status == argocd.Progressing:
		return d.noAddress(), true
	case stall == kinds.StallAtDeadline || kind == kinds.Pod:
		cause.Problem = Unexplained
		return cause, d.Health.Status != argocd.Progressing
	case d.Health.Status != argocd.Progressing:
		return cause, true
	case stall == kinds.StallInPods:
		return d.unreadyPod(current)
	case hasBadCondition && !runsOnce(d.Key):
		cause.Until = d.after(bad.Since, Patience)
		return cause, true
	case builtIn || d.Live == nil || d.Hook != "":
		return cause, false
	}
	// A custom resource is stuck when nothing has written to it for a long time, not even to its status.
	written := created(d.Live)
	for _, entry := range d.Live.Unstructured().GetManagedFields() {
		if entry.Time != nil && entry.Time.After(written) {
			written = entry.Time.Time
		}
	}
	cause.Problem = Unexplained
	return cause, d.app.Model.Now().After(d.after(written, Patience))
}

// unreadyPod finds a pod that has been unready for too long. It serves the kinds that have no progress deadline.
func (d *Diagnosis) unreadyPod(current []snapshot.Node) (Cause, bool) {
	for _, node := range current {
		_, ready := condition(node.Object, "Ready", "True")
		if node.GroupKind() != kinds.Pod || node.Object == nil || ready {
			continue
		}
		unready, _ := condition(node.Object, "Ready", "False")
		deadline := d.after(cmp.Or(unready.Since, node.Created), Patience)
		if d.app.Model.Now().After(deadline) {
			return Cause{Problem: Unexplained, At: node.Key, Detail: d.Health.Message}, true
		}
	}
	return Cause{}, false
}

// isReplicaSet reports whether a node keeps the pods of one revision of a workload.
func isReplicaSet(node snapshot.Node) bool {
	return kinds.WorkloadOf(node.Key).Role == kinds.IsRevision
}

// runsOnce reports whether an object runs its pods to completion, as a Job does.
func runsOnce(key object.Key) bool { return kinds.WorkloadOf(key).Role == kinds.RunsOnce }
