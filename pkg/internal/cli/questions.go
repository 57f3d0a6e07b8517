package cli

import (
	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func (p *program) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain TARGET...",
		Short: "Say what differs, who wrote it, what happens next and the fix",
		Long: `Says what differs, who wrote it, what happens next, and where the smallest
change that lasts belongs. With -A or -l, it gives one line to each cause.

TARGET is an Application (api-prod, team/api-prod) or any object in kubectl's
form (deploy/api, appset/api). With none, it takes the namespace's Applications.`,
		Example: p.examples(
			"Why is this Application OutOfSync?", "explain api-prod",
			"Start from the object that you edited", "explain deploy/api -n prod",
			"One team's Applications, grouped by cause", "explain -l team=payments",
			"Confirm a fix, once the controllers have caught up", "explain api-prod --wait --fail-on warning",
			"A hand-over note for a ticket", "explain api-prod -o markdown",
		),
		Args: cobra.ArbitraryArgs,
	}
	q := p.newQuestion(cmd, printers.Explain, manyTargets)
	cmd.RunE = func(_ *cobra.Command, targets []string) error {
		return q.ask(targets, func(in engine.Input) (*report.Report, error) {
			return engine.Explain(in), nil
		})
	}
	return cmd
}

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

func (p *program) snapshotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot TARGET...",
		Short: "Save what was read, to replay it with --from",
		Long: `Writes everything that was read about a target to standard output, as JSON.
--from replays it in any command, with no cluster.

Secret values, the credentials in URLs, and values under keys such as password
or token are masked. A credential under any other name is there as it was read.`,
		Example: p.examples(
			"Keep the evidence of an incident", "snapshot api-prod > api-prod.json",
			"Ask about it later, anywhere", "fix --from api-prod.json",
		),
		Args: cobra.ArbitraryArgs,
	}
	var source sourceFlags
	source.add(p, cmd, manyTargets)
	cmd.RunE = func(_ *cobra.Command, targets []string) error {
		if err := source.validate(cmd, targets); err != nil {
			return err
		}
		s, err := ask(p, cmd, &source, targets, engine.Input{}, engine.Snapshot)
		if err != nil {
			return err
		}
		return s.Write(p.Out)
	}
	return cmd
}
