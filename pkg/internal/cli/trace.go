package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/rbac"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func (p *program) traceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace TARGET [--field PATH | --commit REV | --against APP | --can ACTION]",
		Short: "Trace an owner, a value, a commit, a difference or a permission",
		Long: `Shows the chain of owners above a target, and for an ApplicationSet what each
element produces. With --field, it shows where that value comes from, and what
would happen to an edit to it.

With --commit, it shows how far that commit has got in the target, or in every
Application that it touches, and what holds it. --wait then returns once the
commit is running everywhere, or as soon as it cannot get there.

With --against, it shows how two Applications differ, and the line that makes
each difference. With --can, it says whether Argo CD's RBAC allows an action,
and names the line that decides or nearly matches.`,
		Example: p.examples(
			"Who owns this Deployment?", "trace deploy/api -n prod",
			"Where does this Application's revision come from?", "trace api-prod --field .spec.source.targetRevision",
			"Would an edit last, and which line in Git sets the value?",
			"trace deploy/api -n prod --field .spec.replicas --repo .",
			"What does this ApplicationSet generate?", "trace appset/api",
			"I merged it, so why is it not running?", "trace --commit HEAD --repo .",
			"Gate a pipeline on the release", "trace api-prod --commit HEAD --repo . --wait --fail-on warning",
			"Why does prod differ from staging?", "trace api-prod --against api-staging --repo .",
			"Why may this group not sync?", "trace api-prod --can sync --subject developers",
		),
		Args: takes(0, 1, "one target"),
	}
	q := p.newQuestion(cmd, printers.Trace, oneTarget)
	var files fileFlags
	files.addForTarget(cmd)
	field := cmd.Flags().String("field", "", "the `PATH` of a field, as a jq path or a JSON Pointer, or a Helm key")
	complete(cmd, "field", q.completeFields(""))
	commit := cmd.Flags().String("commit", "", "show how far the commit `REV`, or the range A..B, has got")
	allowPartial := cmd.Flags().Bool("allow-partial", false,
		"with --commit, do not exit with 2 on a stage that is unknown")
	against := cmd.Flags().String("against", "", "show how the target differs from the Application `APP`")
	complete(cmd, "against", p.completeTargets(oneTarget))
	var can engine.Can
	cmd.Flags().StringVar(&can.Action, "can", "",
		"say whether Argo CD's RBAC allows this `ACTION`, such as sync or logs")
	complete(cmd, "can", cobra.FixedCompletions(rbac.Actions, cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().StringArrayVar(&can.Subjects, "subject", nil,
		"with --can, the `NAME` of a user or a group; repeatable; by login, the caller")
	cmd.RunE = func(_ *cobra.Command, targets []string) (err error) {
		if err := checkOneTrace(cmd, targets, can); err != nil {
			return err
		}
		if cmd.Flags().Changed("commit") {
			return q.traceCommit(targets, *commit, *allowPartial)
		}
		if cmd.Flags().Changed("allow-partial") {
			return usageError(cmd, "--allow-partial goes with --commit")
		}
		if cmd.Flags().Changed("against") {
			q.view = printers.Against
			return q.askClusterOrFiles(files, append(targets, *against), engine.Against)
		}
		if cmd.Flags().Changed("can") {
			q.view = printers.Can
			return q.ask(targets, can.Trace)
		}
		var path object.Path
		if cmd.Flags().Changed("field") {
			path, err = object.ParsePath(*field)
			if err != nil {
				return err
			}
		}
		return q.askClusterOrFiles(files, targets, func(in engine.Input) (*report.Report, error) {
			return engine.Trace(in, path)
		})
	}
	return cmd
}

// checkOneTrace refuses flags that ask different questions.
func checkOneTrace(cmd *cobra.Command, targets []string, can engine.Can) error {
	asked := changed(cmd, "against", "can")
	others := map[string][]string{
		"against": {"field", "commit", "can"},
		"can":     {"field", "commit", "filename", "exclude", "argocd-version"},
	}
	switch stray := changed(cmd, others[asked]...); {
	case stray != "":
		return usageError(cmd, "--%s does not go with --%s", stray, asked)
	case asked != "" && len(targets) == 0:
		return usageError(cmd, "name an Application")
	case asked != "can" && len(can.Subjects) > 0:
		return usageError(cmd, "--subject goes with --can")
	case slices.ContainsFunc(can.Subjects,
		func(name string) bool { return name == "" || strings.Contains(name, "\n") }):
		return usageError(cmd, "--subject takes the name of a user or a group")
	}
	return nil
}

// traceCommit is trace --commit.
func (q *question) traceCommit(targets []string, revision string, allowPartial bool) error {
	if stray := changed(q.cmd, "field", "filename", "exclude", "argocd-version"); stray != "" {
		return usageError(q.cmd, "--%s does not go with --commit", stray)
	}
	in, options, err := q.prepareForRevision(printers.Commit, "commit", targets)
	if err != nil {
		return err
	}
	commit, err := engine.NewCommit(in.Checkouts, revision)
	if err != nil {
		return err
	}
	commit.Named = len(targets) > 0
	commit.FailOn = q.failOn
	var answer engine.Traced
	// Here --wait waits for the commit to be deployed, so each read must not also wait for the controllers.
	once := q.source
	once.wait = false
	read := func(ctx context.Context) (pending string, err error) {
		outer := q.cmd.Context()
		defer q.cmd.SetContext(outer)
		q.cmd.SetContext(ctx)
		answer, err = ask(q.program, q.cmd, &once, targets, in, commit.Trace)
		return answer.Pending, err
	}
	if q.source.wait {
		commit.Until = time.Now().Add(q.source.timeout)
		err = awaitControllers(q.cmd.Context(), q.source.timeout, q.showProgress, read)
	} else {
		_, err = read(q.cmd.Context())
	}
	if err != nil {
		return err
	}
	return q.replyUnlessPartial(answer.Partial, options, allowPartial)
}
