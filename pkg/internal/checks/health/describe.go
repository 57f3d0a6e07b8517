package health

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	diagnosis "github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/health"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// describe starts the finding: it puts the cause into words, and points at the field that is most likely at fault.
func (a unhealthyResource) describe() checks.Finding {
	switch a.cause.Problem {
	case diagnosis.Aborted:
		return a.aborted()
	case diagnosis.Paused:
		return a.paused()
	case diagnosis.NotCreated:
		return a.notCreated()
	case diagnosis.VolumePending:
		return a.volumePending()
	case diagnosis.Unschedulable:
		return a.unschedulable()
	case diagnosis.MissingReference:
		return a.missingReference()
	case diagnosis.ImagePull:
		return a.imagePull()
	case diagnosis.CannotStart:
		return a.cannotStart()
	case diagnosis.OutOfMemory:
		return a.outOfMemory()
	case diagnosis.CrashLoop:
		return a.crashLoop()
	case diagnosis.ProbeFails:
		return a.probeFails()
	case diagnosis.JobFailed:
		return a.jobFailed()
	case diagnosis.NoAddress:
		return a.noAddress()
	case diagnosis.CheckFails:
		return a.checkFails()
	default:
		return a.unexplained()
	}
}

// at starts a finding about a field of the object. The field need not exist.
func (a unhealthyResource) at(code *checks.Code, path object.Path, format string, args ...any) checks.Finding {
	return code.At(checks.Subject{Key: a.Key, Path: path, In: checks.InGit}, format, args...)
}

// whereSet moves a subject up to the nearest field that exists. It points at the live object instead of Git if someone
// other than Argo CD wrote the value.
func (a unhealthyResource) whereSet(subject checks.Subject) checks.Subject {
	for len(subject.Path) > 0 && !a.Live.Has(subject.Path) {
		subject.Path = subject.Path.Parent()
	}
	r := a.Resource
	if r != nil && (r.Presence == drift.Extra || (len(subject.Path) > 0 && r.WriterOf(subject.Path).IsForeign())) {
		subject.In = checks.OnLive
	}
	return subject
}

func withRootCause(f checks.Finding, format string, args ...any) checks.Finding {
	f.RootCause = fmt.Sprintf(format, args...)
	return f
}

// objectName names the object, and says so if it is a hook.
func (a unhealthyResource) objectName() string {
	hook := ""
	if a.Hook != "" {
		hook = "the " + a.Hook + " hook "
	}
	return hook + a.Key.String()
}

// container names the failing container, as the subject of a sentence.
func (a unhealthyResource) container() string {
	container := "a container"
	if a.cause.Container.Name != "" {
		container = "container " + a.cause.Container.Name
	}
	return container + " of " + a.objectName()
}

// pods names the failing pods, as the subject of a sentence.
func (a unhealthyResource) pods() string {
	if a.Key.GroupKind() == kinds.Pod {
		return a.objectName()
	}
	pods := "the pods"
	if a.cause.Pods > 0 {
		pods = phrase.Count(a.cause.Pods, "pod")
	}
	return pods + " of " + a.objectName()
}

// withPodCount adds how many pods have the cause, if there are several.
func (a unhealthyResource) withPodCount(f checks.Finding) checks.Finding {
	if c := a.cause; c.Pods > 1 {
		return f.WithNote("%d pods have this, such as %s", c.Pods, c.At.Name)
	}
	return f
}

// quoted returns a message of Kubernetes after a colon, to end a sentence with, or "" if there is none.
func quoted(message string) string {
	if message == "" {
		return ""
	}
	return ": " + strings.TrimSuffix(phrase.Clip(message, 300), ".")
}

// inPodSpec returns the path of a field in the object's pod spec. It is nil for a custom resource, which has none.
func (a unhealthyResource) inPodSpec(keys ...string) object.Path {
	if spec, found := kinds.PodSpec(a.Live); found {
		return spec.Child(keys...)
	}
	return nil
}

// inFirstContainer returns the path of a field in the first container that has it. It is for a field, such as
// resources, that counts for the pod as a whole.
func (a unhealthyResource) inFirstContainer(keys ...string) object.Path {
	containers := a.inPodSpec("containers")
	items, _ := a.Live.ValueAt(containers).Data.([]any)
	for i := range items {
		if path := containers.Item(i).Child(keys...); !object.IsEmpty(a.Live.ValueAt(path).Data) {
			return path.Within(a.Live)
		}
	}
	return a.inPodSpec()
}

// inContainer returns the path of a field in the failing container. It is nil for a container that admission or an
// operator added.
func (a unhealthyResource) inContainer(keys ...string) object.Path {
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

// whereWritten returns the first path in the object's spec that has a value and passes a test.
func (a unhealthyResource) whereWritten(value string, test func(object.Path) bool) (found object.Path) {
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

func (a unhealthyResource) notCreated() checks.Finding {
	detail := a.cause.Detail
	path := a.inPodSpec()
	who := "admission"
	if name := quotaName.FindStringSubmatch(detail); name != nil {
		who = "ResourceQuota " + name[1]
		detail = strings.TrimLeft(strings.TrimPrefix(detail, name[0]), ",: ")
		path = a.inFirstContainer("resources")
		if strings.Contains(detail, "requested: pods=") {
			path = object.At("spec", "replicas")
		}
	} else if name := refuser.FindString(detail); name != "" {
		who = name
	} else if strings.Contains(detail, `" is invalid: `) {
		return a.invalidPods(detail)
	}
	return withRootCause(a.at(quota, path, "%s refuses the pods of %s%s", who, a.objectName(), quoted(detail)),
		"%s refuses their pods", who)
}

// tooLong matches a value that passes a limit on its length, and that limit.
var tooLong = regexp.MustCompile(`Invalid value: "([^"]+)": must be no more than (\d+)`)

// invalidPods reports pods that fail the API server's validation, which their workload has passed. Its controller adds
// to them, with values that it makes from the workload's name.
func (a unhealthyResource) invalidPods(detail string) checks.Finding {
	value := tooLong.FindStringSubmatch(detail)
	if value == nil || !strings.HasPrefix(value[1], a.Key.Name) {
		return a.at(quota, a.inPodSpec(), "the API server refuses the pods of %s%s", a.objectName(), quoted(detail))
	}
	limit, _ := strconv.Atoi(value[2]) // the pattern has only digits
	return a.at(quota, object.At("metadata", "name"),
		"the name of %s is too long for its pods: with the suffix that its controller adds, it has %d characters "+
			"too many",
		a.objectName(), len(value[1])-limit).
		WithReleaseName(a.app, a.Key).WithNote("the API server reports%s", quoted(detail))
}

func (a unhealthyResource) unschedulable() checks.Finding {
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

func (a unhealthyResource) volumePending() checks.Finding {
	c := a.cause
	if c.At.GroupKind() == kinds.Pod {
		return a.at(volumePending, a.inPodSpec("volumes"), "a volume is not ready for %s%s", a.pods(), quoted(c.Detail))
	}
	why := quoted(c.Detail)
	lacksClass := c.Reference.Kind == "StorageClass"
	if lacksClass {
		why = fmt.Sprintf(": no volume is free for it, and %s does not exist to provision one", c.Reference)
	} else if c.Reference.Name != "" {
		why = fmt.Sprintf(": %s is Released, and its claimRef still has the uid of an earlier claim", c.Reference)
	}
	path := a.whereWritten(cmp.Or(c.Reference.Name, c.At.Name), func(path object.Path) bool {
		return path.Last() == "storageClassName" || path.Last() == "claimName"
	})
	neededBy := ""
	if c.At != a.Key {
		neededBy = ", which " + a.objectName() + " needs,"
	}
	f := a.at(volumePending, path, "%s%s is not bound%s", c.At, neededBy, why)
	if lacksClass {
		return withRootCause(f, "%s does not exist", c.Reference).WithNote("a volume that was made by hand needs no " +
			"class; if one was meant, it may be Released, and kept for an earlier claim by the uid in its claimRef")
	}
	if c.Reference.Name != "" {
		return f.WithNote("remove uid and resourceVersion from that spec.claimRef, and the claim gets the old data")
	}
	return f
}

func (a unhealthyResource) noAddress() checks.Finding {
	c := a.cause
	field := "type"
	if a.Key.Kind == "Ingress" {
		field = "ingressClassName"
	}
	f := a.at(noAddress, object.At("spec", field), "%s has no address", a.objectName())
	class := a.Live.Text("spec", "ingressClassName")
	switch {
	case c.Reference.Name != "":
		return withRootCause(f.WithClause(": %s does not exist", c.Reference), "%s does not exist", c.Reference)
	case c.Detail != "":
		return f.WithClause("%s", quoted(c.Detail))
	case a.Key.Kind == "Service":
		f = f.WithNote("Argo CD waits for status.loadBalancer: install a provider of load balancers, or use " +
			"another type")
		return withRootCause(f.WithClause(": nothing has provided its load balancer"),
			"nothing provides their load balancers")
	default:
		ofClass := ""
		if class != "" {
			ofClass = " of class " + class
		}
		f = f.WithNote("Argo CD waits for status.loadBalancer: make the controller publish an address, or give " +
			"Ingress a health check in argocd-cm")
		which := "no ingress controller" + ofClass
		return withRootCause(f.WithClause(": %s has written one to its status", which), "%s writes an address", which)
	}
}

func (a unhealthyResource) checkFails() checks.Finding {
	message := a.cause.Detail
	bad, saysSo := diagnosis.BadCondition(a.Live)
	if saysSo && message == "" {
		message = bad.String()
	}
	f := a.at(checkFails, nil, "%s is %s%s", a.objectName(), a.Health.Status, quoted(message))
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

func (a unhealthyResource) unexplained() checks.Finding {
	f := a.at(unexplained, nil, "%s is %s%s", a.objectName(), a.Health.Status, quoted(a.cause.Detail))
	if a.cause.At != a.Key {
		f = f.WithNote("%s has not been ready for over %.0f minutes", a.cause.At, diagnosis.Patience.Minutes())
	}
	if a.Below.PodsUnread && kinds.Owned[a.Key.GroupKind()] != nil && len(a.Below.Nodes) == 0 {
		f = f.WithNote("its pods were not read")
	}
	return a.withLastWarning(f)
}

func (a unhealthyResource) withLastWarning(f checks.Finding) checks.Finding {
	if e, found := a.LastWarning(); found && !strings.Contains(f.Message, phrase.Clip(e.Message, 80)) {
		return f.WithNote("the latest warning is %s, on %s%s", e.Reason, e.About, quoted(e.Message))
	}
	return f
}
