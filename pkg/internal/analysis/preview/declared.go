package preview

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/argoproj/argo-cd/v2/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Declared is a snapshot made from files. It has the Applications that the files declare, and all that those generate
// and render. Each is taken to be in sync. Only those that may have children are rendered.
type Declared struct {
	Snapshot *snapshot.Snapshot
	// Unknown says, by owner, why some Applications that read the checkouts may be missing.
	Unknown map[object.Key]error
	// PastLimit is why the search for Applications stopped, if it did.
	PastLimit error

	checkouts []*checkout.Checkout
	renderer  source.Renderer
	install   *argocd.Install
	// docs holds each Application and set, and rendered the Applications' manifests.
	docs     map[object.Key]object.Object
	rendered map[object.Key]analysis.Rendering
	managed  map[object.Key]bool
	nesting  simulate.Nesting
}

// NewDeclared finds the Applications that documents declare. The checkouts are at the base.
func NewDeclared(
	documents []object.Object, install *argocd.Install, checkouts []*checkout.Checkout, renderer source.Renderer,
) *Declared {
	d := &Declared{
		Unknown: map[object.Key]error{}, checkouts: checkouts, renderer: renderer, install: install,
		docs: map[object.Key]object.Object{}, rendered: map[object.Key]analysis.Rendering{},
		managed: map[object.Key]bool{},
	}
	var next []object.Key
	for _, document := range documents {
		next = append(next, d.declare(document)...)
	}
	opened := map[object.Key]bool{}
	for model := d.build(); len(next) > 0; model = d.build() {
		layer := next
		next = nil
		for _, key := range layer {
			if !opened[key] && d.PastLimit == nil {
				opened[key] = true
				next = append(next, d.children(model, key)...)
			}
		}
	}
	return d
}

// Manages reports whether one of the Applications renders an object.
func (d *Declared) Manages(key object.Key) bool { return d.managed[key] }

// declare returns the key of an Application or a set, and takes what Argo CD reads of any other object.
func (d *Declared) declare(doc object.Object) []object.Key {
	switch key := doc.Key(); {
	case argocd.IsApplication(key) || argocd.IsApplicationSet(key):
		d.docs[key] = doc
		return []object.Key{key}
	case argocd.IsProject(key):
		var project argocd.Project
		if object.Into(doc, &project) == nil {
			// The engine has no clock here, and so no use for a window.
			project.Spec.SyncWindows = nil
			d.install.Projects = append(d.install.Projects, project)
		}
	case key == d.install.SettingsKey():
		d.install.ConfigMap = doc
	case key == d.install.PolicyKey():
		d.install.Policy = doc
	case key.Kind == "ConfigMap" && key.Name == common.ArgoCDCmdParamsConfigMapName:
		d.install.Params, _, _ = unstructured.NestedStringMap(doc, "data") // none if one is no string
	default:
		if cluster, registers := argocd.ReadClusterSecret(doc); registers {
			d.install.Clusters = append(d.install.Clusters, cluster)
		}
		if repository, isScoped := argocd.ReadScopedRepository(doc); isScoped {
			d.install.Repositories = append(d.install.Repositories, repository)
		}
	}
	return nil
}

// declareChild is declare for what an Application renders or a set generates, within the limits on nesting.
func (d *Declared) declareChild(parent object.Key, doc object.Object) []object.Key {
	if key := doc.Key(); argocd.IsApplication(key) || argocd.IsApplicationSet(key) {
		if err := d.nesting.Add(d.docs[parent], doc); err != nil {
			d.PastLimit = err
			return nil
		}
	}
	return d.declare(doc)
}

// children finds what a set generates, or an Application renders.
func (d *Declared) children(model *analysis.Model, key object.Key) (found []object.Key) {
	if set := model.Set(key); set != nil {
		rendering := model.Rendering(set)
		for generator := range set.Doc.List("spec", "generators") {
			reason := cmp.Or(rendering.Unrunnable[generator], rendering.StandIns[generator])
			if reason != "" && !model.HasStoredChildren(key) && mayGenerateReaders(model, set, generator) {
				d.Unknown[key] = errors.New(reason)
			}
		}
		if rendering.PastLimit != nil {
			d.PastLimit = rendering.PastLimit
		}
		for _, generated := range rendering.Applications {
			if doc, err := generated.Render(); err == nil {
				found = append(found, d.declareChild(key, appset.OwnedBy(key, doc))...)
			}
		}
		return found
	}
	if app := model.App(key); app == nil || !mayBeParent(model, app) {
		return nil
	}
	if err := d.render(model, key); err != nil {
		if mayDeclareReaders(model, model.App(key)) {
			d.Unknown[key] = err
		}
		return nil
	}
	rendering := d.rendered[key]
	for _, child := range slices.SortedFunc(maps.Keys(rendering.Targets), object.Key.Compare) {
		d.managed[child] = true
		found = append(found, d.declareChild(key, rendering.Targets[child])...)
	}
	return found
}

func mayBeParent(model *analysis.Model, app *snapshot.App) bool {
	sources, _ := model.SourcesAt(app, analysis.AsOnDisk) // a revision that is missing has no children to show
	return app.Cluster == argocd.InCluster && (app.Spec.Destination.Namespace == app.Install ||
		slices.ContainsFunc(sources, func(s owners.GitSource) bool {
			return s.Files.Mentions(argocd.Group + "/v1alpha1")
		}))
}

func (d *Declared) build() *analysis.Model {
	d.Snapshot = &snapshot.Snapshot{
		Installs: []*argocd.Install{d.install}, AllApps: true,
		Limits:   snapshot.Limits{NoLiveState: true},
		Clusters: []*snapshot.Cluster{{Server: argocd.InCluster, Catalog: kinds.BuiltIn()}},
	}
	clusters := snapshot.NewIndex(d.Snapshot)
	for _, key := range slices.SortedFunc(maps.Keys(d.docs), object.Key.Compare) {
		if argocd.IsApplicationSet(key) {
			if set, err := argocd.NewApplicationSet(d.docs[key], argocd.ApplicationSetStatus{}); err != nil {
				d.Unknown[key] = err
			} else {
				d.Snapshot.Sets = append(d.Snapshot.Sets, set)
			}
			continue
		}
		var status argocd.Status
		status.Sync.Status = argocd.Synced
		application, err := argocd.NewApplication(d.docs[key], status)
		if err != nil {
			d.Unknown[key] = err
			continue
		}
		cluster := clusters.Destination(d.install, application.Spec.Destination)
		if !slices.Contains(d.Snapshot.Clusters, cluster) {
			d.Snapshot.Clusters = append(d.Snapshot.Clusters, cluster)
		}
		app := &snapshot.App{
			Application: application, Install: d.install.Namespace, Cluster: cluster.Server,
			Evidence: report.EvidenceNone,
		}
		if rendering, rendered := d.rendered[key]; rendered {
			app = simulate.AssumeDeployed(app, rendering)
		}
		d.Snapshot.Apps = append(d.Snapshot.Apps, app)
	}
	return analysis.NewModel(owners.New(d.Snapshot, d.checkouts, d.renderer), nil)
}

// Declares reports whether an Application or a set is among them.
func (d *Declared) Declares(key object.Key) bool { return d.docs[key] != nil }
