package checkout

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// conflicts lists the files that Git could not merge by itself.
type conflicts []string

func (c conflicts) Error() string { return "there are conflicts in " + phrase.List(c) }

// merge makes a three-way merge of trees, following renamed files.
func (s *store) merge(base, ours, theirs plumbing.Hash) (plumbing.Hash, error) {
	if base == ours {
		return theirs, nil
	}
	mine, errMine := s.diff(base, ours)
	other, errOther := s.diff(base, theirs)
	if err := cmp.Or(errMine, errOther); err != nil {
		return ours, err
	}
	files, failed := map[string]entry{}, conflicts{}
	for name, change := range other {
		files[name] = change.to
	}
	for _, name := range slices.Sorted(maps.Keys(other)) {
		if _, both := mine[name]; !both {
			continue
		}
		ourName, theirName := s.nameAfter(name, mine), s.nameAfter(name, other)
		if ourName == "" && theirName == "" {
			continue
		}
		if ourName == "" || theirName == "" || (ourName != name && theirName != name && ourName != theirName) {
			failed = append(failed, name)
			continue
		}
		merged, err := s.mergeFile(other[name].from, mine[ourName].to, other[theirName].to)
		if err != nil {
			return ours, fmt.Errorf("cannot merge %s, which both sides change: %w", name, err)
		} else if !merged.exists() {
			failed = append(failed, name)
		}
		final := phrase.Pick(ourName == name, theirName, ourName)
		files[name], files[final] = entry{}, merged
		if final != name { // it is no longer a file that both sides add
			delete(mine, final)
		}
	}
	if len(failed) > 0 {
		return ours, failed
	}
	return s.with(ours, files)
}

// nameAfter is where one side has a file afterwards, or "" if it deletes it. As in Git, a new file that is at least
// half the same is the old one renamed.
func (s *store) nameAfter(name string, side map[string]edit) (renamed string) {
	if side[name].to.exists() {
		return name
	}
	best := 0.5
	for _, candidate := range slices.Backward(slices.Sorted(maps.Keys(side))) {
		if added := side[candidate]; !added.from.exists() {
			score := s.similarity(side[name].from, added.to)
			if score >= 0.5 && path.Base(candidate) == path.Base(name) {
				score += 0.25
			}
			if score >= best {
				best, renamed = score, candidate
			}
		}
	}
	return renamed
}

// similarity is the share of the larger file that is in lines which both have.
func (s *store) similarity(a, b entry) float64 {
	if a.same(b) {
		return 2
	}
	left, _ := s.blob(a.hash) // what cannot be read is like nothing
	right, _ := s.blob(b.hash)
	lines, shared := map[string]int{}, 0
	for line := range bytes.Lines(left) {
		lines[string(line)]++
	}
	for line := range bytes.Lines(right) {
		if lines[string(line)]--; lines[string(line)] >= 0 {
			shared += len(line)
		}
	}
	return float64(shared) / float64(max(len(left), len(right), 1))
}

// mergeFile has Git merge the lines, in a temporary folder. It returns no file for a conflict.
func (s *store) mergeFile(base, ours, theirs entry) (entry, error) {
	switch {
	case ours.same(theirs) || base.same(theirs):
		return ours, nil
	case base.same(ours):
		return theirs, nil
	case !base.mode.IsFile() || base.isLink() || ours.isLink() || theirs.isLink():
		return entry{}, nil
	}
	dir, err := os.MkdirTemp("", "argo-why-merge-")
	if err != nil {
		return entry{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for name, side := range map[string]entry{"base": base, "ours": ours, "theirs": theirs} {
		data, err := s.blob(side.hash)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), data, 0o600)
		}
		if err != nil {
			return entry{}, err
		}
	}
	command := exec.Command("git", "merge-file", "--stdout", "ours", "base", "theirs")
	command.Dir = dir
	merged, err := command.Output()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return entry{}, nil
	} else if err != nil {
		return entry{}, err
	}
	return entry{mode: ours.mode, hash: s.putBlob(merged)}, nil
}
