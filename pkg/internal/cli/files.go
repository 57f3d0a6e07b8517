package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// fileFlags say which manifests to read in place of a cluster.
type fileFlags struct {
	paths    []string
	excluded []string
	version  string
	discover bool
}

// add declares the flags of a command whose arguments are further paths.
func (f *fileFlags) add(cmd *cobra.Command) {
	f.addPaths(cmd, "a file or folder `PATH`, or - for standard input; further arguments are paths too")
	cmd.Flags().BoolVar(&f.discover, "discover", false, "with -f, ask the cluster for its kinds and its projects")
}

// addForTarget declares the flags of a command that looks for its target among the files.
func (f *fileFlags) addForTarget(cmd *cobra.Command) {
	f.addPaths(cmd, "read the Applications from a file or folder `PATH`, and no cluster; repeatable")
}

func (f *fileFlags) addPaths(cmd *cobra.Command, usage string) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.paths, "filename", "f", nil, usage)
	flags.StringArrayVar(&f.excluded, "exclude", nil,
		"with -f, leave out the files and folders that match `GLOB`; repeatable")
	flags.StringVar(&f.version, "argocd-version", "", "with -f, the `VERSION` of Argo CD; "+argocd.Newest.Release()+
		" by default")
}

// refuseWithoutFiles refuses the flags that go with -f, in a run that reads a cluster.
func (f *fileFlags) refuseWithoutFiles(cmd *cobra.Command) error {
	if stray := changed(cmd, "argocd-version", "discover", "exclude"); stray != "" {
		return usageError(cmd, "--%s goes with -f; a cluster says that for itself", stray)
	}
	return nil
}

// refuseWithFiles refuses the flags that are about a cluster, in a run that reads files.
func (f *fileFlags) refuseWithFiles(cmd *cobra.Command) error {
	refused := slices.Concat(clusterFlags, []string{"all-namespaces", "selector", "from", "keep", "only"})
	if !f.discover {
		refused = append(refused, "argocd-namespace")
	}
	if stray := changed(cmd, refused...); stray != "" {
		return usageError(cmd, "--%s does not go with -f, which reads only files", stray)
	}
	return nil
}

// readFiles reads the manifests of -f. morePaths are the command's arguments, because a shell expands -f *.yaml to one
// value and many arguments.
func (q *question) readFiles(
	f fileFlags, morePaths []string,
) (in engine.FilesInput, options printers.Options, err error) {
	if err := f.refuseWithFiles(q.cmd); err != nil {
		return in, options, err
	}
	options, err = q.printOptions()
	if err != nil {
		return in, options, err
	}
	in = engine.FilesInput{Paths: slices.Concat(f.paths, morePaths), Suppress: q.suppress}
	if q.cmd.Flags().Changed("argocd-version") {
		in.Version, err = argocd.ParseVersion(f.version)
		if err != nil {
			return in, options, err
		}
	}
	in.Checkouts, in.Renderer, err = q.openSources()
	if err != nil {
		return in, options, err
	}
	// The status line would overwrite what somebody is typing on standard input.
	if !slices.Contains(in.Paths, "-") {
		q.showProgress("checking " + strings.Join(in.Paths, ", "))
	}
	in.Documents, in.Problems, err = manifests.Read(in.Paths, f.excluded, q.In)
	if err != nil {
		return in, options, err
	}
	q.masker.Learn(in.Documents)
	in.Homes = checkoutsContaining(in.Paths)
	if f.discover {
		err = q.discover(&in)
	}
	return in, options, err
}

// askClusterOrFiles is ask for a command that takes -f too.
func (q *question) askClusterOrFiles(
	f fileFlags, targets []string, answer func(engine.Input) (*report.Report, error),
) error {
	if len(f.paths) == 0 {
		if err := f.refuseWithoutFiles(q.cmd); err != nil {
			return err
		}
		return q.ask(targets, answer)
	}
	if len(targets) == 0 {
		return usageError(q.cmd, "name an Application or an object")
	}
	in, options, err := q.readFiles(f, nil)
	if err != nil {
		return err
	}
	if len(in.Checkouts) == 0 {
		in.Checkouts = in.Homes
	}
	r, err := engine.AskFiles(in, q.targetsInFiles(targets), answer)
	if err != nil {
		return err
	}
	return q.reply(r, options)
}

func (q *question) targetsInFiles(words []string) (named []engine.Target) {
	for _, word := range words {
		named = append(named, engine.Target{Word: word, Namespace: *q.kube.Namespace})
	}
	return named
}

// checkoutsContaining opens each Git checkout that one of the paths is in. A path need not be in any.
func checkoutsContaining(paths []string) []*checkout.Checkout {
	var checkouts []*checkout.Checkout
	for _, path := range paths {
		at, _ := checkout.Holding(checkouts, path)
		if at >= 0 || path == "-" {
			continue
		}
		if opened, err := checkout.Open(path); err == nil {
			checkouts = append(checkouts, opened)
		}
	}
	return checkouts
}

// discover adds the cluster's kinds and projects to the input.
func (q *question) discover(in *engine.FilesInput) error {
	found, err := collect.Discover(q.cmd.Context(), q.kube, q.connected(q.source.request, nil))
	if err != nil {
		return err
	}
	in.Catalog = &found.Catalog
	in.Projects = found.Projects
	in.ProjectHidden = found.ProjectHidden
	// The check goes on without the projects. One that is not among the files then stays unknown.
	if found.ProjectsErr != nil {
		q.tell("notice:", "the cluster's projects were not read: "+found.ProjectsErr.Error())
	}
	return nil
}
