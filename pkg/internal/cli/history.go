package cli

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/logs"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// lastNight is how far back the history of many Applications goes by default.
const lastNight = 24 * time.Hour

func (p *program) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history TARGET [--field PATH] [--since DURATION] [--log FILE]",
		Short: "Say what changed or deleted something, when, and who did it",
		Long: `Gives one timeline of commits, syncs and rollbacks, and of what each created,
changed or deleted. The target may be an Application, an ApplicationSet or any
object, also one that no longer exists.

With --repo, it renders each sync that is on record, to find what Argo CD did
not keep. Such an entry is marked as derived. With --field, it is git blame for
a live field. With -A or -l and no --since, it covers the last 24 hours.`,
		Example: p.examples(
			"What deleted this ConfigMap?", "history configmap/settings -n prod --repo .",
			"Which commit changed the replicas?", "history deploy/api -n prod --field .spec.replicas --repo .",
			"What happened last night?", "history -A --since 12h --repo .",
			"Who ran kubectl?", "history api-prod --log audit.log",
		),
		Args: takes(0, 1, "one target"),
	}
	q := p.newQuestion(cmd, printers.History, manyTargets)
	q.source.request.MayBeGone = true
	var question engine.History
	field := cmd.Flags().String("field", "", "only the field at `PATH`, as a jq path or a JSON Pointer")
	complete(cmd, "field", q.completeFields(""))
	cmd.Flags().DurationVar(&question.Within, "since", 0, "only the last `DURATION`, such as 30m or 12h")
	files := cmd.Flags().StringArray("log", nil,
		"a Kubernetes audit log or a log of Argo CD in `FILE`, or - for standard input; repeatable")
	cmd.RunE = func(_ *cobra.Command, targets []string) (err error) {
		switch {
		case cmd.Flags().Changed("since") && question.Within <= 0:
			return usageError(cmd, "--since must be more than 0")
		case cmd.Flags().Changed("field") && len(targets) == 0:
			return usageError(cmd, "--field needs a target")
		case q.source.from == "-" && slices.Contains(*files, "-"):
			return usageError(cmd, "only one of --from and --log can read standard input")
		case cmd.Flags().Changed("field"):
			if question.Field, err = object.ParsePath(*field); err != nil {
				return err
			}
		case len(targets) == 0:
			question.Within = cmp.Or(question.Within, lastNight)
		}
		if len(*files) > 0 {
			question.ReadLogs = q.logReader(*files)
		}
		return q.ask(targets, question.Answer)
	}
	return cmd
}

// logReader returns a function that reads the logs at its first call. Standard input cannot be read twice.
func (q *question) logReader(files []string) func(snapshot.LogFilter) (snapshot.Log, error) {
	reader := logs.Reader{SawObject: func(o object.Object) { q.masker.Learn(o) }}
	readAll := sync.OnceValue(func() error {
		for _, name := range files {
			q.showProgress("reading the log " + name)
			if err := q.readLog(&reader, name); err != nil {
				return fmt.Errorf("cannot read the log %s: %w", name, err)
			}
		}
		return nil
	})
	return func(filter snapshot.LogFilter) (snapshot.Log, error) {
		reader.Filter = filter
		err := readAll()
		return reader.Log(), err
	}
}

func (q *question) readLog(reader *logs.Reader, name string) error {
	in, err := q.openInput(name)
	if err != nil {
		return err
	}
	defer in.Close()
	return reader.Read(q.cmd.Context(), in)
}
