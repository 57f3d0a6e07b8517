// Command kubectl-argo_why explains Argo CD Applications. The underscore is how kubectl finds
// `kubectl argo-why`.
package main

import (
	"os"
	_ "time/tzdata" // sync windows name time zones, and Windows has no database of them

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	_ "github.com/argo-why/kubectl-argo-why/cmd/kubectl-argo_why/internal/gcpace"
	_ "github.com/argo-why/kubectl-argo-why/cmd/kubectl-argo_why/internal/untranslated"
	"github.com/argo-why/kubectl-argo-why/pkg/cmd"
)

func main() {
	os.Exit(cmd.Main(os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
