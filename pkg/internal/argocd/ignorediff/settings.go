package ignorediff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/argo/normalizers"
	"github.com/argoproj/argo-cd/v2/util/settings"
	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// The keys of argocd-cm that shape a comparison.
const (
	LegacyKey         = "resource.customizations"
	SplitKeyPrefix    = LegacyKey + ".ignoreDifferences."
	CompareOptionsKey = "resource.compareoptions"
	ExclusionsKey     = "resource.exclusions"
	InclusionsKey     = "resource.inclusions"
)

// CustomizationTypes are the words that may follow "resource.customizations.".
var CustomizationTypes = []string{"ignoreDifferences", "ignoreResourceUpdates", "knownTypeFields", "health",
	"useOpenLibs", "actions"}

// Settings is what argocd-cm says about comparing. Argo CD's own reader needs a running informer and
// stops at the first error; this one reads what it can and names each key that it rejects.
type Settings struct {
	Rules      []Rule
	KnownTypes map[string][]v1alpha1.KnownTypeField
	Compare    settings.ArgoCDDiffOptions
	Filter     settings.ResourcesFilter
	// Rejected maps each key that makes Argo CD fail to load its settings to the reason.
	Rejected map[string]string
	version  argocd.Version
	// decoded has the results of Decoded.
	decoded map[string]any
}

// Decoded returns the YAML in a value of argocd-cm, which must not be changed. Each is parsed once, although the checks
// run again for every fix that is tried.
func (s *Settings) Decoded(text string) (value any, isYAML bool) {
	if value, isYAML = s.decoded[text]; isYAML {
		return value, true
	}
	if yaml.Unmarshal([]byte(text), &value) != nil {
		return nil, false
	}
	s.decoded[text] = value
	return value, true
}

// ReadSettings parses an install's argocd-cm.
func ReadSettings(install *argocd.Install) *Settings {
	s := &Settings{
		KnownTypes: map[string][]v1alpha1.KnownTypeField{},
		Rejected:   map[string]string{},
		version:    install.Version,
		decoded:    map[string]any{},
	}
	// The legacy key sorts before the split keys, which replace its sections.
	for _, key := range slices.Sorted(maps.Keys(install.ConfigMap.Map("data"))) {
		if err := s.read(install.SettingsKey(), key, []byte(install.Setting(key))); err != nil {
			s.Rejected[key] = strings.TrimPrefix(err.Error(), "error converting YAML to JSON: ")
		}
	}
	return s
}

// read parses one key of argocd-cm, and returns the error that Argo CD would have with it.
func (s *Settings) read(holder object.Key, key string, value []byte) error {
	rule := Rule{WrittenIn: holder, Path: object.At("data", key)}
	switch key {
	case CompareOptionsKey:
		return yaml.Unmarshal(value, &s.Compare)
	case ExclusionsKey:
		return yaml.Unmarshal(value, &s.Filter.ResourceExclusions)
	case InclusionsKey:
		return yaml.Unmarshal(value, &s.Filter.ResourceInclusions)
	case LegacyKey:
		var overrides map[string]v1alpha1.ResourceOverride
		err := yaml.Unmarshal(value, &overrides)
		for _, name := range slices.Sorted(maps.Keys(overrides)) {
			rule.Origin = InLegacyKey
			rule.Override = name
			s.put(rule, overrides[name].IgnoreDifferences)
			s.KnownTypes[name] = overrides[name].KnownTypeFields
		}
		return err
	}
	parts := strings.SplitN(key, ".", 4)
	if !strings.HasPrefix(key, LegacyKey) || len(parts) < 4 {
		return nil
	}
	if parts[3] == "" || strings.Count(parts[3], "_") > 1 {
		return fmt.Errorf("%q is not <group>_<Kind>, <Kind> or all", parts[3])
	}
	rule.Origin = InSplitKey
	rule.Override = strings.Replace(parts[3], "_", "/", 1)
	if rule.Override == "all" {
		rule.Override = "*/*"
	}
	return s.readSplit(rule, parts[2], value)
}

// readSplit parses a key of the form resource.customizations.<customization>.<group>_<Kind>.
func (s *Settings) readSplit(rule Rule, customization string, value []byte) (err error) {
	var ignored v1alpha1.OverrideIgnoreDiff
	switch customization {
	case "ignoreDifferences":
		err = yaml.Unmarshal(value, &ignored)
		if err == nil {
			s.put(rule, ignored)
		}
	case "ignoreResourceUpdates":
		err = yaml.Unmarshal(value, &ignored)
	case "knownTypeFields":
		var fields []v1alpha1.KnownTypeField
		err = yaml.Unmarshal(value, &fields)
		s.KnownTypes[rule.Override] = fields
	case "useOpenLibs":
		_, err = strconv.ParseBool(string(value))
	case "health", "actions":
		// Argo CD takes any text here.
	default:
		err = fmt.Errorf("%q is not a type of customization", customization)
	}
	return err
}

// put stores the rule for one group and kind, in place of any earlier one.
func (s *Settings) put(rule Rule, ignored v1alpha1.OverrideIgnoreDiff) {
	s.Rules = slices.DeleteFunc(s.Rules, func(old Rule) bool { return old.Override == rule.Override })
	rule.JSONPointers = ignored.JSONPointers
	rule.JQPathExpressions = ignored.JQPathExpressions
	rule.ManagedFieldsManagers = ignored.ManagedFieldsManagers
	rule.Kind = rule.Override
	if at := strings.LastIndex(rule.Override, "/"); at >= 0 {
		rule.Group = rule.Override[:at]
		rule.Kind = rule.Override[at+1:]
	}
	if len(rule.JSONPointers)+len(rule.JQPathExpressions)+len(rule.ManagedFieldsManagers) > 0 {
		s.Rules = append(s.Rules, rule)
	}
}

// SplitKey returns the argocd-cm key for a rule's group and kind, and whether such a key can express the rule. A core
// kind gets its leading underscore only if the rule has managers, which Argo CD does not find without it.
func SplitKey(rule argocd.IgnoreRule) (key string, possible bool) {
	switch {
	case rule.Group == "*" && rule.Kind == "*":
		return SplitKeyPrefix + "all", true
	case rule.Group == "" && len(rule.ManagedFieldsManagers) == 0:
		key = rule.Kind
	default:
		key = rule.Group + "_" + rule.Kind
	}
	return SplitKeyPrefix + key, !IsGlob(key) && rule.Name == "" && rule.Namespace == ""
}

// Implicit returns the rules that Argo CD adds by itself, which hide status.
func (s *Settings) Implicit() []argocd.IgnoreRule {
	everywhere := []argocd.IgnoreRule{{Group: "*", Kind: "*", JSONPointers: []string{"/status"}}}
	onCRDs := func(pointers ...string) []argocd.IgnoreRule {
		return []argocd.IgnoreRule{{
			Group:        "apiextensions.k8s.io",
			Kind:         "CustomResourceDefinition",
			JSONPointers: pointers,
		}}
	}
	modern := s.version.Has(argocd.IgnoresEveryStatus)
	mode := string(s.Compare.IgnoreResourceStatusField)
	switch {
	case mode == "off" || mode == "false" || (modern && mode == "none"):
		return nil
	case mode == "all" || (modern && mode != "crd"):
		return everywhere
	case !modern && (mode == "" || mode == "crd"):
		return onCRDs("/status", "/spec/preserveUnknownFields")
	}
	return onCRDs("/status")
}

// KnowsType reports whether knownTypeFields can name a type. Argo CD does not export its list of types. So this gives
// it a value of the wrong shape, which fails only for a type that it knows.
func KnowsType(name string) bool {
	probe := object.Object{"apiVersion": "v1", "kind": "Probe", "field": true}
	normalizer, err := normalizers.NewKnownTypesNormalizer(map[string]v1alpha1.ResourceOverride{
		"Probe": {KnownTypeFields: []v1alpha1.KnownTypeField{{Field: "field", Type: name}}},
	})
	return err == nil && normalizer.Normalize(probe.Unstructured()) != nil
}

// Overrides returns the known types in the form that Argo CD's diff takes.
func (s *Settings) Overrides() map[string]v1alpha1.ResourceOverride {
	overrides := map[string]v1alpha1.ResourceOverride{}
	for name, fields := range s.KnownTypes {
		overrides[name] = v1alpha1.ResourceOverride{KnownTypeFields: fields}
	}
	return overrides
}
