package deadrules

import (
	"maps"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/yamledit"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// The keys that Argo CD reads inside the values of argocd-cm.
var (
	ruleKeys    = []string{ignorediff.KeyPointers, ignorediff.KeyJQ, ignorediff.KeyManagers}
	compareKeys = []string{"ignoreAggregatedRoles", "ignoreResourceStatusField", "ignoreDifferencesOnResourceUpdates"}
	filterKeys  = []string{"apiGroups", "kinds", "clusters"}
	legacyKeys  = []string{"ignoreDifferences", "ignoreResourceUpdates", "knownTypeFields", "actions", "health.lua",
		"health.lua.useOpenLibs"}
)

// contents finds the parts of a setting's YAML value that Argo CD silently ignores.
func (s setting) contents(settings *ignorediff.Settings) []checks.Finding {
	value, isYAML := settings.Decoded(s.install.Setting(s.key))
	if !isYAML {
		return nil
	}
	var found []checks.Finding
	entries, _ := value.(map[string]any)
	items, _ := value.([]any)
	switch {
	case strings.HasPrefix(s.key, ignorediff.SplitKeyPrefix):
		return s.unknownKeys(nil, value, ruleKeys)
	case s.key == ignorediff.CompareOptionsKey:
		return append(s.unknownKeys(nil, value, compareKeys), s.statusMode(entries["ignoreResourceStatusField"])...)
	case s.key == ignorediff.LegacyKey:
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			found = append(found, s.unknownKeys(object.At(name), entries[name], legacyKeys)...)
		}
	case s.key == ignorediff.ExclusionsKey || s.key == ignorediff.InclusionsKey:
		for i, item := range items {
			found = slices.Concat(found, s.unknownKeys(object.Path{}.Item(i), item, filterKeys),
				s.filterGroups(object.Path{}.Item(i), item))
		}
	case strings.HasPrefix(s.key, ignorediff.LegacyKey+".knownTypeFields."):
		return s.knownTypes(items)
	case s.key == "resource.selectors" && !s.install.Version.Has(argocd.ReadsResourceSelectors):
		return []checks.Finding{settingsInvalid.At(s.subject, "%s needs Argo CD %s, and this is %s", s.key,
			argocd.ReadsResourceSelectors.Since(), s.install.Version)}
	}
	return found
}

// proposeRewrite proposes edits to the YAML inside the value.
func (s setting) proposeRewrite(title string, edits ...object.Edit) []checks.Proposal {
	edited, err := yamledit.Apply([]byte(s.install.Setting(s.key)), 0, edits...)
	if err != nil {
		return nil
	}
	return []checks.Proposal{checks.ProposeEdit(s.subject, title, object.SetTo(s.subject.Path, string(edited))).
		WithRole(checks.Repair).WithCaution("the setting then takes effect for every Application")}
}

func (s setting) unknownKeys(within object.Path, value any, known []string) []checks.Finding {
	var found []checks.Finding
	fields, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		// Argo CD reads these values with encoding/json, which ignores letter case.
		if slices.ContainsFunc(known, func(key string) bool { return strings.EqualFold(key, name) }) {
			continue
		}
		finding := settingsInvalid.At(s.subject, "Argo CD passes over %q in %s; it reads %s", name, s.key,
			phrase.List(known)).WithFingerprint(s.key + within.Child(name).Pointer())
		if near := phrase.Related(name, known); len(near) > 0 && fields[near[0]] == nil {
			finding = finding.WithFixes(s.proposeRewrite("write `"+near[0]+"`",
				object.SetTo(within.Child(near[0]), fields[name]), object.RemoveAt(within.Child(name)))...)
		}
		found = append(found, finding)
	}
	return found
}

func (s setting) filterGroups(within object.Path, filter any) []checks.Finding {
	var found []checks.Finding
	fields, _ := filter.(map[string]any)
	for i, item := range object.Object(fields).List("apiGroups") {
		if group, _ := item.(string); impossibleGroup(group) {
			at := within.Child("apiGroups").Item(i)
			right := bareGroup(group)
			finding := settingsInvalid.At(s.subject, "the group %q in %s matches nothing; it should be %q",
				group, s.key, right)
			fixes := s.proposeRewrite("write "+object.JSON(right), object.SetTo(at, right))
			found = append(found, finding.WithFingerprint(s.key+at.Pointer()).WithFixes(fixes...))
		}
	}
	return found
}

func (s setting) knownTypes(items []any) []checks.Finding {
	if strings.HasSuffix(s.key, ".all") {
		return []checks.Finding{settingsInvalid.At(s.subject,
			"knownTypeFields is looked up by exact group and kind, so %s does nothing", s.key)}
	}
	var found []checks.Finding
	for _, item := range items {
		fields, _ := item.(map[string]any)
		if name := object.Object(fields).Text("type"); !ignorediff.KnowsType(name) {
			finding := settingsInvalid.At(s.subject, "Argo CD knows no type %q, and passes over it in %s", name, s.key).
				WithFingerprint(s.key + name).
				WithNote("it knows core/Quantity, meta/v1/Duration and core/v1/ followed by a type's name")
			if strings.HasPrefix(name, "core/v1/") {
				finding = finding.WithSeverity(report.Warning) // a later release may know it
			}
			found = append(found, finding)
		}
	}
	return found
}

func (s setting) statusMode(mode any) []checks.Finding {
	valid := []any{nil, "crd", "all", "off", "false", false}
	if s.install.Version.Has(argocd.IgnoresEveryStatus) {
		valid = append(valid, "none")
	}
	if slices.ContainsFunc(valid, func(v any) bool { return object.Equal(v, mode) }) {
		return nil
	}
	return []checks.Finding{settingsInvalid.At(s.subject, "this Argo CD does not know ignoreResourceStatusField: "+
		"%v, and falls back to its default; it takes crd, all or off", mode)}
}
