package upgrade

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/helm"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/tool"
)

var (
	errNoScripts = errors.New("the new release has another health check, whose script takes " +
		"--argocd-source DIR, a clone of Argo CD, or --fetch")
	errNotRendered = errors.New("its chart may render differently; add --repo or --fetch to render it with both")
	errOneHelm     = errors.New("the releases run Helm 3 and Helm 4; put helm3 and helm4 on the PATH to render with " +
		"both")
	errNoDiff = errors.New("Argo CD's own comparison was not read, so only what was last applied is compared")
)

// noteGaps records what could change an Application's outcome, and was not evaluated.
func (u *Upgrade) noteGaps(a *Application) {
	for _, kind := range a.Health.Unjudged {
		u.miss("the health of each "+kind.String(), errNoScripts)
	}
	if _, fails := a.Before.Status.ComparisonError(); fails {
		return
	}
	if read := u.Before.AsRead(a.Key); u.Before.KnowsLiveState() && !read.Evidence.Exact() {
		u.miss("the objects of "+a.Key.String(), errNoDiff)
	}
	switch {
	case a.Manifests != nil && a.Manifests.Err != nil && !source.IsFault(a.Manifests.Err):
		u.miss("the manifests of "+a.Key.String(), a.Manifests.Err)
	case a.Manifests != nil && lacksAHelm(a):
		u.miss("the manifests of "+a.Key.String(), errOneHelm)
	case a.Manifests == nil && u.mayRenderOtherwise(a):
		u.miss("the manifests of "+a.Key.String(), errNotRendered)
	}
}

// lacksAHelm reports whether an Application has a chart, and one of the two Helms that it takes is not at hand.
func lacksAHelm(a *Application) bool {
	from := a.Before.Install.Version
	to := a.Restarted.Install.Version
	hasChart := slices.ContainsFunc(a.Before.Sources(), func(s argocd.Source) bool {
		return s.Type == "Helm" || s.IsChart()
	})
	return hasChart && from.Tools().Helm.Major() != to.Tools().Helm.Major() &&
		(!helm.Matches(from) || !helm.Matches(to))
}

// mayRenderOtherwise reports whether the upgrade changes something that an Application's tools are known to depend on.
func (u *Upgrade) mayRenderOtherwise(a *Application) bool {
	from := a.Before.Install
	before := from.Version.Tools()
	after := a.Restarted.Install.Version.Tools()
	retracked := from.Tracking(nil).Method != a.Restarted.Install.Tracking(nil).Method
	return slices.ContainsFunc(a.Before.Sources(), func(s argocd.Source) bool {
		hasCharts := s.Type == "Helm" || s.IsChart() ||
			(s.Type == "Kustomize" && !from.LacksBuildOption("--enable-helm"))
		// A chart labels its objects with the release's name, which label tracking overwrites with the Application's.
		ownLabel := retracked && cmp.Or(s.Spec.Text("helm", "releaseName"), a.Key.Name) != from.InstanceName(a.Key)
		namespaces := s.Type == "Kustomize" && before.Kustomize.Minor() < 8 && after.Kustomize.Minor() >= 8
		return hasCharts && (u.Kubernetes != nil || before.Helm.Major() != after.Helm.Major() || ownLabel || namespaces)
	})
}

// noteUnrunnable records an ApplicationSet whose selectors the upgrade changes, and whose generators cannot be run
// here.
func (u *Upgrade) noteUnrunnable(set *argocd.ApplicationSet) {
	changes := slices.ContainsFunc(SetFeatures, func(feature argocd.Feature) bool { return u.Gains(set.Key, feature) })
	for generator, reason := range u.Before.Rendering(set).Unrunnable {
		written := object.JSON(set.Doc.ValueAt(argocd.PathGenerators.Item(generator)).Data)
		if changes && strings.Contains(written, `"selector":`) {
			u.miss("what "+set.Key.String()+" generates", errors.New(reason))
		}
	}
}

// SetFeatures are those that change which Applications an ApplicationSet generates.
var SetFeatures = []argocd.Feature{
	argocd.AlwaysAppliesNestedFilters, argocd.LabelsPatchVersion, argocd.SelectsOnClusterLabels,
	argocd.LeavesGeneratorValues,
}

// controllerImage matches Argo CD's image, its manifests or its repository, at a version.
var controllerImage = regexp.MustCompile(
	`(?:argoproj/argocd:|argoproj/argo-cd/|argoproj/argo-cd(?:\.git)?/\S*\?ref=)(v[23]\.\d+\.\d+)`)

// versionIn returns the highest version of Argo CD that a text names, or zero.
func versionIn(text string) (found argocd.Version) {
	for _, match := range controllerImage.FindAllStringSubmatch(text, -1) {
		if named, err := argocd.ParseVersion(match[1]); err == nil && (!found.Known() || named.AtLeast(found)) {
			found = named
		}
	}
	return found
}

// InMerge returns the releases between which a merge takes Argo CD itself, or zeros. It goes by the controller's image
// where an Application renders that, and otherwise by the image or the manifests that a changed file names.
func InMerge(merged *simulate.Simulation, changes []*checkout.Change) (from, to argocd.Version) {
	differ := func() bool { return from.Known() && to.Known() && from != to }
	for _, key := range slices.SortedFunc(maps.Keys(merged.Manifests), object.Key.Compare) {
		for _, change := range merged.Manifests[key].Objects {
			if kinds.KeepsPods(change.Key) && strings.HasSuffix(change.Key.Name, "application-controller") {
				if from, to = imageVersion(change.Before), imageVersion(change.After); differ() {
					return from, to
				}
			}
		}
	}
	for _, change := range changes {
		for _, file := range change.Files {
			if extension := path.Ext(file); extension != ".yaml" && extension != ".yml" {
				continue
			}
			before, _ := tool.ReadFile(change.Before, file) // empty if the merge adds it
			after, _ := tool.ReadFile(change.After, file)   // or deletes it
			isInstall := bytes.Contains(after, []byte("argoproj/argo-cd")) ||
				bytes.Contains(after, []byte("application-controller"))
			if from, to = versionIn(string(before)), versionIn(string(after)); isInstall && differ() {
				return from, to
			}
		}
	}
	return argocd.Version{}, argocd.Version{}
}

// imageVersion returns the version in the tag of a controller's image, whatever its registry, or zero.
func imageVersion(controller object.Object) argocd.Version {
	image, _, _ := strings.Cut(controller.Text("spec", "template", "spec", "containers", "0", "image"), "@")
	found, _ := argocd.ParseVersion(image[strings.LastIndex(image, ":")+1:]) // zero on error
	return found
}
