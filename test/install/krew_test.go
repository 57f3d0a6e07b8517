//go:build e2e

package install

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"text/template"

	"sigs.k8s.io/yaml"
)

const tag = "v0.1.0"

type manifest struct {
	Spec struct {
		Version, Homepage, ShortDescription, Description, Caveats string
		Platforms                                                 []platform
	}
}

type platform struct{ URI, Bin string }

func TestKrew(t *testing.T) {
	m := newMachine(t)
	m.sh("cd repo && goreleaser check")
	archive := m.release()
	m.prints("LICENSE kubectl-argo_why \n", `tar tzf "$1" | LC_ALL=C sort | tr '\n' ' '; echo`, archive)
	m.prints(filepath.Base(archive), "cat repo/dist/checksums.txt")

	generated := "repo/dist/krew/argo-why.yaml"
	m.sh(`validate-krew-manifest -skip-install -manifest "$1"`, generated)
	m.env = append(m.env, "KREW_ROOT="+m.dir, "KREW_NO_UPGRADE_CHECK=1")
	m.sh(`krew install --manifest "$1" --archive "$2"`, generated, archive)
	m.prints("argo-why "+tag+",", "kubectl argo-why version")
	m.doesTheMainJob()

	// The commands in the caveats work as they stand.
	released := m.readManifest(generated)
	_, links, _ := strings.Cut(released.Spec.Caveats, "\n")
	m.sh(links)
	m.prints("argocd why check -f", "argocd-why --help")
	m.prints("ignore-group-mismatch", "kubectl __complete argo-why codes ignore-g")

	m.fillTemplate("argo-why.yaml")
	m.sh("validate-krew-manifest -skip-install -manifest argo-why.yaml")
	indexed := m.readManifest("argo-why.yaml")
	if len(indexed.Spec.Platforms) != 6 || !slices.Contains(indexed.Spec.Platforms, released.Spec.Platforms[0]) {
		t.Errorf("the template's platforms are %v, want six with %v", indexed.Spec.Platforms,
			released.Spec.Platforms[0])
	}
	indexed.Spec.Platforms, released.Spec.Platforms = nil, nil
	if fmt.Sprint(indexed) != fmt.Sprint(released) {
		t.Errorf("krew/argo-why.yaml says\n%v\nand .goreleaser.yaml says\n%v", indexed, released)
	}
}

// release runs a tagged release for this machine's target alone, and returns the archive.
func (m *machine) release() string {
	var config map[string]any
	m.readYAML("repo/.goreleaser.yaml", &config)
	build := config["builds"].([]any)[0].(map[string]any)
	build["goos"], build["goarch"] = []string{runtime.GOOS}, []string{runtime.GOARCH}
	text, err := yaml.Marshal(config)
	m.check(err)
	m.check(os.WriteFile(filepath.Join(m.dir, "goreleaser.yaml"), text, 0o644))
	m.sh(`cd repo && git tag "$1" && goreleaser release --config ../goreleaser.yaml --skip publish,announce`, tag)
	return fmt.Sprintf("repo/dist/kubectl-argo-why_%s_%s_%s.tar.gz", tag, runtime.GOOS, runtime.GOARCH)
}

// fillTemplate does what krew-release-bot does, without its downloads.
func (m *machine) fillTemplate(name string) {
	parsed, err := template.New("argo-why.yaml").Funcs(template.FuncMap{"addURIAndSha": func(uri, tag string) string {
		return fmt.Sprintf("uri: %s\n    sha256: %s", strings.ReplaceAll(uri, "{{ .TagName }}", tag),
			strings.Repeat("a", 64))
	}}).ParseFiles(filepath.Join(m.repo, "krew", "argo-why.yaml"))
	m.check(err)
	var text strings.Builder
	m.check(parsed.Execute(&text, struct{ TagName string }{tag}))
	m.check(os.WriteFile(filepath.Join(m.dir, name), []byte(text.String()), 0o644))
}

func (m *machine) readManifest(name string) (read manifest) {
	m.readYAML(name, &read)
	return read
}

func (m *machine) readYAML(name string, into any) {
	text, err := os.ReadFile(filepath.Join(m.dir, name))
	m.check(err)
	m.check(yaml.Unmarshal(text, into))
}
