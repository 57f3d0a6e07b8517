package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

// merge is the question of impact --base, with its flags.
type merge struct {
	*question
	base         string
	version      string
	files        []string
	allowPartial bool
	upgrade      upgradeFlags
}

func (m *merge) addFlags() {
	flags := m.cmd.Flags()
	flags.StringVar(&m.base, "base", "", "show what merging the checkout into the branch or commit `REV` would do")
	flags.StringArrayVarP(&m.files, "filename", "f", nil,
		"with --base or --upgrade, a file or folder `PATH` of Applications")
	flags.StringVar(&m.version, "argocd-version", "", "with -f, the `VERSION` of Argo CD; "+argocd.Newest.Release()+
		" by default")
	flags.BoolVar(&m.allowPartial, "allow-partial", false,
		"do not exit with 2 on what could not be computed")
	m.upgrade.add(m.cmd, "show the effect of")
}

// prepareForRevision is prepare for a question about the revision that a flag names. Without targets, such a question
// is about every Application.
func (q *question) prepareForRevision(
	view printers.View, flag string, targets []string,
) (engine.Input, printers.Options, error) {
	if len(q.repos) == 0 || q.cmd.Flag(flag).Value.String() == "" {
		return engine.Input{}, printers.Options{},
			usageError(q.cmd, "--%s takes a revision, and needs --repo DIR", flag)
	}
	q.view = view
	q.source.many = true
	q.source.request.AllNamespaces = len(targets) == 0 && (*q.kube.Namespace == "" || q.source.request.AllNamespaces)
	return q.prepare(targets)
}

func (m *merge) run(targets []string) error {
	if stray := changed(m.cmd, "delete", "wait"); stray != "" {
		return usageError(m.cmd, "--%s does not go with --base", stray)
	}
	in, options, err := m.prepareForRevision(printers.Merge, "base", targets)
	if err != nil {
		return err
	}
	merged, err := engine.NewMerge(in.Checkouts, m.base)
	if err != nil {
		return err
	}
	merged.Named = len(targets) > 0
	merged.Scripts = m.upgrade.scripts(in.Renderer)
	var answer engine.Partial
	switch {
	case len(m.files) > 0:
		answer, err = m.fromFiles(in, merged, targets)
	case m.cmd.Flags().Changed("argocd-version"):
		return usageError(m.cmd, "--argocd-version goes with -f; a cluster says that for itself")
	default:
		answer, err = ask(m.program, m.cmd, &m.source, targets, in, merged.Preview)
	}
	if err != nil {
		return err
	}
	return m.replyUnlessPartial(answer, options, m.allowPartial)
}

// replyUnlessPartial prints an answer, and then fails if part of it could not be computed, so that CI does not pass.
func (q *question) replyUnlessPartial(answer engine.Partial, options printers.Options, allowPartial bool) error {
	err := q.reply(answer.Report, options)
	if !answered(err) || len(answer.Missed) == 0 || allowPartial {
		return err
	}
	return fmt.Errorf(
		"the answer is incomplete, because %s could not be computed (%s: %s); --allow-partial accepts that",
		phrase.Count(len(answer.Missed), "thing"), answer.Missed[0].What, answer.Missed[0].Reason)
}

// fromFiles answers for the Applications in the files of -f, with no cluster.
func (m *merge) fromFiles(in engine.Input, merged engine.Merge, targets []string) (answer engine.Partial, err error) {
	if stray := changed(m.cmd, append(slices.Clip(clusterFlags), "from")...); stray != "" {
		return answer, usageError(m.cmd, "--%s does not go with -f, which reads only files", stray)
	}
	files := engine.Declarations{Names: targets, Namespace: cmp.Or(m.source.request.ArgoNamespace, *m.kube.Namespace)}
	if m.cmd.Flags().Changed("argocd-version") {
		files.Version, err = argocd.ParseVersion(m.version)
		if err != nil {
			return answer, err
		}
	}
	for _, name := range m.files {
		if err := m.declare(&files, merged.Changes, name); err != nil {
			return answer, err
		}
	}
	m.masker.Learn(files)
	return merged.PreviewFiles(in, files)
}

// declare adds a path to the files on both sides of the merge. A path that is not in Git is the same on both.
func (m *merge) declare(files *engine.Declarations, changes []*checkout.Change, name string) error {
	for _, change := range changes {
		inside, inCheckout := change.Before.Inside(name)
		if !inCheckout || name == "-" {
			continue
		}
		if change.Has(inside) {
			files.Add(change, inside)
			return nil
		}
		if !isGenerated(change.Before, name) {
			return fmt.Errorf("cannot read %s: neither side of the merge has it", name)
		}
	}
	documents, problems, err := manifests.Read([]string{name}, nil, m.In)
	files.Before = append(files.Before, documents...)
	files.After = append(files.After, documents...)
	files.Problems = append(files.Problems, slices.DeleteFunc(problems, func(p manifests.Problem) bool {
		return p.Skipped
	})...)
	return err
}

// isGenerated reports whether a path that Git does not have is a plain file in the checkout, such as the ignored
// output of a tool.
func isGenerated(in *checkout.Checkout, name string) bool {
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil {
		return false
	}
	info, err := os.Stat(resolved)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	inside, found := in.Inside(resolved)
	return found && !strings.HasPrefix(inside, ".git/")
}
