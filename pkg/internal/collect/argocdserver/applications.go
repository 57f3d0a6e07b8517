package argocdserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/url"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// firstTimeout is what a login that is only one of several ways may cost.
const firstTimeout = 3 * time.Second

// Filter narrows a list. An empty field leaves it open.
type Filter struct {
	Namespace, Name, Selector string
	// NamesOnly spares the server and the network the rest of each Application.
	NamesOnly bool
}

func (f Filter) query() url.Values {
	query := url.Values{}
	for name, value := range map[string]string{"appNamespace": f.Namespace, "name": f.Name, "selector": f.Selector} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if f.NamesOnly {
		query.Set("fields", "items.metadata.name,items.metadata.namespace")
	}
	return query
}

// Applications hands the JSON of those that the login may see to visit, from several goroutines. A list is also the
// way to get one: the other fails when the project is gone.
func (c *Client) Applications(ctx context.Context, filter Filter, visit func(item []byte) error) error {
	return c.list(ctx, call{path: "v1/applications", query: filter.query(), takes: "applications, get"},
		argocd.KindApplication, visit)
}

// ApplicationSets does the same for the sets of a namespace, or of all.
func (c *Client) ApplicationSets(ctx context.Context, namespace string, visit func(item []byte) error) error {
	return c.list(ctx, call{
		path: "v1/applicationsets", query: url.Values{"appsetNamespace": {namespace}}, takes: "applicationsets, get",
	}, argocd.KindApplicationSet, visit)
}

func (c *Client) list(ctx context.Context, to call, kind string, visit func(item []byte) error) error {
	return c.do(ctx, to, func(body io.Reader) error {
		err := apiserver.VisitItems(body, func(item []byte) error { return visit(withKind(kind, item)) })
		if errors.Is(err, apiserver.ErrNotAList) {
			return errNotTheAPI
		}
		return err
	})
}

// ApplicationSet returns the JSON of one.
func (c *Client) ApplicationSet(ctx context.Context, namespace, name string) ([]byte, error) {
	var set json.RawMessage
	err := c.get(ctx, call{
		path: "v1/applicationsets/" + name, query: url.Values{"appsetNamespace": {namespace}},
		takes: "applicationsets, get",
	}, &set)
	return withKind(argocd.KindApplicationSet, set), err
}

// withKind adds what gRPC drops.
func withKind(kind string, item []byte) []byte {
	rest, isObject := bytes.CutPrefix(bytes.TrimSpace(item), []byte(`{"`))
	if !isObject {
		return item
	}
	return append([]byte(`{"apiVersion":"`+argocd.Group+`/v1alpha1","kind":"`+kind+`","`), rest...)
}

func about(app object.Key, part string) call {
	return call{
		path: path.Join("v1/applications", app.Name, part), query: url.Values{"appNamespace": {app.Namespace}},
		takes: "applications, get",
	}
}

// SameApplication makes sure that the server means the Application that a kubeconfig has: nothing ties the two.
func (c *Client) SameApplication(ctx context.Context, app *argocd.Application) error {
	if c.timeout == requestTimeout {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, firstTimeout, apiserver.Timeout(firstTimeout))
		defer cancel()
	}
	var theirs struct{ Metadata struct{ UID string } }
	switch err := c.get(ctx, about(app.Key, ""), &theirs); {
	case errors.Is(err, apiserver.ErrForbidden) || errors.Is(err, apiserver.ErrNotFound):
		return c.failure(errors.New(
			"it does not know the Application, or the login lacks the Argo CD permission `applications, get`"))
	case err != nil:
		return err
	case theirs.Metadata.UID != app.Doc.Text("metadata", "uid"):
		return c.failure(errors.New("it belongs to another cluster, where an Application has the same name"))
	}
	return nil
}

// Comparison returns the JSON list of an Application's compared objects.
func (c *Client) Comparison(ctx context.Context, app object.Key) ([]byte, error) {
	answer := struct{ Items json.RawMessage }{json.RawMessage("[]")}
	err := c.get(ctx, about(app, "managed-resources"), &answer)
	return answer.Items, err
}

// Tree returns the JSON of an Application's objects with their health.
func (c *Client) Tree(ctx context.Context, app object.Key) ([]byte, error) {
	var tree json.RawMessage
	err := c.get(ctx, about(app, "resource-tree"), &tree)
	return tree, err
}

// Live returns the JSON of an object in an Application's tree, as it is now.
func (c *Client) Live(ctx context.Context, app, key object.Key, version string) ([]byte, error) {
	to := about(app, "resource")
	maps.Copy(to.query, url.Values{
		"group": {key.Group}, "version": {version}, "kind": {key.Kind}, "namespace": {key.Namespace},
		"resourceName": {key.Name},
	})
	var answer struct{ Manifest string }
	err := c.get(ctx, to, &answer)
	return []byte(answer.Manifest), err
}

// Events returns those of an object in an Application's tree.
func (c *Client) Events(ctx context.Context, app, key object.Key, uid string) ([]corev1.Event, error) {
	to := about(app, "events")
	maps.Copy(to.query,
		url.Values{"resourceNamespace": {key.Namespace}, "resourceName": {key.Name}, "resourceUID": {uid}})
	var answer struct{ Items []corev1.Event }
	err := c.get(ctx, to, &answer)
	return answer.Items, err
}
