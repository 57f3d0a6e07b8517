package related

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/inventory"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
)

// AddGenerated adds every Application of an ApplicationSet.
func (s *Set) AddGenerated(key object.Key) {
	if set, err := s.inventory.Sets.Get(key); err == nil {
		parallel.Each(s.inventory.AllGenerated(set), s.AddApp)
	}
}

// AddAllApps adds every Application that the user may see.
func (s *Set) AddAllApps() {
	keys, err := s.inventory.Applications("", labels.Everything())
	if err != nil {
		s.unread.Optional("the other Applications", "", err)
	}
	parallel.Each(keys, s.AddOwner)
	s.CheckForAllApps()
}

// AddAllSets adds every ApplicationSet that the user may see.
func (s *Set) AddAllSets() {
	sets, err := s.inventory.VisibleSets()
	if err != nil && !cluster.Absent(err) {
		s.unread.Optional("the other ApplicationSets", "", err)
	}
	parallel.Each(sets, func(set *argocd.ApplicationSet) { s.AddOwner(set.Key) })
}

// CheckForAllApps records whether the Set is known to contain every Application of the cluster.
func (s *Set) CheckForAllApps() {
	all := s.inventory.Apps.Listed("")
	if all {
		apps, _ := s.inventory.Apps.List("", apiserver.Query{}) // it has succeeded before
		all = !slices.ContainsFunc(apps, func(app *argocd.Application) bool { return s.App(app.Key) == nil })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allApps = all
}

// AddAppsOfRepo adds the Applications that render a repository, and the ApplicationSets that generate from it. If there
// are more than atMost, it adds none. Zero is no limit.
func (s *Set) AddAppsOfRepo(repoURL string, atMost int) {
	address := checkout.Address(repoURL)
	var keys []object.Key
	apps, err := s.inventory.VisibleApps()
	for _, app := range apps {
		if usesRepo(app.Doc, address) {
			keys = append(keys, app.Key)
		}
	}
	sets, _ := s.inventory.VisibleSets() // wholeRepos is a claim about Applications only
	for _, set := range sets {
		if usesRepo(set.Doc, address) {
			keys = append(keys, set.Key)
		}
	}
	if atMost > 0 && len(keys) > atMost {
		return
	}
	parallel.Each(keys, s.AddOwner)
	if err != nil {
		return
	}
	if s.inventory.Filtered() {
		s.unread.Optional(snapshot.OtherAppsOf(address), "", inventory.ErrDenyRulesUnknown)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wholeRepos = append(s.wholeRepos, repoURL)
}

// usesRepo reports whether any repoURL in an object's spec has this address.
func usesRepo(doc object.Object, address string) bool {
	found := false
	object.Walk(doc["spec"], func(path object.Path, value any) {
		url, _ := value.(string)
		if path.Last() == "repoURL" && checkout.Address(url) == address {
			found = true
		}
	})
	return found
}
