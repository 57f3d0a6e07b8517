// Package analysis puts together everything that is known about one Application. It reads a
// snapshot and checkouts, and never a cluster or a clock.
package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/autosync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Model is a snapshot, or a copy of one on which a fix is being tried.
type Model struct {
	*owners.Graph
	cache    *Cache
	settings map[*argocd.Install]*ignorediff.Settings
	analyzed map[object.Key]*App
}

// Cache stores parsed settings and compared objects, which are costly to compute. A model shares it with its forks, and
// with the next model when a question is put again with more in the snapshot.
type Cache struct {
	settings map[string]*ignorediff.Settings
	objects  drift.Cache
}

// NewCache returns an empty one.
func NewCache() *Cache {
	return &Cache{settings: map[string]*ignorediff.Settings{}, objects: drift.Cache{}}
}

// NewModel starts from a graph. The cache may be nil.
func NewModel(graph *owners.Graph, cache *Cache) *Model {
	return &Model{
		Graph:    graph,
		cache:    cmp.Or(cache, NewCache()),
		settings: map[*argocd.Install]*ignorediff.Settings{},
		analyzed: map[object.Key]*App{},
	}
}

// Fork returns a copy to try changes on.
func (m *Model) Fork() *Model {
	return &Model{Graph: m.Graph.Fork(), cache: m.cache, settings: m.settings, analyzed: map[object.Key]*App{}}
}

// Now is the moment of the snapshot.
func (m *Model) Now() time.Time { return m.Snapshot.TakenAt }

// Settings returns an install's argocd-cm, parsed.
func (m *Model) Settings(install *argocd.Install) *ignorediff.Settings {
	if m.settings[install] == nil {
		content := object.JSON([]any{install.Namespace, install.Version, install.ConfigMap})
		if m.cache.settings[content] == nil {
			m.cache.settings[content] = ignorediff.ReadSettings(install)
		}
		m.settings[install] = m.cache.settings[content]
	}
	return m.settings[install]
}

// App is one Application, analysed.
type App struct {
	*snapshot.App
	Model    *Model
	Install  *argocd.Install
	Cluster  *snapshot.Cluster
	Settings *ignorediff.Settings
	// Set is nil unless one generated the Application.
	Set *argocd.ApplicationSet
	// Rules lists its own ignore rules, then those of argocd-cm, then those of its manifests.
	Rules     []ignorediff.Rule
	Resources []*drift.Resource
	Forecast  *autosync.Forecast

	catalog *kinds.Catalog
	names   map[object.Key]int
}

// Analyze compares an Application's objects, and forecasts its automated sync. The result is remembered until the
// Application, its ApplicationSet or its install is replaced.
func (m *Model) Analyze(key object.Key) *App {
	read := m.App(key)
	if known := m.analyzed[key]; known != nil && known.App == read && known.Install == m.Install(key) &&
		known.Set == m.SetOf(read) && known.Cluster == m.Cluster(read) {
		return known
	}
	app := &App{App: read, Model: m, Install: m.Install(key), Cluster: m.Cluster(read), Set: m.SetOf(read)}
	app.Settings = m.Settings(app.Install)
	app.Rules = slices.Concat(ignorediff.Of(read.Application), app.Settings.Rules)
	comparer := &drift.Comparer{
		Index: m.Index, Cache: m.cache.objects, App: read, Install: app.Install, Cluster: app.Cluster,
		Settings: app.Settings, Rules: app.Rules, RendersDifferently: app.rendersDifferently,
	}
	app.Resources = comparer.All()
	for _, resource := range app.Resources {
		for _, coverage := range resource.Rules {
			if coverage.Rule.Origin == ignorediff.InAnnotation {
				app.Rules = append(app.Rules, coverage.Rule)
			}
		}
	}
	app.Forecast = autosync.For(read, app.Set, app.Install, app.Resources, m.Now())
	m.analyzed[key] = app
	return app
}

// Resource returns one of the Application's objects, or nil.
func (a *App) Resource(key object.Key) *drift.Resource {
	at, found := slices.BinarySearchFunc(a.Resources, key, func(r *drift.Resource, key object.Key) int {
		return r.Key.Compare(key)
	})
	if !found {
		return nil
	}
	return a.Resources[at]
}

// Where returns the objects that pass a test.
func (a *App) Where(test func(*drift.Resource) bool) []*drift.Resource {
	var found []*drift.Resource
	for _, resource := range a.Resources {
		if test(resource) {
			found = append(found, resource)
		}
	}
	return found
}

// Selected returns the objects that a rule applies to.
func (a *App) Selected(rule ignorediff.Rule) []*drift.Resource {
	return a.Where(func(r *drift.Resource) bool { return rule.Selects(r.Key) })
}

// WouldHide reports whether a rule, if it were added, would hide a field that differs now.
func (a *App) WouldHide(rule ignorediff.Rule) bool {
	return slices.ContainsFunc(a.Resources, func(r *drift.Resource) bool { return len(r.WouldHide(rule)) > 0 })
}

// Catalog returns the kinds of the destination, with any that the Application is about to add.
func (a *App) Catalog() kinds.Catalog {
	if a.catalog == nil {
		a.catalog = new(a.Cluster.Catalog)
		for i, r := range a.Resources {
			if i == 0 || r.Key.GroupKind() != a.Resources[i-1].Key.GroupKind() {
				*a.catalog = a.catalog.With(kinds.Kind{
					Group: r.Key.Group, Kind: r.Key.Kind, Namespaced: r.Key.Namespace != "",
				})
			}
		}
	}
	return *a.catalog
}

// UsedBy lists the workloads that still need an object once the Application is synced.
func (a *App) UsedBy(key object.Key) []object.Key {
	var users []object.Key
	for _, user := range a.Model.Users(a.Cluster, key) {
		own := a.Resource(user)
		leaving := own != nil && (own.Presence == drift.Extra ||
			(own.Target != nil && a.Evidence.Exact() && !slices.Contains(kinds.References(own.Target), key)))
		if !leaving {
			users = append(users, user)
		}
	}
	return users
}

// Keys lists the objects' identities.
func Keys(resources []*drift.Resource) []object.Key {
	keys := make([]object.Key, len(resources))
	for i, resource := range resources {
		keys[i] = resource.Key
	}
	return keys
}

// HasNamesake reports whether the Application has an object of the same kind and name in another namespace.
func (a *App) HasNamesake(key object.Key) bool {
	if a.names == nil {
		a.names = map[object.Key]int{}
		for _, r := range a.Resources {
			a.names[object.Key{Group: r.Key.Group, Kind: r.Key.Kind, Name: r.Key.Name}]++
		}
	}
	key.Namespace = ""
	return a.names[key] > 1
}

// DiffsOnServer reports whether Argo CD compares the Application by a server-side dry run.
func (a *App) DiffsOnServer() bool {
	return (&drift.Comparer{App: a.App, Install: a.Install}).DiffsOnServer()
}
