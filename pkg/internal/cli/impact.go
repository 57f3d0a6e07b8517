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
		Short: "Show what the next sync, a deletion, a merge or an upgrade does",
		Long: `Shows what the next sync would create, overwrite, replace, prune or leave, and
where a manual sync with pruning would differ. With --repo, it takes the
checkout as merged. With --delete, it shows what deleting the Application or
ApplicationSet would take with it. It syncs and deletes nothing.

With --base, it shows what merging the checkout into that revision would do, in
every Application that the change reaches, or in the targets. Uncommitted edits
count. With -f it reads the Applications from files, and needs no cluster. It
exits with 2 when it could not read or render something that matters.

With --upgrade or --upgrade-kubernetes, it evaluates the Applications under both
releases, and lists only those whose outcome changes. It exits with 2 likewise.`,
		Example: p.examples(
			"What will the next sync do?", "impact api-prod",
			"What would deleting this ApplicationSet take with it?", "impact appset/api --delete",
			"What will my pull request do?", "impact --base main --repo .",
			"The same as a comment, with no cluster", "impact --base main --repo . -f apps/ -o markdown",
			"What breaks if I upgrade Argo CD?", "impact -A --upgrade 3.4",
		),
		Args: cobra.ArbitraryArgs,
	}
	m := merge{question: p.newQuestion(cmd, printers.Impact, manyTargets)}
	deleting := cmd.Flags().Bool("delete", false, "show the effect of deleting the target; nothing is deleted")
	m.addFlags()
	cmd.RunE = func(_ *cobra.Command, targets []string) error {
		if m.upgrade.given(cmd) {
			m.view = printers.Upgrade
			files := fileFlags{paths: m.files, version: m.version}
			return m.askUpgrade(m.upgrade, files, targets, m.allowPartial, engine.Upgrade.Impact)
		}
		if cmd.Flags().Changed("base") {
			return m.run(targets)
		}
		if stray := changed(cmd, "filename", "argocd-version", "allow-partial", "all-namespaces", "selector",
			"argocd-source"); stray != "" {
			return usageError(cmd, "--%s goes with --base or --upgrade", stray)
		}
		m.source.many = false
		if err := takes(0, 1, "one target")(cmd, targets); err != nil {
			return err
		}
		if *deleting {
			m.view = printers.Deletion
		}
		return m.ask(targets, func(in engine.Input) (*report.Report, error) { return engine.Impact(in, *deleting) })
	}
	return cmd
}
