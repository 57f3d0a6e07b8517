// Package argocdserver reads the application controller's comparisons through argocd-server.
package argocdserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

const (
	maxAnswer = 256 << 20
	// A login often names a server that is out of reach, behind a VPN, and that must cost little.
	firstTimeout   = 3 * time.Second
	requestTimeout = 30 * time.Second
)

// Client is safe for concurrent use.
type Client struct {
	login   Login
	base    *url.URL
	http    *http.Client
	timeout time.Duration
	// down is the failure that ended the first request to get no answer.
	down atomic.Pointer[error]
}

// NewClient makes no request. A zero timeout takes the defaults.
func NewClient(login Login, timeout time.Duration) (*Client, error) {
	config, err := login.tlsConfig()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		TLSClientConfig: config, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: apiserver.InFlight,
	}
	scheme := "http://"
	if !login.PlainText {
		// A proxy can only tunnel TLS. It would see the token of a plain request.
		scheme, transport.Proxy = "https://", http.ProxyFromEnvironment
	}
	base, err := url.Parse(scheme + strings.TrimPrefix(login.Server, scheme))
	if err != nil || base.User != nil || strings.HasPrefix(base.Path, "//") {
		return nil, fmt.Errorf("the argocd server %q is not a host and port", redact.Text(login.Server))
	}
	stayPut := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{
		login: login, base: base.JoinPath(login.RootPath, "api/v1/applications"), timeout: timeout,
		http: &http.Client{Transport: transport, CheckRedirect: stayPut},
	}, nil
}

// Comparison returns the JSON list of an Application's compared objects. Nothing ties a login to a
// kubeconfig, so it first makes sure that the server means the same Application.
func (c *Client) Comparison(ctx context.Context, app *argocd.Application) ([]byte, error) {
	var theirs struct{ Metadata struct{ UID string } }
	if err := c.get(ctx, app.Key, "", firstTimeout, &theirs); err != nil {
		return nil, err
	}
	if theirs.Metadata.UID != app.Doc.Text("metadata", "uid") {
		return nil, c.failure(errors.New("it belongs to another cluster, where an Application has the same name"))
	}
	answer := struct{ Items json.RawMessage }{json.RawMessage("[]")}
	err := c.get(ctx, app.Key, "managed-resources", requestTimeout, &answer)
	return answer.Items, err
}

// Tree returns the JSON of an Application's objects with their health.
func (c *Client) Tree(ctx context.Context, app object.Key) ([]byte, error) {
	var tree json.RawMessage
	err := c.get(ctx, app, "resource-tree", requestTimeout, &tree)
	return tree, err
}

func (c *Client) failure(err error) error {
	return fmt.Errorf("argocd-server at %s: %w", c.base.Host, err)
}

func (c *Client) get(ctx context.Context, app object.Key, part string, limit time.Duration, into any) error {
	if down := c.down.Load(); down != nil {
		return *down
	}
	limit = cmp.Or(c.timeout, limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, apiserver.Timeout(limit))
	defer cancel()
	address := c.base.JoinPath(app.Name, part)
	address.RawQuery = url.Values{"appNamespace": {app.Namespace}}.Encode()
	status, data, err := c.send(ctx, address.String())
	if err != nil {
		err = c.failure(apiserver.Plain(cmp.Or(context.Cause(ctx), err)))
		c.down.Store(&err)
		return err
	}
	switch {
	case status == http.StatusUnauthorized:
		err = errors.New("it rejected the token; run argocd login again")
	case status == http.StatusForbidden || status == http.StatusNotFound:
		err = errors.New(
			"it does not know the Application, or the login lacks the Argo CD permission `applications, get`")
	case status != http.StatusOK:
		var refusal struct{ Message string }
		_ = json.Unmarshal(data, &refusal) // a proxy's page has no message
		message := phrase.Clip(strings.ReplaceAll(refusal.Message, c.login.Token, redact.Mask), 200)
		err = errors.New(strings.TrimSuffix(fmt.Sprintf("it answered %d %s: %s", status, http.StatusText(status),
			message), ": "))
	case json.Unmarshal(data, into) != nil:
		err = errors.New("its answer is not the JSON of Argo CD's API")
	default:
		return nil
	}
	return c.failure(err)
}

func (c *Client) send(ctx context.Context, address string) (status int, data []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, nil, err
	}
	for _, header := range c.login.Headers {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	// A proxy in front may claim the Authorization header, and argocd-server also takes a cookie.
	if request.Header.Get("Authorization") == "" {
		request.Header.Set("Authorization", "Bearer "+c.login.Token)
	} else {
		request.AddCookie(&http.Cookie{Name: "argocd.token", Value: c.login.Token})
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	data, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return response.StatusCode, redact.URLs(data), err
}
