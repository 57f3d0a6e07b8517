package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	kubeprinters "k8s.io/cli-runtime/pkg/printers"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
)

// outputFlags say how to print a report.
type outputFlags struct {
	format  printers.Format
	jq      string
	details bool
}

func (f *outputFlags) add(p *program, cmd *cobra.Command, view printers.View) {
	formats := []printers.Format{printers.Text, printers.JSON, printers.YAML, printers.Markdown}
	switch view {
	case printers.Plan, printers.Change:
		formats = append(formats, printers.Script, printers.Diff)
	case printers.Check:
		formats = append(formats, printers.SARIF, printers.GitHub)
	}
	f.format = printers.Text
	addChoice(cmd, &f.format, "output", "o", "the format", formats...)
	cmd.Flags().StringVar(&f.jq, "jq", "", "print what a jq `EXPR` makes of the JSON report; strings come raw")
	cmd.Flags().BoolVar(&f.details, "details", false, "shorten nothing: every finding, command and unread object")
	addVerbosity(cmd, &f.details, &p.logLevel)
}

func (f *outputFlags) options(p *program, cmd *cobra.Command, view printers.View) (printers.Options, error) {
	o := printers.Options{Format: f.format, View: view, Details: f.details, Program: p.name, Version: releaseVersion()}
	o.Width, o.Color = terminalWidth(p.Out), kubeprinters.AllowsColorOutput(p.Out)
	if !cmd.Flags().Changed("jq") {
		return o, nil
	}
	if cmd.Flags().Changed("output") && f.format != printers.JSON {
		return o, usageError(cmd, "--jq reads the JSON report, so it does not go with -o %s", f.format)
	}
	var err error
	if o.Query, err = printers.ParseQuery(f.jq); err != nil {
		return o, fmt.Errorf("--jq is not a jq expression: %w", err)
	}
	return o, nil
}
