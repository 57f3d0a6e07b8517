// Package healthcheck runs Argo CD's health checks on live objects, and knows which of them each release changes.
package healthcheck

import (
	"strconv"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/lua"
	"github.com/argoproj/gitops-engine/pkg/health"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Checks is Argo CD's bundled Lua health checks, overridden by those of argocd-cm.
type Checks struct{ vm lua.VM }

// New reads the checks of argocd-cm.
// Mirrors GetResourceOverrides in util/settings/settings.go.
func New(settings object.Object) Checks {
	overrides := map[string]v1alpha1.ResourceOverride{}
	_ = yaml.Unmarshal([]byte(settings.Text("data", ignorediff.LegacyKey)), &overrides) // settings-invalid reports it
	if overrides == nil {
		overrides = map[string]v1alpha1.ResourceOverride{}
	}
	for key := range settings.Map("data") {
		suffix, isCheck := strings.CutPrefix(key, ignorediff.LegacyKey+".health.")
		if !isCheck {
			continue
		}
		groupKind := strings.Replace(suffix, "_", "/", 1)
		if suffix == "all" {
			groupKind = "*/*"
		}
		openLibs, _ := strconv.ParseBool(settings.Text("data", ignorediff.LegacyKey+".useOpenLibs."+suffix))
		overrides[groupKind] = v1alpha1.ResourceOverride{HealthLua: settings.Text("data", key), UseOpenLibs: openLibs}
	}
	return Checks{vm: lua.VM{ResourceOverrides: overrides}}
}

// sandbox goes in front of a script, which comes from the cluster and runs on the user's machine. It leaves the script
// no way to files, programs or standard output. It is one line, so that errors give the script's own line numbers.
const sandbox = `do local env = {obj = obj, assert = assert, error = error, ipairs = ipairs, next = next, ` +
	`pairs = pairs, pcall = pcall, select = select, tonumber = tonumber, tostring = tostring, type = type, ` +
	`unpack = unpack, math = math, string = string, table = table, os = {date = os.date, time = os.time}, ` +
	`print = function() end}; env.require = function(name) return env[name] end; setfenv(1, env) end; `

// GetResourceHealth implements health.HealthOverride.
func (h Checks) GetResourceHealth(live *unstructured.Unstructured) (*health.HealthStatus, error) {
	script, openLibs, err := h.vm.GetHealthScript(live)
	if script == "" {
		return nil, err
	}
	return lua.VM{UseOpenLibs: openLibs}.ExecuteHealthLua(live, sandbox+script)
}

// Covers reports whether any check, in Go or in Lua, gives objects of this kind a health.
func (h Checks) Covers(status argocd.ResourceStatus) bool {
	gvk := status.GroupKind().WithVersion(status.Version)
	sample := &unstructured.Unstructured{}
	sample.SetGroupVersionKind(gvk)
	script, _, _ := h.vm.GetHealthScript(sample) // an error leaves no script
	return script != "" || health.GetHealthCheckFunc(gvk) != nil
}
