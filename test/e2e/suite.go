// Package e2e tests the plugin against a real Argo CD. Stories and Go tests share one set of
// operations, the methods of Story; ../README.md lists them.
package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

const (
	moduleRoot = "../.."
	pluginName = "kubectl-argo_why"
)

// suite is what the tests of one run share. Labs start on first use, so -run pays only for what it selects.
var suite struct {
	versions []string
	labs     map[string]func() (*lab.Lab, error)
	ownLabs  sync.Map // version to func() (*lab.Lab, error)
	binDir   string

	mu      sync.Mutex
	started []*lab.Lab
}

func openSuite() (err error) {
	if err := downloadPluginModules(); err != nil {
		return err
	}
	suite.labs = map[string]func() (*lab.Lab, error){}
	if file := os.Getenv("ARGO_WHY_LAB_ENV"); file != "" {
		if err := enterLab(file); err != nil {
			return err
		}
		l, err := lab.AttachEnvFile(file)
		if err != nil {
			return err
		}
		suite.versions, suite.started = []string{l.Version}, []*lab.Lab{l}
		suite.labs[l.Version] = func() (*lab.Lab, error) { return l, nil }
	} else {
		suite.versions = strings.Fields(strings.ReplaceAll(os.Getenv("ARGOCD_VERSIONS"), ",", " "))
		if len(suite.versions) == 0 {
			suite.versions = []string{lab.DefaultVersion}
		}
		if err := lab.Isolate(suite.versions...); err != nil {
			return err
		}
		for _, version := range suite.versions {
			suite.labs[version] = sync.OnceValues(func() (*lab.Lab, error) {
				return startLab(lab.Options{Version: version})
			})
		}
	}
	suite.binDir, err = os.MkdirTemp("", "argo-why-bin-")
	return err
}

// downloadPluginModules comes first, because the plugin is built where only loopback can be reached.
func downloadPluginModules() error {
	if os.Getenv("ARGO_WHY") != "" {
		return nil
	}
	list := exec.Command("go", "list", "-deps", "./cmd/"+pluginName)
	list.Dir, list.Env, list.Stderr = moduleRoot, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return list.Run()
}

// enterLab starts this program again through exec.sh, unless that is how it was started.
func enterLab(envFile string) error {
	if os.Getenv("ARGO_WHY_LAB_ENTERED") == envFile {
		return nil
	}
	script := filepath.Join(moduleRoot, "test", "lab", "exec.sh")
	return syscall.Exec(script, append([]string{script, envFile}, os.Args...), os.Environ())
}

func closeSuite() error {
	err := os.RemoveAll(suite.binDir)
	for _, l := range suite.started {
		err = errors.Join(err, l.Stop())
	}
	return err
}

func startLab(options lab.Options) (*lab.Lab, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	l, err := lab.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	suite.mu.Lock()
	defer suite.mu.Unlock()
	suite.started = append(suite.started, l)
	return l, nil
}

// installPlugin puts the plugin in suite.binDir, where kubectl finds it.
var installPlugin = sync.OnceValue(func() error {
	target := filepath.Join(suite.binDir, pluginName)
	if built := os.Getenv("ARGO_WHY"); built != "" {
		if _, err := os.Stat(built); err != nil || !filepath.IsAbs(built) {
			return fmt.Errorf("ARGO_WHY must be the absolute path of the plugin, not %q", built)
		}
		return os.Symlink(built, target)
	}
	build := exec.Command("go", "build", "-o", target, "./cmd/"+pluginName)
	build.Dir, build.Env = moduleRoot, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the plugin: %w\n%s", err, output)
	}
	return nil
})

// ForEachVersion runs test as a parallel subtest for each Argo CD version under test.
func ForEachVersion(t *testing.T, test func(t *testing.T, version string)) {
	for _, version := range suite.versions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

// SharedLab is the lab that all tests of that version use.
func SharedLab(t testing.TB, version string) *lab.Lab {
	t.Helper()
	start, ok := suite.labs[version]
	if !ok {
		t.Skipf("Argo CD %s is not under test", version)
	}
	l, err := start()
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// UnusualRedisDB is the database that UnusualLab's Argo CD uses.
const UnusualRedisDB = 3

// UnusualLab is a second lab, whose cache is uncompressed and in another database. It always runs in
// this process, and only the plugin opens port-forwards to it.
func UnusualLab(t testing.TB, version string) *lab.Lab {
	t.Helper()
	start, _ := suite.ownLabs.LoadOrStore(version, sync.OnceValues(func() (*lab.Lab, error) {
		return startLab(lab.Options{Version: version, Params: map[string]string{
			"redis.compression": "none", "redis.db": fmt.Sprint(UnusualRedisDB),
			"applicationsetcontroller.policy": "sync", "applicationsetcontroller.enable.progressive.syncs": "true",
		}})
	}))
	l, err := start.(func() (*lab.Lab, error))()
	if err != nil {
		t.Fatal(err)
	}
	return l
}
