//go:build e2e

package e2e

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// TestRecord is `make record`. RECORD lists topics and stories, or is "all".
func TestRecord(t *testing.T) {
	wanted := strings.Fields(os.Getenv("RECORD"))
	if len(wanted) == 0 {
		t.Skip("run by `make record`")
	}
	var replayable []string
	unmatched := slices.Clone(wanted)
	for _, file := range StoryFiles(t) {
		if _, labOnly := file.labOnly(); labOnly {
			continue
		}
		replayable = append(replayable, file.Name)
		selects := func(name string) bool { return name == "all" || name == file.Name || name == path.Dir(file.Name) }
		if slices.ContainsFunc(wanted, selects) {
			unmatched = slices.DeleteFunc(unmatched, selects)
			t.Run(file.Name, func(t *testing.T) { record(t, file, suite.versions[len(suite.versions)-1]) })
		}
	}
	if len(unmatched) > 0 {
		t.Errorf("no topic or story that can be replayed is called %s", unmatched)
	}
	t.Cleanup(func() {
		if err := recordings.Prune(replayable); err != nil {
			t.Error(err)
		}
	})
}
