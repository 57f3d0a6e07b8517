//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	// Stories mostly wait, so one a core is too few. A -parallel flag still wins.
	check(flag.Set("test.parallel", "8"))
	check(openSuite())
	m.Run()
	check(closeSuite())
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

func TestStories(t *testing.T) {
	files := StoryFiles(t)
	ForEachVersion(t, func(t *testing.T, version string) {
		for _, file := range files {
			t.Run(file.Name, func(t *testing.T) { inLab(t, file, version).run(t) })
		}
	})
}
