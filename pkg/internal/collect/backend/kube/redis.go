package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"

	"github.com/argoproj/argo-cd/v2/common"
	corev1 "k8s.io/api/core/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/install"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/rediscache"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const redisPort = 6379

// redisSettings is how the application controller reaches Redis.
type redisSettings struct {
	server, prefix     string
	db                 int
	tls                bool
	username, password corev1.EnvVar
}

// external reports whether the server is something other than a Service of the namespace.
func (r redisSettings) external(namespace string) bool {
	host, _, _ := strings.Cut(r.server, ":")
	_, domain, qualified := strings.Cut(host, ".")
	return qualified && domain != namespace && !strings.HasPrefix(domain, namespace+".svc")
}

// usualRedisNames returns the names that `argocd --core` tries. HAProxy is first, since it finds the primary.
func usualRedisNames() []string {
	return []string{
		cmp.Or(os.Getenv(common.EnvRedisHaProxyName), common.DefaultRedisHaProxyName),
		cmp.Or(os.Getenv(common.EnvRedisName), common.DefaultRedisName),
	}
}

// redisCache is the way to one install's Redis.
type redisCache struct {
	ctx       context.Context
	client    *apiserver.Client
	namespace string
	settings  redisSettings
	// usualPods lists the pods with one of the usual names. Only the first call sends a request.
	usualPods func() ([]pod, error)
}

func newRedisCache(ctx context.Context, client *apiserver.Client, namespace string) *redisCache {
	usualPods := sync.OnceValues(func() ([]pod, error) {
		selector := fmt.Sprintf("%s in (%s)", labelName, strings.Join(usualRedisNames(), ","))
		return cluster.List[pod](client, apiserver.Core("pods", namespace, ""), apiserver.Query{Labels: selector})
	})
	return &redisCache{ctx: ctx, client: client, namespace: namespace, usualPods: usualPods}
}

// open connects to Redis through a port-forward, which lasts until the context ends.
func (c *redisCache) open() (install.CacheReader, error) {
	if c.settings.external(c.namespace) {
		return nil, fmt.Errorf("its Redis is at %s, where no port-forward leads", c.settings.server)
	}
	if c.settings.tls {
		return nil, errors.New("its Redis takes only TLS")
	}
	name, err := c.findPod()
	if err != nil {
		return nil, c.failure("finding Redis", "list pods", err)
	}
	var conn net.Conn
	var options rediscache.Options
	var credentialsErr error // it matters only if Redis turns out to want a password
	parallel.Do(
		func() { conn, err = c.client.Forward(c.namespace, name, redisPort) },
		func() { options, credentialsErr = c.options() },
	)
	if err != nil {
		return nil, c.failure("the port-forward to Redis", "create pods/portforward", err)
	}
	reader := rediscache.NewReader(apiserver.Impatient(conn), options)
	context.AfterFunc(c.ctx, func() { _ = reader.Close() }) // nothing was written, so nothing can be lost
	return func(keys []rediscache.Key) (map[rediscache.Key]rediscache.Entry, error) {
		entries, err := reader.Read(keys)
		if errors.Is(err, rediscache.ErrLogin) {
			cause := cmp.Or(credentialsErr, err)
			return nil, c.failure("logging in to Redis", c.passwordPermission(), cause)
		}
		if err != nil {
			return nil, c.failure("reading Redis", "", err)
		}
		return entries, nil
	}, nil
}

func (c *redisCache) findPod() (string, error) {
	pods, err := c.usualPods()
	if name := pickPod(pods, usualRedisNames()); name != "" || err != nil {
		return name, err
	}
	// The operator, and Helm with nameOverride, put a name of the user's in front.
	pods, err = cluster.List[pod](c.client, apiserver.Core("pods", c.namespace, ""),
		apiserver.Query{Fields: "status.phase=Running"})
	if name := pickPod(pods, []string{"redis-ha-haproxy", "-redis"}); name != "" || err != nil {
		return name, err
	}
	return "", fmt.Errorf("namespace %s has no ready Redis pod", c.namespace)
}

// options reads the credentials. With an error, the options lack them.
func (c *redisCache) options() (rediscache.Options, error) {
	options := rediscache.Options{DB: c.settings.db, Prefix: c.settings.prefix}
	var err error
	options.Password, err = c.credential(c.settings.password)
	if err != nil {
		return options, err
	}
	options.Username, err = c.credential(c.settings.username)
	return options, err
}

// credential returns the value of a variable, which may come from a Secret.
func (c *redisCache) credential(variable corev1.EnvVar) (string, error) {
	if variable.ValueFrom == nil || variable.ValueFrom.SecretKeyRef == nil {
		return variable.Value, nil
	}
	from := variable.ValueFrom.SecretKeyRef
	var secret corev1.Secret
	err := c.client.Get(apiserver.Core("secrets", c.namespace, from.Name), &secret)
	if errors.Is(err, apiserver.ErrNotFound) {
		return "", nil // older installs have no password
	}
	return string(secret.Data[from.Key]), err
}

// passwordPermission returns the permission that reading the password takes, or "" if no Secret has it.
func (c *redisCache) passwordPermission() string {
	if from := c.settings.password.ValueFrom; from != nil && from.SecretKeyRef != nil {
		return "get secrets/" + from.SecretKeyRef.Name
	}
	return ""
}

// failure words the failure of one step, which takes the given permission. A refusal names every permission that
// reading the cache takes, so that the user can ask for them at once.
func (c *redisCache) failure(step, permission string, err error) error {
	if !errors.Is(err, apiserver.ErrForbidden) {
		return fmt.Errorf("%s failed: %w", step, apiserver.Plain(err))
	}
	all := "list pods and create pods/portforward"
	if forPassword := c.passwordPermission(); forPassword != "" {
		all = "list pods, create pods/portforward and " + forPassword
	}
	return fmt.Errorf("%s is %w", step, &apiserver.PermissionError{
		Missing:     report.Permission{Action: cmp.Or(permission, all), Namespace: c.namespace},
		Explanation: fmt.Sprintf("reading the cache takes permission to %s in namespace %s", all, c.namespace),
	})
}
