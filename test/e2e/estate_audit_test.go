//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

// objectID names an object by its resource, as the audit log does.
type objectID struct{ resource, namespace, name string }

func (id objectID) String() string { return id.resource + " " + id.namespace + "/" + id.name }

// change is a write that had an effect.
type change struct {
	verb string // create, update or delete
	objectID
	// paths are the JSON Pointers that an update changed. A list counts as one field.
	paths []string
	// byController is true of Argo CD's controllers, and of the garbage collector when it deletes an Application.
	byController bool
	// position is where in the estate's audit log it is.
	position int
	time     time.Time
	// before and after are the object around a creation or an update.
	before, after manifest
}

// changes lists every effect in the estate's audit log. It leaves out only:
//   - dry runs, requests that were refused, and Events;
//   - writes to a status subresource;
//   - updates that change nothing but the fields in bookkeeping, or drop an empty syncPolicy, as the controller does;
//   - updates to an object that is being deleted, which take off its finalizers.
func (e *estate) changes() (changes []change) {
	e.Helper()
	writes, err := e.log.Writes()
	e.check(err)
	versions := map[objectID][]objectVersion{}
	for position, write := range writes {
		id := objectID{write.Object.Resource, write.Object.Namespace, write.Object.Name}
		made := change{objectID: id, position: position, byController: byController(write), time: write.Time}
		switch {
		case write.Verb == "delete":
			made.verb = "delete"
			changes = append(changes, made)
		case write.Object.Subresource == "" || write.Object.Subresource == "scale":
			number, _ := strconv.Atoi(fmt.Sprint(manifest(write.Result).get("metadata", "resourceVersion")))
			versions[id] = append(versions[id], objectVersion{number, write, made})
		}
	}
	for _, history := range versions {
		changes = append(changes, changesIn(history)...)
	}
	slices.SortFunc(changes, func(a, b change) int { return a.position - b.position })
	return changes
}

func byController(write lab.Write) bool {
	return write.User.Name == "argocd" ||
		(write.Object.Resource == "applications" && strings.HasPrefix(write.UserAgent, "kube-controller-manager"))
}

// objectVersion is an object as one write left it.
type objectVersion struct {
	resourceVersion int
	lab.Write
	change change
}

// changesIn goes by resourceVersion, because writes that overlap may be logged in either order.
func changesIn(history []objectVersion) (changes []change) {
	slices.SortStableFunc(history, func(a, b objectVersion) int {
		return cmp.Compare(a.resourceVersion, b.resourceVersion)
	})
	before := manifest{}
	for _, v := range history {
		after := withoutBookkeeping(v.Result)
		if v.Object.Subresource == "scale" {
			after = runtime.DeepCopyJSON(before)
			after.set(manifest(v.Result).get("spec", "replicas"), "spec", "replicas")
		}
		v.change.before, v.change.after = before, after
		switch paths := differingPaths("", map[string]any(before), map[string]any(after)); {
		case v.Response.Code == http.StatusCreated:
			v.change.verb = "create"
			changes = append(changes, v.change)
		case len(paths) > 0 && after.get("metadata", "deletionTimestamp") == nil:
			v.change.verb, v.change.paths = "update", paths
			changes = append(changes, v.change)
		}
		before = after
	}
	return changes
}

// bookkeeping is what the API server, kubectl and the controllers note on an object for their own use.
var bookkeeping = [][]string{
	{"status"}, {"operation"}, {"metadata", "resourceVersion"}, {"metadata", "generation"},
	{"metadata", "managedFields"},
	{"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"},
	{"metadata", "annotations", "deployment.kubernetes.io/revision"},
	{"metadata", "annotations", refreshAnnotation},
	{"metadata", "annotations", "argocd.argoproj.io/hydrate"},
	{"metadata", "annotations", "argocd.argoproj.io/application-set-refresh"},
}

func withoutBookkeeping(object map[string]any) manifest {
	bare := manifest(runtime.DeepCopyJSON(object))
	for _, path := range bookkeeping {
		bare.remove(path...)
	}
	if policy, _ := bare.get("spec", "syncPolicy").(map[string]any); len(policy) == 0 {
		bare.remove("spec", "syncPolicy")
	}
	if bare.get("metadata", "annotations") == nil {
		bare.set(manifest{}, "metadata", "annotations")
	}
	return bare
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func differingPaths(path string, before, after any) (paths []string) {
	old, wasMap := before.(map[string]any)
	now, isMap := after.(map[string]any)
	if !wasMap || !isMap {
		if reflect.DeepEqual(before, after) {
			return nil
		}
		return []string{path}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		paths = append(paths, differingPaths(path+"/"+pointerEscapes.Replace(name), old[name], now[name])...)
	}
	return paths
}
