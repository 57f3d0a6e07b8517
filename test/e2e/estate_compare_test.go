//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// verdict is how the controllers' changes compare with a plan's writes.
type verdict struct {
	// unpredicted are changes that no write covers, and unmade are certain writes with no change.
	unpredicted, unmade []string
	// unknown counts the changes in Applications of which the plan says that it cannot tell.
	unknown int
}

func compareWrites(fixes []report.Fix, changes []change) (v verdict) {
	var writes []report.Write
	for _, fix := range fixes {
		writes = append(writes, fix.Writes...)
	}
	for _, made := range changes {
		// An Application deploys to the namespace of its name.
		unknown := func(w report.Write) bool { return w.Verb == "unknown" && w.Resource.Name == made.namespace }
		switch {
		case predicted(writes, made):
		case slices.ContainsFunc(writes, unknown):
			v.unknown++
		default:
			v.unpredicted = append(v.unpredicted, fmt.Sprint(made.verb, " ", made.objectID, " ", made.paths))
		}
	}
	for _, write := range writes {
		if write.Certain && !happened(changes, write) {
			v.unmade = append(v.unmade, describeWrite(write))
		}
	}
	return v
}

func describeWrite(w report.Write) string {
	var paths []string
	for _, field := range w.Changes {
		paths = append(paths, field.Path)
	}
	return fmt.Sprintf("%s %s %s, by %s of %s", w.Verb, idOf(w.Resource), paths, w.Cause, w.By.Name)
}

// idOf holds for the kinds in an estate, whose plurals all end in a plain s.
func idOf(ref report.Ref) objectID {
	return objectID{strings.ToLower(ref.Kind) + "s", ref.Namespace, ref.Name}
}

// A verb of a plan allows some requests, and cannot do without others. A hook's run deletes the one before it or
// itself, and holds it with a finalizer meanwhile.
var (
	allowedRequests = map[string][]string{
		"create": {"create"}, "update": {"update"}, "delete": {"delete"}, "recreate": {"delete", "create"},
		"run-hook": {"delete", "create", "update"},
	}
	requiredRequests = map[string][]string{
		"create": {"create"}, "update": {"update"}, "delete": {"delete"}, "recreate": {"delete", "create"},
		"run-hook": {"create"},
	}
)

// predicted asks of an update that the plan names each field that it changed.
func predicted(writes []report.Write, made change) bool {
	unnamed, found := slices.Clone(made.paths), false
	for _, write := range writes {
		if idOf(write.Resource) != made.objectID || !slices.Contains(allowedRequests[write.Verb], made.verb) {
			continue
		}
		found = true
		unnamed = slices.DeleteFunc(unnamed, func(path string) bool {
			return write.Verb == "run-hook" || slices.ContainsFunc(write.Changes, func(c report.FieldChange) bool {
				return strings.HasPrefix(path+"/", c.Path+"/") || strings.HasPrefix(c.Path+"/", path+"/")
			})
		})
	}
	return found && len(unnamed) == 0
}

func happened(changes []change, write report.Write) bool {
	for _, verb := range requiredRequests[write.Verb] {
		if !slices.ContainsFunc(changes, func(c change) bool {
			return c.verb == verb && c.objectID == idOf(write.Resource)
		}) {
			return false
		}
	}
	return true
}

// harms lists what a plan destroyed without being marked destructive. edits are the values that were live before it.
func (e *estate) harms(args []string, fixes []report.Fix, changes []change, edits []liveValue) (harms []string) {
	if slices.ContainsFunc(fixes, func(fix report.Fix) bool { return fix.Destructive }) {
		if args[0] == "fix" && !slices.Contains(args, "--destructive") {
			return []string{"the plan is destructive, which was not allowed"}
		}
		return nil
	}
	for _, made := range changes {
		if made.verb == "delete" && !strings.HasPrefix(made.name, hookPrefix) {
			harms = append(harms, "deleted "+made.String())
		}
	}
	for _, edit := range edits {
		// To resume is to ask for Git's values, but the plan must say which edits go.
		named := slices.ContainsFunc(fixes[0].Cautions, func(caution string) bool {
			return strings.Contains(caution, edit.namespace+"/"+edit.name)
		})
		chosen := (slices.Contains(args, "git") && !edit.ignored) || (args[0] == "resume" && named)
		if !chosen && !e.isLive(edit) {
			harms = append(harms, fmt.Sprintf("overwrote %s of %s/%s", edit.path, edit.namespace, edit.name))
		}
	}
	return harms
}

func (e *estate) isLive(edit liveValue) bool {
	e.Helper()
	live, err := e.Lab.Client.Resource(edit.resource).Namespace(edit.namespace).
		Get(e.ctx, edit.name, metav1.GetOptions{})
	e.check(ignoreNotFound(err))
	return err == nil && manifest(live.Object).get(edit.path...) == edit.value
}
