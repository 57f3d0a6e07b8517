package cli

import (
	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func (p *program) traceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace TARGET [--field PATH]",
		Short: "Show the owners of an object, or where a value comes from",
		Long: `Shows the chain of owners above a target, and for an ApplicationSet what each
element produces. With --field, it shows where that value comes from, and what
would become of an edit to it.`,
		Example: p.examples(
			"Who owns this Deployment?", "trace deploy/api -n prod",
			"Where does this Application's revision come from?", "trace api-prod --field .spec.source.targetRevision",
			"Would an edit last, and which line in Git sets the value?",
			"trace deploy/api -n prod --field .spec.replicas --repo .",
			"What does this ApplicationSet generate?", "trace appset/api",
		),
		Args: takes(0, 1, "one target"),
	}
	q := p.newQuestion(cmd, printers.Trace, oneTarget)
	field := cmd.Flags().String("field", "", "the `PATH` of a field, as a jq path or a JSON Pointer")
	cmd.RunE = func(_ *cobra.Command, targets []string) (err error) {
		var path object.Path
		if cmd.Flags().Changed("field") {
			if path, err = object.ParsePath(*field); err != nil {
				return err
			}
		}
		return q.ask(targets, func(in engine.Input) (*report.Report, error) { return engine.Trace(in, path) })
	}
	return cmd
}
