//go:build e2e

// Package install tests the ways to install the plugin, away from the checkout. Each ends with the
// main job, run through the real kubectl.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

const (
	module     = "github.com/argo-why/kubectl-argo-why"
	moduleRoot = "../.."
)

// machine is a user's computer, with a repository of the project on it.
type machine struct {
	*testing.T
	dir, repo string
	env       []string
}

// newMachine commits the work tree as it is now, so that changes are tested before they are committed.
func newMachine(t *testing.T) *machine {
	t.Parallel()
	m := &machine{T: t, dir: t.TempDir()}
	m.repo = filepath.Join(m.dir, "repo")
	path := []string{filepath.Join(m.dir, "bin"), filepath.Join(lab.Home(), "tools", "bin"), os.Getenv("PATH"),
		filepath.Join(lab.Home(), "extras", "bin")}
	m.env = append(os.Environ(), "PATH="+strings.Join(path, string(os.PathListSeparator)), "CGO_ENABLED=0",
		"KUBECONFIG="+os.DevNull,
		"GIT_AUTHOR_NAME=lab", "GIT_AUTHOR_EMAIL=lab@example.com", "GIT_COMMITTER_NAME=lab",
		"GIT_COMMITTER_EMAIL=lab@example.com")
	root, err := filepath.Abs(moduleRoot)
	m.check(err)
	m.sh(`git init -q -b main repo && cd repo
		git --work-tree "$1" add --all
		git -c commit.gpgsign=false commit -qm 'The work tree'
		git reset -q --hard
		git remote add origin "https://$2.git"`, root, module)
	return m
}

// sh runs a script that has to succeed, and returns all its output.
func (m *machine) sh(script string, args ...string) string {
	m.Helper()
	cmd := exec.CommandContext(m.Context(), "sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env = m.dir, m.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		m.Fatalf("%s\n%v\n%s", script, err, output)
	}
	return string(output)
}

func (m *machine) prints(want, script string, args ...string) {
	m.Helper()
	if output := m.sh(script, args...); !strings.Contains(output, want) {
		m.Errorf("%s\ndoes not print %q:\n%s", script, want, output)
	}
}

func (m *machine) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) doesTheMainJob() {
	m.Helper()
	m.prints(filepath.Join(m.dir, "bin"), "command -v kubectl-argo_why")
	m.prints("error[ignore-group-mismatch]", "kubectl argo-why api-prod --from repo/examples/autoscaler.json")
}

func TestGoInstall(t *testing.T) {
	m := newMachine(t)
	// Git finds the module in the local repository, and Go asks no proxy about it.
	m.env = append(m.env, "GOBIN="+filepath.Join(m.dir, "bin"), "GOPRIVATE="+module,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+m.repo+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	commit := strings.TrimSpace(m.sh("git -C repo rev-parse HEAD"))
	m.sh(`go install "$1/cmd/kubectl-argo_why@$2"`, module, commit)
	m.prints(commit[:12], "kubectl argo-why version")
	m.doesTheMainJob()

	m.sh("repo/plugins/link.sh")
	m.prints("argocd why check -f", "argocd-why --help")

	// The hook that builds the plugin has the same entry as this one, and would compile it all again.
	m.env = append(m.env, "PRE_COMMIT_HOME="+filepath.Join(m.dir, "pre-commit"))
	m.sh("pre-commit validate-manifest repo/.pre-commit-hooks.yaml")
	m.sh("git init -q manifests && cp -R repo/examples/apps manifests && git -C manifests add .")
	m.prints("error[option-unknown]", "cd manifests && ! pre-commit try-repo ../repo argo-why-system --all-files")
}
