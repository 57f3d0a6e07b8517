package health

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// pullFailures are the usual words of containerd, CRI-O and Docker. A registry may refuse a name that it does not
// have, so a refusal is tried first.
var pullFailures = []struct {
	words *regexp.Regexp
	// why takes the registry.
	why, remedy string
	// ofRegistry is set when every image from there has the fault.
	ofRegistry bool
}{
	{regexp.MustCompile(`(?i)toomanyrequests|too many requests`), "registry %s limits the rate of pulls",
		"pull with an account, or through a mirror", true},
	{regexp.MustCompile(`(?i)unauthorized|forbidden|denied|authorization failed|authentication required|no basic auth`),
		"registry %s refuses the pull",
		"check the pod's imagePullSecrets or the node's credentials; some registries also refuse a name that they " +
			"do not have",
		true},
	{regexp.MustCompile(`(?i)no such host|i/o timeout|connection refused|x509|tls:|deadline exceeded|no route to host`),
		"the node cannot reach registry %s",
		"check the registry's name, and the node's DNS, proxy and trusted certificates", true},
	{regexp.MustCompile(`(?i)no match for platform|no matching manifest`),
		"registry %s has no build of it for the node's platform",
		"", false},
	{regexp.MustCompile(`(?i)not ?found|manifest unknown|name unknown`), "registry %s does not have it",
		"correct the name or the tag, or push the image", false},
}

// registryOf mirrors splitDockerDomain in github.com/distribution/reference.
func registryOf(image string) string {
	if host, _, found := strings.Cut(image, "/"); found && (strings.ContainsAny(host, ".:") || host == "localhost") {
		return host
	}
	return "docker.io"
}

func (a ailment) imagePull() checks.Finding {
	c := a.cause
	image, path := c.Container.Image, a.inContainer("image")
	if path == nil {
		path = a.whereWritten(image, func(object.Path) bool { return true })
	}
	f := a.at(imagePull, path, "%s cannot pull %s", a.container(),
		phrase.Pick(image == "", "its image", "image "+image))
	if image != "" {
		f = withRootCause(f, "image %s cannot be pulled", image)
	}
	said := strings.ReplaceAll(c.Detail, strconv.Quote(image), "")
	for _, failure := range pullFailures {
		if image == "" || !failure.words.MatchString(said) {
			continue
		}
		why := fmt.Sprintf(failure.why, registryOf(image))
		if f = f.WithClause(": %s", why); failure.ofRegistry {
			f.RootCause = why
		}
		if failure.remedy != "" {
			f = f.WithNote("%s", failure.remedy)
		}
		break
	}
	if c.Reference.Name != "" {
		f = f.WithNote("the kubelet cannot find the image pull secret %s", c.Reference.Name)
	}
	return a.inPods(f.WithNote("the kubelet reports %s%s", c.Reason, quoted(c.Detail)))
}

func (a ailment) missingReference() checks.Finding {
	c, missing := a.cause, a.cause.Reference
	// Any other name that is directly in a list's item is the item's own.
	path := a.whereWritten(cmp.Or(c.DataKey, missing.Name), func(path object.Path) bool {
		if c.DataKey != "" {
			return path.Last() == "key"
		}
		return strings.HasSuffix(path.Last(), "Name") || (path.Last() == "name" && !path[len(path)-2].InList &&
			path.Parent().Last() != "metadata" && !strings.HasSuffix(strings.ToLower(path.Parent().Last()), "labels"))
	})
	fault := missing.Kind + " " + missing.Name +
		phrase.Pick(c.DataKey == "", " does not exist", " has no key "+c.DataKey)
	f := withRootCause(a.at(missingReference, path, "%s cannot %s: %s", a.pods(),
		phrase.Pick(missing.Kind == "ServiceAccount", "be created", "start"), fault), "%s", fault)

	var names []string
	declared := a.app.Resource(missing)
	for _, r := range a.app.Resources {
		if r.Key.Kind == missing.Kind && c.DataKey == "" {
			names = append(names, r.Key.Name)
		}
	}
	if declared != nil && c.DataKey != "" {
		names = slices.Collect(maps.Keys(declared.Live.Map("data")))
	}
	switch {
	case declared == nil:
		f = f.WithNote("this Application does not declare %s", missing)
	case c.DataKey != "" && !declared.Live.Has(object.At("data", c.DataKey)):
	case declared.Live != nil:
		f = f.WithNote("it is there now, so the next try should succeed")
	case a.Resource != nil && declared.Status.SyncWave > a.Resource.Status.SyncWave:
		f = f.WithNote("Git has it in wave %d, which starts only once %s is healthy; move it to wave %d or earlier",
			declared.Status.SyncWave, a.Key, a.Resource.Status.SyncWave)
	case a.Hook == "PreSync":
		f = f.WithNote(
			"Git has it, but it is applied only after the PreSync hooks; make it a PreSync hook in an earlier wave")
	case declared.Presence == drift.Missing:
		f = f.WithNote("Git has it, and a sync creates it")
	}
	if near := phrase.Related(cmp.Or(c.DataKey, missing.Name), names); len(near) > 0 {
		f = f.WithNote("did you mean %s?", phrase.Or(near))
	}
	return f
}

func (a ailment) cannotStart() checks.Finding {
	c := a.cause
	return a.inPods(a.at(crashLoop, a.inContainer(), "%s cannot be started%s", a.container(),
		quoted(cmp.Or(c.Detail, c.Reason))))
}

// memory says how much a container had when it was killed.
func (a ailment) memory() string {
	limit := a.cause.Container.Resources.Limits.Memory()
	switch written, _ := a.Live.ValueAt(a.inContainer("resources", "limits", "memory")).Data.(string); {
	case !limit.IsZero():
		return " at its limit of " + limit.String()
	case written != "":
		return " at its limit of " + written
	case a.Below.PodsUnread:
		return ""
	}
	return ", and has no limit, so the node ran out"
}

func (a ailment) restarts() string {
	return phrase.Pick(a.cause.Restarts == 0, "", " ("+phrase.Count(a.cause.Restarts, "restart")+")")
}

func (a ailment) outOfMemory() checks.Finding {
	path := a.inContainer("resources", "limits", "memory")
	f := a.at(outOfMemory, path, "%s is killed for want of memory (OOMKilled)%s%s", a.container(), a.memory(),
		a.restarts())
	if path != nil && !a.Live.Has(path) && !a.cause.Container.Resources.Limits.Memory().IsZero() {
		f = f.WithNote("the manifest sets no limit, so it comes from a LimitRange or from admission")
	}
	return a.inPods(a.sharedByImage(f, "runs out of memory"+a.memory()))
}

func (a ailment) sharedByImage(f checks.Finding, does string) checks.Finding {
	if image := a.cause.Container.Image; image != "" {
		return withRootCause(f, "image %s %s", image, does)
	}
	return f
}

var exitCodes = map[int32]string{
	0: "so it ends, where it is meant to keep running", 126: "its command cannot be run",
	127: "its command is not found",
	134: "SIGABRT", 137: "SIGKILL", 139: "SIGSEGV", 143: "SIGTERM",
}

func (a ailment) exitCode() string {
	code := a.cause.Exit.ExitCode
	return fmt.Sprintf("with code %d", code) + phrase.Pick(exitCodes[code] == "", "", " ("+exitCodes[code]+")")
}

func (a ailment) crashLoop() checks.Finding {
	does := "keeps crashing"
	if a.cause.Exit != nil {
		does = phrase.Pick(a.Passing(a.cause), "has exited ", "keeps exiting ") + a.exitCode()
	}
	return a.inPods(a.sharedByImage(a.at(crashLoop, a.inContainer(), "%s %s%s", a.container(), does, a.restarts()),
		does))
}

func (a ailment) probeFails() checks.Finding {
	c := a.cause
	does := "fails its " + c.Probe + " probe"
	f := a.at(probeFails, a.inContainer(c.Probe+"Probe"), "%s %s%s%s", a.container(), does,
		phrase.Pick(c.Exit == nil, "", ", and so is restarted"+a.restarts()), quoted(c.Detail))
	probe := map[string]*corev1.Probe{
		"liveness": c.Container.LivenessProbe, "readiness": c.Container.ReadinessProbe,
		"startup": c.Container.StartupProbe,
	}[c.Probe]
	if probe != nil && probe.HTTPGet != nil {
		f = f.WithNote("the probe gets %s on port %s", probe.HTTPGet.Path, probe.HTTPGet.Port.String())
	} else if probe != nil && probe.TCPSocket != nil {
		f = f.WithNote("the probe connects to port %s", probe.TCPSocket.Port.String())
	}
	return a.inPods(a.sharedByImage(f, does))
}

func (a ailment) jobFailed() checks.Finding {
	c := a.cause
	how := quoted(c.Detail)
	if c.Exit != nil {
		how = phrase.Pick(c.Exit.Reason == "OOMKilled", "was killed for want of memory (OOMKilled)"+a.memory(),
			"exited "+a.exitCode())
		how = ": " + phrase.Pick(c.Container.Name == "", "a container ", "container "+c.Container.Name+" ") + how
	}
	if c.Pods > 0 {
		return a.at(jobFailed, a.inContainer(), "%s has failed, and is being tried again%s", a.what(), how)
	}
	f := a.sharedByImage(a.at(jobFailed, a.inContainer(), "%s failed%s", a.what(), how), "fails in a Job"+how)
	if c.Reason != "" {
		f = f.WithNote("the Job gave up with %s", c.Reason)
	}
	switch {
	case c.Exit != nil || a.Below.PodsUnread:
	case a.Below.Gone:
		f = f.WithNote(
			"it has been deleted with its pods; without the hook-delete-policy HookFailed they stay to be read")
	case a.Live.Text("spec", "template", "spec", "restartPolicy") == string(corev1.RestartPolicyOnFailure):
		f = f.WithNote(
			"under restartPolicy OnFailure its pod was deleted as it gave up; with Never it stays to be read")
	}
	return f
}
