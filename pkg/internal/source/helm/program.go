package helm

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
)

// program is the helm that renders for one release of Argo CD.
type program struct {
	path string
	// major is its major version, or 0 for a wrapper script. wanted is that of Argo CD's own Helm.
	major, wanted uint
}

// findProgram returns helm3 or helm4, whichever Argo CD runs, or else helm.
func findProgram(release argocd.Version) (program, error) {
	wanted := release.Tools().Helm.Major()
	for _, name := range []string{fmt.Sprint("helm", wanted), "helm"} {
		if path, err := exec.LookPath(name); err == nil {
			return program{path: path, major: majorOf(path), wanted: wanted}, nil
		}
	}
	return program{}, errors.New("helm is not on the PATH")
}

// majors remembers the result of majorOf for each path.
var majors sync.Map

// majorOf reads the major version off a binary's module path, which is faster than running it.
func majorOf(path string) uint {
	once, _ := majors.LoadOrStore(path, sync.OnceValue(func() uint {
		info, err := buildinfo.ReadFile(path)
		if err != nil {
			return 0
		}
		major, _ := strconv.ParseUint(strings.TrimPrefix(info.Main.Path, "helm.sh/helm/v"), 10, 8) // 0 if not Helm
		return uint(major)
	}))
	return once.(func() uint)()
}

// differs reports whether it is known to be another major version than Argo CD's.
func (p program) differs() bool { return p.major != 0 && p.major != p.wanted }

// Matches reports whether the helm that would render for a release of Argo CD has the major version of its own, as far
// as that can be told.
func Matches(release argocd.Version) bool {
	found, err := findProgram(release)
	return err == nil && !found.differs()
}

// caveat tells the user of a difference, or is "".
func (p program) caveat(release argocd.Version) string {
	if !p.differs() {
		return ""
	}
	return fmt.Sprintf("charts were rendered with Helm %d, and Argo CD %s runs Helm %d; to match it, put that on the "+
		"PATH as helm%[3]d", p.major, release.OrNewest().Release(), p.wanted)
}
