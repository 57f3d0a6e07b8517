// Package testutil builds small snapshots from YAML, for tests that need no lab. Claims about what
// Argo CD does are tested on the lab; these only exercise this program's own logic.
package testutil

import (
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Now is the moment of every fixture.
var Now = time.Date(2026, 3, 2, 10, 30, 0, 0, time.UTC)

// Manifests to start from.
const (
	Deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: api, namespace: prod,
    annotations: {example.com/build: "1"}},
  spec: {replicas: 1, selector: {matchLabels: {app: api}},
    template: {metadata: {labels: {app: api}}, spec: {containers: [{name: api, image: "api:1"}, {name: proxy,
        image: "proxy:1"}]}}}}`
	ConfigMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: prod}, data: {key: one}}`
	Route     = `{apiVersion: example.com/v1, kind: Route, metadata: {name: api, namespace: prod},
    spec: {backends: [{name: one, weight: 1}]}}`
)

// Scene is a snapshot being built. It starts with an install in namespace argocd, its default
// project, and the Application "api", which is the target and was last synced at its present revision.
type Scene struct {
	T         testing.TB
	Snapshot  *snapshot.Snapshot
	Install   *argocd.Install
	App       *snapshot.App
	Checkouts []*checkout.Checkout
}

// New starts a scene. Each overlay is YAML that is merged into the Application, status included.
func New(t testing.TB, overlays ...string) *Scene {
	t.Helper()
	s := &Scene{T: t}
	s.Install = &argocd.Install{
		Namespace: "argocd", Version: argocd.Version{Major: 3, Minor: 2, Patch: 11}, Params: map[string]string{},
		Projects: make([]argocd.Project, 1),
	}
	s.Install.Projects[0].Metadata.Name = "default"
	s.Install.ConfigMap = s.Object(
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd,
    labels: {app.kubernetes.io/part-of: argocd}}}`)
	catalog := kinds.BuiltIn().With(kinds.Kind{Group: "example.com", Kind: "Route", Plural: "routes", Namespaced: true})
	catalog.Discovered = true
	s.Snapshot = &snapshot.Snapshot{
		TakenAt: Now, Installs: []*argocd.Install{s.Install},
		Clusters: []*snapshot.Cluster{{
			Server: argocd.InCluster, Reached: true, Flags: []string{"--context", "lab"}, Catalog: catalog,
		}},
	}
	s.App = s.AddApp("api", overlays...)
	s.Snapshot.Targets = []snapshot.Target{{Owner: s.App.Key}}
	return s
}

// Object parses YAML, and merges each overlay into it: maps by key, lists whole, and null removes.
func (s *Scene) Object(text string, overlays ...string) object.Object {
	s.T.Helper()
	merged := object.Object{}
	for _, layer := range append([]string{text}, overlays...) {
		var parsed object.Object
		if err := yaml.Unmarshal([]byte(layer), &parsed); err != nil {
			s.T.Fatalf("fixture %q: %v", layer, err)
		}
		merge(merged, parsed)
	}
	return merged
}

func merge(into, from map[string]any) {
	for name, value := range from {
		under, wasMap := into[name].(map[string]any)
		switch over, isMap := value.(map[string]any); {
		case value == nil:
			delete(into, name)
		case wasMap && isMap:
			merge(under, over)
		default:
			into[name] = value
		}
	}
}

func (s *Scene) into(o object.Object, view any) {
	s.T.Helper()
	if err := object.Into(o, view); err != nil {
		s.T.Fatal(err)
	}
}

// AddApp adds another Application, which is not a target.
func (s *Scene) AddApp(name string, overlays ...string) *snapshot.App {
	s.T.Helper()
	const source = `{repoURL: "https://example.com/deploy.git", targetRevision: main, path: app}`
	app := &snapshot.App{
		Application: &argocd.Application{}, Install: "argocd", Cluster: argocd.InCluster,
		Evidence: report.EvidenceCache,
	}
	s.into(s.Object(`{metadata: {name: `+name+`, namespace: argocd},
  spec: {project: default, source: `+source+`, destination: {server: "`+argocd.InCluster+`", namespace: prod}},
  status: {sync: {status: Synced, revision: r1}, health: {status: Healthy}, sourceType: Directory,
      history: [{revision: r1, source: `+source+`}]}}`,
		overlays...), app.Application)
	s.Snapshot.Apps = append(s.Snapshot.Apps, app)
	return app
}

// AddSet adds an ApplicationSet named "apps", and makes it the owner of every Application so far.
func (s *Scene) AddSet(overlays ...string) *argocd.ApplicationSet {
	s.T.Helper()
	set := &argocd.ApplicationSet{}
	s.into(s.Object(
		`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: apps, namespace: argocd}}`,
		overlays...), set)
	for _, app := range s.Snapshot.Apps {
		merge(app.Doc,
			s.Object(
				`metadata: {ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: apps}]}`))
	}
	s.Snapshot.Sets = append(s.Snapshot.Sets, set)
	return set
}

// Setting sets a key of argocd-cm.
func (s *Scene) Setting(key, value string) *Scene {
	merge(s.Install.ConfigMap, map[string]any{"data": map[string]any{key: value}})
	return s
}

// Version sets the release of Argo CD. Call it before Deploy, since it decides the tracking ID.
func (s *Scene) Version(text string) *Scene {
	s.T.Helper()
	if err := s.Install.Version.UnmarshalText([]byte(text)); err != nil {
		s.T.Fatal(err)
	}
	return s
}

// Model analyses the scene.
func (s *Scene) Model() *analysis.Model {
	return analysis.NewModel(owners.New(s.Snapshot, s.Checkouts, source.Tools{}), nil)
}

// Analyze analyses the target Application.
func (s *Scene) Analyze() *analysis.App { return s.Model().Analyze(s.App.Key) }
