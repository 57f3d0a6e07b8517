package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/print"
)

// outputFlags say how to print a report.
type outputFlags struct {
	format  print.Format
	jq      string
	verbose bool
}

func (f *outputFlags) add(cmd *cobra.Command, view print.View) {
	formats := []print.Format{print.Text, print.JSON, print.YAML, print.Markdown}
	switch view {
	case print.Plan, print.Change:
		formats = append(formats, print.Script, print.Diff)
	case print.Check:
		formats = append(formats, print.SARIF, print.GitHub)
	}
	f.format = print.Text
	addChoice(cmd, &f.format, "output", "o", "the format", formats...)
	cmd.Flags().StringVar(&f.jq, "jq", "", "print what a jq `EXPR` makes of the JSON report; strings come raw")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "shorten nothing, and show every fix in full")
}

func (f *outputFlags) options(p *program, cmd *cobra.Command, view print.View) (print.Options, error) {
	o := print.Options{Format: f.format, View: view, Verbose: f.verbose, Program: p.name, Version: releaseVersion()}
	o.Width, o.Color = terminalWidth(p.Out), printers.AllowsColorOutput(p.Out)
	if !cmd.Flags().Changed("jq") {
		return o, nil
	}
	if cmd.Flags().Changed("output") && f.format != print.JSON {
		return o, usageError(cmd, "--jq reads the JSON report, so it does not go with -o %s", f.format)
	}
	var err error
	if o.Query, err = print.ParseQuery(f.jq); err != nil {
		return o, fmt.Errorf("--jq is not a jq expression: %w", err)
	}
	return o, nil
}
