package object

import "slices"

// PathSet finds, among many paths, those that overlap one, in a time that does not grow with their number. Its zero
// value is empty.
type PathSet struct {
	// ends is set where a path ends.
	ends bool
	// Each step is under its name. One with an identity is under that too, since two such steps compare by it alone.
	byName     map[string][]*pathBranch
	byIdentity map[string][]*pathBranch
}

type pathBranch struct {
	step Step
	PathSet
}

// NewPathSet returns a set of some paths.
func NewPathSet(paths ...Path) *PathSet {
	set := &PathSet{}
	for _, path := range paths {
		set.Add(path)
	}
	return set
}

// Add puts a path in the set.
func (s *PathSet) Add(path Path) {
	for _, step := range path {
		s = &s.branch(step).PathSet
	}
	s.ends = true
}

func (s *PathSet) branch(step Step) *pathBranch {
	for _, known := range s.byName[step.Name] {
		if Equal(known.step.Identity, step.Identity) {
			return known
		}
	}
	if s.byName == nil {
		s.byName = map[string][]*pathBranch{}
		s.byIdentity = map[string][]*pathBranch{}
	}
	added := &pathBranch{step: step}
	s.byName[step.Name] = append(s.byName[step.Name], added)
	if step.Identity != nil {
		identity := JSON(step.Identity)
		s.byIdentity[identity] = append(s.byIdentity[identity], added)
	}
	return added
}

// Overlaps reports whether the set has a path at, above or under this one.
func (s *PathSet) Overlaps(path Path) bool { return s.find(path, true) }

// Covers reports whether the set has a path at or above this one.
func (s *PathSet) Covers(path Path) bool { return s.find(path, false) }

func (s *PathSet) find(path Path, orUnder bool) bool {
	if s.ends || len(path) == 0 {
		return s.ends || (orUnder && len(s.byName) > 0)
	}
	leadsThere := func(b *pathBranch) bool { return b.step.same(path[0]) && b.find(path[1:], orUnder) }
	return slices.ContainsFunc(s.byName[path[0].Name], leadsThere) ||
		(path[0].Identity != nil && slices.ContainsFunc(s.byIdentity[JSON(path[0].Identity)], leadsThere))
}
