package e2e

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// word is a command of the stories' language. Its usage also says how many arguments it takes.
type word struct {
	usage string
	do    func(s *Story, args []string)
}

// gitWords work the same in a replay.
var gitWords = map[string]word{
	"put":    {"PATH [SOURCE...]", put},
	"edit":   {"PATH OLD NEW", func(s *Story, a []string) { s.Edit(a[0], newlines(a[1]), newlines(a[2])) }},
	"append": {"PATH TEXT...", func(s *Story, a []string) { s.Append(a[0], s.texts(a[1:])...) }},
	"remove": {"PATH", func(s *Story, a []string) { s.Remove(a[0]) }},
	"commit": {"", func(s *Story, _ []string) { s.Commit() }},
	"git":    {"ARG...", func(s *Story, a []string) { s.Git(a...) }},
}

// manifestWords write to the cluster or, with -put, to Git.
var manifestWords = map[string]word{
	"application":    {"[TEXT...]", application},
	"applicationset": {"[TEXT...]", applicationSet},
}

// clusterWords are skipped in a replay.
var clusterWords = map[string]word{
	"create":    {"SOURCE...", func(s *Story, a []string) { s.Create(s.sources(a)...) }},
	"namespace": {"NAME", func(s *Story, a []string) { s.Namespace(a[0]) }},
	"live":      {"ARG...", func(s *Story, a []string) { s.Live(a...) }},
	"argo":      {"ARG...", func(s *Story, a []string) { s.Argo(a...) }},
	"exclusive": {"", func(*Story, []string) {}}, // inLab acts on it before the story starts
	"setting":   {"KEY TEXT", func(s *Story, a []string) { s.Setting(a[0], s.texts(a[1:])[0]) }},
	"spoke":     {"", func(s *Story, _ []string) { s.Spoke() }},
	"pod":       {"NAME OWNER TEXT", func(s *Story, a []string) { s.Pod(a[0], a[1], s.texts(a[2:])[0]) }},

	"refresh":      {"[APP]", func(s *Story, a []string) { s.Refresh(first(a)) }},
	"sync":         {"[APP]", func(s *Story, a []string) { s.Sync(first(a), false) }},
	"sync-prune":   {"[APP]", func(s *Story, a []string) { s.Sync(first(a), true) }},
	"synced":       {"[APP]", func(s *Story, a []string) { s.Synced(first(a)) }},
	"drifted":      {"[APP]", func(s *Story, a []string) { s.Drifted(first(a)) }},
	"renders-anew": {"[APP]", func(s *Story, a []string) { s.RendersAnew(first(a)) }},
	"shows":        {"[APP] JQ", func(s *Story, a []string) { s.Shows(first(front(a)), last(a)) }},
	"stays":        {"[APP] JQ", func(s *Story, a []string) { s.Stays(first(front(a)), last(a)) }},
	"holds":        {"OBJECT... JQ", func(s *Story, a []string) { s.Holds(last(a), front(a)...) }},
	"eventually":   {"OBJECT... JQ", func(s *Story, a []string) { s.Eventually(last(a), front(a)...) }},
	"remember":     {"", func(s *Story, _ []string) { s.Remember() }},
	"undisturbed":  {"", func(s *Story, _ []string) { s.Undisturbed() }},

	"as":            {"USER [CLUSTERROLE...]", func(s *Story, a []string) { s.As(a[0], a[1:]...) }},
	"audit":         {"JQ", func(s *Story, a []string) { s.Audit(a[0]) }},
	"login":         {"", func(s *Story, _ []string) { s.Login() }},
	"account":       {"NAME [TEXT...]", func(s *Story, a []string) { s.Account(a[0], s.texts(a[1:])...) }},
	"also-by-login": {"", func(*Story, []string) {}}, // TestByLogin acts on it
	"own-lab":       {"", func(*Story, []string) {}}, // labFor acts on it, and on the next two
	"running-pods":  {"", func(*Story, []string) {}},
	"rollouts":      {"", func(*Story, []string) {}},
	"metric":        {"JSON", func(s *Story, a []string) { s.Metric(a[0]) }},
	"every-version": {"", func(*Story, []string) {}}, // selectedStories acts on it
}

// pluginWords ask for a report.
var pluginWords = map[string]word{
	"why":       {"[ARG...]", func(s *Story, a []string) { s.Why(a...) }},
	"why-fails": {"[ARG...]", func(s *Story, a []string) { s.WhyFails(a...) }},
}

// reportWords use the last report.
var reportWords = map[string]word{
	"says":        {"JQ", func(s *Story, a []string) { s.Says(a[0]) }},
	"finds":       {"CODE [JQ]", func(s *Story, a []string) { s.Finds(a[0], first(a[1:])) }},
	"never-finds": {"CODE", func(s *Story, a []string) { s.NeverFinds(a[0]) }},
	"field":       {"POINTER JQ", func(s *Story, a []string) { s.Field(a[0], a[1]) }},
	"no-alarm":    {"", func(s *Story, _ []string) { s.NoAlarm() }},
	"choose":      {"CODE", func(s *Story, a []string) { s.Choose(a[0]) }},
	"follow":      {"", func(s *Story, _ []string) { s.Follow() }},
}

func commands(vocabularies ...map[string]word) map[string]command {
	commands := map[string]command{}
	for _, vocabulary := range vocabularies {
		for name, w := range vocabulary {
			commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
				if negated || !w.takes(len(args)) {
					ts.Fatalf("usage, without !: %s %s", name, w.usage)
				}
				w.do(storyOf(ts), args)
			}
		}
	}
	return commands
}

// takes reports whether the word's usage allows this many arguments.
func (w word) takes(count int) bool {
	named := len(strings.Fields(w.usage))
	required := named - strings.Count(w.usage, "[")
	repeats := strings.Contains(w.usage, "...")
	return count >= required && (count <= named || repeats)
}

func put(s *Story, args []string) {
	if strings.HasSuffix(args[0], "/") {
		s.putFolder(args[0])
		return
	}
	sources := args[1:]
	if len(sources) == 0 {
		sources = args
	}
	s.Put(args[0], s.sources(sources)...)
}

func application(s *Story, args []string) {
	var app App
	flags := flag.NewFlagSet("application", flag.ContinueOnError)
	flags.StringVar(&app.Name, "name", "", "")
	deliver := s.parseApp(flags, &app, args)
	deliver(app.YAML())
}

func applicationSet(s *Story, args []string) {
	var template App
	var setSpec []string
	flags := flag.NewFlagSet("applicationset", flag.ContinueOnError)
	flags.Func("set", "", func(text string) error {
		setSpec = append(setSpec, text)
		return nil
	})
	deliver := s.parseApp(flags, &template, args)
	deliver(s.ApplicationSet(template, s.texts(setSpec)...))
}

// parseApp fills app from args, and returns what sends a manifest to the cluster or, with -put, to Git.
func (s *Story) parseApp(flags *flag.FlagSet, app *App, args []string) (deliver func(manifest string)) {
	flags.SetOutput(io.Discard)
	flags.StringVar(&app.Project, "project", "", "")
	flags.StringVar(&app.Path, "path", "", "")
	flags.StringVar(&app.Source, "source", "", "")
	flags.StringVar(&app.Revision, "revision", "", "")
	flags.StringVar(&app.Server, "server", "", "")
	flags.StringVar(&app.Namespace, "namespace", "", "")
	file := flags.String("put", "", "")
	s.check(flags.Parse(args))
	app.Spec = s.texts(flags.Args())
	if *file != "" {
		return func(manifest string) { s.Put(*file, manifest) }
	}
	return func(manifest string) { s.Create(manifest) }
}

// sources reads each argument as one of the story's files, or else as a fixture.
func (s *Story) sources(args []string) []string {
	return s.filesOr(args, s.Fixture)
}

// texts reads each argument as one of the story's files, or else as the text itself.
func (s *Story) texts(args []string) []string {
	return s.filesOr(args, newlines)
}

func (s *Story) filesOr(args []string, otherwise func(string) string) []string {
	texts := make([]string, len(args))
	for i, arg := range args {
		if text, err := os.ReadFile(filepath.Join(s.Dir, arg)); err == nil {
			texts[i] = string(text)
		} else {
			texts[i] = otherwise(arg)
		}
	}
	return texts
}

func newlines(text string) string { return strings.ReplaceAll(text, `\n`, "\n") }

func front(args []string) []string { return args[:len(args)-1] }

func last(args []string) string { return args[len(args)-1] }

func first(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
