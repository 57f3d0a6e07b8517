//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/util/version"
)

type storyKey struct{}

var declaresExclusive = regexp.MustCompile(`(?m)^exclusive\s*(#.*)?$`)

// runScript runs one story file as a subtest named TOPIC/STORY.
func runScript(t *testing.T, argoCD, file string) {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	exclusive := declaresExclusive.Match(archive.Comment)
	t.Run(filepath.Base(filepath.Dir(file))+"/"+strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
		// Exclusive stories run one by one before the rest start, and so hold none of them up midway.
		if !exclusive {
			t.Parallel()
		}
		l := SharedLab(t, argoCD)
		testscript.RunT(inlineT{t}, testscript.Params{
			Files:     []string{file},
			Cmds:      commands(),
			Condition: func(condition string) (bool, error) { return versionCondition(argoCD, condition) },
			TestWork:  keepFailures,
			Setup: func(env *testscript.Env) error {
				s := begin(t, l, env.WorkDir, exclusive, env.Defer)
				env.Values[storyKey{}] = s
				for key, value := range s.base.env {
					env.Setenv(key, value)
				}
				for _, f := range archive.Files {
					if err := os.WriteFile(filepath.Join(env.WorkDir, f.Name), []byte(s.Expand(string(f.Data))), 0o644); err != nil {
						return err
					}
				}
				return nil
			},
		})
	})
}

// versionCondition answers [argocd>=3.1] and [argocd<3.0].
func versionCondition(running, condition string) (bool, error) {
	for prefix, atLeast := range map[string]bool{"argocd>=": true, "argocd<": false} {
		if text, ok := strings.CutPrefix(condition, prefix); ok {
			bound, err := version.ParseGeneric(text)
			return err == nil && version.MustParseGeneric(running).AtLeast(bound) == atLeast, err
		}
	}
	return false, fmt.Errorf("want argocd>=X.Y or argocd<X.Y")
}

// inlineT runs a script in the test that it is given, where testscript would start a parallel subtest.
type inlineT struct{ *testing.T }

func (t inlineT) Run(_ string, script func(testscript.T)) { script(t) }

func (inlineT) Parallel() {}

// Verbose is false so that -v lists stories without every report that they passed on.
func (inlineT) Verbose() bool { return false }
