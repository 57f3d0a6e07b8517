package lab

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

// Proxy stands between a client and the API server.
type Proxy struct {
	// Kubeconfig leads through the proxy, as an administrator in namespace argocd.
	Kubeconfig string
	io.Closer
}

func (l *Lab) newProxy(listener net.Listener, closer io.Closer) (*Proxy, error) {
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	proxy := &Proxy{l.file("proxy-" + port + ".kubeconfig"), closer}
	as := login{
		context: "lab", server: "https://" + address(port), namespace: Namespace, user: "admin",
		groups: []string{masters},
	}
	if err := l.writeKubeconfig(proxy.Kubeconfig, as); err != nil {
		return nil, errors.Join(err, closer.Close())
	}
	return proxy, nil
}

// FaultyProxy hands each request to a function, which may pass it on to the API server or not.
func (l *Lab) FaultyProxy(handle func(w http.ResponseWriter, r *http.Request, apiServer http.Handler)) (*Proxy, error) {
	target, err := url.Parse(l.APIServer)
	if err != nil {
		return nil, err
	}
	upstream, err := rest.TLSConfigFor(l.Config)
	if err != nil {
		return nil, err
	}
	pair, err := newKeyPair(l.ca, "proxy")
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address("0"))
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	// HTTP/1.1, so that a port-forward's upgrade passes.
	apiServer := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: &http.Transport{TLSClientConfig: upstream, IdleConnTimeout: time.Second}, ErrorLog: quiet,
	}
	server := &http.Server{
		Handler:   http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, apiServer) }),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair.Certificate}}, ReadHeaderTimeout: time.Minute,
		ErrorLog: quiet,
	}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	return l.newProxy(listener, server)
}

// DistantProxy adds a round-trip time to every packet, those of TCP's handshake included.
func (l *Lab) DistantProxy(roundTrip time.Duration) (*Proxy, error) {
	listener, err := net.Listen("tcp", address("0"))
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				time.Sleep(roundTrip)
				server, err := net.Dial("tcp", strings.TrimPrefix(l.APIServer, "https://"))
				if err != nil {
					client.Close()
					return
				}
				go delay(server, client, roundTrip/2)
				delay(client, server, roundTrip/2)
			}()
		}
	}()
	return l.newProxy(listener, listener)
}

// delay copies with latency, and with no limit on bandwidth.
func delay(to, from net.Conn, latency time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 4096)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			inFlight <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(latency)}
			if err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction notices a closed connection
	}
}
