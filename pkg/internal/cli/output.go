package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	kubeprinters "k8s.io/cli-runtime/pkg/printers"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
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

// options checks the flags, and turns them into the printers' options.
func (f *outputFlags) options(p *program, cmd *cobra.Command, view printers.View) (printers.Options, error) {
	o := printers.Options{
		Format:  f.format,
		View:    view,
		Details: f.details,
		Width:   terminalWidth(p.Out),
		Color:   allowsColor(p.Out),
		Program: p.name,
		Traits:  codeTraits(),
		Version: releaseVersion(),
	}
	if !cmd.Flags().Changed("jq") {
		return o, nil
	}
	if cmd.Flags().Changed("output") && f.format != printers.JSON {
		return o, usageError(cmd, "--jq reads the JSON report, so it does not go with -o %s", f.format)
	}
	query, err := printers.ParseQuery(f.jq)
	if err != nil {
		return o, fmt.Errorf("--jq is not a jq expression: %w", err)
	}
	o.Query = query
	return o, nil
}

// codeTraits tells the printers how to show the findings of each code.
func codeTraits() map[string]printers.Traits {
	all := map[string]printers.Traits{}
	for code, traits := range engine.CodeTraits() {
		all[code] = printers.Traits(traits)
	}
	return all
}

// allowsColor is a variable so that the docs can have a picture of coloured output.
var allowsColor = kubeprinters.AllowsColorOutput
