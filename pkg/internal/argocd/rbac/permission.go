package rbac

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	argorbac "github.com/argoproj/argo-cd/v2/util/rbac"
	"github.com/argoproj/argo-cd/v2/util/security"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// Permission is what argocd-server asks its enforcer for.
type Permission struct{ Resource, Action, Object string }

// String writes it as a policy and Argo CD's errors do.
func (p Permission) String() string { return p.Resource + ", " + p.Action + ", " + p.Object }

// Requirement is permissions of which any one will do, the narrowest first.
type Requirement []Permission

// The keys of argocd-cm that change what an action requires.
const (
	SettingPrefix        = "server.rbac."
	settingEnforcesLogs  = SettingPrefix + "log.enforce.enable"
	SettingNoInheritance = SettingPrefix + "disableApplicationFineGrainedRBACInheritance"
)

// Actions lists what can be asked about. action/NAME is an action on an object, such as action/restart.
var Actions = []string{"get", "create", "update", "delete", "sync", "rollback", "override", "logs", "exec",
	"action/NAME"}

// Requirements lists what an action on an Application takes. of is one of its objects, or zero.
// Mirrors the handlers in server/application.
func Requirements(install *argocd.Install, app *argocd.Application, of object.Key, action string) ([]Requirement,
	error) {
	name := security.RBACName(install.Namespace, app.Spec.Project, app.Key.Namespace, app.Key.Name)
	on := func(resource, action string) Requirement {
		return Requirement{{Resource: resource, Action: action, Object: name}}
	}
	onApp := func(action string) Requirement { return on(argorbac.ResourceApplications, action) }
	isOfObject := of != object.Key{}
	custom, isCustom := strings.CutPrefix(action, "action/")
	switch {
	case isCustom && (!isOfObject || custom == ""):
		return nil, fmt.Errorf("%s takes an object and a name, as in deploy/api --can action/restart", action)
	case isCustom:
		return []Requirement{onApp(strings.Join([]string{"action", of.Group, of.Kind, custom}, "/"))}, nil
	case action == "logs" && !install.Version.Has(argocd.EnforcesLogs) && !isOn(install, settingEnforcesLogs, false):
		return []Requirement{onApp("get")}, nil
	case action == "logs":
		return []Requirement{onApp("get"), on(argorbac.ResourceLogs, "get")}, nil
	case action == "exec":
		return []Requirement{onApp("get"), on(argorbac.ResourceExec, "create")}, nil
	case action == "rollback":
		return []Requirement{onApp("sync")}, nil
	case isOfObject && (action == "update" || action == "delete"):
		either := onApp(strings.Join([]string{action, of.Group, of.Kind, of.Namespace, of.Name}, "/"))
		if !isOn(install, SettingNoInheritance, install.Version.Has(argocd.SeparatesObjectRights)) {
			either = append(either, onApp(action)...)
		}
		return []Requirement{either}, nil
	case slices.Contains(Actions, action):
		return []Requirement{onApp(action)}, nil
	}
	if near := phrase.Guesses(action, Actions); len(near) > 0 {
		return nil, fmt.Errorf("there is no action %q; did you mean %s?", action, near[0])
	}
	return nil, fmt.Errorf("there is no action %q; --can takes %s", action, strings.Join(Actions, ", "))
}

func isOn(install *argocd.Install, setting string, otherwise bool) bool {
	if on, err := strconv.ParseBool(install.Setting(setting)); err == nil {
		return on
	}
	return otherwise
}
