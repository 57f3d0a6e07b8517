package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const helpWidth = 80

// examples takes pairs of a comment and a command's arguments.
func (p *program) examples(pairs ...string) string {
	var examples []string
	for pair := range slices.Chunk(pairs, 2) {
		examples = append(examples, fmt.Sprintf("  # %s\n  %s %s", pair[0], p.name, pair[1]))
	}
	return strings.Join(examples, "\n\n")
}

func usage(cmd *cobra.Command) string {
	_, arguments, _ := strings.Cut(cmd.Use, " ")
	return strings.TrimSpace(cmd.CommandPath() + " " + arguments)
}

// help differs from cobra's in that it only names kubectl's twenty flags, which would bury the rest.
func (p *program) help(cmd *cobra.Command, _ []string) {
	sections := []string{cmp.Or(cmd.Long, cmd.Short), "Usage:\n  " + usage(cmd)}
	if cmd.HasExample() {
		sections = append(sections, "Examples:\n"+cmd.Example)
	}
	if cmd.HasAvailableSubCommands() {
		list := "Commands:"
		for _, command := range cmd.Commands() {
			if command.IsAvailableCommand() {
				list += fmt.Sprintf("\n  %-12s%s", command.Name(), command.Short)
			}
		}
		sections = append(sections, list)
	}
	sections = append(sections,
		"Flags:\n"+strings.TrimRight(cmd.LocalNonPersistentFlags().FlagUsagesWrapped(helpWidth), "\n"))
	if cmd.Flags().Lookup("evidence") != nil {
		sections = append(sections, "Connection flags, as in kubectl:\n  "+connectionFlags(cmd.Root(), false),
			"Login flags, as in argocd:\n  "+connectionFlags(cmd.Root(), true))
	}
	fmt.Fprintln(cmd.OutOrStdout(), strings.Join(sections, "\n\n"))
}

func connectionFlags(root *cobra.Command, ofLogin bool) string {
	var names []string
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		switch _, marked := flag.Annotations[ofArgoCD]; {
		case marked != ofLogin:
		case flag.Shorthand != "":
			names = append(names, "-"+flag.Shorthand+"/--"+flag.Name)
		default:
			names = append(names, "--"+flag.Name)
		}
	})
	return strings.ReplaceAll(wordwrap.WrapString(strings.Join(names, ", "), helpWidth-2), "\n", "\n  ")
}
