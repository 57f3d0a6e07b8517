// Package cmd is the `kubectl argo-why` command, to run as a program or to mount in another one.
package cmd

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/cli"
)

// New returns the root command. It leaves logging and signals to its caller, and returns an error
// wherever the program's exit status would not be 0.
func New(streams genericiooptions.IOStreams) *cobra.Command { return cli.New(streams) }

// Main is the whole program. args starts with the name it was called by, as os.Args does.
//
// It returns 0 for an answer, 1 when a finding reaches --fail-on, and 2 when there is no answer.
func Main(args []string, streams genericiooptions.IOStreams) int {
	cli.SilenceLibraries()
	defer runtime.KeepAlive(paceCollector())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return cli.Run(ctx, args, streams)
}

// paceCollector lets garbage grow to 20 MiB plus a sixth of the live heap, where Go would let it
// equal the heap. A fleet then takes a third less memory, and a small question no more time. The
// ballast supplies the fixed part, and is never touched, so it takes only address space.
func paceCollector() (ballast []byte) {
	if os.Getenv("GOGC") != "" {
		return nil
	}
	debug.SetGCPercent(16)
	return make([]byte, 128<<20)
}
