//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// fault takes the place of the API server for some requests.
type fault func(w http.ResponseWriter, r *http.Request, apiServer http.Handler)

func answer(code int) fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "0")
		}
		w.WriteHeader(code)
		fmt.Fprintf(w,
			`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "details": {"name": %q}}`, code,
			filepath.Base(r.URL.Path))
	}
}

func hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// rewritten passes on the real answer, changed.
func rewritten(change func(body string) string) fault {
	return func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		real := httptest.NewRecorder()
		r.Header.Del("Accept-Encoding")
		apiServer.ServeHTTP(real, r)
		w.Header().Set("Content-Type", real.Header().Get("Content-Type"))
		fmt.Fprint(w, change(real.Body.String()))
	}
}

func cut(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	rewritten(func(body string) string { return body[:len(body)/2] })(w, r, apiServer)
	w.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func once(f fault) fault {
	var spent atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if spent.Swap(true) {
			apiServer.ServeHTTP(w, r)
		} else {
			f(w, r, apiServer)
		}
	}
}

func noSPDY(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	if strings.HasPrefix(r.Header.Get("Upgrade"), "SPDY") {
		http.Error(w, "no upgrade", http.StatusBadRequest)
	} else {
		apiServer.ServeHTTP(w, r)
	}
}

// appsGroupFails answers as a cluster without aggregated discovery does, with one group down.
func appsGroupFails(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	if r.Header.Set("Accept", "application/json"); r.URL.Path == "/apis/apps/v1" {
		answer(http.StatusServiceUnavailable)(w, r, apiServer)
	} else {
		apiServer.ServeHTTP(w, r)
	}
}

// through makes the story's plugin go through a proxy that has a fault on the paths that match.
func (s *Story) through(t *testing.T, paths string, f fault) {
	pattern := regexp.MustCompile(paths)
	proxy, err := s.Lab.FaultyProxy(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if pattern.MatchString(r.URL.Path) {
			f(w, r, apiServer)
		} else {
			apiServer.ServeHTTP(w, r)
		}
	})
	s.check(err)
	t.Cleanup(func() { proxy.Close() })
	s.Setenv("KUBECONFIG", proxy.Kubeconfig)
}

// deployAndScale deploys the story's Application with the given spec, and drifts its Deployment.
func deployAndScale(s *Story, spec ...string) {
	s.Put("app/api.yaml", s.Fixture("deployment"), s.Fixture("configmap"))
	s.Create(App{Spec: append(spec, "syncPolicy: {automated: {}}")}.YAML())
	s.Synced("")
	s.Live("scale", "deployment/api", "--replicas", "3")
	s.Drifted("")
}

const (
	showsDrift = `any(.applications[].fields[]; .path == "/spec/replicas" and .desired == 1 and .live == 3)`
	isExact    = showsDrift + ` and .applications[0].evidence == "cache"`
	isInferred = showsDrift + ` and .applications[0].evidence == "inferred"`
)

func unread(what, reason string) string {
	return fmt.Sprintf(` and any(.unread[]; (.what | test(%q)) and (.reason | test(%q)))`, what, reason)
}

func TestFaultsGiveAPartialAnswerOrAClearError(t *testing.T) {
	const (
		deployment, application, forward = `/deployments/api$`, `/applications/[^/]+$`, `/portforward$`
		blind                            = `(.applications[0].syncStatus == "OutOfSync") and ` +
			`all(.findings[]; .code != "resource-missing")`
	)
	inferred := []string{"--evidence", "inferred"}
	ForEachVersion(t, func(t *testing.T, version string) {
		owner := NewStory(t, UnusualLab(t, version))
		deployAndScale(owner)
		for _, test := range []struct {
			name, paths string
			fault       fault
			flags       []string
			// says is true of the report. Without one, stderr matches fails.
			says, fails string
		}{
			{
				name: "403 on a live object", paths: deployment, fault: answer(403),
				says: isExact + unread("Deployment", "get deployments.apps in namespace"),
			},
			{
				name: "403 with nothing cached", paths: deployment, fault: answer(403), flags: inferred,
				says: blind + unread("Deployment", "forbidden"),
			},
			{name: "429 once", paths: application, fault: once(answer(429)), says: isExact + ` and .unread == []`},
			{
				name: "429 for good", paths: deployment, fault: answer(429), flags: inferred,
				says: blind + unread("Deployment", "429"),
			},
			{
				name: "500 on the settings", paths: `/argocd-cm$`, fault: answer(500),
				says: isExact + unread("argocd-cm", "500"),
			},
			{
				name: "500 on the Application", paths: application, fault: answer(500),
				fails: "cannot read Application .* 500 Internal Server Error",
			},
			{
				name: "401", paths: `.`, fault: answer(401),
				fails: "cannot read the cluster at .* rejected the credentials",
			},
			{
				name: "a live object hangs", paths: deployment, fault: hang, flags: []string{"--request-timeout", "4s"},
				says: isExact + unread("Deployment", "no answer within 4s"),
			},
			{
				name: "everything hangs", paths: `.`, fault: hang, flags: []string{"--request-timeout", "300ms"},
				fails: "cannot read the cluster at .* no answer within 300ms",
			},
			{
				name: "the port-forward hangs", paths: forward, fault: hang,
				says: isInferred + unread("comparison", "no answer within 2.5s"),
			},
			{
				name: "the port-forward is refused", paths: forward, fault: answer(502),
				says: isInferred + unread("comparison", "502"),
			},
			{name: "only WebSocket passes", paths: forward, fault: noSPDY, says: isExact + ` and .unread == []`},
			{
				name: "an object is cut off", paths: deployment, fault: cut, flags: inferred,
				says: blind + unread("Deployment", "connection was cut"),
			},
			{
				name: "the list is cut off", paths: `/applications$`, fault: cut, flags: []string{"-A"},
				fails: "cannot list Applications: the connection was cut",
			},
			{
				name: "a login page", paths: deployment, fault: rewritten(func(string) string { return "<html>" }),
				flags: inferred, says: blind + unread("Deployment", "invalid character"),
			},
			{name: "discovery fails", paths: `^/apis$`, fault: answer(500), says: isExact + unread("kinds", "500")},
			{
				name: "one group fails discovery", paths: `^/apis?$|^/apis/apps/v1$`, fault: appsGroupFails,
				flags: inferred, says: isInferred + unread("API group apps", "discovery failed"),
			},
			{
				name: "deleted between reads", paths: `/configmaps/settings$`, fault: answer(404),
				says: isExact + ` and any(.findings[]; .code == "resource-missing")`,
			},
		} {
			t.Run(test.name, func(t *testing.T) {
				t.Parallel()
				s := NewStory(t, owner.Lab)
				s.through(t, test.paths, test.fault)
				args := test.flags
				if len(args) != 1 { // -A takes no name
					args = append([]string{owner.Name}, args...)
				}
				if test.says != "" {
					s.Why(args...)
					s.Says(test.says)
				} else if result := s.WhyFails(args...); !regexp.MustCompile(test.fails).MatchString(result.Stderr) ||
					strings.Count(result.Stderr, "\n") != 1 {
					t.Errorf("standard error is %q, want one line that matches %q", result.Stderr, test.fails)
				}
			})
		}
	})
}

func TestCtrlCEndsAHangingRequest(t *testing.T) {
	s := NewStory(t, UnusualLab(t, suite.versions[0]))
	asked := make(chan struct{})
	signal := sync.OnceFunc(func() { close(asked) })
	s.through(t, `.`, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		signal()
		hang(w, r, apiServer)
	})
	// With this timeout, only the interrupt can end it.
	plugin := exec.CommandContext(t.Context(), filepath.Join(suite.binDir, pluginName), "api",
		"--request-timeout", "24h")
	var stdout, stderr strings.Builder
	plugin.Env, plugin.Stdout, plugin.Stderr = []string{"KUBECONFIG=" + s.Getenv("KUBECONFIG")}, &stdout, &stderr
	s.check(plugin.Start())
	ended := make(chan error, 1)
	go func() { ended <- plugin.Wait() }()
	select {
	case <-asked:
		s.check(plugin.Process.Signal(os.Interrupt))
	case err := <-ended:
		t.Fatalf("it ended before any request (%v): %s", err, &stderr)
	}
	if _, failed := errors.AsType[*exec.ExitError](<-ended); !failed || stdout.Len() > 0 ||
		strings.Contains(stderr.String(), "goroutine ") {
		t.Errorf("want a failure and no report, got %s with %q and %q", plugin.ProcessState, &stdout, &stderr)
	}
}
