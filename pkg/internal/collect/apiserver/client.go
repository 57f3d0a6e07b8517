// Package apiserver reads from one Kubernetes API server. It can send a GET and open a port-forward,
// and nothing else.
package apiserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
)

// retries is how often a request that the server turns away with Retry-After is sent again.
const retries = 2

// Client is safe for concurrent use, and bounds the requests in flight. It lasts for one question:
// it remembers its answers, and all its work ends with the context that it was made with.
type Client struct {
	ctx       context.Context
	config    *rest.Config
	rest      *rest.RESTClient
	objects   Memo[Ref, []byte]
	documents Memo[schema.GroupVersion, []byte]
	// pages stores a func() map[string][]byte for each collection that Prefetch lists.
	pages sync.Map
	// upgradable is for port-forwards, and prepared is done once PrepareForward has connected it.
	upgradable http.RoundTripper
	prepared   sync.Once
}

// NewClient makes no request.
func NewClient(ctx context.Context, config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	timeout := config.Timeout
	// The transport limits requests in time and in number, so client-go's own limits are off.
	config.Timeout = 0
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	config.UserAgent = "kubectl-argo-why"
	base, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	client, err := rest.UnversionedRESTClientForConfigAndClient(config,
		&http.Client{Transport: newTransport(ctx, base, server, timeout)})
	if err != nil {
		return nil, err
	}
	upgradable, err := newUpgradable(config)
	if err != nil {
		return nil, err
	}
	return &Client{ctx: ctx, config: config, rest: client, upgradable: upgradable}, nil
}

// Host is the server's URL.
func (c *Client) Host() string { return c.config.Host }

// Ref addresses an object or, without a name, a collection.
type Ref struct{ Group, Version, Resource, Namespace, Name string }

// RefTo addresses objects of a kind.
func RefTo(kind kinds.Kind, namespace, name string) Ref {
	if !kind.Namespaced {
		namespace = ""
	}
	return Ref{Group: kind.Group, Version: kind.Version, Resource: kind.Plural, Namespace: namespace, Name: name}
}

// Core addresses objects of the core group.
func Core(resource, namespace, name string) Ref {
	return Ref{Version: "v1", Resource: resource, Namespace: namespace, Name: name}
}

func groupPath(group, version string) string {
	if group == "" {
		return "/api/" + version
	}
	return "/apis/" + group + "/" + version
}

func (c *Client) request(ref Ref) *rest.Request {
	request := c.rest.Get().AbsPath(groupPath(ref.Group, ref.Version)).
		NamespaceIfScoped(ref.Namespace, ref.Namespace != "").Resource(ref.Resource).MaxRetries(retries)
	if ref.Name != "" {
		request = request.Name(ref.Name)
	}
	return request
}

func (c *Client) read(request *rest.Request) ([]byte, error) {
	body, err := request.Stream(c.ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

// Get decodes one object. Only the first call for an object sends a request.
func (c *Client) Get(ref Ref, into any) error {
	data, err := c.fetch(ref)
	return decode(ref, data, err, into)
}

// GetAgain is Get with a new request.
func (c *Client) GetAgain(ref Ref, into any) error {
	data, err := c.read(c.request(ref))
	return decode(ref, data, err, into)
}

func (c *Client) fetch(ref Ref) ([]byte, error) {
	return c.objects.Do(ref, func() ([]byte, error) {
		if ref.Name == "" {
			return nil, errors.New("the name is empty")
		}
		if item := c.prefetched(ref); item != nil {
			return item, nil
		}
		return c.read(c.request(ref))
	})
}

func decode(ref Ref, data []byte, err error, into any) error {
	if err == nil {
		err = Decode(data, into)
	}
	return explain(err, "get", ref)
}

// Decode reads JSON as Kubernetes does. A type that decodes itself is spared two scans of the text.
func Decode(data []byte, into any) error {
	if self, ok := into.(json.Unmarshaler); ok {
		return self.UnmarshalJSON(data)
	}
	return kjson.Unmarshal(data, into)
}

// Query narrows a list.
type Query struct {
	Labels, Fields string
	// MetadataOnly spares the server and the network the rest of each object.
	MetadataOnly bool
}

// List hands each item's JSON to visit, from several goroutines, while the list is still arriving.
// It is served from the API server's watch cache, which spares etcd.
func (c *Client) List(ref Ref, query Query, visit func(item []byte) error) error {
	request := c.request(ref).Param("resourceVersion", "0")
	if query.Labels != "" {
		request = request.Param("labelSelector", query.Labels)
	}
	if query.Fields != "" {
		request = request.Param("fieldSelector", query.Fields)
	}
	if query.MetadataOnly {
		request = request.SetHeader("Accept",
			"application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
	}
	body, err := request.Stream(c.ctx)
	if err != nil {
		return explain(err, "list", ref)
	}
	defer body.Close()
	return explain(VisitItems(body, visit), "list", ref)
}

// Schema returns a kind's OpenAPI schema, which every authenticated user may read.
func (c *Client) Schema(gvk schema.GroupVersionKind) (*kinds.Schema, error) {
	document, err := c.documents.Do(gvk.GroupVersion(), func() ([]byte, error) {
		return c.read(c.rest.Get().AbsPath("/openapi/v3", groupPath(gvk.Group, gvk.Version)).
			SetHeader("Accept", "application/json").MaxRetries(retries))
	})
	var found *kinds.Schema
	if err == nil {
		found, err = kinds.SchemaIn(document, gvk)
	}
	if err == nil && found == nil {
		err = fmt.Errorf("the OpenAPI document of %s does not describe it", gvk.GroupVersion())
	}
	return found, explain(err, "get", Ref{Resource: "/openapi/v3"})
}

// SameServer compares two API server URLs.
func SameServer(a, b string) bool {
	plain := func(url string) string {
		return strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(strings.TrimRight(url, "/")), "https://"), ":443")
	}
	return plain(a) == plain(b)
}
