package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/engine"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// fieldsTimeout keeps a shell from hanging on a cluster that is out of reach.
const fieldsTimeout = 5 * time.Second

// completeFields completes the next step of a path in the target. ending follows a path that leads to a value.
func (q *question) completeFields(ending string) completer {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		if strings.Contains(prefix, "=") {
			return nil, directive
		}
		return nextSteps(q.fieldPaths(cmd, args), prefix, ending), directive
	}
}

func (q *question) fieldPaths(cmd *cobra.Command, args []string) []object.Path {
	targets := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.Contains(arg, "=") })
	if q.source.from != "-" && (len(targets) > 0 || q.source.from != "") {
		ctx, cancel := context.WithTimeout(cmd.Context(), fieldsTimeout)
		defer cancel()
		cmd.SetContext(ctx)
		// The live object has the paths, and takes the fewest requests.
		source := q.source
		source.wait, source.request.Evidence = false, string(report.EvidenceInferred)
		list := func(in engine.Input) ([]object.Path, error) { return engine.FieldPaths(in), nil }
		if paths, err := ask(q.program, cmd, &source, targets, engine.Input{}, list); err == nil {
			return paths
		}
	}
	if len(targets) > 0 && strings.Contains(targets[0], "/") { // it may be any object
		return nil
	}
	return engine.FieldPaths(engine.Input{})
}

// nextSteps cuts each path that starts with a prefix after its next step, in the notation that the prefix is in.
func nextSteps(paths []object.Path, prefix, ending string) (words []string) {
	spell := object.Path.String
	if strings.HasPrefix(prefix, "/") {
		spell = object.Path.Pointer
	} else if prefix != "" && !strings.HasPrefix(prefix, ".") {
		spell = func(path object.Path) string { return strings.TrimPrefix(path.String(), ".") }
	}
	for _, path := range paths {
		for depth := 1; depth <= len(path); depth++ {
			word, whole := spell(path[:depth]), depth == len(path)
			// A key from the cluster must not steer the terminal that lists it.
			if strings.HasPrefix(word, prefix) && (whole || word != prefix) && printers.Line(word) == word {
				words = append(words, word+phrase.Pick(whole, ending, ""))
				break
			}
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// completeAssignments completes the target of set, and then each PATH=.
func (q *question) completeAssignments() completer {
	targets, fields := q.cmd.ValidArgsFunction, q.completeFields("=")
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 && strings.IndexAny(prefix, "./") != 0 {
			return targets(cmd, args, prefix)
		}
		return fields(cmd, args, prefix)
	}
}
