package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
)

// Upgrade is another release of Argo CD, of Kubernetes on the destinations, or of both.
type Upgrade struct {
	// ArgoCD is zero, and Kubernetes nil, for one that stays as it is.
	ArgoCD     argocd.Version
	Kubernetes *version.Version
	// Apps and Sets are those to evaluate.
	Apps, Sets []object.Key
}

var errRecordedOtherwise = errors.New("Argo CD compares it in a way that cannot be repeated here")

// Upgrade restarts the controllers with another release. Each then looks at all that it has.
func (s *Simulation) Upgrade(u Upgrade) {
	s.beginEvent()
	for _, key := range slices.Concat(u.Apps, u.Sets) {
		if set := s.Model.Set(key); set != nil {
			s.markStale(set)
		} else {
			s.edit(key)
		}
	}
	s.From = s.Model.Fork()
	for _, cluster := range s.Model.Snapshot.Clusters {
		if u.Kubernetes != nil {
			upgraded := *cluster
			upgraded.KubeVersion = u.Kubernetes.WithPatch(u.Kubernetes.Patch()).String()
			upgraded.Catalog = cluster.Catalog.In(int(u.Kubernetes.Minor()))
			s.Model.PutCluster(&upgraded)
		}
	}
	kubeVersion := func(server string) string {
		if cluster := s.Model.Cluster(&snapshot.App{Cluster: server}); cluster != nil {
			return cluster.KubeVersion
		}
		return ""
	}
	for _, read := range s.Model.Snapshot.Installs {
		install := s.Model.Install(read.SettingsKey())
		upgraded := install.UpgradedTo(cmp.Or(u.ArgoCD, install.Version), kubeVersion)
		if u.Kubernetes != nil {
			upgraded.RelabelClusters(kubeVersion)
		}
		s.Model.PutInstall(upgraded)
	}
	for _, key := range u.Apps {
		s.upgradeApp(key)
	}
}

func (s *Simulation) upgradeApp(key object.Key) {
	before := s.From.Analyze(key)
	install := s.Model.Install(key)
	switchedOff := install.Setting(argocd.SettingInCluster) == "false" && before.App.Cluster == argocd.InCluster
	if switchedOff && before.Install.Version.Gains(argocd.EnforcesInClusterSwitch, install.Version) {
		app := s.edit(key)
		app.Status.Sync.Status = argocd.Unknown
		app.Status.Conditions = []argocd.Condition{{
			Type: argocd.ConditionInvalidSpec, Message: argocd.SettingInCluster + " is false",
		}}
		return
	}
	s.dropExcluded(key)
	old, err := s.renderWithOldTools(before)
	s.retrack(before, old)
	s.compareUnderBoth(before)
	if err != nil || !s.Model.HasFiles() {
		return
	}
	manifests := &Manifests{Before: old, inForce: old, input: renderInput(before.App)}
	manifests.After, manifests.Err = s.Model.Analyze(key).Render(s.deployedView())
	s.Manifests[key] = manifests
	if manifests.Err != nil {
		return
	}
	if len(old.ChangesTo(manifests.After)) > 0 {
		s.dropUnstable(key, manifests)
	}
	manifests.Objects = old.ChangesTo(manifests.After)
	s.retarget(key, old, manifests.After)
	manifests.inForce = manifests.After
}

// deployedView picks the revisions that are deployed.
func (s *Simulation) deployedView() analysis.View {
	return func(from argocd.Source, tree *checkout.Checkout) (*checkout.Checkout, error) {
		if from.Resolved == "" || s.Model.PlannedCommits > 0 || !s.Model.KnowsLiveState() {
			return analysis.AsOnDisk(from, tree)
		}
		return analysis.AtResolved(from, tree)
	}
}

// renderWithOldTools renders an Application as before the upgrade, but with the tracking and the exclusions of after
// it.
func (s *Simulation) renderWithOldTools(before *analysis.App) (analysis.Rendering, error) {
	if !s.Model.HasFiles() {
		return analysis.Rendering{}, source.ErrNoCheckout
	}
	between := *before
	between.Install = s.Model.Install(before.Key)
	between.Settings = s.Model.Settings(between.Install)
	return between.Render(s.deployedView())
}

// dropUnstable takes out of a new rendering what would differ under the old release too, such as a random password.
func (s *Simulation) dropUnstable(key object.Key, m *Manifests) {
	again, err := s.Model.Analyze(key).RenderAgain(s.deployedView())
	if err != nil {
		return
	}
	m.After.Targets = maps.Clone(m.After.Targets)
	for _, change := range m.After.ChangesTo(again) {
		delete(m.After.Targets, change.Key)
		if old := m.Before.Targets[change.Key]; old != nil {
			m.After.Targets[change.Key] = old
		}
	}
	// An object that is named anew each time is in neither of the new renderings under its old name.
	for name, old := range m.Before.Targets {
		isRenamed := func(c analysis.ObjectChange) bool {
			return c.Before == nil && c.Key.GroupKind() == name.GroupKind()
		}
		if m.After.Targets[name] == nil && slices.ContainsFunc(m.After.ChangesTo(again), isRenamed) {
			m.After.Targets[name] = old
		}
	}
}

// drop takes objects out of an Application, which no longer sees them.
func (s *Simulation) drop(key object.Key, isGone func(object.Key) bool) {
	app := s.edit(key)
	app.Resources = slices.DeleteFunc(app.Resources, func(r snapshot.Resource) bool { return isGone(r.Key) })
	app.Status.Resources = slices.DeleteFunc(app.Status.Resources, func(r argocd.ResourceStatus) bool {
		return isGone(r.Key)
	})
}

func (s *Simulation) dropExcluded(key object.Key) {
	filter := s.Model.Settings(s.Model.Install(key)).Filter
	server := s.Model.App(key).Cluster
	s.drop(key, func(of object.Key) bool { return filter.IsExcludedResource(of.Group, of.Kind, server) })
}

// retrack gives the manifests the mark of another tracking method. An object that has left Git, and has only the old
// mark, is no longer the Application's. rendered shows which manifests have the instance label themselves.
func (s *Simulation) retrack(before *analysis.App, rendered analysis.Rendering) {
	old := before.Install.Tracking(nil)
	now := s.Model.Install(before.Key).Tracking(nil)
	if old.Method == now.Method || before.Install.ConfigMap == nil {
		return
	}
	s.drop(before.Key, func(key object.Key) bool {
		r := before.Resource(key)
		_, tracked := now.TrackedBy(r.Live)
		return (r.Presence == drift.Extra || r.Status.Hook) && !tracked
	})
	app := s.edit(before.Key)
	for i, r := range app.Resources {
		if r.Target == nil || r.GroupKind() == kinds.CRD {
			continue
		}
		label := object.Become(old.LabelPath(), rendered.Targets[r.Key].ValueAt(old.LabelPath()))
		target, err := r.Target.With(label)
		if err != nil {
			continue
		}
		if labels := object.At("metadata", "labels"); len(target.Map("metadata", "labels")) == 0 &&
			!rendered.Targets[r.Key].Has(labels) {
			target, _ = target.With(object.RemoveAt(labels)) // removing cannot fail
		}
		app.Resources[i].Target = now.WithTrackingID(target, app.Application)
	}
}

// compareUnderBoth drops Argo CD's recorded comparison of each object that the two releases compare differently.
func (s *Simulation) compareUnderBoth(before *analysis.App) {
	after := s.Model.Analyze(before.Key)
	app := s.edit(before.Key)
	for i, read := range app.Resources {
		was := before.Resource(read.Key)
		if read.Recorded == nil || was == nil || was.ComparesLike(after.Resource(read.Key)) {
			continue
		}
		if was.Reproduced() {
			app.Resources[i].Recorded = nil
		} else {
			s.unknownState(before.Key, fmt.Errorf("%s: %w", read.Key, errRecordedOtherwise))
		}
	}
}
