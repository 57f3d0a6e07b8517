package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/fetch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/outputs"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// never is the value of --fail-on that no finding reaches.
const never report.Severity = "none"

// question is what the commands that answer with a report have in common.
type question struct {
	*program
	cmd      *cobra.Command
	view     printers.View
	source   sourceFlags
	output   outputFlags
	repos    []string
	fetch    bool
	suppress []string
	failOn   report.Severity
	// caveats has, as its keys, how the tools that rendered differ from those of Argo CD.
	caveats sync.Map
}

// Whether a command takes -A and -l.
const (
	oneTarget   = false
	manyTargets = true
)

// newQuestion declares the shared flags on cmd.
func (p *program) newQuestion(cmd *cobra.Command, view printers.View, many bool) *question {
	q := &question{program: p, cmd: cmd, view: view, failOn: never}
	if view == printers.Check {
		q.failOn = report.Error
	}
	q.source.add(p, cmd, many)
	q.output.add(p, cmd, view)
	cmd.Flags().StringArrayVar(&q.repos, "repo", nil, "a local Git checkout `DIR`, for lines and diffs; repeatable")
	cmd.Flags().BoolVar(&q.fetch, "fetch", false, "download charts, bases and repositories, with your helm and git")
	cmd.Flags().StringSliceVar(&q.suppress, "suppress", nil,
		"leave out the findings with these `CODES`, separated by commas")
	addChoice(cmd, &q.failOn, "fail-on", "", "exit with 1 on a finding this severe", report.Error,
		report.Warning, never)
	complete(cmd, "repo", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	complete(cmd, "suppress", completeCodes)
	return q
}

// ask reads what the targets need, and prints what answer makes of it.
func (q *question) ask(targets []string, answer func(engine.Input) (*report.Report, error)) error {
	in, options, err := q.prepare(targets)
	if err != nil {
		return err
	}
	r, err := ask(q.program, q.cmd, &q.source, targets, in, func(in engine.Input) (*report.Report, error) {
		options.At = in.Snapshot.TakenAt
		return answer(in)
	})
	if err != nil {
		return err
	}
	return q.reply(r, options)
}

// prepare checks the flags and opens the checkouts, before anything is read from a cluster.
func (q *question) prepare(targets []string) (in engine.Input, options printers.Options, err error) {
	if err := q.source.validate(q.cmd, targets); err != nil {
		return in, options, err
	}
	options, err = q.printOptions()
	if err != nil {
		return in, options, err
	}
	options.Fleet = len(targets) == 0
	in.Unnamed = options.Fleet
	in.Suppress = q.suppress
	in.Progress = q.progress()
	// The status line is written now, before a credential plugin can prompt. A watch prints its own lines, and somebody
	// may be typing on standard input.
	if !q.source.watch && q.source.from != "-" {
		q.showProgress("reading " + cmp.Or(strings.Join(targets, ", "), "Applications"))
	}
	in.Checkouts, in.Renderer, err = q.openSources()
	return in, options, err
}

// openSources opens what --repo names, and a renderer that downloads only under --fetch.
func (q *question) openSources() (checkouts []*checkout.Checkout, renderer source.Renderer, err error) {
	for _, dir := range q.repos {
		opened, err := checkout.Open(dir)
		if err != nil {
			return nil, nil, err
		}
		checkouts = append(checkouts, opened)
	}
	var started atomic.Int64
	tools := source.Tools{Context: q.cmd.Context(), Running: &q.renders, Progress: func(source string) {
		q.showProgress(fmt.Sprintf("rendering source %d: %s", started.Add(1), source))
	}}
	tools.Caveat = func(text string) { q.caveats.Store(text, true) }
	dir, noCache := os.UserCacheDir()
	if noCache == nil {
		tools.Outputs = &outputs.Store{Dir: filepath.Join(dir, "argo-why", "renders")}
	}
	if q.fetch {
		if noCache != nil {
			return nil, nil, fmt.Errorf("--fetch needs a cache folder: %w", noCache)
		}
		tools.Fetch = &fetch.Cache{
			Context:  q.cmd.Context(),
			Dir:      filepath.Join(dir, "argo-why"),
			Progress: q.showProgress,
			Running:  &q.renders,
			// With --base the checkout is a pull request, which anybody may have written.
			Untrusted: q.cmd.Flags().Changed("base"),
		}
	}
	return checkouts, source.NewCache(learningRenderer{Renderer: tools, masker: q.masker}), nil
}

// printOptions returns the options for the printers. It also checks the flags that only the report needs, so that a
// typing mistake is found before the cluster is read.
func (q *question) printOptions() (printers.Options, error) {
	if err := validateCodes(q.suppress); err != nil {
		return printers.Options{}, err
	}
	options, err := q.output.options(q.program, q.cmd, q.view)
	if options.Format == printers.SARIF {
		options.Catalogue = catalogue()
	}
	options.Flags = q.masker.Words(q.sharedWords()).Value()
	options.Arguments = q.arguments()
	return options, err
}

// reply prints a report. It returns errFindings if a finding reaches --fail-on.
func (q *question) reply(r *report.Report, options printers.Options) error {
	// An answer that a signal has cut short lacks what was being rendered.
	if err := q.cmd.Context().Err(); err != nil {
		return err
	}
	q.status.clear()
	var caveats []string
	for text := range q.caveats.Range {
		caveats = append(caveats, text.(string))
	}
	slices.Sort(caveats)
	r.Notices = append(r.Notices, caveats...)
	if err := printers.Report(q.Out, q.masker.Report(r), options); err != nil {
		return err
	}
	fails := func(f report.Finding) bool { return f.Severity.AtLeast(q.failOn) }
	if q.failOn != never && slices.ContainsFunc(r.Findings, fails) {
		return errFindings
	}
	return nil
}
