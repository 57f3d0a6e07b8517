// Package cli reads the command line, has collect read the cluster and engine answer the question, and hands the masked
// answer to printers.
package cli

import (
	"context"
	"errors"
	"io"
	"log"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// The exit statuses.
const (
	statusAnswer   = 0
	statusFindings = 1
	statusNoAnswer = 2
)

var (
	errFindings    = errors.New("a finding reaches --fail-on")
	errInterrupted = errors.New("interrupted")
)

// answered reports whether a command that returned err has printed its answer.
func answered(err error) bool { return err == nil || errors.Is(err, errFindings) }

// The names that the binary can be called by. Krew links only the first. Under the others, which are links that the
// user makes, it completes for kubectl or serves as a plugin of argocd.
const (
	pluginName     = "kubectl-argo_why"
	completionName = "kubectl_complete-argo_why"
	launcherName   = "argocd-why"
)

// What the user types, for help and hints.
const (
	viaKubectl = "kubectl argo-why"
	viaArgoCD  = "argocd why"
)

// Run runs a command line, whose first word is the program's name, and returns its exit status.
func Run(ctx context.Context, argv []string, streams genericiooptions.IOStreams) int {
	name, args := parseInvocation(argv)
	p := newProgram(name, streams)
	root := p.root()
	root.SetArgs(respellLogLevel(args))
	err := p.execute(ctx, root)
	switch {
	case err == nil:
		return statusAnswer
	case errors.Is(err, errFindings):
		return statusFindings
	case ctx.Err() != nil && !p.watching.Load():
		err = errInterrupted
	}
	p.tell("error:", strings.TrimSpace(err.Error()))
	return statusNoAnswer
}

// parseInvocation returns the command's name as the user typed it, and the arguments for the root command.
func parseInvocation(argv []string) (name string, args []string) {
	if len(argv) == 0 {
		return viaKubectl, []string{} // given nil, cobra would read os.Args
	}
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(argv[0])), ".exe") {
	case launcherName:
		return viaArgoCD, argv[1:]
	case completionName:
		return viaKubectl, slices.Concat([]string{cobra.ShellCompRequestCmd}, argv[1:])
	default:
		return viaKubectl, argv[1:]
	}
}

// execute runs the command until it ends or is interrupted. It runs in a goroutine, because reading standard input and
// analysing take no context, and Ctrl-C must not wait for them.
func (p *program) execute(ctx context.Context, root *cobra.Command) error {
	done := make(chan error, 1)
	go func() { done <- root.ExecuteContext(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	if p.watching.Load() {
		// Ctrl-C is how a watch ends, and its report is still to come.
		return <-done
	}
	// The context has killed helm and git. Wait until their temporary folders are removed, and let no more start.
	p.renders.Lock()
	return errInterrupted
}

// SilenceLibraries turns off the process-wide logs of Argo CD and client-go. What they would report
// comes back as an error, or in Report.Unread.
func SilenceLibraries() {
	log.SetOutput(io.Discard)
	logrus.SetOutput(io.Discard)
	logrus.SetLevel(logrus.PanicLevel)
	klog.SetLogger(logr.Discard())
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
}
