package upgrades

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/rbac"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var rightLost = &checks.Code{
	Name:     "upgrade-rights",
	Family:   checks.Upgrades,
	Severity: report.Warning,
	Summary:  "A role will lose a right that it has now.",
	Explanation: `Each line of the policy is tried on an Application that it covers, under both releases. The fix gives
back what is lost, and no more.`,
}

var rights = checks.Check{Codes: []*checks.Code{rightLost}, Upgrade: checkRights}

// implied is a right that an older release derives from another.
type implied struct {
	// action is what the user does, and from the action on the Application that allows it before the upgrade.
	action, from string
	words        string
	feature      argocd.Feature
}

var impliedRights = []implied{
	{"logs", "get", "read the logs of pods", argocd.EnforcesLogs},
	{"update", "update", "edit single objects", argocd.SeparatesObjectRights},
	{"delete", "delete", "delete single objects, such as a pod", argocd.SeparatesObjectRights},
}

func checkRights(u *upgrade.Upgrade) (found []checks.Finding) {
	policies := map[[2]string]*rbac.Policy{}
	tried := sets.New[string]()
	for _, app := range u.Applications {
		if app.Before == nil || app.Before.Install.Policy == nil {
			continue
		}
		install := app.Before.Install
		project := [2]string{install.Namespace, app.Before.Spec.Project}
		for _, right := range impliedRights {
			if !u.Gains(app.Key, right.feature) {
				continue
			}
			if policies[project] == nil {
				policies[project] = rbac.Of(install, project[1])
			}
			policy := policies[project]
			if _, broken := policy.Broken(); broken {
				continue
			}
			for _, line := range policy.Lines {
				attempt := right.action + line.String()
				if tried.Has(attempt) || !grants(policy, line, app.Before, right.from) {
					continue
				}
				tried.Insert(attempt)
				if may(policy, app.Before, line.Subject(), right) &&
					!may(policy, app.Restarted, line.Subject(), right) {
					found = append(found, lost(u, app.Before, line, right))
				}
			}
		}
	}
	return found
}

// grants reports whether a line that a user wrote allows an action on an Application.
func grants(policy *rbac.Policy, line rbac.Line, app *analysis.App, action string) bool {
	if !line.IsRule() || line.In.Name == "" || line.Effect() != "allow" {
		return false
	}
	required, _ := rbac.Requirements(app.Install, app.Application, object.Key{}, action) // the action is known
	wanted := required[0][0]
	patterns := line.Patterns()
	return policy.Matches(patterns.Resource, wanted.Resource) && policy.Matches(patterns.Action, wanted.Action) &&
		policy.Matches(patterns.Object, wanted.Object)
}

func may(policy *rbac.Policy, app *analysis.App, subject string, right implied) bool {
	pod := object.Key{Kind: "Pod", Namespace: app.Spec.Destination.Namespace, Name: "any"}
	required, _ := rbac.Requirements(app.Install, app.Application, pod, right.action) // the action is known
	return !slices.ContainsFunc(required, func(r rbac.Requirement) bool {
		return !policy.Judge([]string{subject}, r).Allowed
	})
}

func lost(u *upgrade.Upgrade, app *analysis.App, line rbac.Line, right implied) checks.Finding {
	install := app.Install
	finding := rightLost.At(checks.Subject{Key: line.In, Path: line.Path}, "%s will no longer be allowed to %s in %s",
		line.Subject(), right.words, line.Patterns().Object).WithFingerprint(right.action + line.Text)
	finding = withReason(finding, u, app.Key, right.feature)
	if right.action != "logs" {
		return finding.WithFixes(proposeSetting(install, "let the rights on an Application cover its objects, as now",
			rbac.SettingNoInheritance, "false"))
	}
	// Logs need the right to get the Application too, so this allows nobody more than today.
	grant := fmt.Sprintf("p, %s, logs, get, %s, allow", line.Subject(), line.Patterns().Object)
	if line.Number == 0 || install.Operator != nil || strings.ContainsAny(line.Text, `"`) {
		return finding.WithNote("add `%s` beside %s", grant, line)
	}
	text := strings.TrimRight(install.Policy.Text("data", line.Path.Last()), "\n") + "\n" + grant + "\n"
	return finding.WithFixes(checks.ProposeEdit(finding.Subject, "add `"+grant+"`", object.SetTo(line.Path, text)))
}
