package argocdserver

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// Version returns the release of Argo CD.
func (c *Client) Version(ctx context.Context) (argocd.Version, error) {
	var answer struct{ Version string }
	// With a token, a new server first runs helm and kustomize for their versions.
	err := c.send(ctx, call{path: "version"}, "", decoder(&answer))
	if err != nil {
		return argocd.Version{}, err
	}
	return argocd.ParseVersion(answer.Version)
}

// User returns the name that the login has in Argo CD.
func (c *Client) User(ctx context.Context) (string, error) {
	var answer struct{ Username string }
	err := c.get(ctx, call{path: "v1/session/userinfo"}, &answer)
	return answer.Username, err
}

// SeesAll returns nil if the login may get every object of a sort, such as "applications". A list leaves the others
// out without a word.
func (c *Client) SeesAll(ctx context.Context, resource string) error {
	every := phrase.Pick(strings.HasPrefix(resource, "application"), "*/*", "*")
	permission := resource + ", get, " + every
	var answer struct{ Value string }
	err := c.get(ctx, call{path: "v1/account/can-i/" + resource + "/get/" + every, takes: permission}, &answer)
	if err == nil && answer.Value != "yes" {
		return Forbidden(permission)
	}
	return err
}

// Project returns the JSON of an AppProject.
func (c *Client) Project(ctx context.Context, name string) ([]byte, error) {
	var project json.RawMessage
	err := c.get(ctx, call{path: "v1/projects/" + name, takes: "projects, get, " + name}, &project)
	return withKind("AppProject", project), err
}

// Projects hands the JSON of those that the login may see to visit, from several goroutines.
func (c *Client) Projects(ctx context.Context, visit func(item []byte) error) error {
	return c.list(ctx, call{path: "v1/projects", takes: "projects, get"}, "AppProject", visit)
}

// Cluster is a destination, as the application controller last saw it.
type Cluster struct {
	Name, Server, Project string
	Labels, Annotations   map[string]string
	Info                  struct {
		ServerVersion string
		// APIVersions has "apps/v1" and "apps/v1/Deployment".
		APIVersions []string
	}
}

// Clusters returns those that the login may see, or with a server that one alone.
func (c *Client) Clusters(ctx context.Context, server string) ([]Cluster, error) {
	var answer struct{ Items []Cluster }
	err := c.get(ctx, call{path: "v1/clusters", query: url.Values{"server": {server}}, takes: "clusters, get"}, &answer)
	return answer.Items, err
}
