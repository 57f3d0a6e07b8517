// Package lab runs a real Kubernetes control plane and a real Argo CD as plain processes on loopback.
// install.sh fetches or builds the programs.
package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Namespace is where Argo CD is installed.
const Namespace = "argocd"

// DefaultVersion is the newest Argo CD that the project is tested on, and the one that needs no compiling.
const DefaultVersion = "3.4.3"

// Options says which lab to start. The zero value is a full lab with the newest Argo CD.
type Options struct {
	Version string
	// NoControllers leaves out the application and ApplicationSet controllers, so that a test can
	// write statuses and cache entries itself.
	NoControllers bool
	// Params are entries of argocd-cmd-params-cm. They reach the components as in a real install.
	Params map[string]string
	// Settings are entries of argocd-cm.
	Settings map[string]string
	// AuditWrites puts every write, with the object that it leaves, in the audit log. See FollowWrites.
	AuditWrites bool
	// Workloads adds the scheduler, and the controllers that make pods, count quotas and bind claims. Still
	// no pod runs.
	Workloads bool
	// Pods adds to those kwok, which plays the kubelet: pods become ready, complete or fail. See pod-stages.yaml.
	Pods bool
	// Rollouts adds to those the controller of Argo Rollouts.
	Rollouts bool
}

// Lab is a running cluster with Argo CD. Its exported fields are what Attach needs to find it again.
type Lab struct {
	Version string
	// Dir holds the lab's keys, data and logs, and is removed by Stop.
	Dir string
	// Path is a PATH prefix with kubectl, argocd, helm, kustomize, jq and redis-cli.
	Path string

	APIServer string // URL
	Etcd      string // URL
	// Kubeconfig is an administrator's, with no default namespace.
	Kubeconfig string
	// ArgoKubeconfig is Argo CD's own, with namespace argocd, as `argocd --core` needs.
	ArgoKubeconfig string

	Redis         string // host:port
	RedisPassword string
	Server        string // argocd-server's host:port
	ServerCert    string // file with argocd-server's self-signed certificate

	// ApplicationSetMetrics is the host:port of the ApplicationSet controller's metrics.
	ApplicationSetMetrics string
	// Params are those of Options.
	Params map[string]string

	// Config and Client act as the administrator, with no rate limit.
	Config *rest.Config      `json:"-"`
	Client dynamic.Interface `json:"-"`

	ca         *keyPair
	children   children
	components []component
	kubelet    kubelet
	undo       []func() error
	stop       sync.Once

	spokeMu sync.Mutex
	spoke   *Spoke
}

// Home is the directory that install.sh filled.
func Home() string {
	userHome, _ := os.UserHomeDir()
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(userHome, ".cache"))
	return cmp.Or(os.Getenv("ARGO_WHY_LAB_HOME"), filepath.Join(cache, "argo-why-lab"))
}

// Start returns once every part answers. The context bounds start-up only: the lab runs until Stop.
// The program must have called Isolate.
func Start(ctx context.Context, opts Options) (*Lab, error) {
	l := &Lab{Version: cmp.Or(opts.Version, DefaultVersion), RedisPassword: rand.Text(), Params: opts.Params}
	for _, program := range []string{tool("kube-apiserver"), l.release("argocd")} {
		if _, err := os.Stat(program); err != nil {
			return nil, fmt.Errorf("the lab is not installed, run `make tools ARGOCD_VERSIONS=%s`: %w", l.Version, err)
		}
	}
	if err := requireIsolation(l.Version); err != nil {
		return nil, err
	}
	l.Path = l.release("") + string(os.PathListSeparator) + tool("")

	var err error
	if l.Dir, err = os.MkdirTemp("", "argo-why-lab-"); err != nil {
		return nil, err
	}
	l.undo = append(l.undo, func() error { return os.RemoveAll(l.Dir) })
	if err := l.start(ctx, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the lab: %w", err), l.Stop())
	}
	return l, nil
}

func (l *Lab) start(ctx context.Context, opts Options) error {
	if err := l.startControlPlane(ctx, opts.auditPolicy()); err != nil {
		return err
	}
	install, err := l.install(ctx, opts)
	if err != nil {
		return err
	}
	pods, err := l.startArgoCD(ctx, install, opts.NoControllers)
	if err != nil {
		return err
	}
	if err := l.startKubelet(ctx, install, pods); err != nil {
		return err
	}
	if err := l.startWorkloads(ctx, opts); err != nil {
		return err
	}
	state, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return os.WriteFile(l.file("lab.json"), state, 0o600)
}

// Attach joins the lab that another process runs in dir. Stop then ends only what was started since.
func Attach(dir string) (*Lab, error) {
	state, err := os.ReadFile(filepath.Join(dir, "lab.json"))
	if err != nil {
		return nil, fmt.Errorf("no lab is running there: %w", err)
	}
	l := &Lab{}
	if err := json.Unmarshal(state, l); err != nil {
		return nil, err
	}
	if l.ca, err = readKeyPair(l.file("ca")); err != nil {
		return nil, err
	}
	return l, l.connect()
}

// Stop ends every process and removes the lab's files. It may be called more than once.
func (l *Lab) Stop() (err error) {
	l.stop.Do(func() {
		err = l.unregisterSpoke()
		l.children.kill()
		for _, undo := range l.undo {
			err = errors.Join(err, undo())
		}
	})
	return err
}

func (l *Lab) connect() (err error) {
	if l.Config, err = clientcmd.BuildConfigFromFlags("", l.Kubeconfig); err != nil {
		return err
	}
	l.Config.QPS = -1
	l.Config.WarningHandler = rest.NoWarnings{}
	l.Client, err = dynamic.NewForConfig(l.Config)
	return err
}

func (l *Lab) file(name string) string { return filepath.Join(l.Dir, name) }

func (l *Lab) release(name string) string { return filepath.Join(Home(), "argocd-"+l.Version, name) }

func tool(name string) string { return filepath.Join(Home(), "tools", "bin", name) }
