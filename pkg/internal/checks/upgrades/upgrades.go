// Package upgrades has the checks of impact --upgrade: what another release of Argo CD or of Kubernetes changes.
package upgrades

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// Checks lists the family's checks.
var Checks = []checks.Check{generation, comparison, tracking, objectHealth, options, rendering, settings, rights}

// each runs a check on every Application that exists before the upgrade.
func each(check func(*upgrade.Upgrade, *upgrade.Application) []checks.Finding) func(*upgrade.Upgrade) []checks.Finding {
	return func(u *upgrade.Upgrade) (found []checks.Finding) {
		for _, app := range u.Applications {
			if app.Before == nil || app.After == nil {
				continue
			}
			for _, finding := range check(u, app) {
				found = append(found, finding.InApp(app.Before))
			}
		}
		return found
	}
}

// because names the changes among some features that the upgrade brings, as a clause, or returns "".
func because(u *upgrade.Upgrade, key object.Key, features ...argocd.Feature) string {
	var clauses []string
	for _, change := range argocd.Changes {
		isAsked := slices.ContainsFunc(features, func(f argocd.Feature) bool { return &f[0] == &change.Feature[0] })
		if isAsked && u.Gains(key, change.Feature) {
			clauses = append(clauses, fmt.Sprintf("from %s, %s", change.Feature, change.Text))
		}
	}
	return phrase.Clauses(clauses)
}

// withReason adds the changes that explain a finding as a note.
func withReason(f checks.Finding, u *upgrade.Upgrade, key object.Key, features ...argocd.Feature) checks.Finding {
	if reason := because(u, key, features...); reason != "" {
		return f.WithNote("%s", reason)
	}
	return f
}

func settingOf(install *argocd.Install, key string) checks.Subject {
	return checks.Subject{Key: install.SettingsKey(), Path: object.At("data", key)}
}

// proposeSetting proposes a key of argocd-cm that keeps the old behaviour.
func proposeSetting(install *argocd.Install, title, key, value string) checks.Proposal {
	subject := settingOf(install, key)
	return checks.ProposeEdit(subject, title, object.SetTo(subject.Path, value))
}
