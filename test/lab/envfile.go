package lab

import (
	"context"
	"fmt"
	"os"
	"regexp"

	"al.essio.dev/pkg/shellescape"
)

// Exports are the shell lines that point a person's tools at the lab. The argocd-server login is
// not under argocd's own names, because setting those changes which evidence the plugin can use.
func (l *Lab) Exports(ctx context.Context) (string, error) {
	token, err := l.AdminToken(ctx)
	if err != nil {
		return "", err
	}
	quote := shellescape.Quote
	return fmt.Sprintf(`# Argo CD %s, with logs in $ARGO_WHY_LAB_DIR. Stop it with Ctrl-C or: kill $ARGO_WHY_LAB_PID
export KUBECONFIG=%s
export PATH=%s:"$PATH"
export ARGO_WHY_LAB_DIR=%s
export ARGO_WHY_LAB_PID=%d
# The KUBECONFIG for argocd --core, which needs a context with namespace argocd.
export ARGO_KUBECONFIG=%s
# The ARGOCD_SERVER, ARGOCD_OPTS and ARGOCD_AUTH_TOKEN for argocd-server.
export LAB_SERVER=%s
export LAB_OPTS=%s
export LAB_TOKEN=%s
`, l.Version, quote(l.Kubeconfig), quote(l.Path), quote(l.Dir), os.Getpid(),
		quote(l.ArgoKubeconfig), l.Server, quote("--server-crt "+l.ServerCert), token), nil
}

// AttachEnvFile joins the lab whose Exports are in the file.
func AttachEnvFile(path string) (*Lab, error) {
	exports, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	dir := regexp.MustCompile(`(?m)^export ARGO_WHY_LAB_DIR='?(.*?)'?$`).FindSubmatch(exports)
	if dir == nil {
		return nil, fmt.Errorf("%s is not a lab's env file", path)
	}
	return Attach(string(dir[1]))
}
