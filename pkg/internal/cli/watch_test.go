package cli

import (
	"strings"
	"testing"
)

func TestWatchRefusesWhatCannotWork(t *testing.T) {
	for line, want := range map[string]string{
		"api --watch --wait":                     "either --wait or --watch",
		"api -w --from examples/autoscaler.json": "--watch needs a cluster",
		"api -w --timeout 0":                     "more than 0",
		"api -w --jq .[":                         "not a jq expression",
		"fix api --watch":                        "unknown flag",
	} {
		if got := run(t, line); got.status != statusNoAnswer || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v, want an error with %q", line, got, want)
		}
	}
}
