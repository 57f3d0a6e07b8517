package deadrules

import (
	"maps"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var settingsInvalid = &checks.Code{
	Name:     "settings-invalid",
	Family:   checks.DeadRules,
	Severity: report.Error,
	Summary:  "A key or value of argocd-cm that Argo CD rejects, or never looks up.",
	Explanation: `A resource.customizations key with an unknown type, two underscores or broken YAML stops Argo CD from
loading its settings, and every Application goes Unknown with no condition to say why. A misspelt key, and an unknown
key inside a value, are passed over in silence. So is the whole ConfigMap without the label
app.kubernetes.io/part-of=argocd.

managedFieldsManagers is looked up only under <group>_<Kind> and all; for a core kind, write _Service.`,
	ExplainsAutoSync: []report.AutoSyncState{report.AutoSyncBlockedError},
	BreaksComparison: true,
}

var resourceKeys = []string{ignorediff.LegacyKey, ignorediff.CompareOptionsKey, ignorediff.ExclusionsKey,
	ignorediff.InclusionsKey, "resource.ignoreResourceUpdatesEnabled"}

var settingsKeys = checks.Check{Codes: []*checks.Code{settingsInvalid}, Install: checkSettingsKeys}

func checkSettingsKeys(model *analysis.Model, install *argocd.Install) []checks.Finding {
	if install.ConfigMap == nil {
		return nil
	}
	var found []checks.Finding
	partOf := checks.Subject{
		Key:  install.SettingsKey(),
		Path: object.At("metadata", "labels", "app.kubernetes.io/part-of"),
	}
	// In a file, the label may come from a Kustomize base.
	if model.KnowsStatus() && !install.SettingsFromServer && install.ConfigMap.ValueAt(partOf.Path).Data != "argocd" {
		found = append(found, settingsInvalid.At(partOf,
			"argocd-cm lacks the label app.kubernetes.io/part-of=argocd, so Argo CD does not see it").
			WithFixes(checks.ProposeEdit(partOf, "add the label", object.SetTo(partOf.Path, "argocd")).
				WithRole(checks.Repair)))
	}
	for _, key := range slices.Sorted(maps.Keys(install.ConfigMap.Map("data"))) {
		s := setting{
			install: install,
			key:     key,
			subject: checks.Subject{Key: install.SettingsKey(), Path: object.At("data", key)},
		}
		if reason, rejected := model.Settings(install).Rejected[key]; rejected {
			found = append(found,
				s.withRename(settingsInvalid.At(s.subject,
					"Argo CD rejects the key %s, and every Application goes Unknown: %s", key, reason)))
		} else if right := s.meant(); right != "" {
			found = append(found, s.withRename(settingsInvalid.At(s.subject, "Argo CD never looks up the key %s", key)))
		} else {
			found = append(found, s.contents(model.Settings(install))...)
		}
	}
	return found
}

// setting is one key of argocd-cm.
type setting struct {
	install *argocd.Install
	key     string
	subject checks.Subject
}

// meant returns the key that this one is probably a misspelling of, or "".
func (s setting) meant() string {
	parts := strings.SplitN(s.key, ".", 4)
	if near := phrase.Near(s.key, resourceKeys); len(near) > 0 && !slices.Contains(resourceKeys, s.key) {
		return near[0]
	}
	if len(parts) < 3 || !isOrNear(parts[0]+"."+parts[1], ignorediff.LegacyKey) {
		return ""
	}
	for _, customization := range ignorediff.CustomizationTypes {
		if isOrNear(parts[2], customization) {
			target := "all"
			if len(parts) == 4 {
				pieces := strings.Split(parts[3], "_") // drop a version between the group and the kind
				target = parts[3]
				if len(pieces) > 2 {
					target = pieces[0] + "_" + pieces[len(pieces)-1]
				}
			}
			right := ignorediff.LegacyKey + "." + customization + "." + target
			if right == s.key {
				return ""
			}
			return right
		}
	}
	return ""
}

func isOrNear(word, right string) bool {
	return word == right || len(phrase.Near(word, []string{right})) > 0
}

// withRename adds the fix that renames a misspelt key.
func (s setting) withRename(finding checks.Finding) checks.Finding {
	right := s.meant()
	if right == "" || s.install.Setting(right) != "" {
		return finding
	}
	rename := checks.ProposeEdit(s.subject, "rename it to "+right,
		object.SetTo(object.At("data", right), s.install.Setting(s.key)), object.RemoveAt(s.subject.Path))
	if s.install.Setting(s.key) == "" {
		return finding.WithNote("the key should be %s", right) // scripts are not read, so they cannot be moved
	}
	return finding.WithFixes(rename.WithRole(checks.Repair).
		WithCaution("the setting then takes effect for every Application"))
}
