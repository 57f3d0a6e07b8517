package testutil

import (
	"os"
	"path/filepath"
	"slices"

	jsonpatch "github.com/evanphx/json-patch"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// RepoURL is the repository of every fixture.
const RepoURL = "https://example.com/deploy.git"

// ListSet is a set that generates api-test and api-prod, each at its element's revision.
const ListSet = `spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators: [{list: {elements: [{env: test, revision: main}, {env: prod, revision: main}]}}]
  template:
    metadata: {name: "api-{{.env}}"}
    spec:
      project: default
      source: {repoURL: "` + RepoURL + `", targetRevision: "{{.revision}}", path: app}
      destination: {server: "` + argocd.InCluster + `", namespace: "{{.env}}"}`

// Generate replaces the scene's Applications with those of ListSet under the overlays. The last
// becomes the target.
func (s *Scene) Generate(overlays ...string) *Scene {
	s.T.Helper()
	s.Snapshot.Apps = nil
	set := s.AddSet(append([]string{ListSet}, overlays...)...)
	for _, member := range appset.Render(set, appset.Inputs{Install: s.Install, Checkouts: s.Checkouts}).Applications {
		doc, err := member.Render()
		s.must(err)
		s.AddApp(member.Name, "spec: null", object.JSON(doc),
			`metadata: {ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: apps}]}`)
		s.Target(member.Name)
	}
	return s
}

// Target makes another Application the one asked about.
func (s *Scene) Target(name string) *Scene {
	s.App = s.Model().App(argocd.ApplicationKey("argocd", name))
	s.Snapshot.Targets = []snapshot.Target{{Owner: s.App.Key}}
	return s
}

// Manage adds an Application that has these Applications or sets in Git.
func (s *Scene) Manage(name string, children []object.Key, overlays ...string) *snapshot.App {
	s.T.Helper()
	parent := s.AddApp(name,
		append([]string{"spec: {source: {path: root}, destination: {namespace: argocd}}"}, overlays...)...)
	for _, key := range children {
		parent.Status.Resources = append(parent.Status.Resources,
			argocd.ResourceStatus{Key: key, Status: argocd.Synced})
		s.put(key, s.Install.Tracking(nil).WithTrackingID(s.Model().Doc(key), parent.Application))
	}
	return parent
}

// Patch merges YAML into a live Application or set.
func (s *Scene) Patch(key object.Key, overlay string) *Scene {
	s.T.Helper()
	s.put(key, s.Object(object.JSON(s.Model().Doc(key)), overlay))
	return s
}

// Follow sends each step's patch to its Application or set, and lets the sets enforce their templates.
func (s *Scene) Follow(steps ...report.Step) error {
	s.T.Helper()
	for _, step := range steps {
		key := object.Key{
			Group: step.Target.Group, Kind: step.Target.Kind, Namespace: step.Target.Namespace, Name: step.Target.Name,
		}
		patch, err := jsonpatch.DecodePatch([]byte(object.JSON(step.Patch)))
		s.must(err)
		text, err := patch.Apply([]byte(object.JSON(s.Model().Doc(key))))
		if err != nil {
			return err
		}
		s.put(key, s.Object(string(text)))
		for _, app := range s.Snapshot.Apps {
			if member, _ := s.Model().Generated(app); member != nil {
				doc, err := member.Reconcile(app.Doc)
				s.must(err)
				s.put(app.Key, doc)
			}
		}
	}
	return nil
}

func (s *Scene) put(key object.Key, doc object.Object) {
	s.T.Helper()
	var err error
	if at := slices.IndexFunc(s.Snapshot.Sets,
		func(set *argocd.ApplicationSet) bool { return set.Key == key }); at >= 0 {
		s.Snapshot.Sets[at], err = argocd.NewApplicationSet(doc, s.Snapshot.Sets[at].Status)
	} else {
		app := s.Model().App(key)
		app.Application, err = argocd.NewApplication(doc, app.Status)
	}
	s.must(err)
}

// Clone gives the scene a checkout of RepoURL, with these files committed on main.
func (s *Scene) Clone(files map[string]string) *Scene {
	s.T.Helper()
	dir := s.T.TempDir()
	repository, err := git.PlainInitWithOptions(dir,
		&git.PlainInitOptions{InitOptions: git.InitOptions{DefaultBranch: "refs/heads/main"}})
	s.must(err)
	_, err = repository.CreateRemote(&config.RemoteConfig{Name: "origin", URLs: []string{"git@example.com:deploy.git"}})
	s.must(err)
	for name, text := range files {
		s.must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		s.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	tree, err := repository.Worktree()
	s.must(err)
	s.must(tree.AddWithOptions(&git.AddOptions{All: true}))
	_, err = tree.Commit("first", &git.CommitOptions{
		AllowEmptyCommits: true, Author: &gitobject.Signature{Name: "test", When: Now},
	})
	s.must(err)
	opened, err := checkout.Open(dir)
	s.must(err)
	s.Checkouts = []*checkout.Checkout{opened}
	return s
}

func (s *Scene) must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}
