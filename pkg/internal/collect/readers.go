package collect

import (
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
)

// reader gets and lists objects: from an API server, or through a login.
type reader interface {
	// Get may answer from memory, and GetAgain never does.
	Get(ref apiserver.Ref, into any) error
	GetAgain(ref apiserver.Ref, into any) error
	List(ref apiserver.Ref, query apiserver.Query, visit func(item []byte) error) error
	// Prefetch is a hint that Get will be called.
	Prefetch(kind string, refs ...apiserver.Ref)
}

// clusterReader also describes its cluster.
type clusterReader interface {
	reader
	Host() string
	Version() (string, error)
	Schema(gvk schema.GroupVersionKind) (*kinds.Schema, error)
}

// absent reports whether an error proves that there is no such object.
func absent(err error) bool {
	return errors.Is(err, apiserver.ErrNotFound) || errors.Is(err, apiserver.ErrNotServed)
}

// listAs decodes a list's items, in no particular order. With errOutsideTrees, it has some of them.
func listAs[T any](client reader, ref apiserver.Ref, query apiserver.Query) (items []T, err error) {
	var mu sync.Mutex
	err = client.List(ref, query, func(data []byte) error {
		var item T
		err := apiserver.Decode(data, &item)
		mu.Lock()
		defer mu.Unlock()
		items = append(items, item)
		return err
	})
	if err != nil && !errors.Is(err, errOutsideTrees) {
		return nil, err
	}
	return items, err
}

// listMetadata lists only which objects there are.
func listMetadata(client reader, ref apiserver.Ref, fields string) ([]metav1.PartialObjectMetadata, error) {
	return listAs[metav1.PartialObjectMetadata](client, ref, apiserver.Query{Fields: fields, MetadataOnly: true})
}
