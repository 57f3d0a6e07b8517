package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// requireTargets refuses a command line that selects nothing, so that a forgotten argument does not plan for a whole
// namespace.
func requireTargets(cmd *cobra.Command, targets []string) error {
	if len(targets) == 0 && changed(cmd, "all-namespaces", "selector", "from", "filename", "base") == "" {
		return usageError(cmd, "name an Application or an object, or give -l or -A")
	}
	return nil
}

func (p *program) fixCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix TARGET... [--keep git|live] [--roll-back] [--destructive]",
		Short: "Print the fewest steps that clear the findings",
		Long: `Prints the fewest steps that clear the findings, each where the value is
written, and lists what they do not fix. It changes nothing itself.
A step in Git comes as a diff when --repo holds the file, or under --fetch.

With -A or -l it gives one plan for them all. With -f it repairs manifests, and
needs no cluster. With --base it gives the steps that reach the end state of the
checkout's branch, and delete nothing that is to stay.`,
		Example: p.examples(
			"See the plan", "fix api-prod",
			"Apply it", "fix api-prod -o script | sh",
			"Undo an edit that was made by hand", "fix api-prod --keep git",
			"Or commit that edit", "fix api-prod --keep live --repo . -o diff | git apply",
			"Repair a whole repository", "fix -f . -o diff | git apply",
			"Land a refactoring without an outage", "fix --base main --repo .",
			"What to merge before upgrading Argo CD", "fix -A --upgrade 3.4 --repo .",
		),
		Args: requireTargets,
	}
	q := p.newQuestion(cmd, printers.Plan, manyTargets)
	var files fileFlags
	files.add(cmd)
	var keep string
	addChoice(cmd, &keep, "keep", "", "the side that wins over an edit made by hand", "git", "live")
	destructive := cmd.Flags().Bool("destructive", false,
		"also plan steps that delete, recreate or overwrite more than was asked for")
	only := cmd.Flags().StringSlice("only", nil, "plan only for the findings with these `CODES`, separated by commas")
	complete(cmd, "only", completeCodes)
	rollBack := cmd.Flags().Bool("roll-back", false, "also plan the return to the last release that worked")
	base := cmd.Flags().String("base", "",
		"plan the steps, to be made on the branch `REV`, that reach the checkout's state")
	var upgrade upgradeFlags
	upgrade.add(cmd, "plan what to change before")
	cmd.RunE = func(_ *cobra.Command, targets []string) error {
		if upgrade.given(cmd) {
			preferences := fix.Preferences{Destructive: *destructive, Only: *only}
			return q.askUpgrade(upgrade, files, targets, true,
				func(u engine.Upgrade, in engine.Input) (engine.Partial, error) {
					r, err := u.Fix(in, preferences)
					return engine.Partial{Report: r}, errors.Join(validateCodes(*only), err)
				})
		}
		if cmd.Flags().Changed("base") {
			return q.fixBranch(*base, targets, *destructive)
		}
		if err := validateCodes(*only); err != nil {
			return err
		}
		if len(files.paths) > 0 {
			return q.fixFiles(files, targets, *destructive)
		}
		if err := files.refuseWithoutFiles(cmd); err != nil {
			return err
		}
		preferences := fix.Preferences{Keep: keep, Destructive: *destructive, RollBack: *rollBack, Only: *only}
		return q.ask(targets, func(in engine.Input) (*report.Report, error) {
			return engine.Fix(in, preferences), nil
		})
	}
	return cmd
}

// fixFiles is fix -f.
func (q *question) fixFiles(files fileFlags, morePaths []string, destructive bool) error {
	in, options, err := q.readFiles(files, morePaths)
	if err != nil {
		return err
	}
	r, err := engine.FixFiles(in, destructive)
	if err != nil {
		return err
	}
	return q.reply(r, options)
}
