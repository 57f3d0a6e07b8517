package lab

import (
	"context"
	"errors"
	"os"
)

// component is one of Argo CD's programs.
type component struct {
	name  string
	ready string // an address that it listens on once it is up
	args  []string
}

// startArgoCD runs Redis and the components, and returns the pods that stand for them.
// Every default address is a cluster DNS name or 0.0.0.0, so every one is set.
func (l *Lab) startArgoCD(ctx context.Context, in *installation, noControllers bool) ([]pod, error) {
	l.ArgoKubeconfig = l.file("argocd.kubeconfig")
	err := l.writeKubeconfig(l.ArgoKubeconfig, login{
		context: "lab", server: l.APIServer, namespace: Namespace, user: "argocd", groups: []string{masters},
	})
	if err != nil {
		return nil, err
	}
	if err := l.startRedis(ctx); err != nil {
		return nil, err
	}

	repoPort := freePort()
	serverPort := freePort()
	metricsPort := freePort()
	probePort := freePort()
	repo := address(repoPort)
	absent := address(freePort()) // stands for the components that the lab does not run
	l.ApplicationSetMetrics = address(freePort())
	l.Server = address(serverPort)
	components := []component{
		{"argocd-repo-server", repo, []string{
			"--address", loopback, "--port", repoPort, "--metrics-address", loopback, "--metrics-port", freePort(),
			"--redis", l.Redis,
		}},
		{"argocd-server", l.Server, []string{
			"--address", loopback, "--port", serverPort, "--metrics-address", loopback, "--metrics-port", freePort(),
			"--redis", l.Redis, "--repo-server", repo, "--dex-server", absent,
		}},
	}
	if !noControllers {
		components = append(components,
			component{"argocd-application-controller", address(metricsPort), []string{
				"--metrics-port", metricsPort, "--redis", l.Redis, "--repo-server", repo, "--commit-server", absent,
			}},
			component{"argocd-applicationset-controller", address(probePort), []string{
				"--probe-addr", address(probePort), "--metrics-addr", l.ApplicationSetMetrics,
				"--webhook-addr", address(freePort()), "--argocd-repo-server", repo,
			}})
	}

	l.components = components
	if err := l.startComponents(ctx, in); err != nil {
		return nil, err
	}
	return []pod{{"argocd-redis", 6379, l.Redis}, {"argocd-repo-server", 8081, repo},
		{"argocd-server", 8080, l.Server}}, nil
}

func (l *Lab) startComponents(ctx context.Context, in *installation) (err error) {
	processes := make([]*process, len(l.components))
	for i, c := range l.components {
		if processes[i], err = l.startComponent(c, in.env(c.name)); err != nil {
			return err
		}
	}
	for i, c := range l.components {
		if err := processes[i].await(ctx, listening(c.ready)); err != nil {
			return err
		}
	}
	return nil
}

// startComponent starts argocd through a symlink, whose name picks the component, and becomes its field manager.
func (l *Lab) startComponent(c component, env []string) (*process, error) {
	scratch := l.file(c.name + ".tmp")
	// After an upgrade, the earlier release has left these.
	if err := errors.Join(os.RemoveAll(scratch), os.RemoveAll(l.file(c.name)), os.Mkdir(scratch, 0o700)); err != nil {
		return nil, err
	}
	if err := os.Symlink(l.release("argocd"), l.file(c.name)); err != nil {
		return nil, err
	}
	return l.spawn(c.name, l.file(c.name), append(env,
		"KUBECONFIG="+l.ArgoKubeconfig, "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false",
		"REDIS_PASSWORD="+l.RedisPassword, "TMPDIR="+scratch,
		"ARGOCD_TLS_DATA_PATH="+scratch, "ARGOCD_SSH_DATA_PATH="+scratch, "ARGOCD_PLUGINSOCKFILEPATH="+scratch,
		"ARGOCD_ASK_PASS_SOCK="+l.file("askpass.sock"),
	), c.args...)
}

func (l *Lab) startRedis(ctx context.Context) error {
	port := freePort()
	l.Redis = address(port)
	redis, err := l.spawn("redis", tool("redis-server"), nil,
		"--bind", loopback, "--port", port, "--requirepass", l.RedisPassword, "--save", "", "--appendonly", "no")
	if err != nil {
		return err
	}
	return redis.await(ctx, listening(l.Redis))
}
