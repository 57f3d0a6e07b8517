package collect

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Select points a saved snapshot at other targets, or returns it as it is when the request has none.
// namespace is the value of -n, and may be empty.
func Select(s *snapshot.Snapshot, namespace string, request Request) (*snapshot.Snapshot, error) {
	if len(request.Targets) == 0 && !request.AllNamespaces && request.Selector == "" {
		return s, nil
	}
	targets, err := resolver{directory: saved{snapshot.NewIndex(s)}, namespace: namespace, given: namespace != ""}.
		targets(request)
	if err != nil {
		return nil, fmt.Errorf("in the snapshot, %w", err)
	}
	selected := *s
	selected.Targets = targets
	return &selected, nil
}

// saved is the directory of a snapshot.
type saved struct{ *snapshot.Index }

func (s saved) exists(key object.Key) error {
	if s.Doc(key) == nil {
		return apiserver.ErrNotFound
	}
	return nil
}

func (s saved) keys(kind, namespace string, test func(object.Key) bool) (keys []object.Key) {
	for _, app := range s.Snapshot.Apps {
		keys = append(keys, app.Key)
	}
	for _, set := range s.Snapshot.Sets {
		keys = append(keys, set.Key)
	}
	slices.SortFunc(keys, object.Key.Compare)
	return slices.DeleteFunc(keys, func(key object.Key) bool {
		return key.Kind != kind || (namespace != "" && key.Namespace != namespace) || !test(key)
	})
}

func (s saved) search(kind, name string) ([]object.Key, error) {
	return s.keys(kind, "", func(key object.Key) bool { return key.Name == name }), nil
}

func (s saved) names(kind, namespace string) (names []string) {
	for _, key := range s.keys(kind, namespace, func(object.Key) bool { return true }) {
		names = append(names, key.Name)
	}
	return names
}

func (s saved) applications(namespace string, selector labels.Selector) ([]object.Key, error) {
	return s.keys(argocd.KindApplication, namespace, func(key object.Key) bool {
		return selector.Matches(labels.Set(s.Doc(key).Unstructured().GetLabels()))
	}), nil
}

func (s saved) kinds() kinds.Catalog {
	catalog := s.Hub().Catalog
	for _, cluster := range s.Snapshot.Clusters[1:] {
		catalog = catalog.With(cluster.Catalog.Kinds...)
	}
	return catalog.With(kinds.BuiltIn().Kinds...)
}

// locate knows the objects that Applications list, and those that the snapshot was taken for.
func (s saved) locate(kind kinds.Kind, namespace, name string) (snapshot.Target, error) {
	var found []snapshot.Target
	var names []string
	consider := func(target snapshot.Target) {
		key := target.Via[len(target.Via)-1]
		if key.GroupKind() == kind.GroupKind() && (namespace == "" || key.Namespace == namespace) {
			if names = append(names, key.Name); key.Name == name {
				found = append(found, target)
			}
		}
	}
	for _, target := range s.Snapshot.Targets {
		for i := range target.Via {
			consider(snapshot.Target{Owner: target.Owner, Via: target.Via[:i+1], Unmanaged: target.Unmanaged})
		}
	}
	// Those whose objects were read come first.
	for _, read := range []bool{true, false} {
		for _, app := range s.Snapshot.Apps {
			for _, r := range app.Status.Resources {
				if read == (len(app.Resources) > 0) {
					consider(snapshot.Target{Owner: app.Key, Via: []object.Key{r.Key}})
				}
			}
		}
	}
	if len(found) == 0 {
		key := object.Key{Kind: kind.Kind, Namespace: namespace, Name: name}
		return snapshot.Target{}, missing("there is no " + key.String() + suggestion(name, names))
	}
	var namespaces []string
	for _, target := range found {
		namespaces = append(namespaces, target.Via[len(target.Via)-1].Namespace)
	}
	if namespaces = distinct(namespaces...); len(namespaces) > 1 {
		return snapshot.Target{}, inSeveral(kind.Kind, name, namespaces)
	}
	return found[0], nil
}
