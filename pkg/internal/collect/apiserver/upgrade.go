package apiserver

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/apimachinery/pkg/util/httpstream/spdy"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
)

// pingPeriod keeps an idle port-forward open through proxies, as kubectl does.
const pingPeriod = 5 * time.Second

// newUpgradable returns a transport whose connections can become port-forwards, which those of HTTP/2 cannot.
func newUpgradable(config *rest.Config) (http.RoundTripper, error) {
	config = rest.CopyConfig(config)
	config.NextProtos = []string{"http/1.1"}
	return rest.TransportFor(config)
}

// PrepareForward opens the connection that the first Forward will use. That saves it the two round trips of TCP's and
// TLS's handshakes, for a caller that has yet to find the pod.
func (c *Client) PrepareForward() {
	go c.prepared.Do(func() { answers(c.ctx, c.upgradable, c.rest.Get().AbsPath("/version").URL()) })
}

// upgrade tries SPDY, which every API server speaks, then WebSocket, which more proxies let through.
func (c *Client) upgrade(pod Ref) (httpstream.Connection, error) {
	url := c.request(pod).SubResource("portforward").URL()
	session, err := c.upgradeToSPDY(url.String())
	if err == nil || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		return session, err
	}
	if dialer, invalid := portforward.NewSPDYOverWebsocketDialer(url, c.config); invalid == nil {
		if session, _, refused := dialer.Dial(portforward.PortForwardProtocolV1Name); refused == nil {
			return session, nil
		}
	}
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return nil, err
	}
	return nil, errors.New("neither SPDY nor WebSocket got through to the API server")
}

// upgradeToSPDY stands in for client-go's dialer, which cannot use a connection that is open already.
func (c *Client) upgradeToSPDY(url string) (httpstream.Connection, error) {
	c.prepared.Do(func() {}) // waits for a connection that is being opened
	var conn net.Conn
	ctx := httptrace.WithClientTrace(c.ctx, &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) { conn = info.Conn },
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(httpstream.HeaderConnection, httpstream.HeaderUpgrade)
	request.Header.Set(httpstream.HeaderUpgrade, spdy.HeaderSpdy31)
	request.Header.Set(httpstream.HeaderProtocolVersion, portforward.PortForwardProtocolV1Name)
	response, err := c.upgradable.RoundTrip(request) //nolint:bodyclose // the body is the connection
	if err != nil {
		return nil, err
	}
	isSPDY := strings.EqualFold(response.Header.Get(httpstream.HeaderUpgrade), spdy.HeaderSpdy31)
	if response.StatusCode != http.StatusSwitchingProtocols || !isSPDY {
		return new(spdy.SpdyRoundTripper).NewConnection(response) // which reads the error from the body
	}
	return spdy.NewClientConnectionWithPings(upgraded{Conn: conn, body: response.Body}, pingPeriod)
}

// upgraded is a connection that has switched protocols. It is read through the response's body, which has any bytes
// that arrived with the headers.
type upgraded struct {
	net.Conn
	body io.Reader
}

func (u upgraded) Read(buffer []byte) (int, error) { return u.body.Read(buffer) }
