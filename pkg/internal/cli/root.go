package cli

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// program is what every command shares.
type program struct {
	genericiooptions.IOStreams
	// name is the command as the user typed it.
	name   string
	kube   *genericclioptions.ConfigFlags
	login  *collect.Login
	status *statusLine
	// masker learns from all that is read, and masks all that is printed.
	masker *redact.Masker
	// renders is read-locked while helm or git runs or a temporary folder exists, so that Ctrl-C can wait for that.
	renders sync.RWMutex
	// watching is set once a watch has begun. Ctrl-C then ends the watch, and the report follows.
	watching atomic.Bool
	// logLevel is the number given to -v.
	logLevel int
}

func newProgram(name string, streams genericiooptions.IOStreams) *program {
	p := &program{
		IOStreams: streams,
		name:      name,
		kube:      genericclioptions.NewConfigFlags(true),
		status:    newStatusLine(streams.ErrOut),
		masker:    &redact.Masker{},
	}
	p.login = &collect.Login{Notice: func(text string) { p.tell("notice:", text) }}
	return p
}

// New returns the root command.
func New(streams genericiooptions.IOStreams) *cobra.Command {
	return newProgram(viaKubectl, streams).root()
}

// root returns the explain command under the program's own name, with the other commands below it.
func (p *program) root() *cobra.Command {
	root := p.explainCommand()
	root.Use = pluginName + " TARGET..."
	if p.name == viaArgoCD {
		root.Use = launcherName + " TARGET..."
	}
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: p.name}
	root.Short = "Explain why an Argo CD Application is OutOfSync or Degraded, and print the fix that lasts"
	root.Long = `Says what differs in an Argo CD Application, who wrote it, what happens next,
and where the smallest change that lasts belongs. For one that is Degraded,
Progressing or stuck deleting, it gives the root cause. It only reads.

TARGET is an Application (api-prod, team/api-prod) or any object in kubectl's
form (deploy/api, appset/api). For an Application that is named like a command,
and in scripts, use "explain TARGET".

Exit status: 0 for an answer, 1 when a finding reaches --fail-on, and 2 when
there is no answer.`
	root.Example = p.examples(
		"Why is this Application OutOfSync, or Degraded?", "api-prod",
		"Why did my edit to this Deployment vanish?", "deploy/api -n prod",
		"What is wrong anywhere?", "-A",
		"Which ignore rules and sync options in these files do nothing?", "check -f apps/",
	)
	root.Version = releaseVersion()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetIn(p.In)
	root.SetOut(p.Out)
	root.SetErr(p.ErrOut)
	root.SetVersionTemplate(versionLine())
	root.SetHelpFunc(p.help)
	root.SetFlagErrorFunc(p.flagError)
	p.addConnectionFlags(root)
	complete(root, "context", p.completeContexts)

	explain := root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && cmd.Flags().NFlag() == 0 {
			return cmd.Help()
		}
		return p.suggestCommand(cmd, args, explain(cmd, args))
	}
	root.AddCommand(
		p.explainCommand(), p.traceCommand(), p.historyCommand(), p.checkCommand(), p.impactCommand(),
		p.fixCommand(), p.setCommand(), p.moveCommand(), p.pauseCommand(), p.resumeCommand(),
		p.snapshotCommand(), p.codesCommand(), p.schemaCommand(), p.versionCommand(), p.completionCommand(),
	)
	p.maskErrors(root)
	return root
}

// suggestCommand adds a hint to the error, if a misspelt command may have been taken for an Application's name.
func (p *program) suggestCommand(root *cobra.Command, args []string, err error) error {
	if answered(err) || len(args) == 0 {
		return err
	}
	var names []string
	for _, command := range root.Commands() {
		names = append(names, command.Name())
	}
	if near := phrase.Guesses(args[0], names); len(near) > 0 {
		return fmt.Errorf("%w (for the command, type `%s %s`)", err, p.name, near[0])
	}
	return err
}

// flagError suggests the nearest flag for an unknown one, and otherwise points to the help.
func (p *program) flagError(cmd *cobra.Command, err error) error {
	name, unknown := strings.CutPrefix(err.Error(), "unknown flag: --")
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if near := phrase.Guesses(name, names); unknown && len(near) > 0 {
		return fmt.Errorf("%w; did you mean --%s?", err, near[0])
	}
	return usageError(cmd, "%v", err)
}

func usageError(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; see `%s --help`", fmt.Sprintf(format, args...), cmd.CommandPath())
}

// takes checks the number of arguments. wanted describes them.
func takes(least, most int, wanted string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usageError(cmd, "%s takes %s", cmd.Name(), wanted)
		}
		return nil
	}
}
