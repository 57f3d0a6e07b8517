package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/common"
	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/rediscache"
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

type pod struct {
	Metadata struct {
		Name    string            `json:"name"`
		Labels  map[string]string `json:"labels"`
		Deleted string            `json:"deletionTimestamp"`
	} `json:"metadata"`
	Status struct {
		Conditions []corev1.PodCondition `json:"conditions"`
	} `json:"status"`
}

func (p pod) ready() bool {
	return p.Metadata.Deleted == "" && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// usualRedisNames are those that `argocd --core` tries. HAProxy is first, since it finds the primary.
func usualRedisNames() []string {
	return []string{
		cmp.Or(os.Getenv(common.EnvRedisHaProxyName), common.DefaultRedisHaProxyName),
		cmp.Or(os.Getenv(common.EnvRedisName), common.DefaultRedisName),
	}
}

func usualRedisPods(client *apiserver.Client, namespace string) ([]pod, error) {
	selector := fmt.Sprintf("%s in (%s)", labelName, strings.Join(usualRedisNames(), ","))
	return listAs[pod](client, apiserver.Core("pods", namespace, ""), apiserver.Query{Labels: selector})
}

// pickPod returns a ready pod with the first of the names that any has, at the end of its label.
func pickPod(pods []pod, names []string) (chosen string) {
	for _, name := range names {
		for _, p := range pods {
			label := cmp.Or(p.Metadata.Labels[labelName], p.Metadata.Labels["app"])
			if strings.HasSuffix(label, name) && p.ready() && (chosen == "" || p.Metadata.Name < chosen) {
				chosen = p.Metadata.Name
			}
		}
		if chosen != "" {
			break
		}
	}
	return chosen
}

func (c *collector) redisPod(in *install) (string, error) {
	pods, err := in.redisPods()
	if name := pickPod(pods, usualRedisNames()); name != "" || err != nil {
		return name, err
	}
	// The operator, and Helm with nameOverride, put a name of the user's in front.
	pods, err = listAs[pod](c.hub.client, apiserver.Core("pods", in.Namespace, ""),
		apiserver.Query{Fields: "status.phase=Running"})
	if name := pickPod(pods, []string{"redis-ha-haproxy", "-redis"}); name != "" || err != nil {
		return name, err
	}
	return "", fmt.Errorf("namespace %s has no ready Redis pod", in.Namespace)
}

func (c *collector) credential(namespace string, variable corev1.EnvVar) (string, error) {
	if variable.ValueFrom == nil || variable.ValueFrom.SecretKeyRef == nil {
		return variable.Value, nil
	}
	from := variable.ValueFrom.SecretKeyRef
	var secret corev1.Secret
	err := c.hub.client.Get(apiserver.Core("secrets", namespace, from.Name), &secret)
	if errors.Is(err, apiserver.ErrNotFound) {
		return "", nil // older installs have no password
	}
	return string(secret.Data[from.Key]), err
}

// redisSession reads an install's cache, and words its failures.
type redisSession struct {
	*rediscache.Reader
	install *install
	// passwordErr matters only if Redis turns out to want a password.
	passwordErr error
}

func (c *collector) openCache(in *install) (*redisSession, error) {
	session := &redisSession{install: in}
	switch {
	case in.redis.external(in.Namespace):
		return nil, fmt.Errorf("its Redis is at %s, where no port-forward leads", in.redis.server)
	case in.redis.tls:
		return nil, errors.New("its Redis takes only TLS")
	}
	name, err := c.redisPod(in)
	if err != nil {
		return nil, session.failure("finding Redis", err)
	}
	var conn net.Conn
	options := rediscache.Options{DB: in.redis.db, Prefix: in.redis.prefix}
	together(func() { conn, err = c.hub.api.Forward(in.Namespace, name, redisPort) }, func() {
		if options.Password, session.passwordErr = c.credential(in.Namespace,
			in.redis.password); session.passwordErr == nil {
			options.Username, session.passwordErr = c.credential(in.Namespace, in.redis.username)
		}
	})
	if err != nil {
		return nil, session.failure("the port-forward to Redis", err)
	}
	session.Reader = rediscache.NewReader(apiserver.Impatient(conn), options)
	context.AfterFunc(c.ctx, func() { session.Close() })
	return session, nil
}

func (s *redisSession) failure(step string, err error) error {
	if redis.HasErrorPrefix(err, "NOAUTH") || redis.HasErrorPrefix(err, "WRONGPASS") {
		step, err = "logging in to Redis", cmp.Or(s.passwordErr, errors.New("it rejected the password"))
	}
	if !errors.Is(err, apiserver.ErrForbidden) {
		return fmt.Errorf("%s failed: %w", step, apiserver.Plain(err))
	}
	needs := "list pods and create pods/portforward"
	if from := s.install.redis.password.ValueFrom; from != nil && from.SecretKeyRef != nil {
		needs = "list pods, create pods/portforward and get secrets/" + from.SecretKeyRef.Name
	}
	return fmt.Errorf("%s is %w: reading the cache takes permission to %s in namespace %s", step,
		apiserver.ErrForbidden, needs, s.install.Namespace)
}
