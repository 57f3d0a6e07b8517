package forecast

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// AutoSync is the outlook as a report holds it.
func (f *Forecast) AutoSync() report.AutoSync {
	return report.AutoSync{State: f.State, SelfHeal: f.SelfHeal, Prune: f.Prune, Until: f.Until, Reason: f.Reason()}
}

// Reason says why automated sync acts or does not.
func (f *Forecast) Reason() string {
	app := f.app
	switch f.Why {
	case AppSkipped:
		return "the skip-reconcile annotation stops the controller, so the status is stale; remove it to resume"
	case ClusterSkipped:
		secret, _ := f.install.SkipsCluster(app.Spec.Destination)
		return fmt.Sprintf(
			"the skip-reconcile annotation on the cluster's Secret %s/%s stops the controller, so the status is stale",
			f.install.Namespace, secret)
	case NamespaceUnwatched:
		return fmt.Sprintf("the controller does not watch namespace %s; add it to %s", app.Key.Namespace,
			argocd.ParamApplicationNamespaces)
	case RollingSync:
		return fmt.Sprintf(
			"the RollingSync strategy of %s turns automated sync off and starts each sync itself, step by step",
			f.set.Key)
	case PolicyOff:
		return f.whyOff()
	case ComparisonError:
		problem, _ := app.Status.ComparisonError()
		return fmt.Sprintf("the Application has a condition of type %s, and nothing syncs until its cause is fixed",
			problem.Type)
	case StatusUnknown:
		return "the sync status is Unknown, and nothing syncs until Argo CD can compare again"
	case WindowClosed:
		return f.Windows.String()
	case OperationRunning:
		return f.whyBusy()
	case Deleting:
		return "the Application is being deleted"
	case LastSyncFailed:
		return fmt.Sprintf("the last sync failed, and neither automated sync nor self-heal tries it again; it takes "+
			"%s, or a manual sync", f.commitThatSyncs())
	case WouldPruneAll:
		return "the source renders nothing, so a sync would prune every object; restore the manifests, or " +
			"set allowEmpty"
	case ProjectUnread:
		return fmt.Sprintf("automated sync is on, but project %s was not read, and its sync windows may block it",
			app.Spec.Project)
	case InSync:
		return phrase.Pick(f.SelfHeal, "Argo CD syncs each commit, and reverts any edit that it sees",
			"Argo CD syncs each commit; self-heal is off")
	case OnlyExtras:
		return "only objects that left Git are out of sync, and prune is off, so no sync starts"
	case OnlyNamespaceMetadata:
		return "only the namespace's metadata differs, and with prune off no sync starts for that; sync by hand"
	case SourcesEditedAlone:
		return "before 3.2, a change to spec.sources alone starts no sync while self-heal is off; push a commit or " +
			"sync by hand"
	case NotYetSynced:
		return fmt.Sprintf("revision %s has not been synced yet, so a full sync is about to start", f.revision())
	case AlreadySynced:
		return fmt.Sprintf(
			"this revision was synced already and self-heal is off, so nothing happens until %s, or a manual sync",
			f.commitThatSyncs())
	}
	return "self-heal applies Git's version " + f.whenHealed()
}

func (f *Forecast) revision() string { return phrase.Revisions(f.app.Status.Sync.All()) }

func (f *Forecast) commitThatSyncs() string {
	registered := phrase.Pick(f.install.Version.Has(argocd.WatchesPathsOfGitTypeOnly),
		" (seen only in a repository that is registered with type git)", "")
	return phrase.Pick(f.watchesPaths(), "a commit under its manifest-generate-paths"+registered,
		"a commit in any source")
}

func (f *Forecast) whyOff() string {
	reason := phrase.Pick(f.app.Spec.SyncPolicy.Automated == nil, "syncPolicy.automated is not set",
		"syncPolicy.automated.enabled is false")
	if f.Pause != nil {
		reason = "automated sync is " + f.Pause.String()
	}
	reason += ", so only a manual sync changes anything"
	if f.Windows.Closed {
		reason += "; " + f.Windows.String()
	}
	return reason
}

func (f *Forecast) whyBusy() string {
	doing := ""
	if last := f.app.Status.OperationState; last.Running() && strings.HasPrefix(last.Message, "waiting for") {
		doing = " (" + phrase.Clip(last.Message, 160) + ")"
	} else if last.Running() && last.RetryCount > 0 {
		doing = fmt.Sprintf(" (it failed, and is on retry %d)", last.RetryCount)
	}
	return "a sync is running" + doing + ", and no other starts until it ends or is terminated"
}

func (f *Forecast) whenHealed() string {
	if wait := f.healAt().Sub(f.now).Round(time.Second); wait > 2*time.Second {
		return fmt.Sprintf("in about %s, when its backoff ends", wait)
	}
	return "within seconds"
}

// Reason completes "if you edit it, ...".
func (o Outcome) Reason() string {
	f, r := o.forecast, o.resource
	verb := phrase.Pick(o.field.Cause.FromGit(), "updates", "reverts")
	switch {
	case errors.Is(o.Err, errWindowUnread):
		return o.Err.Error()
	case o.Err != nil:
		return "what happens next is unknown, because " + o.Err.Error()
	case o.Fate == report.FateKept:
		return o.whyKept()
	case o.Fate == report.FateSelfHeal && f.healingNow():
		return "self-heal is running, and " + verb + " it"
	case o.Fate == report.FateSelfHeal:
		return "self-heal " + verb + " it " + f.whenHealed()
	}
	reason := "the next sync " + verb + " it"
	switch {
	case !r.OutOfSync() && r.Options.Has(syncoptions.OutOfSyncOnly):
		return reason + ", if this object is out of sync by then"
	case o.field.State == report.Undeclared && r.Options.Has(syncoptions.Replace):
		reason += ", because Replace=true writes the whole object"
	case o.field.State == report.Undeclared && r.InAtomicList(o.field.Path):
		reason += ", because a sync writes this list whole"
	case o.field.State == report.Ignored && r.InStringData(o.field.Path):
		reason += ", because Git has it under stringData"
	}
	if start := f.whatStartsASync(r); start != "" {
		reason += "; " + start
	}
	return reason
}

func (o Outcome) whyKept() string {
	switch refusal := o.resource.Sync().Refusal; {
	case refusal != nil:
		return "a sync of this object fails, because " + refusal.Error()
	case o.field.Cause == drift.FrozenList:
		return "a sync takes this whole list from the cluster"
	case o.field.State == report.Drifted:
		return "a sync does not clear it"
	case o.field.State == report.Undeclared:
		return "Argo CD does not see it, and a sync keeps it"
	case o.resource.Options.Has(syncoptions.Respect):
		return "a sync keeps it, by RespectIgnoreDifferences"
	}
	return "a sync keeps it"
}

// whatStartsASync is empty when only a person does. r may hold an edit that has not been made yet.
func (f *Forecast) whatStartsASync(r *drift.Resource) string {
	held := phrase.Pick(f.SelfHeal, "self-heal", "automated sync")
	commit := phrase.Pick(f.watchesPaths(), f.commitThatSyncs(), "any new commit, in any source,")
	switch {
	case !f.Automated:
		return ""
	case f.Why == LastSyncFailed:
		return held + " stopped when the last sync failed, and " + commit + " starts it again"
	case f.Why == WindowClosed:
		return held + " waits for the sync window"
	case f.Why == OperationRunning:
		return held + " waits for the running operation"
	case f.Why < ProjectUnread:
		return held + " is not running now"
	case f.Next == FullSync:
		return "one is about to start"
	case r.OutOfSync() && f.State == report.AutoSyncOn && !f.tried && !f.sourcesEditedAlone():
		when := phrase.Pick(f.install.Version.Has(argocd.SkipsUnchangedRevision), "by the next poll of Git",
			"within seconds")
		return fmt.Sprintf("one starts %s even with self-heal off, because revision %s has never been synced", when,
			f.revision())
	case !f.SelfHeal && (r.OutOfSync() || f.differs()):
		return "self-heal is off, but " + commit + " starts one"
	}
	return "any commit that changes a manifest, in any source, starts one"
}

var impactReasons = map[Because]string{
	IsHook:          "it is a hook, which a full sync runs again and never prunes",
	NotManaged:      "Argo CD lists it and does not manage it",
	Missing:         "it is in Git and not in the cluster",
	OutOfSyncOnly:   "it is in sync, and ApplyOutOfSyncOnly=true skips it",
	Unchanged:       "nothing in it changes",
	ChangedUnseen:   "it is out of sync, in fields that could not be read",
	NotCompared:     "a sync of it could not be computed, and may change fields that no diff shows",
	LiveUnread:      "the live object, which may protect itself, was not read",
	PruneConfirm:    "it left Git, and Prune=confirm holds the sync until the deletion is approved",
	PruneFalse:      "it left Git, and Prune=false protects it",
	NeedsAllowEmpty: "it left Git, and automated sync does not prune every object without allowEmpty",
	Pruned:          "it left Git",
	PruneOff:        "it left Git, and prune is off",
	PruneNotAsked:   "it left Git, and a sync prunes only when asked to",
	Absent:          "it does not exist",
	NoFinalizer: "the Application has no resources finalizer; argocd app delete adds one, unless " +
		"--cascade=false",
	ResourcesPreserved: "preserveResourcesOnDeletion keeps the resources finalizer off the Application",
	IsCRD:              "Argo CD never deletes a CustomResourceDefinition with its Application",
	IsItself:           "it is the Application itself",
	TrackedElsewhere:   "it carries the tracking ID of another Application",
	HasOwner:           "it has an owner, so Argo CD passes over it, and it goes only if that owner does",
	Untracked:          "it does not carry the Application's tracking ID",
	DeleteFalse:        "Delete=false protects it",
	HelmKeeps:          "helm.sh/resource-policy: keep protects it",
	DeleteConfirm:      "Delete=confirm holds the whole deletion until the Application is annotated deletion-approved",
	Cascaded:           "the Application's finalizer deletes it",
	AppStays:           "its Application stays",
	OwnedBySet:         "its ApplicationSet owns it",
	ReleasedBySet:      "the ApplicationSet's policy forbids deleting it, and the set's finalizer releases it first",
}

// Reason says why the object is affected so.
func (i Impact) Reason() string {
	reasons, r := []string{impactReasons[i.Because]}, i.resource
	switch i.Because {
	case Refused:
		reasons[0] = "the sync fails on it, because " + r.Sync().Refusal.Error()
	case Changed:
		reasons[0] = changes(r)
	case Replaced:
		reasons[0] = "Replace=true writes it whole, and " + changes(r)
	case Recreated:
		reasons[0] = "the sync deletes it and creates it again, " +
			phrase.Pick(r.Options.Has(syncoptions.Force), "by Force=true", "since its roleRef changes")
	case Pruned, PruneOff, PruneNotAsked:
		reasons = append(reasons, PruneManner(r)...)
	}
	if loss := i.loss(); loss != "" {
		reasons = append(reasons, loss)
	}
	return phrase.Pick(i.skipped, "self-heal skips it; on a full sync ", "") + strings.Join(reasons, "; ")
}

func (i Impact) loss() string {
	if i.Because != Cascaded && i.Because != Recreated {
		return ""
	}
	return HoldsData(i.resource.Key)
}

func changes(r *drift.Resource) string {
	switch sync := r.Sync(); {
	case sync.Err != nil:
		return "what that changes could not be computed"
	case len(sync.Changes) > 0:
		return "it changes " + phrase.List(object.PathsOf(sync.Changes))
	}
	return impactReasons[Unchanged]
}

// PruneManner lists whatever is unusual about how an object would be pruned.
func PruneManner(r *drift.Resource) (manner []string) {
	if Uncounted(r) {
		manner = append(manner, "IgnoreExtraneous hides it from the status and does not protect it")
	}
	if r.Options.Has(syncoptions.PruneLast) {
		manner = append(manner, "PruneLast=true makes it go last, once the rest is healthy")
	}
	if r.Options.Has(syncoptions.Propagation + "orphan") {
		manner = append(manner, "the propagation policy orphans what it owns")
	} else if r.Options.Has(syncoptions.Propagation + "background") {
		manner = append(manner, "what it owns is deleted in the background")
	}
	if finalizers := r.Live.List("metadata", "finalizers"); len(finalizers) > 0 {
		manner = append(manner,
			fmt.Sprintf("the finalizer %s holds its deletion until it is removed", phrase.List(finalizers)))
	}
	return manner
}

// HoldsData says what else is lost with an object of this kind, or "".
func HoldsData(key object.Key) string {
	switch {
	case key.GroupKind() == kinds.CRD:
		return "every object of its kind goes with it"
	case key.Group == "" && key.Kind == "Namespace":
		return "everything in it goes with it"
	case key.Group == "" && (key.Kind == "PersistentVolumeClaim" || key.Kind == "PersistentVolume"):
		return "it holds data"
	}
	return ""
}
