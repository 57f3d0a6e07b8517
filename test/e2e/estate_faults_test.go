//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

// estateFault is something wrong with one Application. Each of its parts is optional.
type estateFault struct {
	name string
	// needs names an object that the workload must have.
	needs string
	// declare is a mistake that is there from the first commit.
	declare func(*estate, *deployedApp)
	// commit changes the manifests, and inject the cluster, once the estate is deployed.
	commit, inject func(*estate, *deployedApp)
}

// liveValue is a field that was written in the cluster, and that only its writer can bring back.
type liveValue struct {
	resource        schema.GroupVersionResource
	namespace, name string
	path            []string
	value           string
	// ignored is set when a rule says that the value is to stay, whichever side the user keeps.
	ignored bool
}

var (
	deployments = resource("apps/v1", "deployments")
	secrets     = resource("v1", "secrets")
)

// estateFaults is drawn from by position, so a change to it gives every seed another estate.
var estateFaults = []estateFault{
	{name: "edited by hand", inject: editSettings},
	{name: "edited by hand, where a commit waits", inject: editSettings, commit: commitSetting},
	{name: "image set by hand", needs: "api", inject: func(e *estate, app *deployedApp) {
		e.Live("-n", app.name, "set", "image", "deployment/api", "api=api:hotfix")
	}},
	{name: "scaled by hand", needs: "api", inject: func(e *estate, app *deployedApp) { e.scale(app, "kubectl") }},
	{name: "autoscaled", needs: "scaler", inject: autoscale},
	{name: "field written by a controller", needs: "api", inject: func(e *estate, app *deployedApp) {
		e.patch(deployments, app.name, "api", "build-operator",
			e.parse(`metadata: {annotations: {example.com/build: "2"}}`))
	}},
	{name: "dead ignore rule", needs: "scaler", inject: autoscale, declare: func(e *estate, app *deployedApp) {
		app.app.set([]any{e.parse(`%s`, oneOf(e,
			`{kind: Deployment, jsonPointers: [/spec/replicas]}`,
			`{group: apps/v1, kind: Deployment, jsonPointers: [/spec/replicas]}`,
			`{group: apps, kind: deployment, jsonPointers: [/spec/replicas]}`,
			`{group: apps, kind: Deployment, jsonPointers: [/spec/replica]}`,
			`{group: apps, kind: Deployment, jsonPointers: [.spec.replicas]}`,
		))}, "spec", "ignoreDifferences")
	}},
	{name: "misspelt option", declare: func(e *estate, app *deployedApp) {
		app.app.add(oneOf(e, "RespectIgnoreDifference=true", "ServerSideApply=True", "serverSideApply=true",
			"replace=true", "ApplyOutOfSyncOnly = true", "CreateNamespaces=true"), "spec", "syncPolicy", "syncOptions")
	}},
	{name: "misplaced sync policy", declare: func(e *estate, app *deployedApp) {
		// Otherwise a root app's sync is refused, and there is no Application to ask about.
		app.doc.annotate("sync-options", "Validate=false,ServerSideApply=false")
		app.app.remove("spec", "syncPolicy", "automated")
		if e.chance(50) {
			app.app.set(e.parse(`{prune: true, selfHeal: true}`), "spec", "automated")
		} else {
			app.app.set(manifest{}, "spec", "syncPolicy", "automated")
			app.app.set(true, "spec", "syncPolicy", oneOf(e, "prune", "selfHeal"))
		}
	}},
	{name: "Application edited by hand", inject: func(e *estate, app *deployedApp) {
		e.patch(applications, lab.Namespace, app.name, "kubectl-edit", e.parse(`spec: %s`, oneOf(e,
			`{syncPolicy: {automated: null}}`, `{syncPolicy: {automated: {selfHeal: true}}}`,
			`{source: {targetRevision: v1}}`, `{ignoreDifferences: [{kind: ConfigMap, jsonPointers: [/data/mode]}]}`)))
	}},
	{name: "object left Git", commit: func(_ *estate, app *deployedApp) { delete(app.objects, "legacy") }},
	{name: "object deleted", inject: func(e *estate, app *deployedApp) {
		e.Live("-n", app.name, "delete", "--ignore-not-found", "configmap", oneOf(e, "settings", "legacy"))
	}},
	{name: "injected Secret value", needs: "login", inject: func(e *estate, app *deployedApp) {
		e.injectPassword(app, false)
	}},
	{name: "injected Secret value, ignored", needs: "login",
		declare: func(e *estate, app *deployedApp) { app.app.add(e.parse(passwordRule), "spec", "ignoreDifferences") },
		inject:  func(e *estate, app *deployedApp) { e.injectPassword(app, true) }},
	{name: "commit changes an object", commit: commitSetting},
	{name: "commit adds an object and a hook", commit: func(e *estate, app *deployedApp) {
		app.put(e.configMap("feature"))
		app.put(e.hook(app.workload, "seed"))
	}},
	{name: "commit changes the Application", commit: func(e *estate, app *deployedApp) {
		app.app.set(e.parse(`{prune: true, selfHeal: true}`), "spec", "syncPolicy", "automated")
	}},
	{name: "Application left Git", commit: func(e *estate, app *deployedApp) {
		if len(e.declarations) > 1 {
			e.declarations = slices.DeleteFunc(e.declarations, func(d *declaration) bool {
				return d == app.declaration
			})
		}
	}},
}

// placedFault is a fault and the Application that has it.
type placedFault struct {
	estateFault
	app *deployedApp
}

// drawFaults puts most faults in one Application, where they bear on each other.
func (e *estate) drawFaults(focus *deployedApp, count int) (placed []placedFault) {
	for len(placed) < count {
		next := placedFault{oneOf(e, estateFaults...), focus}
		if len(placed) > 0 && e.chance(30) {
			next.app = oneOf(e, e.apps...)
		}
		drawn := slices.ContainsFunc(placed, func(f placedFault) bool { return f.name == next.name })
		if !drawn && (next.needs == "" || next.app.objects[next.needs] != nil) {
			e.logf("fault in %s: %s", next.app.name, next.name)
			placed = append(placed, next)
		}
	}
	return placed
}

func commitSetting(_ *estate, app *deployedApp) { app.objects["settings"].set("large", "data", "size") }

func editSettings(e *estate, app *deployedApp) {
	e.writeLive("kubectl-edit", liveValue{configMaps, app.name, "settings", []string{"data", "mode"}, "hotfix", false})
}

func autoscale(e *estate, app *deployedApp) { e.scale(app, "kube-controller-manager") }

func (e *estate) scale(app *deployedApp, manager string) {
	e.patch(deployments, app.name, "api", manager, e.parse(`spec: {replicas: 3}`), "scale")
}

func (e *estate) injectPassword(app *deployedApp, ignored bool) {
	e.writeLive(oneOf(e, "kubectl-patch", "vault-injector"),
		liveValue{secrets, app.name, "login", []string{"data", "password"}, "aW5qZWN0ZWQ=", ignored})
}

func (e *estate) writeLive(manager string, edit liveValue) {
	fields := manifest{}
	fields.set(edit.value, edit.path...)
	e.patch(edit.resource, edit.namespace, edit.name, manager, fields)
	e.edits = append(e.edits, edit)
}

// patch passes over an object that another fault has removed.
func (e *estate) patch(
	kind schema.GroupVersionResource, namespace, name, manager string, fields manifest, subresource ...string,
) {
	e.Helper()
	patch, err := json.Marshal(fields)
	e.check(err)
	_, err = e.Lab.Client.Resource(kind).Namespace(namespace).
		Patch(e.ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: manager}, subresource...)
	e.check(ignoreNotFound(err))
}
