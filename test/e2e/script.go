package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

type storyKey struct{}

type command = func(ts *testscript.TestScript, negated bool, args []string)

// script is a story file with what gives its words their meaning: a lab, or a recording.
type script struct {
	StoryFile
	commands  map[string]command
	condition func(string) (bool, error)
	begin     func(env *testscript.Env) *Story
}

// inLab waits for the story's turn, and returns the script that runs it against a real Argo CD.
func inLab(t *testing.T, file StoryFile, argoCD string) script {
	// Exclusive stories run one by one before the parallel ones start, so that those never queue behind them.
	if !file.isExclusive() {
		t.Parallel()
	}
	l := labFor(t, file, argoCD)
	return script{
		StoryFile: file,
		commands:  commands(gitWords, manifestWords, clusterWords, pluginWords, reportWords, watchWords),
		condition: func(condition string) (bool, error) {
			if condition == "lab" {
				return true, nil
			}
			return versionCondition(l.Version, condition)
		},
		begin: func(env *testscript.Env) *Story { return begin(t, l, env.WorkDir, file.isExclusive(), env.Defer) },
	}
}

// labFor returns the lab that a story asks for.
func labFor(t *testing.T, file StoryFile, argoCD string) *lab.Lab {
	// The controller of Argo Rollouts binds every interface, so it needs a lab with a network of its own.
	isolated := argoCD == lab.DefaultVersion
	switch {
	case file.has("own-lab"):
		return namedLab(t, file.Name, lab.Options{Version: argoCD})
	case file.has("rollouts") && !isolated:
		t.Skip("Argo Rollouts runs only beside Argo CD " + lab.DefaultVersion)
	case file.has("rollouts") || file.has("running-pods"):
		return namedLab(t, "pods", lab.Options{Version: argoCD, Pods: true, Rollouts: isolated})
	}
	return SharedLab(t, argoCD)
}

func (sc script) run(t *testing.T) {
	file := filepath.Join(t.TempDir(), filepath.Base(storyPath(sc.Name)))
	if err := os.WriteFile(file, txtar.Format(sc.Archive), 0o600); err != nil {
		t.Fatal(err)
	}
	testscript.RunT(inlineT{t, strings.NewReplacer(file, storyPath(sc.Name))}, testscript.Params{
		Files:     []string{file},
		Cmds:      sc.commands,
		Condition: sc.condition,
		TestWork:  keepFailures,
		Setup: func(env *testscript.Env) error {
			s := sc.begin(env)
			env.Values[storyKey{}] = s
			for key, value := range s.base.env {
				env.Setenv(key, value)
			}
			for _, f := range sc.Files {
				text := s.Expand(string(f.Data))
				if err := os.WriteFile(filepath.Join(env.WorkDir, f.Name), []byte(text), 0o644); err != nil {
					return err
				}
			}
			return nil
		},
	})
}

// storyOf returns the script's story, set to run its programs and report its failures there.
func storyOf(ts *testscript.TestScript) *Story {
	s := ts.Value(storyKey{}).(*Story)
	s.session = scriptSession{ts}
	return s
}

// versionCondition answers [argocd>=3.1] and [argocd<3.0].
func versionCondition(running, condition string) (bool, error) {
	isAtLeast := func(text string) (bool, error) {
		bound, err := version.ParseGeneric(text)
		if err != nil {
			return false, err
		}
		return version.MustParseGeneric(running).AtLeast(bound), nil
	}
	if text, ok := strings.CutPrefix(condition, "argocd>="); ok {
		return isAtLeast(text)
	}
	if text, ok := strings.CutPrefix(condition, "argocd<"); ok {
		atLeast, err := isAtLeast(text)
		return !atLeast, err
	}
	return false, errors.New("want lab, argocd>=X.Y or argocd<X.Y")
}

// inlineT runs a script in the test that it is given, where testscript would start a parallel subtest.
type inlineT struct {
	*testing.T
	// source makes a failure point at the story, and not at the copy that ran.
	source *strings.Replacer
}

func (t inlineT) Run(_ string, script func(testscript.T)) { script(t) }

func (inlineT) Parallel() {}

func (t inlineT) Log(args ...any) { t.T.Log(t.source.Replace(fmt.Sprint(args...))) }

// Verbose is false so that -v lists stories without every report that they passed on.
func (inlineT) Verbose() bool { return false }
