// Package argocd gives Argo CD's own objects small typed views, and knows how its releases differ.
package argocd

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// Version is a release of Argo CD. The zero Version is an unknown one, which behaves as Newest.
type Version struct{ Major, Minor, Patch int }

// Newest is the latest release whose behaviour is known.
var Newest = Version{Major: 3, Minor: 6, Patch: 7}

// Oldest is the earliest.
var Oldest = Version{Major: 2, Minor: 14}

// lastPatch stands for the latest patch of a minor release.
const lastPatch = 999

var versionText = regexp.MustCompile(`^v?([2-4])\.(\d{1,3})(?:\.(\d{1,3}))?(?:[-+].*)?$`)

// ParseVersion reads "3.2", "v3.2.11" or an image tag that starts so.
func ParseVersion(text string) (Version, error) {
	parts := versionText.FindStringSubmatch(text)
	if parts == nil {
		return Version{}, fmt.Errorf("%q is not an Argo CD version, such as 2.14 or 3.2.11", text)
	}
	number := func(digits string) int {
		n, err := strconv.Atoi(digits)
		if err != nil {
			return lastPatch
		}
		return n
	}
	return Version{Major: number(parts[1]), Minor: number(parts[2]), Patch: number(parts[3])}, nil
}

// Known is false when the version could not be read.
func (v Version) Known() bool { return v != Version{} }

// OrNewest returns the release that an unknown one behaves as.
func (v Version) OrNewest() Version { return cmp.Or(v, Newest) }

// IsBeyondNewest reports whether this is a later release than any whose behaviour is known.
func (v Version) IsBeyondNewest() bool {
	return v.AtLeast(Version{Major: Newest.Major, Minor: Newest.Minor + 1})
}

// String writes the version, without a patch number if that is not known.
func (v Version) String() string {
	if v.Patch == lastPatch {
		return v.Release()
	}
	return fmt.Sprintf("%s.%d", v.Release(), v.Patch)
}

// Release is the version without its patch number.
func (v Version) Release() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// MarshalText stores a version as it is written.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads a version as ParseVersion does.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = ParseVersion(string(text))
	return err
}

// AtLeast reports whether v is other or later.
func (v Version) AtLeast(other Version) bool {
	v = v.OrNewest()
	return cmp.Or(v.Major-other.Major, v.Minor-other.Minor, v.Patch-other.Patch) >= 0
}

// Feature is something that only some releases do. Each pair is the first release that does it, and the first that no
// longer does.
type Feature [][2]Version

func since(major, minor int) Feature { return Feature{{{Major: major, Minor: minor}, future}} }

var future = Version{Major: 99}

// Has reports whether this release has a feature.
func (v Version) Has(feature Feature) bool {
	return slices.ContainsFunc(feature, func(span [2]Version) bool { return v.AtLeast(span[0]) && !v.AtLeast(span[1]) })
}

// Gains reports whether an upgrade from v to another release brings a feature.
func (v Version) Gains(feature Feature, to Version) bool { return !v.Has(feature) && to.Has(feature) }

// Since names the first release with the feature.
func (f Feature) Since() string { return f[0][0].Release() }

// Every difference between releases that an answer depends on. changes.go describes them, and fields.go has the fields.
var (
	Always                     = since(1, 0)
	ConfirmsDeletion           = since(2, 14)
	OptsOutOfServerSideApply   = since(2, 14)
	TracksByAnnotation         = since(3, 0)
	IgnoresEveryStatus         = since(3, 0)
	AlwaysAppliesNestedFilters = since(3, 0)
	DropsSettingsRepositories  = since(3, 0)
	ShipsExclusions            = since(3, 0)
	EnforcesInClusterSwitch    = since(3, 0)
	KeepsHealthInCache         = since(3, 0)
	ChecksDefinitions          = since(3, 0)
	ExportsProjectName         = since(3, 0)
	ReadsAutomatedEnabled      = since(3, 1)
	MigratesClientSideApply    = since(3, 1)
	SkipsDryRunForApplication  = since(3, 1)
	EnforcesLogs               = since(3, 0)
	SeparatesObjectRights      = since(3, 0)
	CountsResultlessAttempts   = since(3, 2)
	SyncsMultiSourceSpecEdits  = since(3, 2)
	ChecksCronJobs             = since(3, 2)
	RefusesHydratingRoot       = since(3, 2)
	HasLargeSetDefinition      = since(3, 3)
	IsMissingOnlyIfAllAre      = since(3, 4)
	RefreshesOnRetry           = since(3, 2)
	IgnoresPathsWhenShallow    = since(3, 3)
	ReadsReplaceFromLive       = since(3, 3)
	RollingSyncSetsEnabled     = since(3, 3)
	PruneOptionsOnApplication  = since(3, 4)
	SkipsClusters              = since(3, 4)
	ExpandsValueFileGlobs      = since(3, 4)
	LeavesGeneratorValues      = since(3, 4)
	WatchesPathsOfGitTypeOnly  = since(3, 4)
	OmitsUnsetSpecFields       = since(3, 4)
	SelectsOnClusterLabels     = since(3, 4)
	NormalizesEverySource      = since(3, 6)
	HasTplFunction             = since(3, 6)
	SkipsUnchangedRevision     = since(3, 5)
	ReadsIgnoreAnnotation      = since(3, 6)
	DropsForceUnderSSA         = since(3, 6)
	DiffsServerSideUnderSSA    = since(3, 6)
	AcceptsAnyInstallationID   = since(3, 6)
	ReadsResourceSelectors     = since(3, 6)
	ReadsAnyExtension          = since(3, 6)

	CoolsSelfHealDown    = Feature{{{2, 14, 14}, {3, 0, 0}}, {{3, 0, 5}, {3, 3, 0}}}
	RestoresUnignored    = Feature{{{3, 3, 13}, {3, 4, 0}}, {{3, 4, 5}, future}}
	SyncsUnwatchedLater  = Feature{{{3, 3, 0}, {3, 5, 0}}}
	LabelsPatchVersion   = Feature{{{3, 3, 3}, future}}
	ShowsStaleTrackingID = Feature{{{3, 4, 6}, future}}
	WipesEmptyLeftovers  = Feature{{{3, 5, 0}, {3, 5, 2}}}
)

// FirstPatch returns the earliest release that a version without its patch number can be.
func (v Version) FirstPatch() Version {
	if v.Patch == lastPatch {
		v.Patch = 0
	}
	return v
}
