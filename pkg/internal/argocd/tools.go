package argocd

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
)

// Tools is the renderers in the image of one release.
type Tools struct {
	since           Version
	Kustomize, Helm *version.Version
	// Kubernetes is the release whose schemas and defaults are compiled in.
	Kubernetes *version.Version
}

// shippedTools is from hack/tool-versions.sh and go.mod of each release.
var shippedTools = []Tools{
	shipped(Oldest, "5.4", "3.16", "1.31"),
	shipped(Version{3, 0, 0}, "5.6", "3.17", "1.32"),
	shipped(Version{3, 1, 0}, "5.7", "3.18", "1.33"),
	shipped(Version{3, 2, 0}, "5.7", "3.18", "1.34"),
	shipped(Version{3, 3, 0}, "5.8", "3.19", "1.34"),
	shipped(Version{3, 4, 0}, "5.8", "3.19", "1.34"),
	shipped(Version{3, 5, 0}, "5.8", "4.2", "1.36"),
	shipped(Version{3, 6, 0}, "5.8", "4.2", "1.37"),
}

func shipped(since Version, kustomize, helm, kubernetes string) Tools {
	return Tools{
		since:      since,
		Kustomize:  version.MustParseGeneric(kustomize),
		Helm:       version.MustParseGeneric(helm),
		Kubernetes: version.MustParseGeneric(kubernetes),
	}
}

// Releases lists the first version of each release that is known, oldest first.
func Releases() (all []Version) {
	for _, tools := range shippedTools {
		all = append(all, tools.since)
	}
	return all
}

// IsKnownRelease reports whether the behaviour of this release is known, whatever its patch number.
func (v Version) IsKnownRelease() bool {
	return slices.ContainsFunc(Releases(), func(known Version) bool { return known.Release() == v.Release() })
}

// Tools returns the renderers that the release comes with.
func (v Version) Tools() Tools {
	later := slices.IndexFunc(shippedTools, func(tools Tools) bool { return !v.AtLeast(tools.since) })
	if later < 0 {
		later = len(shippedTools)
	}
	return shippedTools[max(later-1, 0)]
}
