package lab

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

func (l *Lab) startControlPlane(ctx context.Context, auditPolicy string) (err error) {
	if l.ca, err = writeKeyPair(l.file("ca"), nil, "lab"); err != nil {
		return err
	}
	if _, err := writeKeyPair(l.file("apiserver"), l.ca, "kube-apiserver"); err != nil {
		return err
	}
	if err := os.WriteFile(l.file("audit.yaml"), []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	if err := l.startEtcd(ctx); err != nil {
		return err
	}

	l.Kubeconfig = l.file("admin.kubeconfig")
	l.APIServer, err = l.startAPIServer(ctx, "lab", l.Kubeconfig,
		"--audit-policy-file", l.file("audit.yaml"), "--audit-log-path", l.AuditLog(),
		"--audit-log-maxsize", "100000") // megabytes: readers do not follow a rotated log
	if err != nil {
		return err
	}
	if err := l.connect(); err != nil {
		return err
	}
	_, err = l.spawn("kube-controller-manager", tool("kube-controller-manager"), nil,
		"--kubeconfig", l.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers", "garbagecollector,namespace,deployment,clusterrole-aggregation,horizontalpodautoscaling")
	return err
}

func (l *Lab) startEtcd(ctx context.Context) error {
	client := address(freePort())
	peer := "http://" + address(freePort())
	l.Etcd = "http://" + client
	etcd, err := l.spawn("etcd", tool("etcd"), nil,
		"--data-dir", l.file("etcd"), "--unsafe-no-fsync", "--log-level", "warn",
		"--listen-client-urls", l.Etcd, "--advertise-client-urls", l.Etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	if err != nil {
		return err
	}
	return etcd.await(ctx, listening(client))
}

// startAPIServer writes an administrator's kubeconfig and returns the server's URL. API servers
// share one etcd, each under its own prefix.
func (l *Lab) startAPIServer(ctx context.Context, name, kubeconfig string, flags ...string) (string, error) {
	port := freePort()
	url := "https://" + address(port)
	if err := l.writeKubeconfig(kubeconfig,
		login{context: name, server: url, user: "admin", groups: []string{masters}}); err != nil {
		return "", err
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return "", err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return "", err
	}
	cert := l.file("apiserver.crt")
	key := l.file("apiserver.key")
	server, err := l.spawn("kube-apiserver-"+name, tool("kube-apiserver"), nil, append(flags,
		"--etcd-servers", l.Etcd, "--etcd-prefix", "/"+name+"-"+port,
		"--bind-address", loopback, "--secure-port", port,
		"--advertise-address", loopback, "--endpoint-reconciler-type", "none",
		"--tls-cert-file", cert, "--tls-private-key-file", key, "--client-ca-file", l.file("ca.crt"),
		"--service-account-issuer", url, "--service-account-key-file", key, "--service-account-signing-key-file", key,
		"--service-cluster-ip-range", "10.96.0.0/16", "--kubelet-preferred-address-types", "InternalIP",
		// This etcd cannot serve watch lists, and kwok would retry them for ever.
		"--feature-gates", "WatchList=false",
		"--authorization-mode", "RBAC", "--disable-admission-plugins", "ServiceAccount")...)
	if err != nil {
		return "", err
	}
	return url, server.await(ctx, answers(client, url+"/readyz"))
}

func answers(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		_ = response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", url, response.Status)
		}
		return nil
	}
}
