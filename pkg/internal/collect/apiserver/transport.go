package apiserver

import (
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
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
	ctx     context.Context
	base    http.RoundTripper
	timeout time.Duration
	slots   chan struct{}
	// Requests wait for the first one's connection, which HTTP/2 lets them share. Otherwise each
	// would make a TLS handshake of its own.
	started   atomic.Bool
	connected chan struct{}
	connect   func()
	// unanswered counts timeouts since the last answer, so that a dead server is not waited for
	// once for each of a thousand objects.
	unanswered atomic.Int32
}

func newTransport(ctx context.Context, base http.RoundTripper, timeout time.Duration) *transport {
	t := &transport{
		ctx: ctx, base: base, timeout: timeout, slots: make(chan struct{}, InFlight), connected: make(chan struct{}),
	}
	t.connect = sync.OnceFunc(func() { close(t.connected) })
	return t
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	limit := t.timeout
	if limit == 0 {
		limit = requestTimeout
		if request.URL.Query().Has("resourceVersion") {
			limit = listTimeout
		}
	}
	if t.started.Swap(true) {
		<-t.connected
	}
	defer t.connect()
	t.slots <- struct{}{}
	if t.unanswered.Load() >= InFlight {
		<-t.slots
		return nil, Timeout(limit)
	}

	// Discovery's requests come without a context, so the client's own is used for all.
	ctx, cancel := context.WithCancelCause(t.ctx)
	timer := time.AfterFunc(limit, func() {
		t.unanswered.Add(1)
		cancel(Timeout(limit))
	})
	timer.Stop()
	finish := sync.OnceFunc(func() {
		timer.Stop()
		cancel(nil)
		<-t.slots
	})
	response, err := t.base.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		// The clock starts after a credential plugin has run, which may wait for a person to log in.
		GetConn: func(string) { timer.Reset(limit) },
		GotConn: func(httptrace.GotConnInfo) { t.connect() },
	})))
	if err != nil {
		defer finish()
		return nil, causeOf(ctx, err)
	}
	t.unanswered.Store(0)
	progress := func() {}
	if t.timeout == 0 {
		progress = func() { timer.Reset(limit) }
	}
	response.Body = &watchedBody{response.Body, ctx, progress, finish}
	return response, nil
}

func causeOf(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

type watchedBody struct {
	io.ReadCloser
	ctx              context.Context
	progress, finish func()
}

func (b *watchedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err != nil && err != io.EOF {
		return n, causeOf(b.ctx, err)
	}
	b.progress()
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.finish()
	return b.ReadCloser.Close()
}
