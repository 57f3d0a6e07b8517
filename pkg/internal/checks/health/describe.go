package health

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	diagnosis "github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/health"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// describe words the cause, and points at the field that bears on it.
func (a ailment) describe() checks.Finding {
	return map[diagnosis.Problem]func() checks.Finding{
		diagnosis.NotCreated: a.notCreated, diagnosis.VolumePending: a.volumePending,
		diagnosis.Unschedulable: a.unschedulable, diagnosis.MissingReference: a.missingReference,
		diagnosis.ImagePull: a.imagePull, diagnosis.CannotStart: a.cannotStart, diagnosis.OutOfMemory: a.outOfMemory,
		diagnosis.CrashLoop: a.crashLoop, diagnosis.ProbeFails: a.probeFails, diagnosis.JobFailed: a.jobFailed,
		diagnosis.NoAddress: a.noAddress, diagnosis.CheckFails: a.checkFails, diagnosis.Unexplained: a.unexplained,
	}[a.cause.Problem]()
}

// at starts a finding about a field of the object, which it need not have.
func (a ailment) at(code *checks.Code, path object.Path, format string, args ...any) checks.Finding {
	return code.At(checks.Subject{Key: a.Key, Path: path, In: checks.InGit}, format, args...)
}

// written moves a subject to the nearest field that is there, and out of Git if someone else wrote the live value.
func (a ailment) written(subject checks.Subject) checks.Subject {
	for len(subject.Path) > 0 && !a.Live.Has(subject.Path) {
		subject.Path = subject.Path.Parent()
	}
	if r := a.Resource; r != nil &&
		(r.Presence == drift.Extra || (len(subject.Path) > 0 && r.WriterOf(subject.Path).IsForeign())) {
		subject.In = checks.OnLive
	}
	return subject
}

func withRootCause(f checks.Finding, format string, args ...any) checks.Finding {
	f.RootCause = fmt.Sprintf(format, args...)
	return f
}

// what names the object.
func (a ailment) what() string {
	return phrase.Pick(a.Hook == "", "", "the "+a.Hook+" hook ") + a.Key.String()
}

// container names the container, and pods names the pods, as the subject of a sentence.
func (a ailment) container() string {
	return phrase.Pick(a.cause.Container.Name == "", "a container", "container "+a.cause.Container.Name) +
		" of " + a.what()
}

func (a ailment) pods() string {
	if a.Key.GroupKind() == kinds.Pod {
		return a.what()
	}
	return phrase.Pick(a.cause.Pods == 0, "the pods", phrase.Count(a.cause.Pods, "pod")) + " of " + a.what()
}

// inPods adds which pods have the cause.
func (a ailment) inPods(f checks.Finding) checks.Finding {
	if c := a.cause; c.Pods > 1 {
		return f.WithNote("%d pods have this, such as %s", c.Pods, c.At.Name)
	}
	return f
}

// quoted follows a sentence with Kubernetes' own message, if there is one.
func quoted(message string) string {
	return phrase.Pick(message == "", "", ": "+strings.TrimSuffix(phrase.Clip(message, 300), "."))
}

// inPodSpec leads into the object's pod spec. It is nil for a custom resource, which has none.
func (a ailment) inPodSpec(keys ...string) object.Path {
	if spec, found := kinds.PodSpec(a.Live); found {
		return spec.Child(keys...)
	}
	return nil
}

// inFirstContainer leads to a field that counts for the whole pod, in the first container that has it.
func (a ailment) inFirstContainer(keys ...string) object.Path {
	containers := a.inPodSpec("containers")
	items, _ := a.Live.ValueAt(containers).Data.([]any)
	for i := range items {
		if path := containers.Item(i).Child(keys...); !object.IsEmpty(a.Live.ValueAt(path).Data) {
			return path.Within(a.Live)
		}
	}
	return a.inPodSpec()
}

// inContainer leads into the container at fault. It is nil for one that admission or an operator added.
func (a ailment) inContainer(keys ...string) object.Path {
	wanted := a.cause.Container
	for _, list := range []string{"containers", "initContainers"} {
		items, _ := a.Live.ValueAt(a.inPodSpec(list)).Data.([]any)
		for i, item := range items {
			if object.Identifies(map[string]any{"name": wanted.Name}, item) ||
				(wanted.Name == "" && object.Identifies(map[string]any{"image": wanted.Image}, item)) {
				return a.inPodSpec(list).Item(i).Child(keys...).Within(a.Live)
			}
		}
	}
	return nil
}

// whereWritten finds a value in the object's spec, under a key that passes a test.
func (a ailment) whereWritten(value string, test func(object.Path) bool) (found object.Path) {
	object.Walk(object.Object{"spec": a.Live["spec"]}, func(path object.Path, written any) {
		if found == nil && written == value && test(path) {
			found = path.Within(a.Live)
		}
	})
	return found
}

var (
	quotaName = regexp.MustCompile(`(?:exceeded|failed) quota: ([^,: ]+)`)
	refuser   = regexp.MustCompile(`PodSecurity "[^"]+"|webhook "[^"]+"|ValidatingAdmissionPolicy '[^']+'`)
)

func (a ailment) notCreated() checks.Finding {
	detail, path, who := a.cause.Detail, a.inPodSpec(), "admission"
	if name := quotaName.FindStringSubmatch(detail); name != nil {
		who, detail = "ResourceQuota "+name[1], strings.TrimLeft(strings.TrimPrefix(detail, name[0]), ",: ")
		if path = a.inFirstContainer("resources"); strings.Contains(detail, "requested: pods=") {
			path = object.At("spec", "replicas")
		}
	} else if name := refuser.FindString(detail); name != "" {
		who = name
	}
	return withRootCause(a.at(quota, path, "%s refuses the pods of %s%s", who, a.what(), quoted(detail)),
		"%s refuses their pods", who)
}

func (a ailment) unschedulable() checks.Finding {
	why, _, _ := strings.Cut(a.cause.Detail, " preemption:")
	why = strings.Replace(why, " no new claims to deallocate,", "", 1)
	path := a.inPodSpec()
	switch {
	case strings.Contains(why, "Insufficient "):
		path = a.inFirstContainer("resources", "requests")
	case strings.Contains(why, "affinity") && a.Live.Has(a.inPodSpec("nodeSelector")):
		path = a.inPodSpec("nodeSelector")
	case strings.Contains(why, "affinity"):
		path = a.inPodSpec("affinity")
	case strings.Contains(why, "topology spread"):
		path = a.inPodSpec("topologySpreadConstraints")
	}
	f := a.at(unschedulable, path, "no node fits %s%s", a.pods(), quoted(why))
	if value := a.Live.ValueAt(path); len(path) > len(a.inPodSpec()) && value.Present {
		f = f.WithNote("it has %s: %s", path.Last(), phrase.Clip(object.JSON(value.Data), 160))
	}
	return withRootCause(f, "no node fits their pods%s", quoted(why))
}

func (a ailment) volumePending() checks.Finding {
	c := a.cause
	if c.At.GroupKind() == kinds.Pod {
		return a.at(volumePending, a.inPodSpec("volumes"), "a volume is not ready for %s%s", a.pods(), quoted(c.Detail))
	}
	why := quoted(c.Detail)
	if c.Reference.Name != "" {
		why = fmt.Sprintf(": %s does not exist", c.Reference)
	}
	path := a.whereWritten(cmp.Or(c.Reference.Name, c.At.Name), func(path object.Path) bool {
		return path.Last() == "storageClassName" || path.Last() == "claimName"
	})
	f := a.at(volumePending, path, "%s%s is not bound%s", c.At,
		phrase.Pick(c.At == a.Key, "", ", which "+a.what()+" needs,"), why)
	if c.Reason == "WaitForFirstConsumer" && len(a.Holdup().Unapplied) > 0 {
		f = f.WithNote("it binds only once a pod uses it; if that pod is in a later wave, give the claim the same wave")
	}
	if c.Reference.Name != "" {
		f = withRootCause(f, "%s does not exist", c.Reference)
	}
	return f
}

func (a ailment) noAddress() checks.Finding {
	c := a.cause
	f := a.at(noAddress, object.At("spec", phrase.Pick(a.Key.Kind == "Ingress", "ingressClassName", "type")),
		"%s has no address", a.what())
	switch class := a.Live.Text("spec", "ingressClassName"); {
	case c.Reference.Name != "":
		return withRootCause(f.WithClause(": %s does not exist", c.Reference), "%s does not exist", c.Reference)
	case c.Detail != "":
		return f.WithClause("%s", quoted(c.Detail))
	case a.Key.Kind == "Service":
		return withRootCause(f.WithClause(": nothing has provided its load balancer"),
			"nothing provides their load balancers")
	default:
		which := "no ingress controller" + phrase.Pick(class == "", "", " of class "+class)
		return withRootCause(f.WithClause(": %s has written one to its status", which), "%s writes an address", which)
	}
}

func (a ailment) checkFails() checks.Finding {
	message := a.cause.Detail
	bad, saysSo := diagnosis.BadCondition(a.Live)
	if saysSo && message == "" {
		message = bad.String()
	}
	f := a.at(checkFails, nil, "%s is %s%s", a.what(), a.Health.Status, quoted(message))
	if saysSo && !strings.Contains(message, bad.Message) {
		f = f.WithNote("it has %s", bad)
	}
	key := ignorediff.LegacyKey + ".health." + strings.TrimPrefix(a.Key.Group+"_", "_") + a.Key.Kind
	if a.app.Install.ConfigMap.Has(object.At("data", key)) {
		f = f.WithNote("the check is %s in argocd-cm", key)
	}
	if message != "" {
		f = withRootCause(f, "a %s is %s%s", a.Key.Kind, a.Health.Status, quoted(message))
	}
	return a.withLastWarning(f)
}

func (a ailment) unexplained() checks.Finding {
	f := a.at(unexplained, nil, "%s is %s%s", a.what(), a.Health.Status, quoted(a.cause.Detail))
	if a.cause.At != a.Key {
		f = f.WithNote("%s has not been ready for over %.0f minutes", a.cause.At, diagnosis.Patience.Minutes())
	}
	if a.Below.PodsUnread && kinds.Owned[a.Key.GroupKind()] != nil && len(a.Below.Nodes) == 0 {
		f = f.WithNote("its pods were not read")
	}
	return a.withLastWarning(f)
}

func (a ailment) withLastWarning(f checks.Finding) checks.Finding {
	if e, found := a.LastWarning(); found && !strings.Contains(f.Message, phrase.Clip(e.Message, 80)) {
		return f.WithNote("the latest warning is %s, on %s%s", e.Reason, e.About, quoted(e.Message))
	}
	return f
}
