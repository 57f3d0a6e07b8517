package fix_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
)

func TestNoCommitPassesAParentThatCannotBeCompared(t *testing.T) {
	for status, want := range map[string]bool{
		`{}`: false, `status: {conditions: [{type: ComparisonError, message: broken}]}`: true,
	} {
		s := testutil.New(t)
		s.Manage("root", []object.Key{s.App.Key}, status)
		_, planned := plan(t, s, ".spec.revisionHistoryLimit=3", false)
		if slices.ContainsFunc(planned.Cautions, func(caution string) bool {
			return strings.Contains(caution, "no commit reaches api")
		}) != want {
			t.Errorf("under a parent with %s the cautions are %q", status, planned.Cautions)
		}
	}
}
