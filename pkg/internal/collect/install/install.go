// Package install finds the Argo CD that runs an Application, and reads its settings, projects and clusters.
package install

import (
	"cmp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/healthcheck"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/rediscache"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// InClusterName is the name under which Argo CD knows the cluster that it runs in.
const InClusterName = "in-cluster"

// UsualNamespaces are the namespaces that Argo CD's installers choose.
var UsualNamespaces = []string{"argocd", "openshift-gitops", "argo-cd", "argo"}

// CacheReader fetches entries from Argo CD's Redis in one round trip.
type CacheReader func(keys []rediscache.Key) (map[rediscache.Key]rediscache.Entry, error)

// Install is one Argo CD, with the means to read more of it. A backend fills in the exported fields, but for
// GlobalRules.
type Install struct {
	*argocd.Install
	// GlobalRules are the ignore rules of argocd-cm.
	GlobalRules  []ignorediff.Rule
	HealthChecks healthcheck.Checks
	// SettingsErr and ControllersErr are the failures to read argocd-cm and the controllers. They are reported only
	// if the install ends up in the snapshot.
	SettingsErr, ControllersErr error

	// ListClusters returns the registered clusters. Only the first call sends requests.
	ListClusters func() ([]argocd.ClusterSecret, error)
	// SkipsClusters reports whether any cluster has the skip-reconcile annotation.
	SkipsClusters func() bool
	// OpenCache connects to Redis, for the rest of the session. It is nil if the backend has no way to Redis.
	OpenCache func() (CacheReader, error)

	argo     cluster.Reader
	projects apiserver.Memo[string, argocd.Project]
}

// ReadProject returns an AppProject. Only the first call for a name sends a request.
func (in *Install) ReadProject(name string) (argocd.Project, error) {
	return in.projects.Do(name, func() (project argocd.Project, err error) {
		err = in.argo.Get(cluster.ArgoRef("AppProject", in.Namespace, name), &project)
		return project, err
	})
}

// prefetchProjects answers many calls of ReadProject with one request. If it fails, each makes its own.
func (in *Install) prefetchProjects() {
	ref := cluster.ArgoRef("AppProject", in.Namespace, "")
	projects, _ := cluster.List[argocd.Project](in.argo, ref, apiserver.Query{})
	for _, project := range projects {
		in.projects.Value(project.Metadata.Name, func() argocd.Project { return project })
	}
}

// GlobalProjectNames returns the projects that globalProjects in argocd-cm names.
func (in *Install) GlobalProjectNames() (names []string) {
	var globals []struct{ ProjectName string }
	_ = yaml.Unmarshal([]byte(in.Setting("globalProjects")), &globals) // Argo CD ignores a broken list too
	for _, global := range globals {
		names = append(names, global.ProjectName)
	}
	return names
}

// ProjectOf returns the name of an Application's project.
func ProjectOf(app *argocd.Application) string { return cmp.Or(app.Spec.Project, "default") }

// HasClusterGenerator reports whether an ApplicationSet has a cluster generator, at any depth.
func HasClusterGenerator(set *argocd.ApplicationSet) bool {
	return strings.Contains(object.JSON(set.Doc.List("spec", "generators")), `"clusters":{`)
}
