// Package health finds why an Application is not Healthy, or cannot be deleted.
package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	diagnosis "github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/health"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Checks lists the family.
var Checks = checks.WithNeeds([]checks.Check{unhealthyResources, blockedDeletion}, checks.NeedsStatus)

var unhealthyResources = checks.Check{
	Codes: []*checks.Code{
		imagePull, missingReference, crashLoop, outOfMemory, probeFails, unschedulable, quota, volumePending, noAddress,
		checkFails, jobFailed, unexplained, aborted, paused,
	},
	Needs: []checks.Need{checks.NeedsUndeletedApp},
	App:   checkHealth,
}

func checkHealth(app *analysis.App) (found []checks.Finding) {
	diagnoses := diagnosis.Diagnose(app)
	condition, _ := app.Status.ComparisonError()
	for _, d := range diagnoses {
		// A health check that fails to run is reported as a failed comparison.
		if d.Health.Status == argocd.Unknown && d.Health.Message != "" &&
			strings.Contains(condition.Message, d.Health.Message) {
			continue
		}
		for _, cause := range d.Causes {
			// A claim that the Application declares has a finding of its own.
			reportedApart := cause.At != d.Key && slices.ContainsFunc(diagnoses, func(other *diagnosis.Diagnosis) bool {
				return other.Key == cause.At && len(other.Causes) > 0
			})
			if !reportedApart {
				found = append(found, unhealthyResource{app: app, Diagnosis: d, cause: cause}.finding())
			}
		}
	}
	explained := slices.ContainsFunc(diagnoses, func(d *diagnosis.Diagnosis) bool {
		return len(d.Causes) > 0 || d.Symptom || d.Child() != nil
	})
	if app.Status.Health.Status == argocd.Degraded && !explained {
		subject := checks.Subject{Key: app.Key, Path: object.At("status", "health"), In: checks.Direct}
		found = append(found, unexplained.At(subject, "none of its objects that could be read is Degraded now").
			WithNote("Argo CD's status may be behind, or the object is one that was not read"))
	}
	return append(found, uncheckedConditions(app)...)
}

// unhealthyResource is an unhealthy object or hook of an Application, with one of the causes that were found for it.
type unhealthyResource struct {
	app *analysis.App
	*diagnosis.Diagnosis
	cause diagnosis.Cause
}

// finding reports the cause, what it blocks, and the rollout that brought it. A cause that a good rollout goes through
// too is only information.
func (a unhealthyResource) finding() checks.Finding {
	f := a.describe().WithFingerprint(a.cause.Fingerprint())
	blocked := a.Blocked()
	isPassing := a.Passing(a.cause) && (!blocked.Sync || !sync.Full(a.app).IsDeadlockedAt(a.Key))
	if isPassing {
		f.Severity = report.Info
		f.RootCause = ""
		if blocked.Sync && (f.Code == noAddress || f.Code == volumePending) {
			f.Severity = report.Warning
		}
		f = f.WithNote("a good rollout goes through this too, so it is no fault until %s",
			a.cause.Until.UTC().Format(time.RFC3339))
	}
	if a.Below.PodsUnread && len(a.Below.Nodes) > 0 {
		f = f.WithNote("its pods were not read, so this is from Argo CD's resource tree, which has less detail")
	}
	f = a.withBlocked(f, blocked)
	if !isPassing && a.cause.Problem != diagnosis.Paused {
		f = a.withRollout(f)
	}
	if f.Subject.Key == a.Key {
		f.Subject = a.whereSet(f.Subject)
	}
	return a.withCommands(f)
}

// withBlocked adds notes on what waits for the object: the running sync, a parent, or a RollingSync.
func (a unhealthyResource) withBlocked(f checks.Finding, h diagnosis.Blocked) checks.Finding {
	var unapplied string
	if len(h.Unapplied) > 0 {
		unapplied = fmt.Sprintf(", so %s %s not applied", phrase.List(h.Unapplied),
			phrase.Agree(len(h.Unapplied), "is", "are"))
	}
	switch {
	case h.Sync && a.Hook != "":
		f = f.WithNote("it holds the running sync in its %s phase%s", a.Hook, unapplied)
	case h.Sync && a.Resource != nil:
		f = f.WithNote("it holds the running sync in wave %d%s", a.Resource.Status.SyncWave, unapplied)
	case a.Hook != "":
		f = f.WithNote("it failed the sync of revision %s%s",
			phrase.Revisions(a.app.Status.LastResult().All()), unapplied)
	}
	if h.ParentWaits {
		f = f.WithNote("it holds the running sync of the parent, %s, too", h.Parent.Name)
	} else if h.Parent.Name != "" {
		f = f.WithNote("it makes the parent, %s, unhealthy too", h.Parent.Name)
	}
	if len(h.Waiting) > 0 {
		f = f.WithNote("it holds step %d of the RollingSync of %s, so %s %s not synced", h.Step, a.app.Set.Key.Name,
			phrase.List(h.Waiting), phrase.Agree(len(h.Waiting), "is", "are"))
	}
	return f
}

// withCommands adds the command that shows a failing container's log. The plugin reads no log itself, because logs may
// contain secrets.
func (a unhealthyResource) withCommands(f checks.Finding) checks.Finding {
	c := a.cause
	if c.At.GroupKind() != kinds.Pod {
		return f
	}
	if a.Outdated(c.At) {
		f = f.WithNote("the pod is from an earlier template, and a %s replaces no pod that is not ready; "+
			"delete it once the template is right", a.Key.Kind)
	}
	if c.Exit == nil && !c.Previous && c.Problem != diagnosis.ProbeFails {
		return f
	}
	words := []string{"logs"}
	if c.Previous && c.Probe != "readiness" {
		words = append(words, "--previous")
	}
	if a.app.Cluster.Login {
		words = append(words, a.app.Key.QualifiedName(), "--kind", "Pod", "--namespace", c.At.Namespace, "--name")
	}
	words = append(words, c.At.Name)
	if c.Container.Name != "" {
		words = append(words, "-c", c.Container.Name)
	}
	if a.app.Cluster.Login {
		return f.WithNote("%s",
			shellescape.QuoteCommand(slices.Concat([]string{"argocd", "app"}, words, a.app.Cluster.Flags)))
	}
	return withKubectl(f, a.app.Cluster, c.At.Namespace, words...)
}

// withKubectl adds a note that is a whole command.
func withKubectl(f checks.Finding, cluster *snapshot.Cluster, namespace string, words ...string) checks.Finding {
	flags := cluster.Flags
	if !cluster.Reached {
		f = f.WithNote("in the command, CONTEXT stands for a kubeconfig context of %s", cluster.Server)
		flags = []string{"--context", "CONTEXT"}
	}
	return f.WithNote("%s",
		shellescape.QuoteCommand(slices.Concat([]string{"kubectl"}, words, []string{"-n", namespace}, flags)))
}

// uncheckedConditions finds custom resources whose conditions report a failure, and for which Argo CD has no health
// check.
func uncheckedConditions(app *analysis.App) (found []checks.Finding) {
	for _, r := range app.Resources {
		if r.Health.Status != "" || r.Live["status"] == nil || kinds.IsBuiltIn(r.Live.GVK()) {
			continue
		}
		if bad, saysSo := diagnosis.BadCondition(r.Live); saysSo && !app.Status.Health.Unhealthy() {
			found = append(found, checkFails.At(checks.Subject{Key: r.Key, In: checks.OnLive},
				"Argo CD does not count it against the Application's health, but %s has %s", r.Key, bad).
				WithSeverity(report.Info))
		}
	}
	return found
}
