package testutil

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
)

// Repo is a Git work tree of RepoURL, on branch main.
type Repo struct {
	T   testing.TB
	Dir string
}

// NewRepo commits these files.
func NewRepo(t testing.TB, files map[string]string) *Repo {
	t.Helper()
	r := &Repo{t, t.TempDir()}
	r.Git("init", "--quiet", "--initial-branch", "main")
	r.Git("remote", "add", "origin", RepoURL)
	return r.Commit(files)
}

// Try runs git, and returns its output.
func (r *Repo) Try(args ...string) (string, error) {
	command := exec.Command("git",
		append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir, command.Env = r.Dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	output, err := command.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// Git is Try for a command that must succeed.
func (r *Repo) Git(args ...string) string {
	r.T.Helper()
	output, err := r.Try(args...)
	if err != nil {
		r.T.Fatalf("git %s: %v\n%s", args, err, output)
	}
	return output
}

// Write changes the work tree. An empty text removes a file or a folder, and "-> TARGET" makes a link.
func (r *Repo) Write(files map[string]string) *Repo {
	r.T.Helper()
	for name, text := range files {
		name = filepath.Join(r.Dir, name)
		err := cmp.Or(os.RemoveAll(name), os.MkdirAll(filepath.Dir(name), 0o755))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = cmp.Or(err, os.Symlink(target, name))
		} else if text != "" {
			err = cmp.Or(err, os.WriteFile(name, []byte(text), 0o644))
		}
		if err != nil {
			r.T.Fatal(err)
		}
	}
	return r
}

// Commit is Write with a commit.
func (r *Repo) Commit(files map[string]string) *Repo {
	r.T.Helper()
	r.Write(files).Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", "change")
	return r
}

// Open reads the work tree as it is now.
func (r *Repo) Open() *checkout.Checkout {
	r.T.Helper()
	opened, err := checkout.Open(r.Dir)
	if err != nil {
		r.T.Fatal(err)
	}
	return opened
}

// SyncedTo makes a commit the one that the target Application has compared, and last synced in full.
func (s *Scene) SyncedTo(commit string) *Scene {
	synced := argocd.RevisionHistory{RevisionSet: argocd.RevisionSet{Revision: commit}}
	synced.Source = s.App.Doc.Map("spec", "source")
	status := &s.App.Status
	status.History = []argocd.RevisionHistory{synced}
	status.OperationState = &argocd.OperationState{
		Phase: argocd.PhaseSucceeded, SyncResult: &argocd.SyncResult{RevisionHistory: synced},
	}
	status.Sync.Revision, status.Sync.ComparedTo.SourceSet = commit, synced.SourceSet
	status.Sync.ComparedTo.Destination = s.App.Spec.Destination
	status.Sync.ComparedTo.IgnoreDifferences = s.App.Spec.IgnoreDifferences
	return s
}
