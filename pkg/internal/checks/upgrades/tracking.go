package upgrades

import (
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var orphans = &checks.Code{
	Name:     "upgrade-orphans",
	Family:   checks.Upgrades,
	Severity: report.Warning,
	Summary:  "Objects that only the tracking label marks will be left behind.",
	Explanation: `From 3.0 objects are tracked by an annotation, which they get at their next sync. One that has left
Git before that is never pruned. ApplyOutOfSyncOnly=true puts that off for good, since the missing annotation is no
difference. Keep label tracking through the upgrade, and change the method later, with a full sync of everything.`,
}

var excluded = &checks.Code{
	Name:     "upgrade-excludes",
	Family:   checks.Upgrades,
	Severity: report.Warning,
	Summary:  "The new release's stock settings exclude a kind that the Application deploys.",
	Explanation: `The object stays in the cluster, and is no longer compared, updated or pruned. This takes the upgrade
to bring the stock resource.exclusions, as the manifests and the chart do unless you set your own.`,
}

var tracking = checks.Check{Codes: []*checks.Code{orphans, excluded}, Upgrade: each(checkTracking)}

func proposeLabelTracking(install *argocd.Install) checks.Proposal {
	return proposeSetting(install, "keep tracking by label", argocd.SettingTrackingMethod, "label")
}

func checkTracking(u *upgrade.Upgrade, app *upgrade.Application) (found []checks.Finding) {
	install := app.Before.Install
	var unseen, leftBehind []object.Key
	for _, r := range app.Dropped {
		if app.Restarted.Settings.Filter.IsExcludedResource(r.Key.Group, r.Key.Kind, app.Before.App.Cluster) {
			unseen = append(unseen, r.Key)
		} else {
			leftBehind = append(leftBehind, r.Key)
		}
	}
	if len(unseen) > 0 {
		finding := excluded.At(settingOf(install, ignorediff.ExclusionsKey), "%s will no longer manage %s",
			app.Key.Name,
			phrase.List(unseen))
		found = append(found,
			withReason(finding, u, app.Key, argocd.ShipsExclusions).WithFixes(proposeExclusions(u, install)))
	}
	subject := settingOf(install, argocd.SettingTrackingMethod)
	retracked := install.Tracking(nil).Method != app.Restarted.Install.Tracking(nil).Method
	var finding checks.Finding
	switch {
	case len(leftBehind) > 0:
		finding = orphans.At(subject, "%s will forget %s, which %s left Git and will then never be pruned",
			app.Key.Name,
			phrase.List(leftBehind), phrase.Agree(len(leftBehind), "has", "have"))
	case retracked && app.Before.HasOption(syncoptions.OutOfSyncOnly):
		finding = orphans.At(subject, "with %s, objects get no tracking annotation until they change, and are not "+
			"pruned without one", syncoptions.OutOfSyncOnly)
	default:
		return found
	}
	return append(found,
		withReason(finding, u, app.Key, argocd.TracksByAnnotation).WithFixes(proposeLabelTracking(install)))
}

// proposeExclusions proposes the stock exclusions, less the kinds that any Application deploys.
func proposeExclusions(u *upgrade.Upgrade, install *argocd.Install) checks.Proposal {
	type exclusion struct {
		Groups []string `json:"apiGroups"`
		Kinds  []string `json:"kinds"`
	}
	var all []exclusion
	_ = yaml.Unmarshal([]byte(argocd.StockExclusions), &all) // it is constant
	for _, app := range u.Applications {
		for _, r := range app.Dropped {
			for i := range all {
				all[i].Kinds = slices.DeleteFunc(all[i].Kinds, func(kind string) bool { return kind == r.Key.Kind })
			}
		}
	}
	// An entry with no kinds would exclude its whole group.
	text, _ := yaml.Marshal(slices.DeleteFunc(all, func(e exclusion) bool { return len(e.Kinds) == 0 }))
	return proposeSetting(install, "set exclusions of your own, which spare the kinds that you deploy",
		ignorediff.ExclusionsKey, string(text)).
		WithCaution("applying the stock manifests unchanged overwrites this key, so keep it in your overlay or values")
}
