package healthcheck

import (
	_ "embed"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/argoproj/argo-cd/v2/util/lua"
	"github.com/argoproj/gitops-engine/pkg/health"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

//go:embed changed.yaml
var changedText []byte

// changedKinds has, by release, patterns of the form group/Kind.
var changedKinds = sync.OnceValue(func() (byRelease map[string][]string) {
	_ = yaml.Unmarshal(changedText, &byRelease) // a test reads it
	return byRelease
})

// Changes reports whether an upgrade adds, changes or drops the bundled check of a kind.
func Changes(kind schema.GroupKind, from, to argocd.Version) bool {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, kind.Group+"/"+kind.Kind) // the patterns are valid
		return matched
	}
	return slices.ContainsFunc(argocd.Releases(), func(release argocd.Version) bool {
		return !from.AtLeast(release) && to.AtLeast(release) &&
			slices.ContainsFunc(changedKinds()[release.Release()], matches)
	})
}

// IsOverridden reports whether argocd-cm has a check of its own for a kind, which no release changes. A snapshot keeps
// only the keys of such checks.
func IsOverridden(settings object.Object, kind schema.GroupKind) bool {
	for pattern, override := range New(settings).vm.ResourceOverrides {
		matches, _ := path.Match(pattern,
			strings.TrimPrefix(kind.Group+"/"+kind.Kind, "/")) // a bad one matches nothing
		splitKey := ignorediff.LegacyKey + ".health." + strings.Replace(pattern, "/", "_", 1)
		if matches && (override.HealthLua != "" || settings.Has(object.At("data", splitKey))) {
			return true
		}
	}
	return false
}

// Release is the health checks that one release bundles.
type Release struct {
	Version argocd.Version
	// Source is the files of Argo CD's repository at that release, or nil.
	Source fs.FS
}

const scriptFolder = "resource_customizations"

// Of returns the health of a live object. It is zero where the release has no check for the kind. known is false where
// the check is needed, and its script is not at hand.
func (r Release) Of(live object.Object) (found argocd.Health, known bool) {
	if r.Source == nil {
		return r.withoutScripts(live)
	}
	script, err := fs.ReadFile(r.Source, r.scriptOf(live.Key()))
	if err != nil {
		return found, errors.Is(err, fs.ErrNotExist)
	}
	var verdict *health.HealthStatus
	verdict, err = lua.VM{UseOpenLibs: true}.ExecuteHealthLua(live.Unstructured(), sandbox+string(script))
	if err != nil {
		return argocd.Health{Status: argocd.Unknown, Message: "its health check fails: " + err.Error()}, true
	}
	return argocd.Health{Status: string(verdict.Status), Message: verdict.Message}, true
}

// scriptOf returns the path of a kind's script. In the name of a folder, _ stands for any text.
// Mirrors GetHealthScript in util/lua/lua.go.
func (r Release) scriptOf(key object.Key) string {
	exact := path.Join(scriptFolder, key.Group, key.Kind, "health.lua")
	if _, err := fs.Stat(r.Source, exact); err == nil {
		return exact
	}
	groups, _ := fs.ReadDir(r.Source, scriptFolder) // none on error
	for _, group := range groups {
		if matches, _ := path.Match(strings.ReplaceAll(group.Name(), "_", "*"), key.Group); !matches {
			continue
		}
		for _, kind := range []string{key.Kind, "_"} {
			candidate := path.Join(scriptFolder, group.Name(), kind, "health.lua")
			if _, err := fs.Stat(r.Source, candidate); err == nil {
				return candidate
			}
		}
	}
	return exact
}

// withoutScripts judges the two built-in kinds that have gained a check, since nearly every estate has them.
func (r Release) withoutScripts(live object.Object) (found argocd.Health, known bool) {
	healthy := argocd.Health{Status: argocd.Healthy}
	switch key := live.Key(); {
	case key.Group == "batch" && key.Kind == "CronJob" && r.Version.Has(argocd.ChecksCronJobs):
		succeeded := live.Text("status", "lastSuccessfulTime")
		idle := live.Map("spec")["suspend"] != true && len(live.List("status", "active")) == 0
		if idle && succeeded != "" && succeeded < live.Text("status", "lastScheduleTime") {
			return argocd.Health{Status: argocd.Degraded, Message: "its last run did not succeed"}, true
		}
		return healthy, true
	case key.GroupKind() == kinds.CRD && r.Version.Has(argocd.ChecksDefinitions):
		// Releases differ on a definition that is not in order, so only one that is gets a verdict.
		inOrder := map[any]any{"Established": "True", "NamesAccepted": "True",
			"KubernetesAPIApprovalPolicyConformant": "True"}
		for _, item := range live.List("status", "conditions") {
			if condition, _ := item.(map[string]any); inOrder[condition["type"]] != condition["status"] {
				return found, false
			}
		}
		return healthy, live.Text("metadata", "deletionTimestamp") == ""
	}
	return found, false
}

// IsWorse reports whether a health counts for more than another in that of an Application.
func IsWorse(status, than string) bool {
	return status != "" && health.IsWorse(health.HealthStatusCode(than), health.HealthStatusCode(status))
}

// HasBuiltInCheck reports whether Argo CD's Go code gives a kind a health.
func HasBuiltInCheck(gvk schema.GroupVersionKind) bool { return health.GetHealthCheckFunc(gvk) != nil }
