package cli

import (
	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func (p *program) impactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "impact TARGET [--delete]",
		Short: "Show what the next sync, or a deletion, does to each object",
		Long: `Shows what the next sync would create, overwrite, replace, prune or leave, and
where a manual sync with pruning would differ. With --repo, it takes the
checkout as merged. With --delete, it shows what deleting the Application or
ApplicationSet would take with it. It syncs and deletes nothing.`,
		Example: p.examples(
			"What will the next sync do?", "impact api-prod",
			"What would it do once my branch is merged?", "impact api-prod --repo .",
			"What would deleting this ApplicationSet take with it?", "impact appset/api --delete",
		),
		Args: takes(0, 1, "one target"),
	}
	q := p.newQuestion(cmd, printers.Impact, oneTarget)
	deleting := cmd.Flags().Bool("delete", false, "show the effect of deleting the target; nothing is deleted")
	cmd.RunE = func(_ *cobra.Command, targets []string) error {
		if *deleting {
			q.view = printers.Deletion
		}
		return q.ask(targets, func(in engine.Input) (*report.Report, error) {
			return engine.Impact(in, *deleting)
		})
	}
	return cmd
}
