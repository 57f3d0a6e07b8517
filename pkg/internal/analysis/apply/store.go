package apply

import (
	"encoding/base64"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

var resourceVersion, uid = object.At("metadata", "resourceVersion"), object.At("metadata", "uid")

// store returns what the API server keeps of an object that reaches it whole, or its refusal.
// Mirrors Store.Update in k8s.io/apiserver/pkg/registry/generic/registry/store.go.
func (r Request) store(sent object.Object) (object.Object, error) {
	stored, err := kinds.Decode(sent, r.Schema)
	if err != nil {
		return nil, wrongType(sent)
	}
	if refusal := r.conflict(stored); refusal != nil {
		return nil, refusal
	}
	stored = r.withNewerFields(sent, stored)
	foldStringData(stored)
	r.keepServerFields(stored)
	if refusal := r.validate(stored); refusal != nil {
		return nil, refusal
	}
	return stored, nil
}

func (r Request) conflict(stored object.Object) *Refusal {
	if r.Live == nil {
		return nil
	}
	for _, path := range []object.Path{resourceVersion, uid} {
		if stored.Has(path) && !stored.ValueAt(path).Equal(r.Live.ValueAt(path)) {
			return &Refusal{Reason: ServerOwned, Path: path}
		}
	}
	if r.Live.Has(resourceVersion) && !stored.Has(resourceVersion) && needsResourceVersion(stored.GVK()) {
		return &Refusal{Reason: StaleLastApplied, Path: resourceVersion}
	}
	return nil
}

// needsResourceVersion is the opposite of a kind's AllowUnconditionalUpdate.
func needsResourceVersion(gvk schema.GroupVersionKind) bool {
	return !kinds.IsBuiltIn(gvk) ||
		slices.Contains([]string{"policy", "admissionregistration.k8s.io", "node.k8s.io"}, gvk.Group)
}

// withNewerFields puts back what the Go types here lack and the cluster, being newer, has shown that it keeps.
func (r Request) withNewerFields(sent, stored object.Object) object.Object {
	if r.Live == nil || !kinds.HasGoType(sent.GVK()) {
		return stored
	}
	for _, lost := range object.Diff(r.Live, kinds.Stored(r.Live, nil)) {
		if value := sent.ValueAt(lost.Path); !lost.Right.Present && value.Present {
			if kept, err := stored.Apply(object.Become(lost.Path, value)); err == nil {
				stored = kept
			}
		}
	}
	return stored
}

func foldStringData(stored object.Object) {
	if !stored.Key().IsSecret() || stored["stringData"] == nil {
		return
	}
	data := object.Object{}
	maps.Copy(data, stored.Map("data"))
	for name := range stored.Map("stringData") {
		data[name] = base64.StdEncoding.EncodeToString([]byte(stored.Text("stringData", name)))
	}
	stored["data"] = map[string]any(data)
	delete(stored, "stringData")
}

// keepServerFields carries over what a write cannot change, and what the server allocated.
func (r Request) keepServerFields(stored object.Object) {
	metadata := stored.Map("metadata")
	for _, name := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "selfLink",
		"deletionTimestamp"} {
		carry(metadata, r.Live.Map("metadata"), name)
	}
	if metadata["managedFields"] == nil {
		carry(metadata, r.Live.Map("metadata"), "managedFields")
	}
	if stored["status"] == nil || kinds.HasGoType(stored.GVK()) || r.hasStatusSubresource() {
		carry(stored, r.Live, "status")
	}
	switch kind := stored.Key().GroupKind().String(); {
	case r.Live == nil:
	case kind == "Namespace":
		carry(stored, r.Live, "spec")
	case kind == "Service":
		keepAllocations(stored.Map("spec"), r.Live.Map("spec"))
	case kind == "DaemonSet.apps" && r.Live.Annotation(templateGeneration) != "":
		annotations := object.Object{templateGeneration: r.Live.Annotation(templateGeneration)}
		maps.Copy(annotations, metadata.Map("annotations"))
		metadata["annotations"] = map[string]any(annotations)
	}
}

const templateGeneration = "deprecated.daemonset.template.generation"

func (r Request) hasStatusSubresource() bool {
	return slices.ContainsFunc(r.Live.List("metadata", "managedFields"), func(entry any) bool {
		return object.Identifies(map[string]any{"subresource": "status"}, entry)
	})
}

// carry gives a key the value that it has in from, or removes it.
func carry(to, from object.Object, name string) {
	if delete(to, name); from[name] != nil {
		to[name] = from[name]
	}
}

// keepAllocations keeps a Service's addresses and ports while its type needs them, and drops them otherwise.
// Mirrors patchAllocatedValues and dropTypeDependentFields in k8s.io/kubernetes/pkg/registry/core/service.
func keepAllocations(spec, old object.Object) {
	settle := func(to, from object.Object, needed bool, names ...string) {
		for _, name := range names {
			if needed && to[name] == nil {
				carry(to, from, name)
			} else if !needed && object.Equal(to[name], from[name]) {
				delete(to, name)
			}
		}
	}
	balanced := spec["type"] == "LoadBalancer"
	onNodes := balanced || spec["type"] == "NodePort"
	settle(spec, old, spec["type"] != "ExternalName", "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy",
		"internalTrafficPolicy")
	settle(spec, old, balanced && spec["externalTrafficPolicy"] == "Local", "healthCheckNodePort")
	settle(spec, old, balanced, "allocateLoadBalancerNodePorts")
	settle(spec, old, onNodes || spec["externalIPs"] != nil, "externalTrafficPolicy")
	for _, item := range spec.List("ports") {
		port, _ := item.(map[string]any)
		for _, oldItem := range old.List("ports") {
			if was, _ := oldItem.(map[string]any); was["name"] == port["name"] {
				settle(port, was, onNodes, "nodePort")
			}
		}
	}
}
