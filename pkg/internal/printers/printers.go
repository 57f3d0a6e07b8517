// Package printers writes a report for people, for programs, or as a script. It adds no judgement of its own, and it
// trusts no text in the report, because much of that comes from a cluster.
//
// It takes only masked values. The packages below it each write one family of formats, and are used through this one.
package printers

import (
	"bufio"
	"fmt"
	"io"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/ci"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/escape"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/markdown"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/script"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/text"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/wording"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Format is a value of -o.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	YAML     Format = "yaml"
	Markdown Format = "markdown"
	Script   Format = script.ShellFormat
	Diff     Format = script.DiffFormat
	SARIF    Format = "sarif"
	GitHub   Format = "github"
)

// View is the question that a report answers. It decides what the formats for people show.
type View = view.View

// The views, which package view describes.
const (
	Explain  = view.Explain
	Trace    = view.Trace
	Check    = view.Check
	Files    = view.Files
	Impact   = view.Impact
	Deletion = view.Deletion
	Plan     = view.Plan
	Change   = view.Change
	Codes    = view.Codes
	Merge    = view.Merge
	Commit   = view.Commit
	Against  = view.Against
	Can      = view.Can
	History  = view.History
	Upgrade  = view.Upgrade
)

// Traits say how the findings of one code are shown.
type Traits = view.Traits

// Options say how to print.
type Options struct {
	Format Format
	View   View
	// Query is the value of --jq. When it is set, Format is not used.
	Query *Query
	// Fleet asks for a table of causes, if the report has several Applications.
	Fleet bool
	// Details turns all shortening off.
	Details bool
	// Width is the terminal's, and 0 when the output is not a terminal.
	Width int
	Color bool
	// Program is the command's name as the user typed it.
	Program string
	// Flags are those that a suggested command must repeat to ask about the same cluster.
	Flags []string
	// Arguments are the subcommand and the rest of what was typed. They are empty where that must not be repeated.
	Arguments []string
	// At is when the cluster was read.
	At time.Time
	// Traits has the traits of each finding code, so that no printer needs to know a code by name.
	Traits map[string]Traits
	// Version and Catalogue describe the tool in SARIF.
	Version   string
	Catalogue []report.Code
}

func (o Options) viewOptions() view.Options {
	return view.Options{
		View:    o.View,
		Fleet:   o.Fleet,
		Details: o.Details,
		Width:   o.Width,
		Color:   o.Color,
		At:      o.At,
		Command: view.CommandLine{Program: o.Program, Flags: o.Flags, Arguments: o.Arguments},
		Traits:  o.Traits,
	}
}

// escapeForTerminal escapes control characters when the output is a terminal. A pipe gets every byte unchanged,
// because a program will read it.
func (o Options) escapeForTerminal(output string) string {
	if o.Width == 0 {
		return output
	}
	return escape.Visible(output)
}

// Report prints a report.
func Report(out io.Writer, r redact.Masked[*report.Report], o Options) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	if err := write(buffered, r.Value(), o); err != nil {
		return err
	}
	return buffered.Flush()
}

func write(out io.Writer, r *report.Report, o Options) error {
	if o.Query != nil {
		return o.Query.write(out, r, o)
	}
	var output string
	switch o.Format {
	case JSON:
		return writeJSON(out, r)
	case YAML:
		return writeYAML(out, r, o)
	case SARIF:
		return ci.WriteSARIF(out, r, o.Version, o.Catalogue)
	case Text:
		output = text.Report(r, o.viewOptions())
	case Markdown:
		output = markdown.Report(r, o.viewOptions())
	case GitHub:
		output = ci.GitHubAnnotations(r)
	case Script:
		output = o.escapeForTerminal(script.Shell(r))
	case Diff:
		output = o.escapeForTerminal(script.Diff(r))
	default:
		return fmt.Errorf("there is no output format %q", o.Format)
	}
	_, err := io.WriteString(out, output)
	return err
}

// Message prints one line for standard error, after a label such as "error:".
func Message(out io.Writer, label string, message redact.Masked[string]) {
	fmt.Fprintln(out, wording.Join(" ", label, Line(message.Value())))
}

// Line makes any text one line that cannot control a terminal.
func Line(untrusted string) string { return escape.Line(untrusted) }
