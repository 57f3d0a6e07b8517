package recording

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Store is a folder with a file TOPIC/STORY.json for each story, and the parts that they share.
type Store string

func (s Store) file(story string) string { return filepath.Join(string(s), story+".json") }

// Save writes one call or part a line, which keeps Git's diffs and deltas small.
func (s Store) Save(story string, r *Recording) error {
	all := parts{}
	var calls, own []string
	for _, call := range r.Calls {
		call.Snapshot = all.split(call.Snapshot)
		calls = append(calls, string(Encode(call)))
	}
	for _, hash := range slices.Sorted(maps.Keys(all)) {
		if !isShared(all[hash]) {
			own = append(own, fmt.Sprintf("%q:%s", hash, all[hash]))
		} else if err := s.saveShared(hash, all[hash]); err != nil {
			return err
		}
	}
	return write(s.file(story),
		fmt.Appendf(nil, "{\"digest\":%q,\"argocd\":%q,\"calls\":[\n%s\n],\"parts\":{\n%s\n}}\n",
			r.Digest, r.ArgoCD, strings.Join(calls, ",\n"), strings.Join(own, ",\n")))
}

func write(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o644)
}

// Load reads what Save wrote.
func (s Store) Load(story string) (*Recording, error) {
	text, err := os.ReadFile(s.file(story))
	if err != nil {
		return nil, err
	}
	var stored struct {
		Recording
		Parts parts `json:"parts"`
	}
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, fmt.Errorf("%s: %w", s.file(story), err)
	}
	lookUp := func(hash string) ([]byte, error) {
		if part, ok := stored.Parts[hash]; ok {
			return part, nil
		}
		return s.loadShared(hash)
	}
	for i, call := range stored.Calls {
		if stored.Calls[i].Snapshot, err = join(call.Snapshot, lookUp); err != nil {
			return nil, err
		}
	}
	return &stored.Recording, nil
}

// Prune removes the recordings of all other stories, and the shared parts that none of these uses.
func (s Store) Prune(stories []string) error {
	used := map[string]bool{}
	for _, story := range stories {
		text, err := os.ReadFile(s.file(story))
		if err != nil && !os.IsNotExist(err) {
			return err
		}
		used[s.file(story)] = true
		for _, match := range reference.FindAllSubmatch(text, -1) {
			used[s.sharedFile(string(match[1]))] = true
		}
	}
	files, err := filepath.Glob(filepath.Join(string(s), "*", "*"))
	if err != nil {
		return err
	}
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return used[file] }) {
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	return nil
}
