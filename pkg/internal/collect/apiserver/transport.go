package apiserver

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// InFlight is the most requests that one server is sent at a time.
	InFlight = 16
	// Without --request-timeout, a request fails after this long a silence. A large list may be
	// encoded whole before its first byte is sent.
	requestTimeout = 15 * time.Second
	listTimeout    = time.Minute
)

// transport bounds requests in number and in time.
type transport struct {
	ctx      context.Context
	base     http.RoundTripper
	timeout  time.Duration
	slots    chan struct{}
	watchdog *Watchdog
	// Requests wait for the first one's connection, which HTTP/2 lets them share. Otherwise each
	// would make a TLS handshake of its own.
	started   atomic.Bool
	connected chan struct{}
	connect   func()
}

func newTransport(ctx context.Context, base http.RoundTripper, server *url.URL, timeout time.Duration) *transport {
	t := &transport{
		ctx: ctx, base: base, timeout: timeout, slots: make(chan struct{}, InFlight), connected: make(chan struct{}),
	}
	t.connect = sync.OnceFunc(func() { close(t.connected) })
	t.watchdog = NewWatchdog(func(ctx context.Context) bool { return answers(ctx, base, server.JoinPath("version")) })
	return t
}

// answers reports whether a GET gets any answer, even a refusal.
func answers(ctx context.Context, transport http.RoundTripper, address *url.URL) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return false
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 4<<10)) // which lets the connection be used again
	response.Body.Close()
	return true
}

func (t *transport) limitOf(request *http.Request) time.Duration {
	switch {
	case t.timeout != 0:
		return t.timeout
	case request.URL.Query().Has("resourceVersion"):
		return listTimeout
	}
	return requestTimeout
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.started.Swap(true) {
		<-t.connected
	}
	defer t.connect()
	t.slots <- struct{}{}
	// Discovery's requests come without a context, so the client's own is used for all.
	wait, err := t.watchdog.Begin(t.ctx, t.limitOf(request))
	if err != nil {
		<-t.slots
		return nil, err
	}
	finish := sync.OnceFunc(func() {
		wait.End()
		<-t.slots
	})
	ctx := httptrace.WithClientTrace(wait.Context(), &httptrace.ClientTrace{
		// The clock starts after a credential plugin has run, which may wait for a person to log in.
		GetConn: func(string) { wait.Start() },
		GotConn: func(httptrace.GotConnInfo) { t.connect() },
	})
	response, err := t.base.RoundTrip(request.WithContext(ctx))
	if err != nil {
		defer finish()
		return nil, wait.Failed(err)
	}
	wait.Answered()
	response.Body = &watchedBody{ReadCloser: response.Body, wait: wait, extends: t.timeout == 0, finish: finish}
	return response, nil
}

// watchedBody is a response's body under the request's time limit. Closing it frees the request's slot.
type watchedBody struct {
	io.ReadCloser
	wait *Wait
	// extends is set when the limit is on a silence, and not on the whole request.
	extends bool
	finish  func()
}

func (b *watchedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, b.wait.Failed(err)
	}
	b.wait.Answered()
	if b.extends {
		b.wait.Start()
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.finish()
	return b.ReadCloser.Close()
}
