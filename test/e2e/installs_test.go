//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

// stagedInstall is a second Argo CD in the story's namespace, as an installer would leave it. It has
// no processes: its one Application and its cache entry are copies of what the real controller wrote.
type stagedInstall struct {
	// container is YAML for the application controller's container.
	container string
	// pods maps each Redis pod's name label to whether the lab's Redis is behind it. Behind the
	// others is a server that speaks only TLS.
	pods map[string]bool
	// secret and secretKey hold the password.
	secret, secretKey string
	db                int
	prefix            string
	// store turns the entry's JSON into what Redis holds under the compressed key, or nil for nothing.
	store func(entry []byte) []byte
}

const stagedManifests = `{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}}
---
{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {%s: %s}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gitops-application-controller
  labels: {app.kubernetes.io/component: application-controller}
spec:
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec:
      containers:
        - {name: controller, image: "argocd:v%s", command: [argocd-application-controller], %s}
`

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = zipper.Write(data) // a buffer takes everything
	zipper.Close()
	return out.Bytes()
}

func redisOf(t *testing.T, l *lab.Lab, db int) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: l.Redis, Password: l.RedisPassword, DB: db, ReadTimeout: patience})
	t.Cleanup(func() { client.Close() })
	return client
}

func comparisonKey(app string) string { return "app|managed-resources|" + app + "|1.8.3" }

func (in stagedInstall) stage(t *testing.T, s *Story, app *unstructured.Unstructured, entry []byte) {
	s.Create(fmt.Sprintf(stagedManifests, cmp.Or(in.secret, "argocd-redis"), cmp.Or(in.secretKey, "auth"),
		s.Lab.RedisPassword, s.Lab.Version, in.container))
	if in.pods == nil {
		in.pods = map[string]bool{"argocd-redis": true}
	}
	onlyTLS := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(onlyTLS.Close)
	for name, works := range in.pods {
		s.check(s.Lab.RedisPod(t.Context(), s.Name, name,
			map[bool]string{true: s.Lab.Redis, false: onlyTLS.Listener.Addr().String()}[works]))
	}
	app = app.DeepCopy()
	app.Object["metadata"] = map[string]any{"name": s.Name}
	s.check(unstructured.SetNestedField(app.Object, s.Name, "status", "controllerNamespace"))
	_, err := s.Lab.Client.Resource(applications).Namespace(s.Name).Create(t.Context(), app, metav1.CreateOptions{})
	s.check(err)
	if in.store == nil {
		in.store = gzipped
	}
	if value := in.store(entry); value != nil {
		s.check(redisOf(t, s.Lab, in.db).Set(t.Context(), in.prefix+comparisonKey(s.Name)+".gz", value, 0).Err())
	}
}

func TestInstallsAsTheyCome(t *testing.T) {
	const whole = isExact + ` and .unread == []`
	fallsBack := func(reason string) string { return isInferred + unread("comparison", reason) }
	ForEachVersion(t, func(t *testing.T, version string) {
		real := NewStory(t, UnusualLab(t, version))
		deployAndScale(real)
		// The real controller runs with compression off, and in another database.
		real.Why("$NAME")
		real.Says(whole)
		app := real.Refresh("")
		entry, err := redisOf(t, real.Lab, UnusualRedisDB).Get(t.Context(), comparisonKey(real.Name)).Bytes()
		real.check(err)

		for _, test := range []struct {
			name    string
			install stagedInstall
			says    string
		}{
			{"Helm with nameOverride",
				stagedInstall{pods: map[string]bool{"gitops-redis": true, "gitops-redis-secret-init": false}}, whole},
			{"operator", stagedInstall{
				pods:   map[string]bool{"openshift-gitops-redis": true},
				secret: "openshift-gitops-redis-initial-password", secretKey: "admin.password",
				container: `args: [--redis, "openshift-gitops-redis.$NAME.svc.cluster.local:6379"], ` +
					`env: [{name: REDIS_PASSWORD, ` +
					`valueFrom: {secretKeyRef: {name: openshift-gitops-redis-initial-password, key: admin.password}}}]`,
			}, whole},
			{"redis-ha",
				stagedInstall{pods: map[string]bool{"argocd-redis-ha-haproxy": true, "argocd-redis-ha": false,
					"argocd-redis": false}}, whole},
			{"database by flag", stagedInstall{container: `args: [--redisdb=5]`, db: 5}, whole},
			{"key prefix", stagedInstall{container: `env: [{name: ARGOCD_REDIS_KEY_PREFIX, value: "blue:"}]`,
				prefix: "blue:"}, whole},
			{"external Redis", stagedInstall{container: `env: [{name: REDIS_SERVER, value: "cache.example.com:6379"}]`},
				fallsBack("cache.example.com.* no argocd login")},
			{"TLS by flag", stagedInstall{container: `args: [--redis-use-tls]`}, fallsBack("only TLS")},
			{"TLS unannounced", stagedInstall{pods: map[string]bool{"argocd-redis": false}},
				fallsBack("reading Redis failed")},
			{"no Redis", stagedInstall{pods: map[string]bool{}}, fallsBack("no ready Redis pod")},
			{"password elsewhere", stagedInstall{secret: "other"}, fallsBack("rejected the password")},
			// argocd-server is not tried, as it would answer the miss with a refresh.
			{"missing entry", stagedInstall{store: func([]byte) []byte { return nil }},
				fallsBack("^Redis has no entry for it$")},
			{"stale entry", stagedInstall{store: func(entry []byte) []byte {
				return gzipped(bytes.ReplaceAll(entry, []byte(`"modified":true`), []byte(`"modified":false`)))
			}}, fallsBack("out of date")},
			{"not gzip", stagedInstall{store: func(entry []byte) []byte { return entry }}, fallsBack("corrupt")},
			{"half an entry", stagedInstall{store: func(entry []byte) []byte { return gzipped(entry[:len(entry)/2]) }},
				fallsBack("corrupt")},
			{"oversized entry",
				stagedInstall{store: func([]byte) []byte { return bytes.Repeat(gzipped(make([]byte, 1<<20)), 300) }},
				fallsBack("too large")},
		} {
			t.Run(test.name, func(t *testing.T) {
				t.Parallel()
				s := NewStory(t, real.Lab)
				test.install.stage(t, s, app, entry)
				s.Why("$NAME")
				s.Says(test.says)
			})
		}

		t.Run("two Argo CDs", func(t *testing.T) {
			t.Parallel()
			s := NewStory(t, real.Lab)
			stagedInstall{}.stage(t, s, app, entry)
			s.Why("$NAME", real.Name)
			s.Says(`[.applications[].evidence] == ["cache", "cache"] and .unread == []`)
			saved := s.MustRun("kubectl", "argo-why", "snapshot", "$NAME", real.Name)
			// It also holds the other staged installs, whose Applications share the repository.
			if count := strings.Count(saved, `"name": "argocd-cm"`); count < 2 {
				t.Errorf("the snapshot holds the settings of %d installs, want at least 2", count)
			}
		})
	})
}
