package upgrades

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var healthChanges = &checks.Code{
	Name:     "upgrade-health",
	Family:   checks.Upgrades,
	Severity: report.Warning,
	Summary:  "The new release judges an object's health differently.",
	Explanation: `Releases add and change health checks. An object that had none counted as healthy. Once it is not,
later waves, PostSync hooks and RollingSync steps wait for it. It is info where the health gets no worse.`,
}

var optionCounts = &checks.Code{
	Name:        "upgrade-option",
	Family:      checks.Upgrades,
	Severity:    report.Warning,
	Summary:     "A sync option starts to count.",
	Explanation: `The option is there already, and the old release does not read it in that place.`,
}

var rendersOtherwise = &checks.Code{
	Name:     "upgrade-renders",
	Family:   checks.Upgrades,
	Severity: report.Warning,
	Summary:  "The same source renders differently, or no longer renders.",
	Explanation: `Argo CD brings its own Helm and Kustomize, and tells Helm the cluster's version and APIs. The change
shows once the cached manifests have expired. It is an error where the rendering fails.`,
}

var apiGone = &checks.Code{
	Name:        "upgrade-api-removed",
	Family:      checks.Upgrades,
	Severity:    report.Error,
	Summary:     "A manifest has an API version that the new Kubernetes does not serve.",
	Explanation: `Every sync of the Application then fails. Move the manifest to a version that both releases serve.`,
}

var (
	objectHealth = checks.Check{Codes: []*checks.Code{healthChanges}, Upgrade: each(checkHealth)}
	options      = checks.Check{Codes: []*checks.Code{optionCounts}, Upgrade: each(checkOptions)}
	rendering    = checks.Check{Codes: []*checks.Code{rendersOtherwise, apiGone}, Upgrade: each(checkRendering)}
)

func checkHealth(u *upgrade.Upgrade, app *upgrade.Application) (found []checks.Finding) {
	for _, changed := range app.Health.Changed {
		key := changed.Resource.Key
		finding := healthChanges.At(checks.Subject{Key: key, In: checks.OnLive}, "%s will be %s", key,
			cmp.Or(changed.After.Status, "without a health"))
		if message := changed.After.Message; message != "" {
			finding = finding.WithClause(": %s", phrase.Clip(message, 200))
		}
		if changed.After.OK() {
			found = append(found, finding.WithSeverity(report.Info))
			continue
		}
		if waiting := changed.Waits(app.Restarted); len(waiting) > 0 {
			finding = finding.WithNote("a sync will not get past it to %s", phrase.List(waiting))
		}
		found = append(found,
			finding.WithNote("nothing changes in the object itself; the new release has a check for %s",
				key.Kind))
	}
	before := app.Before.Status.Health.Status
	if len(found) == 0 && app.Health.Status != "" && app.Health.Status != before {
		finding := healthChanges.At(checks.OnApp(app.Before, nil), "%s will be %s, where it is %s now", app.Key.Name,
			app.Health.Status, before).WithSeverity(report.Info)
		found = append(found, withReason(finding, u, app.Key, argocd.IsMissingOnlyIfAllAre))
	}
	return found
}

func checkOptions(u *upgrade.Upgrade, app *upgrade.Application) (found []checks.Finding) {
	if len(app.Before.Resources) > 0 && len(app.Restarted.Resources) > 0 {
		found = append(found, newOptions(u, app)...)
	}
	before := app.Before.Forecast
	after := app.Restarted.Forecast
	if before.Automated != after.Automated ||
		(before.State == report.AutoSyncSkipped) != (after.State == report.AutoSyncSkipped) {
		finding := optionCounts.At(checks.OnApp(app.Before, argocd.PathAutomated), "automated sync of %s stops: %s",
			app.Key.Name, after.Reason())
		found = append(found, withReason(finding, u, app.Key, argocd.ReadsAutomatedEnabled, argocd.SkipsClusters))
	}
	return found
}

// newOptions reports each option that is in force only afterwards, with what it then changes.
func newOptions(u *upgrade.Upgrade, app *upgrade.Application) (found []checks.Finding) {
	reported := sets.New[string]()
	for _, now := range app.Restarted.Resources {
		was := app.Before.Resource(now.Key)
		for _, option := range now.Options {
			// An option that only lets more syncs pass changes no outcome here.
			if was == nil || was.Options.Has(option.Text) || reported.Has(option.Text) || effects[option.Text] == "" {
				continue
			}
			reported.Insert(option.Text)
			subject := checks.Subject{Key: now.Key, Path: argocd.PathOptionsAnnotation, In: checks.OnLive}
			if option.From == syncoptions.FromApplication {
				subject = checks.OptionSubject(app.Before, option.Text)
			}
			finding := optionCounts.At(subject, "%s starts to count, so %s", option.Text, effects[option.Text])
			var affected []object.Key
			for _, rule := range app.Rules {
				if !rule.OnDelete {
					affected = append(affected, rule.After.Key)
				}
			}
			if len(affected) > 0 {
				finding = finding.WithNote("that changes what the next sync does to %s", phrase.List(affected))
			}
			finding = withReason(finding, u, app.Key, argocd.PruneOptionsOnApplication, argocd.ReadsReplaceFromLive)
			found = append(found, finding.WithFixes(proposeWithout(app.Before, was, subject, option.Text)))
		}
	}
	return found
}

var effects = map[string]string{
	syncoptions.PruneFalse:    "nothing is pruned any more, and what leaves Git keeps the Application OutOfSync",
	syncoptions.PruneConfirm:  "a sync that would prune waits for someone to confirm",
	syncoptions.DeleteFalse:   "deleting the Application leaves its objects",
	syncoptions.DeleteConfirm: "deleting the Application waits for someone to confirm",
	syncoptions.Replace:       "a sync replaces the whole object",
	syncoptions.Force:         "a sync may delete the object, and create it again",
}

// proposeWithout proposes removing an option. One that protects was probably meant to, so that is the user's choice.
func proposeWithout(app *analysis.App, r *drift.Resource, subject checks.Subject, option string) checks.Proposal {
	title := "remove " + option + ", which has had no effect so far"
	if subject.Key == app.Key {
		return checks.ProposeEdit(subject, title, object.RemoveAt(subject.Path)).WithRole(checks.Choice)
	}
	rest := slices.DeleteFunc(argocd.AnnotationOptions(r.Live, argocd.AnnotationSyncOptions),
		func(text string) bool { return text == option })
	return checks.ProposeAnnotation(subject, title, rest)
}

func checkRendering(u *upgrade.Upgrade, app *upgrade.Application) (found []checks.Finding) {
	subject := checks.OnApp(app.Before, nil)
	switch m := app.Manifests; {
	case m == nil:
	case source.IsFault(m.Err):
		found = append(found, rendersOtherwise.At(subject, "%s will no longer render: %s", app.Key.Name,
			phrase.Clip(argocd.Innermost(m.Err.Error()), 300)).WithSeverity(report.Error))
	case len(m.Objects) > 0:
		var changes []string
		for _, change := range m.Objects {
			switch {
			case change.Before == nil:
				changes = append(changes, "adds "+change.Key.String())
			case change.After == nil:
				changes = append(changes, "drops "+change.Key.String())
			default:
				changes = append(changes,
					fmt.Sprintf("changes %s of %s", phrase.List(object.PathsOf(change.Fields())), change.Key))
			}
		}
		found = append(found, rendersOtherwise.At(subject, "rendered again, the source of %s %s", app.Key.Name,
			phrase.Clauses(changes)))
	}
	if u.Kubernetes == nil {
		return found
	}
	var manifests []object.Object
	for _, r := range app.Restarted.Resources {
		manifests = append(manifests, r.Target)
	}
	if app.Manifests != nil {
		manifests = append(manifests, app.Manifests.After.Hooks...)
	}
	for _, manifest := range manifests {
		if why := kinds.WhyGoneIn(manifest.GVK(), int(u.Kubernetes.Minor())); why != "" {
			found = append(found,
				apiGone.At(checks.Subject{Key: manifest.Key(), Path: object.At("apiVersion"), In: checks.InGit},
					"every sync of %s will fail on %s: %s", app.Key.Name, manifest.Key(), why))
		}
	}
	return found
}
