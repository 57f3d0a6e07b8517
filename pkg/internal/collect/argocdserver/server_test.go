package argocdserver

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
)

const savedConfig = `current-context: a
contexts: [{name: a, server: a.example, user: a}, {name: b, server: b.example, user: b}, {name: core,
    server: kubernetes, user: a}]
servers: [{server: a.example, insecure: true}, {server: b.example, grpc-web-root-path: cd}, {server: kubernetes,
    core: true}]
users: [{name: a, auth-token: token-a}, {name: b, auth-token: token-b}]
`

func TestASavedTokenStaysWithItsServer(t *testing.T) {
	t.Setenv("ARGOCD_CONFIG_DIR", t.TempDir())
	if err := os.WriteFile(filepath.Join(os.Getenv("ARGOCD_CONFIG_DIR"), "config"), []byte(savedConfig),
		0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ server, token, options, want string }{
		{"", "", "", "a.example/ token-a insecure=true"},
		{"b.example", "", "", "b.example/cd token-b insecure=false"},
		{"", "", "--argocd-context b", "b.example/cd token-b insecure=false"},
		{"c.example", "token-c", "", "c.example/ token-c insecure=false"},
		{"c.example", "", "", ErrNoLogin.Error()},
		{"", "", "--argocd-context core", ErrNoLogin.Error()},
	} {
		t.Setenv("ARGOCD_SERVER", test.server)
		t.Setenv("ARGOCD_AUTH_TOKEN", test.token)
		t.Setenv("ARGOCD_OPTS", test.options)
		login, err := FindLogin()
		got := fmt.Sprintf("%s/%s %s insecure=%t", login.Server, login.RootPath, login.Token, login.Insecure)
		if err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func compare(t *testing.T, login Login) (string, error) {
	client, err := NewClient(login, 0)
	if err != nil {
		t.Fatal(err)
	}
	app := &argocd.Application{
		Key: argocd.ApplicationKey("team", "api"), Doc: object.Object{"metadata": map[string]any{"uid": "1"}},
	}
	items, err := client.Comparison(t.Context(), app)
	return string(items), err
}

func TestTLSIsVerifiedAsTheLoginSays(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/cd/api/v1/applications/api") || r.URL.RawQuery != "appNamespace=team" ||
			r.Header.Get("Authorization") != "Bearer t" {
			t.Errorf("got %s with %v", r.URL, r.Header)
		}
		fmt.Fprint(w, `{"metadata": {"uid": "1"}, "items": ["https://ada:hunter2@example.com"]}`)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	untrusted := Login{Server: server.Listener.Addr().String(), RootPath: "cd", Token: "t"}
	if _, err := compare(t, untrusted); !strings.Contains(fmt.Sprint(err), "certificate") {
		t.Errorf("an unknown certificate gave %v", err)
	}
	trusted, insecure := untrusted, untrusted
	trusted.CA, insecure.Insecure = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE",
		Bytes: server.Certificate().Raw}), true
	for _, login := range []Login{trusted, insecure} {
		if items, err := compare(t, login); err != nil || redact.Text(items) != `["https://REDACTED@example.com"]` {
			t.Errorf("got %s, %v", items, err)
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another server got %v", r.Header)
	}))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	if _, err := compare(t, Login{Server: server.Listener.Addr().String(), Token: "t",
		PlainText: true}); !strings.Contains(fmt.Sprint(err), "307") {
		t.Errorf("got %v", err)
	}
}
