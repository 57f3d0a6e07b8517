package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/options"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var resourceMissing = &Code{
	Name: "resource-missing", Family: Resources, Severity: report.Warning,
	Summary: "An object is in Git and not in the cluster.",
	Explanation: `It has not been synced yet, a sync failed before reaching it, or someone deleted it. An object of a kind under
resource.exclusions is never created at all.`,
}

var resourceShared = &Code{
	Name: string(drift.Shared), Family: Resources, Severity: report.Warning,
	Summary: "Two Applications claim one object.",
	Explanation: `Each sync puts that Application's tracking mark on the object, which makes the other OutOfSync; with self-heal they take
turns. Remove the object from one source. FailOnSharedResource=true makes a sync fail rather than take an object over.`,
}

var copiedTracking = &Code{
	Name: "resource-copied-tracking", Family: Resources, Severity: report.Warning,
	Summary: "An object that Argo CD did not create carries its tracking mark.",
	Explanation: `A copy of a managed object, made by hand or by a controller, inherits the mark. Under label tracking Argo CD then takes
it for an object that left Git, and prunes it. Under annotation tracking it is listed with no status and left alone.`,
}

var missingResources = Check{Codes: []*Code{resourceMissing}, App: func(app *analysis.App) []Finding {
	var found []Finding
	if missing := app.Where(func(r *drift.Resource) bool { return r.Presence == drift.Missing }); len(missing) > 0 {
		finding := resourceMissing.at(Subject{Key: missing[0].Key, In: OnLive}, "%s %s in Git and not in the cluster",
			phrase.List(analysis.Keys(missing)), phrase.Pick(len(missing) == 1, "is", "are"))
		switch {
		case app.Operating():
			finding = finding.note("a sync is running")
		case failedToSync(app, missing[0].Key):
			finding = finding.note("the last sync failed to create %s", missing[0].Key)
		case missing[0].LastSync() != nil && !missing[0].SourceMoved():
			finding = finding.note("this revision was synced, so %s was deleted since", missing[0].Key)
		}
		found = append(found, finding.fix(catchingUp(app, missing)...))
	}
	for _, condition := range app.Status.Conditions {
		if condition.Type == "ExcludedResourceWarning" {
			found = append(found, resourceMissing.at(Subject{Key: app.Install.SettingsKey()}, "argocd-cm excludes an object that is in Git, so it is neither compared nor applied: %s",
				condition.Message).marked(condition.Message))
		}
	}
	return found
}}

var trackingMarks = Check{Codes: []*Code{resourceShared, copiedTracking}, App: func(app *analysis.App) []Finding {
	var found []Finding
	for _, resource := range app.Resources {
		if rival, contested := resource.Rival(); contested && resource.Presence == drift.Paired && (resource.OutOfSync() || warnedOfSharing(app, resource)) {
			found = append(found, shared(app, resource, rival))
		} else if original, copied := copyOf(app, resource); copied {
			found = append(found, copiedMark(app, resource, original))
		}
	}
	if condition, warned := app.Status.Condition("SharedResourceWarning"); warned && len(found) == 0 && !app.Evidence.Exact() {
		found = append(found, resourceShared.at(onApp(app, nil), "%s", condition.Message))
	}
	return found
}}

func warnedOfSharing(app *analysis.App, resource *drift.Resource) bool {
	return slices.ContainsFunc(app.Status.Conditions, func(c argo.Condition) bool {
		return c.Type == "SharedResourceWarning" && strings.HasPrefix(c.Message, resource.Key.Kind+"/"+resource.Key.Name+" ")
	})
}

func shared(app *analysis.App, resource *drift.Resource, rival object.Key) Finding {
	subject := Subject{Key: resource.Key, In: OnLive}
	if other := app.World.App(rival); other != nil {
		if status, listed := other.Status.Resource(resource.Key); !listed || status.RequiresPruning {
			return resourceShared.at(subject, "%s still carries the tracking mark of %s, which no longer declares it", resource.Key, rival).
				note("until a sync takes it over, that Application may prune it").fix(catchingUp(app, []*drift.Resource{resource})...)
		}
	} else if !slices.Contains(app.World.Snapshot.UnreadOwners, rival) && len(app.World.Snapshot.Unread) == 0 {
		return resourceShared.at(subject, "%s carries the tracking mark of %q, and there is no such Application", resource.Key, rival.Name).
			note("an Application that was deleted, another Argo CD or Helm may have set it").fix(syncing(resource).as(KeepGit))
	}
	finding := resourceShared.at(subject, "%s is also claimed by %s, which wrote it last", resource.Key, rival).
		note("remove it from the source of one of the two; until then each sync takes it from the other")
	if app.HasOption(options.FailOnShared) {
		return finding
	}
	return finding.fix(addOption(app, options.FailOnShared).as(Choice).unprovable().caution("syncs of this Application then fail until the object has one owner"))
}

// copyOf reports whether an object got its mark from another, and names that one if it can.
func copyOf(app *analysis.App, resource *drift.Resource) (original string, copied bool) {
	if resource.Live == nil || resource.Target != nil || resource.Status.Hook {
		return "", false
	}
	if named, other := app.Install.Tracking(resource.Live).Original(resource.Live); other {
		return named.String(), true
	}
	managers := resource.Managers()
	return "another object", resource.Presence == drift.Extra && len(managers) > 0 && !resource.WrittenByArgoCD()
}

func copiedMark(app *analysis.App, resource *drift.Resource, original string) Finding {
	subject := Subject{Key: resource.Key, In: OnLive}
	var edits []object.Edit
	for _, path := range app.Install.Tracking(resource.Live).Paths() {
		edits = append(edits, object.RemoveAt(path))
	}
	return copiedTracking.at(subject, "%s carries a tracking mark copied from %s, so Argo CD %s", resource.Key, original,
		phrase.Pick(resource.Presence == drift.Extra, "takes it for an object to prune", "lists it and leaves it alone")).
		fix(editing(subject, fmt.Sprintf("remove the mark from %s", resource.Key), edits...).
			caution("a controller that made the copy may put the mark back; if so, stop it copying that key"))
}
