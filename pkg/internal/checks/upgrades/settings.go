package upgrades

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var settingEnds = &checks.Code{
	Name:     "upgrade-setting",
	Family:   checks.Upgrades,
	Severity: report.Error,
	Summary:  "The new release drops or enforces a setting that an Application depends on.",
	Explanation: `Repositories in argocd-cm, the switch for the local cluster and a hydrator's path each stop an
Application after some upgrade.`,
}

var tooLarge = &checks.Code{
	Name:     "upgrade-crd-too-large",
	Family:   checks.Upgrades,
	Severity: report.Error,
	Summary:  "The Application that upgrades Argo CD cannot apply its ApplicationSet CRD.",
	Explanation: `From 3.3 the definition does not fit in the annotation that a client-side apply writes. The sync fails
half-way. It takes ServerSideApply=true.`,
}

var settings = checks.Check{Codes: []*checks.Code{settingEnds, tooLarge}, Upgrade: each(checkSettings)}

// SetDefinition is the CRD of ApplicationSets.
var SetDefinition = object.Key{Group: kinds.CRD.Group, Kind: kinds.CRD.Kind, Name: "applicationsets.argoproj.io"}

func checkSettings(u *upgrade.Upgrade, app *upgrade.Application) (found []checks.Finding) {
	install := app.Before.Install
	add := func(finding checks.Finding, feature argocd.Feature) {
		if u.Gains(app.Key, feature) {
			found = append(found, withReason(finding, u, app.Key, feature))
		}
	}
	if install.Setting(argocd.SettingInCluster) == "false" && app.Before.App.Cluster == argocd.InCluster {
		add(settingEnds.At(settingOf(install, argocd.SettingInCluster),
			"the Applications that deploy to Argo CD's own cluster will be Unknown, and cannot sync").
			WithFixes(proposeSetting(install, "allow the local cluster", argocd.SettingInCluster, "true").
				WithRole(checks.Choice)), argocd.EnforcesInClusterSwitch)
	}
	for _, key := range argocd.RepositorySettings {
		for _, url := range withCredentials(install.Setting(key), app.Before) {
			add(settingEnds.At(settingOf(install, key),
				"%s will have no credentials, so its Applications cannot be compared",
				url).WithNote("declare it in a Secret with the label argocd.argoproj.io/secret-type, unless one does "+
				"already"),
				argocd.DropsSettingsRepositories)
		}
	}
	target := object.At("spec", "sourceHydrator", "syncSource", "path")
	if app.Before.Hydrated() && path.Clean(app.Before.Doc.Text("spec", "sourceHydrator", "syncSource", "path")) == "." {
		add(settingEnds.At(checks.OnApp(app.Before, target), "%s will no longer be hydrated", app.Key.Name),
			argocd.RefusesHydratingRoot)
	}
	if r := app.Before.Resource(SetDefinition); r != nil && !r.Options.Has(syncoptions.ServerSideApply) &&
		!r.Options.Has(syncoptions.Replace) {
		add(tooLarge.At(checks.OnApp(app.Before, argocd.PathSyncOptions),
			"the sync of %s that makes the upgrade will fail on %s",
			app.Key.Name, SetDefinition).WithFixes(checks.ProposeOption(app.Before, syncoptions.ServerSideApply)),
			argocd.HasLargeSetDefinition)
	}
	return found
}

// withCredentials lists the repositories of a setting that an Application reads, and that refer to a Secret.
func withCredentials(setting string, app *analysis.App) (urls []string) {
	var entries []object.Object
	_ = yaml.Unmarshal([]byte(setting), &entries) // what does not parse declares none
	for _, entry := range entries {
		url := entry.Text("url")
		reads := func(s argocd.Source) bool {
			return strings.HasPrefix(checkout.Address(s.RepoURL()), checkout.Address(url))
		}
		if url != "" && strings.Contains(object.JSON(entry), `Secret":`) && slices.ContainsFunc(app.Sources(), reads) {
			urls = append(urls, url)
		}
	}
	return urls
}
