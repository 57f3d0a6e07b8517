package cli

import (
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// argoCDRepository is where --fetch gets the health checks of a release.
const argoCDRepository = "https://github.com/argoproj/argo-cd.git"

// upgradeFlags name the releases of an upgrade.
type upgradeFlags struct{ argoCD, kubernetes, source string }

func (f *upgradeFlags) add(cmd *cobra.Command, what string) {
	flags := cmd.Flags()
	flags.StringVar(&f.argoCD, "upgrade", "", what+" an upgrade of Argo CD to `VERSION`")
	flags.StringVar(&f.kubernetes, "upgrade-kubernetes", "", what+" an upgrade of Kubernetes to `VERSION`")
	flags.StringVar(&f.source, "argocd-source", "",
		"a clone `DIR` of Argo CD, for the health checks of the new release")
	complete(cmd, "argocd-source", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
}

func (f *upgradeFlags) given(cmd *cobra.Command) bool {
	return changed(cmd, "upgrade", "upgrade-kubernetes") != ""
}

// scripts returns a function that opens Argo CD's repository at a release. That gives nil if the user has offered none.
func (f *upgradeFlags) scripts(renderer source.Renderer) func(argocd.Version) (fs.FS, error) {
	return func(release argocd.Version) (fs.FS, error) {
		tag := "v" + release.String()
		if release.String() == release.Release() {
			tag += ".x"
		}
		var tree *checkout.Checkout
		var err error
		switch {
		case f.source != "":
			tree, err = checkout.Open(f.source)
		case renderer.Downloads() != nil:
			tree, err = renderer.Downloads().Repository(argoCDRepository, "HEAD")
		default:
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read Argo CD's health checks: %w", err)
		}
		if tagged, err := tree.At(tag); err == nil {
			tree = tagged
		}
		// A clone without the tag will do if it is at that release.
		text, _ := fs.ReadFile(tree.FS(), "VERSION") // empty on error
		if at, _ := argocd.ParseVersion(strings.TrimSpace(string(text))); at.Release() != release.Release() {
			return nil, fmt.Errorf("the clone of Argo CD has no tag %s, and is not at %s; git fetch --tags brings it",
				tag, release.Release())
		}
		return tree.FS(), nil
	}
}

// askUpgrade puts a question about an upgrade to the cluster, or to the files of -f.
func (q *question) askUpgrade(
	f upgradeFlags, files fileFlags, targets []string, allowPartial bool,
	question func(engine.Upgrade, engine.Input) (engine.Partial, error),
) error {
	if stray := changed(q.cmd, "base", "delete", "keep", "roll-back"); stray != "" {
		return usageError(q.cmd, "--%s does not go with an upgrade", stray)
	}
	if f.argoCD+f.kubernetes == "" {
		return usageError(q.cmd, "an upgrade takes a version, such as %s", argocd.Newest.Release())
	}
	upgrade, err := engine.NewUpgrade(f.argoCD, f.kubernetes)
	if err != nil {
		return err
	}
	var answer engine.Partial
	answerFor := func(in engine.Input) (*report.Report, error) {
		answer, err = question(upgrade, in)
		return answer.Report, err
	}
	if len(files.paths) > 0 {
		if files.version == "" && f.argoCD != "" {
			return usageError(q.cmd, "with -f, --argocd-version must say which release runs now")
		}
		in, options, err := q.readFiles(files, nil)
		if err != nil {
			return err
		}
		if len(in.Checkouts) == 0 {
			in.Checkouts = in.Homes
		}
		if _, err := engine.AskFiles(in, q.targetsInFiles(targets), answerFor); err != nil {
			return err
		}
		return q.replyUnlessPartial(answer, options, allowPartial)
	}
	if err := files.refuseWithoutFiles(q.cmd); err != nil {
		return err
	}
	q.source.many = true
	in, options, err := q.prepare(targets)
	if err != nil {
		return err
	}
	upgrade.Scripts = sync.OnceValues(func() (fs.FS, error) { return f.scripts(in.Renderer)(upgrade.ArgoCD) })
	if _, err := ask(q.program, q.cmd, &q.source, targets, in, answerFor); err != nil {
		return err
	}
	return q.replyUnlessPartial(answer, options, allowPartial)
}
