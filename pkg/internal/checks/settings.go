package checks

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/rules"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/yamledit"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var settingsInvalid = &Code{
	Name: "settings-invalid", Family: DeadRules, Severity: report.Error,
	Summary: "A key or value of argocd-cm that Argo CD rejects, or never looks up.",
	Explanation: `A resource.customizations key with an unknown type, two underscores or broken YAML stops Argo CD from loading its
settings, and every Application goes Unknown with no condition to say why. A misspelt key, and an unknown key inside a
value, are passed over in silence. So is the whole ConfigMap without the label app.kubernetes.io/part-of=argocd.

managedFieldsManagers is looked up only under <group>_<Kind> and all; for a core kind, write _Service.`,
}

var (
	resourceKeys = []string{rules.LegacyKey, rules.CompareOptionsKey, rules.ExclusionsKey, rules.InclusionsKey, "resource.ignoreResourceUpdatesEnabled"}
	ruleKeys     = []string{rules.KeyPointers, rules.KeyJQ, rules.KeyManagers}
	compareKeys  = []string{"ignoreAggregatedRoles", "ignoreResourceStatusField", "ignoreDifferencesOnResourceUpdates"}
	filterKeys   = []string{"apiGroups", "kinds", "clusters"}
)

var settingsKeys = Check{Codes: []*Code{settingsInvalid}, Install: func(world *analysis.World, install *argo.Install) []Finding {
	if install.ConfigMap == nil {
		return nil
	}
	var found []Finding
	partOf := Subject{Key: install.SettingsKey(), Path: object.At("metadata", "labels", "app.kubernetes.io/part-of")}
	// In a file, the label may come from a Kustomize base.
	if !world.Offline() && install.ConfigMap.ValueAt(partOf.Path).Data != "argocd" {
		found = append(found, settingsInvalid.at(partOf, "argocd-cm lacks the label app.kubernetes.io/part-of=argocd, so Argo CD does not see it").
			fix(editing(partOf, "add the label", object.SetTo(partOf.Path, "argocd")).as(Repair)))
	}
	for _, key := range slices.Sorted(maps.Keys(install.ConfigMap.Map("data"))) {
		s := setting{install, key, Subject{Key: install.SettingsKey(), Path: object.At("data", key)}}
		if reason, rejected := world.Settings(install).Rejected[key]; rejected {
			found = append(found, s.renamed(settingsInvalid.at(s.subject, "Argo CD rejects the key %s, and every Application goes Unknown: %s", key, reason)))
		} else if right := s.meant(); right != "" {
			found = append(found, s.renamed(settingsInvalid.at(s.subject, "Argo CD never looks up the key %s", key)))
		} else {
			found = append(found, s.contents()...)
		}
	}
	return found
}}

type setting struct {
	install *argo.Install
	key     string
	subject Subject
}

// meant returns the key that this one is a slip for, or "".
func (s setting) meant() string {
	parts := strings.SplitN(s.key, ".", 4)
	if near := phrase.Near(s.key, resourceKeys); len(near) > 0 && !slices.Contains(resourceKeys, s.key) {
		return near[0]
	}
	if len(parts) < 3 || !isOrNear(parts[0]+"."+parts[1], rules.LegacyKey) {
		return ""
	}
	for _, customization := range rules.CustomizationTypes {
		if isOrNear(parts[2], customization) {
			target := "all"
			if len(parts) == 4 {
				pieces := strings.Split(parts[3], "_") // a version between group and kind goes
				target = phrase.Pick(len(pieces) > 2, pieces[0]+"_"+pieces[len(pieces)-1], parts[3])
			}
			right := rules.LegacyKey + "." + customization + "." + target
			return phrase.Pick(right == s.key, "", right)
		}
	}
	return ""
}

func isOrNear(word, right string) bool {
	return word == right || len(phrase.Near(word, []string{right})) > 0
}

func (s setting) renamed(finding Finding) Finding {
	right := s.meant()
	if right == "" || s.install.Setting(right) != "" {
		return finding
	}
	rename := editing(s.subject, "rename it to "+right, object.SetTo(object.At("data", right), s.install.Setting(s.key)), object.RemoveAt(s.subject.Path))
	if s.install.Setting(s.key) == "" {
		return finding.note("the key should be %s", right) // scripts are not read, so they cannot be moved
	}
	return finding.fix(rename.as(Repair).caution("the setting then takes effect for every Application"))
}

// contents finds keys inside a value that Argo CD passes over.
func (s setting) contents() []Finding {
	var value any
	if yaml.Unmarshal([]byte(s.install.Setting(s.key)), &value) != nil {
		return nil
	}
	switch {
	case strings.HasPrefix(s.key, rules.SplitKeyPrefix):
		return s.unknownKeys(nil, value, ruleKeys)
	case s.key == rules.CompareOptionsKey:
		return append(s.unknownKeys(nil, value, compareKeys), s.statusMode(value)...)
	case s.key == rules.ExclusionsKey || s.key == rules.InclusionsKey:
		var found []Finding
		items, _ := value.([]any)
		for i, item := range items {
			found = append(found, s.unknownKeys(object.Path{}.Item(i), item, filterKeys)...)
		}
		return found
	case strings.HasPrefix(s.key, rules.LegacyKey+".knownTypeFields.") && strings.HasSuffix(s.key, ".all"):
		return []Finding{settingsInvalid.at(s.subject, "knownTypeFields is looked up by exact group and kind, so %s does nothing", s.key)}
	case s.key == "resource.selectors" && !s.install.Version.Does(argo.ReadsResourceSelectors):
		return []Finding{settingsInvalid.at(s.subject, "%s needs Argo CD %s, and this is %s", s.key, argo.ReadsResourceSelectors.Since(), s.install.Version)}
	}
	return nil
}

func (s setting) unknownKeys(within object.Path, value any, known []string) []Finding {
	var found []Finding
	fields, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		// Argo CD reads these values with encoding/json, which ignores letter case.
		if slices.ContainsFunc(known, func(key string) bool { return strings.EqualFold(key, name) }) {
			continue
		}
		finding := settingsInvalid.at(s.subject, "Argo CD passes over %q in %s; it reads %s", name, s.key, phrase.List(known)).marked(s.key + name)
		if near := phrase.Related(name, known); len(near) > 0 && fields[near[0]] == nil {
			edited, err := yamledit.Apply([]byte(s.install.Setting(s.key)), 0, object.SetTo(within.Child(near[0]), fields[name]), object.RemoveAt(within.Child(name)))
			if err == nil {
				finding = finding.fix(editing(s.subject, "write `"+near[0]+"`", object.SetTo(s.subject.Path, string(edited))).as(Repair).
					caution("the setting then takes effect for every Application"))
			}
		}
		found = append(found, finding)
	}
	return found
}

func (s setting) statusMode(value any) []Finding {
	mode, _ := object.At("ignoreResourceStatusField").In(value)
	valid := []any{nil, "crd", "all", "off", "false", false}
	if s.install.Version.Does(argo.IgnoresEveryStatus) {
		valid = append(valid, "none")
	}
	if slices.ContainsFunc(valid, func(v any) bool { return object.Equal(v, mode) }) {
		return nil
	}
	return []Finding{settingsInvalid.at(s.subject, "this Argo CD does not know ignoreResourceStatusField: %v, and falls back to its default; it takes crd, all or off", mode)}
}
