package e2e

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/argo-why/kubectl-argo-why/test/recording"
)

var (
	// Once a story's own name, spoke and repository are hidden, any that is left is another story's.
	foreignName = regexp.MustCompile(`(` + nameSuffix + `|\bspoke-[a-z2-7]{5}|/script-[\w-]+/repo)([^a-z0-9]|$)`)
	localPath   = regexp.MustCompile(`[^"\s]*(go-test-script|argo-why-lab|argo-why-bin)[^"\s]*`)
)

// recorder takes a snapshot after each run of the plugin.
type recorder struct {
	recording.Recording
	scrubber recording.Scrubber
	paused   bool
	// current is the call that gave the last report, or -1.
	current int
}

// record runs a story in the lab, and saves its recording if the replay of that passes too.
func record(t *testing.T, file StoryFile, argoCD string) {
	r := &recorder{
		Recording: recording.Recording{Digest: file.digest(), ArgoCD: argoCD},
		scrubber:  recording.Scrubber{Foreign: foreignName},
	}
	r.watch(inLab(t, file, argoCD)).run(t)

	replayed := false
	t.Run("replay", func(t *testing.T) {
		replay(t, file, &r.Recording, nil)
		replayed = !t.Failed()
	})
	if !replayed {
		t.Fatal("not recorded: it passes in the lab, and not in a replay. Put [lab] before what needs a cluster")
	}
	if err := recordings.Save(file.Name, &r.Recording); err != nil {
		t.Fatal(err)
	}
}

func (r *recorder) watch(sc script) script {
	sc.StoryFile = sc.rewrite(interceptPlugin)
	begin, follow := sc.begin, sc.commands["follow"]
	sc.begin = func(env *testscript.Env) *Story {
		s := begin(env)
		s.runPlugin = func(args []string) Result { return r.runPlugin(s, args) }
		return s
	}
	sc.commands[execPluginWord] = execPlugin
	sc.commands[labOnlyWord] = func(ts *testscript.TestScript, negated bool, args []string) {
		r.paused = true
		defer func() { r.paused = false }()
		sc.commands[args[0]](ts, negated, args[1:])
	}
	for name := range pluginWords {
		ask := sc.commands[name]
		sc.commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			r.current = len(r.Calls)
			if ask(ts, negated, args); r.current == len(r.Calls) {
				r.current = -1
			}
		}
	}
	sc.commands["follow"] = func(ts *testscript.TestScript, negated bool, args []string) {
		if s := storyOf(ts); s.report != nil && r.current >= 0 {
			r.Calls[r.current].Plan = s.comparablePlan()
		}
		follow(ts, negated, args)
	}
	// The audit log has the recorder's requests too.
	sc.commands["audit"] = func(*testscript.TestScript, bool, []string) {}
	return sc
}

func (r *recorder) runPlugin(s *Story, args []string) Result {
	result := s.throughKubectl(args)
	in := parseInvocation(args, s.Dir)
	if r.paused || in.snapshot == nil {
		return result
	}
	variables := s.variables()
	call := recording.Call{Command: variables.Hide(strings.Join(args, " "))}
	switch taken := takeSnapshot(s, in.snapshot); {
	case taken.Status == 0:
		var err error
		call.Snapshot, err = r.scrubber.Snapshot(strings.ReplaceAll(taken.Stdout, s.Lab.Dir, "/lab"), variables)
		s.check(err)
	case result.Status != statusNoAnswer:
		s.Fatalf("the plugin answered, and yet %s failed; put [lab] before this line:\n%s", in.snapshot, taken.Stderr)
	}
	if path := localPath.Find(recording.Encode(call)); path != nil {
		s.Fatalf("the recording would hold a path of this machine, %s; put [lab] before this line", path)
	}
	r.Calls = append(r.Calls, call)
	return result
}

// takeSnapshot runs as the script's current user, and leaves the script's stdout and stderr alone.
func takeSnapshot(s *Story, args []string) Result {
	env := maps.Clone(s.base.env)
	for _, key := range []string{"KUBECONFIG", "ARGOCD_SERVER", "ARGOCD_AUTH_TOKEN", "ARGOCD_OPTS"} {
		env[key] = s.Getenv(key)
	}
	aside := *s
	aside.session = &goSession{TB: s.base.TB, dir: s.Dir, env: env}
	return aside.throughKubectl(args)
}
