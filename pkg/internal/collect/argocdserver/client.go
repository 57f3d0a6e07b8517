// Package argocdserver reads from argocd-server's REST API, which passes wherever gRPC-Web does and keeps the
// fields of every release. It sends only GET requests there.
package argocdserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

const (
	maxAnswer = 256 << 20
	// A login often names a server that is out of reach, behind a VPN, and that must cost little.
	connectTimeout = 3 * time.Second
	requestTimeout = time.Minute
)

// Way says how requests travel.
type Way struct {
	// Timeout limits each request. Zero takes the default.
	Timeout time.Duration
	// Tunnel connects to the server of a login with a port-forward.
	Tunnel func() (net.Conn, error)
	// Log, if set, gets a line for each request.
	Log func(line string)
}

// Client is safe for concurrent use, and bounds the requests in flight.
type Client struct {
	login   Login
	base    *url.URL
	http    *http.Client
	timeout time.Duration
	slots   chan struct{}

	renewing sync.Mutex
	// renewFailure keeps a refresh token that was refused from being sent again.
	renewFailure error
	token        oauth2.Token
}

// NewClient makes no request.
func NewClient(login Login, way Way) (*Client, error) {
	config, err := login.tlsConfig()
	if err != nil {
		return nil, err
	}
	scheme := phrase.Pick(login.PlainText, "http://", "https://")
	base, err := url.Parse(scheme + strings.TrimPrefix(login.Server, scheme))
	if err != nil || base.User != nil || strings.HasPrefix(base.Path, "//") {
		return nil, fmt.Errorf("the argocd server %q is not a host and port", redact.Text(login.Server))
	}
	patience := cmp.Or(way.Timeout, connectTimeout)
	dialer := net.Dialer{Timeout: patience}
	transport := &http.Transport{
		TLSClientConfig: config, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: apiserver.InFlight,
		TLSHandshakeTimeout: patience,
		Proxy: func(request *http.Request) (*url.URL, error) {
			// A proxy can only tunnel TLS. It would see the token of a plain request.
			if request.URL.Scheme != "https" || request.URL.Host == forwarded {
				return nil, nil
			}
			return http.ProxyFromEnvironment(request)
		},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if host, _, _ := net.SplitHostPort(address); host == forwarded {
				return way.Tunnel()
			}
			return dialer.DialContext(ctx, network, address)
		},
	}
	stayPut := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{
		login: login, base: base.JoinPath(login.RootPath), timeout: cmp.Or(way.Timeout, requestTimeout),
		http: &http.Client{
			Transport: withHeaders{apiserver.Logged(transport, way.Log), base.Host,
				login.Headers}, CheckRedirect: stayPut,
		},
		slots: make(chan struct{}, apiserver.InFlight),
		token: oauth2.Token{AccessToken: login.Token, RefreshToken: login.RefreshToken},
	}, nil
}

// withHeaders adds a login's headers to the requests for its server, and to no others.
type withHeaders struct {
	base    http.RoundTripper
	host    string
	headers []string
}

func (w withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "kubectl-argo-why")
	for _, header := range w.headers {
		if name, value, _ := strings.Cut(header, ":"); request.URL.Host == w.host {
			request.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return w.base.RoundTrip(request)
}

// Host is the server's name and port.
func (c *Client) Host() string { return c.base.Host }

// Words make the argocd command reach the same server.
func (c *Client) Words() []string { return c.login.Words }

// Anonymous reports whether the login has no token.
func (c *Client) Anonymous() bool { return c.login.Token == "" }

// call is one request.
type call struct {
	path  string
	query url.Values
	// takes is the permission, as a policy of Argo CD's RBAC has it.
	takes string
	// stream has no end, and so neither a time limit nor a slot.
	stream bool
}

// do hands the body of a successful answer to read.
func (c *Client) do(ctx context.Context, to call, read func(io.Reader) error) error {
	token, err := c.validToken(ctx)
	if err != nil {
		return err
	}
	return c.send(ctx, to, token, read)
}

func (c *Client) send(ctx context.Context, to call, token string, read func(io.Reader) error) error {
	if !to.stream {
		c.slots <- struct{}{}
		defer func() { <-c.slots }()
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.timeout, apiserver.Timeout(c.timeout))
		defer cancel()
	}
	address := c.base.JoinPath("api", to.path)
	address.RawQuery = to.query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	if to.stream {
		// this form has a heartbeat, which keeps proxies from hanging up
		request.Header.Set("Accept", "text/event-stream")
	}
	if token != "" {
		// A proxy in front may claim the Authorization header, and argocd-server also takes cookies.
		if c.claimsAuthorization() {
			request.Header.Set("Cookie", "argocd.token="+token)
		} else {
			request.Header.Set("Authorization", "Bearer "+token)
		}
	}
	response, err := c.http.Do(request)
	if err != nil {
		return Unreachable{c.failure(apiserver.Plain(cmp.Or(context.Cause(ctx), err)))}
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return c.refusal(response, to, token)
	}
	if err := read(response.Body); err != nil {
		return c.failure(apiserver.Plain(cmp.Or(context.Cause(ctx), err)))
	}
	return nil
}

func (c *Client) claimsAuthorization() bool {
	return slices.ContainsFunc(c.login.Headers, func(header string) bool {
		name, _, _ := strings.Cut(header, ":")
		return strings.EqualFold(strings.TrimSpace(name), "Authorization")
	})
}

func (c *Client) get(ctx context.Context, to call, into any) error {
	return c.do(ctx, to, decoder(into))
}

func decoder(into any) func(io.Reader) error {
	return func(body io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(body, maxAnswer))
		if err == nil && json.Unmarshal(redact.URLs(data), into) != nil {
			return errNotTheAPI
		}
		return err
	}
}
