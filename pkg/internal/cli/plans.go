package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// namesSome keeps a plan from taking a whole namespace for want of an argument.
func namesSome(cmd *cobra.Command, targets []string) error {
	if len(targets) == 0 && changed(cmd, "all-namespaces", "selector", "from", "filename") == "" {
		return usageError(cmd, "name an Application or an object, or give -l or -A")
	}
	return nil
}

func (p *program) fixCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix TARGET... [--keep git|live] [--destructive]",
		Short: "Print the fewest steps that clear the findings",
		Long: `Prints the fewest steps that clear the findings, each at the layer that owns
the value, and lists what they leave standing. It changes nothing itself.
A step in Git comes as a diff when --repo holds the file, or under --fetch.

With -A or -l it gives one plan for a fleet. With -f it repairs manifests, and
needs no cluster.`,
		Example: p.examples(
			"See the plan", "fix api-prod",
			"Apply it", "fix api-prod -o script | sh",
			"Undo an edit that was made by hand", "fix api-prod --keep git",
			"Or commit that edit", "fix api-prod --keep live --repo . -o diff | git apply",
			"Repair a whole repository", "fix -f . -o diff | git apply",
		),
		Args: namesSome,
	}
	q := p.newQuestion(cmd, printers.Plan, manyTargets)
	var files fileFlags
	files.add(cmd)
	var keep string
	addChoice(cmd, &keep, "keep", "", "the side that wins over an edit made by hand", "git", "live")
	destructive := cmd.Flags().
		Bool("destructive", false, "also plan steps that delete, recreate or overwrite more than was asked for")
	cmd.RunE = func(_ *cobra.Command, targets []string) error {
		if len(files.paths) > 0 {
			return q.fixFiles(files, targets, *destructive)
		}
		if err := files.refuseWithoutFiles(cmd); err != nil {
			return err
		}
		return q.ask(targets, func(in engine.Input) (*report.Report, error) {
			return engine.Fix(in, keep, *destructive), nil
		})
	}
	return cmd
}

func (q *question) fixFiles(files fileFlags, more []string, destructive bool) error {
	in, options, err := q.readFiles(files, more)
	if err != nil {
		return err
	}
	r, err := engine.FixFiles(in, destructive)
	if err != nil {
		return err
	}
	return q.reply(r, options)
}

func (p *program) setCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set TARGET PATH=VALUE... [--siblings]",
		Short: "Print the change that makes a value last",
		Long: `Prints the change that gives an Application, or an object that it deploys, a
value and makes it last, with what Argo CD would then do. It changes nothing
itself. In Git it takes the file that this environment has to itself, and says
who else changes where there is none.

PATH is a jq path or a JSON Pointer. VALUE takes the field's type, so 1.10
stays a string where one belongs. PATH:=JSON gives the type explicitly.`,
		Example: p.examples(
			"Give a workload three replicas", "set deploy/api -n prod .spec.replicas=3 --repo .",
			"Bump a Helm value, where the chart is remote", "set api-prod --helm-set image.tag=1.2 --repo . --fetch",
			"Bump an image in an overlay", "set api-prod --kustomize-image api:2 --repo .",
			"Pin one generated Application to a tag", "set api-prod .spec.source.targetRevision=v1.4.2",
			"Turn pruning on for all from its template, and see what would go",
			"set api-prod .spec.syncPolicy.automated.prune=true --siblings",
			"Set a list", `set api-prod '.spec.syncPolicy.syncOptions:=["PruneLast=true"]'`,
		),
		Args: cobra.ArbitraryArgs,
	}
	q := p.newQuestion(cmd, printers.Change, oneTarget)
	var values engine.Values
	cmd.Flags().
		BoolVar(&values.Siblings, "siblings", false, "change the template, for every Application that it generates")
	helmValues := cmd.Flags().StringArray("helm-set", nil, "give a Helm value, as `KEY=VALUE`; repeatable")
	images := cmd.Flags().StringArray("kustomize-image", nil, "give a Kustomize image, as `NAME[=NEW]:TAG`; repeatable")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		for _, text := range *helmValues {
			if key, _, assigns := strings.Cut(text, "="); !assigns || strings.Trim(key, ".[]\\") == "" {
				return usageError(cmd, "--helm-set takes KEY=VALUE")
			}
			values.Parameters = append(values.Parameters, fix.Parameter{Helm: true, Text: text})
		}
		for _, text := range *images {
			values.Parameters = append(values.Parameters, fix.Parameter{Text: text})
		}
		split := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "=") })
		if split >= 0 {
			args, values.Assignments = args[:split], args[split:]
		}
		if len(args) > 1 || (split >= 0) == (len(values.Parameters) > 0) {
			return usageError(cmd,
				"set takes one target, then at least one PATH=VALUE, or else --helm-set or --kustomize-image")
		}
		return q.ask(args, func(in engine.Input) (*report.Report, error) { return engine.Set(in, values) })
	}
	return cmd
}

func (p *program) pauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause APP... --reason TEXT [--until TIME]",
		Short: "Print the patches that stop auto-sync so that it holds",
		Long: `Prints the patches that stop automated sync for each Application, through every
layer above it, and that record who did so and why. It changes nothing itself.

Nothing resumes by itself: once --until has passed, check warns of the pause.`,
		Example: p.examples(
			"See what a pause takes", "pause api-prod --reason 'database failover' --until 2h",
			"Apply it", "pause api-prod --reason 'database failover' -o script | sh",
			"Pause a team's Applications", "pause -l team=payments --reason 'change freeze'",
		),
		Args: namesSome,
	}
	q := p.newQuestion(cmd, printers.Change, manyTargets)
	reason := cmd.Flags().String("reason", "", "the `TEXT` that tells others why; required")
	until := cmd.Flags().String("until", "", "the `TIME` when it should end: 2h, 3d or RFC 3339")
	cmd.RunE = func(_ *cobra.Command, targets []string) error {
		if strings.TrimSpace(*reason) == "" {
			return usageError(cmd, "pause needs --reason, which is recorded for whoever finds the pause")
		}
		end, err := parseUntil(*until)
		if err != nil {
			return err
		}
		return q.ask(targets, func(in engine.Input) (*report.Report, error) {
			now := in.Snapshot.TakenAt
			if !end(now).IsZero() && !end(now).After(now) {
				return nil, fmt.Errorf("--until %s is not in the future", *until)
			}
			return engine.Pause(in, *reason, end(now))
		})
	}
	return cmd
}

// parseUntil returns a function of the present, because that is the snapshot's time and not known yet.
func parseUntil(text string) (func(now time.Time) time.Time, error) {
	if at, err := time.Parse(time.RFC3339, text); err == nil || text == "" {
		return func(time.Time) time.Time { return at }, nil
	}
	length, err := time.ParseDuration(text)
	if err != nil {
		withDays, err := model.ParseDuration(text)
		if err != nil {
			return nil,
				fmt.Errorf("--until %q is neither a duration such as 2h or 3d, nor a time such as 2030-01-31T18:00:00Z",
					text)
		}
		length = time.Duration(withDays)
	}
	return func(now time.Time) time.Time { return now.Add(length).UTC().Truncate(time.Second) }, nil
}

func (p *program) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume APP...",
		Short: "Print the patches that undo a pause",
		Long: `Prints the patches that put back what pause changed, and lists the edits that
Argo CD will then revert. It changes nothing itself.`,
		Example: p.examples(
			"See what resuming would revert", "resume api-prod",
			"Apply it", "resume api-prod -o script | sh",
		),
		Args: namesSome,
	}
	q := p.newQuestion(cmd, printers.Change, manyTargets)
	cmd.RunE = func(_ *cobra.Command, targets []string) error { return q.ask(targets, engine.Resume) }
	return cmd
}
