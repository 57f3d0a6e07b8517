package view

import (
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/escape"
)

// CommandLine is what the user typed, from which further commands are suggested.
type CommandLine struct {
	// Program is the command's name, such as "kubectl argo-why".
	Program string
	// Flags are those that a suggested command must repeat to ask about the same cluster.
	Flags []string
	// Arguments are the subcommand and the rest of what was typed. They are empty where that must not be repeated.
	Arguments []string
}

// About returns a command about one Application, which is given as namespace/name.
func (c CommandLine) About(subcommand, application string, flags ...string) string {
	namespace, name, _ := strings.Cut(application, "/")
	return c.quote(slices.Concat([]string{subcommand, name, "-n", namespace}, c.Flags, flags))
}

// On returns a command about a target, in its shortest form.
func (c CommandLine) On(subcommand string, target ...string) string {
	return c.quote(slices.Concat([]string{subcommand}, target, c.Flags))
}

// WithOutput returns the user's own command with another value of -o, or "" where it cannot be repeated.
func (c CommandLine) WithOutput(format string) string {
	if len(c.Arguments) == 0 {
		return ""
	}
	return c.quote(slices.Concat(c.Arguments, c.Flags, []string{"-o", format}))
}

func (c CommandLine) quote(arguments []string) string {
	return c.Program + " " + escape.Line(shellescape.QuoteCommand(arguments))
}
