package simulate

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/validation/path"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Access is how much may be learned of a live object that a manifest names.
//
// The user's credentials often reach further than the Application does, and a pull request can name any object. So
// access follows the projects as they are before the change, which cannot grant itself any.
type Access int

// The levels of access.
const (
	// NotRead is for an object that the Application may not touch today. It is taken not to exist.
	NotRead Access = iota
	// NotShown is for an object that only the change gives to an Application, or whose project is unknown. It is read,
	// so that the effect is right, and its values are kept out of a preview.
	NotShown
	// Shown is for an object that the Application has today, or could take today.
	Shown
)

// AccessTo says what may be learned of an object that an Application renders.
func (s *Simulation) AccessTo(app *analysis.App, key object.Key) Access {
	was := s.today.App(app.Key)
	if was != nil && was.Cluster != app.App.Cluster {
		was = nil
	}
	if !s.Model.KnowsLiveState() || sync.Manages(was, key) {
		return Shown
	}
	if !s.isCached(app, key) {
		return NotRead
	}
	permitted, known := s.permitsToday(app, app.Application, key)
	switch {
	case !known && was != nil && was.Spec.Project == app.Spec.Project && key.Namespace != "" &&
		key.Namespace == was.Spec.Destination.Namespace:
		return NotShown
	case !permitted:
		return NotRead
	case was != nil && was.Spec.Project == app.Spec.Project, s.repositoryHas(app.App.Cluster, key):
		return Shown
	case was == nil:
		return NotShown
	}
	// A change of project must not widen what is read.
	if permitted, _ := s.permitsToday(app, was.Application, key); !permitted {
		return NotRead
	}
	return Shown
}

// CannotFollow says why a write to an Application, an ApplicationSet or argocd-cm is not played further, or is nil.
// A stub of another team's Application would otherwise rewrite it, and bring its live objects into the answer.
func (s *Simulation) CannotFollow(app *analysis.App, key object.Key) error {
	exists := s.today.Doc(key) != nil
	if app.Cluster.Server != argocd.InCluster || (!exists && !argocd.IsOwner(key)) {
		return nil
	}
	access := s.AccessTo(app, key)
	if access == NotRead || (access == NotShown && exists && s.untrusted) {
		return fmt.Errorf("what follows from %s is not computed, because %s is not known to be allowed it today", key,
			app.Key.Name)
	}
	return nil
}

// isCached reports whether Argo CD, with today's exclusions, could have an object of this identity in its cache.
func (s *Simulation) isCached(app *analysis.App, key object.Key) bool {
	kind, served := app.Cluster.Catalog.Find(key.GroupKind())
	if served && kind.Namespaced != (key.Namespace != "") {
		return false
	}
	// A name such as ../x would lead a request to another object.
	if len(path.IsValidPathSegmentName(key.Name))+len(path.IsValidPathSegmentName(key.Namespace)) > 0 {
		return false
	}
	settings := s.today.Settings(s.today.Install(app.Key))
	return !settings.Filter.IsExcludedResource(key.Group, key.Kind, app.Cluster.Server)
}

// permitsToday judges an object by the project that one version of an Application names.
func (s *Simulation) permitsToday(app *analysis.App, version *argocd.Application, key object.Key) (ok, known bool) {
	install := s.today.Install(app.Key)
	rules, known := s.today.ProjectRules(install, version.Spec.Project)
	to := install.Resolve(version.Spec.Destination)
	// Argo CD has accepted today's destination, perhaps through a cluster that is scoped to the project.
	if was := s.today.App(app.Key); was != nil && was.Spec.Project == version.Spec.Project {
		rules = rules.WithAccepted(install, was.Application)
	}
	return known && rules.PermitsObject(to, key), known
}

// repositoryHas reports whether an object is today's of an Application that follows the pushed branch. It then only
// moves, and its present Application would show it as well.
func (s *Simulation) repositoryHas(cluster string, key object.Key) bool {
	return slices.ContainsFunc(s.today.Apps(), func(app *snapshot.App) bool {
		return app.Cluster == cluster && s.follows(app) && sync.Manages(app, key)
	})
}
