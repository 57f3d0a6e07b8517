package e2e

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/argo-why/kubectl-argo-why/pkg/cmd"
)

// invocation is one of the plugin's command lines, split into a command that takes a snapshot and one that answers
// from it.
type invocation struct {
	// snapshot is the arguments that save what the command line would read. It is nil if that reads no cluster.
	snapshot []string
	// offline is the arguments that answer from that snapshot, once --from is added.
	offline []string
}

var (
	targetFlags = []string{"namespace", "all-namespaces", "selector"}
	// pathFlags are relative to the story's folder, which a command in this process does not run in.
	pathFlags = []string{"from", "repo", "filename", "log"}
)

// parseInvocation splits a command line. It parses with the plugin's own commands, so a new flag needs no change here.
func parseInvocation(args []string, dir string) invocation {
	root := cmd.New(genericiooptions.NewTestIOStreamsDiscard())
	snapshotCommand, _, _ := root.Find([]string{"snapshot"})
	command, rest, err := root.Find(args)
	if err != nil || command.ParseFlags(rest) != nil || command.Flag("from") == nil {
		return invocation{offline: args}
	}
	flags := command.Flags()
	readsCluster := !flags.Changed("from") && !flags.Changed("filename")

	// These look beyond their target, at the other pauses under a parent, at its children, or at its repository.
	readsAll := slices.Contains([]string{"pause", "resume", "move", "history"}, command.Name()) ||
		flags.Changed("delete") ||
		flags.Changed("upgrade") || flags.Changed("base") || flags.Changed("commit")
	in := invocation{snapshot: []string{"snapshot"}}
	if readsAll {
		in.snapshot = append(in.snapshot, "--all-namespaces")
	}
	if command != root {
		in.offline = []string{command.Name()}
	}
	for _, arg := range flags.Args() {
		in.offline = append(in.offline, arg)
		isAssignment := strings.Contains(arg, "=")
		if !isAssignment && !readsAll {
			in.snapshot = append(in.snapshot, arg)
		}
	}
	flags.Visit(func(flag *pflag.Flag) {
		if flag.Name == "against" {
			in.snapshot = append(in.snapshot, flag.Value.String())
		}
		forReading := snapshotCommand.Flag(flag.Name) != nil
		forTarget := slices.Contains(targetFlags, flag.Name)
		// The wait for a commit is over when the snapshot is taken, and another would be for every Application.
		waited := flags.Changed("commit") && (flag.Name == "wait" || flag.Name == "timeout")
		narrowsSnapshot := forTarget && readsAll
		if forReading && !narrowsSnapshot && !waited {
			in.snapshot = append(in.snapshot, spell(flag, dir)...)
		}
		if !forReading || forTarget || !readsCluster {
			in.offline = append(in.offline, spell(flag, dir)...)
		}
	})
	if !readsCluster {
		in.snapshot = nil
	}
	return in
}

// spell turns a parsed flag back into arguments.
func spell(flag *pflag.Flag, dir string) (args []string) {
	values := []string{flag.Value.String()}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		values = list.GetSlice()
	}
	for _, value := range values {
		if slices.Contains(pathFlags, flag.Name) && value != "-" && !filepath.IsAbs(value) {
			value = filepath.Join(dir, value)
		}
		args = append(args, "--"+flag.Name+"="+value)
	}
	return args
}
