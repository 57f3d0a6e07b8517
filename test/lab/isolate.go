package lab

import (
	"fmt"
	"net"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
)

// Isolate starts the program again in a network namespace that has only loopback, if one of these
// versions needs that. It must come before anything that should not be done twice.
func Isolate(versions ...string) error {
	if !slices.ContainsFunc(versions, bindsEveryInterface) {
		return nil
	}
	if err := enterNewNetwork(); err != nil {
		return fmt.Errorf(`cannot set up a network namespace: %w
The lab needs one, because the metrics listener of a stock Argo CD binds every interface.
That takes Linux, util-linux's unshare, and either root or user namespaces, which Ubuntu allows after
  sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
ARGOCD_VERSIONS=3.2.11 is compiled to bind loopback, and needs none of this`, err)
	}
	return nil
}

// bindsEveryInterface is true of the releases that install.sh fetches, and so cannot patch.
func bindsEveryInterface(argoCD string) bool {
	parsed, err := version.ParseGeneric(argoCD)
	return err != nil || parsed.AtLeast(version.MajorMinor(3, 4))
}

func requireIsolation(argoCD string) error {
	if !bindsEveryInterface(argoCD) {
		return nil
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the controller of Argo CD %s would listen on %s: call lab.Isolate first", argoCD, i.Name)
		}
	}
	return nil
}
