package cli

import (
	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func (p *program) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain TARGET...",
		Short: "Say what differs, who wrote it, what happens next and the fix",
		Long: `Says what differs, who wrote it, what happens next, and where the smallest
change that lasts belongs. For an Application that is Degraded, Progressing or
stuck deleting, it gives the root cause. With -A or -l, it counts each cause.
One Application takes one screen, and --details shows the rest.

TARGET is an Application (api-prod, team/api-prod) or any object in kubectl's
form (deploy/api, appset/api). With none, it takes the namespace's Applications.`,
		Example: p.examples(
			"Why is this Application OutOfSync, or Degraded?", "explain api-prod",
			"Start from the object that you edited", "explain deploy/api -n prod",
			"One team's Applications, grouped by cause", "explain -l team=payments",
			"Confirm a fix, once the controllers have caught up", "explain api-prod --wait --fail-on warning",
			"Catch a revert, a fight or a busy field as it happens", "explain api-prod --watch --timeout 5m",
			"A hand-over note for a ticket", "explain api-prod -o markdown",
		),
		Args: cobra.ArbitraryArgs,
	}
	q := p.newQuestion(cmd, printers.Explain, manyTargets)
	q.addWatch()
	cmd.RunE = func(_ *cobra.Command, targets []string) error {
		if q.source.watch {
			return q.watch(targets)
		}
		return q.ask(targets, func(in engine.Input) (*report.Report, error) {
			return engine.Explain(in), nil
		})
	}
	return cmd
}
