package apiserver

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/httpstream"
)

// forwardTimeout is how long a port-forward may stay silent. It is short, because many proxies leave one hanging.
const forwardTimeout = 2500 * time.Millisecond

// Forward connects to a pod's port. It opens no local port, so no other process can use the tunnel.
func (c *Client) Forward(namespace, pod string, port int) (net.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(c.ctx, forwardTimeout, Timeout(forwardTimeout))
	defer cancel()
	type result struct {
		conn net.Conn
		err  error
	}
	// client-go's dialers take no context.
	opened := make(chan result)
	go func() {
		conn, err := c.forward(Core("pods", namespace, pod), port)
		select {
		case opened <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}()
	select {
	case r := <-opened:
		return r.conn, explain(r.err, "create", Core("pods/portforward", namespace, pod))
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *Client) forward(pod Ref, port int) (net.Conn, error) {
	session, err := c.upgrade(pod)
	if err != nil {
		return nil, err
	}
	// The kubelet connects once it has both streams. Opening them together saves a round trip.
	var streams [2]httpstream.Stream
	var opening errgroup.Group
	for i, kind := range []string{corev1.StreamTypeData, corev1.StreamTypeError} {
		opening.Go(func() (err error) {
			headers := http.Header{}
			headers.Set(corev1.StreamType, kind)
			headers.Set(corev1.PortHeader, strconv.Itoa(port))
			headers.Set(corev1.PortForwardRequestIDHeader, "0")
			streams[i], err = session.CreateStream(headers)
			return err
		})
	}
	if err := opening.Wait(); err != nil {
		session.Close()
		return nil, err
	}
	// A stream has no deadlines of its own, and a pipe does. Whatever ends a copy ends the tunnel,
	// and the reader then reports that.
	near, far := net.Pipe()
	hangUp := func() {
		far.Close()
		session.Close()
	}
	relay := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from)
		hangUp()
	}
	go relay(far, streams[0])
	go relay(streams[0], far)
	go func() {
		if complaint, _ := io.ReadAll(streams[1]); len(complaint) > 0 {
			hangUp()
		}
	}()
	context.AfterFunc(c.ctx, hangUp)
	return near, nil
}

// Impatient makes a tunnel fail when the far end falls silent, however long a transfer takes.
func Impatient(conn net.Conn) net.Conn { return tunnel{conn} }

type tunnel struct{ net.Conn }

func (t tunnel) Read(buffer []byte) (int, error)  { return t.withDeadline(t.Conn.Read, buffer) }
func (t tunnel) Write(buffer []byte) (int, error) { return t.withDeadline(t.Conn.Write, buffer) }

func (t tunnel) withDeadline(transfer func([]byte) (int, error), buffer []byte) (int, error) {
	if err := t.SetDeadline(time.Now().Add(forwardTimeout)); err != nil {
		return 0, err
	}
	n, err := transfer(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = Timeout(forwardTimeout)
	}
	return n, err
}
