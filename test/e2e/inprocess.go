package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/argo-why/kubectl-argo-why/pkg/cmd"
	"github.com/argo-why/kubectl-argo-why/test/lab"
)

// prepareProcess gives a plugin in this process the lab's helm, and no way to the developer's own cluster.
var prepareProcess = sync.OnceValue(func() error {
	path := filepath.Join(lab.Home(), "tools", "bin") + string(os.PathListSeparator) + os.Getenv("PATH")
	return errors.Join(os.Setenv("PATH", path), os.Setenv("KUBECONFIG", os.DevNull), os.Unsetenv("ARGOCD_OPTS"))
})

// mainMu is held through cmd.Main, which sets process-wide loggers.
var mainMu sync.Mutex

func runInProcess(args []string) Result {
	mainMu.Lock()
	defer mainMu.Unlock()
	streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
	status := cmd.Main(append([]string{pluginName}, args...), streams)
	return Result{stdout.String(), stderr.String(), status}
}
