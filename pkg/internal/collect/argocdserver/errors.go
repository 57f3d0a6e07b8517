package argocdserver

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// ErrNotInTree is argocd-server's word that an Application's resource tree lacks an object.
var ErrNotInTree = errors.New("it is not in the Application's resource tree")

var errNotTheAPI = errors.New(
	"its answer is not the JSON of Argo CD's API; under a root path, pass --grpc-web-root-path")

// Unreachable is the failure of a request that got no answer.
type Unreachable struct{ error }

func (u Unreachable) Unwrap() error { return u.error }

// Forbidden is the error of lacking a permission, such as "projects, get, default".
func Forbidden(permission string) error {
	return fmt.Errorf("%w: Argo CD's RBAC does not allow: %s", apiserver.ErrForbidden, permission)
}

func (c *Client) failure(err error) error {
	return fmt.Errorf("argocd-server at %s: %w", c.base.Host, err)
}

// refusal goes by the gRPC code in the body: a proxy's page has none, and says nothing of Argo CD's objects.
func (c *Client) refusal(response *http.Response, to call, token string) error {
	var answer struct {
		Code    codes.Code
		Message string
	}
	_ = decoder(&answer)(response.Body)
	switch {
	case answer.Code == codes.Unauthenticated && token == "":
		return c.failure(errors.New("it wants a login; run argocd login, or set ARGOCD_AUTH_TOKEN"))
	case answer.Code == codes.Unauthenticated:
		return c.failure(errors.New("it rejected the token; run argocd login again"))
	case answer.Code == codes.PermissionDenied:
		return Forbidden(to.takes)
	case answer.Code == codes.NotFound:
		return apiserver.ErrNotFound
	case answer.Code == codes.InvalidArgument && strings.Contains(answer.Message, "not found as part of application"):
		return ErrNotInTree
	}
	text := fmt.Sprintf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch {
	case answer.Message != "":
		if token != "" {
			answer.Message = strings.ReplaceAll(answer.Message, token, redact.Mask)
		}
		text += ": " + phrase.Clip(redact.Message(answer.Message), 200)
	case response.StatusCode == http.StatusNotFound:
		text += "; under a root path, pass --grpc-web-root-path"
	case c.login.PlainText && strings.HasPrefix(response.Header.Get("Location"), "https:"):
		text += "; it takes only TLS, so leave out --plaintext"
	}
	return c.failure(errors.New(text))
}
